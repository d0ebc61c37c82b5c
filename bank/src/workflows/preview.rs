//! A preview of a write: each balance that it changes, before and after.
//!
//! A caller that wants the figures calls [`watch`] before its use case and [`effects`] after it. Whatever is about to
//! change an account's allocations, terms, entries, stored runs or reservations calls [`touch`] first. A write that is
//! not watched, such as reserving funds or an import, reads nothing for this.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use bursar_domain::books::Pot;
use bursar_domain::{Amount, ClusterId, Currency, Instant, long_day};
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::books::ledger;
use crate::directory::{clusters, committees};
use crate::store::watch::{Snapshot, Watch};
use crate::tables::{Quantity, Report, Row, choices};
use crate::{Error, Read, Result, Write};

/// One figure of an account that a write has changed.
#[derive(Debug, Clone)]
pub struct Effect {
    pub account: String,
    /// People know a committee by its title, and any other account by its name.
    title: String,
    pub currency: Currency,
    pub figure: Figure,
    pub before: Amount,
    pub after: Amount,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, strum::EnumDiscriminants)]
#[strum_discriminants(name(FigureKind), derive(strum::Display), strum(serialize_all = "snake_case"))]
pub enum Figure {
    /// What jobs can spend now: anywhere, or on a cluster where that differs.
    Available(Option<String>),
    /// The funds in allocations that begin on a later day, or the maximum balance on that day.
    Future(Date),
    /// What allocations that have ended still hold: a debt, or funds kept for running jobs.
    Ended,
    /// What a paid allocation receives in each quarter from that day on.
    Allotment(Date),
    /// The cost of the jobs that no allocation pays for.
    Unfunded,
    /// The same cost on an account with an opening balance, where it includes the jobs before that balance.
    Uncharged,
    /// The money that is billed to fund codes, over all time.
    Billable,
}

/// Ends the watch. Returns the figures that have changed, of the accounts that the actor may see or has created, in order of name.
#[use_case]
pub async fn effects(write: &Write) -> Result<Vec<Effect>> {
    let watch = write.watch().take().filter(|watch| !watch.before.is_empty());
    let Some(Watch { last_account, before }) = watch else {
        return Ok(Vec::new());
    };
    let (scope, clusters, mut effects) = (write.scope(), clusters::all(write).await?, Vec::new());
    let visible = before.keys().copied().filter(|id| *id > last_account || scope.contains(*id)).collect();
    for (account, after) in ledger::snapshots(write, visible).await? {
        let before = &before[&account.id];
        let title = committees::title_of(write, &account).await?;
        let currencies = before.pots.iter().chain(&after.pots).map(|pot| &pot.allocation.currency);
        let currencies = currencies.chain(before.billable.keys()).chain(after.billable.keys());
        let mut currencies: Vec<&Currency> = currencies.collect::<BTreeSet<_>>().into_iter().collect();
        currencies.sort_by_key(|currency| !currency.is_su());
        for currency in currencies {
            let available = |cluster| {
                Ok::<_, Error>([
                    before.available(write, currency, cluster)?,
                    after.available(write, currency, cluster)?,
                ])
            };
            let anywhere = available(None)?;
            let mut figures = BTreeMap::from([(Figure::Available(None), anywhere)]);
            for cluster in &clusters {
                let there = available(Some(cluster.id))?;
                figures.extend(
                    (there != anywhere).then(|| (Figure::Available(Some(cluster.name.clone())), there)),
                );
            }
            for (side, snapshot) in [before, &after].into_iter().enumerate() {
                for (figure, amount) in snapshot.other_figures(write, currency)? {
                    let sum = &mut figures.entry(figure).or_default()[side];
                    *sum = sum.plus(amount)?;
                }
            }
            for (figure, sums) in &mut figures {
                let Figure::Future(day) = figure else { continue };
                for (sum, snapshot) in sums.iter_mut().zip([before, &after]) {
                    *sum =
                        sum.plus(snapshot.set_point_lasting_into(write.calendar().start_of(*day), currency))?;
                }
            }
            if currency.is_su() {
                figures.extend(later_allotments(write, [before, &after]));
            }
            if account.terms.openings.iter().any(|opening| opening.currency == *currency) {
                let sums = figures.remove(&Figure::Unfunded);
                figures.extend(sums.map(|sums| (Figure::Uncharged, sums)));
            }
            // What an unlimited allocation replaces has not fallen to nothing.
            let is_unlimited_at = |at| {
                after
                    .pots
                    .iter()
                    .map(|pot| &pot.allocation)
                    .any(|each| each.is_unlimited && each.currency == *currency && each.in_force(at))
            };
            figures.retain(|figure, _| match figure {
                Figure::Available(_) => !is_unlimited_at(write.now),
                Figure::Future(day) => !is_unlimited_at(write.calendar().start_of(*day)),
                _ => true,
            });
            for (figure, [before, after]) in
                figures.into_iter().filter(|(_, [before, after])| before != after)
            {
                effects.push(Effect {
                    account: account.name.clone(),
                    title: title.clone(),
                    currency: currency.clone(),
                    figure,
                    before,
                    after,
                });
            }
        }
    }
    Ok(effects)
}

