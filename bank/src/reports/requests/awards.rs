//! Reports on what a committee was asked for, what it awarded, and how much of that was used.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::books::Pot;
use bursar_domain::requests::State;
use bursar_domain::{AccountId, AllocationId, Amount, Currency, Share};
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::books::allocations;
use crate::directory::accounts::Account;
use crate::store::db::from_json;
use crate::tables::table::Link;
use crate::tables::{Linked, OrLabel, Quantity, Report, Row};
use crate::workflows::requests::{self, AgendaItem};
use crate::{Read, Result, key};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum ReportBy {
    #[default]
    Round,
    Purpose,
    Department,
}

/// The numbers of requests and awards, followed by the amounts asked, awarded and used.
type Sums = ([i64; 2], [Amount; 3]);

/// Loads what the requests that were submitted and not withdrawn asked in each currency, with the current state of its award.
async fn with_awards(read: &Read, addressee: &Account) -> Result<Vec<(AgendaItem, Option<Pot>)>> {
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
    let mut all = Vec::new();
    for request in requests {
        let others: Vec<AllocationId> = from_json(&request.row.other_award_ids)?;
        let mut awards =
            Vec::from_iter(request.row.award_id.iter().chain(&others).filter_map(|id| pots.remove(id)));
        for (currency, asked) in request.proposal.amounts() {
            let award = awards.extract_if(.., |pot| pot.allocation.currency == currency).next();
            all.push((AgendaItem { request: request.clone(), currency, asked }, award));
        }
    }
    Ok(all)
}

/// What one round, purpose or department asked of a committee, was awarded, and has used.
#[derive(Row)]
pub struct AwardTotalRow {
    /// The round, purpose or department. This is null for requests that have no round or no department.
    #[row("Group")]
    pub group: OrLabel<String>,
    #[row("Currency")]
    pub currency: Currency,
    #[row("Requests")]
    pub requests: i64,
    #[row("Awards")]
    pub awards: i64,
    #[row("Asked")]
    pub asked: Quantity,
    #[row("Awarded")]
    pub awarded: Quantity,
    #[row("Used")]
    pub used: Quantity,
    #[row("% used")]
    pub used_percent: Option<Share>,
}

/// Sums requests and awards by group. A decision counts only once it is published.
#[use_case]
pub async fn report(read: &Read, addressee: &Account, by: ReportBy) -> Result<Report<AwardTotalRow>> {
    let departments = "SELECT a.id, d.name FROM accounts a JOIN accounts d ON d.centre_id = a.centre_id AND d.department_id = a.department_id
                       WHERE a.centre_id = ? AND d.project_id IS NULL";
    let departments: HashMap<AccountId, String> =
        sql!(departments, read.centre.id).values(read.db()).await?.into_iter().collect();
    let mut groups: BTreeMap<(Option<String>, Currency), Sums> = BTreeMap::new();
    for (AgendaItem { request, currency, asked: wanted }, award) in with_awards(read, addressee).await? {
        let is_awarded =
            request.row.state == State::Awarded && (award.is_some() || !request.proposal.needs_funds());
        let space = request
            .award()
            .filter(|_| is_awarded && request.proposal.storage.is_some())
            .map(|own| (own.amount, Amount::ZERO));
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
        let ([requests, awards], [asked, awarded, used]) = groups.entry((group, currency)).or_default();
        let (amount, spent) =
            award.map(|pot| (pot.allocation.amount, pot.spent)).or(space).unwrap_or_default();
        (*requests, *awards) = (*requests + 1, *awards + i64::from(is_awarded));
        (*asked, *awarded, *used) = (asked.plus(wanted)?, awarded.plus(amount)?, used.plus(spent)?);
    }
    let (title, none) = match by {
        ReportBy::Round => ("Round", "Outside any round"),
        ReportBy::Purpose => ("Purpose", ""),
        ReportBy::Department => ("Department", "None"),
    };
    let mut report = Report::new(&format!("By {}", title.to_lowercase()), read.calendar());
    report.set_title(key!(AwardTotalRow: group), title);
    for ((group, currency), ([requests, awards], amounts)) in groups {
        let [asked, awarded, used] = amounts.map(|amount| Quantity::new(amount, &currency));
        let (group, used_percent) =
            (OrLabel(group, none), Share::of(used.amount.steps(), awarded.amount.steps()));
        report.rows.push(AwardTotalRow {
            group,
            currency,
            requests,
            awards,
            asked,
            awarded,
            used,
            used_percent,
        });
    }
    Ok(report)
}

/// An award, and how much of it has been used.
#[derive(Row)]
pub struct AwardRow {
    #[row("No.", text)]
    pub request: i64,
    #[row("Account")]
    pub account: Linked,
    #[row("Last day")]
    pub through: Date,
    #[row("Asked")]
    pub asked: Quantity,
    #[row("Awarded")]
    pub awarded: Quantity,
    #[row("Used")]
    pub used: Quantity,
    #[row("% used")]
    pub used_percent: Option<Share>,
    #[row("Currency")]
    pub currency: Currency,
}

/// Lists the awards, the latest first.
#[use_case]
pub async fn awards(read: &Read, addressee: &Account) -> Result<Report<AwardRow>> {
    let mut report = Report::new("Awards, and how they were used", read.calendar());
    for (AgendaItem { request, asked, .. }, award) in with_awards(read, addressee).await?.into_iter().rev() {
        let Some(Pot { allocation, spent, .. }) = award else { continue };
        let [asked, awarded, used] =
            [asked, allocation.amount, spent].map(|amount| Quantity::new(amount, &allocation.currency));
        report.rows.push(AwardRow {
            request: request.id.0,
            account: Linked::new(request.account_name().into(), Link::Request(request.id)),
            through: read.calendar().last_day(allocation.period),
            asked,
            awarded,
            used,
            used_percent: Share::of(spent.steps(), allocation.amount.steps()),
            currency: allocation.currency,
        });
    }
    Ok(report)
}
