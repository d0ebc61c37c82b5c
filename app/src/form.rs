//! What was typed, what is wrong with it, and a key that makes a second submission harmless.

use std::collections::HashMap;

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use bursar_bank::{Error, Result, Write, credentials};
use bursar_domain::{Amount, Invalid};
use leptos::prelude::*;

use crate::address::Address;
use crate::phrases::as_sentence;
use crate::problem::Problem;

const KEY: &str = "form_key";

pub struct Form {
    typed: HashMap<String, String>,
    errors: Vec<(Option<&'static str>, String)>,
}

pub struct Field {
    pub name: &'static str,
    pub label: &'static str,
    pub hint: &'static str,
    /// The `type` of its `input`.
    pub kind: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Review,
    Change,
    Confirm,
}

pub fn positive_amount(text: &str) -> Result<Amount, Invalid> {
    Some(text.parse()?)
        .filter(|amount| *amount > Amount::ZERO)
        .ok_or_else(|| Invalid("the amount must be above 0".into()))
}

impl Form {
    /// With what the page's address gives for each field.
    pub fn from_address(address: &Address, fields: &[Field]) -> Result<Self> {
        Self::new(
            fields.iter().map(|field| (field.name, address.get(field.name).unwrap_or_default().to_owned())),
        )
    }

    pub fn new(values: impl IntoIterator<Item = (&'static str, String)>) -> Result<Self> {
        let values = values.into_iter().chain([(KEY, credentials::random_secret()?)]);
        Ok(Self { typed: values.map(|(name, value)| (name.to_owned(), value)).collect(), errors: Vec::new() })
    }

    pub fn text(&self, name: &str) -> &str {
        self.typed.get(name).map_or("", |text| text.trim())
    }

    /// Reads a field that must be filled in, or notes why it cannot be read.
    pub fn read<T>(&mut self, field: &Field, parse: impl Fn(&str) -> Result<T, Invalid>) -> Option<T> {
        let outcome = match self.text(field.name) {
            "" => Err(Invalid(format!("enter the {}", field.label.to_lowercase()))),
            text => parse(text),
        };
        outcome.map_err(|cause| self.errors.push((Some(field.name), as_sentence(&cause.0)))).ok()
    }

    /// Reads a field that may be left empty. The outer `None` means that it is wrong.
    pub fn read_optional<T>(
        &mut self,
        field: &Field,
        parse: impl Fn(&str) -> Result<T, Invalid>,
    ) -> Option<Option<T>> {
        if self.text(field.name).is_empty() { Some(None) } else { self.read(field, parse).map(Some) }
    }

    /// Turns a use case's refusal into an error on the form.
    pub fn accept<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(Error::Invalid { field, message }) => self.errors.push((field, as_sentence(&message))),
            Err(Error::Conflict(message)) => self.errors.push((None, as_sentence(&message))),
            outcome => return outcome.map(Some),
        }
        Ok(None)
    }

    /// False if this very form has been carried out with these values before.
    pub async fn is_first_submission(&self, write: &Write, fields: &[Field]) -> Result<bool> {
        if self.text(KEY).is_empty() {
            return Err(Error::invalid("the form is incomplete; load its page again"));
        }
        // Someone who goes back and types something else means it.
        let values: Vec<&str> = fields.iter().map(|field| self.text(field.name)).collect();
        write.is_first_use_of(&format!("{} {values:?}", self.text(KEY))).await
    }

    pub fn status(&self) -> StatusCode {
        if self.errors.is_empty() { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY }
    }

    pub fn error_summary(&self) -> Option<AnyView> {
        let item = |(field, message): (Option<&str>, String)| match field {
            Some(field) => view! { <li><a href=format!("#{field}")>{message}</a></li> }.into_any(),
            None => view! { <li>{message}</li> }.into_any(),
        };
        let items = self.errors.iter().cloned().map(item).collect_view();
        let view = view! { <div class="error-summary" role="alert"><h2>"There is a problem"</h2><ul>{items}</ul></div> };
        (!self.errors.is_empty()).then(|| view.into_any())
    }

