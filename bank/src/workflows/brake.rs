//! Asking a PI about a member who has reached the weekly limit, and the answer.

use std::collections::{BTreeMap, HashMap};

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::admission::brake::ANSWER_DAYS;
use bursar_domain::admission::caps::{Allowance, Bound};
use bursar_domain::{Amount, Currency, Instant, PersonId, ProjectId, long_day};
use bursar_macros::use_case;
use sea_orm::ColumnTrait;

use crate::books::waiting;
use crate::directory::accounts::{self, Account};
use crate::directory::{people, projects};
use crate::store::db::Sql;
use crate::store::entities::brake::{Column, Entity, Model};

use crate::store::secrets;
use crate::workflows::admission;
use crate::workflows::answer_links::{AnswerLink, expired};
use crate::workflows::outbox::{self, Message, VisibleAccounts};
use crate::{BrakeState, Change, Error, MailPurpose, Person, Read, Result, Write};

const ANSWER_SECONDS: i64 = ANSWER_DAYS * Instant::DAY_SECONDS;

/// A member who has reached the weekly limit, or about whom the PI has decided.
pub struct Braked {
    pub account: Account,
    pub member: Person,
    pub state: BrakeState,
    pub ends_at: Instant,
    /// The limit and its use in each currency. The list is empty while the member may go on.
    pub allowances: Vec<Allowance>,
    /// The number of the member's waiting jobs in each currency, and what they could cost.
    pub waiting: Vec<(Currency, i64, Amount)>,
    row: Model,
}

/// Leaves out the members who have since become exempt, and the projects that have since been closed.
async fn describe(read: &Read, rows: Vec<Model>) -> Result<Vec<Braked>> {
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let mains = sql!(
        "AND NOT a.is_high_priority AND a.project_id IN ?",
        Sql::ids(rows.iter().map(|row| row.project_id))
    );
    let mains = accounts::select(read, mains).await?;
    let people = people::by_ids(read, rows.iter().map(|row| row.person_id).collect()).await?;
    let mut limits = HashMap::<_, Vec<Allowance>>::new();
    for own in
        admission::allowances_of(read, people.values().map(|own| own.username.as_str()).collect()).await?
    {
        limits.entry(own.person).or_default().extend((own.bound == Bound::Brake).then_some(own));
    }
    let mut queues = HashMap::<_, BTreeMap<Currency, (i64, Amount)>>::new();
    for own in waiting::waiting(read, &accounts::scope_over(&mains), read.now).await? {
        let (jobs, cost) =
            queues.entry((own.person, own.account)).or_default().entry(own.currency).or_default();
        (*jobs, *cost) = (*jobs + own.jobs, cost.saturating_plus(own.amount));
    }
    let mains: HashMap<_, _> =
        mains.iter().filter(|own| !own.is_closed).map(|own| (own.project_id, own)).collect();
    let braked = |row: Model| {
        let account = (*mains.get(&Some(row.project_id))?).clone();
        let own = limits.get(&row.person_id).into_iter().flatten();
        let allowances = Vec::from_iter(own.filter(|own| own.accounts.contains(&account.id)).cloned());
        let waiting = queues.remove(&(row.person_id, account.id)).into_iter().flatten();
        let waiting = waiting.map(|(currency, (jobs, cost))| (currency, jobs, cost)).collect();
        let (member, state, ends_at) = (people.get(&row.person_id)?.clone(), row.state, row.ends_at);
        let is_bound = state == BrakeState::Lifted || !allowances.is_empty();
        is_bound.then_some(Braked { account, member, state, ends_at, allowances, waiting, row })
    };
    Ok(rows.into_iter().filter_map(braked).collect())
}

/// Lists the members whom the actor may see, in one project or else in all those that the actor leads.
#[use_case]
pub async fn braked(read: &Read, account: Option<&Account>) -> Result<Vec<Braked>> {
    let rows = read.select::<Entity>().filter(Column::EndsAt.gt(read.now)).order_by(Column::PersonId);
    let lately = read.now.plus_seconds(-projects::STILL_WAITING_SECONDS);
    let rows =
        rows.filter(sea_orm::ExprTrait::or(Column::State.ne(BrakeState::Waiting), Column::SeenAt.gt(lately)));
    let projects: Vec<ProjectId> = match account {
        Some(account) => account.project_id.into_iter().collect(),
        None => {
            let led = "SELECT project_id FROM members WHERE centre_id = ? AND person_id = ? AND role IN ('pi', 'manager')";
            sql!(led, read.centre.id, read.person().map(|own| own.id)).values(read.db()).await?
        }
    };
    let mut all = describe(read, rows.where_in(Column::ProjectId, projects).all().await?).await?;
    all.retain(|each| {
        read.scope().contains(each.account.id) && read.sees_use_of(each.member.id, each.account.id)
    });
    Ok(all)
}

