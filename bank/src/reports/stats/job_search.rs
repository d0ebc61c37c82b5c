//! Job search, which finds the jobs on one page of the list.

use std::collections::BTreeMap;

use bursar_domain::{Amount, Currency, Instant, Overflow, Period, RunId};
use bursar_macros::boxed;

use super::scan::{self, Needs};
use super::{Filter, Selection};
use crate::books::packs::{self, Coordinates, Fact, Pack, Tally};
use crate::store::db::Sql;
use crate::store::entities::run;
use crate::tables::paging::{self, MAX_ROWS_IN_DOWNLOAD, Window};
use crate::{Read, Result};

/// The jobs stored last include long ones that started earlier, so the search reads this many times the number it
/// needs.
const LOOKED_BACK: i64 = 3;

pub(crate) struct Found {
    pub count: i64,
    pub charged: Amount,
    /// The ids on the requested page if `is_cut`, and otherwise as many as a download can hold.
    pub ids: Vec<RunId>,
    pub is_cut: bool,
}

/// Finds the matching jobs. `among` must be a condition that few jobs meet, and the window must have an order.
#[boxed]
pub(crate) async fn find_runs(
    read: &Read,
    selection: &Selection,
    among: Option<Sql>,
    window: &Window,
) -> Result<Found> {
    let mut filter = Filter::of(read, selection).await?;
    let (key, descending) =
        window.order.as_ref().map_or(("", false), |(key, descending)| (key.as_str(), *descending));
    let number: Option<fn(&Fact) -> i64> = match key {
        "started_at" => Some(|fact| fact.started_at.unix()),
        "charged" => Some(|fact| fact.charged.steps()),
        "elapsed_seconds" => Some(|fact| fact.elapsed),
        "cores" => Some(|fact| fact.cores),
        "gpus" => Some(|fact| fact.gpus),
        "run" => Some(|fact| fact.id.0),
        _ => None,
    };
    let (mut rows, mut skipped) = (window.rows.filter(|_| number.is_some()), (0, 0));
    if let Some((first, most)) = rows.as_mut().filter(|_| {
        // Sums count a job with several types of GPU under only one of them.
        key == "started_at"
            && among.is_none()
            && filter.gpu_types.is_none()
            && (filter.is_of_everyone() || filter.is_of_every_kind())
    }) {
        let (period, others, all) = days_of_window(read, &filter, first, *most, descending).await?;
        if filter.is_of_everyone() && filter.is_of_every_kind() {
            let ids = by_start(read, period, all.0 - others.0, (*first, *most), descending).await?;
            return Ok(Found { count: all.0, charged: amount(all.1)?, ids, is_cut: true });
        }
        (filter, skipped) = (filter.during(read, period), others);
    }
    let (mut keyed, mut steps, sign) = (Vec::new(), skipped.1, if descending { -1 } else { 1 });
    let (mut count, most_kept) = (skipped.0, rows.map_or(MAX_ROWS_IN_DOWNLOAD, |(first, most)| first + most));
    let keep_first = |keyed: &mut Vec<(i64, i64)>, times: usize| {
        let most = usize::try_from(most_kept).unwrap_or_default();
        if keyed.len() > times * most {
            keyed.select_nth_unstable(most);
            keyed.truncate(most);
        }
    };
    let mut gather = |_, _, pack: Pack| {
        keep_first(&mut keyed, 8);
        count += i64::try_from(pack.facts.len()).unwrap_or_default();
        steps += pack.facts.iter().map(|fact| i128::from(fact.charged.steps())).sum::<i128>();
        keyed.extend(
            pack.facts.iter().map(|fact| (sign * number.map_or(0, |number| number(fact)), sign * fact.id.0)),
        );
    };
    match among {
        Some(condition) => scan::rows(read, &filter, condition, &mut gather).await?,
        None => scan::all(read, &filter, &mut gather).await?,
    }
    keep_first(&mut keyed, 1);
    if let Some((first, _)) = rows {
        keyed.sort_unstable();
        keyed.drain(..usize::try_from(first).unwrap_or(0).min(keyed.len()));
    }
    Ok(Found {
        count,
        charged: amount(steps)?,
        ids: keyed.into_iter().map(|(_, id)| RunId(sign * id)).collect(),
        is_cut: rows.is_some(),
    })
}

