//! Rate cards and currencies.

use bursar_bank::directory::clusters;
use bursar_bank::reports::rates::{CurrencyRow, RateCardRow};
use bursar_bank::upkeep::removal;
use bursar_bank::workflows::rates::{self, CardKey};
use bursar_bank::{Error, Read, Result, reports};
use bursar_domain::rates::Rates;
use bursar_domain::{Currency, Name};
use jiff::civil::Date;

use super::clusters::CLUSTER;
use super::{Action, ActionContext, Confirmation, DEFAULTS, Intent, Outcome, Verb, run, subject};
use crate::listings;
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] = &[&RATES, &REMOVE_RATES, &REMOVE_CURRENCY];

const CURRENCY: Field = Field::new("currency", "Currency", Control::Text)
    .suggesting(Options::Currencies)
    .hint("To add a currency, type a new code such as USD.")
    .initially("SU");
const FROM: Field = Field::new("from", "First day", Control::Day)
    .hint("If you leave this empty, past jobs are repriced too.");
const HOURLY: [Field; 5] = [
    Field::new("core_hour", "Price per core-hour", Control::Number).initially("1"),
    Field::new("gpu_hour", "Price per GPU-hour", Control::Number),
    Field::new("gib_hour", "Price per GiB-hour of memory", Control::Number),
    Field::new("node_hour", "Price per node-hour", Control::Number),
    Field::new("billing_hour", "Or price per hour of Slurm's billing unit", Control::Number).hint(
        "Use this instead of the prices above if Slurm already weighs resources with \
            TRESBillingWeights.",
    ),
];
const GPU_TYPES: Field = Field::new("gpu_types", "Prices per GPU-hour by type", Control::Text)
    .hint("Optional. Like a100=20, h100=40, 1g.10gb=3. Any other type has the price above.")
    .for_gpus();
const COMBINES: [(&str, &str); 2] =
    [("sum", "Its cores, GPUs, memory and nodes together"), ("max", "Only the dearest of those")];
const COMBINE: Field = Field::new("combine", "A job pays for", Control::OneOf(&COMBINES));
const FACTORS: Field = Field::new("factors", "Factors", Control::Factors).hint(
    "One on each line, like times=0.5; days=sat,sun. The conditions are queue, qos, priority (normal or high), min_cores, days and \
     hours (20:00-06:00).",
);

pub(crate) static RATES: Action = Action {
    label: "Save the rates",
    title: "Rate card",
    about: "A rate card sets all the prices of one cluster in one currency, from its first day on. Jobs that \
        have started since that day are repriced. A card in money bills every job, whatever allocation paid \
        for it. To bill only what allocations cannot cover, add a price under Billing instead.",
    done: "The rate card for {cluster} is saved, and the jobs that it covers are priced by it.",
    endpoint: (Verb::Put, "/rates"),
    page: "/admin/rate-card",
    fields: &[
        CLUSTER, CURRENCY, FROM, HOURLY[0], HOURLY[1], GPU_TYPES, HOURLY[2], HOURLY[3], COMBINE, HOURLY[4],
        FACTORS,
    ],
    confirmation: Confirmation::Preview,
    subject: subject!(
        listings::RATES,
        RateCardRow {
            cluster,
            currency,
            from,
            core_hour,
            gpu_hour,
            gpu_types,
            combine,
            gib_hour,
            node_hour,
            billing_hour,
            factors
        }
    ),
    keys: &["cluster", "currency", "from"],
    run: run!(set_rates),
    ..DEFAULTS
};

/// A rate card is identified by its cluster, its currency and its first day. The names are in the form in
/// which they are compared.
type TypedCard = (String, String, Option<Date>);

fn stored_card(row: &RateCardRow) -> TypedCard {
    (Name::key_of(&row.cluster), Name::key_of(row.currency.as_str()), row.from.0)
}

fn typed_card(form: &Form) -> Result<TypedCard> {
    let currency = form.given(&CURRENCY)?.unwrap_or(Currency::su());
    Ok((Name::key_of(form.text(CLUSTER.name)), Name::key_of(currency.as_str()), form.given(&FROM)?))
}

async fn card_in(read: &Read, form: &Form) -> Result<CardKey> {
    Ok(CardKey {
        cluster: clusters::find(read, form.text(CLUSTER.name)).await?,
        currency: form.given(&CURRENCY)?.unwrap_or(Currency::su()),
        from: form.given(&FROM)?,
    })
}

async fn set_rates(context: ActionContext<'_>) -> Result<Outcome> {
    let (write, form) = (&*context.write, context.form);
    let taken = match form.filled(FROM.name) {
        Some(_) => {
            "the cluster has a card in this currency from this day already. Choose another day, or edit that card"
        }
        None => {
            "the cluster has a card in this currency with no first day already. Enter the day on which the new \
             prices begin, or edit that card"
        }
    };
    context.edited_key(
        typed_card,
        &Vec::from_iter(reports::rates::list(write).await?.rows.iter().map(stored_card)),
        &FROM,
        taken,
    )?;
    let former = match context.intent {
        Intent::Edit(keys) => Some(card_in(write, keys).await?),
        Intent::Add | Intent::Put => None,
    };
    let rate = |index: usize| form.given(&HOURLY[index]).map(Option::unwrap_or_default);
    let lines = form.text(FACTORS.name).lines().filter(|line| !line.trim().is_empty());
    let rates = Rates {
        core_hour: rate(0)?,
        gpu_hour: rate(1)?,
        gpu_types: form.given(&GPU_TYPES)?.unwrap_or_default(),
        combine: form.given(&COMBINE)?.unwrap_or_default(),
        gib_hour: rate(2)?,
        node_hour: rate(3)?,
        billing_hour: rate(4)?,
        factors: lines
            .map(str::parse)
            .collect::<Result<_, _>>()
            .map_err(|cause| Error::in_field(FACTORS.name, cause))?,
    };
    Ok(Outcome::charging(write, &rates::declare(write, card_in(write, form).await?, rates, former).await?))
}

pub(crate) static REMOVE_RATES: Action = Action {
    label: "Remove the card",
    title: "Remove a rate card",
    about: "The previous rate card applies again, and the jobs that started since this card's first day are \
        repriced.",
    done: "The rate card for {cluster} is removed, and its jobs are repriced.",
    endpoint: (Verb::Delete, "/rates"),
    page: "/admin/rate-card/remove",
    fields: &[CLUSTER, CURRENCY.hint(""), FROM.hint("This is empty for a card that has no first day.")],
    confirmation: Confirmation::Preview,
    subject: subject!(listings::RATES, RateCardRow { cluster, currency, from }),
    keys: &["cluster", "currency", "from"],
    run: run!(remove_rates),
    ..DEFAULTS
};

async fn remove_rates(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    Ok(Outcome::charging(write, &rates::remove(write, &card_in(write, form).await?).await?))
}

pub(crate) static REMOVE_CURRENCY: Action = Action {
    label: "Remove the currency",
    title: "Remove the currency {currency}",
    about: "You can remove only a currency that has no rate cards, allocations or invoices.",
    done: "The currency {currency} is removed.",
    endpoint: (Verb::Delete, "/currencies/{currency}"),
    page: "/admin/currencies/{currency}/remove",
    subject: subject!(listings::CURRENCIES, CurrencyRow { currency }),
    run: run!(remove_currency),
    ..DEFAULTS
};

async fn remove_currency(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    removal::remove_currency(write, form.text("currency")).await
}
