//! The background task that begins and clears alerts, and writes their emails.

use bursar_domain::Instant;
use bursar_macros::use_case;

use crate::workflows::alerts::{self, Digest, Finding};
use crate::workflows::delivery;
use crate::workflows::outbox::Message;
use crate::{Result, Write};

/// The findings are those of the whole centre, at an instant a moment ago. It is safe to repeat. Returns the number of
/// emails that it wrote.
#[use_case]
pub async fn evaluate(
    write: &Write,
    (surveyed_at, findings): (Instant, &[Finding]),
    compose: impl Fn(&Digest<'_>) -> Message + Send + Sync,
) -> Result<i64> {
    write.require_admin()?;
    let standing = alerts::update_stored(write, surveyed_at, findings).await?;
    delivery::withdraw_outdated(write).await?;
    alerts::notify(write, &standing, compose).await
}
