//! The rules for recurring allocations, and the amounts that single projects have under them.

use std::collections::HashMap;

use bursar_domain::access::Scope;
use bursar_domain::books::recurring::Every;
use bursar_domain::{Currency, Instant, Name, ProjectId};
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::books::allocations;
use crate::directory::{accounts, clusters, departments};
use crate::store::db::Sql;
use crate::tables::{Allowed, Linked, OrLabel, Report, Row};
use crate::{Error, Read, Result};

/// What a recurring allocation gives from some day on. A later row with the same key takes over from its own period.
#[derive(Row)]
pub struct RecurringRow {
    #[row("Name")]
    pub key: String,
    /// This is null if it is unlimited.
    #[row("Amount")]
    pub amount: Allowed,
    #[row("Currency")]
    pub currency: Currency,
    #[row("Given")]
    pub every: Every,
    /// The month from which quarters and years are counted.
    #[row("First month of the year", month)]
    pub year_starts: i64,
    /// How long an allocation that is given once lasts.
    #[row("Days")]
    pub days: Option<i32>,
    #[row("First day")]
    pub from: Date,
    #[row("Last day")]
    pub through: Option<Date>,
    /// This and the next two are lists of names, separated by commas.
    #[row("Only departments", prose)]
    pub departments: Option<String>,
    #[row("Only projects", prose)]
    pub projects: Option<String>,
    #[row("Only on")]
    pub clusters: Option<String>,
    #[row("Subsidy")]
    pub subsidy: bool,
}

#[use_case]
pub async fn rules(read: &Read) -> Result<Report<RecurringRow>> {
    read.require_admin()?;
    let (mut report, all) = (Report::new("Recurring allocations", read.calendar()), &read.centre.recurring);
    let named =
        Sql::ids(all.iter().flat_map(|rule| &rule.versions).flat_map(|version| version.projects.clone()));
    let projects =
        accounts::select(read, sql!("AND NOT a.is_high_priority AND a.project_id IN ?", named)).await?;
    let projects: HashMap<ProjectId, String> =
        projects.into_iter().filter_map(|each| Some((each.project_id?, each.name))).collect();
    let (departments, clusters) = (departments::accounts_of_all(read).await?, clusters::all(read).await?);
    let list = |names: Vec<&str>| (!names.is_empty()).then(|| names.join(", "));
    for (rule, version) in
        all.iter().flat_map(|rule| rule.versions.iter().map(move |version| (rule, version)))
    {
        let (from, through) = allocations::days_of(version.period, read.calendar());
        report.rows.push(RecurringRow {
            key: rule.key.clone(),
            amount: Allowed { size: version.size, currency: rule.currency.clone() },
            currency: rule.currency.clone(),
            every: rule.cycle.every,
            year_starts: rule.cycle.year_starts.into(),
            days: version.days,
            from,
            through,
            departments: list(version.departments.iter().map(|id| departments[id].name.as_str()).collect()),
            projects: list(version.projects.iter().map(|id| projects[id].as_str()).collect()),
            clusters: list(
                clusters
                    .iter()
                    .filter(|each| version.clusters.contains(&each.id))
                    .map(|each| each.name.as_str())
                    .collect(),
            ),
            subsidy: version.is_subsidy,
        });
    }
    Ok(report)
}

#[use_case]
pub async fn latest(read: &Read, key: &str) -> Result<Report<RecurringRow>> {
    let mut report = rules(read).await?;
    let row =
        std::mem::take(&mut report.rows).into_iter().rfind(|row| Name::key_of(&row.key) == Name::key_of(key));
    report.rows.push(row.ok_or_else(|| Error::no_such("recurring allocation", key))?);
    Ok(report)
}

/// Lists the keys of the rules, for a menu.
pub fn keys(read: &Read) -> Vec<String> {
    read.centre.rules().map(|rule| rule.key.clone()).collect()
}

/// What one project gets from a recurring allocation, in place of the usual amount.
#[derive(Row)]
pub struct OwnAmountRow {
    #[row("Project")]
    pub name: Linked,
    #[row("Recurring allocation")]
    pub key: String,
    /// This is 0 if the project is left out, and null if it is unlimited or gets the usual amount again.
    #[row("Amount")]
    pub amount: OrLabel<Allowed>,
    #[row("From")]
    pub from: OrLabel<Date>,
}

#[use_case]
pub async fn own_amounts(read: &Read, account: Option<&str>) -> Result<Report<OwnAmountRow>> {
    let mut report = Report::new("Projects with their own amounts", read.calendar());
    let scope: Scope = accounts::scope_of(read, account).await?;
    for account in
        accounts::select(read, sql!(r#"AND a.terms LIKE '%"own_amounts"%'"#).within(&scope, "a.id")).await?
    {
        for own in &account.terms.own_amounts {
            let Some(rule) = read.centre.rules().find(|rule| rule.id == own.rule) else {
                continue;
            };
            report.rows.push(OwnAmountRow {
                name: Linked::project(&account.name),
                key: rule.key.clone(),
                amount: OrLabel(
                    own.size.map(|size| Allowed { size, currency: rule.currency.clone() }),
                    "The usual amount",
                ),
                from: OrLabel(
                    (own.from > Instant::EARLIEST).then(|| read.calendar().day_of(own.from)),
                    "Always",
                ),
            });
        }
    }
    Ok(report)
}
