//! Summaries and saved views that people have asked to be mailed.

use std::collections::HashMap;

use bursar_domain::access::Role;
use bursar_domain::{Amount, Instant, Month, Period, PersonId, Usage};
use bursar_macros::use_case;
use sea_orm::ColumnTrait;

use crate::books::usage::{self, Spender};
use crate::directory::accounts::{self, Account, Holder};
use crate::directory::departments;
use crate::directory::people::{self, Cadence};
use crate::store::entities::{mailing, saved_view};
use crate::workflows::outbox::{self, Message, VisibleAccounts};
use crate::{MailPurpose, Read, Result, Write, reports};

#[derive(Debug, Clone)]
pub struct Due {
    pub person: PersonId,
    pub kind: MailingKind,
    at: Instant,
}

#[derive(Debug, Clone)]
pub enum MailingKind {
    /// A summary of one month, or of the three of a quarter.
    Summary(Vec<Month>),
    View {
        name: String,
        query: String,
    },
}

impl MailingKind {
    fn topic(&self) -> String {
        match self {
            Self::Summary(months) => format!("summary of {}", months.len()),
            Self::View { name, .. } => format!("view {name}"),
        }
    }
}

/// The mailings whose time has come round since they were last mailed.
#[use_case]
pub async fn due(read: &Read) -> Result<Vec<Due>> {
    read.require_admin()?;
    let mut all = Vec::new();
    for (person, own) in people::all_preferences(read).await? {
        for (is_wanted, cadence, count) in
            [(own.monthly_summary, Cadence::Monthly, 1), (own.quarterly_summary, Cadence::Quarterly, 3)]
        {
            if let Some(at) = cadence.last_due(read).filter(|_| is_wanted) {
                all.push(Due {
                    person,
                    kind: MailingKind::Summary(
                        (-count..0).map(|ago| read.calendar().month_of(at).plus(ago)).collect(),
                    ),
                    at,
                });
            }
        }
    }
    let views = read.select::<saved_view::Entity>().filter(saved_view::Column::Mailed.ne(Cadence::Never));
    let columns = [
        saved_view::Column::PersonId,
        saved_view::Column::Name,
        saved_view::Column::Query,
        saved_view::Column::Mailed,
    ];
    for (person, name, query, cadence) in views.values::<(PersonId, String, String, Cadence)>(columns).await?
    {
        all.extend(cadence.last_due(read).map(|at| Due {
            person,
            kind: MailingKind::View { name, query },
            at,
        }));
    }
    let done = read.select::<mailing::Entity>().all().await?;
    let done: HashMap<_, _> = done.into_iter().map(|row| ((row.person_id, row.topic), row.due_at)).collect();
    all.retain(|due| done.get(&(due.person, due.kind.topic())) < Some(&due.at));
    all.sort_by_key(|due| (due.person, due.kind.topic()));
    Ok(all)
}

/// A message comes with what its reader could see when it was written. With none, there was nothing to tell. Returns
/// whether it wrote a mail, which it does not if another server has.
#[use_case]
pub async fn post(write: &Write, due: &Due, message: Option<(Message, VisibleAccounts)>) -> Result<bool> {
    write.require_admin()?;
    let topic = due.kind.topic();
    let last = write.select::<mailing::Entity>().where_eq(mailing::Column::PersonId, due.person);
    let last = last.where_eq(mailing::Column::Topic, &topic).one().await?;
    if last.as_ref().is_some_and(|last| last.due_at >= due.at) {
        return Ok(false);
    }
    let purpose =
        if matches!(due.kind, MailingKind::Summary(_)) { MailPurpose::Summary } else { MailPurpose::View };
    let mail = match message {
        Some((message, scope)) => {
            outbox::enqueue_all(write, purpose, vec![(due.person, message, Some(&scope))]).await?.pop()
        }
        None => None,
    };
    let mail_id = mail.or(last.and_then(|last| last.mail_id));
    let row =
        mailing::Model { centre_id: write.centre.id, person_id: due.person, topic, due_at: due.at, mail_id };
    write.save(row).await.map(|()| mail.is_some())
}

/// One project's or department's part of a summary.
pub struct SummarySection {
    pub account: Account,
    pub used: Usage,
    /// The part of its allocations that falls to the months.
    pub allocated: Amount,
    /// A project's users, or a department's accounts.
    pub spenders: Vec<Spender>,
}

/// Summarises the projects that the actor is on and the departments that they look after, where there are funds or jobs.
#[use_case]
pub async fn summary(read: &Read, months: &[Month]) -> Result<Vec<SummarySection>> {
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
        let totals = match is_department {
            true => {
                usage::totals_below(read, &departments::ever_below(read, &account).await?, period).await?
            }
            false => {
                usage::totals(
                    read,
                    &accounts::scope_over(&accounts::with_siblings(read, &account).await?),
                    period,
                    usage::Grouping::USER,
                )
                .await?
            }
        };
        let spenders = usage::ranked(
            totals
                .iter()
                .map(|total| (if is_department { &total.account } else { &total.user }, total.usage)),
        )?;
        let quarter = reports::usage::quarter_summary(read, &account, months[0].quarter()).await?;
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
        all.extend((used.runs > 0 || allocated > Amount::ZERO).then_some(SummarySection {
            account,
            used,
            allocated,
            spenders,
        }));
    }
    Ok(all)
}
