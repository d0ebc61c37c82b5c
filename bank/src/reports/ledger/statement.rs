//! An account's statement. Its balance is what the current allocations contain, so funds appear
//! when their allocation starts, even if they left their source earlier.

use std::collections::BTreeMap;

use bursar_domain::access::Scope;
use bursar_domain::books::{Entry, EntryKind, Pot, titles};
use bursar_domain::{Amount, Instant, Period};
use bursar_macros::use_case;
use jiff::civil::Date;
use strum::VariantNames;

use super::adjustments::{Adjustment, adjustments, unshown_at};
use super::notes::notes;
use crate::books::ledger::{self, View};
use crate::books::{allocations, locks};
use crate::directory::accounts::{self};
use crate::directory::currencies;
use crate::tables::table::{Cell, Link};
use crate::tables::{CellValue, ExactQuantity, Json, Linked, Report, Row, ValueType};
use crate::{Error, Read, Result, row};

#[derive(Debug, Clone, Default)]
pub struct StatementQuery {
    pub account: String,
    pub from: Option<String>,
    pub through: Option<String>,
    pub currency: Option<String>,
}

/// What a line of a statement is, for programs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum StatementItem {
    #[strum(transparent)]
    Entry(EntryKind),
    OpeningBalance,
    ClosingBalance,
    Recharge,
    NotYetStarted,
    Kept,
    SetPoint,
    Adjustment,
    Refund,
    Note,
    Unfunded,
    Billed,
    Unlimited,
    Storage,
}

impl CellValue for StatementItem {
    const TYPE: ValueType = ValueType::of(Json::Choice(|| {
        let others = Self::VARIANTS.iter().filter(|name| **name != "entry").map(ToString::to_string);
        EntryKind::TYPE.choices().into_iter().chain(others).collect()
    }));

    fn cell(&self) -> Cell {
        self.to_string().into()
    }
}

pub(super) struct StatementLine {
    pub at: Instant,
    pub item: StatementItem,
    pub detail: String,
    /// This is `None` for a note, which changes no balance.
    pub gain: Option<Amount>,
}

/// A line of an account's statement.
#[derive(Row)]
pub struct StatementRow {
    #[row("Date")]
    pub date: Date,
    #[row("Item")]
    pub item: StatementItem,
    #[row("Detail", prose)]
    pub detail: Linked,
    #[row("Credit")]
    pub credit: Option<ExactQuantity>,
    #[row("Debit")]
    pub debit: Option<ExactQuantity>,
    /// This is null for a note, which changes no balance.
    #[row("Balance")]
    pub balance: Option<ExactQuantity>,
}

