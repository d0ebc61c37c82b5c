//! Deposits, withdrawals, transfers, giving funds back, and refunds.

use bursar_bank::books::funding::{self, Movement, Side};
use bursar_bank::books::runs;
use bursar_bank::directory::accounts::Account;
use bursar_bank::directory::currencies;
use bursar_bank::reports::jobs::JobRow;
use bursar_bank::{Error, Result, reports};
use bursar_domain::RunId;
use bursar_domain::access::Permission;

use super::funding::{ACCOUNT, AMOUNT, CURRENCY};
use super::{Action, ActionContext, Confirmation, DEFAULTS, Outcome, Requires, Verb, run, subject};
use crate::routes::{GiveBackPath, RefundPath, below_centre};
use crate::ui::form::{Control, Field, Options};

pub(super) static ALL: &[&Action] = &[&DEPOSIT, &WITHDRAW, &TRANSFER, &GIVE_BACK, &REFUND];

const MOVEMENT: Action = Action {
    fields: &[ACCOUNT, AMOUNT, CURRENCY, REASON],
    confirmation: Confirmation::PreviewAndKey,
    requires: Requires::To(Permission::Fund),
    ..DEFAULTS
};
pub(super) const REASON: Field =
    Field::new("reason", "Reason", Control::Line).hint("The reason appears on the statement.").required();
const TO: Field = Field::new("to", "Receiving account", Control::Name)
    .menu("Choose an account", Options::AnyAccounts)
    .hint("To return funds to a budget, choose its department.")
    .required();

pub(crate) static DEPOSIT: Action = Action {
    label: "Make the deposit",
    title: "Deposit into {name}",
    about: "The amount is added to the account's current allocation. If there are several, it goes to the \
        one that ends last.",
    done: "You have deposited {amount} into {account}.",
    endpoint: (Verb::Post, "/accounts/{name}/deposits"),
    page: "/projects/{name}/deposit",
    run: run!(deposit),
    ..MOVEMENT
};

async fn deposit(context: ActionContext<'_>) -> Result<()> {
    move_funds(&context, None, Some(context.own_account_in(&ACCOUNT).await?)).await
}

pub(crate) static WITHDRAW: Action = Action {
    label: "Make the withdrawal",
    title: "Withdraw from {name}",
    about: "You can take out only funds that are not used or reserved.",
    done: "You have withdrawn {amount} from {account}.",
    endpoint: (Verb::Post, "/accounts/{name}/withdrawals"),
    page: "/projects/{name}/withdraw",
    run: run!(withdraw),
    ..MOVEMENT
};

async fn withdraw(context: ActionContext<'_>) -> Result<()> {
    move_funds(&context, Some(context.own_account_in(&ACCOUNT).await?), None).await
}

pub(crate) static TRANSFER: Action = Action {
    label: "Make the transfer",
    title: "Transfer from {name}",
    about: "You can transfer only funds that are not used or reserved. A budget officer can transfer between \
        their budgets and the allocations made from them.",
    done: "You have transferred {amount} from {account} to {to}.",
    endpoint: (Verb::Post, "/accounts/{name}/transfers"),
    page: "/projects/{name}/transfer",
    fields: &[ACCOUNT, TO, AMOUNT, CURRENCY, REASON],
    requires: Requires::To(Permission::Subdivide),
    run: run!(transfer),
    ..MOVEMENT
};

async fn transfer(context: ActionContext<'_>) -> Result<()> {
    move_funds(&context, Some(context.own_account_in(&ACCOUNT).await?), context.account_in(&TO).await?).await
}

async fn move_funds(context: &ActionContext<'_>, from: Option<Account>, to: Option<Account>) -> Result<()> {
    let (write, form, currency) = (&*context.write, context.form, context.currency().await?);
    let [from, to] =
        [&from, &to].map(|account| account.as_ref().map(|account| Side { account, allocation: None }));
    funding::move_funds(
        write,
        Movement { from, to, amount: form.needed(&AMOUNT)?, currency, reason: form.needed(&REASON)? },
    )
    .await
}

const ALLOCATION: Field = Field::new("allocation", "Allocation", Control::Lookup(Options::Returnable));
const NOTE: Field = Field::new("note", "Note", Control::Line).hint("Optional. It appears on the statement.");

pub(crate) static GIVE_BACK: Action = Action {
    label: "Give it back",
    title: "Give back funds that {name} will not use",
    about: "Others can then use them before they expire. They return to the pool or budget that they came from, or else to the \
        centre. You cannot take them back again, but you can ask for more later.",
    endpoint: (Verb::Post, "/projects/{name}/returns"),
    page: below_centre(GiveBackPath::PATH),
    fields: &[ALLOCATION, AMOUNT, NOTE],
    requires: Requires::To(Permission::Manage),
    suggested: &["allocation", "amount"],
    run: run!(give_back),
    ..MOVEMENT
};

async fn give_back(context: ActionContext<'_>) -> Result<Outcome> {
    let (account, form) = (context.account().await?, context.form);
    let (key, amount) = (form.filled(ALLOCATION.name), form.needed(&AMOUNT)?);
    let outcome = funding::give_back(context.write, &account, key, amount, form.given(&NOTE)?).await?;
    Ok(Outcome { notice: Some(format!("Thank you. You have given back {outcome}.")), ..Outcome::default() })
}

const PART: Field =
    Field::new("amount", "Amount", Control::Amount).hint("Leave this empty to refund the whole job.");
const ONLY: Field = Field::new("currency", "Currency", Control::Lookup(Options::RefundedCurrencies))
    .hint("Unless you choose one, the amount is in SU and the same share of each currency is refunded.");

pub(crate) static REFUND: Action = Action {
    label: "Make the refund",
    title: "Refund a job",
    about: "The refund goes back to the allocations that paid for the job. It cannot be more than the job \
        was charged.",
    done: "The refund is made.",
    endpoint: (Verb::Post, "/runs/{run}/refunds"),
    page: below_centre(RefundPath::PATH),
    fields: &[PART, ONLY, REASON],
    subject: subject!(crate::listings::JOBS, JobRow { run }),
    run: run!(refund),
    ..MOVEMENT
};

async fn refund(context: ActionContext<'_>) -> Result<Outcome> {
    let (write, form) = (&*context.write, context.form);
    let run = RunId(form.text("run").parse().map_err(|_| Error::no_such_page())?);
    let job = reports::jobs::detail(write, run).await?;
    let only = match form.filled(ONLY.name) {
        Some(code) => Some(currencies::currency(write, Some(code)).await?),
        None => None,
    };
    runs::refund(write, run, form.given(&PART)?, only, &form.needed(&REASON)?).await?;
    let warning = "An allocation that paid for this job has ended, so the refund to it expires or is returned like \
        its other unused funds. To give the project time that it can use, make a new allocation instead.";
    Ok(Outcome { warning: job.is_paid_by_ended.then(|| warning.into()), ..Outcome::default() })
}
