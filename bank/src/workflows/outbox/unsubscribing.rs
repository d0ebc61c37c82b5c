//! The link at the foot of a mail, which stops all of its kind and needs no sign-in.

use bursar_domain::PersonId;
use bursar_macros::use_case;

use crate::directory::people::{self, Cadence};
use crate::{Error, MailPurpose, MailState, Read, Result, Write};

/// The token is a mail's number and its key.
async fn find(read: &Read, token: &str) -> Result<(PersonId, MailPurpose)> {
    let (number, key) = token.split_once('-').unwrap_or_default();
    let query =
        "SELECT person_id, purpose FROM outbox WHERE centre_id = ? AND id = ? AND unsubscribe_key = ?";
    sql!(query, read.centre.id, number.parse::<i64>().unwrap_or(0), key)
        .first(read.db())
        .await?
        .ok_or_else(Error::no_such_page)
}

/// What the link would stop. Looking changes nothing, as mail scanners open links.
#[use_case]
pub async fn subscription(read: &Read, token: &str) -> Result<MailPurpose> {
    Ok(find(read, token).await?.1)
}

#[use_case]
pub async fn unsubscribe(write: &Write, token: &str) -> Result<MailPurpose> {
    let (person, purpose) = find(write, token).await?;
    let mut wanted = people::preferences_of(write, Some(person)).await?;
    match purpose {
        MailPurpose::Alert => wanted.alerts = Cadence::Never,
        MailPurpose::Summary => (wanted.monthly_summary, wanted.quarterly_summary) = (false, false),
        _ => {
            let update = "UPDATE saved_views SET mailed = ? WHERE centre_id = ? AND person_id = ?";
            sql!(update, Cadence::Never, write.centre.id, person).run(write.db()).await?;
        }
    }
    let waiting = "SELECT id FROM outbox WHERE centre_id = ? AND person_id = ? AND purpose = ? AND state = ?";
    super::withdraw(
        write,
        &sql!(waiting, write.centre.id, person, purpose, MailState::Waiting).values(write.db()).await?,
    )
    .await?;
    people::save_preferences(write, person, &wanted).await.map(|()| purpose)
}
