//! Projects' descriptions, publications, research grants and annual reviews.

use bursar_domain::access::Scope;
use bursar_domain::outcomes::{Award, FieldKind, ReviewState};
use bursar_domain::{Currency, ProjectId};
use bursar_macros::use_case;
use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::directory::accounts::{self, Account};
use crate::directory::outcomes;
use crate::tables::table::{Cell, Kind, Link, Table};
use crate::tables::{ExactQuantity, Field, Linked, OrLabel, Report, Row, RowType, Worded, Year};
use crate::workflows::outcomes::{annual_reviews, grants, publications};
use crate::workflows::requests::Request;
use crate::{Read, Result, row};

/// The project whose outcomes the actor may read, if there is one.
#[derive(Clone, Copy)]
pub struct Shown(Option<ProjectId>);

impl Shown {
    pub fn of(read: &Read, account: &Account) -> Result<Self> {
        outcomes::project_to_see(read, account).map(|project| Self(Some(project)))
    }

    pub fn is_some(self) -> bool {
        self.0.is_some()
    }

    /// Those who judge a request read the outcomes of its project, which they may not otherwise see.
    #[use_case]
    pub async fn beside(read: &Read, request: &Request) -> Result<Self> {
        let in_use = outcomes::are_in_use(read).await?;
        let Some(id) = request.row.account_id.filter(|_| in_use) else { return Ok(Self(None)) };
        let account = accounts::by_id(read, id).await?;
        Ok(Self(
            account
                .project_id
                .filter(|_| request.rights.judge || outcomes::project_to_see(read, &account).is_ok()),
        ))
    }
}

/// What a project is about.
#[derive(Row)]
pub struct AboutRow {
    #[row("Field of science")]
    pub field_of_science: Option<String>,
    #[row("Last annual review")]
    pub reviewed_on: Option<Date>,
    #[row("Description", prose)]
    pub description: Option<String>,
}

#[use_case]
pub async fn about(read: &Read, Shown(project): Shown) -> Result<Report<AboutRow>> {
    let mut report = Report::new("About the project", read.calendar());
    if let Some(project) = project {
        let own = outcomes::details(read, project).await?;
        report.rows.push(AboutRow {
            field_of_science: own.science,
            reviewed_on: own.reviewed_at.map(|at| read.calendar().day_of(at)),
            description: Some(own.description).filter(|text| !text.is_empty()),
        });
    }
    Ok(report)
}

/// A project's value of one custom field.
#[derive(Row)]
pub struct CustomValueRow {
    #[row("Field")]
    pub label: String,
    #[row("Value", prose)]
    pub value: OrLabel<String>,
    #[row("Only admins see it")]
    pub private: bool,
}

#[use_case]
pub async fn custom_values(read: &Read, account: &Account) -> Result<Report<CustomValueRow>> {
    let mut report = Report::new("Other details", read.calendar());
    for (field, value) in outcomes::values_of(read, account).await? {
        let value =
            OrLabel(value, if field.is_required { "Required, and not given yet" } else { "Not given" });
        report.rows.push(CustomValueRow { label: field.name, value, private: field.is_private });
    }
    Ok(report)
}

/// A publication of a project.
#[derive(Row)]
pub struct PublicationRow {
    #[row("Number", text)]
    pub publication: i64,
    /// This is null if only the DOI is known.
    #[row("Title", prose)]
    pub title: OrLabel<String>,
    #[row("Authors", prose)]
    pub authors: Option<String>,
    #[row("Published in", prose)]
    pub journal: Option<String>,
    #[row("Year", text)]
    pub year: Option<Year>,
    #[row("DOI", prose)]
    pub doi: Option<Linked>,
}

pub(super) fn linked_doi(doi: String) -> Linked {
    Linked::new(doi.clone(), Link::Doi(doi))
}

