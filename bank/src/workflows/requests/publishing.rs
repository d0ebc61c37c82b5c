//! Publishing decisions: allocations, projects and mail come about together, or not at all.

use bursar_domain::access::Role;
use bursar_domain::books::{Allocation, AtEnd, titles};
use bursar_domain::requests::{Award, CLASS, Space, State};
use bursar_domain::storage::{Bytes, Size};
use bursar_domain::{AccountId, AllocationId, Amount, Currency, Name};
use bursar_macros::use_case;
use jiff::civil::Date;

use super::deciding::{group_by_pool, refuse_unsound};
use super::drafting::refuse_taken;
use super::notifications::{Compose, notify};
use super::{AgendaGroup, AgendaItem, Event, Request};
use crate::books::allocations;
use crate::books::funding::{Funder, Grant};
use crate::directory::accounts::{self, Account, Holder};
use crate::directory::projects::{Member, members};
use crate::store::db::to_json;
use crate::store::entities::request;
use crate::tables::{ExactQuantity, Report, Row};
use crate::workflows::{billing, people, projects, storage};
use crate::{Error, Result, Write};

/// A decision that is published. A request in several currencies has a row for each.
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
    #[row("Currency")]
    pub currency: Currency,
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
    let items =
        Vec::from_iter(groups.iter().flat_map(|group| group.items.iter().map(|item| (item, &group.funds))));
    let each_once =
        Vec::from_iter(items.iter().filter(|(item, _)| item.is_main()).map(|(item, _)| item.request.clone()));
    for mut request in each_once {
        let (award, mut department) = (request.award(), None);
        if let Some(award) = &award {
            let budgets = Vec::from_iter(
                (items.iter().filter(|(item, _)| item.request.id == request.id))
                    .filter_map(|(_, funds)| Some(&funds.as_ref()?.0)),
            );
            let made = make_award(&write, &mut funder, &request, award, &budgets).await;
            let Made { account, is_new, allocations } = made.map_err(|error| request.blame(error))?;
            (request.row.account_id, request.row.award_id) = (Some(account), allocations.first().copied());
            request.row.other_award_ids = to_json(&allocations.get(1..).unwrap_or_default())?;
            if is_new {
                department = ask_department(&write, &request, compose_billing).await?;
            }
        }
        request.state = if award.is_some() { State::Awarded } else { State::Declined };
        let row =
            request::Model { state: request.state, published_at: Some(write.now), ..request.row.clone() };
        write.save(row).await?;
        write.record(request.change(request.state.to_string()));
        notify(&write, compose, &request.applicant, Event::Published, &[&request]).await?;
        report.rows.extend(rows_of(&request, department));
    }
    funder.finish("requests were decided").await.map(|()| report)
}

fn rows_of(request: &Request, mut department: Option<String>) -> Vec<PublishedDecisionRow> {
    let (award, awarded) = (request.award(), request.awarded().unwrap_or_default());
    let space = request.proposal.storage.as_ref().map(|Space { filesystem, files }| {
        let files = files.map(|count| format!(", with {} more", bursar_domain::counted(count, "file")));
        format!(" (storage on {filesystem}{})", files.unwrap_or_default())
    });
    let title = request.proposal.title.clone() + &space.unwrap_or_default();
    let mut note = request.decision.as_ref().map(|decision| decision.note.clone());
    let row = |(index, (currency, asked)): (usize, (Currency, Amount))| PublishedDecisionRow {
        request: request.id.0,
        title: title.clone(),
        applicant: request.applicant.display_name().to_owned(),
        account: request.account_name().to_owned(),
        state: request.state,
        asked: request.proposal.to_extend.is_none().then(|| ExactQuantity::new(asked, &currency)),
        awarded: (awarded.get(index))
            .filter(|_| request.proposal.to_extend.is_none())
            .map(|(_, amount)| ExactQuantity::new(*amount, &currency)),
        currency,
        from: award.as_ref().map(|award| award.from),
        through: award.as_ref().map(|award| award.through),
        note: note.take(),
        department: department.take(),
    };
    request.proposal.amounts().into_iter().enumerate().map(row).collect()
}

