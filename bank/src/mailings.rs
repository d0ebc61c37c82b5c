//! Summaries and saved views that people have asked to be mailed.

use std::collections::HashMap;

use bursar_domain::access::Role;
use bursar_domain::{Amount, Currency, Instant, Month, Period, PersonId, Usage};

use crate::accounts::{self, Account, Holder};
use crate::outbox::{self, Letter, Purpose, Sight};
use crate::people::{self, Cadence};
use crate::usage::{self, Spender};
use crate::{Read, Result, Write, departments};

#[derive(Debug, Clone)]
pub struct Due {
    pub person: PersonId,
    pub what: What,
    at: Instant,
}

#[derive(Debug, Clone)]
pub enum What {
    /// Of these months, which are one or a quarter.
    Summary(Vec<Month>),
    View {
        name: String,
        query: String,
    },
}

impl What {
    fn topic(&self) -> String {
        match self {
            Self::Summary(months) => format!("summary of {}", months.len()),
            Self::View { name, .. } => format!("view {name}"),
        }
    }
}

/// Those whose time has come round since they were last mailed.
pub async fn due(read: &Read) -> Result<Vec<Due>> {
    read.require_admin()?;
    let (centre, mut all) = (read.centre.id, Vec::new());
    for (person, own) in people::all_preferences(read).await? {
        for (is_wanted, cadence, count) in
            [(own.monthly_summary, Cadence::Monthly, 1), (own.quarterly_summary, Cadence::Quarterly, 3)]
        {
            if let Some(at) = cadence.last_due(read).filter(|_| is_wanted) {
                all.push(Due {
                    person,
                    what: What::Summary(
                        (-count..0).map(|ago| read.calendar().month_of(at).plus(ago)).collect(),
                    ),
                    at,
                });
            }
        }
    }
    let views = sql!(
        "SELECT person_id, name, query, mailed FROM saved_views WHERE centre_id = ? AND mailed <> ?",
        centre,
        Cadence::Never
    );
    for (person, name, query, cadence) in
        views.values::<(PersonId, String, String, Cadence)>(read.db()).await?
    {
        all.extend(cadence.last_due(read).map(|at| Due { person, what: What::View { name, query }, at }));
    }
    let done = sql!("SELECT person_id, topic, due_at FROM mailings WHERE centre_id = ?", centre)
        .values::<(PersonId, String, Instant)>(read.db())
        .await?;
    let done: HashMap<_, _> = done.into_iter().map(|(person, topic, at)| ((person, topic), at)).collect();
    all.retain(|due| done.get(&(due.person, due.what.topic())) < Some(&due.at));
    all.sort_by_key(|due| (due.person, due.what.topic()));
    Ok(all)
}

/// A letter comes with what its reader could see when it was written. With none, there was nothing to tell. Returns
/// whether it wrote a mail, which it does not if another server has.
pub async fn post(write: &Write, due: &Due, letter: Option<(Letter, Sight)>) -> Result<bool> {
    write.require_admin()?;
    let upsert = "INSERT INTO mailings AS m (centre_id, person_id, topic, due_at) VALUES (?, ?, ?, ?)
        ON CONFLICT (centre_id, person_id, topic) DO UPDATE SET due_at = excluded.due_at WHERE m.due_at < excluded.due_at";
    let is_first =
        sql!(upsert, write.centre.id, due.person, due.what.topic(), due.at).run(write.db()).await? == 1;
    let Some((letter, scope)) = letter.filter(|_| is_first) else { return Ok(false) };
    let purpose = if matches!(due.what, What::Summary(_)) { Purpose::Summary } else { Purpose::View };
    let mail = outbox::enqueue_all(write, purpose, vec![(due.person, letter)], Some(&scope)).await?[0];
    let update = "UPDATE mailings SET mail_id = ? WHERE centre_id = ? AND person_id = ? AND topic = ?";
    sql!(update, mail, write.centre.id, due.person, due.what.topic()).run(write.db()).await.map(|_| true)
}

/// One project's or department's part of a summary.
pub struct Summarised {
    pub account: Account,
    pub used: Usage,
    /// The part of its allocations that falls to the months.
    pub allocated: Amount,
    /// Users, or for a department accounts.
    pub spenders: Vec<Spender>,
}

/// Of the projects that the actor is on and the departments that they look after, where there are funds or jobs.
pub async fn summary(read: &Read, months: &[Month]) -> Result<Vec<Summarised>> {
    let (calendar, mut all) = (read.calendar(), Vec::new());
    let period =
        months.iter().map(|month| calendar.month(*month)).reduce(Period::hull).unwrap_or(Period::ALWAYS);
    for account in accounts::within(read, &read.scope()).await? {
        let (role, is_department) = (read.actor().role_on(account.id), account.holder == Holder::Department);
        let is_theirs = match is_department {
            true => matches!(role, Some(Role::Viewer | Role::Officer)),
            false => role.is_some_and(Role::is_full_member),
        };
        if account.is_high_priority || !is_theirs {
            continue;
        }
        let own = match is_department {
            true => {
                departments::below(read, &account).await?.into_iter().map(|(account, _)| account).collect()
            }
            false => accounts::with_siblings(read, &account).await?,
        };
        let totals =
            usage::by_account_and_user(read, &accounts::scope_over(&own), &Currency::su(), period).await?;
        let spenders = usage::ranked(
            totals
                .values()
                .flatten()
                .map(|total| (if is_department { &total.account } else { &total.user }, total.usage)),
        )?;
        let quarter = usage::quarter_summary(read, &account, months[0].quarter()).await?;
        let shares = quarter
            .quarter
            .months()
            .into_iter()
            .zip(quarter.allocated_by_month)
            .filter(|(month, _)| months.contains(month));
        let allocated = match months.len() {
            _ if quarter.is_recharging => Amount::ZERO,
            3 => quarter.allocated,
            _ => Amount::sum(shares.map(|(_, share)| share))?,
        };
        let used = Usage::sum(spenders.iter().map(|spender| spender.usage))?;
        all.extend((used.runs > 0 || allocated > Amount::ZERO).then_some(Summarised {
            account,
            used,
            allocated,
            spenders,
        }));
    }
    Ok(all)
}
