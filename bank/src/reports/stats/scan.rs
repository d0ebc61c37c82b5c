//! Reading the jobs that match a filter, from the cheapest source that has what is needed.

use std::collections::BTreeSet;

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, Currency, Instant, Period, PersonId};
use bursar_macros::boxed;
use jiff::civil::Date;
use sea_orm::ColumnTrait;

use super::{Filter, Selection};
use crate::books::packs::{
    self, Coordinates, Cube, Grain, Labels, Line, Measure, Pack, Summable, Sums, Tally, UseSums,
};
use crate::store::db::Sql;
use crate::store::entities::usage_month::{Column, Entity};
use crate::{Read, Result};

/// For fewer accounts than this, their own packs are quicker to read than the whole centre's summary.
const MANY_ACCOUNTS: usize = 30;

/// A visitor receives a month, an account, and the account's matching jobs.
pub(crate) trait Visitor: FnMut(Instant, AccountId, Pack) + Send {}
impl<F: FnMut(Instant, AccountId, Pack) + Send> Visitor for F {}

pub(crate) async fn scan_month(
    read: &Read,
    filter: &Filter,
    month: Instant,
    visit: &mut impl Visitor,
) -> Result<()> {
    for (account, bytes) in packs::packs_of_month(read, month, &filter.scope).await? {
        let mut pack = packs::decode(&bytes)?;
        filter.narrow(account, &mut pack);
        visit(month, account, pack);
    }
    Ok(())
}

/// Visits the jobs that meet a condition, reading them from their own rows.
pub(super) async fn rows(
    read: &Read,
    filter: &Filter,
    condition: Sql,
    visit: &mut impl Visitor,
) -> Result<()> {
    // Adding 0 stops the planner from using these columns' indexes instead of the condition's.
    let dates =
        sql!("AND started_at + 0 >= ? AND started_at + 0 < ?", filter.period.start, filter.period.end);
    for ((month, account), mut pack) in
        packs::load_facts(read, condition.then(dates).within(&filter.scope, "account_id + 0")).await?
    {
        filter.narrow(account, &mut pack);
        visit(month, account, pack);
    }
    Ok(())
}

/// Visits the jobs that are not yet in a pack.
pub(crate) async fn scan_newest(read: &Read, filter: &Filter, visit: &mut impl Visitor) -> Result<()> {
    rows(read, filter, sql!("AND id > ?", read.centre.packed_through), visit).await
}

pub(super) async fn all(read: &Read, filter: &Filter, visit: &mut impl Visitor) -> Result<()> {
    for (start, _) in packs::packed_months(read, filter.period).await? {
        scan_month(read, filter, start, visit).await?;
    }
    scan_newest(read, filter, visit).await
}

/// The dimensions that a query must distinguish, which decide the summaries that it can use.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Needs {
    pub accounts: bool,
    pub people: bool,
    pub kinds: bool,
    pub days: bool,
    pub measure: Measure,
}

/// A sink receives the matching cells in batches.
pub(super) trait Sink: Send {
    fn take(&mut self, labels: &Labels, cells: impl Iterator<Item = (Coordinates, Tally)>);

    /// The sink may need only some of the filter's accounts. It can still be given cells of the others.
    fn accounts(&self) -> Option<&Scope> {
        None
    }
}

impl<F: FnMut(Coordinates, Tally) + Send> Sink for F {
    fn take(&mut self, _: &Labels, cells: impl Iterator<Item = (Coordinates, Tally)>) {
        cells.for_each(|(place, tally)| self(place, tally));
    }
}

/// Sends the matching cells to the sink, with charges in `currency`. Dimensions that are not needed may be blank.
pub(super) async fn cells(
    read: &Read,
    filter: &Filter,
    needs: Needs,
    currency: &Currency,
    sink: &mut impl Sink,
) -> Result<()> {
    let is_plain = currency.is_su()
        && filter.is_of_every_kind()
        && !(needs.kinds || needs.days || needs.measure.is_mean() || needs.measure.is_of_use());
    if is_plain
        && !filter.has_move_during(filter.period)
        && is_narrow(filter)
        && filter.is_of_whole_months(read)
    {
        emit_cube(monthly_totals(read, filter).await?, filter, needs.measure, sink);
        return Ok(());
    }
    for month in packs::packed_months(read, filter.period).await? {
        cells_of_month(read, filter, month, needs, currency, sink).await?;
    }
    scan_newest(read, filter, &mut |_, account, pack| {
        emit_pack(filter, account, pack, needs.measure, currency, sink)
    })
    .await
}

