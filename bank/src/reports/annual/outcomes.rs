//! A year's publications and research funding. What several projects list counts once.

use std::collections::{BTreeSet, HashMap, HashSet};

use bursar_domain::outcomes::{Award, Paper, Papers};
use bursar_domain::{Currency, ProjectId};
use bursar_macros::use_case;

use jiff::civil::Date;

use super::ReportYear;
use crate::reports::outcomes::linked_doi;
use crate::store::entities::publication;
use crate::tables::{ExactQuantity, Linked, Report, Row, sheet};
use crate::workflows::outcomes::grants;
use crate::workflows::outcomes::publications::paper_of;
use crate::{Read, Result};

/// Loads each project's name, and the username of its PI.
pub(super) async fn pis(read: &Read) -> Result<HashMap<ProjectId, (String, Option<String>)>> {
    let query = "SELECT a.project_id, a.name, p.username FROM accounts a
        LEFT JOIN members m ON m.centre_id = a.centre_id AND m.project_id = a.project_id AND m.role = 'pi'
        LEFT JOIN people p ON p.centre_id = m.centre_id AND p.id = m.person_id
        WHERE a.centre_id = ? AND a.project_id IS NOT NULL AND NOT a.is_high_priority";
    Ok(sql!(query, read.centre.id)
        .values(read.db())
        .await?
        .into_iter()
        .map(|(project, name, pi)| (project, (name, pi)))
        .collect())
}

fn listed(names: BTreeSet<&str>) -> String {
    Vec::from_iter(names).join(", ")
}

/// Lists every paper of the centre once, with the projects that list it.
pub(super) async fn all_papers(read: &Read) -> Result<Vec<(Paper, Vec<ProjectId>)>> {
    let (mut papers, mut projects) = (Papers::default(), Vec::<Vec<ProjectId>>::new());
    let mut rows = read.select::<publication::Entity>().order_by(publication::Column::Id).all().await?;
    // A record with both a DOI and a title joins those that have only one of them, so it comes first.
    rows.sort_by_key(|row| (row.doi.is_none(), row.title.is_none(), row.year.is_none()));
    for row in rows {
        let number = papers.add(paper_of(&row));
        projects.resize(projects.len().max(number + 1), Vec::new());
        projects[number].push(row.project_id);
    }
    Ok(papers.into_all().into_iter().zip(projects).collect())
}

/// A publication of the year.
#[derive(Row)]
pub struct AnnualPublicationRow {
    #[row("Title", prose)]
    pub title: Option<String>,
    #[row("Authors", prose)]
    pub authors: Option<String>,
    #[row("Published in", prose)]
    pub journal: Option<String>,
    #[row("DOI", prose)]
    pub doi: Option<Linked>,
    #[row("Projects", prose)]
    pub projects: String,
}

/// A paper has only a year, so a fiscal year has those of the calendar year in which it began. That one is over before the report is written.
pub(super) fn year_of_papers(year: ReportYear) -> i64 {
    year.0.days().0.year().into()
}

#[use_case]
pub async fn publications(read: &Read, year: ReportYear) -> Result<Report<AnnualPublicationRow>> {
    let (year, names) = (year_of_papers(year), pis(read).await?);
    let mut report = Report::new(&format!("Publications of {year}"), read.calendar());
    for (Paper { doi, title, authors, journal, .. }, projects) in
        all_papers(read).await?.into_iter().filter(|(own, _)| own.year == Some(year))
    {
        let projects = listed(projects.iter().map(|id| names[id].0.as_str()).collect());
        report.rows.push(AnnualPublicationRow {
            title,
            authors,
            journal,
            doi: doi.map(|doi| linked_doi(doi.to_string())),
            projects,
        });
    }
    report.rows.sort_by_cached_key(|row| (row.projects.clone(), row.title.clone()));
    Ok(report)
}

/// A research grant that ran in the year, of a PI whose group ran jobs in it.
#[derive(Row)]
pub struct AnnualGrantRow {
    #[row("Grant", prose)]
    pub title: String,
    #[row("Funder", prose)]
    pub funder: Option<String>,
    #[row("Award number")]
    pub number: Option<String>,
    #[row("Projects", prose)]
    pub projects: String,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Date,
    #[row("Total awarded")]
    pub amount: ExactQuantity,
    /// The total, spread evenly over the grant's days.
    #[row("The year's part")]
    pub in_year: ExactQuantity,
    #[row("Currency")]
    pub currency: Currency,
}

/// Where two projects give different figures for one award, the larger total is taken, as the other may be one group's part.
#[use_case]
pub async fn research_funding(read: &Read, year: ReportYear) -> Result<Report<AnnualGrantRow>> {
    let (names, active) = (pis(read).await?, year.active_projects(read).await?);
    let active_pis: HashSet<&String> = active.iter().filter_map(|id| names[id].1.as_ref()).collect();
    let part_of_year =
        |award: &Award| award.share_of(year.0.days(), sheet::money_places(&award.currency).unwrap_or(2));
    let (mut awards, mut by_key) =
        (Vec::<(Award, BTreeSet<&str>)>::new(), HashMap::<String, Vec<usize>>::new());
    for grants::Listed { project, award, .. } in grants::listed(read, None).await? {
        let (name, pi) = &names[&project];
        if (active.contains(&project) || pi.as_ref().is_some_and(|pi| active_pis.contains(pi)))
            && part_of_year(&award)?.is_some()
        {
            let mut alike = award.keys().filter_map(|key| by_key.get(&key)).flatten().copied();
            let number =
                alike.find(|number| awards[*number].0.is_shared_with(&award)).unwrap_or(awards.len());
            awards.extend((number == awards.len()).then(|| (award.clone(), BTreeSet::new())));
            award.keys().for_each(|key| by_key.entry(key).or_default().push(number));
            let (known, projects) = &mut awards[number];
            projects.insert(name);
            if award.currency == known.currency && award.amount > known.amount {
                *known = award;
            }
        }
    }
    let mut report = Report::new("Research funding of active PIs", read.calendar());
    for (award, projects) in awards {
        let [amount, in_year] = [award.amount, part_of_year(&award)?.unwrap_or_default()]
            .map(|own| ExactQuantity::new(own, &award.currency));
        let Award { title, funder, number, from, through, currency, .. } = award;
        report.rows.push(AnnualGrantRow {
            title,
            funder,
            number,
            projects: listed(projects),
            from,
            through,
            amount,
            in_year,
            currency,
        });
    }
    report.rows.sort_by_key(|row| std::cmp::Reverse(row.amount.amount));
    Ok(report)
}
