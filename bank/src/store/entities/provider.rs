//! An OpenID Connect identity provider.

use bursar_domain::CentreId;
use sea_orm::entity::prelude::*;

/// Its `Debug` is the derive's demand alone: never log one.
#[derive(Debug, Clone, PartialEq, Eq, DeriveEntityModel)]
#[sea_orm(table_name = "providers")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub centre_id: CentreId,
    /// Its part of the callback's address.
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: String,
    pub label: String,
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    /// Besides `openid`, parted by spaces.
    pub scopes: String,
    /// What ties a first sign-in to a person. With none, only an invitation does.
    pub claim: Option<String>,
    pub claim_is: ClaimIs,
    /// The claim must end in `@` and this, which is cut off a username.
    pub claim_domain: Option<String>,
    pub admits_newcomers: bool,
    /// Those who have signed in through it get no mailed links.
    pub is_required: bool,
    /// The operator named its issuer, so it may be fetched from a private address.
    pub may_be_private: bool,
}

complete_entity!(in centre);

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    sea_orm::DeriveValueType,
    serde::Deserialize,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[sea_orm(value_type = "String")]
pub enum ClaimIs {
    Username,
    Email,
}
