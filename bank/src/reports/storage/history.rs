//! Charts of storage over the last year.

use std::collections::BTreeSet;

use bursar_domain::access::Scope;
use bursar_domain::storage::{Bytes, Growth, Reading};
use bursar_domain::{Instant, Period, long_day};
use bursar_macros::use_case;

use crate::books::storage::{Estate, Holding, readings};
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
    let (calendar, year) =
        (read.calendar(), Period { start: read.now.plus_seconds(-YEAR_SECONDS), end: Instant::LATEST });
    let columns = [
        ("day", "Day", Kind::Time),
        ("used_bytes", "Used", Kind::Number),
        ("capacity", "Quota", Kind::Number),
    ];
    let mut table = Table::new(format!("Use of {}", filesystem.name), calendar, columns);
    let scope: Scope = read.scope().narrowed_to(own.project.iter().map(|(id, _)| *id));
    let estate = Estate::load(read, &scope).await?;
    let (directories, quota_at) = estate.past_of(own);
    let series = readings::series(read, directories.iter().map(|(id, _)| *id).collect(), year).await?;
    let owned = || directories.iter().filter_map(|(id, period)| Some((series.get(id)?, *period)));
    let times = owned().flat_map(|(readings, period)| {
        readings.iter().map(|own| own.at).filter(move |at| period.contains(*at))
    });
    for day in BTreeSet::from_iter(times.filter(|at| year.contains(*at)).map(|at| calendar.day_of(at))) {
        let Period { start, end } = calendar.days(day, day);
        let used: Bytes = owned()
            .filter(|(_, period)| period.contains(start))
            .filter_map(|(readings, _)| Some(Reading::before(readings, end)?.bytes))
            .sum();
        table.rows.push(row![day, used, quota_at(start)]);
    }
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