fn is_narrow(filter: &Filter) -> bool {
    matches!(&filter.scope, Scope::Accounts(few) if few.len() < MANY_ACCOUNTS)
}

/// Reads the monthly roll-up, which includes every job, whether or not it is packed.
async fn monthly_totals(read: &Read, filter: &Filter) -> Result<Cube<Sums>> {
    type Record = (Instant, AccountId, PersonId, i64, Amount, i64, i64);
    let query = read
        .select::<Entity>()
        .where_eq(Column::Currency, Currency::su())
        .filter(Column::StartsAt.gte(filter.period.start))
        .filter(Column::StartsAt.lt(filter.period.end))
        .within(&filter.scope, Column::AccountId);
    let cell = |(month, account, person, runs, charged, core_seconds, gpu_seconds): Record| {
        let sums =
            Sums { runs, charged: charged.steps().into(), core_seconds, gpu_seconds, ..Sums::default() };
        (Coordinates::of_any_kind(packs::day_number(read.calendar(), month), account, person), sums)
    };
    let rows = query
        .values([
            Column::StartsAt,
            Column::AccountId,
            Column::PersonId,
            Column::Runs,
            Column::Charged,
            Column::CoreSeconds,
            Column::GpuSeconds,
        ])
        .await?;
    Ok(Cube { cells: rows.into_iter().map(cell).collect(), labels: Labels::blank() })
}

/// Returns the last day on which a matching job started.
#[boxed]
pub(crate) async fn last_day(read: &Read, filter: &Filter) -> Result<Option<Date>> {
    let (su, needs) = (Currency::su(), Needs { days: true, ..Needs::default() });
    let (mut unpacked, mut packed) = (None, None);
    scan_newest(read, filter, &mut |_, _, pack| {
        unpacked = unpacked.max(pack.facts.iter().map(|fact| fact.day).max())
    })
    .await?;
    let mut months = packs::packed_months(read, filter.period).await?;
    while let (None, Some(month)) = (packed, months.pop()) {
        let mut note = |place: Coordinates, _| packed = packed.max(Some(place.day));
        cells_of_month(read, filter, month, needs, &su, &mut note).await?;
    }
    Ok(packed.max(unpacked).map(packs::date_of))
}

async fn cells_of_month(
    read: &Read,
    filter: &Filter,
    (start, is_whole): (Instant, bool),
    needs: Needs,
    currency: &Currency,
    sink: &mut impl Sink,
) -> Result<()> {
    let has_move = filter.has_move_during(read.calendar().month(read.calendar().month_of(start)));
    let (is_monthly, of_people) =
        (is_whole && !needs.days && !has_move, needs.people || filter.tells_people_apart());
    let grain = match needs {
        _ if !currency.is_su() => None,
        Needs { accounts: false, people: false, .. } if filter.is_of_everyone() => Some(Grain::Kinds),
        _ if needs.kinds || is_narrow(filter) || !filter.is_of_every_kind() => None,
        _ if is_monthly => Some(if of_people { Grain::People } else { Grain::Accounts }),
        _ => (!of_people).then_some(Grain::Days),
    };
    let summary = match grain {
        Some(grain) => packs::summary_of_month(read, &grain.kind(needs.measure), start).await?,
        None => None,
    };
    let Some((grain, bytes)) = grain.zip(summary) else {
        let mut emit = |_, account, pack| emit_pack(filter, account, pack, needs.measure, currency, sink);
        return scan_month(read, filter, start, &mut emit).await;
    };
    if grain == Grain::Kinds {
        match needs.measure.is_of_use() {
            true => emit_cube::<UseSums>(packs::decode(&bytes)?, filter, needs.measure, sink),
            false => emit_cube::<Sums>(packs::decode(&bytes)?, filter, needs.measure, sink),
        }
        return Ok(());
    }
    let (labels, first_day) = (Labels::blank(), packs::day_number(read.calendar(), start));
    let admits = filter.test(&labels);
    for (account, lines) in packs::lines_by_account(&bytes, sink.accounts().unwrap_or(&filter.scope))? {
        let cells =
            packs::decode::<Vec<Line>>(lines)?.into_iter().map(|line| line.cell(grain, first_day, account));
        let takes_all = is_whole && filter.takes_every_user_and_day(account);
        sink.take(&labels, cells.filter(|(place, _)| takes_all || admits(place)));
    }
    Ok(())
}

