//! Requests for time, from the draft to the award. They are made to a committee, or to the officers of a department.

mod addressees;
mod assigning;
mod attachments;
mod comments;
mod deciding;
mod drafting;
mod fitting;
mod notifications;
mod publishing;
mod reviews;
mod rounds;

use std::collections::HashMap;

use bursar_domain::access::{Permission, RequestRelation, Rights, Role, Scope};
use bursar_domain::requests::{Decision, Proposal, State};
use bursar_domain::{AccountId, Amount, Currency, Instant, PersonId, RequestId};
use bursar_macros::{boxed, use_case};

pub use addressees::{Project, addressees, awardable_currencies, projects_of, usual_terms};
pub use assigning::{AssignmentRow, Reviewer, assign, assign_all, possible_reviewers, unassign};
pub(crate) use attachments::stored_attachments;
pub use attachments::{MAX_ATTACHMENT_BYTES, attach, attachment, detach};
pub use comments::comment;
pub use deciding::{Agenda, AgendaGroup, AgendaItem, DecisionInput, agenda, decide, send_back};
pub use drafting::{Draft, begin, edit, submit, withdraw};
pub use fitting::{Fit, FittedRow, fit_to_pool};
pub(crate) use notifications::REMINDER_SECONDS;
pub use notifications::{Compose, Event, Notification, remind};
pub use publishing::{PublishedDecisionRow, publish};
pub(crate) use reviews::Review;
pub use reviews::{Opinion, declare_conflict, review};
pub use rounds::{RoundDeclaration, declare_round, rename_round};

use crate::books::allocations;
use crate::directory::committees::{self, Committee, Round};
use crate::directory::{self, accounts};
use crate::store::db::{Sql, from_json};
use crate::store::entities::request;
use crate::{Change, Error, Person, Read, Result, Write};

const OPEN_STATES: [State; 5] =
    [State::Draft, State::Submitted, State::InReview, State::Returned, State::Decided];

/// A request as one actor may know it.
#[derive(Debug, Clone)]
pub struct Request {
    pub id: RequestId,
    pub state: State,
    /// Those who may amend it get their changes too, and all others what was submitted.
    pub proposal: Proposal,
    pub applicant: Person,
    /// The name of the committee or department.
    pub to: String,
    pub committee: Option<Committee>,
    /// The name of the project, if it exists.
    pub project: Option<String>,
    pub round: Option<Round>,
    pub submitted_at: Option<Instant>,
    pub decision: Option<Decision>,
    pub rights: Rights,
    pub(crate) row: request::Model,
    pub(crate) reader: Option<PersonId>,
    pub(crate) reviews: Vec<Review>,
    /// The recused are the project's members, the applicant, and those who have declared a conflict.
    pub(crate) recused: Vec<PersonId>,
    lacks_chair: bool,
    /// The end of a department's budgets, which no part outlasts.
    funds_end: Option<Instant>,
}

impl Request {
    /// Returns the name of the project, or of the new one that is asked for.
    pub fn account_name(&self) -> &str {
        let chosen = self.decision.as_ref().and_then(|decision| decision.project_name.as_ref());
        self.project.as_ref().or(chosen).or(self.proposal.new_project.as_ref()).map_or("", String::as_str)
    }

    /// Returns the addressee as people call it.
    pub fn addressee(&self) -> String {
        self.committee.as_ref().map_or_else(
            || format!("the budget officers of {}", self.to),
            |committee| committee.title().to_owned(),
        )
    }

    /// Returns the request without the changes that its applicant has not submitted.
    fn as_submitted(&self) -> Result<Self> {
        Ok(Self { proposal: from_json(&self.row.proposal)?, ..self.clone() })
    }

    /// Returns whether the person has given a review or owes one.
    fn has_reviewer(&self, person: PersonId) -> bool {
        self.counted_reviews().any(|review| review.reviewer.id == person)
    }

    fn review_by(&self, person: Option<PersonId>) -> Option<&Review> {
        self.reviews.iter().find(|review| Some(review.reviewer.id) == person)
    }

