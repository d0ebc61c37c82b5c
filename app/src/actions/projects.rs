//! What an admin decides about projects, and about the accounts that imports created.

use bursar_bank::directory::accounts::{Account, Holder};
use bursar_bank::directory::{self, people};
use bursar_bank::reports::imports::ImportedAccountRow;
use bursar_bank::reports::projects::ProjectRow;
use bursar_bank::tables::Row;
use bursar_bank::upkeep::{fold, removal};
use bursar_bank::workflows::bulk::SheetChangeRow;
use bursar_bank::workflows::projects::{self, AdoptedProjectRow, Declaration};
use bursar_bank::workflows::{accounts, bulk};
use bursar_bank::{Error, Result, reports};
use bursar_domain::access::Role;
use bursar_domain::{Name, Share};

use super::{Action, ActionContext, Confirmation, DEFAULTS, Outcome, Verb, run, subject};
use crate::listings;
use crate::routes::{AdminProjectsPath, MembersPath, ProjectPath};
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] =
    &[&ADD, &EDIT, &RENAME, &CLOSE, &REOPEN, &ADOPT, &ADOPT_ALL, &SHEET, &FOLD, &REMOVE];

const NAME: Field = Field::new("name", "Name", Control::Name)
    .hint("One word. Members submit jobs with --account and this name.")
    .required();
const TITLE: Field =
    Field::new("title", "Title", Control::Line).hint("Optional. A longer name that pages and emails show.");
const PI: Field = Field::new("pi", "PI", Control::Name)
    .suggesting(Options::People)
    .hint("Enter the username of someone who is listed under People.")
    .required();
const DEPARTMENT: Field = Field::new("department", "Department", Control::Lookup(Options::Departments));
const MOVED_ON: Field = Field::new("moved_on", "In this department since", Control::Day).hint(
    "Optional. Earlier jobs stay with the former department, and so do days that it has \
    an invoice for. If you leave this empty, a move holds from today, and a first \
    department from the start.",
);
const CLASS: Field = Field::new("class", "This project is a class", Control::Flag)
    .hint("Students see only their own jobs, and leave when the class's one-time allocations end, unless you set its term. The cap for everyone does not apply to the PI or managers.");
const MARGIN: Field =
    Field::new("pace_margin", "Alert when % used exceeds % of time elapsed by", Control::Integer(0, 100))
        .hint("In percentage points. Leave this empty to use the department's or the centre's threshold.");

fn declaration(form: &Form) -> Result<Declaration> {
    Ok(Declaration {
        title: form.edited(&TITLE)?,
        department: form.edited(&DEPARTMENT)?,
        moved_on: form.given(&MOVED_ON)?,
        is_class: form.given(&CLASS)?,
        pace_margin: form.edited(&MARGIN)?.map(|points| points.map(Share::from_percent)),
        pi: form.given(&PI)?,
        ..Declaration::of(form.needed(&NAME)?)
    })
}

pub(crate) static ADD: Action = Action {
    label: "Add a project",
    title: "Add a project or class",
    about: "If an imported log already has jobs under this name, they become the project's jobs.",
    done: "The project {name} is added. Next, add its members, and give it an allocation on the Funding tab.",
    endpoint: (Verb::Post, "/projects"),
    page: "/admin/new-project",
    fields: &[NAME, TITLE, PI, DEPARTMENT, CLASS],
    run: run!(add),
    ..DEFAULTS
};

async fn add(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let name = form.text(NAME.name);
    if let Some(account) =
        directory::accounts::find(write, name).await.ok().filter(|account| account.holder != Holder::Nobody)
    {
        return Err(Error::in_field(
            NAME.name,
            format!(
                "the name {name} belongs to the account {}, now or formerly; choose another",
                account.name
            ),
        ));
    }
    projects::declare(write, declaration(form)?)
        .await
        .map(|()| Outcome::leading_to(MembersPath::new(&write.centre().slug, name)))
}

pub(crate) static EDIT: Action = Action {
    label: "Save the details",
    title: "Details of {name}",
    about: "If you change the PI, the former PI stays a member. If you change the department, \
        the project keeps its funds, and its earlier jobs stay on the former department's \
        invoices and statistics.",
    done: "The details of {name} are saved.",
    endpoint: (Verb::Patch, "/projects/{name}"),
    page: "/projects/{name}/edit",
    fields: &[TITLE, Field { is_required: false, ..PI }, DEPARTMENT, MOVED_ON, CLASS, MARGIN],
    subject: subject!(listings::PROJECTS, ProjectRow { title, pi, department, class, pace_margin }),
    run: run!(edit),
    ..DEFAULTS
};

