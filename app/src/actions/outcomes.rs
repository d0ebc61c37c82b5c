//! Describing a project, listing its publications, and its annual review.

use bursar_bank::directory::outcomes::{self, Description};
use bursar_bank::reports::outcomes::{AboutRow, PublicationRow};
use bursar_bank::tables::Row;
use bursar_bank::workflows::outcomes::publications::{self, AddedPublicationRow, Addition};
use bursar_bank::workflows::outcomes::{annual_reviews, references};
use bursar_bank::workflows::projects::{self, Chosen};
use bursar_bank::{Error, Result};
use bursar_domain::access::Permission;
use bursar_domain::outcomes::Paper;
use bursar_domain::{counted, quoted, signed};

use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Requires, Verb, run, subject};
use crate::listings::outcomes as listings;
use crate::routes::{AnnualReviewPath, below_centre};
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] =
    &[&DESCRIBE, &PASTE, &ADD_PUBLICATION, &EDIT_PUBLICATION, &REMOVE_PUBLICATION, &REVIEW];

pub(super) const BY_A_MANAGER: Action = Action { requires: Requires::To(Permission::Manage), ..DEFAULTS };

pub(crate) const DESCRIPTION: Field = Field::new("description", "Description", Control::Prose)
    .hint("Say in a few sentences what the group studies, and what it computes.");
pub(crate) const SCIENCE: Field =
    Field::new("field_of_science", "Field of science", Control::Lookup(Options::Sciences));
const CORRECTS: Field = Field::new("corrects_field", "Count the project's past jobs in this field too", Control::Flag)
    .hint("Tick this if its earlier field of science was a mistake. A project's first field always holds for its past jobs.");
pub(crate) const CUSTOM: Field = Field::new("custom", "Other details", Control::CustomValues)
    .hint("Give one custom field on each line, like Building = North.");

fn description(form: &Form) -> Result<Description> {
    let pair = |line: String| match line.split_once('=') {
        Some((name, value)) => Ok((name.trim().to_owned(), value.to_owned())),
        None => Err(Error::in_field(
            CUSTOM.name,
            format!("{} is not a field and its value, like Building = North", quoted(&line)),
        )),
    };
    Ok(Description {
        text: form.sent(DESCRIPTION.name).map(str::to_owned),
        science: form.edited(&SCIENCE)?,
        corrects_science: form.is_on(&CORRECTS),
        former_sciences: None,
        custom: form.lines(&CUSTOM)?.into_iter().flatten().map(pair).collect::<Result<_>>()?,
    })
}

pub(crate) static DESCRIBE: Action = Action {
    label: "Save the details",
    title: "About {name}",
    about: "The project's members see these details, and so do those who judge its requests.",
    done: "The details of {name} are saved.",
    endpoint: (Verb::Patch, "/projects/{name}/about"),
    page: "/projects/{name}/describe",
    fields: &[DESCRIPTION, SCIENCE, CORRECTS, CUSTOM],
    subject: subject!(listings::ABOUT, AboutRow { description, field_of_science }),
    run: run!(describe),
    ..BY_A_MANAGER
};

async fn describe(context: ActionContext<'_>) -> Result<()> {
    outcomes::describe(context.write, &context.account().await?, description(context.form)?).await
}

pub(crate) const REFERENCES: Field = Field::new("references", "DOIs or BibTeX", Control::Lines)
    .hint("Paste DOIs, one on each line, like 10.1000/xyz123. Or paste BibTeX, as your reference manager exports it.");
const YEAR: Field = Field::new("year", "Year", Control::Integer(*Paper::YEARS.start(), *Paper::YEARS.end()));

fn pasted(form: &Form) -> Result<Vec<Paper>> {
    let papers = references::read(form.as_typed(REFERENCES.name))
        .map_err(|cause| Error::in_field(REFERENCES.name, cause))?;
    let year = form.given(&YEAR)?;
    Ok(papers.into_iter().map(|paper| Paper { year: paper.year.or(year), ..paper }).collect())
}

pub static PASTE: Action = Action {
    label: "Add the publications",
    title: "Add publications to {name}",
    about: "List the papers, theses and books that the centre's computers helped with. One that is listed already is not added again.",
    endpoint: (Verb::Post, "/projects/{name}/references"),
    page: "/projects/{name}/add-publications",
    fields: &[
        REFERENCES.required(),
        Field { label: "Year of those that give none", ..YEAR }.hint("You can leave this empty."),
    ],
    confirmation: Confirmation::Preview,
    outcome_rows: Some(AddedPublicationRow::TYPE),
    run: run!(paste),
    ..BY_A_MANAGER
};

/// Adds what was pasted, and says what came of it.
async fn add_pasted(context: &ActionContext<'_>) -> Result<Outcome> {
    let report = publications::add(context.write, &context.account().await?, pasted(context.form)?).await?;
    let count =
        |holds: fn(&AddedPublicationRow) -> bool| signed(report.rows.iter().filter(|row| holds(row)).count());
    let warning = match (count(|row| row.title.is_none() || row.year.is_none()), context.portal.has_crossref)
    {
        (0, _) => None,
        (count, true) => Some(format!(
            "Bursar will ask Crossref for the missing details of {}, which takes a few moments.",
            counted(count, "publication")
        )),
        (count, false) => Some(format!(
            "This server does not look up DOIs, so the title or the year is missing from {}. The centre's reports count only those that have a year. You can paste BibTeX instead, or edit them afterwards.",
            counted(count, "publication")
        )),
    };
    let notice =
        format!("You have added {}.", counted(count(|row| row.outcome == Addition::Added), "publication"));
    Ok(Outcome { table: Some(report.table()), warning, notice: Some(notice), ..Outcome::default() })
}

