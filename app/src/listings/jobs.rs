//! Jobs, and what they come to.

use bursar_bank::reports::jobs::JobQuery;
use bursar_bank::reports::usage::UsageQuery;
use bursar_bank::workflows::admission;
use bursar_bank::{Error, reports};
use bursar_domain::{ImportId, RunId};

use super::stats::{selection, with_filters};
use super::{ACCOUNT, CURRENCY, FROM, Listing, THROUGH, listing};
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Listing] =
    &[&IMPORTS, &SET_ASIDE, &JOBS, &USAGE, &HOLDS, &WAITING, &WAIVED, &QUARTER];

pub static IMPORTS: Listing = Listing {
    summary: "Imports, and how far each has come",
    path: "/imports",
    columns: "name import cluster started_at state percent new changed repeated set_aside charged problem",
    filters: &[IMPORT],
    run: listing!(cx, whole => reports::imports::list(cx.read, cx.form.given(&IMPORT)?.map(ImportId)).await?),
};

pub(crate) static SET_ASIDE: Listing = Listing {
    summary: "The rows that an import has set aside",
    path: "/imports/{import}/set-aside",
    columns: "line cause file row",
    filters: &[],
    run: listing!(cx, whole => reports::imports::set_aside(cx.read, cx.form.text("import")).await?),
};

const IMPORT: Field = Field::new("import", "Number", Control::Integer(1, i64::MAX));

pub(crate) const JOB_ID: Field = Field::new("job_id", "Job id", Control::Text);

pub(crate) static JOBS: Listing = Listing {
    summary: "Jobs",
    path: "/jobs",
    columns: "job_id charged user started_at elapsed_seconds cores gpus account queue state name run",
    filters: &with_filters::<14>(&[JOB_ID]),
    run: listing!(cx => {
        let run = cx.form.filled("run").map(|number| number.parse().map(RunId).map_err(|_| Error::no_such("run", number))).transpose()?;
        Ok(reports::jobs::jobs(cx.read, &JobQuery { selection: selection(cx.form), job_id: cx.form.filled(JOB_ID.name), run }, cx.window).await?.paged)
    }),
};

const BY: Field =
    Field::new("by", "By", Control::OneOf(&[("account", "Account"), ("user", "User"), ("month", "Month")]));

pub(crate) static USAGE: Listing = Listing {
    summary: "Usage by account, user or month",
    path: "/usage",
    columns: "account runs core_seconds gpu_seconds charged",
    filters: &[BY, ACCOUNT, FROM, THROUGH, CURRENCY],
    run: listing!(cx, whole => {
        let [account, from, through, currency] = ["account", "from", "through", "currency"].map(|name| cx.text(name));
        let by = cx.form.text("by").parse().unwrap_or_default();
        reports::usage::report(cx.read, &UsageQuery { by, account, from, through, currency }).await?
    }),
};

pub(crate) static HOLDS: Listing = Listing {
    summary: "Holds, open and lost",
    path: "/holds",
    columns: "job_id amount currency state account user cluster started_at expires_at",
    filters: &[],
    run: listing!(cx, whole => reports::queue::holds(cx.read, None).await?),
};

pub(crate) static WAIVED: Listing = Listing {
    summary: "Jobs that enforcing would have stopped",
    path: "/waived-jobs",
    columns: "job_id cluster user started_at decision reason",
    filters: &[],
    run: listing!(cx, whole => reports::queue::waived(cx.read).await?),
};

pub(crate) static QUARTER: Listing = Listing {
    summary: "A project's or department's summary for a quarter like 2026-Q3, with two more keys for each month",
    path: "/projects/{name}/quarters/{quarter}",
    columns: "user quarter_charged quarter_runs",
    filters: &[],
    run: listing!(cx, whole => {
        let account = cx.account().await?;
        let quarter = cx.form.text("quarter").parse().map_err(|cause| Error::in_field("quarter", cause))?;
        reports::usage::quarter_summary(cx.read, &account, quarter).await?.table
    }),
};

pub(crate) static WAITING: Listing = Listing {
    summary: "Waiting jobs, and why each waits",
    path: "/waiting",
    columns: "job_id why user account submitted_at cluster queue shortfall currency funds_arrive_at fitting_time_limit_seconds reported_at",
    filters: &[ACCOUNT, super::USER, Field::new("job_id", "Job id", Control::Text)],
    run: listing!(cx, whole => {
        let [account, user, job_id] = ["account", "user", "job_id"].map(|name| cx.text(name));
        reports::queue::waiting(cx.read, &admission::QueueQuery { account, user, job_id }).await?
    }),
};
