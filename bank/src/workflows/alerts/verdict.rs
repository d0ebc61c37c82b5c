//! The one answer to "how are this project's funds?", which every page and mail gives.

use std::cmp::Reverse;
use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::alerts::Sign;
use bursar_domain::books::{Allocation, Pot};
use bursar_domain::forecast::Outlook;
use bursar_domain::pace::Span;
use bursar_domain::{AccountId, Amount, ProjectId};
use bursar_macros::boxed;

use super::Health;
use super::health::{Assessment, assess, available_in};
use crate::books::billable::Meter;
use crate::books::ledger::Costing;
use crate::directory::accounts::Account;
use crate::{Read, Result};

/// Statuses are ordered with the most serious last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// The project has only recharging shares, and something is available of them.
    Recharging,
    Unlimited,
    OnPace,
    /// Use is far behind time, and much is likely to be left at the end.
    Unused,
    /// What the allocations cannot cover is being billed.
    PayAsYouGo,
    /// A burst has been marked as planned.
    Planned,
    /// The funds are likely to last, but the recent pace and the pending jobs would soon use them up.
    MayRunOut,
    /// Spending is within the margin so far, but the funds are not likely to last.
    RunningOut,
    /// The allocation is spent, but jobs can still run on credit or on other funds of the project.
    OnOtherFunds,
    Ahead,
    /// Funds are left or will come back, but no job can have them now.
    NothingAvailable,
    UsedUp,
    /// A pay-as-you-go project has reached its monthly limit.
    AtLimit,
    Closed,
}

impl Status {
    pub fn label(self) -> &'static str {
        match self {
            Self::Recharging => "Refilling",
            Self::OnPace => "On pace",
            Self::Unlimited => "Unlimited",
            Self::PayAsYouGo => "Pay-as-you-go",
            Self::AtLimit => "At the monthly limit",
            Self::Planned => "Alerts paused",
            Self::Unused => "Much may go unused",
            Self::MayRunOut => "May run out",
            Self::RunningOut => "Likely to run out",
            Self::OnOtherFunds => "Using other funds",
            Self::Ahead => "Spending too fast",
            Self::NothingAvailable => "No funds available",
            Self::UsedUp => "Used up",
            Self::Closed => "Closed",
        }
    }

    pub fn needs_attention(self) -> bool {
        matches!(
            self,
            Self::OnOtherFunds | Self::Ahead | Self::NothingAvailable | Self::UsedUp | Self::AtLimit
        )
    }

    fn of_meter(meter: &Meter) -> Self {
        if meter.left_of_limit().is_some_and(|left| left < Amount::CENT) {
            Self::AtLimit
        } else {
            Self::PayAsYouGo
        }
    }
}

impl Health {
    /// Returns the status of these funds alone. A page that speaks of a whole project shows its [`Verdict`].
    pub fn status(&self) -> Status {
        // A month's share can be passed, so it does not run out.
        let outlook = (self.standing.span != Span::Month).then_some(self.forecast.outlook);
        if self.is_unlimited {
            return Status::Unlimited;
        } else if let Some(meter) = self.meter.as_ref().filter(|_| {
            outlook == Some(Outlook::UsedUp) || (outlook.is_some() && self.spendable <= Amount::ZERO)
        }) {
            return Status::of_meter(meter);
        }
        match (outlook, self.spendable > Amount::ZERO) {
            (Some(Outlook::UsedUp), true) => Status::OnOtherFunds,
            (Some(Outlook::UsedUp), false) => Status::UsedUp,
            (Some(_), false) => Status::NothingAvailable,
            _ if self.planned_until.is_some() => Status::Planned,
            _ if self.is_ahead() => Status::Ahead,
            (Some(Outlook::RunsOut { .. }), _) => Status::RunningOut,
            (Some(_), _) if self.forecast.is_imminent => Status::MayRunOut,
            _ if matches!(self.unused(), Some(Sign::Active(_))) => Status::Unused,
            _ => Status::OnPace,
        }
    }
}

/// A current recharging share.
#[derive(Debug, Clone)]
pub struct Recharging {
    pub account: String,
    /// The pot's `remaining` is what admission finds available.
    pub pot: Pot,
}

/// The current state of a project with all its accounts, or of a department's budgets.
#[derive(Debug, Clone)]
pub struct Verdict {
    pub status: Status,
    /// The health of each set of funds that has a pace, the most important first.
    pub health: Vec<Health>,
    /// The share with the most available comes first.
    pub shares: Vec<Recharging>,
    pub meter: Option<Meter>,
    /// A current unlimited allocation.
    pub unlimited: Option<Allocation>,
}

