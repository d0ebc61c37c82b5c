//! One-time allocations, and an account's other terms.

use bursar_bank::books::allocations;
use bursar_bank::books::funding::{Funder, Grant};
use bursar_bank::directory::accounts::Account;
use bursar_bank::directory::{clusters, currencies};
use bursar_bank::reports::funding::{AllocationRow, RequiredCurrenciesRow};
use bursar_bank::{Error, Result};
use bursar_domain::access::Permission;
use bursar_domain::books::{Dated, Size};
use bursar_domain::{ClusterId, Currency, Instant, Name, Period};

use super::{Action, ActionContext, Confirmation, DEFAULTS, Outcome, Requires, Verb, run, subject};
use crate::listings;
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] = &[&GRANT, &PART, &CORRECT, &CREDIT_LIMIT, &OPENING_BALANCE, &REQUIRE];

pub(super) const FUNDING: Action =
    Action { confirmation: Confirmation::Preview, requires: Requires::To(Permission::Fund), ..DEFAULTS };
/// This reason stays in the ledger for good, so it must not name a person.
pub(super) const REASON: &str = "funding was changed";

pub(super) const AMOUNT: Field =
    Field::new("amount", "Amount", Control::Amount).hint("Such as 50,000 or 50k.").required();
pub(super) const SIZE: Field = Field::new("amount", "Amount", Control::Size)
    .hint("Such as 50,000 or 50k. Write unlimited to give access with no limit.")
    .required();
pub(crate) const SUBSIDY: Field = Field::new("subsidy", "Subtract what it pays from invoices", Control::Flag)
    .hint(
        "This is only for an allocation in money. Without it, the allocation is a spending \
    limit, and its jobs are still invoiced.",
    );
pub(crate) const CURRENCY: Field =
    Field::new("currency", "Currency", Control::Lookup(Options::Currencies)).initially("SU");
pub(super) const ACCOUNT: Field = Field::new("account", "Account", Control::Lookup(Options::Accounts));
pub(super) const FROM: Field = Field::new("from", "First day", Control::Day)
    .hint("If this day is in the past, the jobs since then are charged to these funds.")
    .required();
const THROUGH: Field = Field::new("through", "Last day", Control::Day).required();
pub(super) const OPEN_END: Field =
    Field::new("through", "Last day", Control::Day).hint("Leave this empty if no end is planned.");
pub(super) const CLUSTERS: Field = Field::new("clusters", "Only on these clusters", Control::Text)
    .checkboxes(Options::Clusters)
    .hint("Optional. If you choose none, the funds can be used on every cluster.");
const KEY: Field = Field::new("key", "Reference", Control::Name)
    .hint("Optional. A name for the allocation on statements, such as the number of the award.");
const BUDGET: Field = Field::new("budget", "Budget", Control::Lookup(Options::Budgets)).required();
const ENDS: [(&str, &str); 3] = [
    ("return", "Returns to the budget"),
    ("lapse", "Expires"),
    ("roll-over", "Rolls over into the next allocation"),
];
pub(crate) const AT_END: Field =
    Field::new("at_end", "What happens to unused funds at the end", Control::OneOf(&ENDS));

impl ActionContext<'_> {
    pub(super) async fn currency(&self) -> Result<Currency> {
        currencies::currency(self.write, self.form.filled(CURRENCY.name)).await
    }

    pub(super) fn period(&self) -> Result<Period> {
        let range = self.write.calendar().range(Some(self.form.needed(&FROM)?), self.form.given(&OPEN_END)?);
        range.map_err(|cause| Error::in_field(OPEN_END.name, cause))
    }

    pub(super) async fn clusters(&self) -> Result<Vec<ClusterId>> {
        clusters::ids_of(self.write, self.form.items(&CLUSTERS).collect())
            .await
            .map_err(|error| error.about_field(CLUSTERS.name))
    }

    async fn new_grant(&self) -> Result<Grant> {
        let (form, from) = (self.form, self.form.needed(&FROM)?);
        let key =
            form.given(&KEY)?.unwrap_or(allocations::fresh_key(self.write, form.text("name"), from).await?);
        let size: Size = form.needed(&SIZE)?;
        if size.is_nothing() {
            return Err(Error::in_field(AMOUNT.name, "the amount must be above 0"));
        } else if allocations::is_key_taken(self.write, &key).await? {
            return Err(Error::in_field(KEY.name, format!("another allocation is called {key}")));
        }
        Ok(Grant::of_size(key, size, from, form.needed(&THROUGH)?))
    }

    async fn grant(&self, account: &Account, grant: Grant) -> Result<Outcome> {
        let (mut funder, id) = (Funder::new(self.write), Some(grant.key.to_string()));
        funder.grant(account, grant).await?;
        funder.finish(REASON).await?;
        Ok(Outcome { id, ..Outcome::default() })
    }

    /// Returns the instant at which the form's first day begins.
    pub(super) fn start_in(&self, form: &Form) -> Result<Instant> {
        Ok(self.write.calendar().start_of(form.needed(&FROM)?))
    }
}

