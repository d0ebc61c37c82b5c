//! What an admin decides about projects, and about the accounts that imports created.

use bursar_bank::accounts::{self, Holder};
use bursar_bank::projects::{self, Declaration};
use bursar_bank::{Error, Result, people};
use bursar_domain::access::Role;
use bursar_domain::{Name, Share};

use super::{Care, Deed, Doing, Done, USUAL, Verb, run};
use crate::form::{Control, Field, Form, Options};
use crate::listings;

pub(super) static ALL: &[&Deed] =
    &[&ADD, &EDIT, &RENAME, &CLOSE, &REOPEN, &ADOPT, &ADOPT_ALL, &FOLD, &REMOVE];

const PAGE: &str = "/projects/{name}";
const NAME: Field = Field::new("name", "Name", Control::Name)
    .hint("The account that jobs name, as with sbatch -A.")
    .required();
const TITLE: Field = Field::new("title", "Title", Control::Line).hint("Optional, for people to read.");
const PI: Field = Field::new("pi", "PI", Control::Name)
    .hint("The username of someone who has been added, or has run a job.")
    .required();
const DEPARTMENT: Field = Field::new("department", "Department", Control::Among(Options::Departments));
const CLASS: Field =
    Field::new("class", "It is a class", Control::Flag).hint("Its members see only their own jobs.");
const MARGIN: Field = Field::new("pace_margin", "Pace margin", Control::Whole(0, 100))
    .hint("In points. Leave it empty for its department's or the centre's.");

fn declaration(form: &Form) -> Result<Declaration> {
    Ok(Declaration {
        title: form.edited(&TITLE)?,
        department: form.edited(&DEPARTMENT)?,
        is_class: form.given(&CLASS)?,
        pace_margin: form.edited(&MARGIN)?.map(|points| points.map(Share::from_percent)),
        pi: form.given(&PI)?,
        ..Declaration::of(form.needed(&NAME)?)
    })
}

pub static ADD: Deed = Deed {
    label: "Add a project",
    title: "Add a project or class",
    about: "If an import created an account of that name, the project adopts it with its history.",
    call: (Verb::Post, "/projects"),
    page: "/admin/new-project",
    fields: &[NAME, TITLE, PI, DEPARTMENT, CLASS],
    run: run!(add),
    ..USUAL
};

async fn add(Doing { write, form, .. }: Doing<'_>) -> Result<Done> {
    let name = form.text(NAME.name);
    if let Some(account) =
        accounts::find(write, name).await.ok().filter(|account| account.holder != Holder::Nobody)
    {
        return Err(Error::in_field(
            NAME.name,
            format!("{name} is or was the name of the account {}", account.name),
        ));
    }
    projects::declare(write, declaration(form)?)
        .await
        .map(|()| Done::leading_to("/projects/{name}/members", name))
}

pub static EDIT: Deed = Deed {
    label: "Save the details",
    title: "Details of {name}",
    about: "A former PI stays a member. In another department it keeps its history and its funds.",
    call: (Verb::Patch, "/projects/{name}"),
    page: "/projects/{name}/edit",
    fields: &[TITLE, Field { is_required: false, ..PI }, DEPARTMENT, CLASS, MARGIN],
    subject: Some(&listings::PROJECTS),
    run: run!(edit),
    ..USUAL
};

async fn edit(doing: Doing<'_>) -> Result<()> {
    let (wanted, members) =
        (declaration(doing.form)?, projects::members(doing.write, &doing.account().await?).await?);
    if doing.form.sent(PI.name) == Some("") && members.iter().any(|member| member.role == Role::Pi) {
        return Err(Error::in_field(PI.name, "enter the PI"));
    }
    update(&doing, wanted).await
}

async fn update(doing: &Doing<'_>, wanted: Declaration) -> Result<()> {
    let account = doing.account().await?;
    let (name, is_personal) = (account.name.parse()?, account.holder == Holder::Person);
    projects::declare(doing.write, Declaration { name, is_personal, ..wanted }).await
}

const NEW_NAME: Field = Field::new("new_name", "New name", Control::Name).required();

pub static RENAME: Deed = Deed {
    label: "Rename",
    title: "Rename {name}",
    about: "It keeps its history. The old name goes on working in jobs, logs and links, and is never given to another account.",
    call: (Verb::Post, "/accounts/{name}/rename"),
    page: "/projects/{name}/rename",
    fields: &[NEW_NAME],
    care: Care::Reviewed,
    run: run!(rename),
    ..USUAL
};

async fn rename(doing: Doing<'_>) -> Result<Done> {
    let name: Name = doing.form.needed(&NEW_NAME)?;
    accounts::rename(doing.write, &doing.account().await?, &name)
        .await
        .map(|()| Done::leading_to(PAGE, name.as_str()))
}

