//! A field's control, with the choices that the reader has.

use bursar_bank::directory::{self, accounts, clusters, currencies};
use bursar_bank::tables::table::Table;
use bursar_bank::workflows::{projects, requests};
use bursar_bank::{Read, Result, reports};
use bursar_domain::access::Role;
use bursar_domain::long_day;

use crate::ui::form::{Control, Field, Form, Options};
use crate::ui::html::Html;
use crate::ui::table::Row;

pub(crate) async fn control(read: &Read, form: &Form, field: &Field) -> Result<Html> {
    let Control::Lookup(options) = field.control else {
        return Ok(form.input(field));
    };
    let plain =
        |values: Vec<String>| values.into_iter().map(|value| (value.clone(), value)).collect::<Vec<_>>();
    let column = |table: Table, key| plain(Row::all(&table).filter_map(|row| row.get(key)).collect());
    let project = form.text("name");
    let (none, mut choices) = match options {
        Options::Clusters => {
            (None, plain(clusters::all(read).await?.into_iter().map(|cluster| cluster.name).collect()))
        }
        Options::Currencies => {
            (None, plain(currencies::currencies(read).await?.iter().map(ToString::to_string).collect()))
        }
        Options::RefundedCurrencies => {
            let codes: Vec<String> =
                currencies::currencies(read).await?.iter().map(ToString::to_string).collect();
            ((codes.len() > 1).then_some("The same share of each"), plain(codes))
        }
        Options::Departments => (Some("None"), column(reports::departments::list(read, None).await?, "name")),
        Options::Money => {
            (None, plain(currencies::money_currencies(read).await?.iter().map(ToString::to_string).collect()))
        }
        Options::Pools => (
            Some("None chosen"),
            column(reports::budgets::list(read, &accounts::find(read, project).await?).await?, "key"),
        ),
        Options::Rounds => (
            Some("Requests of no round"),
            column(reports::committees::rounds(read, &accounts::find(read, project).await?).await?, "round"),
        ),
        Options::Reviewers => {
            let free = requests::possible_reviewers(read, &requests::find(read, form.text("request")).await?)
                .await?;
            (
                Some("None chosen"),
                free.iter()
                    .map(|person| (person.username.clone(), person.display_name().to_owned()))
                    .collect(),
            )
        }
        Options::TheirAccounts => {
            let mut roles = reports::people::roles_of(read, form.text("username")).await?;
            roles.rows = Row::all(&roles)
                .filter(|row| {
                    row.get("role").and_then(|role| role.parse().ok()).is_some_and(Role::is_on_project)
                })
                .map(Row::cells)
                .collect();
            (Some("None"), column(roles, "account"))
        }
        Options::Accounts => {
            let own = accounts::with_siblings(read, &accounts::find(read, project).await?).await?;
            (None, plain(own.into_iter().map(|account| account.name).collect()))
        }
        Options::Members => {
            let members = directory::projects::members(read, &accounts::find(read, project).await?).await?;
            let choice = |member: &directory::projects::Member| {
                let label = member
                    .full_name
                    .as_ref()
                    .map_or(member.username.clone(), |name| format!("{name} ({})", member.username));
                (member.username.clone(), label)
            };
            (Some("Everyone"), members.iter().map(choice).collect())
        }
        Options::RosterColumns => {
            let mut headings = plain(projects::Roster::headings(form.as_typed("roster")));
            headings.extend((!headings.is_empty()).then(|| (projects::NO_COLUMN.into(), "None".into())));
            (Some("Automatic"), headings)
        }
        Options::Budgets => {
            let own = accounts::find(read, project).await?.id;
            let budgets = reports::funding::budgets(read)
                .await?
                .into_iter()
                .filter(|(_, pot)| pot.allocation.account != own);
            let choice = |(department, pot): (String, bursar_domain::books::Pot)| {
                let (budget, last_day) =
                    (&pot.allocation, long_day(read.calendar().last_day(pot.allocation.period)));
                (
                    budget.key.clone(),
                    format!(
                        "{department}: {} of {}, until {last_day}",
                        budget.key,
                        budget.amount.readable(&budget.currency)
                    ),
                )
            };
            (Some("None chosen"), budgets.map(choice).collect())
        }
    };
    choices.splice(..0, none.map(|label| (String::new(), label.to_owned())));
    Ok(form.select(field, choices))
}
