//! Finding the allocations whose PIs are to be warned, and the warnings that have come to nothing.

use std::collections::BTreeSet;

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::books::Allocation;
use bursar_domain::pull_back::{LATEST_WARNING_DAYS, NOTICE_DAYS, Rule, When, days_after, harshest};
use bursar_domain::{AllocationId, Amount, Instant};
use bursar_macros::use_case;
use sea_orm::ColumnTrait;

use super::exposure::Exposures;
use super::{PullBack, are_open, load};
use crate::books::allocations;
use crate::directory::accounts::{self, Account};
use crate::directory::departments;
use crate::store::db::{from_json, to_json};
use crate::store::entities::pull_back::{Column, Entity, Model};
use crate::store::entities::{allocation, department};
use crate::{PullBackState, Read, Result, Write};

/// What is to be stored. Finding it takes no lock.
#[derive(Default)]
pub struct Survey {
    warnings: Vec<(When, Model)>,
    /// Each has its id, the state in which it was found, and its last state.
    endings: Vec<(i64, PullBackState, PullBackState)>,
    /// These have fallen due, and those who decide have not been told.
    pub(super) due: Vec<PullBack>,
}

#[use_case]
pub async fn survey(read: &Read) -> Result<Survey> {
    read.require_admin()?;
    let mut survey = Survey::default();
    for office in
        read.select::<department::Entity>().filter(department::Column::PullBackRules.ne("[]")).all().await?
    {
        survey.warnings.extend(warnings(read, &office).await?);
    }
    for own in load(read, are_open()).await? {
        let has_ended = !own.allocation.in_force(read.now);
        if own.standing.is_none() && !has_ended {
            survey.endings.push((own.id, own.state, PullBackState::Withdrawn));
        } else if !own.is_at_risk() && (own.due_at <= read.now || has_ended) {
            survey.endings.push((own.id, own.state, PullBackState::Spared));
        } else if own.is_due(read.now) && !own.row.is_announced {
            survey.due.push(own);
        }
    }
    Ok(survey)
}

/// Counts the warnings that an office's rules would cause now.
#[use_case]
pub async fn count_to_warn(read: &Read, office: &Account) -> Result<usize> {
    read.require(Permission::Decide, Target::Account(office.id))?;
    Ok(warnings(read, &departments::row_of(read, office.department_id).await?).await?.len())
}

async fn warnings(read: &Read, office: &department::Model) -> Result<Vec<(When, Model)>> {
    let (rules, calendar): (Vec<Rule>, _) = (from_json(&office.pull_back_rules)?, read.calendar());
    let own =
        accounts::select(read, sql!("AND a.project_id IS NULL AND a.department_id = ?", office.id)).await?;
    let budgets = allocations::allocations(read, &accounts::scope_over(&own)).await?;
    let parts = read
        .select::<allocation::Entity>()
        .where_in(allocation::Column::ParentId, budgets.iter().map(|each| each.id));
    let parts = parts.filter(allocation::Column::EndsAt.gt(days_after(read.now, NOTICE_DAYS, calendar)));
    let mut candidates: Vec<(Allocation, When, Instant)> = Vec::new();
    for row in parts.order_by(allocation::Column::Id).all().await? {
        let part = allocations::pot(row)?.allocation;
        for when in BTreeSet::from_iter(rules.iter().map(|rule| rule.when)) {
            let is_near = |day: &Instant| {
                (days_after(*day, -NOTICE_DAYS, calendar)..days_after(*day, LATEST_WARNING_DAYS, calendar))
                    .contains(&read.now)
            };
            candidates.extend(
                when.day_in(part.period, calendar).filter(is_near).map(|day| (part.clone(), when, day)),
            );
        }
    }
    let known = warned(read, candidates.iter().map(|(part, ..)| part.id).collect()).await?;
    let holders = Scope::Accounts(candidates.iter().map(|(part, ..)| part.account).collect());
    // A sub-department answers for its own projects, under its own rules.
    let holders = accounts::within(read, &holders).await?.into_iter().filter(|own| own.project_id.is_some());
    let holders = BTreeSet::from_iter(holders.map(|own| own.id));
    candidates
        .retain(|(part, when, _)| holders.contains(&part.account) && !known.contains(&(part.id, *when)));
    let exposures = Exposures::load(read, candidates.iter().map(|(part, ..)| part.account).collect()).await?;
    let mut found = Vec::new();
    for (part, when, day) in candidates {
        let own = exposures.of(read, &part, day)?;
        let Some(rule) = harshest(&rules, when, &own)? else { continue };
        let row = Model {
            centre_id: read.centre.id,
            id: 0,
            allocation_id: part.id,
            rule: to_json(&rule)?,
            warned_at: read.now,
            at_risk: rule.loss(own.free)?,
            planned: own.planned,
            state: PullBackState::Warned,
            told: None,
            is_announced: false,
            plea: None,
            remark: None,
            pulled: Amount::ZERO,
        };
        found.extend((row.at_risk > Amount::ZERO).then_some((when, row)));
    }
    Ok(found)
}

/// An allocation is warned once for each occasion, unless that rule was removed and has come back.
async fn warned(read: &Read, among: BTreeSet<AllocationId>) -> Result<BTreeSet<(AllocationId, When)>> {
    let rows = read.select::<Entity>().where_in(Column::AllocationId, among);
    let rows = rows.filter(Column::State.ne(PullBackState::Withdrawn)).all().await?;
    rows.into_iter().map(|row| Ok((row.allocation_id, from_json::<Rule>(&row.rule)?.when))).collect()
}

impl Survey {
    /// Another server may have stored the same since the survey, and a chair may have decided.
    pub(super) async fn store(&self, write: &Write) -> Result<()> {
        for (id, found, last) in &self.endings {
            let unchanged =
                write.update::<Entity>().where_eq(Column::Id, *id).where_eq(Column::State, *found);
            unchanged.set(Column::State, *last).run().await?;
        }
        if self.warnings.is_empty() {
            return Ok(());
        }
        let known = warned(write, self.warnings.iter().map(|(_, row)| row.allocation_id).collect()).await?;
        let new = self.warnings.iter().filter(|(when, row)| !known.contains(&(row.allocation_id, *when)));
        let rows =
            (write.next_id::<Entity>().await?..).zip(new).map(|(id, (_, row))| Model { id, ..row.clone() });
        write.insert_all(Vec::from_iter(rows)).await
    }
}
