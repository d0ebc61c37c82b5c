//! What was typed, what is wrong with it, and a key that makes a second submission harmless.

use std::collections::HashMap;

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use bursar_bank::{Error, Result, Write, credentials};
use bursar_domain::Invalid;
use leptos::prelude::*;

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

impl Form {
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
        let Field { name, label, hint, kind } = *field;
        let error =
            self.errors.iter().find(|(field, _)| *field == Some(name)).map(|(_, message)| message.clone());
        let (is_invalid, notes) = (error.is_some().then_some("true"), format!("{name}-notes"));
        view! {
            <div class="field">
                <label for=name>{label}</label>
                <span id=notes.clone()>
                    <span class="hint">{hint}</span>
                    {error.map(|message| view! { <span class="error">{message}</span> })}
                </span>
                <input id=name name=name type=kind value=self.text(name).to_owned() aria-describedby=notes
                    aria-invalid=is_invalid autocapitalize="none"/>
            </div>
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