/// Sends a cube's matching cells to the sink. The caller must have limited the cube to the scope.
fn emit_cube<Value: Summable>(
    Cube { labels, cells }: Cube<Value>,
    filter: &Filter,
    measure: Measure,
    sink: &mut impl Sink,
) {
    let admits = filter.test(&labels);
    let admitted = cells.iter().filter(|(place, _)| admits(place));
    sink.take(&labels, admitted.map(|(place, sums)| (*place, sums.tally(measure))));
}

/// Sends one cell for each job to the sink, or one for each of its matching types of GPU.
fn emit_pack(
    filter: &Filter,
    account: AccountId,
    Pack { labels, mut facts }: Pack,
    measure: Measure,
    currency: &Currency,
    sink: &mut impl Sink,
) {
    let code = labels.0.iter().position(|text| text == currency.as_str());
    if !currency.is_su() {
        facts.iter_mut().for_each(|fact| fact.charge_in(code));
    }
    let has_gpu_type = filter.test_of_gpu_type(&labels);
    let cell = |part: packs::Part<'_>| {
        let tally = match measure.is_of_use() {
            true => UseSums::of(part)?.tally(measure),
            false => Sums::of(part)?.tally(measure),
        };
        Some((part.place(account), tally)).filter(|(place, _)| has_gpu_type(place))
    };
    sink.take(&labels, facts.iter().flat_map(packs::Fact::parts).filter_map(cell));
}

/// Lists the queues, QOSs, states and types of GPU of the jobs that the actor may see, in the last few months that have any. Each
/// name comes with its position among a job's labels.
#[boxed]
pub(crate) async fn recent_labels(read: &Read, months: usize) -> Result<BTreeSet<(usize, String)>> {
    struct Names(BTreeSet<(usize, String)>);
    impl Sink for Names {
        fn take(&mut self, labels: &Labels, cells: impl Iterator<Item = (Coordinates, Tally)>) {
            let used = BTreeSet::from_iter(cells.map(|(place, _)| (place.labels, place.gpu_type)));
            let each =
                used.into_iter().flat_map(|(own, gpu_type)| own.into_iter().chain(gpu_type).enumerate());
            self.0.extend(each.map(|(which, label)| (which, labels.0[label].clone())));
        }
    }
    let packed = packs::packed_months(read, Period::ALWAYS).await?;
    let recent = &packed[packed.len().saturating_sub(months)..];
    let start = recent.first().map_or(Instant::EARLIEST, |(start, _)| *start);
    let filter =
        Filter::of(read, &Selection::default()).await?.during(read, Period { start, ..Period::ALWAYS });
    let (mut names, su) = (Names(BTreeSet::new()), Currency::su());
    let needs = Needs { kinds: true, measure: Measure::Jobs, ..Needs::default() };
    for &month in recent {
        let summary = match filter.is_of_everyone() || filter.tells_people_apart() {
            true => None,
            false => packs::summary_of_month(read, packs::KIND_OF_LABELS, month.0).await?,
        };
        let Some(summary) = summary else {
            cells_of_month(read, &filter, month, needs, &su, &mut names).await?;
            continue;
        };
        for (_, own) in packs::lines_by_account(&summary, &filter.scope)? {
            names.0.extend(packs::decode::<Vec<(usize, String)>>(own)?);
        }
    }
    let mut emit = |_, account, pack| emit_pack(&filter, account, pack, needs.measure, &su, &mut names);
    scan_newest(read, &filter, &mut emit).await?;
    Ok(names.0)
}
