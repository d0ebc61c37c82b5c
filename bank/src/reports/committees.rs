//! Lists of committees and of their rounds.

use bursar_domain::Currency;
use bursar_domain::access::{Permission, Target};
use bursar_macros::use_case;

use crate::directory::accounts::Account;
use crate::directory::committees::{self, Committee};
use crate::tables::table::{Cell, Kind, Link, Table};
use crate::{Read, Result, row};

/// All, or the one that is named.
#[use_case]
pub async fn list(read: &Read, name: Option<&str>) -> Result<Table> {
    let columns = [
        ("name", "Committee", Kind::Text),
        ("title", "Title", Kind::Text),
        ("about", "For applicants", Kind::Prose),
        ("rolling", "Takes requests at any time", Kind::Text),
        ("deadline", "Next deadline", Kind::Time),
        ("criteria", "Criteria", Kind::Prose),
        ("reviews_needed", "Reviews needed", Kind::Number),
        ("chair_alone_up_to", "Chair alone up to", Kind::Number),
    ];
    let (mut table, rounds) =
        (Table::new("Committees", read.calendar(), columns), committees::rounds(read).await?);
    let wanted = match name {
        Some(name) => vec![committees::open(read, name).await?.1],
        None => committees::all(read).await?,
    };
    for Committee { account, name, terms } in wanted {
        let next = rounds.iter().find(|round| round.committee == account && round.period.end > read.now);
        let name = Cell {
            link: read.scope().contains(account).then(|| Link::Committee(name.clone())),
            ..name.into()
        };
        let (deadline, alone) = (
            next.map(|round| read.calendar().last_day(round.period)),
            Cell::amount(terms.chair_alone_up_to, &Currency::su()),
        );
        table.rows.push(row![
            name,
            terms.title,
            terms.about,
            terms.rolling,
            deadline,
            terms.criteria.join("\n"),
            terms.reviews_needed,
            alone
        ]);
    }
    Ok(table)
}

/// The latest first.
#[use_case]
pub async fn rounds(read: &Read, committee: &Account) -> Result<Table> {
    let columns = [
        ("round", "Round", Kind::Text),
        ("opens", "Opens", Kind::Time),
        ("deadline", "Deadline", Kind::Time),
        ("reviews_due", "Reviews due", Kind::Time),
        ("pool", "Pool", Kind::Text),
    ];
    let (mut table, calendar) = (Table::new("Rounds", read.calendar(), columns), read.calendar());
    let may_decide = read.actor().may(Permission::Decide, Target::Account(committee.id));
    for round in
        committees::rounds(read).await?.into_iter().rev().filter(|round| round.committee == committee.id)
    {
        let link =
            may_decide.then(|| Link::Round { committee: committee.name.clone(), round: round.name.clone() });
        let due = calendar.day_of(round.reviews_due_at.plus_seconds(-1));
        table.rows.push(row![
            Cell { link, ..round.name.into() },
            calendar.day_of(round.period.start),
            calendar.last_day(round.period),
            due,
            round.pool_key
        ]);
    }
    Ok(table)
}
