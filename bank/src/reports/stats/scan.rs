//! Reading the runs that a filter admits, from the cheapest place that has what is needed.

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, Currency, Instant, PersonId};
use bursar_macros::boxed;
use jiff::civil::Date;

use super::Filter;
use crate::books::packs::{self, Coordinates, Cube, Grain, Labels, Measure, MonthlyTally, Pack, Sums, Tally};
use crate::store::db::Sql;
use crate::{Read, Result};

/// With fewer, their own packs are less to read than the whole centre's summary.
const MANY_ACCOUNTS: usize = 30;

/// Takes a month, an account, and those of its runs that are admitted.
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

/// Of the runs that meet a condition, read from their own rows.
pub(super) async fn rows(
    read: &Read,
    filter: &Filter,
    condition: Sql,
    visit: &mut impl Visitor,
) -> Result<()> {
    // The sums keep the planner to the condition's own index.
    let dates =
        sql!("AND started_at + 0 >= ? AND started_at + 0 < ?", filter.period.start, filter.period.end);
    for ((scan_month, account), mut pack) in
        packs::load_facts(read, condition.then(dates).within(&filter.scope, "account_id + 0")).await?
    {
        filter.narrow(account, &mut pack);
        visit(scan_month, account, pack);
    }
    Ok(())
}

/// Of the runs that are in no pack yet.
pub(crate) async fn scan_newest(read: &Read, filter: &Filter, visit: &mut impl Visitor) -> Result<()> {
    rows(read, filter, sql!("AND id > ?", read.centre.packed_through), visit).await
}

pub(super) async fn all(read: &Read, filter: &Filter, visit: &mut impl Visitor) -> Result<()> {
    for (start, _) in packs::packed_months(read, filter.period).await? {
        scan_month(read, filter, start, visit).await?;
    }
    scan_newest(read, filter, visit).await
}

/// What a question tells apart.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Needs {
    pub accounts: bool,
    pub people: bool,
    pub kinds: bool,
    pub days: bool,
    pub measure: Measure,
}

/// Takes the cells that a filter admits, some at a time.
pub(super) trait Sink: Send {
    fn take(&mut self, labels: &Labels, cells: impl Iterator<Item = (Coordinates, Tally)>);
}

impl<F: FnMut(Coordinates, Tally) + Send> Sink for F {
    fn take(&mut self, _: &Labels, cells: impl Iterator<Item = (Coordinates, Tally)>) {
        cells.for_each(|(place, tally)| self(place, tally));
    }
}

/// Charges are in the currency. What is not needed may be blank in the cells.
pub(super) async fn cells(
    read: &Read,
    filter: &Filter,
    needs: Needs,
    currency: &Currency,
    sink: &mut impl Sink,
) -> Result<()> {
    let is_plain = currency.is_su()
        && filter.is_of_every_kind()
        && !(needs.kinds || needs.days || needs.measure.is_mean());
    if is_plain && is_narrow(filter) && filter.is_of_whole_months(read) {
        pour_cube(monthly_totals(read, filter).await?, filter, needs.measure, sink);
        return Ok(());
    }
    for month in packs::packed_months(read, filter.period).await? {
        cells_of_month(read, filter, month, needs, currency, sink).await?;
    }
    scan_newest(read, filter, &mut |_, account, pack| pour_pack(account, pack, needs.measure, currency, sink))
        .await
}

fn is_narrow(filter: &Filter) -> bool {
    matches!(&filter.scope, Scope::Accounts(few) if few.len() < MANY_ACCOUNTS)
}

/// The roll-up has every run, packed or not.
async fn monthly_totals(read: &Read, filter: &Filter) -> Result<Cube> {
    type Row = (Instant, AccountId, PersonId, i64, Amount, i64, i64);
    let query =
        sql!(
        "SELECT starts_at, account_id, person_id, runs, charged, core_seconds, gpu_seconds FROM usage_months
         WHERE centre_id = ? AND currency = ? AND starts_at >= ? AND starts_at < ?",
        read.centre.id, Currency::su(), filter.period.start, filter.period.end
    );
    let cell = |(month, account, person, runs, charged, core_seconds, gpu_seconds): Row| {
        let sums =
            Sums { runs, charged: charged.steps().into(), core_seconds, gpu_seconds, ..Sums::default() };
        (Coordinates::of_month(packs::day_number(read.calendar(), month), account, person), sums)
    };
    let rows = query.within(&filter.scope, "account_id").values(read.db()).await?;
    Ok(Cube { cells: rows.into_iter().map(cell).collect(), labels: Labels::blank() })
}

/// The last on which an admitted run started.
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
    let grain = match needs {
        _ if !currency.is_su() => None,
        Needs { accounts: false, people: false, .. } if filter.is_of_everyone() => Some(Grain::Kinds),
        Needs { kinds: false, days: false, .. }
            if is_whole && !is_narrow(filter) && filter.is_of_every_kind() =>
        {
            Some(if needs.people || filter.tells_people_apart() { Grain::People } else { Grain::Accounts })
        }
        _ => None,
    };
    let Some(grain) = grain else {
        let mut pour = |_, account, pack| pour_pack(account, pack, needs.measure, currency, sink);
        return scan_month(read, filter, start, &mut pour).await;
    };
    let bytes = packs::summary_of_month(read, &grain.kind(needs.measure), start).await?.unwrap_or_default();
    if grain == Grain::Kinds {
        pour_cube(packs::decode(&bytes)?, filter, needs.measure, sink);
        return Ok(());
    }
    let (lines, labels): (Vec<MonthlyTally>, _) = (packs::decode(&bytes)?, Labels::blank());
    let (first_day, admits) = (packs::day_number(read.calendar(), start), filter.test(&labels));
    let cells = (lines.chunk_by(|one, next| one.0 == next.0))
        .filter(|of_account| filter.scope.contains(of_account[0].0))
        .flatten()
        .map(|&(account, person, tally)| (Coordinates::of_month(first_day, account, person), tally));
    sink.take(&labels, cells.filter(|(place, _)| admits(place)));
    Ok(())
}

/// The caller has kept it to the scope.
fn pour_cube(Cube { labels, cells }: Cube, filter: &Filter, measure: Measure, sink: &mut impl Sink) {
    let admits = filter.test(&labels);
    let admitted = cells.iter().filter(|(place, _)| admits(place));
    sink.take(&labels, admitted.map(|(place, sums)| (*place, measure.tally(sums))));
}

/// With a cell for each run.
fn pour_pack(
    account: AccountId,
    Pack { labels, facts }: Pack,
    measure: Measure,
    currency: &Currency,
    sink: &mut impl Sink,
) {
    let (code, is_su) = (labels.0.iter().position(|text| text == currency.as_str()), currency.is_su());
    let cell = |mut fact: packs::Fact| {
        if !is_su {
            fact.charged = fact
                .other_charges
                .iter()
                .find(|(own, _)| Some(*own) == code)
                .map(|(_, charged)| *charged)
                .unwrap_or_default();
        }
        (fact.place(account), measure.tally(&fact.sums()))
    };
    sink.take(&labels, facts.into_iter().map(cell));
}
