//! Keeps tower-sessions' records in the bank.

use async_trait::async_trait;
use bursar_bank::Bank;
use bursar_bank::store::sessions::{self, Session};
use bursar_domain::Instant;
use time::OffsetDateTime;
use tower_sessions::cookie::SameSite;
use tower_sessions::session::{Id, Record};
use tower_sessions::session_store::{Error, Result};
use tower_sessions::{Expiry, SessionManagerLayer, SessionStore};

use crate::portal::Portal;

pub(crate) const SESSION_DAYS: i64 = 14;

pub(crate) fn layer(portal: &Portal) -> SessionManagerLayer<Store> {
    // Cookies ignore ports, so a demo must not replace the cookie of a real portal on its host.
    let name = if portal.demo.is_some() { "bursar_demo" } else { "bursar" };
    SessionManagerLayer::new(Store(portal.bank.clone()))
        .with_name(name)
        // Strict would drop the cookie when someone follows a link in a mail.
        .with_same_site(SameSite::Lax)
        .with_secure(portal.public_url.is_https())
        .with_expiry(Expiry::OnInactivity(time::Duration::days(SESSION_DAYS)))
}

#[derive(Clone)]
pub(crate) struct Store(Bank);

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Store")
    }
}

fn failed(cause: impl ToString) -> Error {
    Error::Backend(cause.to_string())
}

fn stored(record: &Record) -> Result<Session> {
    Ok(Session {
        data: serde_json::to_string(&record.data).map_err(failed)?,
        expires_at: Instant::from_unix(record.expiry_date.unix_timestamp()).map_err(failed)?,
    })
}

#[async_trait]
impl SessionStore for Store {
    async fn create(&self, record: &mut Record) -> Result<()> {
        sessions::create(&self.0, &record.id.to_string(), stored(record)?).await.map_err(failed)
    }

    async fn save(&self, record: &Record) -> Result<()> {
        sessions::update(&self.0, &record.id.to_string(), stored(record)?).await.map_err(failed)
    }

    async fn load(&self, id: &Id) -> Result<Option<Record>> {
        let Some(session) = sessions::load(&self.0, &id.to_string()).await.map_err(failed)? else {
            return Ok(None);
        };
        Ok(Some(Record {
            id: *id,
            data: serde_json::from_str(&session.data).map_err(failed)?,
            expiry_date: OffsetDateTime::from_unix_timestamp(session.expires_at.unix()).map_err(failed)?,
        }))
    }

    async fn delete(&self, id: &Id) -> Result<()> {
        sessions::delete(&self.0, &id.to_string()).await.map_err(failed)
    }
}