    pub fn input(&self, field: &Field) -> AnyView {
        let Field { name, kind, .. } = *field;
        let is_invalid = self.errors.iter().any(|(field, _)| *field == Some(name)).then_some("true");
        let input = view! {
            <input id=name name=name type=kind value=self.text(name).to_owned() aria-describedby=format!("{name}-notes")
                aria-invalid=is_invalid autocapitalize="none"/>
        };
        self.labelled(field, input.into_any())
    }

    /// Each choice is a value and its label. A field with only one is not shown.
    pub fn select(&self, field: &Field, choices: Vec<(String, String)>) -> AnyView {
        let name = field.name;
        if let [(only, _)] = &choices[..] {
            return view! { <input type="hidden" name=name value=only.clone()/> }.into_any();
        }
        let option = |(value, label): (String, String)| {
            let is_chosen = value == self.text(name);
            view! { <option value=value selected=is_chosen>{label}</option> }
        };
        let options = choices.into_iter().map(option).collect_view();
        self.labelled(
            field,
            view! { <select id=name name=name aria-describedby=format!("{name}-notes")>{options}</select> }
                .into_any(),
        )
    }

    fn labelled(&self, field: &Field, control: AnyView) -> AnyView {
        let Field { name, label, hint, .. } = *field;
        let error =
            self.errors.iter().find(|(field, _)| *field == Some(name)).map(|(_, message)| message.clone());
        view! {
            <div class="field">
                <label for=name>{label}</label>
                <span id=format!("{name}-notes")>
                    <span class="hint">{hint}</span>
                    {error.map(|message| view! { <span class="error">{message}</span> })}
                </span>
                {control}
            </div>
        }
        .into_any()
    }

    /// The button that was pressed on the review page, if the form comes from there.
    pub fn step(&self) -> Step {
        match self.text("step") {
            "confirm" => Step::Confirm,
            "change" => Step::Change,
            _ => Step::Review,
        }
    }

    /// Before anything that moves funds: what will happen, with each figure before and after.
    pub fn review(
        &self,
        fields: &[Field],
        question: String,
        figures: Vec<(String, String, String)>,
        note: Option<AnyView>,
        deed: &'static str,
    ) -> AnyView {
        let figure = |(label, before, after): (String, String, String)| {
            view! { <tr><th scope="row" class="prose">{label}</th><td class="number">{before}</td><td class="number"><b>{after}</b></td></tr> }
        };
        let names: Vec<&'static str> = fields.iter().map(|field| field.name).collect();
        view! {
            <form class="card form" method="post">
                <h2>{question}</h2>
                <table>
                    <thead><tr><th scope="col">"What changes"</th><th scope="col" class="number">"Before"</th><th scope="col" class="number">"After"</th></tr></thead>
                    <tbody>{figures.into_iter().map(figure).collect_view()}</tbody>
                </table>
                {note}
                {self.hidden(&names)}
                <p class="actions">
                    <button class="button" name="step" value="confirm">{deed}</button>
                    <button class="button quiet" name="step" value="change">"Change it"</button>
                </p>
            </form>
        }
        .into_any()
    }

    /// The form's key, and values that it carries along unseen.
    pub fn hidden(&self, names: &[&'static str]) -> AnyView {
        let input = |name: &&'static str| view! { <input type="hidden" name=*name value=self.text(name).to_owned()/> };
        names.iter().chain([&KEY]).map(input).collect_view().into_any()
    }
}

impl<S: Send + Sync> FromRequest<S> for Form {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let axum::Form(mut typed) = axum::Form::<HashMap<String, String>>::from_request(request, state)
            .await
            .map_err(Error::invalid)?;
        // PostgreSQL cannot hold this character, and nobody types it.
        typed.values_mut().for_each(|text| text.retain(|c| c != '\0'));
        Ok(Self { typed, errors: Vec::new() })
    }
}
