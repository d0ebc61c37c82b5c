//! Rate cards: one for each cluster, currency and date.

use bursar_domain::rates::Rates;
use bursar_domain::{Currency, Instant};
use bursar_macros::use_case;
use jiff::civil::Date;
use sea_orm::sea_query::{Expr, Func};

use crate::books::{rates, runs};
use crate::directory::clusters::Cluster;
use crate::directory::currencies;
use crate::store::db::{from_json, to_json};
use crate::store::entities::rate_card;
use crate::{Change, Error, Read, Result, Write};

/// The key that identifies a rate card.
#[derive(Clone)]
pub struct CardKey {
    pub cluster: Cluster,
    pub currency: Currency,
    /// A card with no first day has always held.
    pub from: Option<Date>,
}

impl CardKey {
    fn starts_at(&self, read: &Read) -> Instant {
        self.from.map_or(Instant::EARLIEST, |day| read.calendar().start_of(day))
    }

    fn name(&self) -> String {
        let since = self.from.map(|day| format!(" from {day}")).unwrap_or_default();
        format!("in {} on {}{since}", self.currency, self.cluster.name)
    }

    fn condition(&self, read: &Read) -> Expr {
        // `ExprTrait` is kept out of the file's scope, where its `min` would clash with `Ord`'s.
        use sea_orm::{ColumnTrait, ExprTrait};

        let currency = Func::lower(rate_card::Column::Currency.into_expr());
        rate_card::Column::ClusterId
            .eq(self.cluster.id)
            .and(currency.eq(Func::lower(self.currency.as_str())))
            .and(rate_card::Column::StartsAt.eq(self.starts_at(read)))
    }

    async fn stored(&self, read: &Read) -> Result<Option<Rates>> {
        let card = read.select::<rate_card::Entity>().filter(self.condition(read));
        let rates: Option<String> = card.value(rate_card::Column::Rates).await?;
        rates.map(|rates| from_json(&rates)).transpose()
    }

    async fn delete(&self, write: &Write) -> Result<()> {
        match write.delete::<rate_card::Entity>().filter(self.condition(write)).run().await? {
            0 => Err(Error::in_field("from", format!("there is no card {}", self.name()))),
            _ => Ok(()),
        }
    }
}

/// Adds or replaces a card, and prices again the runs that started since. A new code creates its currency. The card
/// takes the place of `former`, if that is given.
#[use_case]
pub async fn declare(write: &Write, key: CardKey, rates: Rates, former: Option<CardKey>) -> Result<()> {
    write.require_admin()?;
    rates.check()?;
    let key =
        CardKey { currency: currencies::find_or_create_currency(write, key.currency.clone()).await?, ..key };
    let stored = former.as_ref().unwrap_or(&key).stored(write).await?;
    let (cluster, mut since) = (&key.cluster, key.starts_at(write));
    let moved = former.filter(|former| former.name().to_lowercase() != key.name().to_lowercase());
    if moved.is_none() && stored.as_ref() == Some(&rates) {
        return Ok(());
    }
    let mut change = Change::to("rates", key.name(), stored.is_none());
    change.note(describe(&rates));
    if let Some(stored) = stored.filter(|stored| *stored != rates) {
        change.note(format!("was {}", describe(&stored)));
    }
    let row = rate_card::Model {
        centre_id: write.centre.id,
        cluster_id: cluster.id,
        currency: key.currency.clone(),
        starts_at: since,
        rates: to_json(&rates)?,
    };
    write.save(row).await?;
    match moved {
        Some(former) if former.cluster.id != cluster.id => remove(write, &former).await?,
        Some(former) => {
            former.delete(write).await?;
            change.note(format!("in place of the card {}", former.name()));
            since = since.min(former.starts_at(write));
        }
        None => {}
    }
    change.note(reprice_from(write, cluster, since).await?);
    write.record(change);
    Ok(())
}

/// Removes a card. The card before it then applies in its place.
#[use_case]
pub async fn remove(write: &Write, key: &CardKey) -> Result<()> {
    write.require_admin()?;
    key.delete(write).await?;
    let repriced = reprice_from(write, &key.cluster, key.starts_at(write)).await?;
    write.record(Change::event("rates", key.name(), format!("removed, {repriced}")));
    Ok(())
}

async fn reprice_from(write: &Write, cluster: &Cluster, start: Instant) -> Result<String> {
    runs::reprice(write, sql!("AND cluster_id = ? AND started_at >= ?", cluster.id, start)).await
}

fn describe(rates: &Rates) -> String {
    let rated = rates::hourly(rates).into_iter().filter(|(.., rate)| !rate.is_zero());
    let terms: Vec<String> = rated.map(|(key, _, rate)| format!("{key} {}", rate.normalize())).collect();
    let terms = if terms.is_empty() { vec!["free".into()] } else { terms };
    terms.into_iter().chain(rates.factors.iter().map(ToString::to_string)).collect::<Vec<_>>().join(", ")
}
