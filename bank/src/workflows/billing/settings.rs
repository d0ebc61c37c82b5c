//! A centre's prices, and its choices about fund codes, invoices and the journal.

use bursar_domain::access::Scope;
use bursar_domain::billing::{JournalColumn, Price};
use bursar_domain::{Currency, Instant, Month, Name, Title, quoted};
use bursar_macros::use_case;
use jiff::civil::Date;
use regex::{Regex, RegexBuilder};
use rust_decimal::Decimal;
use std::collections::BTreeSet;

use crate::books::{ledger, rates};
use crate::directory::{accounts, currencies};
use crate::store::centres;
use crate::tables::sheet;
use crate::{Centre, Change, Error, Read, Result, Write};

/// A field that is `None` stays as it is, and `Some(None)` clears it.
#[derive(Default)]
pub struct Settings {
    pub code_pattern: Option<Option<Title>>,
    pub code_example: Option<Option<Title>>,
    pub approves_codes: Option<bool>,
    pub address: Option<Option<String>>,
    pub terms: Option<Option<String>>,
    pub invoices_from: Option<Option<Month>>,
    pub revenue_account: Option<Option<Title>>,
    pub journal: Option<Vec<JournalColumn>>,
}

#[use_case]
pub async fn declare_settings(write: &mut Write, wanted: Settings) -> Result<()> {
    write.require_admin()?;
    let (mut centre, mut change) = (write.centre.clone(), Change::to("centre", &write.centre.slug, false));
    let (billing, text) =
        (&mut centre.billing, |title: Option<Option<Title>>| title.map(|title| Some(title?.to_string())));
    change.edit(
        &mut billing.code_pattern,
        text(wanted.code_pattern),
        "pattern for fund codes",
        String::clone,
    );
    change.edit(
        &mut billing.code_example,
        text(wanted.code_example),
        "example of a fund code",
        String::clone,
    );
    change.switch(
        &mut billing.approves_codes,
        wanted.approves_codes,
        "fund codes need approval",
        "fund codes need no approval",
    );
    let in_one_line = |text: &String| text.replace('\n', ", ");
    change.edit(
        &mut billing.address,
        lines("invoice_address", wanted.address)?,
        "address on invoices",
        in_one_line,
    );
    change.edit(&mut billing.terms, lines("invoice_terms", wanted.terms)?, "terms on invoices", in_one_line);
    change.edit(&mut billing.revenue_account, text(wanted.revenue_account), "revenue account", String::clone);
    change.set(&mut billing.journal, wanted.journal, |columns| {
        format!("journal columns [{}]", Vec::from_iter(columns.iter().map(ToString::to_string)).join(", "))
    });
    JournalColumn::check_all(&billing.journal).map_err(|cause| Error::in_field("journal_columns", cause))?;
    let pattern = billing.code_pattern.as_deref().map(compile).transpose()?;
    if let Some((_, example)) =
        pattern.zip(billing.code_example.as_ref()).filter(|(pattern, example)| !pattern.is_match(example))
    {
        return Err(Error::in_field(
            "fund_code_example",
            format!("the example {} does not match the pattern", quoted(example)),
        ));
    }
    let (calendar, first) =
        (write.calendar(), wanted.invoices_from.map(|month| Some(write.calendar().month(month?).start)));
    change.edit(&mut centre.invoices_from, first, "first month to invoice", |at| {
        calendar.month_of(*at).to_string()
    });
    write.record(change);
    centres::save_funding_terms(write, centre).await
}

/// Tidies a few lines of text, for an invoice.
fn lines(field: &'static str, text: Option<Option<String>>) -> Result<Option<Option<String>>> {
    const MAX_LINES: usize = 12;
    const MAX_CHARACTERS: usize = 2_000;
    let Some(Some(text)) = text else { return Ok(text) };
    let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    if lines.len() > MAX_LINES
        || text.chars().count() > MAX_CHARACTERS
        || lines.iter().any(|line| line.contains(char::is_control))
    {
        return Err(Error::in_field(
            field,
            format!("write up to {MAX_LINES} lines and {MAX_CHARACTERS} characters, with no tabs"),
        ));
    }
    Ok(Some((!lines.is_empty()).then(|| lines.join("\n"))))
}

/// A pattern must match the whole code.
pub(super) fn compile(pattern: &str) -> Result<Regex> {
    const MAX_BYTES: usize = 4 << 20;
    let build = |text: &str| RegexBuilder::new(text).size_limit(MAX_BYTES).build();
    build(pattern).and_then(|_| build(&format!("^(?:{pattern})$"))).map_err(|_| {
        Error::in_field(
            "fund_code_pattern",
            format!("{} is not a regular expression like [A-Z]+-[0-9]{{3}}", quoted(pattern)),
        )
    })
}

