//! What was typed, what is wrong with it, and a key that makes a second submission harmless.

mod field;
mod upload;
mod view;

use std::collections::HashMap;

use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use bursar_bank::store::{idempotency, secrets};
use bursar_bank::tables::sheet::Sheet;
use bursar_bank::{Error, Result, Write};
use bursar_domain::Invalid;

pub use field::{Control, Field, FromField, Options};

pub(crate) use field::Offer;
pub(crate) use upload::Upload;
pub(crate) use view::{Choices, SHEET_FILE, checkbox_group, datalist};

use crate::routes::Address;
use crate::ui::error_page::ErrorPage;

/// This limit leaves room for a pasted roster.
pub const MAX_FORM_BYTES: usize = 1 << 20;

const KEY: &str = "form_key";

/// A page's form, or the members of a call's JSON object. A field that is absent stays as it is, and one that is
/// empty is cleared.
#[derive(Clone, Default)]
pub struct Form {
    typed: HashMap<String, String>,
    errors: Vec<(Option<&'static str>, String)>,
    /// The label of each field, by which its errors name it.
    labels: HashMap<&'static str, &'static str>,
}

impl Form {
    pub fn of(values: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut form = Self::default();
        values.into_iter().for_each(|(name, value)| form.set(&name, value));
        form
    }

    /// Makes a form with a fresh idempotency key.
    pub(crate) fn new(values: impl IntoIterator<Item = (&'static str, String)>) -> Result<Self> {
        let values = values.into_iter().chain([(KEY, secrets::random_secret()?)]);
        Ok(Self::of(values.map(|(name, value)| (name.to_owned(), value))))
    }

    pub(crate) fn blank(fields: &[Field]) -> Result<Self> {
        Self::new(fields.iter().map(|field| (field.name, field.initial.to_owned())))
    }

    /// Makes a form with the value that the page's address gives for each field.
    pub(crate) fn from_address(address: &Address, fields: &[Field]) -> Result<Self> {
        Self::new(
            fields.iter().map(|field| (field.name, address.get(field.name).unwrap_or_default().to_owned())),
        )
    }

    pub fn set(&mut self, name: &str, mut value: String) {
        // PostgreSQL cannot hold this character, and nobody types it.
        value.retain(|c| c != '\0');
        match name.strip_suffix("[]") {
            // Each ticked box of a group adds a line to the group's field.
            Some(group) => *self.typed.entry(group.to_owned()).or_default() += &(value + "\n"),
            None => _ = self.typed.insert(name.to_owned(), value),
        }
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        self.as_typed(name).trim()
    }

    /// Returns the text untrimmed, because a pasted table may begin with an empty cell.
    pub(crate) fn as_typed(&self, name: &str) -> &str {
        self.typed.get(name).map_or("", String::as_str)
    }

    pub(crate) fn filled(&self, name: &str) -> Option<&str> {
        Some(self.text(name)).filter(|text| !text.is_empty())
    }

    /// Lets errors name these fields by their labels.
    pub(crate) fn label(&mut self, fields: &[Field]) {
        self.labels.extend(fields.iter().map(|field| (field.name, field.label)));
    }

    /// Notes what is wrong with each field by itself. In an edit, a required field may be absent, but not empty.
    pub(crate) fn check(&mut self, fields: &[Field], is_edit: bool) {
        self.label(fields);
        for field in fields {
            let outcome = match self.filled(field.name) {
                Some(text) => field.check(text),
                None if field.is_required && (!is_edit || self.typed.contains_key(field.name)) => {
                    Err(missing(field))
                }
                None => Ok(()),
            };
            self.errors.extend(outcome.err().map(|cause| (Some(field.name), cause.0)));
        }
    }

    /// Does [`Self::check`] for a caller that reports only the first error.
    pub fn checked(mut self, fields: &[Field], is_edit: bool) -> Result<Self> {
        self.check(fields, is_edit);
        match self.errors.first().cloned() {
            Some((field, message)) => Err(Error::Invalid { field, message }),
            None => Ok(self),
        }
    }

    /// Reads a field. Returns `None` if it is absent or empty.
    pub fn given<T: FromField>(&self, field: &Field) -> Result<Option<T>> {
        self.filled(field.name).map(T::read).transpose().map_err(|cause| Error::in_field(field.name, cause))
    }

    pub(crate) fn needed<T: FromField>(&self, field: &Field) -> Result<T> {
        self.given(field)?.ok_or_else(|| Error::in_field(field.name, missing(field)))
    }

    /// Reads a field of an edit. Returns `None` if it is absent, and `Some(None)` if it was cleared.
    pub(crate) fn edited<T: FromField>(&self, field: &Field) -> Result<Option<Option<T>>> {
        self.typed.contains_key(field.name).then(|| self.given(field)).transpose()
    }

    pub fn is_on(&self, field: &Field) -> bool {
        self.text(field.name) == "true"
    }

    /// Returns the items of a list that is separated by commas or line breaks.
    pub(crate) fn items(&self, field: &Field) -> impl Iterator<Item = &str> {
        self.text(field.name).split([',', '\n']).map(str::trim).filter(|item| !item.is_empty())
    }

    /// Reads a list with an item on each line, so items may have commas. Returns `None` if the field is
    /// absent.
    pub(crate) fn lines<T: FromField>(&self, field: &Field) -> Result<Option<Vec<T>>> {
        let lines = self.text(field.name).lines().map(str::trim).filter(|line| !line.is_empty());
        let items = lines
            .map(T::read)
            .collect::<Result<_, _>>()
            .map_err(|cause| Error::in_field(field.name, cause))?;
        Ok(self.typed.contains_key(field.name).then_some(items))
    }

    pub(crate) fn sheet(&self, field: &Field) -> Result<Option<Sheet>> {
        let sheet = self.filled(field.name).map(|_| Sheet::from_text(self.as_typed(field.name)));
        sheet.transpose().map_err(|cause| Error::in_field(field.name, cause))
    }

    /// Returns the text of a field whose name is only known at run time, or `None` if it is absent.
    pub(crate) fn sent(&self, name: &str) -> Option<&str> {
        self.typed.get(name).map(|text| text.trim())
    }

    /// Returns the text of each field, for an island to start from.
    pub(crate) fn for_island(&self, fields: &[Field]) -> bursar_islands::Typed {
        fields.iter().map(|field| (field.name.to_owned(), self.text(field.name).to_owned())).collect()
    }

    pub(crate) fn refuse(&mut self, field: Option<&'static str>, message: String) {
        self.errors.push((field, message));
    }

    /// Turns a use case's refusal into an error on the form.
    pub(crate) fn accept<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(Error::Invalid { field, message }) => self.errors.push((field, message)),
            Err(Error::Conflict(message)) => self.errors.push((None, message)),
            outcome => return outcome.map(Some),
        }
        Ok(None)
    }

