//! A file system's prices and default quotas. Each holds from its first day until the next.

use bursar_domain::storage::{Billing, Bytes, DefaultQuota, Size, Tariff};
use bursar_domain::{Currency, Instant, billing};
use bursar_macros::use_case;
use jiff::civil::Date;
use rust_decimal::Decimal;

use super::from_day;
use crate::directory::{currencies, filesystems};
use crate::tables::sheet;
use crate::{Change, Error, Read, Result, Write};

/// What is `None` stays as the price before it has it.
pub struct Price {
    /// With no day, it has always held.
    pub from: Option<Date>,
    pub billing: Option<Billing>,
    pub free: Option<Bytes>,
    pub tb_month: Option<Decimal>,
    pub money: Option<Currency>,
}

fn start(read: &Read, day: Option<Date>) -> Instant {
    day.map_or(Instant::EARLIEST, |day| read.calendar().start_of(day))
}

#[use_case]
pub async fn set_price(write: &Write, filesystem: &str, wanted: Price) -> Result<()> {
    let (mut own, from) = (filesystems::administer(write, filesystem).await?, start(write, wanted.from));
    let before = own.terms.tariff_at(from);
    let (old_each, old_money) = before.and_then(|own| own.price.clone()).unzip();
    let billing = wanted.billing.or(before.map(|own| own.billing)).unwrap_or(Billing::Use);
    let price = match (billing, wanted.tb_month.or(old_each), wanted.money.or(old_money)) {
        (Billing::None, ..) => None,
        (_, None, _) => {
            return Err(Error::in_field("tb_month", "give the price of a TB for a month, or bill nothing"));
        }
        (_, Some(each), Some(money)) if sheet::is_money(&money) => {
            billing::Price::check(each).map_err(|cause| Error::in_field("tb_month", cause))?;
            Some((each.normalize(), currencies::find_or_create_currency(write, money).await?))
        }
        _ => {
            return Err(Error::in_field(
                "currency",
                "storage is billed in money; give a currency like USD or EUR",
            ));
        }
    };
    let free = wanted.free.or(before.map(|own| own.free)).filter(|_| price.is_some()).unwrap_or_default();
    let tariff = Tariff { from, billing, free, price };
    if !own.terms.tariffs.contains(&tariff) {
        write.record(Change::event("file system", &own.name, format!("{tariff}{}", from_day(write, from))));
        own.terms.tariffs.retain(|old| old.from != from);
        own.terms.tariffs.push(tariff);
        own.terms.tariffs.sort_by_key(|own| own.from);
    }
    own.save(write).await
}

#[use_case]
pub async fn remove_price(write: &Write, filesystem: &str, from: Option<Date>) -> Result<()> {
    let (mut own, from) = (filesystems::administer(write, filesystem).await?, start(write, from));
    let old = own.terms.tariffs.extract_if(.., |own| own.from == from).next();
    let old = old.ok_or_else(|| Error::in_field("from", "there is no price with this first day"))?;
    write.record(Change::event(
        "file system",
        &own.name,
        format!("the price is removed: {old}{}", from_day(write, from)),
    ));
    own.save(write).await
}

/// With no size, projects have no default quota from that day on.
#[use_case]
pub async fn set_default(write: &Write, filesystem: &str, from: Date, size: Option<Size>) -> Result<()> {
    let mut own = filesystems::administer(write, filesystem).await?;
    let default = DefaultQuota { from: start(write, Some(from)), size };
    if !own.terms.defaults.contains(&default) {
        let what = size.map_or("no default quota".into(), |size| format!("default quota {size}"));
        write.record(Change::event("file system", &own.name, what + &from_day(write, default.from)));
        own.terms.defaults.retain(|old| old.from != default.from);
        own.terms.defaults.push(default);
        own.terms.defaults.sort_by_key(|own| own.from);
    }
    own.save(write).await
}

#[use_case]
pub async fn remove_default(write: &Write, filesystem: &str, from: Date) -> Result<()> {
    let (mut own, from) = (filesystems::administer(write, filesystem).await?, start(write, Some(from)));
    let old = own.terms.defaults.extract_if(.., |own| own.from == from).next();
    old.ok_or_else(|| Error::in_field("from", "there is no default quota with this first day"))?;
    write.record(Change::event(
        "file system",
        &own.name,
        format!("the default quota{} is removed", from_day(write, from)),
    ));
    own.save(write).await
}
