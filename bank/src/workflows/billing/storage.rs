//! What storage adds to bills, and its lines in statements, which stay as they were once their month is locked.

use std::collections::BTreeMap;

use bursar_domain::storage::ByteDays;
use bursar_domain::{AccountId, Amount, Currency, Instant, Period};
use bursar_macros::boxed;
use sea_orm::ColumnTrait;

use super::invoiced::Invoiced;
use super::lines::{Bill, Line, Payers, Whole};
use crate::books::locks;
use crate::books::storage::{BillableMonth, billable};
use crate::directory::accounts::{self, Account};
use crate::store::entities::filesystem;
use crate::store::entities::locked_storage::{Column, Entity, Model};
use crate::{Read, Result, Write};

pub(crate) type StorageLine = Model;

pub(super) async fn add_to(
    bill: &mut Bill<'_>,
    read: &Read,
    accounts: &[Account],
    period: Period,
) -> Result<()> {
    let calendar = read.calendar();
    let mut add =
        |BillableMonth { account, filesystem, month, price: (unit_price, money), days }: BillableMonth<
            '_,
        >| {
            let whole = Whole {
                account,
                month,
                money: money.clone(),
                item: filesystem.to_owned(),
                unit_price: *unit_price,
            };
            let (mut rest, mut sum, mut billed) = (&days[..], ByteDays::default(), Amount::ZERO);
            for stretch in bill.payers.stretches(account, month) {
                let own;
                (own, rest) =
                    rest.split_at(bursar_domain::unsigned(calendar.day_count(stretch)).min(rest.len()));
                sum = sum.plus(own);
                let quantity = sum.tb_months(month)?.minus(billed)?;
                if quantity != Amount::ZERO {
                    bill.add(whole.clone(), stretch.start, quantity)?;
                    billed = billed.plus(quantity)?;
                }
            }
            bill.set_cost(&whole, sum.cost(month, *unit_price, whole.places())?);
            Ok(())
        };
    billable(read, &accounts::scope_over(accounts), period, &mut add).await
}

/// Works out the lines about storage alone, for some whole months.
#[boxed]
pub(crate) async fn storage_lines(read: &Read, accounts: &[Account], period: Period) -> Result<Vec<Line>> {
    let invoiced = Invoiced::load(read, &accounts::scope_over(accounts), period).await?;
    let payers = Payers::load(read, accounts, &invoiced).await?;
    let mut bill = Bill::new(&payers);
    add_to(&mut bill, read, accounts, period).await?;
    bill.lines()
}

type Sums = BTreeMap<(AccountId, Instant, AccountId, String, Currency), [Amount; 2]>;

fn add(
    sums: &mut Sums,
    key: (AccountId, Instant, AccountId, String, Currency),
    more: [Amount; 2],
) -> Result<()> {
    let sum = sums.entry(key).or_default();
    *sum = [sum[0].plus(more[0])?, sum[1].plus(more[1])?];
    Ok(())
}

/// Lists the lines that no lock has fixed, up to some month's end. The first open month also has what has changed in the
/// locked ones.
async fn open_lines(read: &Read, accounts: &[Account], end: Instant) -> Result<Vec<Model>> {
    let open_from = locks::locked_until(read).await?.unwrap_or(Instant::EARLIEST);
    if end <= open_from || !read.select::<filesystem::Entity>().exists().await? {
        return Ok(Vec::new());
    }
    let (scope, period) = (accounts::scope_over(accounts), Period { end, ..Period::ALWAYS });
    let (mut open, mut changed) = (Sums::new(), Sums::new());
    for Line { whole, payer, quantity, amount, .. } in storage_lines(read, accounts, period).await? {
        let start = read.calendar().month(whole.month).start;
        let sums = if start < open_from { &mut changed } else { &mut open };
        add(sums, (whole.account, start.max(open_from), payer, whole.item, whole.money), [quantity, amount])?;
    }
    for row in read.select::<Entity>().within(&scope, Column::AccountId).all().await? {
        let key = (row.account_id, open_from, row.payer_id, row.item, row.currency);
        add(&mut changed, key, [row.quantity.negated()?, row.amount.negated()?])?;
    }
    changed.retain(|_, [_, amount]| *amount != Amount::ZERO);
    let all = changed.into_iter().map(|own| (true, own)).chain(open.into_iter().map(|own| (false, own)));
    let rows = (1..).zip(all).map(
        |(line, (is_adjustment, ((account_id, starts_at, payer_id, item, currency), [quantity, amount])))| {
            Model {
                centre_id: read.centre.id,
                account_id,
                starts_at,
                line,
                is_adjustment,
                payer_id,
                item,
                currency,
                quantity,
                amount,
            }
        },
    );
    Ok(rows.collect())
}

/// Fixes the lines up to the end of a new lock, which must not have been stored yet.
pub(super) async fn lock(write: &Write, accounts: &[Account], end: Instant) -> Result<()> {
    write.insert_all(open_lines(write, accounts, end).await?).await
}

/// Lists a project's lines about storage, of the months that a period touches.
#[boxed]
pub(crate) async fn storage_as_stated(
    read: &Read,
    main: &Account,
    period: Period,
) -> Result<Vec<StorageLine>> {
    let [first, last] =
        [period.start, period.last_second()].map(|at| read.calendar().month(read.calendar().month_of(at)));
    let locked =
        read.select::<Entity>().where_eq(Column::AccountId, main.id).filter(Column::StartsAt.lt(last.end));
    let mut all = locked.order_by(Column::StartsAt).order_by(Column::Line).all().await?;
    all.extend(open_lines(read, std::slice::from_ref(main), last.end).await?);
    all.retain(|own| own.starts_at >= first.start);
    Ok(all)
}
