//! Changes to funding. They are gathered, so that a file of a thousand parts replays its budget once.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::books::{Allocation, AtEnd, Contribution, Dated, Kind, Pair, Size, Terms, titles};
use bursar_domain::{
    AccountId, AllocationId, Amount, Calendar, ClusterId, Currency, Instant, Name, Period, Policy,
};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;

use super::restoring::restore;
use super::{ExportedMovement, parts, shares};
use crate::books::allocations::{self, StoredMovement, UNSAVED};
use crate::books::{ledger, locks};
use crate::directory::accounts::{self, Account};
use crate::directory::currencies;
use crate::tables::sheet;
use crate::{Change, Error, Result, Write};

/// A one-time grant, a budget or a part of one. Giving the same key again corrects it, and what is
/// `None` then stays as it is.
pub struct Grant {
    pub key: Name,
    pub amount: Amount,
    pub currency: Currency,
    pub from: Date,
    pub through: Date,
    pub clusters: Option<Vec<ClusterId>>,
    /// The key of the budget that it is a part of.
    pub parent: Option<Name>,
    pub made: Option<Date>,
    pub at_end: Option<AtEnd>,
    /// The amount of an unlimited allocation is 0.
    pub is_unlimited: bool,
    pub is_subsidy: Option<bool>,
}

impl Grant {
    pub fn of_su(key: Name, amount: Amount, from: Date, through: Date) -> Self {
        Self {
            key,
            amount,
            currency: Currency::su(),
            from,
            through,
            clusters: None,
            parent: None,
            made: None,
            at_end: None,
            is_unlimited: false,
            is_subsidy: None,
        }
    }

    pub fn of_size(key: Name, size: Size, from: Date, through: Date) -> Self {
        Self { is_unlimited: size == Size::Unlimited, ..Self::of_su(key, size.amount(), from, through) }
    }
}

/// Nothing reaches the ledger until [`Funder::finish`].
#[must_use]
pub struct Funder<'a> {
    pub(crate) write: &'a Write,
    changed: BTreeSet<AccountId>,
    pub(super) overdraft_checks: Vec<parts::OverdraftCheck>,
    pub(super) created: BTreeSet<AllocationId>,
    exported: Vec<ExportedMovement>,
}

impl<'a> Funder<'a> {
    pub fn new(write: &'a Write) -> Self {
        Self {
            write,
            changed: BTreeSet::new(),
            overdraft_checks: Vec::new(),
            created: BTreeSet::new(),
            exported: Vec::new(),
        }
    }

    /// An officer may make a new part of a budget of theirs. All else needs an admin.
    #[use_case]
    pub async fn grant(&mut self, account: &Account, wanted: Grant) -> Result<()> {
        let (write, key) = (self.write, &wanted.key);
        let stored = allocations::with_key(write, key.as_str()).await?;
        let is_plain_part = stored.is_none()
            && wanted.parent.is_some()
            && wanted.clusters.is_none()
            && wanted.is_subsidy.is_none();
        write.require(
            if is_plain_part { Permission::Subdivide } else { Permission::Fund },
            Target::Account(account.id),
        )?;
        if key.as_str().contains('/') {
            return Err(Error::in_field(
                "key",
                "a reference cannot contain /, which Bursar keeps for its own allocations",
            ));
        }
        let period = write
            .calendar()
            .range(Some(wanted.from), Some(wanted.through))
            .map_err(|why| Error::in_field("through", why))?;
        let (kind, budget) = parts::kind_of(write, account, &wanted, period, stored.as_ref()).await?;
        // What is not given stays as it is, and in a new part it is as in the budget.
        let usual = stored.as_ref().or(budget.as_ref());
        let clusters = wanted.clusters.or(usual.map(|usual| usual.clusters.clone())).unwrap_or_default();
        let is_subsidy = wanted.is_subsidy.unwrap_or(usual.is_some_and(|usual| usual.is_subsidy));
        let Grant { amount, currency, is_unlimited, .. } = wanted;
        refuse_subsidy(is_subsidy, &currency)?;
        if is_unlimited && (budget.is_some() || account.holder.passes_funds_on()) {
            return Err(Error::in_field(
                "amount",
                "a budget, and an allocation from one, cannot be unlimited; give an amount",
            ));
        }
        self.put(
            account,
            Allocation {
                id: UNSAVED,
                key: key.to_string(),
                account: account.id,
                currency,
                amount,
                period,
                kind,
                clusters,
                is_unlimited,
                is_subsidy,
            },
        )
        .await
    }

