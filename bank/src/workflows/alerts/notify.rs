//! Who is notified of each alert, and when.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use bursar_domain::access::Scope;
use bursar_domain::alerts::Kind;
use bursar_domain::{AccountId, AlertId, Instant, MailId, Name, PersonId};
use bursar_macros::boxed;

use super::{About, Alert, Finding, spending_by_user, tuning};
use crate::books::usage::Spender;
use crate::directory::people::{self, Cadence};
use crate::store::db::Sql;
use crate::store::entities::alert_notice;
use crate::workflows::outbox::{self, Message};
use crate::{MailPurpose, MailState, Person, Read, Result, Write};

/// A digest has all the alerts that are new to one person.
pub struct Digest<'a> {
    pub person: &'a Person,
    pub concerns: Vec<Concern<'a>>,
    pub directory: &'a Directory,
}

/// What the emails need to know of the people whom they mention.
pub struct Directory {
    /// The full names, by username.
    names: HashMap<String, String>,
    members: HashSet<(AccountId, String)>,
}

impl Directory {
    async fn load(read: &Read, usernames: BTreeSet<&str>) -> Result<Self> {
        let keys = Sql::texts(usernames.into_iter().map(Name::key_of));
        let query = sql!(
            "SELECT p.username, p.full_name, a.id FROM people p
            LEFT JOIN members m ON m.centre_id = p.centre_id AND m.person_id = p.id AND NOT p.is_removed
            LEFT JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
            WHERE p.centre_id = ? AND p.name_key IN ?",
            read.centre.id,
            keys
        );
        let mut directory = Self { names: HashMap::new(), members: HashSet::new() };
        for (username, name, account) in
            query.values::<(String, Option<String>, Option<AccountId>)>(read.db()).await?
        {
            directory.members.extend(account.map(|account| (account, username.clone())));
            directory.names.extend(name.map(|name| (username, name)));
        }
        Ok(directory)
    }

    pub fn name_of<'a>(&'a self, username: &'a str) -> &'a str {
        self.names.get(username).map_or(username, String::as_str)
    }

    pub fn is_member(&self, account: AccountId, username: &str) -> bool {
        self.members.contains(&(account, username.to_owned()))
    }
}

pub struct Concern<'a> {
    pub finding: &'a Finding,
    /// The spenders since the funds began. The list is empty for a reader who is only a member.
    pub spenders: &'a [Spender],
    /// The reader has been notified before, and the alert has become markedly worse.
    pub is_worse: bool,
    /// The reader looks after the funds.
    pub is_in_charge: bool,
}

/// Returns the recipients of each alert, and whether each is in charge of the funds. People who want no alerts are
/// among them.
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
    let mut candidates: HashMap<AccountId, Vec<(PersonId, bool, bool)>> = HashMap::new();
    for (account, person, is_in_charge, was_deferred) in
        query.values::<(AccountId, PersonId, bool, bool)>(read.db()).await?
    {
        candidates.entry(account).or_default().push((person, is_in_charge, was_deferred));
    }
    let admins = if alerts.iter().any(|alert| alert.account_id.is_none()) {
        people::admins(read).await?
    } else {
        Vec::new()
    };
    let of = |alert: &&Alert| {
        let Some(account) = alert.account_id else {
            return admins.iter().map(|admin| (admin.id, true)).collect();
        };
        let is_recipient = |(person, is_in_charge, was_deferred): &&(PersonId, bool, bool)| match alert.kind {
            kind if kind.is_of_own_jobs() => Some(*person) == alert.person_id,
            Kind::Low | Kind::Empty => *is_in_charge || *was_deferred,
            // Nobody needs to be told of their own burst.
            Kind::Member => *is_in_charge && Some(*person) != alert.person_id,
            _ => *is_in_charge,
        };
        candidates
            .get(&account)
            .into_iter()
            .flatten()
            .filter(is_recipient)
            .map(|(person, is_in_charge, _)| (*person, *is_in_charge))
            .collect()
    };
    Ok(alerts.iter().map(of).collect())
}

