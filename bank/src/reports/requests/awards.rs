//! For a committee: what was asked of it, what it awarded, and what was used of that.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::books::Pot;
use bursar_domain::requests::State;
use bursar_domain::{AccountId, AllocationId, Amount, Currency, Share};
use bursar_macros::use_case;

use crate::books::allocations;
use crate::directory::accounts::Account;
use crate::tables::table::{Cell, Kind, Link, Table};
use crate::workflows::requests::{self, Request};
use crate::{Read, Result, row};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum ReportBy {
    #[default]
    Round,
    Purpose,
    Department,
}

/// Requests and awards; asked, awarded and used.
type Sums = ([i64; 2], [Amount; 3]);

/// Those that were submitted and not withdrawn, each with its award as it stands now.
async fn with_awards(read: &Read, addressee: &Account) -> Result<Vec<(Request, Option<Pot>)>> {
    read.require(Permission::Review, Target::Account(addressee.id))?;
    let states =
        [State::Submitted, State::InReview, State::Returned, State::Decided, State::Awarded, State::Declined];
    let requests =
        requests::load(read, requests::in_states(&states).then(sql!("AND addressee_id = ?", addressee.id)))
            .await?;
    let holders = Scope::Accounts(
        requests.iter().filter_map(|request| request.row.award_id.and(request.row.account_id)).collect(),
    );
    let mut pots: HashMap<AllocationId, Pot> =
        allocations::pots(read, &holders).await?.into_iter().map(|pot| (pot.allocation.id, pot)).collect();
    let with_award = |request: Request| {
        let award = request.row.award_id.and_then(|id| pots.remove(&id));
        (request, award)
    };
    Ok(requests.into_iter().map(with_award).collect())
}

/// Decisions count once they are published.
#[use_case]
pub async fn report(read: &Read, addressee: &Account, by: ReportBy) -> Result<Table> {
    let departments = "SELECT a.id, d.name FROM accounts a JOIN accounts d ON d.centre_id = a.centre_id AND d.department_id = a.department_id
                       WHERE a.centre_id = ? AND d.project_id IS NULL";
    let departments: HashMap<AccountId, String> =
        sql!(departments, read.centre.id).values(read.db()).await?.into_iter().collect();
    let mut groups: BTreeMap<(Option<String>, Currency), Sums> = BTreeMap::new();
    for (request, award) in with_awards(read, addressee).await? {
        let group = match (by, request.row.account_id) {
            (ReportBy::Round, _) => request.round.map(|round| round.name),
            (ReportBy::Purpose, _) => Some(request.proposal.purpose),
            (ReportBy::Department, Some(account)) => departments.get(&account).cloned(),
            (ReportBy::Department, None) => departments
                .values()
                .find(|name| {
                    request
                        .proposal
                        .department
                        .as_ref()
                        .is_some_and(|typed| typed.to_lowercase() == name.to_lowercase())
                })
                .cloned(),
        };
        let ([requests, awards], [asked, awarded, used]) =
            groups.entry((group, request.proposal.currency)).or_default();
        let (amount, spent) = award.map(|pot| (pot.allocation.amount, pot.spent)).unwrap_or_default();
        (*requests, *awards) = (*requests + 1, *awards + i64::from(request.row.state == State::Awarded));
        (*asked, *awarded, *used) =
            (asked.plus(request.proposal.amount)?, awarded.plus(amount)?, used.plus(spent)?);
    }
    let (title, none) = match by {
        ReportBy::Round => ("Round", "As they came"),
        ReportBy::Purpose => ("Purpose", ""),
        ReportBy::Department => ("Department", "None"),
    };
    let sums = [
        ("requests", "Requests"),
        ("awards", "Awards"),
        ("asked", "Asked"),
        ("awarded", "Awarded"),
        ("used", "Used"),
        ("used_percent", "Share used"),
    ];
    let columns = [("group", title, Kind::Text), ("currency", "Currency", Kind::Text)]
        .into_iter()
        .chain(sums.map(|(key, title)| (key, title, Kind::Number)));
    let mut table = Table::new(format!("By {}", title.to_lowercase()), read.calendar(), columns);
    for ((group, currency), ([requests, awards], amounts)) in groups {
        let [asked, awarded, used] = amounts.map(|amount| Cell::amount(amount, &currency));
        let share = Share::of(amounts[2].steps(), amounts[1].steps());
        table.rows.push(row![
            group.map_or(Cell::nothing(none), Cell::from),
            currency.as_str(),
            requests,
            awards,
            asked,
            awarded,
            used,
            share
        ]);
    }
    Ok(table)
}

/// The latest first.
#[use_case]
pub async fn awards(read: &Read, addressee: &Account) -> Result<Table> {
    let columns = [
        ("request", "No.", Kind::Text),
        ("account", "Account", Kind::Text),
        ("through", "Through", Kind::Time),
        ("asked", "Asked", Kind::Number),
        ("awarded", "Awarded", Kind::Number),
        ("used", "Used", Kind::Number),
        ("used_percent", "Share used", Kind::Number),
        ("currency", "Currency", Kind::Text),
    ];
    let mut table = Table::new("Awards, and how they were used", read.calendar(), columns);
    for (request, award) in with_awards(read, addressee).await?.into_iter().rev() {
        let Some(Pot { allocation, spent, .. }) = award else { continue };
        let [asked, awarded, used] = [request.proposal.amount, allocation.amount, spent]
            .map(|amount| Cell::amount(amount, &allocation.currency));
        let (account, share) = (
            Cell::from(request.account_name()).leading_to(Link::Request(request.id)),
            Share::of(spent.steps(), allocation.amount.steps()),
        );
        table.rows.push(row![
            request.id.0,
            account,
            read.calendar().last_day(allocation.period),
            asked,
            awarded,
            used,
            share,
            allocation.currency.as_str()
        ]);
    }
    Ok(table)
}