    fn ties(&self, person: Option<PersonId>) -> RequestRelation {
        let review = self.review_by(person);
        RequestRelation {
            addressee: self.row.addressee_id,
            project: self.row.account_id,
            was_submitted: self.submitted_at.is_some(),
            is_applicant: person == Some(self.applicant.id),
            is_recused: person.is_some_and(|person| self.recused.contains(&person)),
            is_assigned: self.row.state.is_open()
                && review.is_some_and(|review| review.row.due_at.is_some() || review.row.is_conflict),
            has_reviewed: review.is_some_and(|review| review.opinion.is_some()),
            lacks_chair: self.lacks_chair,
        }
    }

    /// Refuses an action unless the actor has the right to it and the request's state allows it.
    pub(crate) fn require(&self, is_permitted: bool, state_allows: bool) -> Result<()> {
        match (is_permitted, state_allows) {
            (false, _) => Err(Error::no_such_page()),
            (_, false) => Err(Error::Conflict(format!(
                "this can no longer be done to request {}, because its state is now: {}",
                self.id.0,
                self.state.label().to_lowercase()
            ))),
            _ => Ok(()),
        }
    }

    /// Names the request in an error, where several are dealt with at once.
    fn blame(&self, error: Error) -> Error {
        match error {
            Error::Invalid { message, .. } | Error::Conflict(message) => {
                Error::Conflict(format!("request {}: {message}", self.id.0))
            }
            other => other,
        }
    }

    fn change(&self, detail: impl Into<String>) -> Change {
        Change::event("request", self.id.0, detail)
    }

    /// Returns the state that the request has while there is no decision.
    fn undecided_state(&self) -> State {
        if self.counted_reviews().next().is_some() { State::InReview } else { State::Submitted }
    }
}

/// A request that the actor may not read is not found either.
#[use_case]
pub async fn find(read: &Read, number: &str) -> Result<Request> {
    let id = RequestId(number.parse().map_err(|_| Error::no_such_page())?);
    by_id(read, id).await
}

async fn by_id(read: &Read, id: RequestId) -> Result<Request> {
    visible(read, sql!("AND id = ?", id)).await?.pop().ok_or_else(Error::no_such_page)
}

/// Returns the open requests that the actor may read.
#[use_case]
pub async fn open(read: &Read) -> Result<Vec<Request>> {
    visible(read, in_states(&OPEN_STATES)).await
}

pub(crate) fn in_states(states: &[State]) -> Sql {
    sql!("AND state IN ?", Sql::texts(states.iter().map(State::to_string)))
}

#[boxed]
pub(crate) async fn visible(read: &Read, condition: Sql) -> Result<Vec<Request>> {
    let own = read.person().map(|person| person.id);
    // This condition only avoids loading requests that the rights would leave out anyway.
    let near = match (read.actor().scope(Permission::Review), read.actor().scope(Permission::Manage)) {
        (Scope::Accounts(asked), Scope::Accounts(managed)) => Some(sql!(
            "AND (applicant_id = ? OR addressee_id IN ? OR account_id IN ? OR id IN (SELECT request_id FROM reviews WHERE centre_id = ? AND person_id = ?))",
            own,
            Sql::ids(asked),
            Sql::ids(managed),
            read.centre.id,
            own
        )),
        _ => None,
    };
    Ok(load(read, condition.then_some(near))
        .await?
        .into_iter()
        .filter(|request| request.rights.read)
        .collect())
}

