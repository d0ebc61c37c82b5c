//! The applicant's part: writing a request, submitting it and withdrawing it.

use bursar_domain::books::Allocation;
use bursar_domain::requests::{Kind, OtherAmounts, PURPOSES, Proposal, Space, State};
use bursar_domain::storage::Bytes;
use bursar_domain::{Amount, Currency, Name, RequestId, Title, long_day};
use bursar_macros::use_case;
use jiff::civil::Date;

use super::addressees::{Project, addressees, extendable, projects_of, usual_terms};
use super::notifications::{Compose, notify, notify_deciders};
use super::{Event, OPEN_STATES, Request, assigning, attachments, by_id, deciding, prose, reviews};
use crate::books::allocations;
use crate::directory::accounts::{self, Account, Holder};
use crate::directory::clusters::scheduler_accounts;
use crate::directory::committees::{self, Round};
use crate::directory::{currencies, filesystems};
use crate::store::db::to_json;
use crate::store::entities::{attachment, request};
use crate::workflows::outcomes::annual_reviews;
use crate::{Change, Error, Read, Result, Write};

const MAX_OPEN: i64 = 20;
const MAX_UNITS: i32 = 1_000_000_000;

/// A field that is `None` stays as it is.
#[derive(Default)]
pub struct Draft {
    /// The name of a committee or department.
    pub to: Option<String>,
    pub kind: Option<Kind>,
    pub title: Option<Title>,
    pub purpose: Option<String>,
    pub currency: Option<Currency>,
    pub amount: Option<Amount>,
    pub other_amounts: Option<OtherAmounts>,
    pub from: Option<Date>,
    pub through: Option<Date>,
    pub justification: Option<String>,
    pub results: Option<String>,
    pub new_project: Option<Option<Name>>,
    pub department: Option<Option<Name>>,
    /// The key of the allocation to extend. By default it is the one that ends last.
    pub allocation: Option<String>,
    /// These three are for a request for storage.
    pub filesystem: Option<String>,
    pub space: Option<Option<Bytes>>,
    pub files: Option<Option<i64>>,
}

async fn project_of(read: &Read, is_meant: impl Fn(&Account) -> bool) -> Result<Project> {
    let found = projects_of(read).await?.into_iter().find(|project| is_meant(&project.account));
    found.ok_or_else(|| Error::in_field("project", "you are not a member of an open project with this name"))
}

/// Begins a draft. If it names no project, the award creates one.
#[use_case]
pub async fn begin(write: &Write, project: Option<&str>, draft: Draft) -> Result<Request> {
    let applicant = write.person().ok_or_else(Error::no_such_page)?;
    let project = match project {
        Some(name) => {
            let id = accounts::named(write, name).await?.and_then(|account| account.project_id);
            Some(project_of(write, |account| account.project_id == id).await?)
        }
        None => None,
    };
    let own = write.select::<request::Entity>().where_eq(request::Column::ApplicantId, applicant.id);
    if own.where_in(request::Column::State, OPEN_STATES).count().await? >= MAX_OPEN {
        return Err(Error::Conflict(format!(
            "you have reached the limit of {MAX_OPEN} open requests; withdraw one first"
        )));
    }
    let likeliest = addressees(write, project.as_ref()).await?.first().map(|(account, ..)| *account);
    let from = draft.from.unwrap_or(write.today());
    let (currency, through) = usual_terms(write, project.as_ref(), draft.to.as_deref(), from).await?;
    let proposal = Proposal {
        kind: Kind::New,
        title: String::new(),
        purpose: PURPOSES[0].into(),
        currency,
        amount: Amount::ZERO,
        other_amounts: OtherAmounts::default(),
        from,
        through,
        justification: String::new(),
        results: String::new(),
        new_project: None,
        department: None,
        to_extend: None,
        storage: None,
    };
    let row = request::Model {
        centre_id: write.centre.id,
        id: RequestId(write.next_id::<request::Entity>().await?),
        applicant_id: applicant.id,
        addressee_id: likeliest.ok_or_else(|| {
            Error::Conflict(
                "the centre has no committee to ask; its admins can give you an allocation".into(),
            )
        })?,
        account_id: project.as_ref().map(|project| project.account.id),
        round_id: None,
        state: State::Draft,
        proposal: String::new(),
        amendment: None,
        decision: None,
        award_id: None,
        other_award_ids: "[]".into(),
        submitted_at: None,
        published_at: None,
        reminded_deadline_at: None,
    };
    write.record(Change::to("request", row.id.0, true).confidential());
    save(write, row, proposal, project, draft).await
}

