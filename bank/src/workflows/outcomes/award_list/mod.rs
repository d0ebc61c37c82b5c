//! Giving PIs their research grants from the research office's list of awards.

mod matching;
mod reading;

use std::collections::HashMap;

use bursar_domain::outcomes::Award;
use bursar_domain::{Currency, long_day, quoted};
use bursar_macros::use_case;

pub use reading::DateOrder;

use super::grants::{self, Meant};
use crate::directory::outcomes;
use crate::tables::sheet::Sheet;
use crate::tables::{Report, Row};
use crate::{Error, Result, Write};
use matching::{Match, Pis};
use reading::List;

const FIELD: &str = "awards";

/// What happens to one line of an award list.
#[derive(Row)]
pub struct AwardLineRow {
    #[row("Line", text)]
    pub line: usize,
    #[row("PI in the list")]
    pub named: String,
    #[row("Award", prose)]
    pub title: String,
    /// The username of the PI to whom the line is matched, if any.
    #[row("Matched to", person)]
    pub pi: Option<String>,
    #[row("What happens", prose)]
    pub outcome: String,
}

/// Puts each award on the research projects of its PI. Lines about anyone else are left out, and nothing of them is stored.
#[use_case]
pub async fn load(
    write: &Write,
    sheet: &Sheet,
    currency: Option<Currency>,
    order: Option<DateOrder>,
) -> Result<Report<AwardLineRow>> {
    write.require_admin()?;
    let currency = currency.unwrap_or(outcomes::usual_money(write).await?);
    let list = List::of(sheet, currency, order).map_err(|cause| Error::in_field(FIELD, cause))?;
    let (pis, mut seen, mut report) = (
        Pis::load(write).await?,
        HashMap::<_, Vec<(usize, Award)>>::new(),
        Report::new("The awards", write.calendar()),
    );
    for row in list.rows() {
        let named = list.named(row);
        let (pi, outcome) = match pis.find(&named) {
            Match::Nobody if named.label().is_empty() => {
                (None, "Left out, because it names no PI. Give the PI on every line".to_owned())
            }
            Match::Nobody => (None, "Left out, because this is not one of the centre's PIs".to_owned()),
            Match::Doubtful(usernames) => (
                None,
                format!(
                    "Left out, because this could be {}. Give their username, or the email address that Bursar has for them",
                    usernames.join(" or ")
                ),
            ),
            Match::One(pi, how) => {
                let on_its_line = |cause: Error| match cause {
                    Error::Invalid { message, .. } => {
                        Error::in_field(FIELD, format!("line {}: {message}", row.line))
                    }
                    other => other,
                };
                let award =
                    list.award(row).map_err(Error::from).and_then(grants::tidy).map_err(on_its_line)?;
                let earlier = seen.entry(&pi.username).or_default();
                let (first_line, first) = earlier
                    .iter()
                    .find(|(_, own)| own.is_same_as(&award))
                    .cloned()
                    .unwrap_or((row.line, award.clone()));
                earlier.push((row.line, award.clone()));
                if (first.amount, first.from, first.through) != (award.amount, award.from, award.through) {
                    return Err(on_its_line(Error::invalid(format!(
                        "line {first_line} has the same award with another amount or other days; give each award once, with its total"
                    ))));
                }
                let before = write.change_count();
                let mut known = None;
                for project in pi.projects.iter().chain(&pi.closed).filter(|_| first_line == row.line) {
                    let same = grants::listed(write, project.project_id)
                        .await?
                        .into_iter()
                        .find(|own| own.award.is_same_as(&award));
                    // A closed project gets no new award, but its copy of one must not keep an old amount.
                    if same.is_some() || pi.projects.iter().any(|own| own.id == project.id) {
                        grants::save(write, project, Meant::Same, award.clone()).await?;
                    }
                    known = known.or(same);
                }
                let projects = Vec::from_iter(pi.projects.iter().map(|own| own.name.as_str())).join(", ");
                let (amount, days) = (
                    award.amount.in_full(&award.currency),
                    format!("{} to {}", long_day(award.from), long_day(award.through)),
                );
                let verb = match known {
                    _ if write.change_count() == before => "is already listed by".to_owned(),
                    Some(own) => format!(
                        "updates {} of {}, and goes to",
                        quoted(&own.award.title),
                        own.award.amount.in_full(&own.award.currency)
                    ),
                    None => "goes to".to_owned(),
                };
                (
                    Some(pi.username.clone()),
                    format!("Matched by {how}. The award of {amount}, {days}, {verb} {projects}"),
                )
            }
        };
        report.rows.push(AwardLineRow {
            line: row.line,
            named: named.label(),
            title: list.title(row).to_owned(),
            pi,
            outcome,
        });
    }
    report.rows.sort_by_key(|row| row.pi.is_none());
    Ok(report)
}
