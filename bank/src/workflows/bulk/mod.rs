//! Setting the PIs, departments, fund codes and allocations of many projects from one sheet.

mod reading;

use std::collections::HashMap;
use std::str::FromStr;

use bursar_domain::access::Role;
use bursar_domain::books::Size;
use bursar_domain::{Currency, Invalid, Name, counted, parse_day, quoted};
use bursar_macros::use_case;
use jiff::civil::Date;
use reading::{Column, Entry, Reading};

use super::billing;
use super::projects::{self, Declaration, Pi};
use crate::books::allocations;
use crate::books::funding::{Funder, Grant};
use crate::directory::accounts::{self, Account, Holder};
use crate::directory::{currencies, departments, people};
use crate::tables::sheet::{Notation, Scale, Sheet};
use crate::tables::{Report, Row};
use crate::{Change, Error, Result, Write};

const FIELD: &str = "sheet";

pub struct Choices {
    /// Fund codes, price lists and moves hold from this day, unless a line gives its codes another.
    pub from: Option<Date>,
    pub adds_departments: bool,
}

/// A project that the sheet changes.
#[derive(Row)]
pub struct SheetChangeRow {
    #[row("Line")]
    pub line: usize,
    #[row("Project")]
    pub project: String,
    #[row("What changes", prose)]
    pub changes: String,
}

/// Applies the whole sheet. An empty cell changes nothing. Returns what changed, and a warning about columns that were
/// left out.
#[use_case]
pub async fn apply(
    write: &Write,
    text: &str,
    choices: Choices,
) -> Result<(Report<SheetChangeRow>, Option<String>)> {
    write.require_admin()?;
    let sheet = Sheet::delimited(text).map_err(|cause| Error::in_field(FIELD, cause))?;
    let reading = reading::read(&sheet).map_err(|cause| Error::in_field(FIELD, cause))?;
    let money = write.centre.billing.prices.all().first().map(|price| price.money.clone());
    let notation = |column, currency: &Currency| {
        Notation::of(
            &sheet,
            currency,
            reading
                .entries
                .iter()
                .flat_map(|entry| entry.allocations.iter().chain([entry]))
                .filter_map(|entry| entry.cell(column)),
        )
    };
    let notations = [
        notation(Column::Allocation, &Currency::su()),
        notation(Column::MonthlyLimit, &money.unwrap_or(Currency::su())),
    ];
    let (mut funder, mut report) =
        (Funder::new(write), Report::new("The projects that change", write.calendar()));
    let mut seen = HashMap::new();
    for entry in &reading.entries {
        let (line, before) = (
            Line { write, entry, reading: &reading, choices: &choices, notations: &notations },
            write.change_count(),
        );
        let main = line.place().await?;
        if let Some(first) = seen.insert(main.id, entry.line) {
            return line.at(
                Column::Project,
                Err(Error::invalid(format!("line {first} has this project under another of its names"))),
            );
        }
        line.bill(&mut funder, &main).await?;
        for entry in &entry.allocations {
            Line { entry, ..line }.allocate(&mut funder, &main).await?;
        }
        let changes = write.changes_since(before);
        let changes = Vec::from_iter(changes.iter().map(|change| describe(change, &main))).join("; ");
        report.rows.extend((!changes.is_empty()).then_some(SheetChangeRow {
            line: entry.line,
            project: main.name,
            changes,
        }));
    }
    funder.finish("a sheet of projects was applied").await?;
    let unknown = Vec::from_iter(reading.unknown.iter().map(|heading| quoted(heading))).join(", ");
    Ok((
        report,
        (!unknown.is_empty()).then(|| {
            format!("These columns were left out, because Bursar does not know their headings: {unknown}.")
        }),
    ))
}

/// An imported account can have hundreds of users, so new members are counted. The audit trail names them.
fn describe(change: &Change, main: &Account) -> String {
    if change.subject() != format!("project {}", main.name) {
        return format!("{}: {}", change.heading(), change.details());
    }
    let member = format!("{} ", Role::Member);
    let (members, others): (Vec<&str>, Vec<&str>) =
        change.items().into_iter().partition(|item| item.starts_with(&member));
    let count = i64::try_from(members.len()).ok().filter(|count| *count > 0);
    let count = count.map(|count| counted(count, "other member"));
    Vec::from_iter(others.into_iter().chain(count.as_deref())).join(", ")
}

#[derive(Clone, Copy)]
struct Line<'a> {
    write: &'a Write,
    entry: &'a Entry<'a>,
    reading: &'a Reading<'a>,
    choices: &'a Choices,
    /// How the sheet writes allocations, and how it writes money.
    notations: &'a [Notation; 2],
}

