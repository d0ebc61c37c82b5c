//! Who hears of each alert, and when.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bursar_domain::access::Scope;
use bursar_domain::alerts::Kind;
use bursar_domain::{AccountId, AlertId, Instant, MailId, PersonId};
use bursar_macros::boxed;

use super::{Alert, Finding, spending_by_user, tuning};
use crate::books::usage::Spender;
use crate::directory::people::{self, Cadence};
use crate::store::db::Sql;
use crate::workflows::outbox::{self, Message};
use crate::{MailPurpose, MailState, Person, Read, Result, Write};

/// All that is new for one person.
pub struct Digest<'a> {
    pub person: &'a Person,
    pub concerns: Vec<Concern<'a>>,
}

pub struct Concern<'a> {
    pub finding: &'a Finding,
    /// Since the funds began. Empty for a reader who is only a member.
    pub spenders: &'a [Spender],
    /// The reader has been told before, and it has got markedly worse.
    pub is_worse: bool,
    /// The reader looks after the funds.
    pub is_in_charge: bool,
}

/// For each alert, those whom it concerns, and whether each is in charge. People who want no alerts are among them.
async fn recipients(read: &Read, alerts: &[&Alert]) -> Result<Vec<BTreeMap<PersonId, bool>>> {
    let (centre, accounts) = (
        read.centre.id,
        Sql::ids(alerts.iter().filter_map(|alert| alert.account_id).collect::<BTreeSet<_>>()),
    );
    let query = sql!(
        "SELECT a.id, m.person_id, m.role IN ('pi', 'manager'), EXISTS (
                SELECT 1 FROM accounts s JOIN deferrals d ON d.centre_id = s.centre_id AND d.account_id = s.id
                WHERE s.centre_id = a.centre_id AND s.project_id = a.project_id AND d.person_id = m.person_id AND d.deferred_at > ?)
            FROM accounts a JOIN members m ON m.centre_id = a.centre_id AND m.project_id = a.project_id
            JOIN people p ON p.centre_id = m.centre_id AND p.id = m.person_id
            WHERE a.centre_id = ? AND a.id IN ? AND NOT p.is_removed AND COALESCE(p.sponsor_id, a.project_id) = a.project_id
         UNION ALL SELECT a.id, r.person_id, TRUE, FALSE
            FROM accounts a JOIN department_roles r ON r.centre_id = a.centre_id AND r.department_id = a.department_id
            WHERE a.centre_id = ? AND a.id IN ? AND a.project_id IS NULL AND r.role = 'officer'",
        read.now.plus_seconds(-Instant::DAY_SECONDS),
        centre,
        accounts.clone(),
        centre,
        accounts
    );
    let mut tied: HashMap<AccountId, Vec<(PersonId, bool, bool)>> = HashMap::new();
    for (account, person, is_in_charge, was_deferred) in
        query.values::<(AccountId, PersonId, bool, bool)>(read.db()).await?
    {
        tied.entry(account).or_default().push((person, is_in_charge, was_deferred));
    }
    let admins = if alerts.iter().any(|alert| alert.kind == Kind::Silent) {
        people::admins(read).await?
    } else {
        Vec::new()
    };
    let of = |alert: &&Alert| {
        let Some(account) = alert.account_id else {
            return admins.iter().map(|admin| (admin.id, true)).collect();
        };
        let is_told = |(person, is_in_charge, was_deferred): &&(PersonId, bool, bool)| match alert.kind {
            Kind::IdleJob => Some(*person) == alert.person_id,
            Kind::Low | Kind::Empty => *is_in_charge || *was_deferred,
            // Nobody needs to be told of their own burst.
            Kind::Member => *is_in_charge && Some(*person) != alert.person_id,
            _ => *is_in_charge,
        };
        tied.get(&account)
            .into_iter()
            .flatten()
            .filter(is_told)
            .map(|(person, is_in_charge, _)| (*person, *is_in_charge))
            .collect()
    };
    Ok(alerts.iter().map(of).collect())
}

