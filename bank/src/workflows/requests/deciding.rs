//! Decisions, which are drafts until they are published, and the funds that they would come out of.

use bursar_domain::access::{Permission, Scope, Target};
use bursar_domain::books::{Allocation, titles};
use bursar_domain::requests::{Award, Decision, OtherAmounts, State};
use bursar_domain::{AccountId, AllocationId, Amount, Currency, Name, counted, long_day};
use bursar_macros::{boxed, use_case};
use jiff::civil::Date;

use super::notifications::{Compose, notify};
use super::{Event, Request, comments, in_states, prose, visible};
use crate::books::{allocations, funding};
use crate::directory::accounts::{self, Account};
use crate::directory::committees::{self, Round};
use crate::store::db::to_json;
use crate::store::entities::comment::AuthorRole;
use crate::store::entities::request;
use crate::{Error, Read, Result, Write};

/// The requests of one round, or those of none, that wait for the actor's decision.
pub struct Agenda {
    pub addressee: Account,
    pub round: Option<Round>,
    pub groups: Vec<AgendaGroup>,
}

/// Requests that would be paid for by one pool or budget.
pub struct AgendaGroup {
    /// The pool or budget, and what may be awarded from it. It is `None` for extensions and storage, and where there is none in the
    /// currency.
    pub funds: Option<(Allocation, Amount)>,
    /// The amount of those funds that unpublished decisions in other rounds would award.
    pub drafted_elsewhere: Amount,
    pub items: Vec<AgendaItem>,
}

/// What a request asks for in one currency. A request in several is in a group for each.
pub struct AgendaItem {
    pub request: Request,
    pub currency: Currency,
    pub asked: Amount,
}

impl AgendaItem {
    /// Whether it is in the request's own currency. Each request has one such item.
    pub fn is_main(&self) -> bool {
        self.currency == self.request.proposal.currency
    }

    pub fn awarded(&self) -> Option<Amount> {
        let all = self.request.awarded()?;
        all.into_iter().find(|(own, _)| *own == self.currency).map(|(_, amount)| amount)
    }
}

impl Agenda {
    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.groups
            .iter()
            .flat_map(|group| &group.items)
            .filter(|item| item.is_main())
            .map(|item| &item.request)
    }
}

#[use_case]
pub async fn agenda(read: &Read, addressee: &str, round: Option<&str>) -> Result<Agenda> {
    let addressee = accounts::find(read, addressee).await?;
    read.require(Permission::Review, Target::Account(addressee.id))?;
    if !addressee.holder.passes_funds_on() {
        return Err(Error::no_such_page());
    }
    let round = match round {
        Some(name) => Some(committees::round(read, &addressee, name).await?),
        None => None,
    };
    let waiting = in_states(&[State::Submitted, State::InReview, State::Decided]);
    let mut requests = visible(read, waiting.then(sql!("AND addressee_id = ?", addressee.id))).await?;
    requests.retain(|request| request.rights.decide);
    let mut groups = group_by_pool(read, addressee.id, requests).await?;
    for group in &mut groups {
        let is_elsewhere =
            |item: &mut AgendaItem| item.request.row.round_id != round.as_ref().map(|round| round.id);
        group.drafted_elsewhere =
            Amount::sum(group.items.extract_if(.., is_elsewhere).filter_map(|item| item.awarded()))?;
    }
    groups.retain(|group| !group.items.is_empty());
    Ok(Agenda { groups, addressee, round })
}

