//! Rate cards: one for each cluster, currency and date.

use bursar_domain::rates::{Combine, Rates};
use bursar_domain::{ClusterId, Currency, Instant, RunId, counted, signed};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;
use rust_decimal::Decimal;
use sea_orm::sea_query::{Expr, Func};
use serde::{Deserialize, Serialize};

use crate::books::runs;
use crate::books::runs::{ChargeChanges, Sweep};
use crate::directory::clusters::Cluster;
use crate::directory::currencies;
use crate::store::db::{Sql, from_json, to_json};
use crate::store::entities::rate_card;
use crate::store::long_changes::{self, Kind, MAX_RUNS_AT_ONCE};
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
pub async fn declare(
    write: &Write,
    key: CardKey,
    rates: Rates,
    former: Option<CardKey>,
) -> Result<ChargeChanges> {
    write.require_admin()?;
    rates.check()?;
    let key =
        CardKey { currency: currencies::find_or_create_currency(write, key.currency.clone()).await?, ..key };
    let stored = former.as_ref().unwrap_or(&key).stored(write).await?;
    let (cluster, mut since) = (&key.cluster, key.starts_at(write));
    let moved = former.filter(|former| former.name().to_lowercase() != key.name().to_lowercase());
    if moved.is_none() && stored.as_ref() == Some(&rates) {
        return Ok(ChargeChanges::default());
    }
    let mut change = Change::to("rates", key.name(), stored.is_none());
    describe(&rates, stored.as_ref()).into_iter().for_each(|line| change.note(line));
    let row = rate_card::Model {
        centre_id: write.centre.id,
        cluster_id: cluster.id,
        currency: key.currency.clone(),
        starts_at: since,
        rates: to_json(&rates)?,
    };
    write.save(row).await?;
    let mut charges = ChargeChanges::default();
    match moved {
        Some(former) if former.cluster.id != cluster.id => charges = remove(write, &former).await?,
        Some(former) => {
            former.delete(write).await?;
            change.note(format!("in place of the card {}", former.name()));
            since = since.min(former.starts_at(write));
        }
        None => {}
    }
    charges.add(reprice_from(write, cluster, since, change).await?, true)?;
    Ok(charges)
}

/// Removes a card. The card before it then applies in its place.
#[use_case]
pub async fn remove(write: &Write, key: &CardKey) -> Result<ChargeChanges> {
    write.require_admin()?;
    key.delete(write).await?;
    reprice_from(write, &key.cluster, key.starts_at(write), Change::event("rates", key.name(), "removed"))
        .await
}

/// Reprices the jobs since `start`, and records the change with what that came to.
pub(super) async fn reprice_from(
    write: &Write,
    cluster: &Cluster,
    start: Instant,
    mut change: Change,
) -> Result<ChargeChanges> {
    // The list of accounts lets the query use the index of runs by account and start.
    let query = "SELECT id FROM runs WHERE centre_id = ? AND account_id IN (SELECT id FROM accounts WHERE centre_id = ?)
        AND started_at >= ? LIMIT ?";
    let query = sql!(query, write.centre.id, write.centre.id, start, signed(MAX_RUNS_AT_ONCE + 1));
    let first: Vec<RunId> = query.values(write.db()).await?;
    if write.leaves_for_later(first.len())? {
        let repricing = Repricing {
            cluster: cluster.id,
            name: cluster.name.clone(),
            sweep: Sweep::since(start),
            count: 0,
            charges: ChargeChanges::default(),
        };
        long_changes::add(write, Kind::Repricing, &repricing).await?;
        change.note("a later entry says how many jobs this reprices");
        write.record(change);
        return Ok(ChargeChanges::default());
    }
    let runs = match first.len() <= MAX_RUNS_AT_ONCE {
        true => sql!("AND id IN ?", Sql::ids(first)),
        false => sql!("AND started_at >= ?", start),
    };
    let (count, charges) = runs::reprice(write, runs.then(sql!("AND cluster_id = ?", cluster.id))).await?;
    change.note(format!("{} repriced", counted(count, "job")));
    charges.in_brief().into_iter().for_each(|total| change.note(total));
    write.record(change);
    Ok(charges)
}

/// How far the repricing of a cluster's jobs has come. Each job gets the price of the cards as they are at its turn.
#[derive(Serialize, Deserialize)]
pub(crate) struct Repricing {
    cluster: ClusterId,
    name: String,
    sweep: Sweep,
    count: i64,
    charges: ChargeChanges,
}

impl Repricing {
    /// Does a little more, and says whether that was the last.
    #[boxed]
    pub(crate) async fn advance(&mut self, write: &Write) -> Result<bool> {
        if let Some(ids) = self.sweep.next(write).await? {
            let (count, charges) =
                runs::reprice(write, sql!("AND id IN ? AND cluster_id = ?", Sql::ids(ids), self.cluster))
                    .await?;
            self.count += count;
            return self.charges.add(charges, false).map(|()| false);
        }
        let mut change = Change::event(
            "rates",
            format!("on {}", self.name),
            format!("{} repriced", counted(self.count, "job")),
        );
        self.charges.in_brief().into_iter().for_each(|total| change.note(total));
        write.record(change);
        Ok(true)
    }
}

fn hourly(rates: &Rates) -> [(&'static str, Decimal); 5] {
    [
        ("core-hour", rates.core_hour),
        ("GPU-hour", rates.gpu_hour),
        ("GiB-hour", rates.gib_hour),
        ("node-hour", rates.node_hour),
        ("hour of a billing unit", rates.billing_hour),
    ]
}

/// Describes each rate and factor, with what it was before if that differs.
fn describe(rates: &Rates, former: Option<&Rates>) -> Vec<String> {
    let mut lines = Vec::new();
    let before = former.unwrap_or(rates);
    for ((unit, rate), (_, was)) in hourly(rates).into_iter().zip(hourly(before)) {
        let price = format!("{} per {unit}", rate.normalize());
        match rate == was {
            true => lines.extend((!rate.is_zero()).then_some(price)),
            false => lines.push(format!("{price} (was {})", was.normalize())),
        }
    }
    for (name, rate) in &rates.gpu_types.0 {
        let was = Some(before.gpu_rate(Some(name))).filter(|was| was != rate);
        let was = was.map(|was| format!(" (was {})", was.normalize())).unwrap_or_default();
        lines.push(format!("{} per hour of one {name} GPU{was}", rate.normalize()));
    }
    let unpriced = before.gpu_types.0.keys().filter(|name| !rates.gpu_types.0.contains_key(*name));
    lines.extend(unpriced.map(|name| format!("{name} GPUs now have the general price")));
    lines.extend(lines.is_empty().then(|| "jobs are free".to_owned()));
    match (rates.combine, before.combine) {
        (Combine::Max, _) => lines.push("a job pays only for its dearest resource".into()),
        (Combine::Sum, Combine::Max) => lines.push("a job now pays for all its resources".into()),
        _ => {}
    }
    lines.extend(rates.factors.iter().map(|factor| format!("factor {factor}")));
    let dropped = former.iter().flat_map(|former| &former.factors).filter(|old| !rates.factors.contains(old));
    lines.extend(dropped.map(|factor| format!("removed the factor {factor}")));
    lines
}