    /// Changes a part's amount, its end or what happens at its end. The caller must have checked that the actor may.
    #[boxed]
    pub(crate) async fn amend(&mut self, part: Allocation) -> Result<()> {
        self.put(&accounts::by_id(self.write, part.account).await?, part).await
    }

    /// Makes the project a paid pair with `NAME-hi`, with these contributions in place of any before. With none, it is as if
    /// it had never been a pair.
    #[use_case]
    pub async fn contribute(&mut self, normal: &Account, contributions: Vec<Contribution>) -> Result<()> {
        self.write.require(Permission::Fund, Target::Account(normal.id))?;
        if contributions.is_empty() {
            return self.unpair(normal).await;
        }
        let high = &shares::high_priority_account(self.write, normal, "hi").await?;
        let calendar = self.write.calendar();
        let mut change = Change::to("paid allocation", &normal.name, normal.terms.pair.is_none());
        let pair = Pair { normal: normal.id, high: high.id, contributions };
        if normal.terms.pair.as_ref() != Some(&pair) {
            let former = normal.terms.pair.as_ref().map_or(&[][..], |former| &former.contributions);
            let mut ended: Vec<&Contribution> = former.iter().collect();
            for each in &pair.contributions {
                match ended.iter().position(|old| *old == each) {
                    Some(kept) => _ = ended.remove(kept),
                    None => change.note(describe_contribution(each, calendar)),
                }
            }
            for each in ended {
                change.note(format!("no longer {}", describe_contribution(each, calendar)));
            }
            for account in [normal, high] {
                self.edit_terms(account, |terms| terms.pair = Some(pair.clone())).await?;
            }
        }
        self.write.record(change);
        Ok(())
    }

    async fn unpair(&mut self, normal: &Account) -> Result<()> {
        let (write, Some(pair)) = (self.write, &normal.terms.pair) else { return Ok(()) };
        let mut change = Change::event("paid allocation", &normal.name, "removed");
        for each in &pair.contributions {
            change.note(format!("was {}", describe_contribution(each, write.calendar())));
        }
        for id in [pair.normal, pair.high] {
            self.edit_terms(&accounts::by_id(write, id).await?, |terms| terms.pair = None).await?;
        }
        write.record(change);
        ledger::cancel_pair_allocations(write, pair).await
    }

    #[use_case]
    pub async fn set_credit_limit(&mut self, account: &Account, limit: Dated) -> Result<()> {
        let mut change = Change::to("account", &account.name, false);
        if !account.terms.credit_limits.contains(&limit) {
            let since = (limit.at > Instant::EARLIEST)
                .then(|| format!(" from {}", self.write.calendar().day_of(limit.at)));
            change.note(format!(
                "credit limit {} {}{}",
                limit.amount.in_units(),
                limit.currency,
                since.unwrap_or_default()
            ));
            let is_replaced = |other: &Dated| (&other.currency, other.at) == (&limit.currency, limit.at);
            if let Some(former) = account.terms.credit_limits.iter().find(|other| is_replaced(other)) {
                change.note(format!("was {} {}", former.amount.in_units(), former.currency));
            }
            self.edit_terms(account, |terms| {
                terms.credit_limits.retain(|other| !is_replaced(other));
                terms.credit_limits.push(limit.clone());
            })
            .await?;
        }
        self.write.record(change);
        Ok(())
    }

