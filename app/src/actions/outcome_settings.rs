//! What a centre asks of its PIs about their research: annual reviews, fields of science and custom fields.

use bursar_bank::directory::outcomes::{self, Declaration, FieldDeclaration};
use bursar_bank::reports::outcomes::{self as reports, CustomFieldRow, OutcomeSettingsRow};
use bursar_bank::{Error, Result};
use bursar_domain::outcomes::ReviewState;
use bursar_domain::{counted, signed};

use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Verb, run, subject};
use crate::listings::outcomes as listings;
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Action] = &[&EDIT, &ADD_FIELD, &EDIT_FIELD, &REMOVE_FIELD];

const COLLECT: Field = Field::new("collect", "Give projects an Outcomes tab", Control::Flag)
    .hint("PIs describe their projects there, and list publications and research grants.");
const FIRST_DUE: Field = Field::new("first_review_due", "First deadline of annual reviews", Control::Day)
    .hint(
        "Reviews are due on this day each year, and open 60 days before it. Leave this empty for no reviews.",
    );
const BLOCKS: Field = Field::new(
    "review_blocks_requests",
    "An overdue review blocks the project's new requests",
    Control::Flag,
)
.hint("It never stops a job.");
const SCIENCES: Field = Field::new("fields_of_science", "Fields of science", Control::Lines).hint(
    "Give one on each line, or leave this empty for the usual list. A project keeps the field that it has.",
);

pub(crate) static EDIT: Action = Action {
    label: "Save the settings",
    title: "Outcomes and annual reviews",
    done: "The settings are saved.",
    endpoint: (Verb::Patch, "/outcome-settings"),
    page: "/admin/outcomes/settings",
    fields: &[COLLECT, FIRST_DUE, BLOCKS, SCIENCES],
    confirmation: Confirmation::Preview,
    subject: subject!(
        listings::SETTINGS,
        OutcomeSettingsRow { collect, first_review_due, review_blocks_requests, fields_of_science }
    ),
    run: run!(edit),
    ..DEFAULTS
};

async fn edit(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let (is_on, was_in_use) = (form.given(&COLLECT)?, outcomes::are_in_use(write).await?);
    let wanted = Declaration {
        is_on,
        sciences: form.lines(&SCIENCES)?,
        first_review_due: form.edited(&FIRST_DUE)?,
        review_blocks_requests: form.given(&BLOCKS)?,
    };
    outcomes::declare(write, wanted).await?;
    if was_in_use && is_on == Some(false) && outcomes::are_in_use(write).await? {
        return Err(Error::in_field(
            COLLECT.name,
            "the tab stays for as long as the centre has annual reviews or custom fields, or a project has details or outcomes",
        ));
    }
    let reviews = reports::annual_reviews(write).await?.rows;
    let [due, overdue] = [ReviewState::Due, ReviewState::Overdue]
        .map(|state| signed(reviews.iter().filter(|row| row.state == state).count()));
    let warning = (due + overdue > 0).then(|| format!(
        "The review is now open for {}, and overdue for {overdue} of those. PIs and managers get an email 30 and 7 days before the deadline, and 1 and 30 days after it.",
        counted(due + overdue, "project")
    ));
    Ok(Outcome { warning, ..Outcome::default() })
}

const LABEL: Field = Field::new("label", "Name of the field", Control::Line).required();
const KIND: Field = Field::new(
    "kind",
    "Type",
    Control::OneOf(&[
        ("text", "Text"),
        ("number", "Number"),
        ("date", "Date"),
        ("choice", "A choice from a list"),
    ]),
);
const CHOICES: Field =
    Field::new("choices", "The choices, if it is a choice", Control::Lines).hint("Give one on each line.");
const REQUIRED: Field = Field::new("required", "Required", Control::Flag)
    .hint("A PI cannot save the project's details, or complete its annual review, without it.");
const PRIVATE: Field =
    Field::new("private", "Private", Control::Flag).hint("Only admins see it and fill it in.");

pub(crate) static ADD_FIELD: Action = Action {
    label: "Add the field",
    title: "Add a custom field",
    about: "Every project gets this field, on its Outcomes tab.",
    done: "Projects now have the field {label}.",
    endpoint: (Verb::Post, "/custom-fields"),
    page: "/admin/outcomes/fields/new",
    fields: &[LABEL, KIND, CHOICES, REQUIRED, PRIVATE],
    run: run!(save_field),
    ..DEFAULTS
};

pub(crate) static EDIT_FIELD: Action = Action {
    label: "Save the field",
    title: "Edit a custom field",
    about: "The projects keep their values.",
    done: "The field {label} is saved.",
    endpoint: (Verb::Put, "/custom-fields/{field}"),
    page: "/admin/outcomes/fields/{field}/edit",
    fields: ADD_FIELD.fields,
    subject: subject!(
        listings::CUSTOM_FIELDS,
        CustomFieldRow { field, label, kind, choices, required, private }
    ),
    run: run!(save_field),
    ..DEFAULTS
};

async fn save_field(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let stored = match form.filled("field") {
        Some(id) => Some(outcomes::find_field(write, id).await?),
        None => None,
    };
    let wanted = FieldDeclaration {
        name: form.needed(&LABEL)?,
        kind: form.given(&KIND)?,
        choices: form.lines(&CHOICES)?,
        is_required: form.given(&REQUIRED)?,
        is_private: form.given(&PRIVATE)?,
    };
    Ok(Outcome {
        id: Some(outcomes::declare_field(write, stored, wanted).await?.id.to_string()),
        ..Outcome::default()
    })
}

pub(crate) static REMOVE_FIELD: Action = Action {
    label: "Remove the field",
    title: "Remove a custom field",
    about: "Every project's value of it is deleted too.",
    done: "The field is removed.",
    endpoint: (Verb::Delete, "/custom-fields/{field}"),
    page: "/admin/outcomes/fields/{field}/remove",
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    subject: subject!(listings::CUSTOM_FIELDS, CustomFieldRow { field }),
    run: run!(remove_field),
    ..DEFAULTS
};

async fn remove_field(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    outcomes::remove_field(write, &outcomes::find_field(write, form.text("field")).await?).await
}
