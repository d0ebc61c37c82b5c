//! Publishing decisions: allocations, projects and mail come about together, or not at all.

use bursar_domain::books::{Allocation, AtEnd, titles};
use bursar_domain::requests::{Award, CLASS, State};
use bursar_domain::{AccountId, Amount, Name};
use bursar_macros::use_case;
use jiff::civil::Date;

use super::deciding::{group_by_pool, refuse_unsound};
use super::drafting::refuse_taken;
use super::notifications::{Compose, notify};
use super::{AgendaGroup, Event, Request};
use crate::books::allocations;
use crate::books::funding::{Funder, Grant};
use crate::directory::accounts::{self, Account, Holder};
use crate::store::entities::request;
use crate::tables::{ExactQuantity, Report, Row};
use crate::workflows::{billing, people, projects};
use crate::{Error, Result, Write};

/// A decision that is published.
#[derive(Row)]
pub struct PublishedDecisionRow {
    #[row("Request")]
    pub request: i64,
    #[row("Title")]
    pub title: String,
    #[row("Applicant")]
    pub applicant: String,
    #[row("Account")]
    pub account: String,
    #[row("Outcome")]
    pub state: State,
    /// This is null for an extension.
    #[row("Asked")]
    pub asked: Option<ExactQuantity>,
    #[row("Awarded")]
    pub awarded: Option<ExactQuantity>,
    #[row("First day")]
    pub from: Option<Date>,
    #[row("Last day")]
    pub through: Option<Date>,
    #[row("Note to the applicant", prose)]
    pub note: Option<String>,
    /// What becomes of the department that the applicant named for a new project.
    #[row("Department", prose)]
    pub department: Option<String>,
}

/// Publishes the decisions on requests that have one addressee, and lists them.
#[use_case]
pub async fn publish(
    write: &mut Write,
    requests: Vec<Request>,
    compose: Compose<'_>,
    compose_billing: billing::Compose<'_>,
) -> Result<Report<PublishedDecisionRow>> {
    let addressee = requests
        .first()
        .ok_or_else(|| Error::Conflict("there is no decision to publish".into()))?
        .row
        .addressee_id;
    requests
        .iter()
        .try_for_each(|request| request.require(request.rights.decide, request.state == State::Decided))?;
    let groups = group_by_pool(write, addressee, requests).await?;
    groups.iter().try_for_each(refuse_excess)?;
    let (mut report, write) = (Report::new("Decisions", write.calendar()), write.as_admin());
    let mut funder = Funder::new(&write);
    for AgendaGroup { funds, requests, .. } in groups {
        for mut request in requests {
            let (award, number, mut department) = (request.award(), request.id.0, None);
            let is_new = request.row.account_id.is_none();
            if let Some(award) = award {
                let made = make_award(
                    &write,
                    &mut funder,
                    &request,
                    award,
                    funds.as_ref().map(|(budget, _)| budget),
                )
                .await;
                (request.row.account_id, request.row.award_id) = made.map_err(|error| match error {
                    Error::Invalid { message, .. } | Error::Conflict(message) => {
                        Error::Conflict(format!("request {number}: {message}"))
                    }
                    other => other,
                })?;
                if is_new {
                    department = ask_department(&write, &request, compose_billing).await?;
                }
            }
            request.state = if award.is_some() { State::Awarded } else { State::Declined };
            write
                .save(request::Model {
                    state: request.state,
                    published_at: Some(write.now),
                    ..request.row.clone()
                })
                .await?;
            write.record(request.change(request.state.to_string()));
            notify(&write, compose, &request.applicant, Event::Published, &[&request]).await?;
            let amount = award
                .filter(|award| award.amount > Amount::ZERO)
                .map(|award| ExactQuantity::new(award.amount, &request.proposal.currency));
            let (from, through, note) = (
                award.map(|award| award.from),
                award.map(|award| award.through),
                request.decision.as_ref().map(|decision| decision.note.clone()),
            );
            report.rows.push(PublishedDecisionRow {
                request: number,
                title: request.proposal.title.clone(),
                applicant: request.applicant.display_name().to_owned(),
                account: request.account_name().to_owned(),
                state: request.state,
                asked: request
                    .proposal
                    .to_extend
                    .is_none()
                    .then(|| ExactQuantity::new(request.proposal.amount, &request.proposal.currency)),
                awarded: amount,
                from,
                through,
                note,
                department,
            });
        }
    }
    funder.finish("requests were decided").await.map(|()| report)
}

