//! A project's fund codes, its monthly limit and its price list.

use bursar_domain::access::{Permission, Target};
use bursar_domain::billing::{Billing, FundCodes, Proposal, Split};
use bursar_domain::books::Terms;
use bursar_domain::{Amount, Former, Instant, Name, Period, quoted};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;

use super::notices::{self, Audience, Compose, Notice};
use super::settings;
use crate::books::funding::{Funder, describe_days};
use crate::directory::accounts::{self, Account};
use crate::{Change, Error, Read, Result, Write};

const REASON: &str = "fund codes were changed";

/// Refuses a code that does not match the centre's pattern.
pub(crate) fn check_codes<'a>(read: &Read, mut codes: impl Iterator<Item = &'a str>) -> Result<()> {
    let Some(pattern) = &read.centre.billing.code_pattern else { return Ok(()) };
    let regex = settings::compile(pattern)?;
    let Some(code) = codes.find(|code| !regex.is_match(code)) else { return Ok(()) };
    let form = read
        .centre
        .billing
        .code_example
        .as_ref()
        .map_or(format!("matches {pattern}"), |example| format!("looks like {example}"));
    Err(Error::in_field(
        "fund_codes",
        format!("{} is not a fund code of this centre; give one that {form}", quoted(code)),
    ))
}

/// Whether the actor speaks for the finance side, and so needs no approval.
fn is_officer(read: &Read, main: &Account) -> bool {
    read.actor().may(Permission::Subdivide, Target::Account(main.id))
}

fn refuse_past(read: &Read, main: &Account, field: &'static str, day: Date) -> Result<()> {
    if day < read.today() && !is_officer(read, main) {
        return Err(Error::in_field(
            field,
            "choose today or a later day; only a budget officer or an admin can change the codes \
                of past days",
        ));
    }
    Ok(())
}

/// Gives a project codes for some days, in place of those that it had. Returns false if they wait for approval.
#[use_case]
pub async fn enter_codes(
    write: &Write,
    main: &Account,
    split: Split,
    (from, through): (Date, Option<Date>),
    compose: Compose<'_>,
) -> Result<bool> {
    write.require(Permission::SetBilling, Target::Account(main.id))?;
    check_codes(write, split.codes())?;
    let period =
        write.calendar().range(Some(from), through).map_err(|why| Error::in_field("through", why))?;
    let (mut funder, by) =
        (Funder::new(write), write.person().map(|person| person.id).filter(|_| !is_officer(write, main)));
    refuse_past(write, main, "from", from)?;
    let proposal = by.filter(|_| write.centre.billing.approves_codes).map(|by| Proposal {
        split: split.clone(),
        period,
        by,
    });
    match &proposal {
        Some(new) if main.terms.billing.proposal.as_ref() == Some(new) => {}
        Some(new) => {
            funder
                .edit_billing(main, |billing, change| {
                    change.note(format!(
                        "fund codes {split} {} await approval",
                        describe_days(period, write.calendar())
                    ));
                    billing.proposal = proposal.clone();
                    Ok(())
                })
                .await?;
            notices::notify(
                write,
                Audience::Officers(main.department_id),
                &Notice::CodesProposed(main, new),
                compose,
            )
            .await?;
        }
        None => funder.replace_codes(main, &[(period, Some(&split))]).await?,
    }
    funder.finish(REASON).await.map(|()| proposal.is_none())
}

/// Ends all of a project's codes after a day, and withdraws any that wait for approval.
#[use_case]
pub async fn stop_codes(write: &Write, main: &Account, through: Date) -> Result<()> {
    write.require(Permission::SetBilling, Target::Account(main.id))?;
    refuse_past(write, main, "through", through)?;
    let (mut funder, start) = (Funder::new(write), write.calendar().days(through, through).end);
    funder.replace_codes(main, &[(Period { start, ..Period::ALWAYS }, None)]).await?;
    funder.finish(REASON).await
}

/// Approves or declines the codes that a PI has entered. Returns them.
#[use_case]
pub async fn decide_codes(
    write: &Write,
    main: &Account,
    is_approved: bool,
    reason: Option<&str>,
    compose: Compose<'_>,
) -> Result<Proposal> {
    write.require(Permission::Subdivide, Target::Account(main.id))?;
    let proposal = main.terms.billing.proposal.clone();
    let proposal = proposal.ok_or_else(|| {
        Error::Conflict(format!("the project {} has no fund codes that await approval", main.name))
    })?;
    let mut funder = Funder::new(write);
    funder
        .edit_billing(main, |billing, change| {
            billing.proposal = None;
            change.note(format!(
                "fund codes {} {}",
                proposal.split,
                if is_approved { "approved" } else { "declined" }
            ));
            Ok(())
        })
        .await?;
    if is_approved {
        funder.replace_codes(main, &[(proposal.period, Some(&proposal.split))]).await?;
    }
    notices::notify(
        write,
        Audience::Leaders(main),
        &Notice::CodesDecided(main, &proposal, is_approved, reason),
        compose,
    )
    .await?;
    funder.finish(REASON).await.map(|()| proposal)
}

#[use_case]
pub async fn set_monthly_limit(write: &Write, main: &Account, limit: Option<Amount>) -> Result<()> {
    // A limit changes no entry, so there is nothing to replay.
    Funder::new(write).set_monthly_limit(main, limit).await
}

