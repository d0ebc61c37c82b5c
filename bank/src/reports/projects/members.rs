//! A project's members, and the caps on what they may use.

use std::collections::HashMap;

use bursar_domain::access::{Permission, Role, Target};
use bursar_domain::admission::caps::{Limit, Per};
use bursar_domain::{Currency, Instant, Period, Usage};
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::books::usage;
use crate::directory::accounts::{self, Account};
use crate::directory::projects;
use crate::tables::{Omittable, OrLabel, Quantity, Report, Row};
use crate::workflows::projects::REMINDER_DAYS;
use crate::{Departure, Error, Read, Result, key};

async fn use_by_username(read: &Read, account: &Account) -> Result<HashMap<String, Usage>> {
    let spenders =
        usage::spenders(read, &accounts::scope_of_project(read, Some(&account.name)).await?, Period::ALWAYS)
            .await?;
    Ok(spenders.into_iter().map(|each| (each.username, each.usage)).collect())
}

/// Counts the ordinary members who have never run a job on the project.
#[use_case]
pub async fn never_ran(read: &Read, account: &Account) -> Result<usize> {
    let used = use_by_username(read, account).await?;
    Ok(projects::members(read, account)
        .await?
        .iter()
        .filter(|each| each.role == Role::Member && !used.contains_key(&each.username))
        .count())
}

/// A member of a project, with their total usage on it.
#[derive(Row)]
pub struct MemberRow {
    #[row("Username")]
    pub username: String,
    #[row("Name")]
    pub full_name: Option<String>,
    #[row("Role")]
    pub role: Role,
    /// The number of jobs. This is null if you may not see the member's usage.
    #[row("Jobs")]
    pub runs: Option<i64>,
    /// The usage in SU. This is null if you may not see the member's usage.
    #[row("Used")]
    pub charged: Option<Quantity>,
    /// This key is present only if you manage the project.
    #[row("Email address")]
    pub email: Omittable<Option<String>>,
    /// Whether this is the member's default account. This key is present only if you manage the project.
    #[row("Default account")]
    pub is_default: Omittable<bool>,
    /// Whether they cannot see the project until an admin confirms their address. This key is present only if you
    /// manage the project.
    #[row("Address awaits confirmation")]
    pub awaits_confirmation: Omittable<bool>,
    /// This is null if the membership has no last day, or you may not see it.
    #[row("Last day")]
    pub through: Option<Date>,
    /// Whether that day is the class's, and moves with its term.
    #[row("Ends with the term")]
    pub with_term: bool,
    /// Whether they are in the group that the project follows, and leave the project when they leave that.
    #[row("From the group")]
    pub from_group: bool,
}

/// Lists the members and their total usage. Only those who manage the project see addresses and default accounts.
#[use_case]
pub async fn members(read: &Read, account: &Account) -> Result<Report<MemberRow>> {
    let used = use_by_username(read, account).await?;
    let manages = read.actor().may(Permission::Manage, Target::Account(account.id));
    let mut report = Report::new("Members", read.calendar());
    for member in projects::members(read, account).await? {
        let usage = Some(used.get(&member.username).copied().unwrap_or_default());
        let is_seen = read.sees_use_of(member.id, account.id);
        let (usage, end) = (usage.filter(|_| is_seen), member.ends_at.filter(|_| is_seen));
        report.rows.push(MemberRow {
            username: member.username,
            full_name: member.full_name,
            role: member.role,
            runs: usage.map(|usage| usage.runs),
            charged: usage.map(|usage| Quantity::su(usage.charged)),
            email: Omittable(manages.then_some(member.email)),
            is_default: Omittable(manages.then_some(member.is_default)),
            through: end.map(|end| read.calendar().last_day_before(end)),
            with_term: end.is_some() && !member.is_end_own,
            from_group: member.is_from_group,
            awaits_confirmation: Omittable(manages.then_some(member.awaits_confirmation)),
        });
    }
    if !manages {
        report.omit(key!(MemberRow: email));
        report.omit(key!(MemberRow: is_default));
        report.omit(key!(MemberRow: awaits_confirmation));
    }
    Ok(report)
}