/// An amount is paid from its round's pool in that currency. If there is none, it is paid from the pool that best covers the award's
/// days, and then has the most free.
#[boxed]
pub(super) async fn group_by_pool(
    read: &Read,
    addressee: AccountId,
    requests: Vec<Request>,
) -> Result<Vec<AgendaGroup>> {
    let mut groups = vec![];
    for pot in allocations::pots(read, &Scope::Accounts([addressee].into())).await? {
        if !pot.allocation.is_cancelled() && pot.allocation.period.end > read.now {
            let free =
                funding::free(read, &pot).await?.plus(funding::overbooked(read, &pot.allocation).await?)?;
            groups.push(AgendaGroup {
                funds: Some((pot.allocation, free)),
                drafted_elsewhere: Amount::ZERO,
                items: Vec::new(),
            });
        }
    }
    let mut unfunded = Vec::new();
    let items = requests.iter().flat_map(|request| {
        let item = |(currency, asked)| AgendaItem { request: request.clone(), currency, asked };
        request.proposal.amounts().into_iter().map(item)
    });
    for item in items {
        let request = &item.request;
        let of_round = request.round.as_ref().and_then(|round| round.pool_in(&item.currency));
        let Award { from, through, .. } = request.award_or_asked(read);
        let days = read.calendar().days(from, through);
        let fit = |group: &AgendaGroup| {
            let (budget, free) = group.funds.as_ref()?;
            let suits = budget.currency == item.currency && of_round.is_none_or(|pool| pool.id == budget.id);
            let rank = (
                budget.period.contains(days.start),
                budget.period.start <= days.start,
                budget.period.end >= days.end,
                *free,
            );
            (suits && request.proposal.needs_funds()).then_some(rank)
        };
        match groups.iter_mut().filter(|group| fit(group).is_some()).max_by_key(|group| fit(group)) {
            Some(group) => group.items.push(item),
            None => unfunded.push(item),
        }
    }
    groups.push(AgendaGroup { funds: None, drafted_elsewhere: Amount::ZERO, items: unfunded });
    groups.retain(|group| !group.items.is_empty());
    Ok(groups)
}

impl Request {
    pub fn award(&self) -> Option<Award> {
        self.decision.as_ref()?.award.clone()
    }

    /// Lists the award in each currency that was asked for, the request's own first.
    pub fn awarded(&self) -> Option<Vec<(Currency, Amount)>> {
        self.award().map(|award| self.proposal.paired(award.amount, &award.other_amounts))
    }

    /// What has been asked for begins today at the earliest, and ends with a department's budget at the latest.
    pub fn award_or_asked(&self, read: &Read) -> Award {
        let asked = &self.proposal;
        let from = if asked.to_extend.is_some() {
            asked.from
        } else {
            asked.from.max(read.today()).min(asked.through)
        };
        let last_day =
            self.funds_end.map(|end| read.calendar().last_day_before(end)).filter(|day| *day >= from);
        self.award().unwrap_or(Award {
            amount: asked.amount,
            other_amounts: asked.other_amounts.clone(),
            from,
            through: last_day.map_or(asked.through, |day| day.min(asked.through)),
        })
    }

    pub(super) fn suits(&self, round: &crate::directory::committees::Round) -> bool {
        round.takes(&self.proposal, self.committee.as_ref().is_none_or(|own| own.terms.rolling))
    }

    /// Says by how much the award is above what was asked, if it is. That is allowed, but may be a slip.
    pub fn award_above_asked(&self) -> Option<String> {
        let pairs = self.awarded()?.into_iter().zip(self.proposal.amounts());
        let (awarded, wanted): (Vec<_>, Vec<_>) = (pairs.filter(|(award, asked)| award.1 > asked.1))
            .map(|((currency, award), (_, asked))| (award.in_full(&currency), asked.in_full(&currency)))
            .unzip();
        let [awarded, wanted] = [awarded, wanted].map(|all| all.join(" and "));
        (self.proposal.to_extend.is_none() && !awarded.is_empty()).then(|| {
            format!(
                "Request {} is awarded {awarded}, but asked for only {wanted}. Is that intended?",
                self.id.0
            )
        })
    }

    /// Returns why the award cannot be published yet, if it lacks reviews.
    pub fn lacks_reviews(&self) -> Option<String> {
        let terms = &self.committee.as_ref()?.terms;
        let is_small = self.awarded()?.iter().all(|(currency, amount)| {
            *amount == Amount::ZERO || (currency.is_su() && *amount <= terms.chair_alone_up_to)
        });
        let lacking = terms.reviews_needed - i64::try_from(self.opinions().count()).ok()?;
        (lacking > 0 && !is_small)
            .then(|| format!("an award of this size needs {}", counted(lacking, "more review")))
    }
}

