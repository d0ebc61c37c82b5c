//! The tree of departments, and their officers and viewers.

use bursar_bank::directory::accounts::{self, Holder};
use bursar_bank::directory::departments;
use bursar_bank::reports::departments::{AppointmentRow, DepartmentRow};
use bursar_bank::{Error, Result, reports, workflows};
use bursar_domain::Name;

use super::{Action, ActionContext, DEFAULTS, Outcome, Requires, Verb, run, subject};
use crate::listings;
use crate::routes::{DepartmentPath, OfficePage};
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] = &[&ADD, &EDIT, &APPOINT, &DISMISS];

const NAME: Field = Field::new("name", "Name", Control::Name)
    .hint("One word, such as physics. It is also the name of the account that has the department's budgets.")
    .required();
const PARENT: Field = Field::new("parent", "Parent department", Control::Lookup(Options::Departments));

#[rustfmt::skip]
pub(super) const MONTHS: [(&str, &str); 12] = [
    ("1", "January"), ("2", "February"), ("3", "March"), ("4", "April"), ("5", "May"), ("6", "June"), ("7", "July"),
    ("8", "August"), ("9", "September"), ("10", "October"), ("11", "November"), ("12", "December"),
];
const YEAR_START: Field =
    Field::new("fiscal_year_start", "First month of the fiscal year", Control::OneOf(&MONTHS));
const MONTHS_OR_PARENTS: [(&str, &str); 13] = {
    let (mut all, mut month) = ([("", "As in the parent department, or else January"); 13], 0);
    while month < MONTHS.len() {
        all[month + 1] = MONTHS[month];
        month += 1;
    }
    all
};
const COST_CENTRE: Field = Field::new("cost_centre", "Cost centre", Control::Line)
    .hint("Optional. This is printed on the department's invoices. Without one, it has that of its parent.");

pub(crate) static ADD: Action = Action {
    label: "Add a department",
    title: "Add a department",
    done: "The department {name} is added. Next, appoint its budget officer.",
    endpoint: (Verb::Post, "/departments"),
    page: "/admin/new-department",
    fields: &[NAME, PARENT, Field { control: Control::OneOf(&MONTHS_OR_PARENTS), ..YEAR_START }, COST_CENTRE],
    run: run!(add),
    ..DEFAULTS
};

async fn add(context: ActionContext<'_>) -> Result<Outcome> {
    let name: Name = context.form.needed(&NAME)?;
    if accounts::find(context.write, name.as_str())
        .await
        .is_ok_and(|account| account.holder == Holder::Department)
    {
        return Err(Error::in_field(NAME.name, format!("a department called {name} exists already")));
    }
    departments::declare(context.write, &name).await?;
    let people = OfficePage::People.below(DepartmentPath::new(&context.write.centre().slug, name.as_str()));
    let year_start = context.form.given(&YEAR_START)?;
    save(context, year_start).await.map(|()| Outcome::leading_to(people))
}

pub(crate) static EDIT: Action = Action {
    label: "Save the department",
    title: "Edit the department {name}",
    about: "If you change the parent department, the officers and viewers of the new parent can see this \
        department at once, and those of the old one cannot. Its funds do not change.",
    done: "The settings of the department {name} are saved.",
    endpoint: (Verb::Patch, "/departments/{name}"),
    page: "/admin/departments/{name}/edit",
    fields: &[PARENT, YEAR_START, COST_CENTRE],
    subject: subject!(listings::DEPARTMENTS, DepartmentRow { parent, fiscal_year_start, cost_centre }),
    run: run!(edit),
    ..DEFAULTS
};

async fn edit(context: ActionContext<'_>) -> Result<()> {
    // A fiscal year that is left as it was may change with the parent.
    let stored = departments::open(context.write, context.form.text(NAME.name)).await?.fiscal_year_start;
    let year_start = context
        .form
        .given(&YEAR_START)?
        .filter(|month| matches!(context.intent, super::Intent::Put) || *month != i64::from(stored));
    save(context, year_start).await
}

async fn save(ActionContext { write, form, .. }: ActionContext<'_>, year_start: Option<i64>) -> Result<()> {
    let name = form.needed(&NAME)?;
    if let Some(parent) = form.edited::<Name>(&PARENT)? {
        workflows::departments::set_parent(write, &name, parent.as_ref()).await?;
    }
    departments::set_accounting(write, &name, year_start, form.edited(&COST_CENTRE)?).await
}

pub(super) const USERNAME: Field =
    Field::new("username", "Username", Control::Name).suggesting(Options::People).required();
const ROLES: [(&str, &str); 2] = [
    ("officer", "Budget officer: divides the department's budgets"),
    ("viewer", "Viewer: can look, but changes nothing"),
];
const ROLE: Field = Field::new("role", "Role", Control::OneOf(&ROLES)).required();

pub(crate) static APPOINT: Action = Action {
    label: "Appoint",
    title: "Appoint an officer or viewer of {name}",
    about: "Both roles see every account and job in the department and in the departments below it. A budget \
        officer can also allocate its budgets.",
    done: "{username} is now a {role} of {name}.",
    endpoint: (Verb::Put, "/departments/{name}/people"),
    page: "/departments/{name}/appoint",
    requires: Requires::OfficeAbove,
    fields: &[USERNAME, ROLE],
    subject: subject!(listings::DEPARTMENT_PEOPLE, AppointmentRow { username, role }),
    keys: &["username"],
    run: run!(appoint),
    ..DEFAULTS
};

impl ActionContext<'_> {
    /// Refuses an appointment that would change a role, and a change of role that would appoint someone else.
    pub(super) async fn refuse_unintended_appointment(&self) -> Result<()> {
        let office = accounts::find(self.write, self.form.text("name")).await?;
        let key_of = |form: &Form| Ok(Name::key_of(form.text(USERNAME.name)));
        let stored = Vec::from_iter(
            reports::departments::people(self.write, &office)
                .await?
                .rows
                .iter()
                .map(|row| Name::key_of(&row.username)),
        );
        let taken =
            "this person has a role here already. To give them another, choose Change role beside their name";
        match self.edited_key(key_of, &stored, &USERNAME, taken)? {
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

async fn appoint(context: ActionContext<'_>) -> Result<()> {
    context.refuse_unintended_appointment().await?;
    let ActionContext { write, form, .. } = context;
    departments::set_role(
        write,
        &form.needed(&NAME)?,
        USERNAME.name,
        form.text(USERNAME.name),
        Some(form.needed(&ROLE)?),
    )
    .await
}

pub(crate) static DISMISS: Action = Action {
    label: "Remove",
    title: "Remove {username} from {name}",
    about: "They will no longer see the department or its projects.",
    done: "{username} no longer has a role in {name}.",
    endpoint: (Verb::Delete, "/departments/{name}/people/{username}"),
    page: "/departments/{name}/people/{username}/remove",
    requires: Requires::OfficeAbove,
    subject: subject!(listings::DEPARTMENT_PEOPLE, AppointmentRow { username }),
    run: run!(dismiss),
    ..DEFAULTS
};

async fn dismiss(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    departments::set_role(write, &form.needed(&NAME)?, USERNAME.name, form.text(USERNAME.name), None).await
}