/// Lists the open projects on which the actor's last day is near, each with that day.
#[use_case]
pub async fn own_last_days(read: &Read) -> Result<Vec<(String, Date)>> {
    let query = sql!(
        "SELECT a.name, m.ends_at FROM members m JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
         WHERE m.centre_id = ? AND m.person_id = ? AND m.ends_at <= ? AND NOT a.is_high_priority AND NOT a.is_closed",
        read.centre.id, read.person().map(|own| own.id), read.now.plus_seconds(REMINDER_DAYS * Instant::DAY_SECONDS)
    );
    let all = query
        .within(&read.scope(), "a.id")
        .then(sql!("ORDER BY m.ends_at, a.name_key"))
        .values(read.db())
        .await?;
    Ok(all.into_iter().map(|(name, end)| (name, read.calendar().last_day_before(end))).collect())
}

/// Someone who was a member of a project.
#[derive(Row)]
pub struct FormerMemberRow {
    #[row("Username")]
    pub username: String,
    #[row("Name")]
    pub full_name: Option<String>,
    #[row("Last day")]
    pub left_on: Date,
    #[row("Why")]
    pub cause: Departure,
}

/// Lists those who have left, the latest first. Only those who manage the project see any.
#[use_case]
pub async fn former_members(read: &Read, account: &Account) -> Result<Report<FormerMemberRow>> {
    let mut report = Report::new("Former members", read.calendar());
    if !read.actor().may(Permission::Manage, Target::Account(account.id)) {
        return Ok(report);
    }
    let query = sql!(
        "SELECT p.username, p.full_name, f.ended_at, f.cause FROM former_members f JOIN people p ON p.centre_id = f.centre_id AND p.id = f.person_id
         WHERE f.centre_id = ? AND f.project_id = ? ORDER BY f.ended_at DESC, p.name_key",
        read.centre.id, account.project_id
    );
    for (username, full_name, end, cause) in
        query.values::<(String, Option<String>, Instant, Departure)>(read.db()).await?
    {
        let left_on = if cause.is_by_date() {
            read.calendar().last_day_before(end)
        } else {
            read.calendar().day_of(end)
        };
        report.rows.push(FormerMemberRow { username, full_name, left_on, cause });
    }
    Ok(report)
}

/// A cap on what a member may use.
#[derive(Row)]
pub struct CapRow {
    /// This is null for the cap that applies to every member who has no cap of their own.
    #[row("Member", person)]
    pub member: OrLabel<String>,
    #[row("Amount")]
    pub amount: Option<Quantity>,
    #[row("% of the funds")]
    pub percent: Option<i64>,
    #[row("Currency")]
    pub currency: Currency,
    #[row("Applies to")]
    pub per: Per,
}

/// Lists the caps on the account that the actor may see.
#[use_case]
pub async fn caps(read: &Read, account: &Account) -> Result<Report<CapRow>> {
    read.require(Permission::View, Target::Account(account.id))
        .map_err(|_| Error::no_such("account", &account.name))?;
    let mut report = Report::new("Caps", read.calendar());
    let usernames: HashMap<_, _> = projects::members(read, account)
        .await?
        .into_iter()
        .map(|member| (member.id, member.username))
        .collect();
    let caps = projects::caps_of(read, account).await?;
    for cap in caps.iter().filter(|cap| cap.member.is_none_or(|id| read.sees_use_of(id, account.id))) {
        let username = cap.member.and_then(|id| usernames.get(&id).cloned());
        let (amount, percent) = match cap.limit {
            Some(Limit::Amount(amount)) => (Some(Quantity::new(amount, &cap.currency)), None),
            Some(Limit::Percent(percent)) => (None, Some(i64::from(percent))),
            None => (None, None),
        };
        let member = OrLabel(username, if account.is_class { "Every student" } else { "Everyone" });
        report.rows.push(CapRow { member, amount, percent, currency: cap.currency.clone(), per: cap.per });
    }
    report.sort(key!(CapRow: member));
    Ok(report)
}