#[use_case]
pub async fn edit(write: &Write, request: &Request, draft: Draft) -> Result<Request> {
    request.require(request.rights.amend, request.state.is_with_applicant())?;
    write.record(request.change("saved").confidential());
    save(write, request.row.clone(), request.proposal.clone(), own_project(write, request).await?, draft)
        .await
}

async fn own_project(read: &Read, request: &Request) -> Result<Option<Project>> {
    match request.row.account_id {
        Some(id) => project_of(read, |account| account.id == id).await.map(Some),
        None => Ok(None),
    }
}

async fn save(
    write: &Write,
    mut row: request::Model,
    old: Proposal,
    project: Option<Project>,
    draft: Draft,
) -> Result<Request> {
    if let Some(name) = &draft.to {
        let found = addressees(write, project.as_ref())
            .await?
            .into_iter()
            .find(|(_, own, _)| Name::key_of(own) == Name::key_of(name));
        let (account, ..) =
            found.ok_or_else(|| Error::in_field("to", "choose a committee, or the project's department"))?;
        if row.submitted_at.is_some() && account != row.addressee_id {
            return Err(Error::in_field(
                "to",
                "a returned request cannot be sent to someone else; withdraw it, and make a new one",
            ));
        }
        row.addressee_id = account;
    }
    let purpose = draft.purpose.map(|typed| {
        let known = write
            .centre
            .all_purposes()
            .chain([old.purpose.as_str()])
            .find(|purpose| Name::key_of(purpose) == Name::key_of(&typed));
        known.map(str::to_owned).ok_or_else(|| {
            Error::in_field(
                "purpose",
                format!(
                    "the purpose must be one of {}",
                    write.centre.all_purposes().collect::<Vec<_>>().join(", ")
                ),
            )
        })
    });
    let mut department = draft.department;
    if let Some(Some(name)) = department.as_mut().filter(|_| project.is_none()) {
        let found = accounts::named(write, name.as_str())
            .await?
            .filter(|account| account.holder == Holder::Department);
        let missing = || {
            format!(
                "{}; choose one from the list, or leave it empty",
                Error::no_such("department", name.as_str())
            )
        };
        *name = found.ok_or_else(|| Error::in_field("department", missing()))?.name.parse()?;
    }
    // A request for storage has its amount in TB, which is no use to another kind.
    let (old_currency, old_amount, old_space) = match old.storage {
        Some(_) => (Currency::su(), Amount::ZERO, old.amount),
        None => (old.currency, old.amount, Amount::ZERO),
    };
    let currency = draft.currency.unwrap_or(old_currency);
    let other_amounts =
        other_amounts(write, &currency, draft.other_amounts.unwrap_or(old.other_amounts)).await?;
    let text = |name: Option<Option<Name>>, old| {
        name.map_or(old, |name| Some(name?.to_string())).filter(|_| project.is_none())
    };
    let mut new = Proposal {
        kind: draft.kind.unwrap_or(old.kind),
        title: draft.title.map_or(old.title, |title| title.to_string()),
        purpose: purpose.transpose()?.unwrap_or(old.purpose),
        currency,
        other_amounts,
        amount: draft.amount.unwrap_or(old_amount),
        from: draft.from.unwrap_or(old.from),
        through: draft.through.unwrap_or(old.through),
        justification: prose("justification", &draft.justification.unwrap_or(old.justification))?,
        results: prose("results", &draft.results.unwrap_or(old.results))?,
        new_project: text(draft.new_project, old.new_project),
        department: text(department, old.department),
        to_extend: None,
        storage: None,
    };
    if new.kind != Kind::New && !project.as_ref().is_some_and(|project| project.may_renew) {
        return Err(Error::in_field(
            "kind",
            format!("only a project's PI or manager can ask for its {}", new.kind),
        ));
    }
    if new.kind == Kind::Storage {
        let (filesystem, files) = old.storage.map(|own| (own.filesystem, own.files)).unzip();
        let filesystem = filesystem_to_ask(write, draft.filesystem.or(filesystem).as_deref()).await?;
        new.storage = Some(Space { filesystem, files: draft.files.unwrap_or(files.flatten()) });
        new.amount = draft.space.map_or(old_space, |space| space.unwrap_or_default().to_tb());
        (new.currency, new.other_amounts) = (Currency::tb(), OtherAmounts::default());
    }
    if let (Kind::Extension, Some(project)) = (new.kind, &project) {
        let key = draft.allocation.as_deref().map(Name::key_of);
        let is_meant = |each: &Allocation| {
            key.as_ref()
                .map_or(old.to_extend.is_none_or(|id| id == each.id), |key| *key == Name::key_of(&each.key))
        };
        let allocation = extendable(write, project, row.addressee_id).await?.into_iter().find(is_meant);
        let allocation = allocation.ok_or_else(|| {
            Error::in_field(
                "allocation",
                "this committee or department did not give the project that allocation. Send the request to the one that did, or ask for a new allocation",
            )
        })?;
        (new.to_extend, new.currency, new.amount) = (Some(allocation.id), allocation.currency, Amount::ZERO);
        new.other_amounts = OtherAmounts::default();
        new.from = write.calendar().day_of(allocation.period.start);
    }
    write
        .calendar()
        .range(Some(new.from), Some(new.through))
        .map_err(|why| Error::in_field("through", why))?;
    let id = row.id;
    match row.submitted_at {
        Some(_) => row.amendment = Some(to_json(&new)?),
        None => row.proposal = to_json(&new)?,
    }
    write.save(row).await?;
    by_id(write, id).await
}