/// Builds a statement from its opening balance to its closing balance. It never goes past today.
#[use_case]
pub async fn statement(read: &Read, query: &StatementQuery) -> Result<Report<StatementRow>> {
    let calendar = read.calendar();
    let account = accounts::find(read, &query.account).await?;
    let currency = currencies::currency(read, query.currency.as_deref()).await?;
    let up_to_now = Period { start: Instant::EARLIEST, end: read.now.plus_seconds(1) };
    let period = read.days(query.from.as_deref(), query.through.as_deref())?.overlap(up_to_now);
    let period = period
        .ok_or_else(|| Error::in_field("from", "the first day is in the future; choose an earlier one"))?;
    let mut pots = allocations::pots(read, &Scope::Accounts([account.id].into())).await?;
    pots.retain(|pot| pot.allocation.currency == currency);
    let all_pots = pots.clone();
    pots.retain(|pot| !pot.allocation.is_unlimited);
    let (adjustments, locks) = (adjustments(read, &pots).await?, locks::locks(read).await?);
    let amount_at = async |at: Instant| {
        if let Some(locked) = locks::locked_balance(&locks, account.id, at)?.filter(|_| currency.is_su()) {
            return Ok(locked);
        }
        let wallets = ledger::position(read, std::slice::from_ref(&account), View::at(at)).await?.wallets;
        let amount = wallets[&account.id].funds(&currency, None, at)?.unwrap_or_default().amount;
        Ok::<_, Error>(amount.minus(unshown_at(&adjustments, at)?)?)
    };
    let opening = amount_at(period.start.plus_seconds(-1)).await?;
    let closing = amount_at(period.last_second()).await?;
    let mut lines = ledger_lines(read, &pots, &adjustments, period).await?;
    let unexplained =
        closing.minus(opening)?.minus(Amount::sum(lines.iter().filter_map(|line| line.gain))?)?;
    if unexplained != Amount::ZERO {
        let (item, detail) = match pots.iter().any(|pot| pot.allocation.kind.is_recharging()) {
            true => (StatementItem::Recharge, "Refilled over time"),
            false => (StatementItem::NotYetStarted, "Jobs dated later today"),
        };
        lines.push(StatementLine {
            at: period.last_second(),
            item,
            detail: detail.into(),
            gain: Some(unexplained),
        });
    }
    lines.extend(notes(read, &account, &currency, &all_pots, period).await?);
    lines.sort_by_key(|line| calendar.day_of(line.at));

    let mut report = Report::new(&format!("Statement of {}", account.name), calendar);
    let quantity = |amount: Amount| ExactQuantity::new(amount, &currency);
    let balance_row = |date, item, detail: &str, balance| StatementRow {
        date,
        item,
        detail: Linked { value: detail.into(), link: None },
        credit: None,
        debit: None,
        balance: Some(quantity(balance)),
    };
    let first_day = calendar.day_of(if query.from.is_some() {
        period.start
    } else {
        lines.first().map_or(period.last_second(), |line| line.at)
    });
    report.rows.push(balance_row(first_day, StatementItem::OpeningBalance, "Opening balance", opening));
    let (mut balance, mut credits, mut debits) = (opening, Amount::ZERO, Amount::ZERO);
    for StatementLine { at, item, detail, gain } in lines {
        let (credit, debit) = (
            gain.filter(|gain| *gain > Amount::ZERO),
            gain.filter(|gain| *gain < Amount::ZERO).map(Amount::negated).transpose()?,
        );
        (credits, debits) =
            (credits.plus(credit.unwrap_or_default())?, debits.plus(debit.unwrap_or_default())?);
        balance = balance.plus(gain.unwrap_or_default())?;
        let day = calendar.day_of(at);
        let jobs = (item == StatementItem::Entry(EntryKind::Charge)).then(|| Link::Jobs {
            account: account.name.clone(),
            user: None,
            days: Some((day, day)),
        });
        report.rows.push(StatementRow {
            date: day,
            item,
            detail: Linked { value: detail, link: jobs },
            credit: credit.map(quantity),
            debit: debit.map(quantity),
            balance: gain.map(|_| quantity(balance)),
        });
    }
    let last_day = calendar.last_day(period);
    report.rows.push(balance_row(last_day, StatementItem::ClosingBalance, "Closing balance", closing));
    let [credits, debits] = [credits, debits].map(|total| Cell::exact(total, &currency));
    report.footer.push(row![
        Cell::EMPTY,
        Cell::EMPTY,
        "Total credits and debits",
        credits,
        debits,
        Cell::EMPTY
    ]);
    Ok(report)
}