async fn paste(context: ActionContext<'_>) -> Result<Outcome> {
    add_pasted(&context).await
}

const TITLE: Field = Field::new("title", "Title", Control::Text);
const AUTHORS: Field = Field::new("authors", "Authors", Control::Text);
const JOURNAL: Field =
    Field::new("journal", "Published in", Control::Text).hint("The journal, conference or publisher.");
const DOI: Field = Field::new("doi", "DOI, if it has one", Control::Text);

fn paper(form: &Form) -> Result<Paper> {
    Ok(Paper {
        doi: form.given(&DOI)?,
        title: form.given(&TITLE)?,
        authors: form.given(&AUTHORS)?,
        journal: form.given(&JOURNAL)?,
        year: form.given(&YEAR)?,
    })
}

pub(crate) static ADD_PUBLICATION: Action = Action {
    label: "Add the publication",
    title: "Type in a publication of {name}",
    done: "The publication is listed.",
    endpoint: (Verb::Post, "/projects/{name}/publications"),
    page: "/projects/{name}/publications/new",
    fields: &[TITLE, AUTHORS, JOURNAL, YEAR, DOI],
    run: run!(add_publication),
    ..BY_A_MANAGER
};

async fn add_publication(context: ActionContext<'_>) -> Result<()> {
    publications::add(context.write, &context.account().await?, vec![paper(context.form)?]).await.map(drop)
}

pub(crate) static EDIT_PUBLICATION: Action = Action {
    label: "Save the publication",
    title: "Edit a publication of {name}",
    done: "The publication is saved.",
    endpoint: (Verb::Put, "/projects/{name}/publications/{publication}"),
    page: "/projects/{name}/publications/{publication}/edit",
    subject: subject!(
        listings::PUBLICATIONS,
        PublicationRow { publication, title, authors, journal, year, doi }
    ),
    fields: ADD_PUBLICATION.fields,
    run: run!(edit_publication),
    ..BY_A_MANAGER
};

async fn edit_publication(context: ActionContext<'_>) -> Result<()> {
    publications::correct(
        context.write,
        &context.account().await?,
        context.form.text("publication"),
        paper(context.form)?,
    )
    .await
}

pub(crate) static REMOVE_PUBLICATION: Action = Action {
    label: "Remove the publication",
    title: "Remove a publication of {name}",
    done: "The publication is removed.",
    endpoint: (Verb::Delete, "/projects/{name}/publications/{publication}"),
    page: "/projects/{name}/publications/{publication}/remove",
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    subject: subject!(listings::PUBLICATIONS, PublicationRow { publication }),
    run: run!(remove_publication),
    ..BY_A_MANAGER
};

async fn remove_publication(context: ActionContext<'_>) -> Result<()> {
    publications::remove(context.write, &context.account().await?, context.form.text("publication")).await
}

pub(crate) const LEAVERS: Field = Field::new("remove_members", "Members who have left", Control::Lines)
    .checkboxes(Options::OtherMembers)
    .hint("Tick only those who should be removed from the project. Their new jobs on it are then refused.");

pub static REVIEW: Action = Action {
    label: "Confirm that all of this is up to date",
    title: "Annual review of {name}",
    about: "This confirms the project's members, description and outcomes, with any changes that are given.",
    endpoint: (Verb::Post, "/projects/{name}/annual-review"),
    page: below_centre(AnnualReviewPath::PATH),
    fields: &[DESCRIPTION, SCIENCE, CUSTOM, REFERENCES, LEAVERS],
    opens: OpensOn::OwnPage,
    run: run!(review),
    ..BY_A_MANAGER
};

async fn review(context: ActionContext<'_>) -> Result<Outcome> {
    let (write, form, account) = (&*context.write, context.form, context.account().await?);
    outcomes::describe(write, &account, description(form)?).await?;
    let mut notice = format!("Thank you. The annual review of {} is complete.", account.name);
    if form.filled(REFERENCES.name).is_some() {
        let added = add_pasted(&context).await?;
        notice = Vec::from_iter([Some(notice), added.notice, added.warning].into_iter().flatten()).join(" ");
    }
    annual_reviews::confirm(write, &account).await?;
    let usernames = Vec::from_iter(form.items(&LEAVERS).map(str::to_owned));
    if !usernames.is_empty() {
        let removed = projects::remove_members(write, &account, Chosen { usernames, ..Chosen::default() })
            .await
            .map_err(|cause| cause.about_field(LEAVERS.name))?;
        notice += &format!(" You have removed {}.", counted(signed(removed.rows.len()), "member"));
    }
    Ok(Outcome { notice: Some(notice), ..Outcome::default() })
}
