//! A field's control, with the choices that the reader has.

use bursar_bank::directory::{self, accounts, clusters, currencies};
use bursar_bank::workflows::{projects, requests};
use bursar_bank::{Read, Result, reports};
use bursar_domain::long_day;

use crate::ui::form::{Control, Field, Form, Options};
use crate::ui::html::Html;

pub(crate) async fn control(read: &Read, form: &Form, field: &Field) -> Result<Html> {
    let Control::Lookup(options) = field.control else {
        return Ok(form.input(field));
    };
    let plain =
        |values: Vec<String>| values.into_iter().map(|value| (value.clone(), value)).collect::<Vec<_>>();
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
        Options::Departments => (
            Some("None"),
            plain(
                reports::departments::list(read, None)
                    .await?
                    .rows
                    .into_iter()
                    .map(|row| row.name.value)
                    .collect(),
            ),
        ),
        Options::Money => {
            (None, plain(currencies::money_currencies(read).await?.iter().map(ToString::to_string).collect()))
        }
        Options::Pools => {
            let pools = reports::budgets::list(read, &accounts::find(read, project).await?).await?;
            (Some("None chosen"), plain(pools.rows.into_iter().map(|row| row.key).collect()))
        }
        Options::Rounds => {
            let rounds = reports::committees::rounds(read, &accounts::find(read, project).await?).await?;
            (
                Some("Requests of no round"),
                plain(rounds.rows.into_iter().map(|row| row.round.value).collect()),
            )
        }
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
            let roles = reports::people::roles_of(read, form.text("username")).await?.rows.into_iter();
            (
                Some("None"),
                plain(roles.filter(|row| row.role.is_on_project()).map(|row| row.account.value).collect()),
            )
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
