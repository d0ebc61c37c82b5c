//! Draft invoices: the months that have ended and have not been invoiced. They are worked out, and never stored.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bursar_domain::{AccountId, Amount, Currency, Month, Period};
use bursar_macros::use_case;

use super::notices::{Compose, Notice};
use super::outstanding::{Difference, Outstanding};
use crate::directory::{currencies, people};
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

/// Lists the drafts, the earliest first. A correction is counted with its payer's next invoice.
#[use_case]
pub async fn drafts(read: &Read) -> Result<Vec<Draft>> {
    read.require_admin()?;
    if currencies::money_currencies(read).await?.is_empty() {
        return Ok(Vec::new());
    }
    let last_month = read.calendar().month_of(read.now).plus(-1);
    let last = read.calendar().month(last_month);
    let outstanding = Outstanding::load(read, Period { start: last.end, ..last }).await?;
    let payable = || outstanding.differences.iter().filter(|each| outstanding.has_payer(&each.line));
    let mut next: BTreeMap<(AccountId, &Currency), BTreeSet<Month>> = BTreeMap::new();
    for Difference { line, .. } in payable().filter(|each| !each.is_correction) {
        next.entry((line.payer, &line.whole.money)).or_default().insert(line.whole.month);
    }
    let headings = outstanding.invoiced.headings.values().filter(|each| each.period.contains(last.start));
    let invoiced: HashSet<(AccountId, &Currency)> = headings.map(|each| (each.payer, &each.money)).collect();
    let mut drafts: BTreeMap<(Month, &Currency), Draft> = BTreeMap::new();
    for Difference { line, is_correction, .. } in payable() {
        let (own, money) = (line.whole.month, &line.whole.money);
        let later = || next.get(&(line.payer, money))?.iter().copied().find(|month| *month >= own);
        let month = if *is_correction {
            later().or((!invoiced.contains(&(line.payer, money))).then_some(last_month))
        } else {
            Some(own)
        };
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
    if !read.centre.has_prices() && !read.select::<invoice::Entity>().exists().await? {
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
