//! Whom a project can ask for time, and in which currencies.

use bursar_domain::access::{Permission, Role, Scope, Target};
use bursar_domain::books::{self, Allocation};
use bursar_domain::{AccountId, Amount, Currency, Name};
use bursar_macros::use_case;
use jiff::ToSpan;
use jiff::civil::Date;
use sea_orm::ColumnTrait;

use crate::books::allocations;
use crate::directory::accounts::{self, Account, Holder};
use crate::directory::{committees, currencies};
use crate::store::entities::account;
use crate::{Read, Result};

/// A project for which the actor may ask.
pub struct Project {
    pub account: Account,
    /// Members ask for new allocations, and PIs and managers also for supplements, extensions and renewals.
    pub may_renew: bool,
    /// The project's grants and parts, the last to end first.
    pub allocations: Vec<Allocation>,
}

#[use_case]
pub async fn projects_of(read: &Read) -> Result<Vec<Project>> {
    let mut own = accounts::within(read, &read.scope()).await?;
    own.retain(|account| {
        read.actor().role_on(account.id).is_some_and(Role::is_on_project)
            && !account.is_high_priority
            && !account.is_closed
    });
    let all = allocations::allocations(read, &accounts::scope_over(&own)).await?;
    let project = |account: Account| {
        let is_own = |each: &&Allocation| {
            each.account == account.id && each.kind.is_one_time() && each.amount > Amount::ZERO
        };
        let allocations = all.iter().rev().filter(is_own).cloned().collect();
        Project {
            may_renew: read.actor().may(Permission::Manage, Target::Account(account.id)),
            allocations,
            account,
        }
    };
    Ok(own.into_iter().map(project).collect())
}

/// Returns whom a project may ask, the likeliest first: those who have funded it, its department, and every
/// committee. Each comes with its account, its name and what people call it.
#[use_case]
pub async fn addressees(read: &Read, project: Option<&Project>) -> Result<Vec<(AccountId, String, String)>> {
    let (committees, mut ids) = (committees::all(read).await?, Vec::new());
    if let Some(Project { account, allocations, .. }) = project {
        for parent in allocations.iter().filter_map(|each| each.kind.parent()).collect::<Vec<_>>() {
            ids.extend(allocations::with_id(read, parent).await?.map(|budget| budget.account));
        }
        let department = read
            .select::<account::Entity>()
            .where_eq(account::Column::DepartmentId, account.department_id)
            .filter(account::Column::ProjectId.is_null());
        ids.extend(department.values::<AccountId>([account::Column::Id]).await?);
    }
    ids.extend(committees.iter().map(|committee| committee.account));
    let mut accounts = accounts::within(read, &Scope::Accounts(ids.iter().copied().collect())).await?;
    accounts.sort_by_key(|account| ids.iter().position(|id| *id == account.id));
    let label = |account: &Account| {
        let committee = committees.iter().find(|committee| committee.account == account.id);
        committee.map_or(format!("The budget officers of {}", account.name), |committee| {
            committee.title().to_owned()
        })
    };
    Ok(accounts.iter().map(|account| (account.id, account.name.clone(), label(account))).collect())
}

/// Lists the currencies in which these committees and departments have funds to award, SU first.
#[use_case]
pub async fn awardable_currencies(read: &Read, addressees: Vec<AccountId>) -> Result<Vec<Currency>> {
    let budgets = allocations::allocations(read, &Scope::Accounts(addressees.into_iter().collect())).await?;
    let mut all = currencies::currencies(read).await?;
    all.retain(|currency| {
        budgets
            .iter()
            .any(|own| own.currency == *currency && !own.is_cancelled() && own.period.end > read.now)
    });
    Ok(all)
}

/// The currency and last day that a request begins with: a year of SU, unless whoever is asked could not award that.
#[use_case]
pub async fn usual_terms(
    read: &Read,
    project: Option<&Project>,
    to: Option<&str>,
    from: Date,
) -> Result<(Currency, Date)> {
    let (year_end, start) =
        (from.saturating_add(1.year()).saturating_sub(1.day()), read.calendar().start_of(from));
    let is_meant = |name: &str| to.is_none_or(|to| Name::key_of(to) == Name::key_of(name));
    let Some((addressee, ..)) =
        addressees(read, project).await?.into_iter().find(|(_, name, _)| is_meant(name))
    else {
        return Ok((Currency::su(), year_end));
    };
    let mut budgets = allocations::allocations(read, &Scope::Accounts([addressee].into())).await?;
    budgets.retain(|budget| !budget.is_cancelled() && budget.period.end > start);
    let has_funded = |budget: &Allocation| {
        project.is_some_and(|project| project.allocations.iter().any(|own| own.currency == budget.currency))
    };
    let likeliest = budgets.into_iter().min_by_key(|budget| {
        (
            !budget.in_force(start),
            !has_funded(budget),
            !budget.currency.is_su(),
            std::cmp::Reverse(budget.period.end),
        )
    });
    let Some(budget) = likeliest else { return Ok((Currency::su(), year_end)) };
    // A committee's award may outlast its pool.
    let is_bound = accounts::by_id(read, addressee).await?.holder == Holder::Department;
    Ok((
        budget.currency,
        if is_bound { year_end.min(read.calendar().last_day(budget.period)) } else { year_end },
    ))
}

/// Returns the allocations that the addressee can extend: those that it gave, and for a committee also the centre's
/// own grants.
pub(super) async fn extendable(
    read: &Read,
    project: &Project,
    addressee: AccountId,
) -> Result<Vec<Allocation>> {
    let is_committee = accounts::by_id(read, addressee).await?.holder == Holder::Committee;
    let budgets = allocations::allocations(read, &Scope::Accounts([addressee].into())).await?;
    let is_theirs = |each: &&Allocation| match each.kind {
        books::Kind::Part { parent, .. } => budgets.iter().any(|budget| budget.id == parent),
        _ => is_committee && !each.key.contains('/'),
    };
    Ok(project.allocations.iter().filter(is_theirs).cloned().collect())
}