fn amount(steps: i128) -> Result<Amount, Overflow> {
    steps.try_into().map(Amount::from_steps).map_err(|_| Overflow)
}

/// Pages the `count` jobs that started in the period. For a day or two, their rows are quicker to read than the
/// month's packs. If all are among the last to be stored, no account's index has to be searched.
async fn by_start(
    read: &Read,
    period: Period,
    count: i64,
    (first, most): (i64, i64),
    descending: bool,
) -> Result<Vec<RunId>> {
    let (centre, order) = (read.centre.id, if descending { "DESC" } else { "ASC" });
    let latest = sql!(
        "FROM runs WHERE centre_id = ? AND id > ? AND started_at + 0 >= ? AND started_at + 0 < ?",
        centre,
        read.select::<run::Entity>().max(run::Column::Id).await?.unwrap_or(0) - LOOKED_BACK * count,
        period.start,
        period.end
    );
    let of_each_account = sql!(
        "FROM runs WHERE centre_id = ? AND account_id IN (SELECT id FROM accounts WHERE centre_id = ?)
         AND started_at >= ? AND started_at < ?",
        centre,
        centre,
        period.start,
        period.end
    );
    let from = if paging::count(read, &latest).await? == count { latest } else { of_each_account };
    let page = sql!(format!("ORDER BY started_at {order}, id {order} LIMIT ? OFFSET ?"), most, first);
    sql!("SELECT id").then(from).then(page).values(read.db()).await
}

/// Returns the days on which the page's jobs started, the count and charges of other days, and those of all days. It
/// makes `first` relative to those days. A narrower filter than the whole centre gets whole months, which are quicker to read.
async fn days_of_window(
    read: &Read,
    filter: &Filter,
    first: &mut i64,
    most: i64,
    descending: bool,
) -> Result<(Period, (i64, i128), (i64, i128))> {
    let mut days: BTreeMap<i64, (i64, i128)> = BTreeMap::new();
    let needs = Needs { days: filter.is_of_everyone(), ..Needs::default() };
    let mut latest = (i64::MIN, 0);
    let mut count = |place: Coordinates, tally: Tally| {
        if place.day != latest.0 {
            let since_first = if needs.days { 0 } else { packs::date_of(place.day).day() - 1 };
            latest = (place.day, place.day - i64::from(since_first));
        }
        let (runs, charged) = days.entry(if descending { -latest.1 } else { latest.1 }).or_default();
        (*runs, *charged) = (*runs + tally.runs, *charged + tally.sum);
    };
    scan::cells(read, filter, needs, &Currency::su(), &mut count).await?;
    let (wanted, mut seen, mut others, mut period) = (*first..*first + most, 0, (0, 0), None::<Period>);
    let all_charged = days.values().map(|(_, charged)| charged).sum();
    for (day, (runs, charged)) in days {
        if seen + runs > wanted.start && seen < wanted.end {
            let date = packs::date_of(if descending { -day } else { day });
            let own = read.calendar().days(date, if needs.days { date } else { date.last_of_month() });
            period = Some(period.map_or(own, |period| period.hull(own)));
        } else {
            *first -= if seen < wanted.start { runs } else { 0 };
            others = (others.0 + runs, others.1 + charged);
        }
        seen += runs;
    }
    let period = period.and_then(|period| period.overlap(filter.period));
    Ok((
        period.unwrap_or(Period { start: Instant::EARLIEST, end: Instant::EARLIEST }),
        others,
        (seen, all_charged),
    ))
}