    /// Like [`Self::accept`], but "not found" is an error on the form too. Use it once the page's own subject
    /// has been found.
    pub(crate) fn accept_typed<T>(&mut self, outcome: Result<T>) -> Result<Option<T>> {
        self.accept(
            outcome.map_err(
                |error| if let Error::NotFound(what) = error { Error::invalid(what) } else { error },
            ),
        )
    }

    /// Returns false if this same form has already been submitted with these values.
    pub(crate) async fn is_first_submission(&self, write: &Write, fields: &[Field]) -> Result<bool> {
        if self.text(KEY).is_empty() {
            return Err(Error::invalid("the form is incomplete; reload its page and try again"));
        }
        // Someone who goes back and types something else means it.
        let key = format!("{} {}", self.text(KEY), self.fingerprint(fields));
        Ok(idempotency::spend_key(write, &key, "").await?.is_none())
    }

    pub fn fingerprint(&self, fields: &[Field]) -> String {
        format!("{:?}", fields.iter().map(|field| self.typed.get(field.name)).collect::<Vec<_>>())
    }

    pub(crate) fn is_valid(&self) -> bool {
        self.errors.is_empty()
    }

    pub(crate) fn status(&self) -> StatusCode {
        if self.is_valid() { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY }
    }
}

fn missing(field: &Field) -> Invalid {
    let is_chosen = matches!(field.control, Control::Lookup(_) | Control::OneOf(_) | Control::Zone)
        || matches!(field.offer, Some((Offer::Menu(_), _)));
    Invalid(
        if is_chosen {
            "choose one; this field cannot be left empty"
        } else {
            "this field cannot be left empty"
        }
        .into(),
    )
}

impl<S: Send + Sync> FromRequest<S> for Form {
    type Rejection = ErrorPage;

    async fn from_request(request: Request, state: &S) -> Result<Self, ErrorPage> {
        let typed = axum::Form::<Vec<(String, String)>>::from_request(request, state).await;
        let refusal = |rejection: axum::extract::rejection::FormRejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                Error::invalid("the form is over the limit of 1 MiB; send it in parts")
            }
            _ => Error::invalid(rejection),
        };
        Ok(Self::of(typed.map_err(refusal)?.0))
    }
}
