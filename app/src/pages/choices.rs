//! A field's control, with the choices that the reader has.

use std::collections::{BTreeMap, BTreeSet};

use bursar_bank::books::funding;
use bursar_bank::books::packs::Measure;
use bursar_bank::directory::accounts::{Account, Holder};
use bursar_bank::directory::{self, accounts, clusters, currencies};
use bursar_bank::reports::choices::{Features, JobLabels};
use bursar_bank::reports::stats::{ANY_GPU, UNKNOWN};
use bursar_bank::workflows::{projects, requests};
use bursar_bank::{Error, Read, Result, reports};
use bursar_domain::access::Role;
use bursar_domain::books::{Allocation, titles};
use bursar_domain::{Amount, FiscalQuarter, Month, long_day};

use super::{custom_values, factors, other_amounts};
use crate::actions::funding::SUBSIDY;
use crate::listings::stats::{BY, LEVEL, MEASURE};
use crate::ui::form::{Choices, Control, Field, Form, Offer, Options};
use crate::ui::html::{Html, html};

/// Makes the controls of one page, and loads what several of them need only once.
pub(crate) struct Controls<'a> {
    read: &'a Read,
    labels: Option<JobLabels>,
    features: Option<Features>,
    accounts: Option<Option<Vec<Account>>>,
}

impl<'a> Controls<'a> {
    pub(crate) fn new(read: &'a Read) -> Self {
        Self { read, labels: None, features: None, accounts: None }
    }

    pub(crate) async fn of_all(&mut self, form: &Form, fields: &[Field]) -> Result<Html> {
        let mut controls = Vec::new();
        // The amounts of a request each name their currency, as there may be several.
        let proposal = match fields.iter().any(|field| matches!(field.control, Control::OtherAmounts)) {
            true => Some(requests::find(self.read, form.text("request")).await?.proposal),
            false => None,
        };
        for field in fields {
            controls.push(match (&proposal, field.control) {
                (Some(proposal), Control::Amount) if proposal.storage.is_some() => {
                    form.amount_in(&field.hint(""), &proposal.currency)
                }
                (Some(proposal), Control::Amount) => form.amount_in(field, &proposal.currency),
                (Some(proposal), Control::OtherAmounts) => {
                    other_amounts::in_each(form, field, proposal.other_amounts.0.keys())
                }
                _ => self.of(form, field).await?,
            });
        }
        Ok(controls.into_iter().collect())
    }

    pub(crate) async fn of(&mut self, form: &Form, field: &Field) -> Result<Html> {
        if field.name == SUBSIDY.name && currencies::money_currencies(self.read).await?.is_empty() {
            return Ok(Html::default());
        }
        if field.is_for_gpus && form.filled(field.name).is_none() && !self.features().await?.gpus {
            return Ok(Html::default());
        }
        if field.name == LEVEL.name && form.filled(field.name).is_none() && !self.features().await?.colleges {
            return Ok(Html::default());
        }
        let (offer, options) = match (field.offer, field.control) {
            (Some(offer), _) => offer,
            (None, Control::Lookup(options)) => (Offer::Menu(""), options),
            (None, Control::CustomValues) => return custom_values::controls(self.read, form, field).await,
            (None, Control::Factors) => {
                let JobLabels { queues, qoses, .. } = self.labels().await?;
                return Ok(factors::fields(form, field, plain(queues.clone()), plain(qoses.clone())));
            }
            (None, Control::OneOf(all)) if [MEASURE.name, BY.name].contains(&field.name) => {
                let features = self.features().await?;
                let is_offered = |(value, _): &&(&str, &str)| match value.parse::<Measure>() {
                    _ if *value == form.text(field.name) => true,
                    Ok(Measure::MemoryUse) => features.use_figures,
                    Ok(measure) if measure.is_of_use() => features.use_figures && features.gpus,
                    _ => match *value {
                        "gpu_type" => features.gpus,
                        "college" => features.colleges,
                        "field" => features.outcomes,
                        _ => true,
                    },
                };
                let choice = |(value, label): &(&str, &str)| ((*value).to_owned(), (*label).to_owned());
                return Ok(form.select(field, all.iter().filter(is_offered).map(choice).collect()));
            }
            (None, _) => return Ok(form.input(field)),
        };
        let Some((usual_none, mut choices)) = self.choices(form, options).await? else {
            return Ok(form.input(field));
        };
        if field.name == "parent" {
            choices.retain(|(department, _)| department != form.text("name"));
        }
        Ok(match offer {
            Offer::Menu(none) => {
                let none = Some(none).filter(|none| !none.is_empty()).or(usual_none);
                choices.splice(..0, none.map(|label| (String::new(), label.to_owned())));
                if choices.is_empty() && form.filled(field.name).is_none() {
                    Html::default()
                } else if let (Options::Returnable, [(_, only)]) = (options, &choices[..]) {
                    // A menu of one is hidden, but this label says how much can be given.
                    let text = format!("{only}.");
                    [html! { <p>{text}</p> }, form.select(field, choices)].into_iter().collect()
                } else {
                    form.select(field, choices)
                }
            }
            Offer::Suggestions => form.input_suggesting(field, choices),
            // With one cluster there is nothing to limit funds to.
            Offer::Checkboxes if choices.len() < 2 && matches!(options, Options::Clusters) => Html::default(),
            Offer::Checkboxes if choices.is_empty() => Html::default(),
            Offer::Checkboxes => form.checkboxes(field, choices),
        })
    }

