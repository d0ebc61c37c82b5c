//! Jobs, and what they come to.

use bursar_bank::reports::imports::{ImportRow, SetAsideRow};
use bursar_bank::reports::jobs::{JobQuery, JobRow};
use bursar_bank::reports::queue::{HoldRow, WaitingJobRow, WaivedJobRow};
use bursar_bank::reports::usage::{UsageQuery, UsageRow};
use bursar_bank::workflows::admission;
use bursar_bank::{Error, reports};
use bursar_domain::{ImportId, RunId};

use super::stats::{selection, with_filters};
use super::{ACCOUNT, CURRENCY, FROM, Listing, THROUGH, rows};
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Listing] =
    &[&IMPORTS, &SET_ASIDE, &JOBS, &USAGE, &HOLDS, &WAITING, &WAIVED, &QUARTER];

pub static IMPORTS: Listing = Listing {
    summary: "Imports, and how far each has come",
    path: "/imports",
    filters: &[IMPORT],
    rows: rows!(ImportRow, cx => reports::imports::list(cx.read, cx.form.given(&IMPORT)?.map(ImportId)).await?),
};

pub(crate) static SET_ASIDE: Listing = Listing {
    summary: "The rows that an import has set aside",
    path: "/imports/{import}/set-aside",
    filters: &[],
    rows: rows!(SetAsideRow, cx => reports::imports::set_aside(cx.read, cx.form.text("import")).await?),
};

const IMPORT: Field = Field::new("import", "Number", Control::Integer(1, i64::MAX));

pub(crate) const JOB_ID: Field = Field::new("job_id", "Job ID", Control::Text);

pub(crate) static JOBS: Listing = Listing {
    summary: "Jobs",
    path: "/jobs",
    filters: &with_filters::<16>(&[JOB_ID]),
    rows: rows!(JobRow, cx => {
        let run = cx.form.filled("run").map(|number| number.parse().map(RunId).map_err(|_| Error::no_such("attempt", number))).transpose()?;
        reports::jobs::jobs(
            cx.read, &JobQuery { selection: selection(cx.form), job_id: cx.form.filled(JOB_ID.name), run }, cx.window,
        ).await?.report
    }),
};

const BY: Field = Field::new(
    "by",
    "By",
    Control::OneOf(&[("account", "Account"), ("user", "User"), ("month", "Month"), ("gpu_type", "GPU type")]),
);

pub(crate) static USAGE: Listing = Listing {
    summary: "Usage by account, user, month or GPU type",
    path: "/usage",
    filters: &[BY, ACCOUNT, FROM, THROUGH, CURRENCY],
    rows: rows!(UsageRow, cx => {
        let [account, from, through, currency] = ["account", "from", "through", "currency"].map(|name| cx.text(name));
        let by = cx.form.text("by").parse().unwrap_or_default();
        reports::usage::report(cx.read, &UsageQuery { by, account, from, through, currency }).await?
    }),
};

pub(crate) static HOLDS: Listing = Listing {
    summary: "The funds that are reserved for jobs, and those released because no end was reported",
    path: "/holds",
    filters: &[],
    rows: rows!(HoldRow, cx => reports::queue::holds(cx.read, None).await?),
};

pub(crate) static WAIVED: Listing = Listing {
    summary: "Jobs that enforcing would have stopped",
    path: "/waived-jobs",
    filters: &[],
    rows: rows!(WaivedJobRow, cx => reports::queue::waived(cx.read).await?),
};

pub(crate) static QUARTER: Listing = Listing {
    summary: "A project's or department's summary for a quarter like 2026-Q3, with two more keys for each month",
    path: "/projects/{name}/quarters/{quarter}",
    filters: &[],
    rows: rows!(dynamic reports::usage::QUARTER_ROW, cx => {
        let account = cx.account().await?;
        let quarter = cx.form.text("quarter").parse().map_err(|cause| Error::in_field("quarter", cause))?;
        reports::usage::quarter_summary(cx.read, &account, quarter).await?.table
    }),
};

pub(crate) static WAITING: Listing = Listing {
    summary: "Waiting jobs, and why each waits",
    path: "/waiting",
    filters: &[ACCOUNT, super::USER, Field::new("job_id", "Job ID", Control::Text)],
    rows: rows!(WaitingJobRow, cx => {
        let [account, user, job_id] = ["account", "user", "job_id"].map(|name| cx.text(name));
        reports::queue::waiting(cx.read, &admission::QueueQuery { account, user, job_id }, cx.window).await?
    }),
};