impl Line<'_> {
    /// Puts a refusal in its line and column.
    fn at<T>(&self, column: Column, outcome: Result<T, impl Into<Error>>) -> Result<T> {
        outcome.map_err(|error| match error.into() {
            Error::Invalid { message, .. } | Error::NotFound(message) | Error::Conflict(message) => {
                let under =
                    self.reading.headings.get(&column).map(|heading| format!(", under {}", quoted(heading)));
                Error::in_field(
                    FIELD,
                    format!("line {}{}: {message}", self.entry.line_of(column), under.unwrap_or_default()),
                )
            }
            other => other,
        })
    }

    fn given<T: FromStr<Err = Invalid>>(&self, column: Column) -> Result<Option<T>> {
        self.at(column, self.entry.cell(column).map(|cell| cell.text.parse()).transpose())
    }

    fn day(&self, column: Column) -> Result<Option<Date>> {
        self.at(column, self.entry.cell(column).map(|cell| parse_day(&cell.text)).transpose())
    }

    /// Creates or changes the project, and returns its main account.
    async fn place(&self) -> Result<Account> {
        let (write, name) =
            (self.write, self.given::<Name>(Column::Project)?.ok_or_else(Error::no_such_page)?);
        let stored = accounts::named(write, name.as_str()).await?;
        let mut wanted = Declaration::of(stored.as_ref().map_or(Ok(name), |stored| stored.name.parse())?);
        let pi = Pi {
            username: self.given(Column::Pi)?,
            full_name: self.given(Column::PiName)?,
            email: self.given(Column::PiEmail)?,
        };
        if pi.username.is_some() || pi.email.is_some() {
            wanted.pi = Some(self.at(Column::Pi, projects::find_or_add_pi(write, &pi).await)?);
        }
        match stored.as_ref().map(|stored| stored.holder) {
            Some(Holder::Nobody) => {
                for imported in projects::unclaimed(write, Some(wanted.name.as_str())).await? {
                    wanted.members = people::not_removed(write, &imported.users).await?;
                }
                wanted.may_await_pi = true;
            }
            None if wanted.pi.is_none() => {
                let missing =
                    format!("{}; to add it, give its PI", Error::no_such("project", wanted.name.as_str()));
                return self.at(Column::Project, Err(Error::invalid(missing)));
            }
            holder => wanted.is_personal = holder == Some(Holder::Person),
        }
        if let Some(name) = self.given::<Name>(Column::Department)? {
            if self.choices.adds_departments && accounts::named(write, name.as_str()).await?.is_none() {
                self.at(Column::Department, departments::declare(write, &name).await)?;
            }
            let new = self.at(Column::Department, departments::find(write, "department", &name).await)?;
            // A sheet that is applied again with a first day corrects a move that it has made from today.
            let today = write.calendar().start_of(write.today());
            let moves = |each: &Account| {
                each.department_id.is_some_and(|old| old != new)
                    || each.former_departments.changes().last() == Some(today)
            };
            wanted.moved_on = self.choices.from.filter(|_| stored.as_ref().is_some_and(moves));
            wanted.department = Some(Some(name));
        }
        wanted.title = self.given(Column::Title)?.map(Some);
        let name = wanted.name.clone();
        let blamed = if wanted.moved_on.is_some() { Column::Department } else { Column::Project };
        self.at(blamed, projects::declare(write, wanted).await)?;
        accounts::find(write, name.as_str()).await
    }

    async fn bill(&self, funder: &mut Funder<'_>, main: &Account) -> Result<()> {
        if let Some(list) = self.given::<Name>(Column::PriceList)? {
            let list = Some(&list).filter(|list| list.key() != "standard");
            self.at(Column::PriceList, funder.set_price_list(main, list, self.choices.from).await)?;
        }
        let mut splits = Vec::new();
        for line in self.entry.splits.iter().map(|entry| Line { entry, ..*self }) {
            let split = line.at(Column::FundCodes, line.entry.split())?;
            line.at(Column::FundCodes, billing::check_codes(self.write, split.codes()))?;
            let [from, through] = reading::days_of_codes(&self.reading.headings);
            let first = line.day(from)?.or(self.choices.from).unwrap_or(self.write.today());
            splits.push((
                line.at(through, self.write.calendar().range(Some(first), line.day(through)?))?,
                split,
            ));
        }
        splits.sort_by_key(|(period, _)| period.start);
        if splits.windows(2).any(|pair| pair[0].0.start == pair[1].0.start) {
            return self
                .at(Column::FundCodes, Err(Error::invalid("two sets of fund codes begin on the same day")));
        } else if !splits.is_empty() {
            let splits = Vec::from_iter(splits.iter().map(|(period, split)| (*period, Some(split))));
            self.at(Column::FundCodes, funder.replace_codes(main, &splits).await)?;
        }
        if let Some(cell) = self.entry.cell(Column::MonthlyLimit) {
            let limit = (!cell.text.eq_ignore_ascii_case("none"))
                .then(|| self.notations[1].amount(cell, Scale::default()));
            self.at(
                Column::MonthlyLimit,
                funder.set_monthly_limit(main, self.at(Column::MonthlyLimit, limit.transpose())?).await,
            )?;
        }
        Ok(())
    }

    /// The same project, currency and first day are the same allocation, so a sheet can be corrected and applied again.
    async fn allocate(&self, funder: &mut Funder<'_>, main: &Account) -> Result<()> {
        let Some(cell) = self.entry.cell(Column::Allocation) else { return Ok(()) };
        let size = match cell.text.parse() {
            Ok(Size::Unlimited) => Size::Unlimited,
            _ => {
                Size::Limited(self.at(Column::Allocation, self.notations[0].amount(cell, Scale::default()))?)
            }
        };
        let (Some(from), Some(through)) = (self.day(Column::From)?, self.day(Column::Through)?) else {
            return self.at(
                Column::Allocation,
                Err(Error::invalid("an allocation needs the columns First day and Last day")),
            );
        };
        let code = self.entry.cell(Column::Currency).map(|cell| cell.text.as_str());
        let currency = self.at(Column::Currency, currencies::currency(self.write, code).await)?;
        let own =
            allocations::allocations(self.write, &accounts::scope_over(std::slice::from_ref(main))).await?;
        let start = self.write.calendar().start_of(from);
        let same = own.into_iter().find(|each| {
            each.kind == bursar_domain::books::Kind::Grant
                && each.currency == currency
                && each.period.start == start
                && each.key.contains(&format!("-from-{from}"))
        });
        let key = match same {
            Some(same) => same.key.parse()?,
            None if size.is_nothing() => return Ok(()),
            None => allocations::fresh_key(self.write, &main.name, from).await?,
        };
        self.at(
            Column::Allocation,
            funder.grant(main, Grant { currency, ..Grant::of_size(key, size, from, through) }).await,
        )
    }
}