/// Emails the PI and managers about each member whose jobs have begun to wait. `compose` gets the token for its reader's
/// link. Returns the number of emails.
#[use_case]
pub async fn ask(
    write: &Write,
    compose: impl Fn(&Person, &Braked, &str) -> Message + Send + Sync,
) -> Result<i64> {
    write.require_admin()?;
    write.delete::<Entity>().filter(Column::EndsAt.lte(write.now)).run().await?;
    let unasked = write.select::<Entity>().where_eq(Column::State, BrakeState::Waiting);
    let rows = unasked.filter(Column::AskedAt.is_null()).order_by(Column::PersonId).all().await?;
    let (all, mut messages, mut asked) = (describe(write, rows).await?, Vec::new(), Vec::new());
    let leaders = projects::leaders_of_each(write, all.iter().map(|own| own.account.id).collect()).await?;
    for braked in all {
        let (asked_at, secret) = (Some(write.now), secrets::random_secret()?);
        let row = Model {
            asked_at,
            secret: Some(secret.clone()),
            ends_at: write.now.plus_seconds(ANSWER_SECONDS),
            ..braked.row.clone()
        };
        for leader in leaders.get(&braked.account.id).into_iter().flatten() {
            let link = AnswerLink { project: row.project_id, person: row.person_id, leader: leader.id };
            let message = compose(leader, &braked, &link.token(write, &secret).await?);
            messages.push((leader.id, message, VisibleAccounts::only(braked.account.id)));
        }
        asked.push(row);
    }
    write.save_all(asked).await?;
    outbox::enqueue_each(write, MailPurpose::Brake, messages).await
}

/// Returns what an email's link is about, and who was sent it. Looking changes nothing, as mail scanners open links.
#[use_case]
pub async fn follow_link(read: &Read, link: &str) -> Result<(Braked, PersonId)> {
    let claim = AnswerLink::claimed_by(link);
    let row = read
        .select::<Entity>()
        .where_eq(Column::PersonId, claim.person)
        .where_eq(Column::ProjectId, claim.project);
    let row = row.filter(Column::AskedAt.gt(read.now.plus_seconds(-ANSWER_SECONDS))).one().await?;
    let braked = describe(read, Vec::from_iter(row)).await?.pop().ok_or_else(expired)?;
    let secret = braked.row.secret.as_deref().ok_or_else(expired)?;
    let is_genuine = claim.is_genuine(read, braked.account.id, secret, link).await?;
    is_genuine.then_some((braked, claim.leader)).ok_or_else(expired)
}

/// Lets a member go past the limit for seven days, or keeps them to it, and emails them. A PI may answer before being asked.
#[use_case]
pub async fn answer(
    write: &Write,
    account: &Account,
    username: &str,
    may_go_on: bool,
    compose: impl Fn(&Braked) -> Message + Send + Sync,
) -> Result<()> {
    write.require(Permission::Manage, Target::Account(account.id))?;
    let member =
        projects::member(write, account, username).await.map_err(|error| error.about_field("member"))?;
    let (Some(project_id), Some(_)) = (account.project_id, account.brake_percent) else {
        return Err(Error::Conflict(format!("the project {} has no weekly limit", account.name)));
    };
    if member.role.leads_project() {
        return Err(Error::in_field("member", "the weekly limit does not apply to the PI and managers"));
    }
    let state = if may_go_on { BrakeState::Lifted } else { BrakeState::Kept };
    let stored = write
        .select::<Entity>()
        .where_eq(Column::PersonId, member.id)
        .where_eq(Column::ProjectId, project_id);
    let stored = stored.filter(Column::EndsAt.gt(write.now)).one().await?;
    let (ends_at, calendar) = (write.now.plus_seconds(ANSWER_SECONDS), write.calendar());
    if stored
        .as_ref()
        .is_some_and(|row| row.state == state && calendar.day_of(row.ends_at) == calendar.day_of(ends_at))
    {
        return Ok(());
    }
    let (asked_at, secret) = stored.map(|row| (row.asked_at, row.secret)).unwrap_or_default();
    let row = Model {
        centre_id: write.centre.id,
        person_id: member.id,
        project_id,
        state,
        ends_at,
        seen_at: write.now,
        asked_at,
        secret,
    };
    write.save(row.clone()).await?;
    let details = match may_go_on {
        true => format!(
            "{} may go past the weekly limit until {}",
            member.username,
            long_day(calendar.day_of(ends_at))
        ),
        false => format!("{} is kept to the weekly limit", member.username),
    };
    write.record(Change::event("project", &account.name, details));
    if let Some(braked) = describe(write, vec![row]).await?.pop() {
        let shown = VisibleAccounts::seen_only(Scope::Accounts([account.id].into()));
        outbox::enqueue_all(write, MailPurpose::Notice, vec![(member.id, compose(&braked), Some(&shown))])
            .await?;
    }
    Ok(())
}