async fn edit(context: ActionContext<'_>) -> Result<()> {
    let (wanted, members) = (
        declaration(context.form)?,
        directory::projects::members(context.write, &context.account().await?).await?,
    );
    if context.form.sent(PI.name) == Some("") && members.iter().any(|member| member.role == Role::Pi) {
        return Err(Error::in_field(PI.name, "enter the PI"));
    }
    update(&context, wanted).await
}

async fn update(context: &ActionContext<'_>, wanted: Declaration) -> Result<()> {
    let account = context.account().await?;
    let (name, is_personal) = (account.name.parse()?, account.holder == Holder::Person);
    projects::declare(context.write, Declaration { name, is_personal, ..wanted }).await
}

const NEW_NAME: Field = Field::new("new_name", "New name", Control::Name).required();

pub(crate) static RENAME: Action = Action {
    label: "Rename",
    title: "Rename {name}",
    about: "The account keeps its history. The old name still works in jobs, logs and links, and no \
        other project can take it.",
    done: "The account {name} is now called {new_name}. The old name still works.",
    endpoint: (Verb::Post, "/accounts/{name}/rename"),
    page: "/projects/{name}/rename",
    fields: &[NEW_NAME],
    confirmation: Confirmation::Preview,
    run: run!(rename),
    ..DEFAULTS
};

async fn rename(context: ActionContext<'_>) -> Result<Outcome> {
    let name: Name = context.form.needed(&NEW_NAME)?;
    accounts::rename(context.write, &context.account().await?, &name)
        .await
        .map(|()| Outcome::leading_to(ProjectPath::new(&context.write.centre().slug, name.as_str())))
}

pub(crate) static CLOSE: Action = Action {
    label: "Close the project",
    title: "Close {name}",
    about: "New jobs are refused, and running jobs are still charged. Members can still see the project's \
        history. Its funds stay until they end or are withdrawn.",
    done: "The project {name} is closed to new jobs.",
    endpoint: (Verb::Post, "/projects/{name}/close"),
    page: "/projects/{name}/close",
    subject: subject!(listings::PROJECTS, ProjectRow),
    run: run!(|context| set_closed(context, true)),
    ..DEFAULTS
};

pub(crate) static REOPEN: Action = Action {
    label: "Reopen the project",
    title: "Reopen {name}",
    about: "The project's members will be able to run jobs again.",
    done: "The project {name} is open again.",
    endpoint: (Verb::Post, "/projects/{name}/reopen"),
    page: "/projects/{name}/reopen",
    subject: subject!(listings::PROJECTS, ProjectRow),
    run: run!(|context| set_closed(context, false)),
    ..DEFAULTS
};

async fn set_closed(context: ActionContext<'_>, is_closed: bool) -> Result<Outcome> {
    let Account { id, name, .. } = context.account().await?;
    let has_storage = async || {
        let holdings = reports::storage::of_accounts(context.write, vec![id]).await?;
        Ok::<_, Error>(holdings.iter().any(|(_, own)| !own.is_closed))
    };
    let had_storage = has_storage().await?;
    update(
        &context,
        Declaration { is_closed: Some(is_closed), ..Declaration::of(context.form.needed(&NAME)?) },
    )
    .await?;
    let notice = match (had_storage, has_storage().await?) {
        (true, false) => {
            Some("is closed to new jobs. Its storage quotas and charges end today, and its data stays")
        }
        (false, true) => Some("is open again. Its storage quotas and charges go on from today"),
        _ => None,
    };
    Ok(Outcome { notice: notice.map(|text| format!("The project {name} {text}.")), ..Outcome::default() })
}

const WITH_USERS: Field =
    Field::new("with_users", "Make everyone who has run a job on it a member", Control::Flag)
        .initially("true");

pub(crate) static ADOPT: Action = Action {
    label: "Make it a project",
    title: "Make {name} a project",
    about: "The account keeps its past jobs. Its PI can then manage the members, and gets the alerts.",
    done: "The account {name} is now a project, and {pi} is its PI.",
    endpoint: (Verb::Post, "/imported-accounts/{name}/adopt"),
    page: "/projects/{name}/adopt",
    fields: &[TITLE, PI, DEPARTMENT, CLASS, WITH_USERS],
    // The row's `pi` is the largest user, who is usually a student, so the form does not suggest them.
    subject: subject!(listings::IMPORTED_ACCOUNTS, ImportedAccountRow),
    run: run!(adopt),
    ..DEFAULTS
};

async fn adopt(context: ActionContext<'_>) -> Result<()> {
    let mut wanted = declaration(context.form)?;
    if context.form.is_on(&WITH_USERS) {
        for account in projects::unclaimed(context.write, Some(wanted.name.as_str())).await? {
            wanted.members = people::not_removed(context.write, &account.users).await?;
        }
    }
    projects::declare(context.write, wanted).await
}

const PIS: Field = Field::new("pis", "PIs", Control::Lines).hint(
    "Put one account on each line, and then the username of its PI, like “optics ada”. For a PI who \
        is new to the centre, add an email address and a name. You can also paste columns from a \
        spreadsheet.",
);

