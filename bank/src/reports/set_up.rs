//! How far a centre has been set up, and what waits for an admin.

use bursar_macros::use_case;

use super::scheduler_set_up;
use crate::directory::accounts::UNASSIGNED;
use crate::store::long_changes;
use crate::workflows::alerts;
use crate::{Error, MailState, Read, Result};

#[derive(Debug, Clone, sea_orm::FromQueryResult)]
pub struct Progress {
    pub has_cluster: bool,
    pub has_runs: bool,
    pub has_project: bool,
    pub has_funds: bool,
    pub has_provider: bool,
    pub has_scheduler_token: bool,
    pub accounts_to_review: i64,
    pub unconfirmed_people: i64,
    /// Open projects whose PI has been removed.
    pub leaderless_projects: i64,
    /// Open projects that have never had a PI.
    pub projects_awaiting_pi: i64,
    pub waiting_mail: i64,
    pub failed_mail: i64,
    pub lost_holds: i64,
    /// These accounts ran jobs this quarter, and have no current allocation.
    pub unfunded_accounts: i64,
    pub undecided_reservations: i64,
    pub snapshot_alerts: i64,
    /// These movements are dated in the future, because the clock was ahead when they were made.
    pub future_movements: i64,
    #[sea_orm(skip)]
    pub silent_clusters: i64,
    /// Recent jobs have had these types of GPU, which have no price of their own.
    #[sea_orm(skip)]
    pub unpriced_gpu_types: i64,
    /// The set-up of these clusters' schedulers has a fault.
    #[sea_orm(skip)]
    pub faulty_clusters: Vec<String>,
    /// This says which long change is under way, if one is.
    #[sea_orm(skip)]
    pub unfinished_change: Option<&'static str>,
}

#[use_case]
pub async fn progress(read: &Read) -> Result<Progress> {
    read.require_admin()?;
    let query = sql!(
        "SELECT EXISTS (SELECT 1 FROM clusters WHERE centre_id = c.id) AS has_cluster,
            EXISTS (SELECT 1 FROM runs WHERE centre_id = c.id) AS has_runs,
            EXISTS (SELECT 1 FROM projects WHERE centre_id = c.id) AS has_project,
            EXISTS (SELECT 1 FROM allocations WHERE centre_id = c.id) AS has_funds,
            EXISTS (SELECT 1 FROM providers WHERE centre_id = c.id) AS has_provider,
            EXISTS (SELECT 1 FROM credentials WHERE centre_id = c.id AND kind = 'scheduler') AS has_scheduler_token,
            (SELECT COUNT(*) FROM accounts WHERE centre_id = c.id AND needs_review AND name_key <> ?) AS accounts_to_review,
            (SELECT COUNT(*) FROM people WHERE centre_id = c.id AND sponsor_id > 0 AND NOT is_removed) AS unconfirmed_people,
            (SELECT COUNT(*) FROM people p JOIN members m ON m.centre_id = p.centre_id AND m.person_id = p.id
                JOIN accounts a ON a.centre_id = m.centre_id AND a.project_id = m.project_id
                JOIN projects j ON j.centre_id = m.centre_id AND j.id = m.project_id
                WHERE p.centre_id = c.id AND p.is_removed = TRUE AND NOT (a.is_closed OR a.is_high_priority OR j.is_personal)) AS leaderless_projects,
            (SELECT COUNT(*) FROM accounts a WHERE a.centre_id = c.id AND a.project_id + 0 > 0 AND NOT (a.is_closed OR a.is_high_priority)
                AND NOT EXISTS (SELECT 1 FROM members m WHERE m.centre_id = a.centre_id AND m.project_id = a.project_id AND m.role = 'pi'))
                AS projects_awaiting_pi,
            (SELECT COUNT(*) FROM outbox WHERE centre_id = c.id AND state = ?) AS waiting_mail,
            (SELECT COUNT(*) FROM outbox WHERE centre_id = c.id AND state = ?) AS failed_mail,
            (SELECT COUNT(*) FROM accounts a WHERE a.centre_id = c.id
                AND a.id NOT IN (SELECT account_id FROM allocations WHERE centre_id = ? AND starts_at <= ? AND ends_at > ? AND amount > 0)
                AND NOT a.is_high_priority AND EXISTS (
                    SELECT 1 FROM usage_days u WHERE u.centre_id = a.centre_id AND u.account_id = a.id AND u.starts_at >= ?)) AS unfunded_accounts,
            (SELECT COUNT(DISTINCT job_id) FROM holds WHERE centre_id = c.id AND is_lost) AS lost_holds,
            (SELECT COUNT(*) FROM reservations WHERE centre_id = c.id AND state = 'asked') AS undecided_reservations,
            (SELECT COUNT(*) FROM alerts WHERE centre_id = c.id AND account_id IS NULL AND cleared_at IS NULL
                AND kind IN ('no-snapshots', 'missing-directories')) AS snapshot_alerts,
            (SELECT COUNT(*) FROM movements WHERE centre_id = c.id AND effective_at > c.closed_through + 86400) AS future_movements
         FROM centres c WHERE c.id = ?",
        UNASSIGNED,
        MailState::Waiting,
        MailState::Failed,
 read.centre.id, read.now, read.now, read.calendar().quarter(read.calendar().quarter_of(read.now)).start,
        read.centre.id
    );
    let progress =
        query.rows(read.db()).await?.pop().ok_or_else(|| Error::no_such("centre", &read.centre.slug))?;
    let silent = alerts::silent_clusters(read, read.now).await?;
    Ok(Progress {
        silent_clusters: bursar_domain::signed(silent.len()),
        unpriced_gpu_types: super::gpus::unpriced_types(read).await?,
        faulty_clusters: scheduler_set_up::faulty_clusters(read).await?,
        unfinished_change: long_changes::latest(read).await?.map(|change| change.kind.in_words()),
        ..progress
    })
}
