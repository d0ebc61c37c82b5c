//! Deposits, withdrawals, transfers and refunds.

use bursar_bank::accounts::Account;
use bursar_bank::funding::{self, Movement, Side};
use bursar_bank::{Error, Result, centres, runs};
use bursar_domain::RunId;
use bursar_domain::access::Action;

use super::funding::{ACCOUNT, AMOUNT, CURRENCY};
use super::{Care, Deed, Doing, Done, Needs, USUAL, Verb, run};
use crate::form::{Control, Field, Options};

pub(super) static ALL: &[&Deed] = &[&DEPOSIT, &WITHDRAW, &TRANSFER, &REFUND];

const MOVEMENT: Deed = Deed {
    fields: &[ACCOUNT, AMOUNT, CURRENCY, REASON],
    care: Care::Once,
    needs: Needs::To(Action::Fund),
    ..USUAL
};
pub(super) const REASON: Field =
    Field::new("reason", "Reason", Control::Line).hint("It is shown on the statement.").required();
const TO: Field = Field::new("to", "Receiving account", Control::Name)
    .hint("Name a department to take a part back.")
    .required();

pub static DEPOSIT: Deed = Deed {
    label: "Make the deposit",
    title: "Deposit into {name}",
    about: "It is added to the allocation in force that ends last.",
    call: (Verb::Post, "/accounts/{name}/deposits"),
    page: "/projects/{name}/deposit",
    run: run!(deposit),
    ..MOVEMENT
};

async fn deposit(doing: Doing<'_>) -> Result<()> {
    move_funds(&doing, None, Some(doing.own_account_in(&ACCOUNT).await?)).await
}

pub static WITHDRAW: Deed = Deed {
    label: "Make the withdrawal",
    title: "Withdraw from {name}",
    about: "Only what is neither spent nor held can leave.",
    call: (Verb::Post, "/accounts/{name}/withdrawals"),
    page: "/projects/{name}/withdraw",
    run: run!(withdraw),
    ..MOVEMENT
};

async fn withdraw(doing: Doing<'_>) -> Result<()> {
    move_funds(&doing, Some(doing.own_account_in(&ACCOUNT).await?), None).await
}

pub static TRANSFER: Deed = Deed {
    label: "Make the transfer",
    title: "Transfer from {name}",
    about: "Only what is neither spent nor held can leave. An officer moves funds among their budgets and the parts of those.",
    call: (Verb::Post, "/accounts/{name}/transfers"),
    page: "/projects/{name}/transfer",
    fields: &[ACCOUNT, TO, AMOUNT, CURRENCY, REASON],
    needs: Needs::To(Action::Subdivide),
    run: run!(transfer),
    ..MOVEMENT
};

async fn transfer(doing: Doing<'_>) -> Result<()> {
    move_funds(&doing, Some(doing.own_account_in(&ACCOUNT).await?), doing.account_in(&TO).await?).await
}

async fn move_funds(doing: &Doing<'_>, from: Option<Account>, to: Option<Account>) -> Result<()> {
    let (write, form, currency) = (&*doing.write, doing.form, doing.currency().await?);
    let [from, to] =
        [&from, &to].map(|account| account.as_ref().map(|account| Side { account, allocation: None }));
    funding::move_funds(
        write,
        Movement { from, to, amount: form.needed(&AMOUNT)?, currency, reason: form.needed(&REASON)? },
    )
    .await
}

const PART: Field = Field::new("amount", "Amount", Control::Amount).hint("Leave it empty to refund all.");
const ONLY: Field = Field::new("currency", "Currency", Control::Among(Options::RefundedCurrencies))
    .hint("Unless you choose one, the amount is in SU and the same share of each currency is refunded.");

pub static REFUND: Deed = Deed {
    label: "Make the refund",
    title: "Refund a job",
    about: "It goes back to the allocations that paid, and never comes to more than the charge.",
    call: (Verb::Post, "/runs/{run}/refunds"),
    page: "/jobs/{run}/refund",
    fields: &[PART, ONLY, REASON],
    subject: Some(&crate::listings::JOBS),
    run: run!(refund),
    ..MOVEMENT
};

async fn refund(doing: Doing<'_>) -> Result<Done> {
    let (write, form) = (&*doing.write, doing.form);
    let run = RunId(form.text("run").parse().map_err(|_| Error::no_such_page())?);
    let job = runs::detail(write, run).await?;
    let only = match form.filled(ONLY.name) {
        Some(code) => Some(centres::currency(write, Some(code)).await?),
        None => None,
    };
    runs::refund(write, run, form.given(&PART)?, only, &form.needed(&REASON)?).await?;
    let warning = "An allocation that paid has ended, and what goes back to it shares its fate. To give the project time that it can \
                   use, make a new grant instead.";
    Ok(Done { warning: job.is_paid_by_ended.then(|| warning.into()), ..Done::default() })
}