pub static CLOSE: Deed = Deed {
    label: "Close the project",
    title: "Close {name}",
    about: "New jobs are refused, and those that are running are still charged. Its members keep seeing its history, and its funds \
            stay until they end or are withdrawn.",
    call: (Verb::Post, "/projects/{name}/close"),
    page: "/projects/{name}/close",
    subject: Some(&listings::PROJECTS),
    run: run!(|doing| set_closed(doing, true)),
    ..USUAL
};

pub static REOPEN: Deed = Deed {
    label: "Reopen the project",
    title: "Reopen {name}",
    about: "Its members can run jobs again.",
    call: (Verb::Post, "/projects/{name}/reopen"),
    page: "/projects/{name}/reopen",
    subject: Some(&listings::PROJECTS),
    run: run!(|doing| set_closed(doing, false)),
    ..USUAL
};

async fn set_closed(doing: Doing<'_>, is_closed: bool) -> Result<()> {
    update(&doing, Declaration { is_closed: Some(is_closed), ..Declaration::of(doing.form.needed(&NAME)?) })
        .await
}

const WITH_USERS: Field =
    Field::new("with_users", "Make everyone who has run a job on it a member", Control::Flag)
        .initially("true");

pub static ADOPT: Deed = Deed {
    label: "Make it a project",
    title: "Make {name} a project",
    about: "It keeps its history. Its PI manages its members and gets its alerts.",
    call: (Verb::Post, "/imported-accounts/{name}/adopt"),
    page: "/projects/{name}/adopt",
    fields: &[TITLE, PI, DEPARTMENT, CLASS, WITH_USERS],
    subject: Some(&listings::TO_ADOPT),
    run: run!(adopt),
    ..USUAL
};

async fn adopt(doing: Doing<'_>) -> Result<()> {
    let mut wanted = declaration(doing.form)?;
    if doing.form.is_on(&WITH_USERS) {
        for account in accounts::unreviewed(doing.write, Some(wanted.name.as_str())).await? {
            wanted.members = people::not_removed(doing.write, &account.users).await?;
        }
    }
    projects::declare(doing.write, wanted).await
}

const PIS: Field = Field::new("pis", "PIs", Control::Lines).hint(
    "One on each line: the account, then the username of its PI, like optics ada. For a PI who is new to the centre, add an email \
     address and a name. Columns pasted from a spreadsheet work too.",
);

pub static ADOPT_ALL: Deed = Deed {
    label: "Make them all projects",
    title: "Make every imported account a project",
    about: "Everyone who has run a job on one becomes a member. A project that is not in your list waits for a PI, and you can name \
            that PI here later. Accounts that end in -hi or -condo are left for their project's funding to adopt.",
    call: (Verb::Post, "/imported-accounts/adopt"),
    page: "/admin/adopt-all",
    fields: &[PIS],
    care: Care::Reviewed,
    run: run!(adopt_all),
    ..USUAL
};

async fn adopt_all(Doing { write, form, .. }: Doing<'_>) -> Result<Done> {
    let table = projects::adopt_all(write, form.sheet(&PIS)?.as_ref()).await?;
    Ok(Done { table: Some(table).filter(|table| !table.rows.is_empty()), ..Done::default() })
}

pub static REMOVE: Deed = Deed {
    label: "Remove the account",
    title: "Remove the account {name}",
    about: "This is for an imported account that has no jobs and has never been funded. A later job that names it creates it again.",
    call: (Verb::Delete, "/imported-accounts/{name}"),
    page: "/projects/{name}/remove",
    subject: Some(&listings::TO_REVIEW),
    run: run!(remove),
    ..USUAL
};

async fn remove(doing: Doing<'_>) -> Result<Done> {
    accounts::remove(doing.write, &doing.account().await?).await?;
    Ok(Done::leading_to(crate::pages::admin::PROJECTS.path, ""))
}

const INTO: Field = Field::new("into", "Account to keep", Control::Name).required();

pub static FOLD: Deed = Deed {
    label: "Fold into another",
    title: "Fold {name} into another account",
    about: "For a name that only means another account. Its jobs move there and are charged there, and so are later ones that name it.",
    call: (Verb::Post, "/imported-accounts/{name}/fold"),
    page: "/projects/{name}/fold",
    fields: &[INTO],
    care: Care::Reviewed,
    subject: Some(&listings::TO_REVIEW),
    run: run!(fold),
    ..USUAL
};

async fn fold(doing: Doing<'_>) -> Result<Done> {
    let into = doing.account_in(&INTO).await?.ok_or_else(Error::no_such_page)?;
    accounts::fold(doing.write, &doing.account().await?, &into).await?;
    Ok(Done::leading_to(PAGE, &into.name))
}