/// Finds the file system that a request names. It need name none if only one takes requests.
async fn filesystem_to_ask(read: &Read, name: Option<&str>) -> Result<String> {
    let open = Vec::from_iter(
        filesystems::all(read).await?.into_iter().filter(|own| own.terms.takes_requests).map(|own| own.name),
    );
    let is_meant =
        |own: &&String| name.map_or(open.len() == 1, |name| Name::key_of(name) == Name::key_of(own));
    open.iter().find(is_meant).cloned().ok_or_else(|| match open.is_empty() {
        true => Error::in_field("kind", "the centre takes no requests for storage"),
        false => Error::in_field("filesystem", format!("choose one of {}", open.join(", "))),
    })
}

/// Gives each amount the centre's own spelling of its currency, and leaves out those of 0.
async fn other_amounts(read: &Read, main: &Currency, typed: OtherAmounts) -> Result<OtherAmounts> {
    let mut all = OtherAmounts::default();
    for (code, amount) in typed.0.into_iter().filter(|(_, amount)| *amount > Amount::ZERO) {
        let currency = currencies::currency(read, Some(code.as_str())).await;
        let currency = currency.map_err(|error| Error::in_field("other_amounts", error))?;
        if currency == *main || all.0.insert(currency.clone(), amount).is_some() {
            return Err(Error::in_field(
                "other_amounts",
                format!("there are two amounts in {currency}; give one amount for each currency"),
            ));
        }
    }
    Ok(all)
}

#[use_case]
pub async fn submit(write: &Write, request: &Request, compose: Compose<'_>) -> Result<()> {
    request.require(request.rights.amend, request.state.is_with_applicant())?;
    own_project(write, request).await?;
    refuse_incomplete(write, request).await?;
    if request.submitted_at.is_none() {
        annual_reviews::refuse_overdue(write, request.row.account_id, request.applicant.id).await?;
    }
    let round = match &request.round {
        Some(round) if !request.suits(round) => {
            let currencies =
                Vec::from_iter(round.pools.iter().map(|pool| pool.currency.as_str())).join(" and ");
            return Err(Error::in_field(
                "currency",
                format!("this request's round makes awards in {currencies}"),
            ));
        }
        _ if request.submitted_at.is_some() => request.round.clone(),
        _ => round_to_join(write, request).await?,
    };
    let (state, submitted_at) = (request.undecided_state(), request.submitted_at.or(Some(write.now)));
    let (old, new) = (request.as_submitted()?.proposal, &request.proposal);
    let (round_id, proposal) = (round.map(|round| round.id), to_json(new)?);
    write
        .save(request::Model {
            state,
            submitted_at,
            round_id,
            proposal,
            amendment: None,
            ..request.row.clone()
        })
        .await?;
    attachments::submit(write, request).await?;
    // What was said of a smaller or another request does not hold for this one.
    if new
        .amounts()
        .iter()
        .zip(new.paired(old.amount, &old.other_amounts))
        .any(|(now, before)| now.1 > before.1)
        || (new.kind, &new.currency, new.to_extend, &new.storage)
            != (old.kind, &old.currency, old.to_extend, &old.storage)
    {
        reviews::outdate(write, request).await?;
    }
    write.record(request.change(format!("submitted to {}", request.addressee())));
    let request = by_id(write, request.id).await?;
    notify(write, compose, &request.applicant, Event::Received, &[&request]).await?;
    assigning::renew(write, &request, compose).await?;
    notify_deciders(write, compose, &request, Event::Submitted).await
}