pub(crate) static GRANT: Action = Action {
    label: "Make the allocation",
    title: "Give {name} a one-time allocation",
    about: "A one-time allocation is never topped up, and what is unused after its last day expires. For a \
        department it is a budget that its officers divide. For a committee it is a pool to award from.",
    done: "You have given {account} {amount}, to use from {from} to {through}.",
    endpoint: (Verb::Post, "/accounts/{name}/grants"),
    page: "/projects/{name}/grant",
    fields: &[ACCOUNT, SIZE, CURRENCY, FROM, THROUGH, CLUSTERS, SUBSIDY, KEY],
    confirmation: Confirmation::PreviewAndKey,
    run: run!(grant),
    ..FUNDING
};

async fn grant(context: ActionContext<'_>) -> Result<Outcome> {
    let grant = Grant {
        currency: context.currency().await?,
        clusters: Some(context.clusters().await?),
        is_subsidy: context.form.given(&SUBSIDY)?,
        ..context.new_grant().await?
    };
    context.grant(&context.own_account_in(&ACCOUNT).await?, grant).await
}

pub(crate) static PART: Action = Action {
    label: "Make the allocation",
    title: "Give {name} an allocation from a budget",
    about: "The amount is taken from the budget now. The allocation's days must be within the budget's.",
    done: "You have given {name} {amount}, to use from {from} to {through}.",
    endpoint: (Verb::Post, "/accounts/{name}/parts"),
    page: "/projects/{name}/part",
    fields: &[BUDGET, AMOUNT, FROM, THROUGH, AT_END, KEY],
    confirmation: Confirmation::PreviewAndKey,
    requires: Requires::To(Permission::Subdivide),
    run: run!(part),
    ..FUNDING
};

async fn part(context: ActionContext<'_>) -> Result<Outcome> {
    let parent: Name = context.form.needed(&BUDGET)?;
    let (_, budget) = allocations::find(context.write, parent.as_str())
        .await
        .map_err(|error| error.about_field(BUDGET.name))?;
    let made = Some(context.write.calendar().day_of(context.write.now()));
    let part = Grant {
        currency: budget.currency,
        parent: Some(parent),
        made,
        at_end: context.form.given(&AT_END)?,
        ..context.new_grant().await?
    };
    context.grant(&context.own_account_in(&ACCOUNT).await?, part).await
}

pub(crate) static CORRECT: Action = Action {
    label: "Correct the allocation",
    title: "Correct {key}",
    about: "Balances are calculated again as if these figures had always applied. To cancel the allocation, \
        enter an amount of 0.",
    done: "You have corrected {key}.",
    endpoint: (Verb::Patch, "/allocations/{key}"),
    page: "/admin/allocations/{key}/correct",
    fields: &[SIZE, FROM, THROUGH, CLUSTERS, SUBSIDY],
    subject: subject!(listings::ALLOCATIONS, AllocationRow { key, amount, from, through, clusters, subsidy }),
    run: run!(correct),
    ..FUNDING
};

async fn correct(context: ActionContext<'_>) -> Result<Outcome> {
    let (form, calendar) = (context.form, context.write.calendar());
    let (account, stored) = allocations::find(context.write, form.text("key")).await?;
    let from = form.given(&FROM)?.unwrap_or(calendar.day_of(stored.period.start));
    let through = form.given(&THROUGH)?.unwrap_or(calendar.last_day(stored.period));
    let clusters = form.edited::<String>(&CLUSTERS)?.and(Some(context.clusters().await?));
    let grant =
        Grant::of_size(stored.key.parse()?, form.given(&SIZE)?.unwrap_or(stored.size()), from, through);
    context
        .grant(
            &account,
            Grant { currency: stored.currency, clusters, is_subsidy: form.given(&SUBSIDY)?, ..grant },
        )
        .await
}