    /// Sets the currencies in which jobs need funds, on all the accounts of a project.
    #[use_case]
    pub async fn require_currencies(&mut self, main: &Account, codes: &[String]) -> Result<()> {
        let mut currencies = Vec::new();
        for code in codes {
            currencies.push(currencies::currency(self.write, Some(code)).await?);
        }
        let details =
            format!("requires [{}]", currencies.iter().map(Currency::as_str).collect::<Vec<_>>().join(", "));
        for account in accounts::with_siblings(self.write, main)
            .await?
            .iter()
            .filter(|each| each.terms.requires != currencies)
        {
            self.edit_terms(account, |terms| terms.requires = currencies.clone()).await?;
            self.write.record(Change::event("account", &account.name, &details));
        }
        Ok(())
    }

    /// Sets an opening balance. With a last day it gets an allocation of its own, and otherwise it applies to
    /// the current ones.
    #[use_case]
    pub async fn set_opening_balance(
        &mut self,
        account: &Account,
        opening: Dated,
        through: Option<Date>,
    ) -> Result<()> {
        self.write.require(Permission::Fund, Target::Account(account.id))?;
        let calendar = self.write.calendar();
        let mut change = Change::to("account", &account.name, false);
        if let Some(through) = through {
            let period = calendar
                .range(Some(calendar.day_of(opening.at)), Some(through))
                .map_err(|why| Error::in_field("through", why))?;
            let name = allocations::opening_name(&opening.currency);
            // An allocation of 0 is a cancelled one, which could hold neither a debt nor what is spent on credit.
            let has_credit = account
                .terms
                .credit_limits
                .iter()
                .any(|limit| limit.currency == opening.currency && limit.amount > Amount::ZERO);
            let least = Amount::from_steps(i64::from(opening.amount < Amount::ZERO || has_credit));
            self.put(
                account,
                allocations::own_allocation(
                    account,
                    &name,
                    opening.amount.max(least),
                    opening.currency.clone(),
                    period,
                    Kind::Grant,
                ),
            )
            .await?;
        }
        if !account.terms.openings.contains(&opening) {
            change.note(format!(
                "opening balance {} {} at {}",
                opening.amount.in_units(),
                opening.currency,
                calendar.iso(opening.at)
            ));
            if let Some(former) =
                account.terms.openings.iter().find(|other| other.currency == opening.currency)
            {
                change.note(format!(
                    "was {} {} at {}",
                    former.amount.in_units(),
                    former.currency,
                    calendar.iso(former.at)
                ));
            }
            self.edit_terms(account, |terms| {
                terms.openings.retain(|other| other.currency != opening.currency);
                terms.openings.push(opening);
            })
            .await?;
        }
        self.write.record(change);
        Ok(())
    }

    /// Adds a movement of an exported centre, unless it is there already.
    pub(crate) fn restore(&mut self, movement: ExportedMovement) {
        self.exported.push(movement);
    }

    /// Treats the allocations after this one as its own making, as earlier steps of the same change made them.
    pub(crate) async fn follow_on_from(&mut self, last_known: AllocationId) -> Result<()> {
        let newest = allocations::last_id(self.write).await?;
        self.created.extend((last_known.0 + 1..=newest.0).map(AllocationId));
        Ok(())
    }

    /// [`Funder::finish`] after a change that decides which recurring allocations some accounts get.
    #[boxed]
    pub(crate) async fn finish_with_rules(mut self, scope: &Scope, reason: &str) -> Result<()> {
        self.changed.extend(ledger::out_of_step(self.write, scope).await?);
        self.finish(reason).await
    }

    /// Posts the changes, and then refuses them if they cannot stand together.
    #[use_case]
    pub async fn finish(mut self, reason: &str) -> Result<()> {
        ledger::replay_families(self.write, self.changed.clone(), Instant::EARLIEST, reason).await?;
        // Only now do a pair's quarters exist.
        let touched = restore(self.write, self.exported).await?;
        ledger::replay_families(self.write, touched.clone(), Instant::EARLIEST, reason).await?;
        self.changed.extend(touched);
        let scope = Scope::Accounts(self.changed);
        let mut all = allocations::allocations(self.write, &scope).await?;
        all.sort_by_key(|allocation| allocation.account);
        for account in accounts::within(self.write, &scope).await? {
            let own = all.partition_point(|each| each.account < account.id)
                ..all.partition_point(|each| each.account <= account.id);
            refuse_clashes(&account, &all[own])?;
        }
        refuse_stranded_movements(self.write, &all).await?;
        crate::directory::projects::follow_terms(self.write, &scope).await?;
        parts::refuse_overdrafts(self.write, self.overdraft_checks, &self.created).await
    }