async fn refuse_incomplete(read: &Read, request: &Request) -> Result<()> {
    let proposal = &request.proposal;
    let (field, cause) = match proposal {
        Proposal { amount: Amount::ZERO, storage: Some(_), .. } => {
            ("space", "say how much more space you need, like 5 TB")
        }
        Proposal { storage: Some(_), .. } if proposal.justification.is_empty() => {
            ("justification", "say what the space is for")
        }
        Proposal { amount: Amount::ZERO, to_extend: None, .. } => {
            ("amount", "the request needs an amount above 0")
        }
        _ if proposal.justification.is_empty() => ("justification", "say what the time is for"),
        _ if proposal.kind == Kind::Renewal && proposal.results.is_empty() => {
            ("results", "say what you achieved with the last award")
        }
        _ if proposal.through < read.today() => ("through", "that day has passed; choose a later one"),
        Proposal { amount, .. } if *amount > Amount::from_units(MAX_UNITS) => {
            ("amount", "the amount is over the limit of 1,000,000,000")
        }
        _ if proposal.other_amounts.0.values().any(|amount| *amount > Amount::from_units(MAX_UNITS)) => {
            ("other_amounts", "an amount is over the limit of 1,000,000,000")
        }
        Proposal { to_extend: Some(id), .. } => {
            if request.submitted_at.is_none()
                && allocations::with_id(read, *id).await?.is_none_or(|stored| stored.period.end <= read.now)
            {
                return Err(Error::in_field(
                    "allocation",
                    "the allocation has ended and its unused funds are gone, so it cannot be \
                        extended; ask for a renewal",
                ));
            }
            return deciding::refuse_shortening(read, *id, proposal.through).await;
        }
        _ if request.project.is_some() => return Ok(()),
        _ if request.applicant.is_unconfirmed() => {
            ("new_project", "an admin must confirm your email address before you can lead a project")
        }
        Proposal { new_project: Some(name), .. } => return refuse_taken("new_project", read, name).await,
        _ => ("new_project", "give the new project a short name"),
    };
    Err(Error::in_field(field, cause))
}

/// The name of an account that a log created or a scheduler has is taken too, as it would bring others' jobs with it.
pub(super) async fn refuse_taken(field: &'static str, read: &Read, name: &str) -> Result<()> {
    if !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        || !name.starts_with(|c: char| c.is_ascii_alphanumeric())
    {
        Err(Error::in_field(field, "the scheduler uses this name, so it can have only a-z, 0-9, - and _"))
    } else if Name::key_of(name) == accounts::UNASSIGNED
        || accounts::named(read, name).await?.is_some()
        || scheduler_accounts::exists(read, name).await?
    {
        Err(Error::in_field(field, format!("the name {name} is taken; choose another")))
    } else {
        Ok(())
    }
}

/// Returns the open round that closes first, preferring one in the request's own currency, or else none if the addressee takes requests as they come.
async fn round_to_join(read: &Read, request: &Request) -> Result<Option<Round>> {
    let Some(committee) = &request.committee else { return Ok(None) };
    let mut rounds = committees::rounds(read).await?;
    rounds.retain(|round| {
        round.committee == committee.account && request.suits(round) && round.period.end > read.now
    });
    rounds.sort_by_key(|round| round.pool_in(&request.proposal.currency).is_none());
    match rounds.iter().find(|round| round.period.contains(read.now)) {
        None if !committee.terms.rolling => {
            let opening = rounds.iter().map(|round| round.period.start).min();
            let next = opening.map_or("no round is planned".into(), |at| {
                format!("the next opens on {}", long_day(read.calendar().day_of(at)))
            });
            Err(Error::in_field(
                "to",
                format!(
                    "{} takes requests for {} only in rounds, and {next}; save your request as a draft",
                    committee.title(),
                    Vec::from_iter(request.proposal.amounts().iter().map(|(own, _)| own.as_str()))
                        .join(" with ")
                ),
            ))
        }
        open => Ok(open.cloned()),
    }
}

#[use_case]
pub async fn withdraw(write: &Write, request: &Request, compose: Compose<'_>) -> Result<()> {
    request.require(request.rights.amend, request.state.is_open())?;
    write.save(request::Model { state: State::Withdrawn, decision: None, ..request.row.clone() }).await?;
    if request.submitted_at.is_none() {
        write.record(request.change("withdrawn").confidential());
        let files = write.delete::<attachment::Entity>().where_eq(attachment::Column::RequestId, request.id);
        return files.run().await.map(drop);
    }
    write.record(request.change("withdrawn"));
    let request = &request.as_submitted()?;
    for review in request.counted_reviews().filter(|review| review.opinion.is_none()).collect::<Vec<_>>() {
        notify(write, compose, &review.reviewer, Event::Withdrawn, &[request]).await?;
    }
    notify_deciders(write, compose, request, Event::Withdrawn).await
}