#[derive(Default)]
struct Sources {
    health: Vec<Health>,
    shares: Vec<Recharging>,
    meter: Option<Meter>,
    unlimited: Option<Allocation>,
    is_closed: bool,
}

impl Verdict {
    fn of(Sources { mut health, mut shares, meter, unlimited, is_closed }: Sources) -> Self {
        let is_limit = |each: &Health| each.standing.span != Span::Month;
        let lasting: Vec<_> = health
            .iter()
            .filter(|each| is_limit(each) && each.standing.remaining > Amount::ZERO)
            .map(|each| each.standing.currency.clone())
            .collect();
        // Funds that are spent say nothing of the project while others of their currency last.
        let counts = |each: &Health| {
            each.standing.remaining > Amount::ZERO
                || !is_limit(each)
                || !lasting.contains(&each.standing.currency)
        };
        health.sort_by_key(|each| {
            let urgency = (Reverse(each.status().max(Status::Planned)), each.status() != Status::Unused);
            (!is_limit(each), !counts(each), urgency, !each.standing.currency.is_su(), each.standing.span)
        });
        shares.sort_by_key(|share| Reverse(share.pot.remaining));
        let is_empty = |share: &Recharging| share.pot.remaining <= Amount::ZERO;
        let of_shares = shares.first().map(|most| match is_empty(most) {
            true => Status::NothingAvailable,
            false if shares.iter().any(|share| is_empty(share) && !share.account.ends_with("-condo")) => {
                Status::OnOtherFunds
            }
            false => Status::Recharging,
        });
        let paced = health.iter().filter(|each| counts(each)).map(Health::status).max();
        let has_paced_su = health.iter().any(|each| each.standing.currency.is_su());
        let status = paced.max(of_shares.filter(|_| !has_paced_su));
        let others =
            || unlimited.as_ref().map(|_| Status::Unlimited).or(meter.as_ref().map(Status::of_meter));
        let status = status.or_else(others).unwrap_or(Status::OnPace);
        Self { status: if is_closed { Status::Closed } else { status }, health, shares, meter, unlimited }
    }

    /// Returns the funds that the status comes from, unless those are recharging shares.
    pub fn cause(&self) -> Option<&Health> {
        self.health.iter().find(|each| self.status == Status::Closed || each.status() == self.status)
    }
}

/// A key that is the same for all the accounts of one project.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum AccountGroup {
    Project(ProjectId),
    Account(AccountId),
}

impl AccountGroup {
    pub(crate) fn of(account: &Account) -> Self {
        account.project_id.map_or(Self::Account(account.id), Self::Project)
    }
}

/// Returns a verdict for each project and department in scope that has current funds.
#[boxed]
pub(crate) async fn verdicts(read: &Read, scope: &Scope) -> Result<HashMap<AccountGroup, Verdict>> {
    let Assessment { health, wallets, running, mut meters, .. } =
        assess(read, scope, read.now, Costing::SoFar).await?;
    let mut all: HashMap<AccountGroup, Sources> = HashMap::new();
    fn own<'a>(all: &'a mut HashMap<AccountGroup, Sources>, account: &Account) -> &'a mut Sources {
        all.entry(AccountGroup::of(account))
            .or_insert_with(|| Sources { is_closed: account.is_closed, ..Sources::default() })
    }
    for each in health {
        own(&mut all, &each.account).health.push(each);
    }
    for (account, wallet) in &wallets {
        if let Some(meter) = meters.remove(&account.id) {
            own(&mut all, account).meter = Some(meter);
        }
        for pot in wallet.pots.iter().filter(|pot| pot.allocation.in_force(read.now)) {
            if pot.allocation.is_unlimited {
                own(&mut all, account).unlimited = Some(pot.allocation.clone());
            } else if pot.allocation.kind.is_recharging() {
                let available =
                    available_in(account.id, wallet, &pot.allocation.currency, &running, read.now)?;
                let pot = Pot { remaining: available.or_zero_if_negative(), ..pot.clone() };
                own(&mut all, account).shares.push(Recharging { account: account.name.clone(), pot });
            }
        }
    }
    Ok(all.into_iter().map(|(owner, sources)| (owner, Verdict::of(sources))).collect())
}
