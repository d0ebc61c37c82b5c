//! Draft invoices: the months that have ended and have not been invoiced. They are worked out, and never stored.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::{AccountId, Amount, Currency, Instant, Month, Period};
use bursar_macros::use_case;

use super::notices::{Compose, Notice};
use super::outstanding::{Difference, Outstanding};
use crate::directory::{currencies, filesystems, people};
use crate::store::entities::{invoice, mailing};
use crate::workflows::outbox;
use crate::{MailPurpose, Person, Read, Result, Write};

const TOPIC: &str = "draft invoices";

/// The invoices that issuing one month in one currency would make.
pub struct Draft {
    pub month: Month,
    pub money: Currency,
    pub payers: BTreeSet<AccountId>,
    pub total: Amount,
}

/// What a payer's next invoice will add or take off for an earlier month of one account.
pub struct Adjustment {
    pub payer: String,
    pub account: String,
    pub month: Month,
    pub money: Currency,
    pub amount: Amount,
}

/// Finds the differences of all the months that have ended, unless the centre has no money.
async fn so_far(read: &Read) -> Result<Option<Outstanding>> {
    read.require_admin()?;
    if currencies::money_currencies(read).await?.is_empty() {
        return Ok(None);
    }
    let start = read.calendar().month(read.calendar().month_of(read.now)).start;
    Outstanding::load(read, Period { start, end: start }).await.map(Some)
}

#[use_case]
pub async fn adjustments(read: &Read) -> Result<Vec<Adjustment>> {
    let Some(Outstanding { accounts, differences, .. }) = so_far(read).await? else { return Ok(Vec::new()) };
    let mut sums: BTreeMap<_, Amount> = BTreeMap::new();
    for Difference { line, .. } in differences.into_iter().filter(|each| each.is_correction) {
        let names = [line.payer, line.whole.account].map(|id| accounts[&id].name.clone());
        let sum = sums.entry((names, line.whole.month, line.whole.money)).or_default();
        *sum = sum.plus(line.amount)?;
    }
    Ok(Vec::from_iter(sums.into_iter().map(|(([payer, account], month, money), amount)| Adjustment {
        payer,
        account,
        month,
        money,
        amount,
    })))
}

/// Lists the drafts, the earliest first. A correction is counted with its payer's next invoice.
#[use_case]
pub async fn drafts(read: &Read) -> Result<Vec<Draft>> {
    let Some(outstanding) = so_far(read).await? else { return Ok(Vec::new()) };
    let last_month = read.calendar().month_of(read.now).plus(-1);
    let payable = || outstanding.differences.iter().filter(|each| outstanding.has_payer(&each.line));
    let mut months: BTreeSet<(&Currency, Month)> = BTreeSet::new();
    for Difference { line, is_correction, .. } in payable() {
        months.insert((&line.whole.money, if *is_correction { last_month } else { line.whole.month }));
    }
    let mut drafts: BTreeMap<(Month, &Currency), Draft> = BTreeMap::new();
    for Difference { line, is_correction, .. } in payable() {
        let (own, money) = (line.whole.month, &line.whole.money);
        // Whichever month is issued next takes a correction, unless the payer has an invoice for it.
        let mut later = months.range((money, own)..=(money, last_month)).map(|(_, month)| *month);
        let month = later.find(|month| {
            !is_correction
                || !outstanding.invoiced.covers(line.payer, money, read.calendar().month(*month).start)
        });
        if let Some(month) = month {
            let draft = drafts.entry((month, money)).or_insert(Draft {
                month,
                money: money.clone(),
                payers: BTreeSet::new(),
                total: Amount::ZERO,
            });
            draft.payers.insert(line.payer);
            draft.total = draft.total.plus(line.amount)?;
        }
    }
    Ok(drafts.into_values().collect())
}

/// The admins who have not been told of this month's drafts. A rate card in money may be only for show, so nobody is
/// told until the centre has prices or has issued an invoice.
async fn untold(read: &Read) -> Result<Vec<Person>> {
    let bills_storage =
        filesystems::all(read).await?.iter().any(|own| own.terms.bills_from(Instant::EARLIEST));
    if !read.centre.has_prices() && !bills_storage && !read.select::<invoice::Entity>().exists().await? {
        return Ok(Vec::new());
    }
    let this_month = read.calendar().month(read.calendar().month_of(read.now)).start;
    let told = read.select::<mailing::Entity>().where_eq(mailing::Column::Topic, TOPIC).all().await?;
    let mut admins = people::admins(read).await?;
    admins.retain(|admin| !told.iter().any(|row| row.person_id == admin.id && row.due_at >= this_month));
    Ok(admins)
}

/// Returns the drafts once a month. This is the long part of announcing them, so it needs no write.
#[use_case]
pub async fn drafts_to_announce(read: &Read) -> Result<Option<Vec<Draft>>> {
    if untold(read).await?.is_empty() { Ok(None) } else { drafts(read).await.map(Some) }
}

/// Tells the admins of the drafts, if there are any. Returns the number of emails.
#[use_case]
pub async fn announce_drafts(write: &Write, drafts: &[Draft], compose: Compose<'_>) -> Result<i64> {
    write.require_admin()?;
    let mut written = 0;
    for admin in untold(write).await? {
        let mut mail_id = None;
        if !drafts.is_empty() && admin.email.is_some() {
            mail_id = Some(
                outbox::enqueue(
                    write,
                    admin.id,
                    MailPurpose::Billing,
                    compose(&admin, &Notice::Drafts(drafts)),
                )
                .await?,
            );
            written += 1;
        }
        write
            .save(mailing::Model {
                centre_id: write.centre.id,
                person_id: admin.id,
                topic: TOPIC.into(),
                due_at: write.now,
                mail_id,
            })
            .await?;
    }
    Ok(written)
}