/// What tells one price from the others.
#[derive(Clone)]
pub struct PriceKey {
    pub currency: Currency,
    pub list: Option<Name>,
    /// A price with no first day has always held.
    pub from: Option<Date>,
}

impl PriceKey {
    fn starts_at(&self, read: &Read) -> Instant {
        self.from.map_or(Instant::EARLIEST, |day| read.calendar().start_of(day))
    }

    fn name(&self) -> String {
        let list = self.list.as_ref().map(|list| format!(" on the list {list}")).unwrap_or_default();
        format!(
            "of {}{list}{}",
            self.currency,
            self.from.map(|day| format!(" from {day}")).unwrap_or_default()
        )
    }

    fn remove_from(&self, read: &Read, centre: &mut Centre) -> Result<Price> {
        let removed = centre.billing.prices.remove(
            &self.currency,
            self.list.as_ref().map(Name::as_str),
            self.starts_at(read),
        );
        removed.ok_or_else(|| Error::in_field("from", format!("there is no price {}", self.name())))
    }
}

/// Adds or replaces a price. It takes the place of `former`, if that is given.
#[use_case]
pub async fn declare_price(
    write: &mut Write,
    key: PriceKey,
    each: Decimal,
    money: Currency,
    former: Option<PriceKey>,
) -> Result<()> {
    write.require_admin()?;
    if sheet::is_money(&key.currency) {
        return Err(Error::in_field(
            "currency",
            format!("the currency {} is money already; choose one like SU", key.currency),
        ));
    } else if !sheet::is_money(&money) {
        return Err(Error::in_field(
            "money",
            format!("the currency {money} is not money; give a code like USD or EUR"),
        ));
    }
    let money = currencies::find_or_create_currency(write, money.as_str().to_uppercase().parse()?).await?;
    let (mut centre, from) = (write.centre.clone(), key.starts_at(write));
    let list = key
        .list
        .as_ref()
        .map(|name| centre.billing.prices.list_named(name.as_str()).unwrap_or(name.as_str()).to_owned());
    let price = Price { currency: key.currency.clone(), list, from, each: each.normalize(), money };
    Price::check(price.each).map_err(|cause| Error::in_field("price", cause))?;
    let moved = former.as_ref().map(|former| former.remove_from(write, &mut centre)).transpose()?;
    let replaced = centre.billing.prices.set(price.clone()).or(moved);
    if centre.billing == write.centre.billing {
        return Ok(());
    }
    let mut change = Change::to("price", key.name(), replaced.is_none());
    change.note(price.in_words());
    replaced
        .iter()
        .filter(|old| old.in_words() != price.in_words())
        .for_each(|old| change.note(format!("was {}", old.in_words())));
    former
        .iter()
        .filter(|former| former.name() != key.name())
        .for_each(|former| change.note(format!("in place of the price {}", former.name())));
    write.record(change);
    reprice(write, centre, replaced.map_or(from, |old| from.min(old.from))).await
}

/// Names the clusters on which a rate card in money bills every job.
#[use_case]
pub async fn clusters_billed_by_card(read: &Read) -> Result<BTreeSet<String>> {
    read.require_admin()?;
    Ok(rates::cards(read)
        .await?
        .into_iter()
        .filter(|(_, card)| sheet::is_money(&card.currency))
        .map(|(cluster, _)| cluster)
        .collect())
}

/// Removes a price. The one before it then applies in its place.
#[use_case]
pub async fn remove_price(write: &mut Write, key: &PriceKey) -> Result<()> {
    write.require_admin()?;
    let mut centre = write.centre.clone();
    let removed = key.remove_from(write, &mut centre)?;
    write.record(Change::event("price", key.name(), format!("removed, was {}", removed.in_words())));
    reprice(write, centre, removed.from).await
}

async fn reprice(write: &mut Write, centre: Centre, since: Instant) -> Result<()> {
    let mut billed = accounts::within(write, &Scope::WholeCentre).await?;
    let is_lost = |list: &&String| centre.billing.prices.list_named(list).is_none();
    if let Some((account, list)) =
        billed.iter().find_map(|each| Some((each, each.terms.billing.price_list.as_ref().filter(is_lost)?)))
    {
        return Err(Error::Conflict(format!(
            "the project {} is on the price list {list}, which would have no price left; give it \
                another list first",
            account.name
        )));
    }
    billed.retain(|account| !account.terms.billing.fund_codes.all().is_empty());
    ledger::touch(write, billed.iter().map(|account| account.id)).await?;
    centres::save_funding_terms(write, centre).await?;
    ledger::replay_families(
        write,
        billed.iter().map(|account| account.id).collect(),
        since,
        "a price was changed",
    )
    .await
}
