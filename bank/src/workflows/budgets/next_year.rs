//! Year end: opening a fiscal year's budgets, and the allocations from them, from those of the year before.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::books::{Allocation, Kind, Pot};
use bursar_domain::{AccountId, AllocationId, Amount, FiscalYear, Period};
use bursar_macros::use_case;
use jiff::ToSpan;
use jiff::civil::Date;

use crate::books::allocations::{self, StoredMovement};
use crate::books::funding::{self, Funder, Grant};
use crate::directory::accounts::{self, Account, Holder};
use crate::directory::departments::{self, Department, Tree};
use crate::tables::{ExactQuantity, Report, Row};
use crate::{Error, Read, Result, Write};

/// A budget or allocation of the year before, and what the new year gets in its place.
#[derive(Row)]
pub struct NextYearRow {
    #[row("Account")]
    pub account: String,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Date,
    #[row("The year before")]
    pub before: ExactQuantity,
    /// This is null if none is made.
    #[row("New amount")]
    pub amount: Option<ExactQuantity>,
    #[row("Note", prose)]
    pub note: Option<String>,
}

/// An allocation that is to have a successor.
struct Model<'a> {
    old: &'a Allocation,
    account: &'a Account,
    given: Amount,
    period: Period,
}

struct Opener<'a> {
    write: &'a Write,
    department: &'a Department,
    tree: Tree,
    percent: i64,
    /// These are the allocations that there were before any was opened.
    existing: &'a [Allocation],
    successors: HashMap<AllocationId, AllocationId>,
    report: Report<NextYearRow>,
}

/// Repeats the year before, at a percentage of its amounts, for a department and all below it. Whatever the new year has
/// already stays as it is, so a second run makes nothing.
#[use_case]
pub async fn open_year(
    write: &Write,
    department: &Department,
    year: FiscalYear,
    percent: i64,
) -> Result<Report<NextYearRow>> {
    write.require(Permission::Subdivide, Target::Account(department.account.id))?;
    let (calendar, (first, last)) = (write.calendar(), year.days());
    let year_before = calendar.days(first.saturating_sub(1.year()), first.saturating_sub(1.day()));
    if last < write.today() {
        return Err(Error::in_field("year", format!("the year {year} has ended")));
    }
    let below = departments::below(write, &department.account).await?.into_iter().map(|(account, _)| account);
    let accounts: HashMap<AccountId, Account> = below
        .chain([department.account.clone()])
        .filter(|each| !each.is_closed)
        .map(|each| (each.id, each))
        .collect();
    let offices: Vec<AccountId> = departments::accounts_of_all(write)
        .await?
        .values()
        .filter(|each| each.holder == Holder::Department)
        .map(|each| each.id)
        .collect();
    let mut existing =
        allocations::allocations(write, &Scope::Accounts(accounts.keys().chain(&offices).copied().collect()))
            .await?;
    existing.retain(|each| each.kind.is_one_time() && each.amount > Amount::ZERO);
    let budgets: HashMap<AllocationId, &Allocation> =
        existing.iter().filter(|each| offices.contains(&each.account)).map(|each| (each.id, each)).collect();
    let given = given(write, &existing).await?;
    let mut levels: BTreeMap<usize, Vec<Model<'_>>> = BTreeMap::new();
    for old in existing
        .iter()
        .filter(|each| year_before.contains(each.period.start) && given[&each.id] > Amount::ZERO)
    {
        let is_of_budget = budgets.contains_key(&old.kind.parent().unwrap_or(old.id));
        let (Some(account), Some(period), true) =
            (accounts.get(&old.account), a_year_later(write, department, old.period), is_of_budget)
        else {
            continue;
        };
        let depth = std::iter::successors(Some(old), |each| budgets.get(&each.kind.parent()?).copied())
            .take(budgets.len() + 1)
            .count();
        levels.entry(depth).or_default().push(Model { old, account, given: given[&old.id], period });
    }
    let report = Report::new(&format!("Budgets and allocations for {year}"), calendar);
    let mut opener = Opener {
        write,
        department,
        tree: Tree::load(write).await?,
        percent,
        existing: &existing,
        successors: HashMap::new(),
        report,
    };
    for mut level in levels.into_values() {
        level.sort_by_cached_key(|model| (model.account.name.to_lowercase(), model.period.start));
        opener.open(&level, &budgets).await?;
    }
    match opener.report.rows.first() {
        None => Err(Error::Conflict(format!(
            "the department {} had no budget in the year before {year}, so there is nothing to repeat",
            department.account.name
        ))),
        Some(_) => Ok(opener.report),
    }
}

/// What each allocation was given, with what was moved in or out later. What a budget took back from its own parts was
/// not new to it.
async fn given(read: &Read, all: &[Allocation]) -> Result<HashMap<AllocationId, Amount>> {
    let mut given: HashMap<AllocationId, Amount> = all.iter().map(|each| (each.id, each.amount)).collect();
    let parents: HashMap<AllocationId, Option<AllocationId>> =
        all.iter().map(|each| (each.id, each.kind.parent())).collect();
    for StoredMovement { entry, .. } in
        allocations::movements(read, &Vec::from_iter(given.keys().copied())).await?
    {
        for (own, other, gain) in
            [(entry.to, entry.from, entry.amount), (entry.from, entry.to, entry.amount.negated()?)]
        {
            let is_with_own_part = other
                .allocation()
                .and_then(|id| *parents.get(&id)?)
                .is_some_and(|parent| Some(parent) == own.allocation());
            if let Some(sum) =
                own.allocation().filter(|_| !is_with_own_part).and_then(|id| given.get_mut(&id))
            {
                *sum = sum.plus(gain)?;
            }
        }
    }
    Ok(given)
}

