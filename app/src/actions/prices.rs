//! Prices for pay-as-you-go, and the centre's billing settings.

use bursar_bank::directory::currencies;
use bursar_bank::reports::billing::{BillingSettingsRow, PriceRow};
use bursar_bank::workflows::billing::{self, PriceKey};
use bursar_bank::{Result, reports};
use bursar_domain::Name;
use bursar_domain::billing::JournalColumn;
use jiff::civil::Date;

use super::subject::subject;
use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Verb, run};
use crate::listings;
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] = &[&PRICE, &REMOVE_PRICE, &SETTINGS];

const CURRENCY: Field =
    Field::new("currency", "For each", Control::Lookup(Options::Currencies)).initially("SU");
const EACH: Field =
    Field::new("price", "Price of one unit", Control::Number).hint("Such as 0.01.").required();
const MONEY: Field = Field::new("money", "In", Control::Name)
    .suggesting(Options::Money)
    .hint("A code like USD or EUR.")
    .required();
const LIST: Field = Field::new("list", "Price list", Control::Name)
    .suggesting(Options::PriceLists)
    .hint("Optional. Name a list, such as external, for a price that only some projects pay.");
const FROM: Field = Field::new("from", "First day", Control::Day)
    .hint("If you leave this empty, the price applies to past jobs too.");

pub(crate) static PRICE: Action = Action {
    label: "Save the price",
    title: "A price for pay-as-you-go",
    about: "A project that has fund codes pays this for whatever its allocations cannot cover. \
        To change the price from a certain day, add another with that first day.",
    done: "The price is saved. It applies to projects that have fund codes.",
    endpoint: (Verb::Put, "/prices"),
    page: "/admin/price",
    fields: &[CURRENCY, EACH, MONEY, LIST, FROM],
    confirmation: Confirmation::Preview,
    subject: subject!(listings::PRICES, PriceRow { currency, price, money, list, from }),
    keys: &["currency", "list", "from"],
    run: run!(price),
    ..DEFAULTS
};

impl ActionContext<'_> {
    async fn price_key(&self, form: &Form) -> Result<PriceKey> {
        let currency = currencies::currency(self.write, form.filled(CURRENCY.name)).await?;
        Ok(PriceKey { currency, list: form.given(&LIST)?, from: form.given(&FROM)? })
    }
}

async fn price(context: ActionContext<'_>) -> Result<Outcome> {
    let key_of = |form: &Form| {
        Ok((
            Name::key_of(form.filled(CURRENCY.name).unwrap_or("SU")),
            Name::key_of(form.text(LIST.name)),
            form.given::<Date>(&FROM)?,
        ))
    };
    let stored = |row: PriceRow| {
        (Name::key_of(row.currency.as_str()), Name::key_of(&row.list.0.unwrap_or_default()), row.from.0)
    };
    let stored = Vec::from_iter(reports::billing::prices(context.write)?.rows.into_iter().map(stored));
    context.edited_key(
        key_of,
        &stored,
        &FROM,
        "there is a price with this first day already. Choose another day, or edit that price",
    )?;
    let former = match context.intent {
        super::Intent::Edit(keys) => Some(context.price_key(keys).await?),
        _ => None,
    };
    let (key, form) = (context.price_key(context.form).await?, context.form);
    billing::declare_price(context.write, key, form.needed(&EACH)?, form.needed(&MONEY)?, former).await?;
    let clusters = Vec::from_iter(billing::clusters_billed_by_card(context.write).await?).join(", ");
    let warning = format!(
        "A rate card in money already bills every job on {clusters}. This price is billed as well as that."
    );
    Ok(Outcome { warning: (!clusters.is_empty()).then_some(warning), ..Outcome::default() })
}

pub(crate) static REMOVE_PRICE: Action = Action {
    label: "Remove the price",
    title: "Remove a price",
    about: "Charges are worked out again as if this price had never been entered. Issued \
        invoices do not change.",
    done: "The price is removed.",
    endpoint: (Verb::Delete, "/prices"),
    page: "/admin/price/remove",
    fields: &[CURRENCY, LIST.hint(""), FROM.hint("")],
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    keys: &["currency", "list", "from"],
    run: run!(remove_price),
    ..DEFAULTS
};

async fn remove_price(context: ActionContext<'_>) -> Result<()> {
    let key = context.price_key(context.form).await?;
    billing::remove_price(context.write, &key).await
}

const ADDRESS: Field = Field::new("invoice_address", "The centre's address", Control::Prose)
    .hint("This is printed on each new invoice, with any tax number that you add.");
const TERMS: Field =
    Field::new("invoice_terms", "Payment terms", Control::Prose).hint("Such as when and how to pay.");
const FIRST_MONTH: Field = Field::new("invoices_from", "First month to invoice", Control::Text).hint(
    "Like 2026-07. Earlier months get no drafts, and can be locked with no invoice. Leave \
    this empty to invoice every month that has charges.",
);
const PATTERN: Field = Field::new("fund_code_pattern", "Pattern that fund codes must match", Control::Line)
    .hint("Optional. A regular expression for the whole code, such as [A-Z]+-[0-9]{3}.");
const EXAMPLE: Field = Field::new("fund_code_example", "Example of a fund code", Control::Line)
    .hint("Someone whose code does not match is shown this.");
const APPROVAL: Field = Field::new(
    "approve_fund_codes",
    "A budget officer must approve the fund codes that a PI enters",
    Control::Flag,
)
.hint("Admins approve those of a project that has no officer.");
const REVENUE: Field =
    Field::new("revenue_account", "Revenue account", Control::Line).hint("The journal credits this account.");
const COLUMNS: Field = Field::new("journal_columns", "Columns of the journal", Control::Lines).hint(
    "Put a column on each line, like “GL Account = account”. After the = sign, write a \
    fixed text in double quotes, or one of: date, invoice, month, account, fund_code, \
    cost_centre, payer, project, description, debit, credit, amount, currency.",
);

pub static SETTINGS: Action = Action {
    label: "Save the settings",
    title: "Billing settings",
    done: "The billing settings are saved.",
    endpoint: (Verb::Patch, "/billing"),
    page: "/admin/billing/settings",
    fields: &[ADDRESS, TERMS, FIRST_MONTH, PATTERN, EXAMPLE, APPROVAL, REVENUE, COLUMNS],
    subject: subject!(
        listings::BILLING_SETTINGS,
        BillingSettingsRow {
            invoice_address,
            invoice_terms,
            invoices_from,
            fund_code_pattern,
            fund_code_example,
            approve_fund_codes,
            revenue_account,
            journal_columns
        }
    ),
    run: run!(settings),
    ..DEFAULTS
};

async fn settings(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    let wanted = billing::Settings {
        address: form.edited(&ADDRESS)?,
        terms: form.edited(&TERMS)?,
        invoices_from: form.edited(&FIRST_MONTH)?,
        code_pattern: form.edited(&PATTERN)?,
        code_example: form.edited(&EXAMPLE)?,
        approves_codes: form.given(&APPROVAL)?,
        revenue_account: form.edited(&REVENUE)?,
        journal: form
            .lines(&COLUMNS)?
            .map(|columns| if columns == JournalColumn::usual() { Vec::new() } else { columns }),
    };
    billing::declare_settings(write, wanted).await
}
