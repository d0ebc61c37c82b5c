//! Works everything out again from the runs and the funding, and compares it with what is stored.

use std::collections::{BTreeMap, BTreeSet};

use bursar_domain::access::Scope;
use bursar_domain::books::{Books, Charge, Pot, difference, net_change};
use bursar_domain::{AccountId, Amount, Instant, Usage};
use bursar_macros::use_case;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::books::ledger::{self, Family};
use crate::books::runs::{self, Pricer, RollUps};
use crate::books::tallies::Recount;
use crate::books::{holds, packs};
use crate::directory::accounts::{self, Account};
use crate::store::entities::centre;
use crate::store::long_changes;
use crate::{Bank, Caller, Read, Result, Who};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Verification {
    pub accounts: i64,
    pub runs: i64,
    pub allocations: i64,
    /// All that the runs were charged, in SU.
    pub charged: Amount,
    pub differences: Vec<String>,
    /// A long change is under way, so prices and recurring allocations were not checked.
    pub unfinished: Option<&'static str>,
}

/// Verifies a centre, and notes when it was done and what it found, for the operator's page.
#[use_case]
pub async fn verify_and_note(bank: &Bank, centre: &str) -> Result<Verification> {
    let found = verify(&bank.read(&Caller::new(centre, Who::Operator)).await?).await?;
    let differences = i64::try_from(found.differences.len()).unwrap_or(i64::MAX);
    let update = centre::Entity::update_many()
        .filter(centre::Column::Slug.eq(centre))
        .col_expr(centre::Column::VerifiedAt, bank.now().into())
        .col_expr(centre::Column::Differences, differences.into());
    bank.db.commit(centre, vec![bank.db.build(update)]).await?;
    Ok(found)
}

/// Replays each run singly and each family whole, whereas the ledger was posted by shorter ways.
#[use_case]
pub async fn verify(read: &Read) -> Result<Verification> {
    read.require_admin()?;
    let unfinished = long_changes::latest(read).await?.map(|change| change.kind.in_words());
    let mut verifier = Verifier { read, found: Verification { unfinished, ..Verification::default() } };
    let mut done: BTreeSet<AccountId> = BTreeSet::new();
    for account in accounts::within(read, &Scope::WholeCentre).await? {
        if done.contains(&account.id) {
            continue;
        }
        let family = Family::load(read, [account.id].into()).await?;
        let mut charges = Vec::new();
        for member in &family.accounts {
            let sums = verifier.runs(member, (!family.pots.is_empty()).then_some(&mut charges)).await?;
            verifier.roll_ups(member, &sums).await?;
            done.insert(member.id);
            verifier.found.accounts += 1;
        }
        verifier.ledger(&account, &family, charges).await?;
        let outdated =
            ledger::recurring::outdated(read, &family.accounts, &family.pots, read.close_until()).await?;
        for (due, _) in outdated.iter().filter(|_| unfinished.is_none()) {
            verifier.report(&account, format!("{} is not as its rule says", due.key));
        }
    }
    for (account, day) in holds::miscounted(read).await? {
        let day = read.calendar().day_of(day);
        let difference = format!("the total of the funds reserved on {day} does not match its jobs");
        verifier.report(&accounts::by_id(read, account).await?, difference);
    }
    verifier.found.differences.extend(packs::differences(read).await?);
    verifier.found.differences.extend(super::verify_storage::differences(read).await?);
    Ok(verifier.found)
}

struct Verifier<'a> {
    read: &'a Read,
    found: Verification,
}

