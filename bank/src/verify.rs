//! Works everything out again from the runs and the allocations, and compares it with what is stored.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::access::Scope;
use bursar_domain::books::{Books, Charge, Pot, difference, net_change};
use bursar_domain::{Amount, Currency, Instant, Usage};

use crate::accounts::{self, Account};
use crate::ledger::{self, Marks};
use crate::usage::RollUps;
use crate::{Read, Result, funding, runs};

#[derive(Debug, Default)]
pub struct Verdict {
    pub accounts: i64,
    pub runs: i64,
    pub allocations: i64,
    pub differences: Vec<String>,
}

pub async fn verify(read: &Read) -> Result<Verdict> {
    read.require_admin()?;
    let mut verdict = Verdict::default();
    for account in accounts::within(read, &Scope::WholeCentre).await? {
        let mut audit = Audit { read, account: &account, verdict: &mut verdict };
        let sums = audit.runs().await?;
        audit.roll_ups(&sums).await?;
        audit.ledger(&sums).await?;
        verdict.accounts += 1;
    }
    Ok(verdict)
}

struct Audit<'a> {
    read: &'a Read,
    account: &'a Account,
    verdict: &'a mut Verdict,
}

impl Audit<'_> {
    fn report(&mut self, difference: String) {
        self.verdict.differences.push(format!("{}: {difference}", self.account.name));
    }

    async fn runs(&mut self) -> Result<RollUps> {
        let mut sums = RollUps::default();
        let mut last = None;
        loop {
            let mut page = runs::of_account_after(self.read, self.account.id, last.as_ref()).await?;
            for stored in &page {
                let price = stored.run.usage()?.charged;
                if price != stored.charged {
                    let (job, charged) = (&stored.run.job_id, stored.charged.plain());
                    self.report(format!("job {job} was charged {charged} SU and costs {}", price.plain()));
                }
                sums.add(self.read.calendar(), stored)?;
                self.verdict.runs += 1;
            }
            last = page.pop();
            if last.is_none() {
                return Ok(sums);
            }
        }
    }

    async fn roll_ups(&mut self, sums: &RollUps) -> Result<()> {
        let (stored, calendar) = (RollUps::stored(self.read, self.account.id).await?, self.read.calendar());
        for (_, day) in unequal(&sums.days, &stored.days) {
            self.report(format!("the total for {} is not that of its runs", calendar.day_of(day)));
        }
        for (_, month, _) in unequal(&sums.months, &stored.months) {
            self.report(format!(
                "a member's total for {} is not that of their runs",
                calendar.month_of(month)
            ));
        }
        Ok(())
    }

    async fn ledger(&mut self, sums: &RollUps) -> Result<()> {
        let (read, scope) = (self.read, Scope::Accounts([self.account.id].into()));
        let pots = funding::pots(read, &scope).await?;
        let posted =
            ledger::posted_since(read, pots.iter().map(|pot| pot.allocation.id).collect(), Instant::EARLIEST)
                .await?;
        let balances = net_change(&posted)?;
        for Pot { allocation, remaining } in &pots {
            let sum = balances.get(&allocation.id).copied().unwrap_or_default();
            if sum != *remaining {
                self.report(format!(
                    "{} holds {} and its entries sum to {}",
                    allocation.key,
                    remaining.plain(),
                    sum.plain()
                ));
            }
            self.verdict.allocations += 1;
        }
        let charges: Vec<Charge> = (sums.days.iter())
            .map(|(&(account, at), usage)| Charge {
                account,
                currency: Currency::su(),
                at,
                amount: usage.charged,
            })
            .collect();
        let empty = pots.iter().map(|pot| Pot { remaining: Amount::ZERO, ..pot.clone() });
        let due = Books::open(Instant::EARLIEST, empty).replay(&charges, Instant::LATEST)?;
        for entry in difference(&Marks::load(read, &scope).await?.keep_due(&pots, due), &posted)? {
            let day = read.calendar().day_of(entry.effective_at);
            self.report(format!("the ledger's {} of {day} is off by {}", entry.kind, entry.amount.plain()));
        }
        Ok(())
    }
}

fn unequal<Key: Ord + Copy>(one: &BTreeMap<Key, Usage>, other: &BTreeMap<Key, Usage>) -> BTreeSet<Key> {
    one.keys().chain(other.keys()).filter(|key| one.get(key) != other.get(key)).copied().collect()
}
