//! Lists of committees and of their rounds.

use bursar_domain::access::{Permission, Target};
use bursar_domain::books::titles;
use bursar_macros::use_case;
use jiff::civil::Date;

use crate::directory::accounts::Account;
use crate::directory::committees::{self, Committee};
use crate::tables::table::Link;
use crate::tables::{Linked, Quantity, Report, Row, Worded};
use crate::{Read, Result};

/// A committee that takes requests for time.
#[derive(Row)]
pub struct CommitteeRow {
    #[row("Committee")]
    pub name: Linked,
    #[row("Title")]
    pub title: Option<String>,
    #[row("Note to applicants", prose)]
    pub about: Option<String>,
    #[row("Takes requests at any time")]
    pub rolling: bool,
    #[row("Next deadline")]
    pub deadline: Option<Date>,
    /// Each criterion is on a line of its own.
    #[row("Criteria", prose)]
    pub criteria: String,
    #[row("Reviews needed")]
    pub reviews_needed: i64,
    /// The largest request, in SU, that the chair may decide alone.
    #[row("Largest award that needs no review")]
    pub chair_alone_up_to: Quantity,
}

/// Lists all committees, or only the named one.
#[use_case]
pub async fn list(read: &Read, name: Option<&str>) -> Result<Report<CommitteeRow>> {
    let (mut report, rounds) = (Report::new("Committees", read.calendar()), committees::rounds(read).await?);
    let wanted = match name {
        Some(name) => vec![committees::open(read, name).await?.1],
        None => committees::all(read).await?,
    };
    for Committee { account, name, terms } in wanted {
        let next = rounds.iter().find(|round| round.committee == account && round.period.end > read.now);
        let link = read.scope().contains(account).then(|| Link::Committee(name.clone()));
        report.rows.push(CommitteeRow {
            name: Linked { value: name, link },
            title: terms.title,
            about: terms.about,
            rolling: terms.rolling,
            deadline: next.map(|round| read.calendar().last_day(round.period)),
            criteria: terms.criteria.join("\n"),
            reviews_needed: terms.reviews_needed,
            chair_alone_up_to: Quantity::su(terms.chair_alone_up_to),
        });
    }
    Ok(report)
}

/// A round, whose requests a committee decides together.
#[derive(Row)]
pub struct RoundRow {
    #[row("Round")]
    pub round: Linked,
    #[row("Opens")]
    pub opens: Date,
    #[row("Deadline")]
    pub deadline: Date,
    #[row("Reviews due")]
    pub reviews_due: Date,
    #[row("Pool", allocation)]
    pub pool: String,
    /// The pools in other currencies, one on each line.
    #[row("Other pools")]
    pub other_pools: Option<Worded>,
}

/// Lists a committee's rounds, the latest first.
#[use_case]
pub async fn rounds(read: &Read, committee: &Account) -> Result<Report<RoundRow>> {
    let (mut report, calendar) = (Report::new("Rounds", read.calendar()), read.calendar());
    let may_decide = read.actor().may(Permission::Decide, Target::Account(committee.id));
    for round in
        committees::rounds(read).await?.into_iter().rev().filter(|round| round.committee == committee.id)
    {
        let link =
            may_decide.then(|| Link::Round { committee: committee.name.clone(), round: round.name.clone() });
        report.rows.push(RoundRow {
            round: Linked { value: round.name, link },
            opens: calendar.day_of(round.period.start),
            deadline: calendar.last_day(round.period),
            reviews_due: calendar.last_day_before(round.reviews_due_at),
            pool: round.pools[0].key.clone(),
            other_pools: (round.pools.len() > 1).then(|| {
                let keys = || round.pools[1..].iter().map(|pool| pool.key.as_str());
                Worded {
                    text: Vec::from_iter(keys()).join("\n"),
                    words: Vec::from_iter(keys().map(titles::title_of)).join(", "),
                }
            }),
        });
    }
    Ok(report)
}
