//! An action's title and its confirmation, with names, amounts and days filled in as people say them.

use std::collections::HashMap;

use bursar_bank::reports::names;
use bursar_bank::{Read, Result};
use bursar_domain::books::{Size, titles};
use bursar_domain::{Currency, Name, long_day};

use crate::actions::{Action, SubjectRow};
use crate::ui::form::{Control, Form};
use crate::ui::phrases::within_sentence;

/// The fields and parameters that hold a username.
const PEOPLE: [&str; 3] = ["username", "reviewer", "pi"];

/// Both maps are by [`Name::key_of`].
#[derive(Default)]
pub(super) struct Names {
    people: HashMap<String, String>,
    committees: HashMap<String, String>,
}

impl Names {
    /// Before an action, only its subject is named, so that a title is no way to look people up.
    pub(super) async fn before(read: &Read, subject: Option<&SubjectRow>) -> Result<Self> {
        Self::after(read, subject.map_or(&Form::default(), |row| &row.values)).await
    }

    pub(super) async fn after(read: &Read, form: &Form) -> Result<Self> {
        let usernames = PEOPLE.iter().filter_map(|field| Some(form.filled(field)?.to_owned())).collect();
        let [people, committees] =
            [names::of_people(read, usernames).await?, names::of_committees(read).await?]
                .map(|names| names.into_iter().map(|(key, name)| (Name::key_of(&key), name)).collect());
        Ok(Self { people, committees })
    }

    pub(super) fn of_account<'a>(&'a self, name: &'a str) -> &'a str {
        self.committees.get(&Name::key_of(name)).map_or(name, String::as_str)
    }

    /// Fills in the template in one pass, so that braces in someone's text stay as they are.
    pub(super) fn fill(&self, template: &str, action: &Action, form: &Form) -> String {
        let piece = |piece: &str| match piece.split_once('}') {
            Some((name, rest)) => self.value(name, action, form) + rest,
            None => piece.to_owned(),
        };
        template.split('{').map(piece).collect()
    }

    fn value(&self, name: &str, action: &Action, form: &Form) -> String {
        // A project's page can act on its second account.
        let text =
            if name == "account" { form.filled(name).unwrap_or(form.text("name")) } else { form.text(name) };
        let worded =
            match (name, action.fields.iter().find(|field| field.name == name).map(|field| field.control)) {
                ("name" | "account", _) => Some(self.of_account(text).to_owned()),
                ("key", _) => Some(titles::in_words(text)),
                _ if PEOPLE.contains(&name) => self.people.get(&Name::key_of(text)).cloned(),
                (_, Some(Control::Amount | Control::Size)) => {
                    let currency = form.text("currency").parse().unwrap_or(Currency::su());
                    text.parse::<Size>().ok().map(|size| size.in_full(&currency))
                }
                (_, Some(Control::Day)) => bursar_domain::parse_day(text).ok().map(long_day),
                (_, Some(Control::OneOf(choices))) => {
                    let label = choices
                        .iter()
                        .find(|(value, _)| *value == text)
                        .and_then(|(_, label)| label.split(':').next());
                    label.map(within_sentence)
                }
                _ => None,
            };
        worded.unwrap_or(text.to_owned())
    }
}