async fn ledger_lines(
    read: &Read,
    pots: &[Pot],
    adjustments: &[Adjustment],
    period: Period,
) -> Result<Vec<StatementLine>> {
    let ids: Vec<_> = pots.iter().map(|pot| pot.allocation.id).collect();
    let is_moved_by_hand = |entry: &Entry| {
        matches!(entry.kind, EntryKind::Deposit | EntryKind::Withdrawal | EntryKind::Transfer)
    };
    let posted = ledger::posted_since(read, ids.clone(), Instant::EARLIEST)
        .await?
        .into_iter()
        .filter(|entry| !is_moved_by_hand(entry));
    let moved = allocations::movements(read, &ids)
        .await?
        .into_iter()
        .map(|recorded| (recorded.entry, Some(recorded.reason)));
    let mut gains: BTreeMap<(Instant, u8, EntryKind, String), Amount> = BTreeMap::new();
    let mut entry_sides = Vec::new();
    for (entry, reason) in posted.map(|entry| (entry, None)).chain(moved) {
        entry_sides.extend(
            [(entry.from, false), (entry.to, true)]
                .map(|(place, is_gain)| (entry, place.allocation(), is_gain, reason.clone())),
        );
    }
    for Adjustment { entry, allocation, .. } in adjustments {
        let undone = Entry { amount: entry.amount.negated()?, ..*entry };
        entry_sides.push((undone, Some(*allocation), entry.to.allocation() == Some(*allocation), None));
    }
    let allocation_of =
        |id| pots.iter().map(|pot| &pot.allocation).find(|allocation| Some(allocation.id) == id);
    for (entry, allocation, is_gain, reason) in entry_sides {
        let Some(allocation) = allocation_of(allocation) else { continue };
        let at = entry.effective_at.max(allocation.period.start);
        let detail = describe(entry.kind, is_gain, &allocation.key)
            + &reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        // Within one instant, the old allocation closes first, then the new one is funded, and then it is drawn on.
        let phase = match (entry.kind, is_gain) {
            (EntryKind::Grant | EntryKind::Part, true) => 2,
            (kind, _) if kind >= EntryKind::Grant || at == allocation.period.start => 3,
            (_, true) => 0,
            (_, false) => 1,
        };
        let sum = gains.entry((at, phase, entry.kind, detail)).or_default();
        *sum = if is_gain { sum.plus(entry.amount)? } else { sum.minus(entry.amount)? };
    }
    let line = |((at, _, kind, detail), gain): ((Instant, u8, EntryKind, String), Amount)| StatementLine {
        at,
        item: StatementItem::Entry(kind),
        detail,
        gain: Some(gain),
    };
    let mut lines: Vec<StatementLine> = gains.into_iter().map(line).collect();
    for Pot { allocation, remaining, .. } in pots.iter().filter(|pot| !pot.allocation.kind.is_recharging()) {
        let late =
            adjustments.iter().filter(|each| each.allocation == allocation.id && each.locked_end.is_some());
        let remaining = remaining.minus(Amount::sum(late.map(|each| each.gain))?)?;
        let detail = match remaining > Amount::ZERO {
            true => {
                format!("Kept from {} for jobs that were still running", titles::in_words(&allocation.key))
            }
            false => {
                format!("Debt of {}, waiting for the next allocation", titles::in_words(&allocation.key))
            }
        };
        lines.push(StatementLine {
            at: allocation.period.end,
            item: StatementItem::Kept,
            detail,
            gain: Some(remaining.negated()?),
        });
    }
    let shares = || {
        pots.iter()
            .map(|pot| &pot.allocation)
            .filter(|each| each.kind.is_recharging() && !each.is_cancelled())
    };
    for share in shares().filter(|share| shares().any(|next| next.period.start == share.period.end)) {
        let (item, detail) =
            (StatementItem::SetPoint, "The maximum balance is replaced by a new one".to_owned());
        lines.push(StatementLine { at: share.period.end, item, detail, gain: Some(share.amount.negated()?) });
    }
    let mut late: BTreeMap<(Instant, String), Amount> = BTreeMap::new();
    for Adjustment { entry, allocation, gain, at, written_at, locked_end } in adjustments {
        let key = allocation_of(Some(*allocation)).map_or("", |allocation| &allocation.key);
        let what = match entry.kind {
            EntryKind::Charge => "Jobs".into(),
            kind => describe(kind, entry.to.allocation() == Some(*allocation), key),
        };
        let kept = locked_end
            .map(|end| Ok::<_, Error>((end, format!("Kept from {}", titles::in_words(key)), gain.negated()?)))
            .transpose()?;
        for (at, what, gain) in [(*at, what, *gain)].into_iter().chain(kept) {
            let detail =
                format!("Prior-period adjustment of {}: {what}", read.calendar().month_of(at).in_words());
            let sum = late.entry((*written_at, detail)).or_default();
            *sum = sum.plus(gain)?;
        }
    }
    lines.extend(late.into_iter().map(|((at, detail), gain)| StatementLine {
        at,
        item: StatementItem::Adjustment,
        detail,
        gain: Some(gain),
    }));
    lines.retain(|line| period.contains(line.at) && line.gain != Some(Amount::ZERO));
    Ok(lines)
}

fn describe(kind: EntryKind, is_gain: bool, key: &str) -> String {
    let allocation = titles::in_words(key);
    match (kind, is_gain) {
        (EntryKind::Charge, _) => "Jobs that started on this day".into(),
        (EntryKind::Grant, _) => format!("Start of {allocation}"),
        (EntryKind::Part, true) => format!("Received from a budget, as {allocation}"),
        (EntryKind::Part, false) => format!("Allocated to others from {allocation}"),
        (EntryKind::TopUp, true) => "Monthly top-up".into(),
        (EntryKind::TopUp, false) => "Monthly top-up of the high-priority account".into(),
        (EntryKind::Lapse, _) => format!("Expired unused at the end of {allocation}"),
        (EntryKind::Return, true) => format!("Returned to {allocation} by allocations that ended"),
        (EntryKind::Return, false) => format!("Returned to the budget at the end of {allocation}"),
        (EntryKind::RollOver, true) => format!("Rolled over into {allocation}"),
        (EntryKind::RollOver, false) => format!("Rolled over from {allocation}"),
        (EntryKind::Overrun, true) => format!("Overspending of {allocation}, paid by the budget"),
        (EntryKind::Overrun, false) => format!("Overspending by accounts that are funded from {allocation}"),
        (EntryKind::Cover | EntryKind::Carry, true) => {
            format!("Debt of {allocation}, moved to the next allocation")
        }
        (EntryKind::Cover | EntryKind::Carry, false) => format!("An earlier debt, paid from {allocation}"),
        (EntryKind::WriteOff, _) => format!("Debt of {allocation}, written off"),
        (EntryKind::Opening, _) => "Set to the balance brought from the previous system".into(),
        (EntryKind::Deposit, _) => "Deposit".into(),
        (EntryKind::Withdrawal, _) => "Withdrawal".into(),
        (EntryKind::Transfer, true) => "Transfer in".into(),
        (EntryKind::Transfer, false) => "Transfer out".into(),
    }
}
