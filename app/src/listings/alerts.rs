//! Alerts and plans.

use bursar_bank::reports;
use bursar_bank::reports::alerts::AlertQuery;

use super::{ACCOUNT, AT, Listing, listing};

pub(super) static ALL: &[&Listing] = &[&ALERTS, &HISTORY, &TUNING, &PLAN, &PLANS];

pub(crate) static ALERTS: Listing = Listing {
    summary: "The alerts that stand",
    path: "/alerts",
    columns: "account kind period used_percent elapsed_percent currency about day planned_through",
    filters: &[ACCOUNT, AT],
    run: listing!(cx => reports::alerts::page_of_active(cx.read, &AlertQuery { at: cx.text("at"), account: cx.text("account") }, cx.window).await),
};

pub(crate) static HISTORY: Listing = Listing {
    summary: "The latest thousand alerts of a project or department",
    path: "/projects/{name}/alerts",
    columns: "began_at kind period user used_percent elapsed_percent mails cleared_at",
    filters: &[],
    run: listing!(cx, whole => reports::alerts::history(cx.read, &cx.account().await?).await?),
};

pub(crate) static TUNING: Listing = Listing {
    summary: "The pace margin and planned burst of a project or department",
    path: "/projects/{name}/tuning",
    columns: "margin_in_force pace_margin through",
    filters: &[],
    run: listing!(cx, whole => reports::alerts::tuning(cx.read, &cx.account().await?).await?),
};

static PLAN: Listing = Listing {
    summary: "A project's capacity plan",
    path: "/projects/{name}/plan",
    columns: "month planned",
    filters: &[],
    run: listing!(cx, whole => reports::alerts::plan(cx.read, &cx.account().await?).await?),
};

pub(crate) static PLANS: Listing = Listing {
    summary: "All plans together against capacity, for twelve months",
    path: "/plans",
    columns: "month projects planned capacity planned_percent",
    filters: &[],
    run: listing!(cx, whole => reports::alerts::plans_against_capacity(cx.read).await?),
};
