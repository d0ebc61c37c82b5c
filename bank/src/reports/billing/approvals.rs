//! What waits for a budget officer: fund codes that PIs have entered, and new projects that have named a department.

use bursar_domain::access::{Permission, Role, Target};
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::books::allocations;
use crate::directory::accounts::{self, Holder};
use crate::directory::{departments, people, projects};
use crate::store::db::Sql;
use crate::tables::{Linked, OrLabel, Report, Row};
use crate::{Read, Result};

/// Fund codes that nothing is billed to until an officer approves them.
#[derive(Row)]
pub struct ProposedCodesRow {
    #[row("Project")]
    pub name: Linked,
    #[row("Fund codes")]
    pub fund_codes: String,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: OrLabel<Date>,
    #[row("Entered by", person)]
    pub entered_by: Option<String>,
}

/// `within` names a project or a department.
#[use_case]
pub async fn proposed_codes(read: &Read, within: Option<&str>) -> Result<Report<ProposedCodesRow>> {
    let mut scope = read.actor().scope(Permission::ViewBilling);
    if let Some(name) = within {
        let named = accounts::main_of(read, name).await?;
        scope = match named.holder {
            Holder::Department => {
                scope.narrowed_to(departments::below(read, &named).await?.iter().map(|(each, _)| each.id))
            }
            _ => scope.narrowed_to([named.id]),
        };
    }
    let mut report = Report::new("Fund codes that await approval", read.calendar());
    for account in
        accounts::select(read, sql!(r#"AND a.terms LIKE '%"proposal":{%'"#).within(&scope, "a.id")).await?
    {
        let Some(proposal) = &account.terms.billing.proposal else { continue };
        let (from, through) = allocations::days_of(proposal.period, read.calendar());
        let entered_by = people::by_id(read, proposal.by).await?.map(|person| person.username);
        report.rows.push(ProposedCodesRow {
            name: Linked::project(&account.name),
            fund_codes: proposal.split.to_string(),
            from,
            through: OrLabel(through, "No end"),
            entered_by,
        });
    }
    Ok(report)
}

/// A new project whose applicant named a department. The department pays nothing for it until an officer accepts it.
#[derive(Row)]
pub struct ProposedProjectRow {
    #[row("Project")]
    pub project: String,
    #[row("Title")]
    pub title: Option<String>,
    #[row("PI")]
    pub pi: Option<String>,
    /// The department that it asks to join.
    #[row("Department")]
    pub name: String,
}

/// Lists those of a department and all below it, or else all that the actor may decide.
#[use_case]
pub async fn proposed_projects(read: &Read, within: Option<&str>) -> Result<Report<ProposedProjectRow>> {
    let (tree, mut offices) =
        (departments::Tree::load(read).await?, departments::accounts_of_all(read).await?);
    let top = match within {
        Some(name) => departments::open(read, name).await?.account.department_id,
        None => None,
    };
    offices.retain(|id, office| {
        read.actor().may(Permission::Subdivide, Target::Account(office.id))
            && top.is_none_or(|top| tree.upwards(Some(*id), read.now).any(|above| above == top))
    });
    let mut report = Report::new("New projects that ask to join", read.calendar());
    let asking = sql!(
        "AND NOT a.is_high_priority AND NOT a.is_closed AND p.proposed_department_id IN ?",
        Sql::ids(offices.keys().copied())
    );
    for main in accounts::select(read, asking).await? {
        let Some(office) =
            projects::row_of(read, &main).await?.proposed_department_id.and_then(|id| offices.get(&id))
        else {
            continue;
        };
        let query = "SELECT COALESCE(p.full_name, p.username) FROM members m JOIN people p ON p.centre_id = m.centre_id AND p.id = m.person_id
             WHERE m.centre_id = ? AND m.project_id = ? AND m.role = ?";
        let pi = sql!(query, read.centre.id, main.project_id, Role::Pi).first(read.db()).await?;
        report.rows.push(ProposedProjectRow {
            project: main.name,
            title: main.title,
            pi,
            name: office.name.clone(),
        });
    }
    Ok(report)
}
