//! Taking back a share of the allocations that are little used: rules, warnings, exemptions and the chair's confirmation.

mod confirming;
mod exemptions;
mod exposure;
mod notices;
mod rules;
mod warning;

use std::collections::HashMap;

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::books::Allocation;
use bursar_domain::pull_back::{NOTICE_DAYS, Rule, days_after, harshest, most_needed};
use bursar_domain::{AccountId, Amount, Instant, Share};
use bursar_macros::{boxed, use_case};

pub use confirming::{PulledRow, confirm};
pub use exemptions::{ask_exemption, decide_exemption};
pub use notices::{Notice, notify};
pub use rules::{rules_of, set_rules};
pub use warning::{Survey, count_to_warn, survey};

use crate::books::allocations;
use crate::directory::accounts::{self, Account};
use crate::directory::committees;
use crate::store::db::{Sql, from_json};
use crate::store::entities::{allocation, pull_back};
use crate::{Error, PullBackState, Read, Result};
use exposure::Exposures;

/// An allocation whose PI has been warned.
#[derive(Debug, Clone)]
pub struct PullBack {
    pub id: i64,
    pub account: Account,
    pub allocation: Allocation,
    /// The committee or department, and what people call it.
    pub office: Account,
    pub office_title: String,
    pub rule: Rule,
    pub state: PullBackState,
    /// This is the rule's day, or two weeks after the warning if that is later.
    pub due_at: Instant,
    /// What it would lose now. Once it is over, this is what it did lose.
    pub loss: Amount,
    /// How much it has used by now, unless it is over or its rule is gone.
    pub progress: Option<Progress>,
    pub reason: Option<String>,
    pub note: Option<String>,
    row: pull_back::Model,
}

#[derive(Debug, Clone, Copy)]
pub struct Progress {
    pub used: Amount,
    pub used_share: Share,
    /// Having used this, it would lose nothing under any rule of that day.
    pub needed: Amount,
    /// Running jobs may yet turn out to cost too little to spare it.
    rests_on_holds: bool,
}

impl PullBack {
    pub fn is_at_risk(&self) -> bool {
        self.state.is_open() && self.loss > Amount::ZERO
    }

    /// Whether confirming would take funds now. A request for an exemption must be answered first.
    pub fn is_due(&self, now: Instant) -> bool {
        self.is_at_risk() && self.state != PullBackState::ExemptionAsked && self.due_at <= now
    }
}

/// Loads pull-backs whatever the actor's scope, the oldest first. `condition` calls their table `p`, the allocation `l`, and
/// its pool or budget `b`.
#[boxed]
async fn load(read: &Read, condition: Sql) -> Result<Vec<PullBack>> {
    #[derive(sea_orm::FromQueryResult)]
    struct Row {
        office: AccountId,
        #[sea_orm(nested)]
        own: pull_back::Model,
    }
    let query = "SELECT p.*, b.account_id AS office FROM pull_backs p
        JOIN allocations l ON l.centre_id = p.centre_id AND l.id = p.allocation_id
        JOIN allocations b ON b.centre_id = l.centre_id AND b.id = l.parent_id WHERE p.centre_id = ?";
    let rows: Vec<Row> =
        sql!(query, read.centre.id).then(condition).then(sql!("ORDER BY p.id")).rows(read.db()).await?;
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let ids = rows.iter().map(|row| row.own.allocation_id);
    let mut parts = HashMap::new();
    for row in read.select::<allocation::Entity>().where_in(allocation::Column::Id, ids).all().await? {
        parts.insert(row.id, allocations::pot(row)?.allocation);
    }
    let holders = parts.values().map(|part| part.account).chain(rows.iter().map(|row| row.office));
    let holders = accounts::within(read, &Scope::Accounts(holders.collect())).await?;
    let holders: HashMap<AccountId, Account> = holders.into_iter().map(|own| (own.id, own)).collect();
    let open = rows.iter().filter(|row| row.own.state.is_open());
    let mut exposures =
        Exposures::load(read, open.map(|row| parts[&row.own.allocation_id].account).collect()).await?;
    let (mut offices, mut all) = (HashMap::new(), Vec::new());
    for Row { office, own: row } in rows {
        let (office, allocation) = (holders[&office].clone(), parts[&row.allocation_id].clone());
        if let std::collections::hash_map::Entry::Vacant(slot) = offices.entry(office.id) {
            slot.insert((committees::title_of(read, &office).await?, rules_of(read, &office).await?));
        }
        let ((office_title, rules), rule) = (&offices[&office.id], from_json::<Rule>(&row.rule)?);
        let day = rule.when.day_in(allocation.period, read.calendar());
        let mut own = PullBack {
            id: row.id,
            account: holders[&allocation.account].clone(),
            allocation,
            office,
            office_title: office_title.clone(),
            rule,
            state: row.state,
            due_at: days_after(row.warned_at, NOTICE_DAYS, read.calendar())
                .max(day.unwrap_or(Instant::EARLIEST)),
            loss: row.pulled,
            progress: None,
            reason: row.reason.clone(),
            note: row.note.clone(),
            row,
        };
        if let Some(day) = day.filter(|_| own.state.is_open()) {
            own.judge(read, rules, day, &mut exposures)?;
        }
        all.push(own);
    }
    Ok(all)
}

