//! Alerts, forecasts, plans and weekly limits.

use bursar_bank::reports;
use bursar_bank::reports::alerts::{
    AlertQuery, AlertRow, ForecastRow, PastAlertRow, PlanRow, PlanTotalRow, RecordRow, TuningRow,
};
use bursar_bank::reports::projects::{BrakeRow, BrakedRow};

use super::{ACCOUNT, AT, Listing, rows};

pub(super) static ALL: &[&Listing] =
    &[&ALERTS, &HISTORY, &TUNING, &PLAN, &PLANS, &FORECASTS, &RECORD, &BRAKE, &BRAKED];

pub(crate) static ALERTS: Listing = Listing {
    summary: "Active alerts",
    path: "/alerts",
    filters: &[ACCOUNT, AT],
    rows: rows!(AlertRow, cx => {
        reports::alerts::page_of_active(
            cx.read, &AlertQuery { at: cx.text("at"), account: cx.text("account") }, cx.window,
        ).await?
    }),
};

pub(crate) static HISTORY: Listing = Listing {
    summary: "The latest thousand alerts of a project or department",
    path: "/projects/{name}/alerts",
    filters: &[],
    rows: rows!(PastAlertRow, cx => reports::alerts::history(cx.read, &cx.account().await?).await?),
};

pub(crate) static TUNING: Listing = Listing {
    summary: "The alert threshold and the pause of alerts of a project or department",
    path: "/projects/{name}/tuning",
    filters: &[],
    rows: rows!(TuningRow, cx => reports::alerts::tuning(cx.read, &cx.account().await?).await?),
};

static PLAN: Listing = Listing {
    summary: "A project's capacity plan",
    path: "/projects/{name}/plan",
    filters: &[],
    rows: rows!(PlanRow, cx => reports::alerts::plan(cx.read, &cx.account().await?).await?),
};

pub(crate) static PLANS: Listing = Listing {
    summary: "All plans together against capacity, for twelve months",
    path: "/plans",
    filters: &[],
    rows: rows!(PlanTotalRow, cx => reports::alerts::plans_against_capacity(cx.read).await?),
};

static FORECASTS: Listing = Listing {
    summary: "The chance that each account's funds run out, and when",
    path: "/forecasts",
    filters: &[ACCOUNT, AT],
    rows: rows!(ForecastRow, cx => {
        reports::alerts::forecasts(cx.read, &AlertQuery { at: cx.text("at"), account: cx.text("account") }).await?
    }),
};

pub(crate) static RECORD: Listing = Listing {
    summary: "How the forecast would have done on the centre's last two years",
    path: "/forecasts/record",
    filters: &[],
    rows: rows!(RecordRow, cx => reports::alerts::record(cx.read).await?),
};

pub(crate) static BRAKE: Listing = Listing {
    summary: "A project's weekly limit",
    path: "/projects/{name}/weekly-limit",
    filters: &[],
    rows: rows!(BrakeRow, cx => reports::projects::brake(cx.read, &cx.account().await?)),
};

pub(crate) static BRAKED: Listing = Listing {
    summary: "The members who have reached a project's weekly limit, and the PI's answers",
    path: "/projects/{name}/weekly-limit/answers",
    filters: &[],
    rows: rows!(BrakedRow, cx => reports::projects::braked(cx.read, &cx.account().await?).await?),
};
