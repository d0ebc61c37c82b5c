//! Adding, correcting and removing a project's publications.

use bursar_domain::access::Permission;
use bursar_domain::outcomes::{Doi, Paper, Papers, line};
use bursar_domain::{ProjectId, quoted};
use bursar_macros::{boxed, use_case};

use crate::directory::accounts::Account;
use crate::directory::outcomes::project_to_manage;
use crate::store::entities::publication::{Column, Entity, Model};
use crate::tables::{Report, Row, Year, choices};
use crate::{Change, Error, Read, Result, Write};

pub(crate) fn paper_of(row: &Model) -> Paper {
    let Model { title, authors, journal, year, .. } = row.clone();
    Paper { doi: row.doi.as_ref().and_then(|doi| doi.parse().ok()), title, authors, journal, year }
}

/// Returns the row with the paper's details. One that has a DOI and lacks some is looked up.
pub(super) fn filled(read: &Read, row: &Model, paper: Paper) -> Model {
    let doi = paper.doi.as_ref().map(Doi::to_string);
    let look_up_at = match doi.is_some() && paper.lacks_details() {
        true if doi != row.doi => Some(read.now),
        // A year that was typed beside a bare DOI is no reason to stop asking for the rest.
        true => row.look_up_at,
        false => None,
    };
    let Paper { title, authors, journal, year, .. } = paper;
    Model { doi, title, authors, journal, year, look_up_at, ..*row }
}

#[boxed]
pub(crate) async fn of_project(read: &Read, project: ProjectId) -> Result<Vec<Model>> {
    read.select::<Entity>().where_eq(Column::ProjectId, project).order_by(Column::Id).all().await
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Addition {
    Added,
    Completed,
    Known,
}

choices!(Addition { Added => "Added", Completed => "Listed already, and gets more details", Known => "Listed already" });

/// What happens to one publication of a list.
#[derive(Row)]
pub struct AddedPublicationRow {
    #[row("Title", prose)]
    pub title: Option<String>,
    #[row("Authors", prose)]
    pub authors: Option<String>,
    #[row("Year", text)]
    pub year: Option<Year>,
    #[row("DOI")]
    pub doi: Option<String>,
    #[row("What happens")]
    pub outcome: Addition,
}

/// Adds the papers that the project does not list yet. One that it does list keeps its details, and gets any that it lacked.
#[use_case]
pub async fn add(
    write: &Write,
    account: &Account,
    papers: Vec<Paper>,
) -> Result<Report<AddedPublicationRow>> {
    let mut report = Report::new("Publications", write.calendar());
    for (row, outcome) in store(write, account, papers).await? {
        let Model { title, authors, year, doi, .. } = row;
        report.rows.push(AddedPublicationRow { title, authors, year: year.map(Year), doi, outcome });
    }
    Ok(report)
}

/// Does [`add`], and returns each paper's row.
#[boxed]
pub(crate) async fn store(
    write: &Write,
    account: &Account,
    papers: Vec<Paper>,
) -> Result<Vec<(Model, Addition)>> {
    let project_id = project_to_manage(write, account)?;
    let (mut known, mut rows) = (Papers::default(), Vec::new());
    for row in of_project(write, project_id).await? {
        let is_first = known.add(paper_of(&row)) == rows.len();
        rows.extend(is_first.then_some(row));
    }
    let (mut change, mut outcomes) = (Change::to("project", &account.name, false), Vec::new());
    for paper in papers {
        let paper = with_known_details(write, tidy(paper)?).await?;
        let number = known.add(paper.clone());
        let is_new = number == rows.len();
        if is_new {
            let id = write.next_id::<Entity>().await?;
            rows.push(Model {
                centre_id: write.centre.id,
                id,
                project_id,
                doi: None,
                title: None,
                authors: None,
                journal: None,
                year: None,
                look_up_at: None,
            });
        }
        let paper = paper_of(&rows[number]).completed_by(paper);
        let (label, row) = (quoted(paper.label()), filled(write, &rows[number], paper));
        let outcome = if is_new {
            Addition::Added
        } else if row == rows[number] {
            Addition::Known
        } else {
            Addition::Completed
        };
        if outcome != Addition::Known {
            change.note(format!("{} {label}", if is_new { "new publication" } else { "more details of" }));
            write.save(row.clone()).await?;
            rows[number] = row.clone();
        }
        outcomes.push((row, outcome));
    }
    write.record(change);
    Ok(outcomes)
}

pub(crate) fn tidy(paper: Paper) -> Result<Paper> {
    let text = |field, text: Option<String>| {
        line(&text.unwrap_or_default()).map_err(|cause| Error::in_field(field, cause))
    };
    let paper = Paper {
        title: text("title", paper.title)?,
        authors: text("authors", paper.authors)?,
        journal: text("journal", paper.journal)?,
        ..paper
    };
    match paper.label().is_empty() {
        true => Err(Error::in_field("title", "a publication needs a title or a DOI")),
        false => Ok(paper),
    }
}

/// Completes a paper from what the projects that the actor may see have entered for its DOI.
async fn with_known_details(read: &Read, paper: Paper) -> Result<Paper> {
    let Some(doi) = paper.doi.as_ref().filter(|_| paper.lacks_details()) else { return Ok(paper) };
    let query = "SELECT p.* FROM publications p JOIN accounts a ON a.centre_id = p.centre_id AND a.project_id = p.project_id
        WHERE p.centre_id = ? AND p.doi = ? AND p.title IS NOT NULL";
    let query = sql!(query, read.centre.id, doi.as_str())
        .within(&read.actor().scope(Permission::ViewOthers), "a.id + 0")
        .then(sql!("ORDER BY p.id"));
    Ok(query.rows::<Model>(read.db()).await?.iter().map(paper_of).fold(paper, Paper::completed_by))
}

async fn find(write: &Write, account: &Account, id: &str) -> Result<(Model, Vec<Model>)> {
    let (mut own, others): (Vec<_>, _) = of_project(write, project_to_manage(write, account)?)
        .await?
        .into_iter()
        .partition(|row| row.id.to_string() == id);
    Ok((own.pop().ok_or_else(Error::no_such_page)?, others))
}

/// Replaces all the details of a publication.
#[use_case]
pub async fn correct(write: &Write, account: &Account, id: &str, paper: Paper) -> Result<()> {
    let ((row, others), paper, mut known) =
        (find(write, account, id).await?, tidy(paper)?, Papers::default());
    others.iter().for_each(|other| _ = known.add(paper_of(other)));
    if known.find(&paper).is_some() && known.find(&paper_of(&row)).is_none() {
        return Err(Error::Conflict(
            "the project lists this publication already; remove one of the two instead".into(),
        ));
    }
    if paper != paper_of(&row) {
        write.record(Change::event(
            "project",
            &account.name,
            format!("publication {} corrected", quoted(paper.label())),
        ));
    }
    write.save(filled(write, &row, paper)).await
}

#[use_case]
pub async fn remove(write: &Write, account: &Account, id: &str) -> Result<()> {
    let (row, _) = find(write, account, id).await?;
    write.record(Change::event(
        "project",
        &account.name,
        format!("publication {} removed", quoted(paper_of(&row).label())),
    ));
    write.delete::<Entity>().where_eq(Column::Id, row.id).run().await.map(drop)
}