    #[boxed]
    pub(super) async fn put(&mut self, account: &Account, wanted: Allocation) -> Result<()> {
        let (write, stored) = (self.write, allocations::with_key(self.write, &wanted.key).await?);
        let mut change =
            Change::to("allocation", &wanted.key, stored.is_none()).headed(titles::noun_phrase(&wanted.key));
        let describe = |each: &Allocation| {
            let amount = if each.is_unlimited { "unlimited".into() } else { each.amount.in_units() };
            let subsidy = if each.is_subsidy { " as a subsidy" } else { "" };
            format!("{amount} {}{subsidy} {}", each.currency, describe_days(each.period, write.calendar()))
        };
        let wanted = match &stored {
            Some(stored) if (stored.account, &stored.currency) != (account.id, &wanted.currency) => {
                let message = format!(
                    "the key {} belongs to an allocation of another account or in another currency; \
                        choose a new key",
                    wanted.key
                );
                return Err(Error::in_field("key", message));
            }
            Some(stored) => Allocation { id: stored.id, key: stored.key.clone(), ..wanted },
            None => wanted,
        };
        if stored.as_ref() == Some(&wanted) {
            return Ok(());
        }
        change.note(match stored.is_some() && wanted.is_cancelled() {
            true => "cancelled".into(),
            false => format!("{} for {}", describe(&wanted), account.name),
        });
        if let Some(stored) = &stored {
            change.note(format!("was {}", describe(stored)));
            if let (Kind::Part { at_end, .. }, true) = (wanted.kind, stored.kind != wanted.kind) {
                let fate = match at_end {
                    AtEnd::Return => "returns to the budget",
                    AtEnd::Lapse => "expires",
                    AtEnd::RollOver => "rolls over into the next allocation",
                };
                change.note(format!("what is left at its end {fate}"));
            }
            if stored.period.start != wanted.period.start
                && Some(stored.period.start) < locks::locked_until(write).await?
            {
                return Err(Error::in_field(
                    "from",
                    "the first day cannot change, because it is in a locked period",
                ));
            }
            parts::refuse_stranding_parts(write, &wanted).await?;
        }
        let is_same_size = stored
            .as_ref()
            .is_some_and(|stored| (stored.amount, stored.kind) == (wanted.amount, wanted.kind));
        if let (Kind::Recharging { half_life_seconds }, false) =
            (wanted.kind, is_same_size || wanted.is_cancelled())
        {
            let times = (Policy::DEFAULT_QUARTER_HOURS * 3600) as f64 * std::f64::consts::LN_2
                / half_life_seconds as f64;
            change.note(format!(
                "a group that always uses all it has can use about {times:.0} times this in a quarter"
            ));
        }
        let saved = Allocation { id: ledger::save_allocation(write, &wanted).await?, ..wanted };
        self.changed.insert(account.id);
        self.overdraft_checks.extend(parts::overdraft_checks(stored.as_ref(), &saved));
        self.created.extend(stored.is_none().then_some(saved.id));
        self.write.record(change);
        Ok(())
    }

    async fn edit_terms(&mut self, account: &Account, edit: impl FnOnce(&mut Terms)) -> Result<()> {
        self.write.require(Permission::Fund, Target::Account(account.id))?;
        // One file may change the terms several times, so they are read afresh.
        let mut terms = accounts::by_id(self.write, account.id).await?.terms;
        edit(&mut terms);
        self.save_terms(account, &terms).await
    }

    /// The caller must have checked that the actor may change them.
    #[boxed]
    pub(crate) async fn save_terms(&mut self, account: &Account, terms: &Terms) -> Result<()> {
        ledger::touch(self.write, [account.id]).await?;
        self.changed.insert(account.id);
        accounts::save_terms(self.write, account.id, terms).await
    }
}

