//! Begins and clears alerts, and writes to those who have not been told.

use std::collections::{BTreeMap, HashMap, HashSet};

use bursar_domain::access::{Action, Scope, Target};
use bursar_domain::pace::{Course, course};
use bursar_domain::{AccountId, AlertId, MailId, PersonId};
use sea_orm::ColumnTrait;

use super::entity::{Column, Entity, Model};
use super::{Health, PACE, health};
use crate::db::Sql;
use crate::outbox::{self, Letter, Purpose};
use crate::people::{self, Person};
use crate::usage::{self, Spender};
use crate::{Read, Result, Write};

/// All that is new for one person.
pub struct Digest<'a> {
    pub person: Person,
    pub concerns: Vec<&'a Concern>,
}

pub struct Concern {
    pub health: Health,
    pub spenders: Vec<Spender>,
    /// People have been told before, and it has got markedly worse.
    pub is_worse: bool,
}

/// Safe to repeat. Returns the number of mails that it put in the outbox.
pub async fn review(write: &Write, compose: impl Fn(&Digest<'_>) -> Letter) -> Result<i64> {
    write.require_admin()?;
    let standing = update_alerts(write).await?;
    outbox::withdraw_outdated(write).await?;
    let untold = untold(write, &standing).await?;
    let mut concerns: HashMap<usize, Concern> = HashMap::new();
    for &index in untold.values().flatten().collect::<HashSet<_>>() {
        let (alert, health) = &standing[index];
        let spenders = usage::spenders(write, &health.spending_scope(), health.period_so_far()).await?;
        concerns.insert(index, Concern { health: health.clone(), spenders, is_worse: alert.level > 1 });
    }
    let mut written = 0;
    for (person, indices) in untold {
        let Some(person) = people::by_id(write, person).await? else { continue };
        let digest = Digest { person, concerns: indices.iter().map(|index| &concerns[index]).collect() };
        let mail = outbox::enqueue(write, digest.person.id, Purpose::Alert, compose(&digest)).await?;
        let alerts = indices.iter().map(|&index| &standing[index].0);
        let notices = alerts.map(|alert| values![write.centre.id, mail, alert.id, alert.level]).collect();
        Sql::for_rows(
            write.db(),
            "INSERT INTO alert_notices (centre_id, mail_id, alert_id, level)",
            notices,
            "",
        )
        .await?;
        written += 1;
    }
    Ok(written)
}

/// Returns the alerts that stand now, leaving out those that only linger inside the margin.
async fn update_alerts(write: &Write) -> Result<Vec<(Model, Health)>> {
    let open = write.all_where::<Entity>(Column::ClearedAt.is_null()).await?;
    let mut open: BTreeMap<_, Model> =
        open.into_iter().map(|row| ((row.account_id, row.currency.clone(), row.span), row)).collect();
    let clear = async |alert: Model| write.save(Model { cleared_at: Some(write.now), ..alert }).await;
    let mut standing = Vec::new();
    for health in health(write, &Scope::WholeCentre, write.now).await? {
        let lead = health.standing.lead();
        let mut current = None;
        if let Some(alert) =
            open.remove(&(health.account.id, health.standing.currency.clone(), health.standing.span))
        {
            let period_ends_at = health.standing.period.end;
            // An extended grant is the same period; one that began since the last ended is not.
            let is_new_period = health.standing.period.start >= alert.period_ends_at;
            match course(alert.told_lead, lead, health.margin) {
                _ if is_new_period => clear(alert).await?,
                Course::Cleared => clear(alert).await?,
                Course::Unchanged if alert.period_ends_at == period_ends_at => current = Some((alert, false)),
                Course::Unchanged => current = Some((Model { period_ends_at, ..alert }, true)),
                Course::Worse => {
                    current = Some((
                        Model { level: alert.level + 1, told_lead: lead, period_ends_at, ..alert },
                        true,
                    ));
                }
            }
        }
        if current.is_none() && health.is_ahead() {
            current = Some((begin(write, &health).await?, true));
        }
        if let Some((alert, is_unsaved)) = current {
            if is_unsaved {
                write.save(alert.clone()).await?;
            }
            if health.is_ahead() {
                standing.push((alert, health));
            }
        }
    }
    // What is left has no funds in force any more. A slow clock must not take that for an end.
    for alert in open.into_values().filter(|alert| alert.began_at <= write.now) {
        clear(alert).await?;
    }
    Ok(standing)
}

async fn begin(write: &Write, health: &Health) -> Result<Model> {
    Ok(Model {
        centre_id: write.centre.id,
        id: AlertId(write.next_id("alerts").await?),
        account_id: health.account.id,
        currency: health.standing.currency.clone(),
        kind: PACE.into(),
        span: health.standing.span,
        began_at: write.now,
        period_ends_at: health.standing.period.end,
        level: 1,
        told_lead: health.standing.lead(),
        cleared_at: None,
    })
}

/// For each person, the positions in `standing` of the alerts that they should hear of and have not.
async fn untold(read: &Read, standing: &[(Model, Health)]) -> Result<BTreeMap<PersonId, Vec<usize>>> {
    let query = sql!(
        "SELECT l.id, m.person_id FROM alerts l
         JOIN accounts a ON a.centre_id = l.centre_id AND a.id = l.account_id
         JOIN members m ON m.centre_id = a.centre_id AND m.project_id = a.project_id
         WHERE l.centre_id = ? AND l.id IN ? AND NOT EXISTS (
             SELECT 1 FROM alert_notices n JOIN outbox o ON o.centre_id = n.centre_id AND o.id = n.mail_id
             WHERE n.centre_id = l.centre_id AND n.alert_id = l.id AND n.level = l.level AND o.person_id = m.person_id
             AND (o.state <> ? OR o.next_attempt_at > ?))
         ORDER BY a.name_key, l.id",
        read.centre.id,
        Sql::ids(standing.iter().map(|(alert, _)| alert.id)), outbox::State::Failed, read.now
    );
    let candidates: Vec<(AlertId, PersonId)> = query.values(read.db()).await?;
    let actors = people::actors(read, candidates.iter().map(|(_, person)| *person)).await?;
    let positions: HashMap<AlertId, usize> =
        standing.iter().enumerate().map(|(index, (alert, _))| (alert.id, index)).collect();
    let mut untold: BTreeMap<PersonId, Vec<usize>> = BTreeMap::new();
    for (alert, person) in candidates {
        let account = Target::Account(standing[positions[&alert]].0.account_id);
        if actors.get(&person).is_some_and(|actor| actor.may(Action::ReceiveAlerts, account)) {
            untold.entry(person).or_default().push(positions[&alert]);
        }
    }
    Ok(untold)
}

/// Whether all that a mail tells of still stands as told, and is still its reader's business.
pub(crate) async fn is_still_due(read: &Read, mail: MailId, person: PersonId) -> Result<bool> {
    let query = sql!(
        "SELECT l.account_id, l.cleared_at IS NULL AND l.level = n.level FROM alert_notices n
         JOIN alerts l ON l.centre_id = n.centre_id AND l.id = n.alert_id WHERE n.centre_id = ? AND n.mail_id = ?",
        read.centre.id,
        mail
    );
    let told: Vec<(AccountId, bool)> = query.values(read.db()).await?;
    let actor = people::actors(read, [person]).await?.remove(&person).unwrap_or_default();
    Ok(told
        .into_iter()
        .all(|(account, stands)| stands && actor.may(Action::ReceiveAlerts, Target::Account(account))))
}

/// The mail will not go, so what still stands of it is told again at the next review.
pub(crate) async fn forget_notices(write: &Write, mail: MailId) -> Result<()> {
    let delete = sql!("DELETE FROM alert_notices WHERE centre_id = ? AND mail_id = ?", write.centre.id, mail);
    delete.run(write.db()).await.map(drop)
}
