//! Publishing the terms of use, and accepting them.

use bursar_bank::reports::terms_of_use::TermsRow;
use bursar_bank::workflows::terms_of_use::{self, Declaration};
use bursar_bank::{Error, Result, Write, reports};
use bursar_domain::{Name, counted, long_day};

use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Requires, Verb, run, subject};
use crate::listings::membership::TERMS;
use crate::routes::{TermsPath, below_centre};
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Action] = &[&PUBLISH, &EDIT, &ACCEPT];

pub(crate) const VERSION: Field =
    Field::new("version", "Version", Control::Name).hint("A short name, such as 2027 or 1.1.").required();
const TEXT: Field = Field::new("text", "The terms", Control::Prose)
    .hint("Plain text, which keeps its line breaks. Once someone has accepted it, it cannot be changed.")
    .required();
const FROM: Field = Field::new("from", "Needed from", Control::Day)
    .hint("From this day on, a job waits until its user has accepted the terms. Choose a later day to give people time.").required();
const WITHDRAWN: Field = Field::new("withdrawn", "Withdraw this version", Control::Flag)
    .hint("Nobody then needs to accept it. The record of who has accepted it stays.");

pub(crate) static PUBLISH: Action = Action {
    label: "Publish the terms",
    title: "Publish terms of use",
    about: "Every member of a project gets an email that asks them to accept the new version, and so does everyone who joins later.",
    done: "Version {version} is published.",
    endpoint: (Verb::Post, "/terms-of-use"),
    page: "/admin/terms-of-use/new",
    fields: &[VERSION, TEXT, FROM],
    confirmation: Confirmation::Preview,
    run: run!(publish),
    ..DEFAULTS
};

async fn publish(context: ActionContext<'_>) -> Result<Outcome> {
    if row_of(context.write, &context.form.needed(&VERSION)?).await?.is_some() {
        return Err(Error::in_field(VERSION.name, "there is a version of this name already; choose another"));
    }
    declare(context).await
}

pub(crate) static EDIT: Action = Action {
    label: "Save the version",
    title: "Version {version} of the terms of use",
    done: "The version {version} is saved.",
    endpoint: (Verb::Patch, "/terms-of-use/{version}"),
    page: "/admin/terms-of-use/{version}/edit",
    fields: &[TEXT, FROM, WITHDRAWN],
    confirmation: Confirmation::Preview,
    subject: subject!(TERMS, TermsRow { version, text, from, withdrawn }),
    run: run!(declare),
    ..DEFAULTS
};

async fn row_of(write: &Write, version: &Name) -> Result<Option<TermsRow>> {
    Ok(reports::terms_of_use::versions(write)
        .await?
        .rows
        .into_iter()
        .find(|row| Name::key_of(&row.version) == version.key()))
}

async fn declare(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let version: Name = form.needed(&VERSION)?;
    let wanted = Declaration {
        version: version.clone(),
        text: form.given(&TEXT)?,
        from: form.given(&FROM)?,
        is_withdrawn: form.given(&WITHDRAWN)?,
    };
    terms_of_use::declare(write, wanted).await?;
    let warning = row_of(write, &version).await?.filter(|row| row.waiting > 0).map(|row| {
        let when =
            if row.from <= write.today() { "At once".into() } else { format!("From {}", long_day(row.from)) };
        format!(
            "{when}, the jobs of {} will wait until they have accepted this version. Running jobs go on.",
            counted(row.waiting, "member")
        )
    });
    Ok(Outcome { warning, ..Outcome::default() })
}

pub(crate) static ACCEPT: Action = Action {
    label: "I accept these terms",
    title: "Accept the terms of use",
    endpoint: (Verb::Post, "/me/terms-of-use"),
    page: below_centre(TermsPath::PATH),
    fields: &[VERSION.hint("The version that you have read.")],
    requires: Requires::SignIn,
    opens: OpensOn::OwnPage,
    run: run!(accept),
    ..DEFAULTS
};

async fn accept(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    terms_of_use::accept(write, form.text(VERSION.name)).await
}
