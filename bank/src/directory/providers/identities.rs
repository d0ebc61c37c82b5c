//! Who a provider's subject is. After the first sign-in, only the issuer and subject count.

use bursar_domain::{Email, PersonId, Title};
use bursar_macros::boxed;

use crate::store::entities::identity;
use crate::{Read, Result, Write};

/// What a provider has said of someone, once its token has been verified.
#[derive(Debug, Clone, Default)]
pub struct Claims {
    pub subject: String,
    /// The value of the claim that the admin named.
    pub named: Option<String>,
    pub full_name: Option<Title>,
    pub email: Option<Email>,
    pub is_email_verified: bool,
}

impl Claims {
    pub(crate) fn verified_email(&self) -> Option<Email> {
        self.email.clone().filter(|_| self.is_email_verified)
    }
}

/// Whether the person has signed in through any provider.
#[boxed]
pub(crate) async fn is_known(read: &Read, person: PersonId) -> Result<bool> {
    read.select::<identity::Entity>().where_eq(identity::Column::PersonId, person).exists().await
}

/// Whether the person must sign in through a provider.
#[boxed]
pub(crate) async fn is_bound_to_provider(read: &Read, person: PersonId) -> Result<bool> {
    let query =
        "SELECT 1 FROM identities i JOIN providers v ON v.centre_id = i.centre_id AND v.issuer = i.issuer
        WHERE i.centre_id = ? AND i.person_id = ? AND v.is_required";
    sql!(query, read.centre.id, person).exists(read.db()).await
}

#[boxed]
pub(crate) async fn forget(write: &Write, person: PersonId) -> Result<()> {
    write.delete::<identity::Entity>().where_eq(identity::Column::PersonId, person).run().await.map(drop)
}