pub(crate) static ADOPT_ALL: Action = Action {
    label: "Make them all projects",
    title: "Make every imported account a project",
    about: "Everyone who has run a job on an account becomes a member of it. An account that is not in your \
        list becomes a project with no PI, and you can name its PI here later. Accounts that end in -hi \
        or -condo are skipped; they join their project when you give it a paid or refilling allocation.",
    done: "The imported accounts are now projects.",
    endpoint: (Verb::Post, "/imported-accounts/adopt"),
    page: "/admin/adopt-all",
    fields: &[PIS],
    confirmation: Confirmation::Preview,
    outcome_rows: Some(AdoptedProjectRow::TYPE),
    run: run!(adopt_all),
    ..DEFAULTS
};

async fn adopt_all(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let report = projects::adopt_all(write, form.sheet(&PIS)?.as_ref()).await?;
    Ok(Outcome { table: Some(report.table()).filter(|table| !table.rows.is_empty()), ..Outcome::default() })
}

const CELLS: Field = Field::new("sheet", "Paste from a spreadsheet", Control::Sheet)
    .hint(
        "Begin with a header row that has Project, and any of: Title, PI, PI name, PI email, \
    Department, Fund code, Share, Monthly limit, Price list, Allocation, Currency, First \
    day, Last day. To split a bill, give the project a line for each fund code. An \
    empty cell changes nothing.",
    )
    .required();
const SINCE: Field = Field::new("from", "First day of the fund codes, price lists and moves", Control::Day)
    .hint(
        "If this day is in the past, jobs since then that no allocation covers are billed. If \
    you leave it empty, it is today.",
    );
const ADDS_DEPARTMENTS: Field =
    Field::new("add_departments", "Add the departments that the centre does not have yet", Control::Flag);

pub(crate) static SHEET: Action = Action {
    label: "Apply the sheet",
    title: "Change many projects from a sheet",
    about: "One sheet sets the PIs, departments, fund codes and allocations of any number of \
        projects. An imported account in it becomes a project, with its users as members. If \
        any line is wrong, nothing is changed.",
    done: "The sheet is applied.",
    endpoint: (Verb::Post, "/project-sheets"),
    page: "/admin/project-sheet",
    fields: &[CELLS, SINCE, ADDS_DEPARTMENTS],
    confirmation: Confirmation::Preview,
    outcome_rows: Some(SheetChangeRow::TYPE),
    run: run!(apply_sheet),
    ..DEFAULTS
};

async fn apply_sheet(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let choices =
        bulk::Choices { from: form.given(&SINCE)?, adds_departments: form.is_on(&ADDS_DEPARTMENTS) };
    let (report, warning) = bulk::apply(write, form.as_typed(CELLS.name), choices).await?;
    Ok(Outcome {
        warning,
        table: Some(report.table()).filter(|table| !table.rows.is_empty()),
        ..Outcome::default()
    })
}

pub(crate) static REMOVE: Action = Action {
    label: "Remove the account",
    title: "Remove the account {name}",
    about: "This is for an imported account that has no jobs and has never been funded. A later job that names \
            it creates it again.",
    done: "The account {name} is removed.",
    endpoint: (Verb::Delete, "/imported-accounts/{name}"),
    page: "/projects/{name}/remove",
    subject: subject!(listings::IMPORTED_ACCOUNTS, ImportedAccountRow),
    run: run!(remove),
    ..DEFAULTS
};

async fn remove(context: ActionContext<'_>) -> Result<Outcome> {
    removal::remove_account(context.write, &context.account().await?).await?;
    Ok(Outcome::leading_to(AdminProjectsPath::new(&context.write.centre().slug)))
}

const INTO: Field = Field::new("into", "Project to merge it into", Control::Name)
    .menu("Choose an account", Options::JobAccounts)
    .required();

pub(crate) static FOLD: Action = Action {
    label: "Merge into the project",
    title: "Merge {name} into a project",
    about: "Use this if the account is only another name for a project. Its jobs move to that project and \
        are charged there, and so are later jobs under this name.",
    done: "The account {name} is merged into {into}.",
    endpoint: (Verb::Post, "/imported-accounts/{name}/fold"),
    page: "/projects/{name}/fold",
    fields: &[INTO],
    confirmation: Confirmation::Preview,
    subject: subject!(listings::IMPORTED_ACCOUNTS, ImportedAccountRow),
    run: run!(fold),
    ..DEFAULTS
};

async fn fold(context: ActionContext<'_>) -> Result<Outcome> {
    let into = context.account_in(&INTO).await?.ok_or_else(Error::no_such_page)?;
    fold::fold(context.write, &context.account().await?, &into).await?;
    Ok(Outcome::leading_to(ProjectPath::new(&context.write.centre().slug, into.name)))
}
