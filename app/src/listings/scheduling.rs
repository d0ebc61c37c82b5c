//! The order of jobs, clusters' calendars, and reservations.

use bursar_bank::directory::clusters::{self, Cluster};
use bursar_bank::{Result, reports};

use super::{ACCOUNT, AT, Listing, ListingContext, listing};

pub(super) static ALL: &[&Listing] = &[&PRIORITY, &QUEUE, &POLICY, &CALENDAR, &QUEUE_ACCESS, &RESERVATIONS];

impl ListingContext<'_> {
    async fn cluster(&self) -> Result<Cluster> {
        clusters::find(self.read, self.form.text("cluster")).await
    }
}

pub(crate) static PRIORITY: Listing = Listing {
    summary: "Each account's shares of allocations and of recent use, and its fair share",
    path: "/priority",
    columns: "account allocation_share usage_share fair_share",
    filters: &[AT],
    run: listing!(cx, whole => reports::scheduling::priorities(cx.read, cx.text("at").as_deref()).await?),
};

pub(crate) static QUEUE: Listing = Listing {
    summary: "A cluster's waiting jobs in order, with their scores by part",
    path: "/clusters/{cluster}/order",
    columns: "job_id place out_of user account cores score waiting share bonus plan mark usual_wait_seconds why",
    filters: &[],
    run: listing!(cx, whole => reports::queue::queue(cx.read, &cx.cluster().await?).await?),
};

pub(crate) static POLICY: Listing = Listing {
    summary: "A cluster's policy on the order of jobs",
    path: "/clusters/{cluster}/scheduling",
    columns: "cluster basis large_cores large_bonus bonus_times rundowns plan_weight",
    filters: &[],
    run: listing!(cx, whole => reports::scheduling::policy(cx.read, &cx.cluster().await?)),
};

pub(crate) static CALENDAR: Listing = Listing {
    summary: "A cluster's coming maintenance, rundowns and reservations",
    path: "/clusters/{cluster}/calendar",
    columns: "kind starts_at ends_at title number",
    filters: &[],
    run: listing!(cx, whole => reports::scheduling::calendar(cx.read, &cx.cluster().await?).await?),
};

pub(crate) static QUEUE_ACCESS: Listing = Listing {
    summary: "The queues that are kept for some projects, or that someone is barred from",
    path: "/queue-access",
    columns: "queue cluster projects barred",
    filters: &[],
    run: listing!(cx, whole => reports::clusters::queue_access(cx.read).await?),
};

pub(crate) static RESERVATIONS: Listing = Listing {
    summary: "The latest 200 reservations",
    path: "/reservations",
    columns: "reservation state account starts_at ends_at what cores cost price purpose remark about is_placed may_cancel",
    filters: &[ACCOUNT],
    run: listing!(cx, whole => reports::reservations::list(cx.read, cx.text("account").as_deref()).await?),
};