pub(crate) fn describe_days(period: Period, calendar: &Calendar) -> String {
    let from = (period.start > Instant::EARLIEST).then(|| format!("from {}", calendar.day_of(period.start)));
    let through = (period.end < Instant::LATEST).then(|| format!("through {}", calendar.last_day(period)));
    from.into_iter()
        .chain(through)
        .reduce(|from, through| format!("{from} {through}"))
        .unwrap_or("for all days".into())
}

pub(crate) fn refuse_subsidy(is_subsidy: bool, currency: &Currency) -> Result<()> {
    match is_subsidy && !sheet::is_money(currency) {
        true => Err(Error::in_field(
            "subsidy",
            format!(
                "only an allocation in money can be a subsidy; {currency} that an allocation pays for \
                    is never billed"
            ),
        )),
        false => Ok(()),
    }
}

async fn refuse_stranded_movements(write: &Write, allocations: &[Allocation]) -> Result<()> {
    let by_id: HashMap<AllocationId, &Allocation> = allocations.iter().map(|each| (each.id, each)).collect();
    for StoredMovement { entry, .. } in
        allocations::movements(write, &by_id.keys().copied().collect::<Vec<_>>()).await?
    {
        let mut touched =
            [entry.from, entry.to].into_iter().filter_map(|place| by_id.get(&place.allocation()?));
        if let Some(allocation) = touched.find(|each| !each.in_force(entry.effective_at) || each.is_unlimited)
        {
            let day = write.calendar().day_of(entry.effective_at);
            let (name, remedy) = match allocation.kind.is_recurring() {
                true => (titles::in_words(&allocation.key), "Make the change from a later period"),
                false => (format!("the allocation {}", allocation.key), "Give it a later last day"),
            };
            let message = format!(
                "{name} must still cover {day}, because funds were moved in or out of it on that day. \
                    {remedy}, and withdraw what is left"
            );
            return Err(Error::Conflict(message));
        }
    }
    Ok(())
}

fn refuse_clashes(account: &Account, own: &[Allocation]) -> Result<()> {
    let live = || own.iter().filter(|allocation| !allocation.is_cancelled());
    for share in live().filter(|allocation| allocation.kind.is_recharging()) {
        let pair_period = account.terms.pair.as_ref().map(Pair::period);
        let others = live()
            .filter(|other| other.id != share.id && other.currency == share.currency)
            .map(|other| other.period);
        if others.chain(pair_period).any(|period| period.overlap(share.period).is_some()) {
            return Err(Error::invalid(format!(
                "the account {} has a refilling allocation, so it cannot have another allocation of \
                    {} at the same time",
                account.name, share.currency
            )));
        }
    }
    for opening in &account.terms.openings {
        let can_take = |each: &Allocation| {
            each.currency == opening.currency && each.in_force(opening.at) && each.is_closed_at_end()
        };
        let is_pairs = opening.currency.is_su()
            && account.terms.pair.as_ref().is_some_and(|pair| pair.period().contains(opening.at));
        if live().any(|each| {
            each.kind.is_recharging() && each.currency == opening.currency && each.in_force(opening.at)
        }) {
            return Err(Error::invalid(format!(
                "the account {} has a refilling allocation, so it cannot have an opening balance; \
                    import its recent jobs instead",
                account.name
            )));
        }
        if opening.amount != Amount::ZERO && !is_pairs && !own.iter().any(can_take) {
            let message = format!(
                "the account {} has no allocation at the time of its opening balance; give the \
                    opening balance a last day, and it becomes one",
                account.name
            );
            return Err(Error::invalid(message));
        }
    }
    Ok(())
}

fn describe_contribution(
    Contribution { hardware, period }: &Contribution,
    calendar: &bursar_domain::Calendar,
) -> String {
    let worth = hardware.hourly_su.map(|own| format!(", worth {} an hour", own.in_full(&Currency::su())));
    format!("{} {}{}", hardware.in_words(), describe_days(*period, calendar), worth.unwrap_or_default())
}
