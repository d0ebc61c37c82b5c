//! A form's controls and errors, on a page.

use super::{Control, Field, Form, KEY};
use crate::ui::html::{Html, html};
use crate::ui::phrases::as_sentence;

pub(crate) const SHEET_FILE: Field =
    Field::new("file", "Or upload a file", Control::Text).hint("An Excel (xlsx) or CSV file of up to 1 MiB.");

/// Each choice is a value and its label.
pub(crate) type Choices = Vec<(String, String)>;

impl Form {
    pub(crate) fn error_summary(&self) -> Option<Html> {
        let item = |(field, message): &(Option<&str>, String)| {
            let message = match field.and_then(|field| self.labels.get(field)) {
                Some(label) => format!("{label}: {}", as_sentence(message)),
                None => as_sentence(message),
            };
            match field.filter(|field| self.typed.contains_key(*field)) {
                Some(field) => html! {
                    <li>
                        <a href=format!("#{field}")>{message}</a>
                    </li>
                },
                None => html! { <li>{message}</li> },
            }
        };
        let items = self.errors.iter().map(item).collect::<Html>();
        let view = html! {
            <div class="error-summary" role="alert">
                <h2>"There is a problem"</h2>
                <ul>{items}</ul>
            </div>
        };
        (!self.is_valid()).then_some(view)
    }

    pub(crate) fn error(&self, name: &str) -> Option<String> {
        self.errors.iter().find(|(field, _)| *field == Some(name)).map(|(_, message)| as_sentence(message))
    }

    /// Shows the control of any field whose choices need no database.
    pub(crate) fn input(&self, field: &Field) -> Html {
        self.input_suggesting(field, Vec::new())
    }

    pub(crate) fn input_suggesting(&self, field: &Field, suggestions: Choices) -> Html {
        let kind = match field.control {
            Control::Flag => return self.checkbox(field),
            Control::Image => return self.file_input(field, false),
            Control::Zone => return self.select(field, zones()),
            Control::OneOf(choices) => {
                return self.select(
                    field,
                    choices.iter().map(|(value, label)| ((*value).into(), (*label).into())).collect(),
                );
            }
            Control::Lines
            | Control::Sheet
            | Control::Prose
            | Control::Factors
            | Control::OtherAmounts
            | Control::CustomValues => {
                let (name, is_prose) = (field.name, matches!(field.control, Control::Prose));
                let (notes, is_invalid) = (format!("{name}-notes"), self.error(name).map(|_| "true"));
                // Leptos does not escape a textarea's children.
                let text = self.as_typed(name).replace('&', "&amp;").replace('<', "&lt;");
                let area = html! {
                    <textarea
                        id=name
                        name=name
                        rows=if is_prose { "5" } else { "8" }
                        class=is_prose.then_some("prose")
                        aria-describedby=notes
                        aria-invalid=is_invalid
                        spellcheck=is_prose.to_string()
                        inner_html=text
                    ></textarea>
                };
                let file =
                    matches!(field.control, Control::Sheet).then(|| self.file_input(&SHEET_FILE, false));
                return html! {
                    {self.labelled(field, area)}
                    {file}
                };
            }
            Control::Day => "date",
            Control::Moment => "datetime-local",
            Control::Secret => "password",
            _ => "text",
        };
        self.labelled(field, self.one_line(field, kind, suggestions))
    }

    /// Shows an amount whose label names its currency.
    pub(crate) fn amount_in(&self, field: &Field, currency: &bursar_domain::Currency) -> Html {
        self.labelled_as(
            format!("{} in {currency}", field.label),
            field,
            self.one_line(field, "text", Vec::new()),
        )
    }

    fn one_line(&self, field: &Field, kind: &'static str, suggestions: Choices) -> Html {
        let (name, notes) = (field.name, format!("{}-notes", field.name));
        let is_invalid = self.error(name).map(|_| "true");
        let is_secret = matches!(field.control, Control::Secret);
        let list = (!suggestions.is_empty()).then(|| format!("{name}-list"));
        html! {
            <input
                id=name
                name=name
                type=kind
                list=list.clone()
                value=(!is_secret).then(|| self.text(name).to_owned())
                aria-describedby=notes
                aria-invalid=is_invalid
                autocapitalize="none"
                autocomplete=is_secret.then_some("new-password")
            />
            {list.map(|id| datalist(id, suggestions))}
        }
    }

    /// Shows a file picker. A browser does not let us restore its choice when the form is shown again.
    pub(crate) fn file_input(&self, field: &Field, takes_many: bool) -> Html {
        let input = html! {
            <input
                id=field.name
                name=field.name
                type="file"
                multiple=takes_many
                aria-describedby=format!("{}-notes", field.name)
            />
        };
        self.labelled(field, input)
    }