impl PullBack {
    /// The rules and the use are those of now, but the warning's amounts are promises.
    fn judge(&mut self, read: &Read, rules: &[Rule], day: Instant, exposures: &mut Exposures) -> Result<()> {
        let (mut own, row) = (exposures.of(read, &self.allocation, day)?, &self.row);
        own.planned = row.planned;
        let used_share = Share::of(own.used.steps(), own.granted.steps()).unwrap_or_default();
        let charged = own.used.minus(own.reserved)?;
        self.progress = most_needed(rules, self.rule.when, &own)?.map(|needed| {
            let needed = needed.min(row.needed);
            Progress {
                used: own.used,
                used_share,
                needed,
                rests_on_holds: own.reserved > Amount::ZERO && charged < needed,
            }
        });
        if let Some(rule) = harshest(rules, self.rule.when, &own)?.filter(|_| own.used < row.needed) {
            let whole = rule.loss(own.free.plus(row.given_back)?)?.min(row.at_risk);
            (self.rule, self.loss) = (rule, whole.minus(row.given_back)?.or_zero_if_negative());
        }
        if self.is_due(read.now) {
            exposures.take(&self.allocation, self.loss)?;
        }
        Ok(())
    }

    fn is_seen(&self, read: &Read) -> bool {
        read.actor().may(Permission::ViewOthers, Target::Account(self.account.id))
            || read.actor().may(Permission::ViewOthers, Target::Account(self.office.id))
    }
}

fn are_open() -> Sql {
    sql!("AND p.state IN ?", Sql::texts(PullBackState::OPEN.map(|state| state.to_string())))
}

#[use_case]
pub async fn find(read: &Read, number: &str) -> Result<PullBack> {
    let found = load(read, sql!("AND p.id = ?", number.parse::<i64>().unwrap_or(0))).await?.pop();
    found.filter(|own| own.is_seen(read)).ok_or_else(|| Error::no_such("pull-back", number))
}

/// Lists those of a project, or those under the rules of a committee or department.
#[use_case]
pub async fn of_account(read: &Read, account: &Account) -> Result<Vec<PullBack>> {
    let column = if account.holder.passes_funds_on() { "b.account_id" } else { "l.account_id" };
    let scope = accounts::scope_over(&accounts::with_siblings(read, account).await?);
    let mut all = load(read, sql!("").within(&scope, column)).await?;
    all.retain(|own| own.is_seen(read));
    Ok(all)
}

/// Lists those that put funds at risk, in the projects that the actor leads and the offices in which they decide.
#[use_case]
pub async fn of_actor(read: &Read) -> Result<Vec<PullBack>> {
    let (centre, person) = (read.centre.id, read.person().map(|own| own.id));
    let own = sql!(
        "AND (l.account_id IN (SELECT a.id FROM members m JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
                WHERE m.centre_id = ? AND m.person_id = ? AND m.role IN ('pi', 'manager'))
           OR b.account_id IN (SELECT a.id FROM department_roles r JOIN accounts a ON a.centre_id = r.centre_id AND a.department_id = r.department_id
                WHERE r.centre_id = ? AND r.person_id = ? AND r.role IN ('chair', 'officer') AND a.project_id IS NULL))",
        centre,
        person,
        centre,
        person
    );
    let mut all = load(read, are_open().then(own)).await?;
    all.retain(|own| own.is_at_risk() && own.is_seen(read));
    Ok(all)
}
