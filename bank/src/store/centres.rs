//! The centre in which a transaction runs.

use bursar_domain::billing::{JournalColumn, Prices};
use bursar_domain::books::recurring::Rule;
use bursar_domain::requests::PURPOSES;
use bursar_domain::{Calendar, CentreId, Colour, Instant, Policy, Share};
use bursar_macros::boxed;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder};

use super::db::to_json;
use crate::store::db::from_json;
use crate::store::entities::centre;
use crate::{Error, Result, Write};

#[derive(Debug, Clone)]
pub struct Centre {
    pub id: CentreId,
    pub slug: String,
    pub name: String,
    pub calendar: Calendar,
    pub pace_margin: Share,
    pub policy: Policy,
    /// The purposes that requests may have, besides those that every centre has.
    pub(crate) purposes: Vec<String>,
    pub holds_mail: bool,
    pub is_suspended: bool,
    pub branding: Branding,
    pub billing: BillingSettings,
    /// Charges from before this need no invoice.
    pub invoices_from: Option<Instant>,
    pub(crate) recurring: Vec<Rule>,
    /// No membership ends before this, so most transactions need not look for one that has.
    pub(crate) next_departure_at: Option<Instant>,
    /// The latest time at which it was written to, to within an hour. Boundaries up to it count as passed.
    pub(crate) closed_through: Instant,
    /// The id of the last run that is in a pack.
    pub(crate) packed_through: i64,
    /// How often stored runs have been changed or deleted.
    pub(crate) run_revisions: i64,
}

/// How a centre presents itself on pages, emails and invoices.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Branding {
    pub colour: Option<Colour>,
    pub help_url: Option<String>,
    pub contact: Option<String>,
    /// The logo's address includes this, so that a browser may keep the file for good.
    pub logo_hash: Option<String>,
}

/// How a centre bills for its time.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct BillingSettings {
    pub prices: Prices,
    /// The regular expression that a whole fund code must match.
    pub code_pattern: Option<String>,
    /// People who enter a code are shown this one, since few can read a pattern.
    pub code_example: Option<String>,
    /// The fund codes that a PI enters need an officer's approval.
    pub approves_codes: bool,
    pub address: Option<String>,
    pub terms: Option<String>,
    /// The account that the journal credits.
    pub revenue_account: Option<String>,
    /// With no columns, the journal has the usual ones.
    pub journal: Vec<JournalColumn>,
}

impl Centre {
    /// Whether any project can pay as it goes.
    pub fn has_prices(&self) -> bool {
        !self.billing.prices.all().is_empty()
    }

    pub fn has_recurring(&self) -> bool {
        self.rules().next().is_some()
    }

    /// The recurring rules that have not been removed.
    pub(crate) fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.recurring.iter().filter(|rule| !rule.versions.is_empty())
    }

    pub fn all_purposes(&self) -> impl Iterator<Item = &str> {
        PURPOSES.into_iter().chain(self.purposes.iter().map(String::as_str))
    }
}

impl TryFrom<centre::Model> for Centre {
    type Error = Error;

    fn try_from(row: centre::Model) -> Result<Self> {
        Ok(Self {
            id: row.id,
            slug: row.slug,
            name: row.name,
            calendar: Calendar::in_zone(&row.time_zone).map_err(Error::internal)?,
            pace_margin: row.pace_margin,
            policy: from_json(&row.policy)?,
            purposes: from_json(&row.purposes)?,
            holds_mail: row.holds_mail,
            is_suspended: row.is_suspended,
            branding: from_json(&row.branding)?,
            billing: from_json(&row.billing)?,
            invoices_from: row.invoices_from,
            next_departure_at: row.next_departure_at,
            recurring: from_json(&row.recurring)?,
            closed_through: row.closed_through,
            packed_through: row.packed_through,
            run_revisions: row.run_revisions,
        })
    }
}

pub(crate) async fn all(db: &impl ConnectionTrait) -> Result<Vec<Centre>> {
    let rows = centre::Entity::find().order_by_asc(centre::Column::Slug).all(db).await?;
    rows.into_iter().map(Centre::try_from).collect()
}

pub(crate) async fn find(db: &impl ConnectionTrait, slug: &str) -> Result<Option<Centre>> {
    row_of(db, slug).await?.map(Centre::try_from).transpose()
}

pub(crate) async fn row_of(db: &impl ConnectionTrait, slug: &str) -> Result<Option<centre::Model>> {
    Ok(centre::Entity::find().filter(centre::Column::Slug.eq(slug)).one(db).await?)
}

#[boxed]
pub(crate) async fn note_closed(write: &Write) -> Result<()> {
    write
        .update::<centre::Entity>()
        .set(centre::Column::ClosedThrough, write.close_until())
        .run()
        .await
        .map(drop)
}

/// Stores what the centre has set for billing and recurring allocations, and makes the rest of the write go by it.
#[boxed]
pub(crate) async fn save_funding_terms(write: &mut Write, centre: Centre) -> Result<()> {
    let update = write.update::<centre::Entity>().set(centre::Column::Billing, to_json(&centre.billing)?);
    let update = update.set(centre::Column::Recurring, to_json(&centre.recurring)?);
    update.set(centre::Column::InvoicesFrom, centre.invoices_from).run().await?;
    write.set_centre(centre);
    Ok(())
}
