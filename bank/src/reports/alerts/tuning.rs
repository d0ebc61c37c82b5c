//! The settings that decide when a project or department gets an alert about its pace.

use bursar_domain::Share;
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::directory::accounts::Account;
use crate::directory::departments;
use crate::tables::{Report, Row};
use crate::workflows::alerts;
use crate::{Read, Result};

/// The pace margin and planned burst of a project or department.
#[derive(Row)]
pub struct TuningRow {
    /// An alert is raised when % used exceeds % of time elapsed by this many points.
    #[row("Alert when % used exceeds % of time elapsed by")]
    pub margin_in_force: i64,
    /// This is null if the margin of the department or the centre applies.
    #[row("Own alert threshold")]
    pub pace_margin: Option<i64>,
    #[row("Alerts about fast spending are paused until")]
    pub through: Option<Date>,
}

#[use_case]
pub async fn tuning(read: &Read, account: &Account) -> Result<Report<TuningRow>> {
    let (own, margins) = (alerts::own_margin(read, account).await?, departments::pace_margins(read).await?);
    let in_force = own
        .or(account.department_id.and_then(|id| margins.get(&id).copied()))
        .unwrap_or(read.centre.pace_margin);
    let planned =
        alerts::bursts(read, &read.scope().narrowed_to([account.id]), read.now).await?.remove(&account.id);
    let mut report = Report::new("Alert settings", read.calendar());
    report.rows.push(TuningRow {
        margin_in_force: in_force.whole_percent(),
        pace_margin: own.map(Share::whole_percent),
        through: planned.map(|end| read.calendar().last_day_before(end)),
    });
    Ok(report)
}