/// Writes one mail to each person whose time it is, of all that they have not been told. Returns the number of mails.
pub(crate) async fn notify(
    write: &Write,
    standing: &[(Alert, &Finding)],
    compose: impl Fn(&Digest<'_>) -> Message,
) -> Result<i64> {
    let alerts: Vec<&Alert> = standing.iter().map(|(alert, _)| alert).collect();
    let told = sql!(
        "SELECT n.alert_id, n.level, o.person_id FROM alert_notices n JOIN outbox o ON o.centre_id = n.centre_id AND o.id = n.mail_id
         WHERE n.centre_id = ? AND n.alert_id IN ? AND (o.state <> ? OR o.next_attempt_at > ?)",
        write.centre.id,
        Sql::ids(alerts.iter().map(|alert| alert.id)),
        MailState::Failed,
        write.now
    );
    let told: HashSet<(AlertId, i64, PersonId)> = told.values(write.db()).await?.into_iter().collect();
    let mut untold: BTreeMap<PersonId, Vec<(usize, bool)>> = BTreeMap::new();
    for (index, recipients) in recipients(write, &alerts).await?.into_iter().enumerate() {
        for (person, is_in_charge) in recipients
            .into_iter()
            .filter(|(person, _)| !told.contains(&(alerts[index].id, alerts[index].level, *person)))
        {
            untold.entry(person).or_default().push((index, is_in_charge));
        }
    }
    let preferences = people::all_preferences(write).await?;
    untold.retain(|person, news| {
        let due = preferences.get(person).map(|own| own.alerts).unwrap_or_default().last_due(write);
        news.iter().any(|(index, _)| Some(alerts[*index].raised_at) <= due)
    });
    let funded: BTreeMap<usize, _> = untold
        .values()
        .flatten()
        .filter_map(|(index, _)| Some((*index, standing[*index].1.health.as_deref()?)))
        .collect();
    let spenders =
        spending_by_user(write, funded.values().map(|health| (*health, health.period_so_far()))).await?;
    let spenders: HashMap<usize, Vec<Spender>> = funded.into_keys().zip(spenders).collect();
    let people = people::by_ids(write, untold.keys().copied().collect()).await?;
    let letter = |(person, news): (&PersonId, &Vec<(usize, bool)>)| {
        let concern = |&(index, is_in_charge): &(usize, bool)| Concern {
            finding: standing[index].1,
            spenders: spenders.get(&index).filter(|_| is_in_charge).map_or(&[], Vec::as_slice),
            is_worse: (1..alerts[index].level)
                .any(|level| told.contains(&(alerts[index].id, level, *person))),
            is_in_charge,
        };
        (*person, compose(&Digest { person: &people[person], concerns: news.iter().map(concern).collect() }))
    };
    let mails =
        outbox::enqueue_all(write, MailPurpose::Alert, untold.iter().map(letter).collect(), None).await?;
    let notices = mails.iter().zip(untold.values()).flat_map(|(mail, news)| {
        news.iter().map(|(index, _)| values![write.centre.id, *mail, alerts[*index].id, alerts[*index].level])
    });
    Sql::for_rows(
        write.db(),
        "INSERT INTO alert_notices (centre_id, mail_id, alert_id, level)",
        notices.collect(),
        "",
    )
    .await?;
    Ok(mails.len().try_into().unwrap_or(i64::MAX))
}

/// Of some mails with their readers, those that tell of something that no longer stands as told, has been marked as
/// planned, or is no longer the reader's business or wish.
#[boxed]
pub(crate) async fn outdated_mail(read: &Read, mails: &HashMap<MailId, PersonId>) -> Result<HashSet<MailId>> {
    #[derive(sea_orm::FromQueryResult)]
    struct Notice {
        mail_id: MailId,
        told_level: i64,
        #[sea_orm(nested)]
        alert: Alert,
    }
    if mails.is_empty() {
        return Ok(HashSet::new());
    }
    let query = "SELECT n.mail_id, n.level AS told_level, l.* FROM alert_notices n
        JOIN alerts l ON l.centre_id = n.centre_id AND l.id = n.alert_id WHERE n.centre_id = ? AND n.mail_id IN ?";
    let notices: Vec<Notice> =
        sql!(query, read.centre.id, Sql::ids(mails.keys().copied())).rows(read.db()).await?;
    let recipients =
        recipients(read, &notices.iter().map(|notice| &notice.alert).collect::<Vec<_>>()).await?;
    let (bursts, preferences) =
        (tuning::bursts(read, &Scope::WholeCentre, read.now).await?, people::all_preferences(read).await?);
    let is_outdated =
        |(Notice { mail_id, told_level, alert }, recipients): &(&Notice, BTreeMap<PersonId, bool>)| {
            let is_planned = alert.kind.can_be_planned()
                && alert.account_id.is_some_and(|account| bursts.contains_key(&account));
            let is_unwanted =
                preferences.get(&mails[mail_id]).is_some_and(|own| own.alerts == Cadence::Never);
            alert.cleared_at.is_some()
                || alert.level != *told_level
                || is_planned
                || is_unwanted
                || !recipients.contains_key(&mails[mail_id])
        };
    Ok(notices.iter().zip(recipients).filter(is_outdated).map(|(notice, _)| notice.mail_id).collect())
}
