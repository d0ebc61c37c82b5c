//! The tree of departments, and their officers and viewers.

use bursar_bank::accounts::{self, Holder};
use bursar_bank::{Error, Result, departments};
use bursar_domain::Name;

use super::{Deed, Doing, Done, Needs, USUAL, Verb, keys_in, run};
use crate::form::{Control, Field, Form, Options};
use crate::listings;

pub(super) static ALL: &[&Deed] = &[&ADD, &EDIT, &APPOINT, &DISMISS];

const NAME: Field = Field::new("name", "Name", Control::Name)
    .hint("Also the name of its account, which holds its budgets.")
    .required();
const PARENT: Field = Field::new("parent", "Inside", Control::Among(Options::Departments));

#[rustfmt::skip]
const MONTHS: [(&str, &str); 12] = [
    ("1", "January"), ("2", "February"), ("3", "March"), ("4", "April"), ("5", "May"), ("6", "June"), ("7", "July"),
    ("8", "August"), ("9", "September"), ("10", "October"), ("11", "November"), ("12", "December"),
];
const YEAR_START: Field =
    Field::new("fiscal_year_start", "Its fiscal year begins in", Control::OneOf(&MONTHS));
const COST_CENTRE: Field =
    Field::new("cost_centre", "Cost centre", Control::Line).hint("Optional: for its invoices.");

pub static ADD: Deed = Deed {
    label: "Add a department",
    title: "Add a department",
    call: (Verb::Post, "/departments"),
    page: "/admin/new-department",
    fields: &[NAME, PARENT, YEAR_START, COST_CENTRE],
    run: run!(add),
    ..USUAL
};

async fn add(doing: Doing<'_>) -> Result<Done> {
    let name: Name = doing.form.needed(&NAME)?;
    if accounts::find(doing.write, name.as_str())
        .await
        .is_ok_and(|account| account.holder == Holder::Department)
    {
        return Err(Error::in_field(NAME.name, format!("{name} is there already")));
    }
    departments::declare(doing.write, &name).await?;
    edit(doing).await.map(|()| Done::leading_to("/departments/{name}/people", name.as_str()))
}

pub static EDIT: Deed = Deed {
    label: "Save the department",
    title: "The department {name}",
    about: "If it is moved, the officers and viewers above its new place see it at once, and those above its old one no longer. Its funds stay as they are.",
    call: (Verb::Patch, "/departments/{name}"),
    page: "/admin/departments/{name}/edit",
    fields: &[PARENT, YEAR_START, COST_CENTRE],
    subject: Some(&listings::DEPARTMENTS),
    run: run!(edit),
    ..USUAL
};

async fn edit(Doing { write, form, .. }: Doing<'_>) -> Result<()> {
    departments::set_accounting(
        write,
        &form.needed(&NAME)?,
        form.given(&YEAR_START)?,
        form.edited(&COST_CENTRE)?,
    )
    .await?;
    match form.edited::<Name>(&PARENT)? {
        Some(parent) => departments::set_parent(write, &form.needed(&NAME)?, parent.as_ref()).await,
        None => Ok(()),
    }
}

pub(super) const USERNAME: Field = Field::new("username", "Username", Control::Name).required();
const ROLES: [(&str, &str); 2] =
    [("officer", "Budget officer: passes on and moves its budgets"), ("viewer", "Viewer: only reads")];
const ROLE: Field = Field::new("role", "Role", Control::OneOf(&ROLES)).required();

pub static APPOINT: Deed = Deed {
    label: "Appoint",
    title: "Appoint an officer or viewer of {name}",
    about: "Either sees every account and job in the department and below it. An officer divides what it is given.",
    call: (Verb::Put, "/departments/{name}/people"),
    page: "/departments/{name}/appoint",
    needs: Needs::OfficeAbove,
    fields: &[USERNAME, ROLE],
    subject: Some(&listings::DEPARTMENT_PEOPLE),
    keys: &["username"],
    run: run!(appoint),
    ..USUAL
};

impl Doing<'_> {
    /// Appointing someone changes no role that they hold, and changing a role appoints nobody.
    pub(super) async fn refuse_unmeant_appointment(&self) -> Result<()> {
        let office = accounts::find(self.write, self.form.text("name")).await?;
        let key_of = |form: &Form| Ok(Name::key_of(form.text(USERNAME.name)));
        let stored = keys_in(&departments::people(self.write, &office).await?, key_of)?;
        let taken =
            "this person has a role here already. To give them another, choose Role beside their name";
        match self.former(key_of, &stored, &USERNAME, taken)? {
            Some(former) if former != key_of(self.form)? => Err(Error::in_field(
                USERNAME.name,
                format!(
                    "this page changes the role of {former}. To add someone else, go back and appoint them"
                ),
            )),
            _ => Ok(()),
        }
    }
}

async fn appoint(doing: Doing<'_>) -> Result<()> {
    doing.refuse_unmeant_appointment().await?;
    let Doing { write, form, .. } = doing;
    departments::set_role(
        write,
        &form.needed(&NAME)?,
        USERNAME.name,
        form.text(USERNAME.name),
        Some(form.needed(&ROLE)?),
    )
    .await
}

pub static DISMISS: Deed = Deed {
    label: "Remove",
    title: "Remove {username} from {name}",
    about: "They lose sight of it at once.",
    call: (Verb::Delete, "/departments/{name}/people/{username}"),
    page: "/departments/{name}/people/{username}/remove",
    needs: Needs::OfficeAbove,
    subject: Some(&listings::DEPARTMENT_PEOPLE),
    run: run!(dismiss),
    ..USUAL
};

async fn dismiss(Doing { write, form, .. }: Doing<'_>) -> Result<()> {
    departments::set_role(write, &form.needed(&NAME)?, USERNAME.name, form.text(USERNAME.name), None).await
}
