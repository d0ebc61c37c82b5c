//! Finding the allocations whose PIs are to be warned, and the warnings that have come to nothing.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::books::Allocation;
use bursar_domain::pull_back::{
    LATEST_WARNING_DAYS, NOTICE_DAYS, Rule, When, days_after, harshest, most_needed,
};
use bursar_domain::{AllocationId, Amount, Instant};
use bursar_macros::use_case;
use sea_orm::ColumnTrait;

use super::exposure::Exposures;
use super::rules::stored_rules;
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
        let is_settled = own.due_at <= read.now && own.progress.is_some_and(|own| !own.rests_on_holds);
        if own.progress.is_none() && !has_ended {
            survey.endings.push((own.id, own.state, PullBackState::Withdrawn));
        } else if !own.is_at_risk() && (is_settled || has_ended) {
            survey.endings.push((own.id, own.state, PullBackState::Spared));
        } else if own.is_due(read.now) && own.row.announced_at.is_none() {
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
    let (stored, calendar) = (stored_rules(office)?, read.calendar());
    let rules = Vec::from_iter(stored.iter().map(|own| own.rule));
    let occasions = BTreeSet::from_iter(stored.iter().map(|own| (own.rule.when, own.made_at.min(read.now))));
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
        for &(when, made_at) in &occasions {
            let is_near = |day: &Instant| {
                (days_after(*day, -NOTICE_DAYS, calendar)..days_after(*day, LATEST_WARNING_DAYS, calendar))
                    .contains(&read.now)
                    && *day > made_at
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
    candidates.retain(|(part, when, day)| {
        // What was settled under a day that has since been moved a little stays settled.
        let is_moved = |former: When| {
            let is_close = |other| {
                (days_after(*day, -LATEST_WARNING_DAYS, calendar)
                    ..=days_after(*day, LATEST_WARNING_DAYS, calendar))
                    .contains(&other)
            };
            rules.iter().all(|rule| rule.when != former)
                && former.day_in(part.period, calendar).is_some_and(is_close)
        };
        let mut earlier = known.get(&part.id).into_iter().flatten();
        holders.contains(&part.account)
            && !earlier.any(|(former, state)| former == when || (!state.is_open() && is_moved(*former)))
    });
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
            needed: most_needed(&rules, when, &own)?.unwrap_or_default(),
            planned: own.planned,
            given_back: Amount::ZERO,
            state: PullBackState::Warned,
            told: None,
            announced_at: None,
            ended_at: None,
            reason: None,
            note: None,
            pulled: Amount::ZERO,
        };
        found.extend((row.at_risk > Amount::ZERO).then_some((when, row)));
    }
    Ok(found)
}

/// An allocation is warned once for each occasion, unless that rule was removed and has come back.
async fn warned(
    read: &Read,
    among: BTreeSet<AllocationId>,
) -> Result<HashMap<AllocationId, Vec<(When, PullBackState)>>> {
    let rows = read.select::<Entity>().where_in(Column::AllocationId, among);
    let rows = rows.filter(Column::State.ne(PullBackState::Withdrawn)).all().await?;
    let mut all = HashMap::<_, Vec<_>>::new();
    for row in rows {
        all.entry(row.allocation_id).or_default().push((from_json::<Rule>(&row.rule)?.when, row.state));
    }
    Ok(all)
}

impl Survey {
    /// Another server may have stored the same since the survey, and a chair may have decided.
    pub(super) async fn store(&self, write: &Write) -> Result<()> {
        let mut alike = HashMap::<_, Vec<i64>>::new();
        self.endings.iter().for_each(|(id, found, last)| alike.entry((*found, *last)).or_default().push(*id));
        for ((found, last), ids) in alike {
            let unchanged = write.update::<Entity>().where_in(Column::Id, ids).where_eq(Column::State, found);
            unchanged.set(Column::State, last).set(Column::EndedAt, write.now).run().await?;
        }
        if self.warnings.is_empty() {
            return Ok(());
        }
        let known = warned(write, self.warnings.iter().map(|(_, row)| row.allocation_id).collect()).await?;
        let new = self.warnings.iter().filter(|(when, row)| {
            known.get(&row.allocation_id).is_none_or(|own| own.iter().all(|(former, _)| former != when))
        });
        let rows =
            (write.next_id::<Entity>().await?..).zip(new).map(|(id, (_, row))| Model { id, ..row.clone() });
        write.insert_all(Vec::from_iter(rows)).await
    }
}