/// Lists the latest first. `has_crossref` says whether missing details will be fetched.
#[use_case]
pub async fn publications(
    read: &Read,
    Shown(project): Shown,
    has_crossref: bool,
) -> Result<Report<PublicationRow>> {
    let mut report = Report::new("Publications", read.calendar());
    let Some(project) = project else { return Ok(report) };
    let mut rows = publications::of_project(read, project).await?;
    rows.sort_by_key(|row| std::cmp::Reverse((row.year.unwrap_or(i64::MAX), row.id)));
    for row in rows {
        let lacking = match (has_crossref, row.look_up_at) {
            (false, _) => "No title yet",
            (true, Some(_)) => "Waiting for details from Crossref",
            (true, None) => "Crossref has no title for this DOI",
        };
        report.rows.push(PublicationRow {
            publication: row.id,
            title: OrLabel(row.title, lacking),
            authors: row.authors,
            journal: row.journal,
            year: row.year.map(Year),
            doi: row.doi.map(linked_doi),
        });
    }
    Ok(report)
}

/// A research grant of a project.
#[derive(Row)]
pub struct ResearchGrantRow {
    #[row("Number in Bursar", text)]
    pub grant: i64,
    #[row("Title", prose)]
    pub title: String,
    #[row("Funder", prose)]
    pub funder: Option<String>,
    #[row("Award number")]
    pub number: Option<String>,
    #[row("The grant's PI")]
    pub investigator: Option<String>,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Date,
    #[row("Total awarded")]
    pub amount: ExactQuantity,
    #[row("Direct costs")]
    pub direct_costs: Option<ExactQuantity>,
    #[row("Credit, in %")]
    pub credit_percent: Option<Decimal>,
    #[row("Currency")]
    pub currency: Currency,
}

#[use_case]
pub async fn research_grants(read: &Read, Shown(project): Shown) -> Result<Report<ResearchGrantRow>> {
    let mut report = Report::new("Research grants", read.calendar());
    for grants::Listed { id, award, .. } in
        if project.is_some() { grants::listed(read, project).await? } else { Vec::new() }
    {
        let Award {
            title,
            funder,
            number,
            investigator,
            from,
            through,
            amount,
            currency,
            direct_costs,
            credit_percent,
        } = award;
        let (amount, direct_costs) = (
            ExactQuantity::new(amount, &currency),
            direct_costs.map(|own| ExactQuantity::new(own, &currency)),
        );
        report.rows.push(ResearchGrantRow {
            grant: id,
            title,
            funder,
            number,
            investigator,
            from,
            through,
            amount,
            direct_costs,
            credit_percent,
            currency,
        });
    }
    report.rows.sort_by_key(|row| std::cmp::Reverse(row.through));
    Ok(report)
}

/// What the centre asks of its PIs.
#[derive(Row)]
pub struct OutcomeSettingsRow {
    #[row("Projects have an Outcomes tab")]
    pub collect: bool,
    #[row("First deadline of annual reviews")]
    pub first_review_due: OrLabel<Date>,
    #[row("An overdue review blocks new requests")]
    pub review_blocks_requests: bool,
    /// One field is on each line. This is null for the usual list.
    #[row("Fields of science", prose)]
    pub fields_of_science: OrLabel<Worded>,
}

#[use_case]
pub async fn settings(read: &Read) -> Result<Report<OutcomeSettingsRow>> {
    read.require_admin()?;
    let (own, mut report) = (outcomes::settings(read).await?, Report::new("Settings", read.calendar()));
    let listed = Worded {
        text: own.sciences.join("\n"),
        words: format!("The centre's own list of {}", own.sciences.len()),
    };
    report.rows.push(OutcomeSettingsRow {
        collect: outcomes::are_in_use(read).await?,
        first_review_due: OrLabel(own.review.map(|first| first.0), "There are no annual reviews"),
        review_blocks_requests: own.review_blocks_requests,
        fields_of_science: OrLabel((!own.sciences.is_empty()).then_some(listed), "The usual list"),
    });
    Ok(report)
}

