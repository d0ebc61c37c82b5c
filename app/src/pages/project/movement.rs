//! An admin deposits, withdraws or transfers funds.

use axum::response::{IntoResponse, Redirect};
use axum_extra::routing::TypedPath;
use bursar_bank::accounts::{self, Account};
use bursar_bank::funding::{self, Movement, Side};
use bursar_bank::{Error, Read, Result, centres, ledger};
use bursar_domain::{Currency, Title};
use leptos::prelude::*;
use serde::Deserialize;

use super::{Project, Tab, currency_choices};
use crate::form::{Field, Form, Step, positive_amount};
use crate::problem::Answer;
use crate::visit::Visit;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/projects/{name}/move")]
pub struct MovementPath {
    pub centre: String,
    pub name: String,
}

const KIND: Field = Field { name: "kind", label: "What to do", hint: "", kind: "" };
const ACCOUNT: Field = Field { name: "account", label: "Account", hint: "", kind: "" };
const AMOUNT: Field = Field { name: "amount", label: "Amount", hint: "Such as 5,000 or 5k.", kind: "text" };
const CURRENCY: Field = Field { name: "currency", label: "Currency", hint: "", kind: "" };
const TO: Field =
    Field { name: "to", label: "Receiving account", hint: "For a transfer only.", kind: "text" };
const REASON: Field =
    Field { name: "reason", label: "Reason", hint: "It is shown on the statement.", kind: "text" };
const FIELDS: [Field; 6] = [KIND, ACCOUNT, AMOUNT, CURRENCY, TO, REASON];

pub async fn show(path: MovementPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    form_page(&read, &Project::find_to_fund(&visit, &read, &path.name).await?, &Form::new([])?).await
}

pub async fn submit(path: MovementPath, visit: Visit, mut form: Form) -> Answer {
    let write = visit.write().await?;
    let project = Project::find_to_fund(&visit, &write, &path.name).await?;
    let (amount, reason) = (form.read(&AMOUNT, positive_amount), form.read(&REASON, str::parse::<Title>));
    let currency = centres::currency(&write, Some(form.text(CURRENCY.name))).await;
    let sides = sides(&write, &project, &form).await;
    let typed = (amount, reason, form.accept(currency)?, form.accept(sides)?);
    let ((Some(amount), Some(reason), Some(currency), Some([from, to])), false) =
        (typed, form.step() == Step::Change)
    else {
        return form_page(&write, &project, &form).await;
    };
    let done =
        Redirect::to(&project.address(Tab::Funding).with("done", Some("move")).to_string()).into_response();
    if !form.is_first_submission(&write, &FIELDS).await? {
        return Ok(done);
    }
    let touched: Vec<&Account> = from.iter().chain(&to).collect();
    let before = available(&write, &touched, &currency).await?;
    let [from_side, to_side] =
        [&from, &to].map(|account| account.as_ref().map(|account| Side { account, allocation: None }));
    let movement = Movement { from: from_side, to: to_side, amount, currency: currency.clone(), reason };
    if form.accept(funding::move_funds(&write, movement).await)?.is_none() {
        return form_page(&write, &project, &form).await;
    }
    if form.step() == Step::Confirm {
        write.commit().await?;
        return Ok(done);
    }
    let after = available(&write, &touched, &currency).await?;
    let figures = touched
        .iter()
        .zip(before)
        .zip(after)
        .map(|((account, before), after)| (format!("Available to {}", account.name), before, after));
    let [from, to] =
        [&from, &to].map(|account| account.as_ref().map_or("the centre", |account| &account.name));
    let question = format!("Move {} {currency} from {from} to {to}?", amount.in_units());
    Ok(project.render(
        Tab::Funding,
        None,
        form.review(&FIELDS, question, figures.collect(), None, "Move the funds"),
    ))
}

/// Where the funds come from and go to. `None` is the centre.
async fn sides(read: &Read, project: &Project<'_>, form: &Form) -> Result<[Option<Account>; 2]> {
    let own = project
        .accounts
        .iter()
        .find(|account| account.name == form.text(ACCOUNT.name))
        .unwrap_or(&project.account)
        .clone();
    Ok(match (form.text(KIND.name), form.text(TO.name)) {
        ("transfer", "") => return Err(Error::in_field(TO.name, "enter the receiving account")),
        ("transfer", name) => [
            Some(own),
            Some(accounts::find(read, name).await.map_err(|missing| Error::in_field(TO.name, missing))?),
        ],
        ("deposit", "") => [None, Some(own)],
        ("withdrawal", "") => [Some(own), None],
        _ => return Err(Error::in_field(TO.name, "only a transfer has a receiving account")),
    })
}

async fn available(read: &Read, accounts: &[&Account], currency: &Currency) -> Result<Vec<String>> {
    let mut figures = Vec::new();
    for account in accounts {
        figures.push(format!("{} {currency}", ledger::available(read, account, currency).await?.in_units()));
    }
    Ok(figures)
}

async fn form_page(read: &Read, project: &Project<'_>, form: &Form) -> Answer {
    let currencies = currency_choices(read).await?;
    let kinds = [
        ("deposit", "Deposit into this account"),
        ("withdrawal", "Withdraw from this account"),
        ("transfer", "Transfer to another account"),
    ];
    let body = view! {
        <form class="card form" method="post">
            {form.error_summary()}
            <h2>"Move funds"</h2>
            {form.hidden(&[])}
            {form.select(&KIND, kinds.map(|(value, label)| (value.into(), label.into())).into())}
            {form.select(&ACCOUNT, project.account_choices())}
            {form.input(&AMOUNT)}
            {form.select(&CURRENCY, currencies)}
            {[TO, REASON].map(|field| form.input(&field))}
            <button class="button">"Review the move"</button>
        </form>
    };
    Ok((form.status(), project.render(Tab::Funding, None, body.into_any())).into_response())
}
