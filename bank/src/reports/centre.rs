//! A centre's settings.

use crate::tables::table::{Kind, Table};
use crate::{Centre, Read, Result, row};

/// One row, whose keys are those of a centre file.
pub fn settings(read: &Read) -> Result<Table> {
    read.require_admin()?;
    let Centre { name, calendar, pace_margin, policy, .. } = &read.centre;
    let columns = [
        ("name", "Name"),
        ("time_zone", "Time zone"),
        ("pace_margin", "Pace margin, in points"),
        ("overhead_percent", "Overhead on equipment, in %"),
        ("calendar_hours", "Counts calendar hours"),
        ("carry_debt", "Carries all debt"),
        ("hold_grace_minutes", "Grace of a hold, in minutes"),
        ("cancel_notice_hours", "Notice of cancelling, in hours"),
        ("late_cancel_percent", "Charge for cancelling later, in %"),
        ("purposes", "Further purposes of requests"),
        ("hold_mail", "Holds mail"),
    ];
    let mut table = Table::new("Settings", calendar, columns.map(|(key, title)| (key, title, Kind::Text)));
    let [overhead, grace] = [policy.overhead_percent, policy.hold_grace_minutes].map(i64::from);
    let (name, zone, margin) = (name.as_str(), calendar.zone_name(), pace_margin.whole_percent());
    table.rows.push(row![
        name,
        zone,
        margin,
        overhead,
        policy.calendar_hours,
        policy.carry_debt,
        grace,
        i64::from(policy.cancel_notice_hours),
        i64::from(policy.late_cancel_percent),
        read.centre.purposes.join("\n"),
        read.centre.holds_mail
    ]);
    Ok(table)
}
