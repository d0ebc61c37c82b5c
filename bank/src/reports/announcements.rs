//! The list of announcements.

use std::collections::HashMap;

use bursar_macros::use_case;
use jiff::civil::Date;

use crate::directory::clusters;
use crate::tables::{Report, Row};
use crate::workflows::announcements;
use crate::{Audience, Read, Result};

/// An announcement.
#[derive(Row)]
pub struct AnnouncementRow {
    #[row("Title")]
    pub title: String,
    #[row("Number")]
    pub announcement: i64,
    #[row("For")]
    pub audience: Audience,
    #[row("Cluster")]
    pub cluster: Option<String>,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Date,
    #[row("By email too")]
    pub email: bool,
    /// This is null until the announcement has been sent.
    #[row("Emails written")]
    pub emails: Option<i64>,
    #[row("Text", prose)]
    pub text: String,
}

#[use_case]
pub async fn list(read: &Read) -> Result<Report<AnnouncementRow>> {
    let (all, clusters) = (announcements::all(read).await?, clusters::all(read).await?);
    let counts = "SELECT announcement_id, COUNT(mail_id) FROM announcement_readers WHERE centre_id = ? GROUP BY announcement_id";
    let counts: HashMap<i64, i64> =
        sql!(counts, read.centre.id).values(read.db()).await?.into_iter().collect();
    let mut report = Report::new("Announcements", read.calendar());
    for own in all {
        report.rows.push(AnnouncementRow {
            title: own.title,
            announcement: own.id,
            audience: own.audience,
            cluster: clusters
                .iter()
                .find(|each| Some(each.id) == own.cluster_id)
                .map(|each| each.name.clone()),
            from: read.calendar().day_of(own.starts_at),
            through: read.calendar().last_day_before(own.ends_at),
            email: own.is_emailed,
            emails: own.is_sent.then(|| counts.get(&own.id).copied().unwrap_or(0)),
            text: own.text,
        });
    }
    Ok(report)
}