const SINCE: Field = Field::new("from", "First day", Control::Day)
    .hint("If you leave this empty, the limit applies to the past too.");

pub(crate) static CREDIT_LIMIT: Action = Action {
    label: "Set the credit limit",
    title: "A credit limit for {name}",
    about: "Jobs can take the balance this far below zero. The debt is paid from the account's next \
        allocation.",
    done: "The credit limit of {account} is set to {amount}.",
    endpoint: (Verb::Put, "/accounts/{name}/credit-limit"),
    page: "/projects/{name}/credit-limit",
    fields: &[ACCOUNT, AMOUNT, CURRENCY, SINCE],
    run: run!(credit_limit),
    ..FUNDING
};

async fn credit_limit(context: ActionContext<'_>) -> Result<()> {
    let (account, currency) = (context.own_account_in(&ACCOUNT).await?, context.currency().await?);
    let at =
        context.form.given(&SINCE)?.map_or(Instant::EARLIEST, |day| context.write.calendar().start_of(day));
    let mut funder = Funder::new(context.write);
    funder.set_credit_limit(&account, Dated { currency, at, amount: context.form.needed(&AMOUNT)? }).await?;
    funder.finish(REASON).await
}

const CUT_OVER: Field = Field::new("at", "Time of the move to Bursar", Control::Text)
    .hint("Write it like 2026-03-01 14:00. Jobs that started before this time are not charged again.")
    .required();
const OWN_END: Field = Field::new("through", "Last day", Control::Day).hint(
    "Fill this in only if the account has no allocation at that time. The balance then becomes a \
        one-time allocation that ends on this day.",
);

pub(crate) static OPENING_BALANCE: Action = Action {
    label: "Set the opening balance",
    title: "An opening balance for {name}",
    about: "Use this for an account that you are moving from another accounting system. At the time of the \
        move, its current allocations are set to this amount.",
    done: "The opening balance of {account} is set to {amount}.",
    endpoint: (Verb::Put, "/accounts/{name}/opening-balance"),
    page: "/projects/{name}/opening-balance",
    fields: &[ACCOUNT, AMOUNT, CURRENCY, CUT_OVER, OWN_END],
    run: run!(opening_balance),
    ..FUNDING
};

async fn opening_balance(context: ActionContext<'_>) -> Result<()> {
    let (account, currency, form) =
        (context.own_account_in(&ACCOUNT).await?, context.currency().await?, context.form);
    let at = context
        .write
        .calendar()
        .parse_instant(form.text(CUT_OVER.name))
        .map_err(|cause| Error::in_field(CUT_OVER.name, cause))?;
    let mut funder = Funder::new(context.write);
    funder
        .set_opening_balance(
            &account,
            Dated { currency, at, amount: form.needed(&AMOUNT)? },
            form.given(&OWN_END)?,
        )
        .await?;
    funder.finish(REASON).await
}

const CURRENCIES: Field = Field::new("currencies", "Currencies", Control::Text)
    .checkboxes(Options::Currencies)
    .hint("If you choose none, jobs need only the currencies in which the account has allocations.");

pub(crate) static REQUIRE: Action = Action {
    label: "Save the currencies",
    title: "Currencies that {name} must have",
    about: "The project's jobs need funds in these currencies, even while it has no allocation in them.",
    done: "The required currencies of {name} are saved.",
    endpoint: (Verb::Put, "/accounts/{name}/required-currencies"),
    page: "/projects/{name}/required-currencies",
    fields: &[CURRENCIES],
    subject: subject!(listings::REQUIRED, RequiredCurrenciesRow { currencies }),
    run: run!(require),
    ..FUNDING
};

async fn require(context: ActionContext<'_>) -> Result<()> {
    let mut funder = Funder::new(context.write);
    let codes: Vec<String> = context.form.items(&CURRENCIES).map(str::to_owned).collect();
    funder.require_currencies(&context.account().await?, &codes).await?;
    funder.finish(REASON).await
}