    async fn features(&mut self) -> Result<Features> {
        Ok(match self.features {
            Some(features) => features,
            None => *self.features.insert(reports::choices::features(self.read).await?),
        })
    }

    async fn labels(&mut self) -> Result<&JobLabels> {
        Ok(match &mut self.labels {
            Some(labels) => labels,
            unloaded => unloaded.insert(reports::choices::job_labels(self.read).await?),
        })
    }

    async fn accounts(&mut self, is_wanted: impl Fn(&Account) -> bool) -> Result<Option<Choices>> {
        let accounts = match &mut self.accounts {
            Some(accounts) => accounts,
            unloaded => unloaded.insert(reports::choices::accounts(self.read).await?),
        };
        let names = |all: &Vec<Account>| {
            all.iter().filter(|each| is_wanted(each)).map(|each| each.name.clone()).collect()
        };
        Ok(accounts.as_ref().map(names).map(plain))
    }

    /// Returns the label for choosing none, if there is one, and the choices. It is `None` if there are too many.
    async fn choices(
        &mut self,
        form: &Form,
        options: Options,
    ) -> Result<Option<(Option<&'static str>, Choices)>> {
        let (read, project) = (self.read, form.text("name"));
        let runs_jobs = |each: &Account| !each.holder.passes_funds_on();
        let with_no_label = |choices: Option<Choices>| Ok(choices.map(|choices| (None, choices)));
        Ok(Some(match options {
            Options::Queues => (None, plain(self.labels().await?.queues.clone())),
            Options::Qoses => (None, plain(self.labels().await?.qoses.clone())),
            Options::JobStates => (None, plain(self.labels().await?.states.clone())),
            Options::GpuTypes => (None, plain(self.labels().await?.gpu_types.clone())),
            Options::GpuFilters => {
                let mut all = plain(self.labels().await?.gpu_types.clone());
                all.extend((!all.is_empty()).then(|| (UNKNOWN.into(), "GPUs of no known type".into())));
                all.insert(0, (ANY_GPU.into(), "All jobs with GPUs".into()));
                (None, all)
            }
            Options::Projects => {
                return with_no_label(self.accounts(|each| runs_jobs(each) && !each.is_high_priority).await?);
            }
            Options::AnyAccounts => {
                return with_no_label(self.accounts(|each| each.holder != Holder::Committee).await?);
            }
            Options::JobAccounts => {
                let is_admin = read.require_admin().is_ok();
                let is_usable = |each: &Account| {
                    runs_jobs(each)
                        && !each.is_closed
                        && each.name != project
                        && (is_admin || read.actor().role_on(each.id).is_some_and(Role::is_on_project))
                };
                return with_no_label(self.accounts(is_usable).await?);
            }
            Options::People => match form.filled("project") {
                Some(name) => match accounts::find(read, name).await {
                    Ok(account) => (None, members(read, &account).await?),
                    Err(Error::NotFound(_)) => return Ok(None),
                    Err(error) => return Err(error),
                },
                None => {
                    let people = reports::choices::people(read).await?;
                    return with_no_label(people.map(|all| all.into_iter().map(person).collect()));
                }
            },
            Options::EndedPeriods => {
                let months = ended_months(read);
                let departments = reports::departments::list(read, None).await?.rows;
                let starts: BTreeSet<i8> = departments
                    .iter()
                    .filter_map(|row| row.fiscal_year_start.try_into().ok())
                    .chain(departments.is_empty().then_some(1))
                    .collect();
                let (this_month, mut quarters) = (read.calendar().month_of(read.now()), BTreeMap::new());
                for quarter in starts.into_iter().flat_map(|start| {
                    (1..=8).map(move |ago| FiscalQuarter::containing(this_month, start).plus(-ago))
                }) {
                    // One name has different months in departments whose fiscal years begin in different months.
                    let name = quarter.to_string();
                    quarters.entry(name.clone()).and_modify(|label| *label = name).or_insert(quarter.label());
                }
                let months = months.iter().map(|month| (month.to_string(), month.in_words()));
                (None, months.chain(quarters.into_iter().rev()).collect())
            }
            Options::Months => {
                (None, ended_months(read).iter().map(|month| (month.to_string(), month.in_words())).collect())
            }
            Options::AllDepartments => {
                let names = reports::choices::departments(read).await?;
                ((!names.is_empty()).then_some("None"), plain(names))
            }
            Options::Payers => {
                return with_no_label(
                    self.accounts(|each| each.holder == Holder::Department || each.has_paid_for_itself())
                        .await?,
                );
            }
            Options::PriceLists => (
                Some("Standard prices"),
                plain(read.centre().billing.prices.lists().into_iter().map(str::to_owned).collect()),
            ),
            Options::Filesystems => (
                None,
                plain(directory::filesystems::all(read).await?.into_iter().map(|own| own.name).collect()),
            ),
            Options::ScienceFilters if !self.features().await?.outcomes => (None, Vec::new()),
            Options::Sciences | Options::ScienceFilters => {
                (Some("None chosen"), plain(directory::outcomes::sciences(read).await?))
            }
            Options::RecurringRules => (None, plain(reports::funding::recurring::keys(read))),
            Options::MonthEnds => {
                let locked = reports::choices::last_locked_day(read).await?;
                let last_days =
                    ended_months(read).into_iter().map(Month::last_day).filter(|day| Some(*day) > locked);
                (None, last_days.map(|day| (day.to_string(), long_day(day))).collect())
            }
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
            Options::Money => (
                None,
                plain(currencies::money_currencies(read).await?.iter().map(ToString::to_string).collect()),
            ),
            Options::Pools | Options::OtherPools => {
                let mut pools = reports::budgets::list(read, &accounts::find(read, project).await?).await?;
                let is_one_currency = pools.rows.windows(2).all(|pair| pair[0].currency == pair[1].currency);
                pools.rows.retain(|_| matches!(options, Options::Pools) || !is_one_currency);
                (
                    (pools.rows.len() != 1).then_some("Choose a pool"),
                    pools.rows.into_iter().map(|row| (row.key.clone(), titles::title_of(&row.key))).collect(),
                )
            }
            Options::Returnable => {
                let all = funding::returnable(read, &accounts::main_of(read, project).await?).await?;
                let choice = |(own, free): &(Allocation, Amount)| {
                    let (title, last_day) =
                        (titles::title_of(&own.key), long_day(read.calendar().last_day(own.period)));
                    (
                        own.key.clone(),
                        format!("{title}: {} is unused, until {last_day}", free.in_full(&own.currency)),
                    )
                };
                ((all.len() > 1).then_some("Choose an allocation"), all.iter().map(choice).collect())
            }
            Options::Rounds => {
                let rounds = reports::committees::rounds(read, &accounts::find(read, project).await?).await?;
                (
                    Some("Requests outside any round"),
                    plain(rounds.rows.into_iter().map(|row| row.round.value).collect()),
                )
            }
            Options::Reviewers => {
                let free =
                    requests::possible_reviewers(read, &requests::find(read, form.text("request")).await?)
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
                    plain(
                        roles.filter(|row| row.role.is_on_project()).map(|row| row.account.value).collect(),
                    ),
                )
            }
            Options::Accounts => {
                let own = accounts::with_siblings(read, &accounts::find(read, project).await?).await?;
                (None, plain(own.into_iter().map(|account| account.name).collect()))
            }
            Options::Members => {
                let account = accounts::find(read, project).await?;
                let all = if account.is_class { "Every student" } else { "Everyone, including the PI" };
                (Some(all), members(read, &account).await?)
            }
            Options::OtherMembers | Options::ExtendableMembers => {
                let takes_expired = matches!(options, Options::ExtendableMembers);
                (None, other_members(read, &accounts::main_of(read, project).await?, takes_expired).await?)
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
                            "{department}: {}, with {} unallocated until {last_day}",
                            titles::title_of(&budget.key),
                            pot.remaining.readable(&budget.currency)
                        ),
                    )
                };
                (Some("None chosen"), budgets.map(choice).collect())
            }
        }))
    }
}