/// An allocation for the rest of a quarter becomes one for the whole of it. One that lasts over a year is not repeated.
fn a_year_later(read: &Read, department: &Department, period: Period) -> Option<Period> {
    let (calendar, quarter) = (
        read.calendar(),
        department.quarter_of(read.calendar().month_of(period.start)).period(read.calendar()),
    );
    let start = if period.end == quarter.end { quarter.start } else { period.start };
    let [start, end] =
        [start, period.end].map(|at| calendar.start_of(calendar.day_of(at).saturating_add(1.year())));
    (start >= period.end && start < end).then_some(Period { start, end })
}

impl Opener<'_> {
    /// Opens the allocations of one depth, whose budgets are open by now.
    async fn open(
        &mut self,
        level: &[Model<'_>],
        budgets: &HashMap<AllocationId, &Allocation>,
    ) -> Result<()> {
        let (write, calendar) = (self.write, self.write.calendar());
        let (mut sources, mut asked) = (Vec::new(), HashMap::<AllocationId, Amount>::new());
        for model in level {
            let source = self.source(model, budgets).await?;
            if let Ok(Some(budget)) = &source {
                let sum = asked.entry(budget.allocation.id).or_default();
                *sum = sum.plus(model.given.prorated(self.percent, 100)?)?;
            }
            sources.push(source);
        }
        let (mut funder, mut free) = (Funder::new(write), HashMap::new());
        for (model, source) in level.iter().zip(sources) {
            let (old, from, through) =
                (model.old, calendar.day_of(model.period.start), calendar.last_day(model.period));
            let (mut amount, mut note) =
                (model.given.prorated(self.percent, 100)?, source.as_ref().err().cloned());
            if let Ok(Some(budget)) = &source {
                let id = budget.allocation.id;
                if let Entry::Vacant(slot) = free.entry(id) {
                    slot.insert(funding::free(write, budget).await?.or_zero_if_negative());
                }
                if asked[&id] > free[&id] {
                    (amount, note) = (
                        amount.prorated(free[&id].steps(), asked[&id].steps())?,
                        Some("Reduced to fit the budget".into()),
                    );
                }
            }
            // Rounding down keeps the parts within their budget.
            let amount = Amount::from_steps(amount.steps() - amount.steps() % Amount::CENT.steps());
            let source = source.ok().filter(|_| amount > Amount::ZERO);
            if let Some(budget) = &source {
                let quarter = self.department.quarter_of(calendar.month_of(model.period.start));
                let days = if model.period == quarter.period(calendar) {
                    quarter.to_string()
                } else {
                    quarter.year().to_string()
                };
                let key = allocations::unused_key(write, &format!("{}-{days}", model.account.name)).await?;
                let mut grant = Grant {
                    currency: old.currency.clone(),
                    ..Grant::of_su(key.clone(), amount, from, through)
                };
                if let (Some(budget), Kind::Part { at_end, .. }) = (budget, old.kind) {
                    (grant.parent, grant.made, grant.at_end) =
                        (Some(budget.allocation.key.parse()?), Some(write.today()), Some(at_end));
                }
                if write.actor().may(Permission::Fund, Target::Account(old.account)) {
                    (grant.clusters, grant.is_subsidy) = (Some(old.clusters.clone()), Some(old.is_subsidy));
                }
                funder.grant(model.account, grant).await?;
                self.successors.insert(old.id, allocations::find(write, key.as_str()).await?.1.id);
            }
            let (before, amount) = (
                ExactQuantity::new(model.given, &old.currency),
                source.map(|_| ExactQuantity::new(amount, &old.currency)),
            );
            self.report.rows.push(NextYearRow {
                account: model.account.name.clone(),
                from,
                through,
                before,
                amount,
                note,
            });
        }
        funder.finish("a new fiscal year was opened").await
    }

    /// Finds the budget that a successor comes from, which is none for the centre's own funds, or says why none is made.
    async fn source(
        &self,
        model: &Model<'_>,
        budgets: &HashMap<AllocationId, &Allocation>,
    ) -> Result<Result<Option<Pot>, String>> {
        let (write, old) = (self.write, model.old);
        let funder_of = |each: &Allocation| {
            each.kind.parent().map(|parent| budgets.get(&parent).map(|budget| budget.account))
        };
        let is_alike = |each: &&Allocation| {
            (each.account, &each.currency) == (old.account, &old.currency)
                && funder_of(each) == funder_of(old)
        };
        if self.existing.iter().filter(is_alike).any(|each| each.period.overlap(model.period).is_some()) {
            return Ok(Err("It has funds for these days already".into()));
        }
        let Some(parent) = old.kind.parent().map(|parent| budgets[&parent]) else {
            let may_fund = write.actor().may(Permission::Fund, Target::Account(old.account));
            return Ok(if may_fund { Ok(None) } else { Err("Only an admin can give a budget".into()) });
        };
        let owner = accounts::by_id(write, parent.account).await?;
        if !self
            .tree
            .upwards(model.account.department_id, write.now)
            .any(|id| Some(id) == owner.department_id)
        {
            return Ok(Err(format!("It is no longer in {}", owner.name)));
        } else if !write.actor().may(Permission::Subdivide, Target::Account(owner.id)) {
            return Ok(Err("Only an officer of the department above can give this".into()));
        }
        let mut later = allocations::pots(write, &Scope::Accounts([owner.id].into())).await?;
        later.retain(|Pot { allocation: each, .. }| {
            each.currency == old.currency
                && !each.is_cancelled()
                && each.period.hull(model.period) == each.period
        });
        let best = later.into_iter().max_by_key(|pot| {
            (self.successors.get(&parent.id) == Some(&pot.allocation.id), pot.allocation.amount)
        });
        Ok(best.map(Some).ok_or(format!("{} has no budget for these days", owner.name)))
    }
}