/// Loads requests in order of number, whatever the actor's rights. The condition is SQL text, as some conditions
/// have subqueries.
#[boxed]
pub(crate) async fn load(read: &Read, condition: Sql) -> Result<Vec<Request>> {
    let (centre, reader) = (read.centre.id, read.person().map(|person| person.id));
    let rows: Vec<request::Model> = sql!("SELECT * FROM requests WHERE centre_id = ?", centre)
        .then(condition)
        .then(sql!("ORDER BY id"))
        .rows(read.db())
        .await?;
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let named = Scope::Accounts(
        rows.iter().flat_map(|row| [Some(row.addressee_id), row.account_id]).flatten().collect(),
    );
    let names: HashMap<AccountId, String> =
        accounts::within(read, &named).await?.into_iter().map(|each| (each.id, each.name)).collect();
    let insiders = sql!(
        "SELECT a.id, m.person_id FROM accounts a JOIN members m ON m.centre_id = a.centre_id AND m.project_id = a.project_id WHERE a.centre_id = ?",
        centre
    );
    let chairs = sql!(
        "UNION ALL SELECT a.id, r.person_id FROM accounts a JOIN department_roles r ON r.centre_id = a.centre_id AND r.department_id = a.department_id
         WHERE a.centre_id = ? AND r.role = ?",
        centre,
        Role::Chair
    );
    // This maps a project to its members, and a committee to its chairs.
    let mut people_of: HashMap<AccountId, Vec<PersonId>> = HashMap::new();
    for (account, person) in insiders.within(&named, "a.id").then(chairs).values(read.db()).await? {
        people_of.entry(account).or_default().push(person);
    }
    let applicants =
        directory::people::by_ids(read, rows.iter().map(|row| row.applicant_id).collect()).await?;
    let (committees, rounds) = (committees::all(read).await?, committees::rounds(read).await?);
    let mut reviews = reviews::load(read, rows.iter().map(|row| row.id).collect()).await?;
    let budgets =
        allocations::allocations(read, &Scope::Accounts(rows.iter().map(|row| row.addressee_id).collect()))
            .await?;
    let request = |row: request::Model| {
        let (reviews, people_of) = (reviews.remove(&row.id).unwrap_or_default(), |account| {
            people_of.get(&account).into_iter().flatten().copied()
        });
        let conflicted =
            reviews.iter().filter(|review| review.row.is_conflict).map(|review| review.reviewer.id);
        let recused: Vec<PersonId> = row
            .account_id
            .into_iter()
            .flat_map(people_of)
            .chain(conflicted)
            .chain([row.applicant_id])
            .collect();
        let mut request = Request {
            id: row.id,
            state: row.state,
            proposal: from_json(&row.proposal)?,
            applicant: applicants[&row.applicant_id].clone(),
            to: names[&row.addressee_id].clone(),
            committee: committees.iter().find(|committee| committee.account == row.addressee_id).cloned(),
            project: row.account_id.map(|account| names[&account].clone()),
            round: rounds.iter().find(|round| Some(round.id) == row.round_id).cloned(),
            submitted_at: row.submitted_at,
            decision: row.decision.as_deref().map(from_json).transpose()?,
            rights: Rights::default(),
            funds_end: None,
            lacks_chair: people_of(row.addressee_id).all(|chair| recused.contains(&chair)),
            row,
            reader,
            reviews,
            recused,
        };
        let last_end = |(currency, _): &(Currency, Amount)| {
            let own = budgets
                .iter()
                .filter(|each| (each.account, &each.currency) == (request.row.addressee_id, currency));
            own.map(|each| each.period.end).max().filter(|end| request.committee.is_none() && *end > read.now)
        };
        request.funds_end = request
            .proposal
            .amounts()
            .iter()
            .filter_map(last_end)
            .min()
            .filter(|_| request.proposal.storage.is_none());
        request.rights = read.actor().rights(request.ties(reader));
        if let Some(amendment) = request.row.amendment.as_deref().filter(|_| request.rights.amend) {
            request.proposal = from_json(amendment)?;
        }
        if request.state == State::Decided && !request.rights.read_reviews && !request.rights.decide {
            (request.state, request.decision) = (request.undecided_state(), None);
        }
        Ok(request)
    };
    rows.into_iter().map(request).collect()
}

/// Brings a request's state up to date after a change of its reviewers.
#[boxed]
async fn refresh_state(write: &Write, id: RequestId) -> Result<Request> {
    let mut request = load(write, sql!("AND id = ?", id)).await?.pop().ok_or_else(Error::no_such_page)?;
    if matches!(request.row.state, State::Submitted | State::InReview) {
        request.row.state = request.undecided_state();
        write.save(request.row.clone()).await?;
    }
    Ok(request)
}

/// Tidies free text that someone has written, and refuses it if it is too long.
pub(crate) fn prose(field: &'static str, text: &str) -> Result<String> {
    const MAX_CHARACTERS: usize = 20_000;
    let text = text.trim().replace("\r\n", "\n");
    match text.chars().nth(MAX_CHARACTERS) {
        Some(_) => Err(Error::in_field(
            field,
            format!("the text is over the limit of {} characters", bursar_domain::grouped(MAX_CHARACTERS)),
        )),
        None => Ok(text),
    }
}