/// A field that the centre has added to its projects.
#[derive(Row)]
pub struct CustomFieldRow {
    #[row("Number", text)]
    pub field: i64,
    #[row("Name")]
    pub label: String,
    #[row("Type")]
    pub kind: FieldKind,
    /// One choice is on each line.
    #[row("Choices", prose)]
    pub choices: Option<Worded>,
    #[row("Required")]
    pub required: bool,
    #[row("Private")]
    pub private: bool,
}

#[use_case]
pub async fn custom_fields(read: &Read) -> Result<Report<CustomFieldRow>> {
    read.require_admin()?;
    let mut report = Report::new("Custom fields", read.calendar());
    for own in outcomes::custom_fields(read).await? {
        let choices = (!own.choices.is_empty())
            .then(|| Worded { text: own.choices.join("\n"), words: own.choices.join(", ") });
        report.rows.push(CustomFieldRow {
            field: own.id,
            label: own.name,
            kind: own.kind,
            choices,
            required: own.is_required,
            private: own.is_private,
        });
    }
    Ok(report)
}

/// Where a project stands with its annual review.
#[derive(Row)]
pub struct AnnualReviewRow {
    #[row("Project")]
    pub project: Linked,
    #[row("PI", person)]
    pub pi: String,
    #[row("Review")]
    pub state: ReviewState,
    #[row("Deadline")]
    pub deadline: Date,
    #[row("Last completed")]
    pub reviewed_on: Option<Date>,
}

/// Lists the projects that are reviewed, the earliest deadline first.
#[use_case]
pub async fn annual_reviews(read: &Read) -> Result<Report<AnnualReviewRow>> {
    read.require_admin()?;
    let mut report = Report::new("Annual reviews", read.calendar());
    for annual_reviews::Standing { name, pi, deadline, state, reviewed_on, .. } in
        annual_reviews::standings(read, &Scope::WholeCentre).await?
    {
        report.rows.push(AnnualReviewRow {
            project: Linked::new(name.clone(), Link::Outcomes(name)),
            pi,
            state,
            deadline,
            reviewed_on,
        });
    }
    report.rows.sort_by_key(|row| row.deadline);
    Ok(report)
}

/// The rows of [`all_details`], whose columns depend on the centre's custom fields.
pub const DETAILS_ROW: &RowType = &RowType {
    patterns: &[Field::of::<Option<String>>("^custom:", "A custom field, such as custom:Building")],
    ..RowType::new(
        "ProjectDetailsRow",
        "A project's field of science, description and custom fields.",
        &[
            Field::of::<String>("project", "Project"),
            Field::of::<Option<String>>("field_of_science", "Field of science"),
            Field::of::<Option<String>>("description", "Description"),
        ],
    )
};

/// Lists every project, unless the centre does not use outcomes.
#[use_case]
pub async fn all_details(read: &Read) -> Result<Table> {
    let (mut values, mut details, fields) = (
        outcomes::all_values(read).await?,
        outcomes::all_details(read).await?,
        outcomes::custom_fields(read).await?,
    );
    let columns = [
        ("project", "Project", Kind::Text),
        ("field_of_science", "Field of science", Kind::Text),
        ("description", "Description", Kind::Prose),
    ];
    let mut table = Table::new("Details of all projects", read.calendar(), columns);
    fields.iter().for_each(|own| table.add_column(format!("custom:{}", own.name), &own.name, Kind::Text));
    let all = if outcomes::are_in_use(read).await? {
        accounts::within(read, &Scope::WholeCentre).await?
    } else {
        Vec::new()
    };
    for (project, name) in
        all.into_iter().filter(Account::is_main).filter_map(|own| Some((own.project_id?, own.name)))
    {
        let own = details.remove(&project).unwrap_or_default();
        let mut cells = row![
            Cell::from(name.as_str()).leading_to(Link::Outcomes(name)),
            own.science,
            Some(own.description).filter(|text| !text.is_empty())
        ];
        cells.extend(fields.iter().map(|field| Cell::from(values.remove(&(project, field.id)))));
        table.rows.push(cells);
    }
    Ok(table)
}
