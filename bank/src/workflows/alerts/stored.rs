//! Begins, raises and clears the stored alerts, from what an evaluation has found.

use std::collections::HashMap;

use bursar_domain::alerts::{Kind, MARKEDLY_WORSE_POINTS, Sign};
use bursar_domain::{AlertId, Instant};
use bursar_macros::boxed;
use sea_orm::ColumnTrait;

use super::Finding;
use crate::store::entities::alert;
use crate::{Result, Write};

pub(crate) type Alert = alert::Model;

/// Returns the alerts that are active and worth an email.
#[boxed]
pub(crate) async fn update_stored<'a>(
    write: &Write,
    evaluated_at: Instant,
    findings: &'a [Finding],
) -> Result<Vec<(Alert, &'a Finding)>> {
    let (centre, now) = (write.centre.id, write.now);
    let lately = now.plus_seconds(-Kind::Low.resumes_within_seconds());
    // With a union, unlike with OR, each half can use the index on `cleared_at`.
    let query = "SELECT * FROM alerts WHERE centre_id = ? AND cleared_at IS NULL
        UNION ALL SELECT * FROM alerts WHERE centre_id = ? AND cleared_at > ? ORDER BY id";
    let rows: Vec<Alert> = sql!(query, centre, centre, lately).rows(write.db()).await?;
    // Another server has evaluated since, or this one's clock is slow. A time that is days ahead came from a clock
    // that jumped.
    let is_later = |at: Instant| (1..=Instant::DAY_SECONDS).contains(&at.seconds_since(evaluated_at));
    if rows.iter().any(|alert| is_later(alert.cleared_at.unwrap_or(alert.raised_at))) {
        return Ok(Vec::new());
    }
    let mut latest: HashMap<String, Alert> =
        rows.into_iter().map(|alert| (alert.topic.clone(), alert)).collect();
    let first_new_id = write.next_id::<alert::Entity>().await?;
    let (mut changed, mut active, mut next_id) = (Vec::new(), Vec::new(), first_new_id);
    for finding in findings {
        let (topic, period) = (finding.topic(), finding.period());
        let (stored, granted) =
            (latest.remove(&topic), finding.health.as_ref().map(|health| health.standing.granted));
        // An extended grant is the same period; one that began since the last ended is not.
        let continues = |alert: &&Alert| {
            let resumes = |cleared: Instant| {
                finding.is_active() && now.seconds_since(cleared) < finding.kind.resumes_within_seconds()
            };
            let is_new_alert = match finding.kind {
                Kind::Ending | Kind::QuotaEnding => period.end != alert.period_ends_at,
                // The account was given more, and is short again.
                Kind::Empty | Kind::Low | Kind::Forecast => {
                    finding.is_active()
                        && granted
                            .zip(alert.granted)
                            .is_some_and(|(now, then)| now.steps() / 21 > then.steps() / 20)
                }
                _ => false,
            };
            !is_new_alert && period.start < alert.period_ends_at && alert.cleared_at.is_none_or(resumes)
        };
        let current = stored.as_ref().filter(continues).map(|alert| Alert {
            period_ends_at: period.end,
            raised_at: alert.raised_at.min(now),
            is_lingering: !finding.is_active(),
            cleared_at: None,
            ..alert.clone()
        });
        if current.is_none() {
            changed.extend(
                stored
                    .iter()
                    .filter(|alert| alert.cleared_at.is_none())
                    .map(|alert| Alert { cleared_at: Some(now), ..alert.clone() }),
            );
        }
        let health = finding.health.as_ref().map(|health| &health.standing);
        let (used, elapsed) = (health.map(|standing| standing.used), health.map(|standing| standing.elapsed));
        let alert = match (current, finding.sign) {
            (Some(alert), Sign::Active(severity))
                if finding.kind.is_markedly_worse(alert.severity, severity) =>
            {
                Alert { level: alert.level + 1, raised_at: now, severity, used, elapsed, ..alert }
            }
            (Some(alert), _) => alert,
            (None, Sign::Lingers) => continue,
            (None, Sign::Active(severity)) => Alert {
                centre_id: centre,
                id: AlertId(next_id),
                topic,
                kind: finding.kind,
                account_id: finding.account.as_ref().map(|account| account.id),
                person_id: finding.person.as_ref().map(|(person, _)| *person),
                span: health.map(|standing| standing.span),
                began_at: now,
                period_ends_at: period.end,
                granted,
                level: 1,
                raised_at: now,
                severity,
                used,
                elapsed,
                is_lingering: false,
                cleared_at: None,
            },
        };
        next_id = next_id.max(alert.id.0 + 1);
        changed.extend((stored.as_ref() != Some(&alert)).then(|| alert.clone()));
        active.extend((finding.is_active() && !finding.is_quiet).then_some((alert, finding)));
    }
    let over = latest.into_values().filter(|alert| alert.cleared_at.is_none());
    changed.extend(over.map(|alert| Alert { cleared_at: Some(now), ..alert }));
    let cleared = changed.iter().filter(|alert| alert.cleared_at.is_some()).count();
    tracing::debug!(begun = next_id - first_new_id, cleared, active = active.len(), "evaluated the alerts");
    write.save_all(changed).await?;
    Ok(active)
}

/// Undoes what evaluations did under a clock that was ahead, so that each alert is sent once, at its true time.
#[boxed]
pub(crate) async fn undo_future_changes(write: &Write) -> Result<()> {
    let (centre, now) = (write.centre.id, write.now);
    let notices = "DELETE FROM alert_notices WHERE centre_id = ? AND EXISTS (
        SELECT 1 FROM alerts l WHERE l.centre_id = alert_notices.centre_id AND l.id = alert_notices.alert_id
        AND (l.began_at > ? OR (l.raised_at > ? AND l.level = alert_notices.level)))";
    sql!(notices, centre, now, now).run(write.db()).await?;
    write.delete::<alert::Entity>().filter(alert::Column::BeganAt.gt(now)).run().await?;
    let lower = "UPDATE alerts SET raised_at = began_at, level = level - 1,
        severity = severity - CASE WHEN kind = ? THEN ? ELSE 1 END WHERE centre_id = ? AND raised_at > ?";
    sql!(lower, Kind::Pace, MARKEDLY_WORSE_POINTS, centre, now).run(write.db()).await?;
    // An alert stays cleared only if another has taken its place since.
    let reopen = "UPDATE alerts SET cleared_at = (
        SELECT MIN(l.began_at) FROM alerts l WHERE l.centre_id = alerts.centre_id AND l.id > alerts.id AND l.topic = alerts.topic)
        WHERE centre_id = ? AND cleared_at > ?";
    sql!(reopen, centre, now).run(write.db()).await.map(drop)
}