fn refuse_excess(AgendaGroup { funds, items, .. }: &AgendaGroup) -> Result<()> {
    let total = Amount::sum(items.iter().filter_map(AgendaItem::awarded))?;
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

struct Made {
    account: AccountId,
    /// The award has created the project.
    is_new: bool,
    allocations: Vec<AllocationId>,
}

/// `budgets` has the pool or budget of each of the request's currencies that has one.
async fn make_award(
    write: &Write,
    funder: &mut Funder<'_>,
    request: &Request,
    award: &Award,
    budgets: &[&Allocation],
) -> Result<Made> {
    refuse_unsound(write, request, award).await?;
    if let Some(cause) = request.lacks_reviews() {
        return Err(Error::Conflict(cause));
    }
    let (account, is_new) = match existing_account(write, request).await? {
        Some(account) => (account, false),
        None => (new_project(write, request).await?, true),
    };
    let mut made = Made { account: account.id, is_new, allocations: Vec::new() };
    if let Some(Space { filesystem, files }) = &request.proposal.storage {
        let (size, key) =
            (Size::new(Bytes::of_tb(award.amount), *files)?, format!("request-{}", request.id.0));
        return storage::award(write, &account, filesystem, &key, size, [award.from, award.through])
            .await
            .map(|()| made);
    }
    if let Some(id) = request.proposal.to_extend {
        let stored = allocations::with_id(write, id).await?.ok_or_else(Error::no_such_page)?;
        let first_day = write.calendar().day_of(stored.period.start);
        let longer = Grant::of_size(stored.key.parse()?, stored.size(), first_day, award.through);
        return funder.grant(&account, Grant { currency: stored.currency, ..longer }).await.map(|()| made);
    }
    let amounts = request.proposal.paired(award.amount, &award.other_amounts);
    for (currency, amount) in amounts.into_iter().filter(|(_, amount)| *amount > Amount::ZERO) {
        let budget = budgets.iter().find(|budget| budget.currency == currency).ok_or_else(|| {
            Error::Conflict(format!(
                "{} has no funds in {currency} to award; an admin can give it some",
                request.addressee()
            ))
        })?;
        let key = allocations::unused_key(write, &format!("request-{}", request.id.0)).await?;
        let at_end = Some(if request.committee.is_some() { AtEnd::Lapse } else { AtEnd::Return });
        let (part, parent) =
            (Grant::of_su(key.clone(), amount, award.from, award.through), budget.key.parse()?);
        funder
            .grant(
                &account,
                Grant { currency, parent: Some(parent), made: Some(write.today()), at_end, ..part },
            )
            .await?;
        made.allocations.push(allocations::find(write, key.as_str()).await?.1.id);
    }
    Ok(made)
}

/// Finds the request's project. Where an applicant has asked twice for one new project, the first award has made it.
async fn existing_account(write: &Write, request: &Request) -> Result<Option<Account>> {
    let mut found = match request.row.account_id {
        Some(id) => Some(accounts::by_id(write, id).await?),
        None => accounts::named(write, request.account_name()).await?,
    };
    if let (None, Some(namesake)) = (request.row.account_id, &found) {
        let own = sql!("AND applicant_id = ? AND account_id = ?", request.applicant.id, namesake.id);
        let earlier = super::load(write, own).await?;
        let is_pi =
            |member: &Member| member.role == Role::Pi && member.username == request.applicant.username;
        let is_theirs = earlier.iter().any(|other| other.proposal.new_project.is_some())
            && members(write, namesake).await?.iter().any(is_pi);
        found = found.filter(|_| is_theirs);
    }
    match found {
        Some(account) if account.is_closed => {
            Err(Error::Conflict(format!("the project {} has been closed", account.name)))
        }
        found => Ok(found),
    }
}

/// A new project has the applicant as its PI.
async fn new_project(write: &Write, request: &Request) -> Result<Account> {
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