/// A field that is `None` stays as it was decided, or else is as it was asked.
#[derive(Default)]
pub struct DecisionInput {
    pub is_award: bool,
    pub amount: Option<Amount>,
    /// A currency that is left out stays too.
    pub other_amounts: OtherAmounts,
    pub from: Option<Date>,
    pub through: Option<Date>,
    pub note: Option<String>,
    pub project_name: Option<Name>,
}

/// Drafts a decision. With no input, the request is undecided again.
#[use_case]
pub async fn decide(write: &Write, request: &Request, input: Option<DecisionInput>) -> Result<()> {
    request.require(request.rights.decide, request.state.is_being_judged())?;
    let Some(input) = input else {
        write.record(request.change("undecided").confidential());
        return write
            .save(request::Model { state: request.undecided_state(), decision: None, ..request.row.clone() })
            .await;
    };
    let (usual, before) = (request.award_or_asked(write), request.decision.clone());
    let mut award = Award { through: input.through.unwrap_or(usual.through), ..usual.clone() };
    if request.proposal.to_extend.is_none() {
        (award.amount, award.from) = (input.amount.unwrap_or(usual.amount), input.from.unwrap_or(usual.from));
        award.other_amounts = (request.proposal.overlaid(&usual.other_amounts, &input.other_amounts))
            .map_err(|cause| Error::in_field("other_amounts", cause))?;
    }
    // A note that was written for the other outcome would tell the applicant something untrue.
    let note = before
        .as_ref()
        .filter(|before| before.award.is_some() == input.is_award)
        .map(|before| before.note.clone());
    let (note, project_name) = (note.unwrap_or_default(), before.and_then(|before| before.project_name));
    let decision = Decision {
        by: request.reader,
        at: write.now,
        award: input.is_award.then(|| award.clone()),
        note: prose("note", &input.note.unwrap_or(note))?,
        project_name: input
            .project_name
            .map(|name| name.to_string())
            .or(project_name)
            .filter(|_| request.project.is_none()),
    };
    if input.is_award {
        refuse_unsound(write, request, &award).await?;
    }
    write.record(
        request
            .change(if input.is_award {
                "awarded, once the decision is published"
            } else {
                "declined, once the decision is published"
            })
            .confidential(),
    );
    write
        .save(request::Model {
            state: State::Decided,
            decision: Some(to_json(&decision)?),
            ..request.row.clone()
        })
        .await
}

#[boxed]
pub(super) async fn refuse_unsound(read: &Read, request: &Request, award: &Award) -> Result<()> {
    read.calendar()
        .range(Some(award.from), Some(award.through))
        .map_err(|why| Error::in_field("through", why))?;
    match request.proposal.to_extend {
        _ if request.funds_end.is_some_and(|end| read.calendar().start_of(award.through) >= end) => {
            Err(Error::in_field("through", "the last day cannot be after that of the department's budget"))
        }
        _ if award.through < read.today() => Err(Error::in_field("through", "the last day has passed")),
        Some(allocation) => refuse_shortening(read, allocation, award.through).await,
        None if !award.has_funds() => Err(Error::in_field("amount", "an award must be above 0")),
        None => Ok(()),
    }
}

pub(super) async fn refuse_shortening(read: &Read, allocation: AllocationId, through: Date) -> Result<()> {
    let stored = allocations::with_id(read, allocation).await?.ok_or_else(Error::no_such_page)?;
    let last_day = read.calendar().last_day(stored.period);
    (through > last_day).then_some(()).ok_or_else(|| {
        Error::in_field(
            "through",
            format!(
                "{} already lasts until {}; choose a later day",
                titles::in_words(&stored.key),
                long_day(last_day)
            ),
        )
    })
}

/// Returns a request to its applicant, who may change it and submit it again, even after its round's deadline.
#[use_case]
pub async fn send_back(write: &Write, request: &Request, why: &str, compose: Compose<'_>) -> Result<()> {
    request.require(request.rights.decide, request.state.is_being_judged())?;
    let why = comments::add(write, request, AuthorRole::ToApplicant, "reason", why).await?;
    write.save(request::Model { state: State::Returned, decision: None, ..request.row.clone() }).await?;
    write.record(request.change("returned for changes"));
    notify(write, compose, &request.applicant, Event::Returned(&why), &[request]).await
}