fn plain(values: Vec<String>) -> Choices {
    values.into_iter().map(|value| (value.clone(), value)).collect()
}

fn person((username, full_name): (String, Option<String>)) -> (String, String) {
    let label = full_name.map_or(username.clone(), |name| format!("{name} ({username})"));
    (username, label)
}

async fn members(read: &Read, account: &Account) -> Result<Choices> {
    let members = directory::projects::members(read, account).await?;
    Ok(members.into_iter().map(|member| person((member.username, member.full_name))).collect())
}

async fn other_members(read: &Read, account: &Account, takes_expired: bool) -> Result<Choices> {
    let (mut choices, year_ago) = (Vec::new(), read.today().saturating_sub(jiff::Span::new().years(1)));
    for row in
        reports::projects::members(read, account).await?.rows.into_iter().filter(|row| row.role != Role::Pi)
    {
        let (username, label) = person((row.username, row.full_name));
        choices.push((
            username,
            row.through.map_or(label.clone(), |day| format!("{label}, until {}", long_day(day))),
        ));
    }
    for row in reports::projects::former_members(read, account).await?.rows {
        if takes_expired && row.cause.is_by_date() && row.left_on >= year_ago {
            let (username, label) = person((row.username, row.full_name));
            choices.push((username, format!("{label}, who left after {}", long_day(row.left_on))));
        }
    }
    Ok(choices)
}

/// Lists the months that have ended, the latest first.
fn ended_months(read: &Read) -> Vec<Month> {
    const MONTHS_OFFERED: i8 = 36;
    let this_month = read.calendar().month_of(read.now());
    (1..=MONTHS_OFFERED).map(|ago| this_month.plus(-ago)).collect()
}