fn refuse_excess(AgendaGroup { funds, requests, .. }: &AgendaGroup) -> Result<()> {
    let total = Amount::sum(requests.iter().filter_map(|request| Some(request.award()?.amount)))?;
    let Some((budget, free)) = funds.as_ref().filter(|(_, free)| total > free.or_zero_if_negative()) else {
        return Ok(());
    };
    let [total, excess] =
        [total, total.minus(*free)?].map(|amount| format!("{} {}", amount.in_units(), budget.currency));
    Err(Error::Conflict(format!(
        "the awards come to {total}, which is {excess} more than is available in {}",
        titles::in_words(&budget.key)
    )))
}

/// Returns the project's account, and the allocation that was made.
async fn make_award(
    write: &Write,
    funder: &mut Funder<'_>,
    request: &Request,
    award: Award,
    budget: Option<&Allocation>,
) -> Result<(Option<AccountId>, Option<bursar_domain::AllocationId>)> {
    refuse_unsound(write, request, award).await?;
    if let Some(cause) = request.lacks_reviews() {
        return Err(Error::Conflict(cause));
    }
    let (account, currency) = (account_for(write, request).await?, request.proposal.currency.clone());
    if let Some(id) = request.proposal.to_extend {
        let stored = allocations::with_id(write, id).await?.ok_or_else(Error::no_such_page)?;
        let longer = Grant::of_size(
            stored.key.parse()?,
            stored.size(),
            write.calendar().day_of(stored.period.start),
            award.through,
        );
        return funder.grant(&account, Grant { currency, ..longer }).await.map(|()| (Some(account.id), None));
    }
    let budget = budget.ok_or_else(|| {
        Error::Conflict(format!(
            "{} has no funds in {currency} to award; an admin can give it some",
            request.addressee()
        ))
    })?;
    let key = allocations::unused_key(write, &format!("request-{}", request.id.0)).await?;
    let at_end = Some(if request.committee.is_some() { AtEnd::Lapse } else { AtEnd::Return });
    let part = Grant::of_su(key.clone(), award.amount, award.from, award.through);
    funder
        .grant(
            &account,
            Grant { currency, parent: Some(budget.key.parse()?), made: Some(write.today()), at_end, ..part },
        )
        .await?;
    Ok((Some(account.id), Some(allocations::find(write, key.as_str()).await?.1.id)))
}

/// A new project has the applicant as its PI.
async fn account_for(write: &Write, request: &Request) -> Result<Account> {
    if let Some(id) = request.row.account_id {
        let account = accounts::by_id(write, id).await?;
        return if account.is_closed {
            Err(Error::Conflict(format!("the project {} has been closed", account.name)))
        } else {
            Ok(account)
        };
    }
    let (name, proposal): (Name, _) = (request.account_name().parse()?, &request.proposal);
    refuse_taken("project_name", write, name.as_str()).await?;
    // They have signed in to ask, so their username is no slip of the finger.
    let applicant = people::Declaration {
        username: request.applicant.username.parse()?,
        full_name: None,
        email: None,
        stays_unconfirmed: false,
    };
    let pi = Some(applicant.username.clone());
    people::declare(write, applicant).await?;

    let project = projects::Declaration {
        title: Some(Some(proposal.title.parse()?)),
        is_class: Some(proposal.purpose == CLASS),
        pi,
        ..projects::Declaration::of(name.clone())
    };
    projects::declare(write, project).await?;
    accounts::find(write, name.as_str()).await
}

/// A department pays for its projects, so an applicant's word does not put one in it. Returns what happens instead.
async fn ask_department(
    write: &Write,
    request: &Request,
    compose: billing::Compose<'_>,
) -> Result<Option<String>> {
    let Some(name) = &request.proposal.department else { return Ok(None) };
    let Some(department) =
        accounts::named(write, name).await?.filter(|account| account.holder == Holder::Department)
    else {
        return Ok(Some(format!(
            "None, because the centre has no department {}",
            bursar_domain::quoted(name)
        )));
    };
    projects::propose_department(
        write,
        &accounts::find(write, request.account_name()).await?,
        &department,
        compose,
    )
    .await?;
    Ok(Some(format!("{}, once its budget officer accepts the project", department.name)))
}