/// Writes one email to each person who is due one, with all the alerts that are new to them. Returns the number of
/// emails.
pub(crate) async fn notify(
    write: &Write,
    active: &[(Alert, &Finding)],
    compose: impl Fn(&Digest<'_>) -> Message,
) -> Result<i64> {
    let alerts: Vec<&Alert> = active.iter().map(|(alert, _)| alert).collect();
    let notified = sql!(
        "SELECT n.alert_id, n.level, o.person_id FROM alert_notices n JOIN outbox o ON o.centre_id = n.centre_id AND o.id = n.mail_id
         WHERE n.centre_id = ? AND n.alert_id IN ? AND (o.state <> ? OR o.next_attempt_at > ?)",
        write.centre.id,
        Sql::ids(alerts.iter().map(|alert| alert.id)),
        MailState::Failed,
        write.now
    );
    let notified: HashSet<(AlertId, i64, PersonId)> =
        notified.values(write.db()).await?.into_iter().collect();
    let mut pending: BTreeMap<PersonId, Vec<(usize, bool)>> = BTreeMap::new();
    for (index, recipients) in recipients(write, &alerts).await?.into_iter().enumerate() {
        for (person, is_in_charge) in recipients
            .into_iter()
            .filter(|(person, _)| !notified.contains(&(alerts[index].id, alerts[index].level, *person)))
        {
            pending.entry(person).or_default().push((index, is_in_charge));
        }
    }
    let preferences = people::all_preferences(write).await?;
    pending.retain(|person, unsent| {
        let due = preferences.get(person).map(|own| own.alerts).unwrap_or_default().last_due(write);
        unsent.iter().any(|(index, _)| Some(alerts[*index].raised_at) <= due)
    });
    let funded: BTreeMap<usize, _> = pending
        .values()
        .flatten()
        .filter_map(|(index, _)| Some((*index, active[*index].1.health.as_deref()?)))
        .collect();
    let spenders =
        spending_by_user(write, funded.values().map(|health| (*health, health.period_so_far()))).await?;
    let spenders: HashMap<usize, Vec<Spender>> = funded.into_keys().zip(spenders).collect();
    let notified_of = pending.values().flatten().map(|(index, _)| active[*index].1);
    let bursting = notified_of.filter_map(|finding| Some(finding.person.as_ref()?.1.as_str()));
    let crowds = pending.values().flatten().filter_map(|(index, _)| match &active[*index].1.about {
        About::Queue(crowd) => Some(&crowd.members),
        _ => None,
    });
    let storing = pending.values().flatten().filter_map(|(index, _)| match &active[*index].1.about {
        About::Storage(own) => Some(&own.users),
        _ => None,
    });
    let named = bursting
        .chain(crowds.flatten().map(|member| member.username.as_str()))
        .chain(storing.flatten().map(|own| own.username.as_str()));
    let mentioned =
        spenders.values().flatten().map(|spender| spender.username.as_str()).chain(named).collect();
    let directory = Directory::load(write, mentioned).await?;
    let people = people::by_ids(write, pending.keys().copied().collect()).await?;
    let message = |(person, unsent): (&PersonId, &Vec<(usize, bool)>)| {
        let concern = |&(index, is_in_charge): &(usize, bool)| Concern {
            finding: active[index].1,
            spenders: spenders.get(&index).filter(|_| is_in_charge).map_or(&[], Vec::as_slice),
            is_worse: (1..alerts[index].level)
                .any(|level| notified.contains(&(alerts[index].id, level, *person))),
            is_in_charge,
        };
        (
            *person,
            compose(&Digest {
                person: &people[person],
                concerns: unsent.iter().map(concern).collect(),
                directory: &directory,
            }),
            None,
        )
    };
    let mails = outbox::enqueue_all(write, MailPurpose::Alert, pending.iter().map(message).collect()).await?;
    let notices = mails.iter().zip(pending.values()).flat_map(|(mail, unsent)| {
        unsent.iter().map(|(index, _)| alert_notice::Model {
            centre_id: write.centre.id,
            mail_id: *mail,
            alert_id: alerts[*index].id,
            level: alerts[*index].level,
        })
    });
    write.insert_all(notices.collect::<Vec<_>>()).await?;
    Ok(bursar_domain::signed(mails.len()))
}

/// Returns those of the emails whose alert has cleared, changed level or been marked as planned, or whose reader no
/// longer gets or wants it.
#[boxed]
pub(crate) async fn outdated_mail(read: &Read, mails: &HashMap<MailId, PersonId>) -> Result<HashSet<MailId>> {
    #[derive(sea_orm::FromQueryResult)]
    struct Notice {
        mail_id: MailId,
        notified_level: i64,
        #[sea_orm(nested)]
        alert: Alert,
    }
    if mails.is_empty() {
        return Ok(HashSet::new());
    }
    let query = "SELECT n.mail_id, n.level AS notified_level, l.* FROM alert_notices n
        JOIN alerts l ON l.centre_id = n.centre_id AND l.id = n.alert_id WHERE n.centre_id = ? AND n.mail_id IN ?";
    let notices: Vec<Notice> =
        sql!(query, read.centre.id, Sql::ids(mails.keys().copied())).rows(read.db()).await?;
    let recipients =
        recipients(read, &notices.iter().map(|notice| &notice.alert).collect::<Vec<_>>()).await?;
    let (bursts, preferences) =
        (tuning::bursts(read, &Scope::WholeCentre, read.now).await?, people::all_preferences(read).await?);
    let is_outdated =
        |(Notice { mail_id, notified_level, alert }, recipients): &(&Notice, BTreeMap<PersonId, bool>)| {
            let is_planned = alert.kind.can_be_planned()
                && alert.account_id.is_some_and(|account| bursts.contains_key(&account));
            let is_unwanted =
                preferences.get(&mails[mail_id]).is_some_and(|own| own.alerts == Cadence::Never);
            alert.cleared_at.is_some()
                || alert.level != *notified_level
                || is_planned
                || is_unwanted
                || !recipients.contains_key(&mails[mail_id])
        };
    Ok(notices.iter().zip(recipients).filter(is_outdated).map(|(notice, _)| notice.mail_id).collect())
}