/// Lists the first few future quarters in which a paid allocation's allotment differs from the quarter before. None of
/// them has an allocation yet.
fn later_allotments(read: &Read, sides: [&Snapshot; 2]) -> Vec<(Figure, [Amount; 2])> {
    const MAX_SHOWN: usize = 3;
    let of = |index: usize| sides.map(|side| side.allotments.get(index).copied().unwrap_or_default());
    let steps =
        ledger::coming_quarters(read).enumerate().skip(1).filter(|(index, _)| of(*index) != of(index - 1));
    let figures =
        steps.map(|(index, quarter)| (Figure::Allotment(quarter.months()[0].first_day()), of(index)));
    figures.filter(|(_, [before, after])| before != after).take(MAX_SHOWN).collect()
}

impl Snapshot {
    fn available(&self, read: &Read, currency: &Currency, cluster: Option<ClusterId>) -> Result<Amount> {
        Ok(self.wallet.funds(currency, cluster, read.now)?.unwrap_or_default().available)
    }

    /// Returns the earlier maximum balance that still applies at `at`, to compare with a new one from that day.
    fn set_point_lasting_into(&self, at: Instant, currency: &Currency) -> Amount {
        let mut shares = self.pots.iter().map(|pot| &pot.allocation).filter(|each| each.kind.is_recharging());
        let lasting =
            shares.find(|each| each.currency == *currency && each.period.start < at && each.in_force(at));
        lasting.map_or(Amount::ZERO, |each| each.amount)
    }

    /// Returns the amounts that add up to the unfunded, future and ended figures.
    fn other_figures(&self, read: &Read, currency: &Currency) -> Result<Vec<(Figure, Amount)>> {
        let mut terms = vec![(Figure::Unfunded, self.used.get(currency).copied().unwrap_or_default())];
        terms.extend(self.billable.get(currency).map(|amount| (Figure::Billable, *amount)));
        for Pot { allocation, remaining, spent } in
            self.pots.iter().filter(|pot| pot.allocation.currency == *currency)
        {
            terms.push((Figure::Unfunded, spent.negated()?));
            if allocation.is_unlimited {
                continue;
            }
            if allocation.period.start > read.now {
                terms.push((Figure::Future(read.calendar().day_of(allocation.period.start)), *remaining));
            } else if allocation.period.end <= read.now && !allocation.kind.is_recharging() {
                terms.push((Figure::Ended, *remaining));
            }
        }
        Ok(terms)
    }
}

impl Effect {
    /// Describes the figure, for a heading.
    pub fn label(&self) -> String {
        let account = &self.title;
        match &self.figure {
            Figure::Available(None) => format!("Available to {account} today"),
            Figure::Available(Some(cluster)) => format!("Available to {account} today on {cluster}"),
            Figure::Future(day) => format!("Allocated to {account} from {}", long_day(*day)),
            Figure::Ended => format!("Left on the allocations of {account} that have ended"),
            Figure::Allotment(day) => {
                format!("Paid allocation of {account} for each quarter from {}", long_day(*day))
            }
            Figure::Uncharged => {
                format!("Usage of {account} before its opening balance, or with no allocation")
            }
            Figure::Billable => format!("Billable to the fund codes of {account}, in all"),
            Figure::Unfunded => format!("Usage of {account} that no allocation pays for"),
        }
    }
}

/// Formats the effect as one line for a terminal.
impl Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { account, currency, figure, before, after, .. } = self;
        let what = match figure {
            Figure::Available(None) => "available".into(),
            Figure::Available(Some(cluster)) => format!("available on {cluster}"),
            Figure::Future(day) => format!("allocated from {day}"),
            Figure::Ended => "left on ended allocations".into(),
            Figure::Allotment(day) => format!("each quarter from {day}"),
            Figure::Uncharged => "of usage that is taken from no balance".into(),
            Figure::Unfunded => "of unfunded usage".into(),
            Figure::Billable => "billable to fund codes".into(),
        };
        write!(f, "{account}: {} {currency} {what} before, {} after", before.in_units(), after.in_units())
    }
}

choices!(FigureKind {
    Available => "Available",
    Future => "Allocated for later",
    Ended => "Left on ended allocations",
    Allotment => "Quarterly allocation",
    Unfunded => "Unfunded usage",
    Billable => "Billable to fund codes",
    Uncharged => "Usage that is not charged",
});

/// A figure of an account that the call changes, with its value before and after.
#[derive(Row)]
pub struct BalanceChangeRow {
    #[row("Account")]
    pub account: String,
    #[row("Currency")]
    pub currency: Currency,
    #[row("Figure")]
    pub figure: FigureKind,
    /// The cluster, if the available amount there differs from that elsewhere.
    #[row("Cluster")]
    pub cluster: Option<String>,
    /// The first day, for a figure that begins in the future.
    #[row("From")]
    pub from: Option<Date>,
    #[row("Before")]
    pub before: Quantity,
    #[row("After")]
    pub after: Quantity,
}

/// Returns the effects as a machine-readable report.
pub fn report(read: &Read, effects: &[Effect]) -> Report<BalanceChangeRow> {
    let mut report = Report::new("Balances", read.calendar());
    for Effect { account, currency, figure, before, after, .. } in effects {
        let (cluster, from) = match figure {
            Figure::Available(cluster) => (cluster.clone(), None),
            Figure::Future(day) | Figure::Allotment(day) => (None, Some(*day)),
            Figure::Ended | Figure::Unfunded | Figure::Uncharged | Figure::Billable => (None, None),
        };
        report.rows.push(BalanceChangeRow {
            account: account.clone(),
            currency: currency.clone(),
            figure: figure.into(),
            cluster,
            from,
            before: Quantity::new(*before, currency),
            after: Quantity::new(*after, currency),
        });
    }
    report
}