    /// The hidden field says "no" unless the box after it says "yes".
    fn checkbox(&self, field: &Field) -> Html {
        let name = field.name;
        html! {
            <div class="field checkbox">
                <input type="hidden" name=name value="false" />
                <input
                    id=name
                    name=name
                    type="checkbox"
                    value="true"
                    checked=self.is_on(field)
                    aria-describedby=format!("{name}-notes")
                />
                <label for=name>{field.label}</label>
                {self.notes(field)}
            </div>
        }
    }

    /// Shows a box for each choice. The field's text lists those that are ticked.
    pub(crate) fn checkboxes(&self, field: &Field, choices: Choices) -> Html {
        let ticked: Vec<&str> = self.items(field).collect();
        html! {
            <fieldset class="field" id=field.name>
                <legend>{field.label}</legend>
                {self.notes(field)}
                {checkbox_group(field.name, choices, &ticked)}
            </fieldset>
        }
    }

    /// A field with only one choice is not shown, unless something is wrong with it.
    pub(crate) fn select(&self, field: &Field, mut choices: Choices) -> Html {
        let (name, chosen) = (field.name, self.text(field.name));
        if let ([(only, _)], None) = (&choices[..], self.error(name))
            && (chosen.is_empty() || chosen == only)
            && !(only.is_empty() && field.is_required)
        {
            return html! { <input type="hidden" name=name value=only.clone() /> };
        }
        // Saving the form must not change what the reader left alone.
        if !chosen.is_empty() && !choices.iter().any(|(value, _)| value == chosen) {
            choices.push((chosen.to_owned(), chosen.to_owned()));
        }
        let option = |(value, label): (String, String)| {
            let is_chosen = value == chosen;
            html! {
                <option value=value selected=is_chosen>
                    {label}
                </option>
            }
        };
        let options = choices.into_iter().map(option).collect::<Html>();
        self.labelled(
            field,
            html! {
                <select id=name name=name aria-describedby=format!("{name}-notes")>
                    {options}
                </select>
            },
        )
    }

    fn labelled(&self, field: &Field, control: Html) -> Html {
        self.labelled_as(field.label.into(), field, control)
    }

    fn labelled_as(&self, label: String, field: &Field, control: Html) -> Html {
        html! {
            <div class="field">
                <label for=field.name>{label}</label>
                {self.notes(field)}
                {control}
            </div>
        }
    }

    pub(crate) fn notes(&self, field: &Field) -> Html {
        html! {
            <span id=format!("{}-notes", field.name)>
                <span class="hint">{field.hint}</span>
                {self.error(field.name).map(|message| html! { <span class="error">{message}</span> })}
            </span>
        }
    }

    /// Returns hidden inputs for the form's key and for the named fields.
    pub(crate) fn hidden(&self, names: &[&'static str]) -> Html {
        let input = |name: &&'static str| html! { <input type="hidden" name=*name value=self.as_typed(name).to_owned() /> };
        names.iter().chain([&KEY]).filter(|name| self.typed.contains_key(**name)).map(input).collect::<Html>()
    }
}

/// The hidden field clears the group, so that ticking none is an answer too.
pub(crate) fn checkbox_group(name: &str, choices: Choices, ticked: &[&str]) -> Html {
    let choice = |(value, label): (String, String)| {
        let is_ticked = ticked.iter().any(|own| own.eq_ignore_ascii_case(&value));
        html! {
            <label>
                <input type="checkbox" name=format!("{name}[]") value=value checked=is_ticked />
                {label}
            </label>
        }
    };
    html! {
        <input type="hidden" name=name.to_owned() value="" />
        <div class="choices">{choices.into_iter().map(choice).collect::<Html>()}</div>
    }
}

pub(crate) fn datalist(id: String, choices: Choices) -> Html {
    let option = |(value, label): (String, String)| html! { <option value=value>{label}</option> };
    html! { <datalist id=id>{choices.into_iter().map(option).collect::<Html>()}</datalist> }
}

fn zones() -> Choices {
    const REGIONS: [&str; 9] =
        ["Africa", "America", "Antarctica", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific"];
    let mut names: Vec<String> = jiff::tz::db().available().map(|name| name.to_string()).collect();
    names.retain(|name| name.split_once('/').is_some_and(|(region, _)| REGIONS.contains(&region)));
    names.sort();
    let zones = ["UTC".to_owned()].into_iter().chain(names).map(|name| (name.clone(), name));
    [(String::new(), "None chosen".into())].into_iter().chain(zones).collect()
}
