//! Making, changing and removing announcements.

use bursar_bank::reports::announcements::AnnouncementRow;
use bursar_bank::workflows::announcements::{self, Declaration};
use bursar_bank::{Audience, Error, Result};
use bursar_domain::{counted, long_day, signed};

use super::{Action, ActionContext, Confirmation, DEFAULTS, Outcome, Verb, run, subject};
use crate::listings::membership::ANNOUNCEMENTS;
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] = &[&ADD, &EDIT, &REMOVE];

const TITLE: Field =
    Field::new("title", "Title", Control::Line).hint("It is also the subject of the email.").required();
const TEXT: Field = Field::new("text", "Text", Control::Prose).required();
const FROM: Field = Field::new("from", "First day of the banner", Control::Day)
    .hint("The emails go out on this day too.")
    .required();
const THROUGH: Field = Field::new("through", "Last day of the banner", Control::Day).required();
const AUDIENCE: Field = Field::new(
    "audience",
    "Who it is for",
    Control::OneOf(&[
        ("everyone", "Everyone"),
        ("pis", "PIs and managers"),
        ("cluster", "Those who have used a cluster in the last 180 days"),
    ]),
);
const CLUSTER: Field = Field::new("cluster", "Cluster, if it is for a cluster's users", Control::Text)
    .menu("None", Options::Clusters);
const EMAIL: Field = Field::new("email", "Send it by email too", Control::Flag).initially("true");

fn declaration(form: &Form) -> Result<Declaration> {
    Ok(Declaration {
        title: form.needed(&TITLE)?,
        text: form.needed(&TEXT)?,
        from: form.needed(&FROM)?,
        through: form.needed(&THROUGH)?,
        audience: form.given(&AUDIENCE)?,
        cluster: form.given(&CLUSTER)?,
        is_emailed: form.given(&EMAIL)?,
    })
}

pub(crate) static ADD: Action = Action {
    label: "Announce it",
    title: "Make an announcement",
    about: "Its readers see it as a banner on every page of the portal.",
    done: "The announcement is saved.",
    endpoint: (Verb::Post, "/announcements"),
    page: "/admin/announcements/new",
    fields: &[TITLE, TEXT, AUDIENCE, CLUSTER, FROM, THROUGH, EMAIL],
    confirmation: Confirmation::Preview,
    run: run!(add),
    ..DEFAULTS
};

async fn add(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let wanted = declaration(form)?;
    if wanted.through < write.today() {
        return Err(Error::in_field(
            THROUGH.name,
            "this day has passed, so nobody would see the announcement",
        ));
    }
    let when = if wanted.from <= write.today() {
        "within a minute".into()
    } else {
        format!("on {}", long_day(wanted.from))
    };
    let own = announcements::save(write, None, wanted).await?;
    // Counting a cluster's users would keep jobs waiting.
    let readers = match own.audience {
        Audience::Cluster => "the cluster's users".into(),
        _ => counted(signed(announcements::readers(write, &own).await?.len()), "reader"),
    };
    let warning = own.is_emailed.then(|| format!("It will be emailed {when} to {readers}, if the centre has their addresses. An email cannot be taken back."));
    Ok(Outcome { warning, id: Some(own.id.to_string()), ..Outcome::default() })
}

pub(crate) static EDIT: Action = Action {
    label: "Save the announcement",
    title: "Change an announcement",
    about: "The banner changes at once. Nobody gets a second email.",
    done: "The announcement is saved.",
    endpoint: (Verb::Put, "/announcements/{announcement}"),
    page: "/admin/announcements/{announcement}/edit",
    fields: &[TITLE, TEXT, FROM, THROUGH],
    subject: subject!(ANNOUNCEMENTS, AnnouncementRow { announcement, title, text, from, through }),
    run: run!(edit),
    ..DEFAULTS
};

async fn edit(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    let stored = announcements::find(write, form.text("announcement")).await?;
    announcements::save(write, Some(stored), declaration(form)?).await.map(drop)
}

pub(crate) static REMOVE: Action = Action {
    label: "Remove the announcement",
    title: "Remove an announcement",
    about: "The banner goes, and emails that have not been sent yet are withdrawn.",
    done: "The announcement is removed.",
    endpoint: (Verb::Delete, "/announcements/{announcement}"),
    page: "/admin/announcements/{announcement}/remove",
    subject: subject!(ANNOUNCEMENTS, AnnouncementRow { announcement }),
    run: run!(remove),
    ..DEFAULTS
};

async fn remove(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    announcements::remove(write, &announcements::find(write, form.text("announcement")).await?).await
}