impl Verifier<'_> {
    fn report(&mut self, account: &Account, difference: String) {
        self.found.differences.push(format!("{}: {difference}", account.name));
    }

    async fn runs(&mut self, account: &Account, mut charges: Option<&mut Vec<Charge>>) -> Result<RollUps> {
        let (mut sums, mut last) = (RollUps::default(), None);
        let mut recount = Recount::begin(self.read, account.id).await?;
        loop {
            let mut page = runs::of_account_after(self.read, account.id, last.as_ref()).await?;
            if page.is_empty() {
                for sum in recount.mismatches() {
                    self.report(account, format!("{sum} does not match its jobs"));
                }
                return Ok(sums);
            }
            let pricer = Pricer::for_runs(self.read, &page).await?;
            let refunds = runs::refunds_of(self.read, page.iter().map(|stored| stored.id)).await?;
            for stored in &page {
                let mut due = stored.clone();
                for price in &mut due.prices {
                    let own = refunds
                        .iter()
                        .filter(|refund| (refund.run_id, &refund.currency) == (stored.id, &price.currency));
                    price.refunded = Amount::sum(own.map(|refund| refund.amount))?;
                }
                pricer.price(&mut due)?;
                if due.prices != stored.prices && self.found.unfinished.is_none() {
                    let list = |run: &runs::StoredRun| {
                        run.prices
                            .iter()
                            .map(|each| format!("{} {}", each.charged.plain(), each.currency))
                            .collect::<Vec<_>>()
                            .join(", ")
                    };
                    self.report(
                        account,
                        format!(
                            "job {} was charged {}, but its price is {}",
                            stored.run.job_id,
                            list(stored),
                            list(&due)
                        ),
                    );
                }
                sums.add(self.read.calendar(), stored)?;
                if let Some(charges) = &mut charges {
                    let (cluster, at) = (Some(stored.cluster_id), stored.run.started_at);
                    charges.extend(stored.prices.iter().map(|each| Charge {
                        account: account.id,
                        currency: each.currency.clone(),
                        cluster,
                        at,
                        amount: each.charged,
                    }));
                }
                self.found.runs += 1;
                self.found.charged =
                    self.found.charged.plus(stored.prices[0].charged).unwrap_or(self.found.charged);
            }
            recount.add(self.read, &std::mem::take(&mut sums.untallied))?;
            last = page.pop();
        }
    }

    async fn roll_ups(&mut self, account: &Account, sums: &RollUps) -> Result<()> {
        let (stored, calendar) = (RollUps::stored(self.read, account.id).await?, self.read.calendar());
        for (_, day, currency) in unequal(&sums.days, &stored.days) {
            self.report(
                account,
                format!("the total for {} in {currency} does not match its jobs", calendar.day_of(*day)),
            );
        }
        for (_, month, currency, _) in unequal(&sums.months, &stored.months) {
            self.report(
                account,
                format!(
                    "a member's total for {} in {currency} does not match their jobs",
                    calendar.month_of(*month)
                ),
            );
        }
        Ok(())
    }

    async fn ledger(&mut self, first: &Account, family: &Family, mut charges: Vec<Charge>) -> Result<()> {
        let (read, pots) = (self.read, &family.pots);
        if pots.is_empty() {
            return Ok(());
        }
        let owner = |id| {
            let account =
                pots.iter().find(|pot| Some(pot.allocation.id) == id).map(|pot| pot.allocation.account);
            family.accounts.iter().find(|each| Some(each.id) == account).unwrap_or(first)
        };
        let ids: Vec<_> = pots.iter().map(|pot| pot.allocation.id).collect();
        let posted = ledger::posted_singly(read, ids.clone()).await?;
        for (allocation, at) in ledger::miscounted(read, ids, &posted).await? {
            let day = read.calendar().day_of(at);
            self.report(
                owner(Some(allocation)),
                format!("the ledger's total for {day} does not match its entries"),
            );
        }
        let sums = net_change(&posted)?;
        for Pot { allocation, remaining, spent } in pots {
            let sum = sums.get(&allocation.id).copied().unwrap_or_default();
            if (sum.remaining, sum.spent) != (*remaining, *spent) {
                let [stored, summed] = [(remaining, spent), (&sum.remaining, &sum.spent)]
                    .map(|(left, spent)| format!("{} left and {} spent", left.plain(), spent.plain()));
                self.report(
                    owner(Some(allocation.id)),
                    format!("{} has {stored}, and its entries sum to {summed}", allocation.key),
                );
            }
            self.found.allocations += 1;
        }
        ledger::drop_history(&family.accounts, &mut charges);
        charges.sort_by_key(|charge| (charge.at, charge.cluster, charge.amount));
        let mut books = Books::open(
            read.calendar(),
            Instant::EARLIEST,
            pots.iter().map(|pot| Pot::empty(pot.allocation.clone())).collect(),
            accounts::terms_of(&family.accounts),
        );
        let due =
            books.replay(&family.funding(read, read.close_until()).await?, &charges, Instant::LATEST)?;
        for entry in difference(&due, &posted)? {
            let day = read.calendar().day_of(entry.effective_at);
            let account = owner(entry.from.allocation().or(entry.to.allocation()));
            self.report(
                account,
                format!("the ledger's {} of {day} is off by {}", entry.kind, entry.amount.plain()),
            );
        }
        Ok(())
    }
}

fn unequal<'a, Key: Ord>(
    one: &'a BTreeMap<Key, Usage>,
    other: &'a BTreeMap<Key, Usage>,
) -> BTreeSet<&'a Key> {
    one.keys().chain(other.keys()).filter(|key| one.get(key) != other.get(key)).collect()
}
