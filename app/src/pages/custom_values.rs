//! A project's custom fields. A page has a control for each, where the API takes lines like `Building = North`.

use bursar_bank::directory::accounts;
use bursar_bank::directory::outcomes::{self, CustomField};
use bursar_bank::{Read, Result};
use bursar_domain::outcomes::{FieldKind, on_one_line};

use crate::ui::form::{Field, Form};
use crate::ui::html::{Html, html};
use crate::ui::phrases::as_sentence;

/// The names of the inputs that have a row's field and its value.
fn names(field: &Field, row: usize) -> [String; 2] {
    ["name", "value"].map(|part| format!("{}-{row}-{part}", field.name))
}

fn typed(form: &Form, field: &Field) -> Vec<(String, String)> {
    let row = |row: usize| {
        let [name, value] = names(field, row);
        Some((on_one_line(form.sent(&name)?), on_one_line(form.text(&value))))
    };
    (0..).map_while(row).collect()
}

/// Gives the field the lines that its rows make, if the page had any rows.
pub(super) fn gather(form: &mut Form, field: &Field) {
    let lines =
        Vec::from_iter(typed(form, field).into_iter().map(|(name, value)| format!("{name} = {value}")));
    if !lines.is_empty() {
        form.set(field.name, lines.join("\n"));
    }
}

pub(super) async fn controls(read: &Read, form: &Form, field: &Field) -> Result<Html> {
    let (stored, typed) = (
        outcomes::values_of(read, &accounts::main_of(read, form.text("name")).await?).await?,
        typed(form, field),
    );
    let row = |(row, (own, stored)): (usize, (CustomField, Option<String>))| {
        let value = typed
            .iter()
            .find(|(name, _)| own.is_called(name))
            .map(|(_, value)| value.clone())
            .or(stored)
            .unwrap_or_default();
        control(names(field, row), own, value)
    };
    let rows = Vec::from_iter(stored.into_iter().enumerate().map(row));
    let error = form.error(field.name).map(|cause| html! { <p class="error">{as_sentence(&cause)}</p> });
    Ok(if rows.is_empty() {
        Html::default()
    } else {
        html! {
            <div id=field.name class="stack">
                {error}
                {rows}
            </div>
        }
    })
}

fn control([name, id]: [String; 2], own: CustomField, value: String) -> Html {
    let option = |choice: &String| {
        html! {
            <option value=choice.clone() selected=*choice == value>
                {choice.clone()}
            </option>
        }
    };
    let input = match own.kind {
        FieldKind::Choice => html! {
            <select id=id.clone() name=id.clone()>
                <option value="">"None chosen"</option>
                {own.choices.iter().map(option).collect::<Html>()}
            </select>
        },
        kind => {
            html! {
                <input
                    id=id.clone()
                    name=id.clone()
                    type=if kind == FieldKind::Date { "date" } else { "text" }
                    value=value.clone()
                />
            }
        }
    };
    let notes = [
        (own.is_required, "This is required."),
        (own.kind == FieldKind::Number, "Enter a number."),
        (own.is_private, "Only admins see it."),
    ];
    let hint =
        Vec::from_iter(notes.into_iter().filter_map(|(applies, note)| applies.then_some(note))).join(" ");
    html! {
        <div class="field">
            <label for=id>{own.name.clone()}</label>
            <span class="hint">{hint}</span>
            {input}
            <input type="hidden" name=name value=own.name />
        </div>
    }
}
