//! The link at the foot of a mail, which stops all of its kind and needs no sign-in.

use bursar_domain::PersonId;
use bursar_macros::use_case;

use crate::directory::people::{self, Cadence};
use crate::store::entities::{mail, saved_view};
use crate::{Error, MailPurpose, MailState, Read, Result, Write};

/// The token is a mail's number and its key.
async fn find(read: &Read, token: &str) -> Result<(PersonId, MailPurpose)> {
    let (number, key) = token.split_once('-').unwrap_or_default();
    read.select::<mail::Entity>()
        .where_eq(mail::Column::Id, number.parse::<i64>().unwrap_or(0))
        .where_eq(mail::Column::UnsubscribeKey, key)
        .values([mail::Column::PersonId, mail::Column::Purpose])
        .await?
        .pop()
        .ok_or_else(Error::no_such_page)
}

/// Returns the kind of email that the link would stop. Looking changes nothing, as mail scanners open links.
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
            write
                .update::<saved_view::Entity>()
                .where_eq(saved_view::Column::PersonId, person)
                .set(saved_view::Column::Mailed, Cadence::Never)
                .run()
                .await?;
        }
    }
    let waiting = write
        .select::<mail::Entity>()
        .where_eq(mail::Column::PersonId, person)
        .where_eq(mail::Column::Purpose, purpose)
        .where_eq(mail::Column::State, MailState::Waiting)
        .values([mail::Column::Id])
        .await?;
    super::withdraw(write, &waiting).await?;
    people::save_preferences(write, person, &wanted).await.map(|()| purpose)
}