impl Funder<'_> {
    async fn edit_billing(
        &mut self,
        main: &Account,
        edit: impl FnOnce(&mut Billing, &mut Change) -> Result<()>,
    ) -> Result<()> {
        let write = self.write;
        write.require(Permission::SetBilling, Target::Account(main.id))?;
        main.require_main()?;
        let (stored, mut change) =
            (accounts::by_id(write, main.id).await?.terms, Change::to("project", &main.name, false));
        let mut billing = stored.billing.clone();
        edit(&mut billing, &mut change)?;
        if billing != stored.billing {
            write.record(change);
            self.save_terms(main, &Terms { billing, ..stored }).await?;
        }
        Ok(())
    }

    /// Codes that wait for approval are withdrawn, as they were meant to follow others.
    #[boxed]
    pub(crate) async fn replace_codes(
        &mut self,
        main: &Account,
        splits: &[(Period, Option<&Split>)],
    ) -> Result<()> {
        let read = self.write;
        self.edit_billing(main, |billing, change| {
            let mut codes = billing.fund_codes.clone();
            splits.iter().for_each(|(period, split)| codes.replace(*period, *split, read.now));
            billing
                .proposal
                .take()
                .iter()
                .for_each(|old| change.note(format!("the request for {} is withdrawn", old.split)));
            // Ending the codes early may leave a share with no day on which it counts.
            let covered = codes.covered();
            let counting = codes
                .all()
                .iter()
                .filter(|code| covered.iter().any(|days| days.overlap(code.period).is_some()));
            let codes = FundCodes::new(counting.cloned().collect(), read.calendar())
                .map_err(|cause| Error::in_field("fund_codes", cause))?;
            note_codes(read, billing, codes, change);
            Ok(())
        })
        .await
    }

    /// Replaces all of a project's codes. Those that it had already need not match today's pattern.
    #[boxed]
    pub(crate) async fn set_codes(&mut self, main: &Account, codes: FundCodes) -> Result<()> {
        let read = self.write;
        self.edit_billing(main, |billing, change| {
            let is_new = |code: &&str| billing.fund_codes.all().iter().all(|old| old.code != *code);
            check_codes(read, codes.all().iter().map(|each| each.code.as_str()).filter(is_new))?;
            note_codes(read, billing, codes, change);
            Ok(())
        })
        .await
    }

    #[boxed]
    pub(crate) async fn set_monthly_limit(&mut self, main: &Account, limit: Option<Amount>) -> Result<()> {
        self.edit_billing(main, |billing, change| {
            change.edit(&mut billing.monthly_limit, Some(limit), "monthly limit", |limit| limit.in_units());
            Ok(())
        })
        .await
    }

    /// Puts a project on a price list, or on the standard prices. With no first day, a change holds from today, and a
    /// project that has never had a list or fund codes has always had this one.
    #[use_case]
    pub async fn set_price_list(
        &mut self,
        main: &Account,
        list: Option<&Name>,
        from: Option<Date>,
    ) -> Result<()> {
        let read = self.write;
        let list = list.map(|name| list_named(read, name)).transpose()?;
        self.edit_price_lists(main, |billing| {
            let is_new = billing.fund_codes.all().is_empty()
                && billing.price_list.is_none()
                && billing.former_price_lists.is_empty();
            let since = from
                .or((!is_new).then(|| read.today()))
                .map_or(Instant::EARLIEST, |day| read.calendar().start_of(day));
            match from.is_none() && billing.price_list == list {
                true => (list, billing.former_price_lists.clone()),
                false => (
                    list.clone(),
                    billing.former_price_lists.replaced_from(&billing.price_list, &list, since),
                ),
            }
        })
        .await
    }

    #[boxed]
    pub(crate) async fn set_former_price_lists(
        &mut self,
        main: &Account,
        former: Former<Option<String>>,
    ) -> Result<()> {
        self.edit_price_lists(main, |billing| (billing.price_list.clone(), former)).await
    }

    async fn edit_price_lists(
        &mut self,
        main: &Account,
        edit: impl FnOnce(&Billing) -> (Option<String>, Former<Option<String>>),
    ) -> Result<()> {
        let read = self.write;
        read.require(Permission::Fund, Target::Account(main.id))?;
        self.edit_billing(main, |billing, change| {
            (billing.price_list, billing.former_price_lists) = edit(billing);
            for (list, days) in billing.former_price_lists.stretches(&billing.price_list) {
                let list =
                    list.as_ref().map_or("standard prices".into(), |list| format!("price list {list}"));
                change.note(format!("{list} {}", describe_days(days, read.calendar())));
            }
            Ok(())
        })
        .await
    }
}

fn list_named(read: &Read, name: &Name) -> Result<String> {
    let found = read.centre.billing.prices.list_named(name.as_str()).map(str::to_owned);
    found.ok_or_else(|| {
        Error::in_field(
            "price_list",
            format!("{}; add a price on it first", Error::no_such("price list", name.as_str())),
        )
    })
}

/// Stores the codes, and says how each stretch of days differs from before.
fn note_codes(read: &Read, billing: &mut Billing, codes: FundCodes, change: &mut Change) {
    let (before, after) = (billing.fund_codes.splits(), codes.splits());
    for (word, splits, others) in [("fund codes", &after, &before), ("were", &before, &after)] {
        for (days, split) in splits.iter().filter(|split| !others.contains(split)) {
            change.note(format!("{word} {split} {}", describe_days(*days, read.calendar())));
        }
    }
    if after.is_empty() && !before.is_empty() {
        change.note("no fund codes now");
    }
    billing.fund_codes = codes;
}
