//! Charts of storage over the last year.

use bursar_domain::storage::{Bytes, Growth, Reading};
use bursar_domain::{Instant, long_day};
use bursar_macros::use_case;

use crate::books::storage::{self, Holding, readings};
use crate::directory::filesystems::Filesystem;
use crate::reports::stats::{Chart, Shape};
use crate::tables::table::{Kind, Table};
use crate::{Read, Result, row};

const YEAR_SECONDS: i64 = 366 * Instant::DAY_SECONDS;

/// Charts a project's use of a file system on each day that has a snapshot, against its quota on that day.
#[use_case]
pub async fn over_time(
    read: &Read,
    id: &'static str,
    filesystem: &Filesystem,
    own: &Holding,
) -> Result<Chart> {
    let columns = [
        ("day", "Day", Kind::Time),
        ("used_bytes", "Used", Kind::Number),
        ("capacity", "Quota", Kind::Number),
    ];
    let mut table = Table::new(format!("Use of {}", filesystem.name), read.calendar(), columns);
    let days = storage::past(read, own, read.now.plus_seconds(-YEAR_SECONDS)).await?;
    table.rows.extend(days.into_iter().map(|(day, used, quota)| row![day, used, quota]));
    Ok(Chart::new(id, Shape::Lines, "", String::new(), table))
}

/// Charts what each day's snapshots of a file system add up to, against its capacity.
#[use_case]
pub async fn trend(read: &Read, filesystem: &Filesystem) -> Result<Chart> {
    read.require_admin()?;
    let (calendar, capacity) = (read.calendar(), filesystem.terms.capacity);
    let columns = [
        ("day", "Day", Kind::Time),
        ("used_bytes", "Used", Kind::Number),
        ("capacity", "Capacity", Kind::Number),
    ];
    let mut table = Table::new("Use over the last year", calendar, columns);
    let days = readings::days(read, filesystem.id).await?.split_off(&read.now.plus_seconds(-YEAR_SECONDS));
    let totals = Vec::from_iter(days.into_iter().map(|(at, (_, bytes))| Reading {
        at,
        bytes,
        files: None,
        is_deletion: false,
    }));
    table.rows.extend(totals.iter().map(|own| row![calendar.day_of(own.at), own.bytes, capacity]));
    let since = totals.last().map_or(read.now, |last| last.at.plus_seconds(1 - Growth::SECONDS));
    let finding = match (Growth::of(&totals, since), totals.last()) {
        (Some(growth), Some(last)) if growth.bytes > Bytes::ZERO => {
            let full = capacity
                .and_then(|bytes| growth.fills(bursar_domain::storage::Size { bytes, files: None }, *last));
            let full =
                full.map(|at| format!(" At that rate it is full around {}.", long_day(calendar.day_of(at))));
            format!("Use is growing by {} a month.{}", growth.bytes.readable(), full.unwrap_or_default())
        }
        (Some(_), _) => "Use has not grown in the last month.".into(),
        (None, Some(_)) => "The trend appears once there is a week of snapshots.".into(),
        (None, None) => "There is no snapshot from the last year.".into(),
    };
    Ok(Chart::new("trend", Shape::Lines, "", finding, table))
}
