//! What reviewers, chairs and officers do with requests.

use bursar_bank::reports::committees::RoundRow;
use bursar_bank::reports::requests::DecisionRow;
use bursar_bank::tables::Row;
use bursar_bank::workflows::requests::{
    self, Agenda, AssignmentRow, DecisionInput, Fit, FittedRow, PublishedDecisionRow, Request, Reviewer,
};
use bursar_bank::{Error, Result};
use bursar_domain::access::Permission;
use bursar_domain::requests::{SCORES, State};
use bursar_domain::{counted, parse_count};

use super::{
    Action, ActionContext, Confirmation, DEFAULTS, Intent, OpensOn, Outcome, Requires, Verb, run, subject,
};
use crate::listings;
use crate::routes::{ConflictPath, RequestPath, below_centre};
use crate::ui::form::{Control, Field, Options};

pub(super) static ALL: &[&Action] = &[
    &ASSIGN,
    &UNASSIGN,
    &ASSIGN_ALL,
    &REVIEW,
    &CONFLICT,
    &RETURN,
    &DECIDE,
    &UNDECIDE,
    &FIT,
    &PUBLISH,
    &PUBLISH_ROUND,
    &PUBLISH_AS_OFFICER,
];

const BY_WHO_DECIDES: Action = Action { requires: Requires::Right(|rights| rights.decide), ..DEFAULTS };

const REVIEWER: Field =
    Field::new("reviewer", "A member of the committee", Control::Lookup(Options::Reviewers));
const EMAIL: Field = Field::new("email", "Or an outside reviewer's email address", Control::Email)
    .hint("They get a sign-in link, and can see only this request.");
const FULL_NAME: Field = Field::new("full_name", "Their name", Control::Line).hint("Optional.");

pub(crate) static ASSIGN: Action = Action {
    label: "Assign the reviewer",
    title: "A reviewer for request {request}",
    done: "The reviewer is assigned, and gets an email.",
    endpoint: (Verb::Post, "/requests/{request}/reviewers"),
    page: "/requests/{request}/assign",
    fields: &[REVIEWER, EMAIL, FULL_NAME],
    run: run!(assign),
    ..BY_WHO_DECIDES
};

async fn assign(context: ActionContext<'_>) -> Result<()> {
    let reviewer = match (context.form.filled(REVIEWER.name), context.form.given(&EMAIL)?) {
        (Some(username), None) => Reviewer::Member(username),
        (None, Some(email)) => Reviewer::Outsider(email, context.form.given(&FULL_NAME)?),
        _ => return Err(Error::in_field(REVIEWER.name, "give either a member or an address")),
    };
    requests::assign(context.write, &context.request().await?, reviewer, &context.request_emails()).await
}

pub(crate) static UNASSIGN: Action = Action {
    label: "Unassign the reviewer",
    title: "Unassign the reviewer {username} from request {request}",
    done: "{username} no longer has to review request {request}.",
    endpoint: (Verb::Delete, "/requests/{request}/reviewers/{username}"),
    page: "/requests/{request}/reviewers/{username}/remove",
    run: run!(unassign),
    ..BY_WHO_DECIDES
};

async fn unassign(context: ActionContext<'_>) -> Result<()> {
    requests::unassign(context.write, &context.request().await?, context.username()).await
}

const ROUND: Field = Field::new("round", "Round", Control::Lookup(Options::Rounds));
const EACH: Field = Field::new("reviewers_each", "Reviewers for each request", Control::Integer(1, 20))
    .initially("2")
    .required();

pub static ASSIGN_ALL: Action = Action {
    label: "Assign the reviewers",
    title: "Assign reviewers to the requests to {name}",
    about: "Each undecided request goes to the members who have the fewest reviews to write and no conflict \
        of interest. Each reviewer gets one email.",
    endpoint: (Verb::Post, "/committees/{name}/assignments"),
    page: "/committees/{name}/share-out",
    fields: &[ROUND, EACH],
    confirmation: Confirmation::Preview,
    requires: Requires::To(Permission::Decide),
    subject: subject!(listings::ROUNDS, RoundRow { round }),
    keys: &["round"],
    outcome_rows: Some(AssignmentRow::TYPE),
    run: run!(assign_all),
    ..DEFAULTS
};

async fn assign_all(context: ActionContext<'_>) -> Result<Outcome> {
    let each = usize::try_from(context.form.needed::<i64>(&EACH)?).map_err(Error::internal)?;
    let report =
        requests::assign_all(context.write, &agenda(&context).await?, each, &context.request_emails())
            .await?;
    Ok(Outcome {
        table: Some(report.table()),
        notice: Some("The reviewers are assigned, and each gets an email.".into()),
        ..Outcome::default()
    })
}

async fn agenda(context: &ActionContext<'_>) -> Result<Agenda> {
    requests::agenda(context.write, context.form.text("name"), context.form.filled(ROUND.name)).await
}

pub(crate) const SCORES_GIVEN: Field = Field::new("scores", "Scores", Control::Lines)
    .hint("From 1 to 5, in the order of the committee's criteria.");
pub(crate) const RECOMMENDED: Field = Field::new("recommended", "Amount that you recommend", Control::Amount)
    .hint("Leave this empty to recommend the amount that was asked for.");
pub(crate) const OTHERS_RECOMMENDED: Field =
    Field::new("other_amounts", "Amount that you recommend", Control::OtherAmounts).hint(OF_OTHER_CURRENCIES);
const OF_OTHER_CURRENCIES: &str = "The amounts in the request's other currencies, one on each line, like 500 GPUh. The default is what was asked for.";
pub(crate) const REMARKS: Field =
    Field::new("remarks", "Comments for the committee", Control::Prose).hint("Optional.");
pub(crate) const FOR_APPLICANT: Field =
    Field::new("for_applicant", "Comments for the applicant", Control::Prose)
        .hint("Optional. The applicant can read this, without your name, once the decision is published.");

pub static REVIEW: Action = Action {
    label: "Save the review",
    title: "Review request {request}",
    about: "This replaces your earlier review. Once it is saved, you can read the other reviews.",
    endpoint: (Verb::Put, "/requests/{request}/review"),
    page: below_centre(RequestPath::PATH),
    fields: &[SCORES_GIVEN, RECOMMENDED, OTHERS_RECOMMENDED, REMARKS, FOR_APPLICANT],
    requires: Requires::Right(|rights| rights.review),
    opens: OpensOn::OwnPage,
    run: run!(review),
    ..DEFAULTS
};

async fn review(context: ActionContext<'_>) -> Result<()> {
    let form = context.form;
    let scores: Result<Vec<i64>, _> =
        form.items(&SCORES_GIVEN).map(|score| parse_count(score, SCORES)).collect();
    let scores = scores.map_err(|cause| Error::in_field(SCORES_GIVEN.name, cause))?;
    let texts = [REMARKS, FOR_APPLICANT].map(|field| form.text(field.name));
    requests::review(
        context.write,
        &context.request().await?,
        scores,
        (form.given(&RECOMMENDED)?, form.given(&OTHERS_RECOMMENDED)?.unwrap_or_default()),
        texts,
        &context.request_emails(),
    )
    .await
}

pub static CONFLICT: Action = Action {
    label: "Declare the conflict",
    title: "Declare a conflict of interest in request {request}",
    about: "You will not be able to review this request, read its reviews or decide it. You cannot undo \
        this.",
    done: "Your conflict of interest in request {request} is recorded.",
    endpoint: (Verb::Post, "/requests/{request}/conflict"),
    page: below_centre(ConflictPath::PATH),
    requires: Requires::Right(|rights| rights.judge),
    run: run!(conflict),
    ..DEFAULTS
};

async fn conflict(context: ActionContext<'_>) -> Result<()> {
    requests::declare_conflict(context.write, &context.request().await?, &context.request_emails()).await
}

const REASON: Field = Field::new("reason", "What should change", Control::Prose)
    .hint("The applicant gets this by email.")
    .required();

pub(crate) static RETURN: Action = Action {
    label: "Return the request",
    title: "Return request {request} for changes",
    about: "The applicant can change the request and submit it again, even after the round's deadline.",
    done: "Request {request} is returned to the applicant, who gets your note by email.",
    endpoint: (Verb::Post, "/requests/{request}/return"),
    page: "/requests/{request}/return",
    fields: &[REASON],
    run: run!(send_back),
    ..BY_WHO_DECIDES
};

async fn send_back(context: ActionContext<'_>) -> Result<()> {
    requests::send_back(
        context.write,
        &context.request().await?,
        context.form.text(REASON.name),
        &context.request_emails(),
    )
    .await
}

const OUTCOME: Field =
    Field::new("outcome", "Outcome", Control::OneOf(&[("award", "Award"), ("decline", "Decline")]))
        .required();
const AMOUNT: Field =
    Field::new("amount", "Amount", Control::Amount).hint("Leave this empty for an extension.");
const OTHER_AMOUNTS: Field =
    Field::new("other_amounts", "Amount", Control::OtherAmounts).hint(OF_OTHER_CURRENCIES);
const FROM: Field = Field::new("from", "First day", Control::Day);
const THROUGH: Field = Field::new("through", "Last day", Control::Day);
const NOTE: Field = Field::new("note", "Note to the applicant", Control::Prose).hint("Optional.");
const PROJECT_NAME: Field = Field::new("project_name", "Short name of the project", Control::Name)
    .hint("This is used only if the award creates a new project.");

pub static DECIDE: Action = Action {
    label: "Save the decision",
    title: "Decide request {request}",
    about: "The decision is a draft, which the applicant does not see until it is published.",
    done: "The decision is saved as a draft. The applicant does not see it until you publish it.",
    endpoint: (Verb::Put, "/requests/{request}/decision"),
    page: "/requests/{request}/decide",
    fields: &[OUTCOME, AMOUNT, OTHER_AMOUNTS, FROM, THROUGH, NOTE, PROJECT_NAME],
    subject: subject!(
        listings::DECISION,
        DecisionRow { request, outcome, amount, other_amounts, from, through, note, project_name }
    ),
    run: run!(decide),
    ..BY_WHO_DECIDES
};

async fn decide(context: ActionContext<'_>) -> Result<Outcome> {
    let (form, request) = (context.form, context.request().await?);
    let (is_award, note) = (form.text(OUTCOME.name) == "award", form.sent(NOTE.name).map(str::to_owned));
    // The page fills in the stored note, which must not go along to the other outcome unnoticed.
    let is_stale = |note: &String| {
        let for_other = request.decision.as_ref().filter(|before| before.award.is_some() != is_award);
        !matches!(context.intent, Intent::Put)
            && !note.is_empty()
            && for_other.is_some_and(|before| before.note == note.replace("\r\n", "\n"))
    };
    if note.as_ref().is_some_and(is_stale) {
        let former = if is_award { "declining the request" } else { "an award" };
        return Err(Error::in_field(
            NOTE.name,
            format!("this note was written for {former}. Change it or delete it"),
        ));
    }
    let verdict = DecisionInput {
        is_award,
        amount: form.given(&AMOUNT)?,
        other_amounts: form.given(&OTHER_AMOUNTS)?.unwrap_or_default(),
        from: form.given(&FROM)?,
        through: form.given(&THROUGH)?,
        note,
        project_name: form.given(&PROJECT_NAME)?,
    };
    requests::decide(context.write, &request, Some(verdict)).await?;
    Ok(Outcome { warning: context.request().await?.award_above_asked(), ..Outcome::default() })
}

pub(crate) static UNDECIDE: Action = Action {
    label: "Discard the decision",
    title: "Discard the draft decision on request {request}",
    done: "The draft decision on request {request} is discarded.",
    endpoint: (Verb::Delete, "/requests/{request}/decision"),
    page: "/requests/{request}/undecide",
    run: run!(undecide),
    ..BY_WHO_DECIDES
};

async fn undecide(context: ActionContext<'_>) -> Result<()> {
    requests::decide(context.write, &context.request().await?, None).await
}

const FLOOR: Field = Field::new("floor_percent", "Floor, in % of what the reviewers recommend", Control::Integer(0, 100))
    .hint("Each request gets this much before any gets more. With 0, the best are funded in full and the rest get nothing.")
    .initially("50");
const LOWEST: Field = Field::new("lowest_score", "Decline requests with a mean score under", Control::Number)
    .hint("Optional. Scores are from 1 to 5.");
const KEEPS: Field =
    Field::new("keep_drafts", "Keep the decisions that are drafted already", Control::Flag).initially("true");

pub(crate) static FIT: Action = Action {
    label: "Save as drafts",
    title: "Fit the awards of {name} to the pool",
    about: "Bursar proposes an award for each request that has a score. From the best score down, each gets the floor, and then \
        the rest of what its reviewers recommend, until the pool is empty. You can change the drafts before you publish them.",
    done: "The proposed awards are saved as drafts. No applicant sees them yet.",
    endpoint: (Verb::Post, "/committees/{name}/fit"),
    page: "/committees/{name}/fit",
    fields: &[ROUND, FLOOR, LOWEST, KEEPS],
    confirmation: Confirmation::Preview,
    requires: Requires::To(Permission::Review),
    keys: &["round"],
    outcome_rows: Some(FittedRow::TYPE),
    run: run!(fit),
    ..DEFAULTS
};

async fn fit(context: ActionContext<'_>) -> Result<Outcome> {
    let form = context.form;
    let fit = Fit {
        floor_percent: form.given(&FLOOR)?.unwrap_or(0),
        lowest_score: form.given(&LOWEST)?,
        keeps_drafts: form.given(&KEEPS)?.unwrap_or(true),
    };
    let report = requests::fit_to_pool(context.write, &agenda(&context).await?, &fit).await?;
    Ok(Outcome { table: Some(report.table()), ..Outcome::default() })
}

const PUBLISHING: Action = Action {
    outcome_rows: Some(PublishedDecisionRow::TYPE),
    label: "Publish",
    about: "Publishing makes the allocations, creates any new projects and emails the applicants. If the \
        funds do not cover all the awards, nothing is published.",
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    run: run!(publish_docket),
    ..BY_WHO_DECIDES
};

pub static PUBLISH: Action = Action {
    title: "Publish the decision on request {request}",
    endpoint: (Verb::Post, "/requests/{request}/publish"),
    page: "/requests/{request}/publish",
    run: run!(publish_one),
    ..PUBLISHING
};

pub static PUBLISH_ROUND: Action = Action {
    title: "Publish the decisions of {name}",
    endpoint: (Verb::Post, "/committees/{name}/publish"),
    page: "/committees/{name}/publish",
    fields: &[ROUND],
    requires: Requires::To(Permission::Review),
    keys: &["round"],
    ..PUBLISHING
};

pub(crate) static PUBLISH_AS_OFFICER: Action = Action {
    title: "Publish the decisions of {name}",
    endpoint: (Verb::Post, "/departments/{name}/publish"),
    page: "/departments/{name}/publish",
    requires: Requires::To(Permission::Decide),
    ..PUBLISHING
};

async fn publish_one(context: ActionContext<'_>) -> Result<Outcome> {
    let request = context.request().await?;
    publish(context, vec![request]).await
}

async fn publish_docket(context: ActionContext<'_>) -> Result<Outcome> {
    let (decided, others): (Vec<Request>, _) =
        agenda(&context).await?.requests().cloned().partition(|request| request.state == State::Decided);
    let undecided = counted(others.len().try_into().unwrap_or_default(), "request");
    let outcome = publish(context, decided).await?;
    let left = (!others.is_empty()).then(|| format!("This leaves {undecided} undecided."));
    let warnings: Vec<String> = outcome.warning.iter().cloned().chain(left).collect();
    Ok(Outcome { warning: (!warnings.is_empty()).then(|| warnings.join("\n")), ..outcome })
}

async fn publish(context: ActionContext<'_>, decided: Vec<Request>) -> Result<Outcome> {
    let post = context.request_emails();
    let doubts: Vec<String> = decided.iter().filter_map(Request::award_above_asked).collect();
    let (about_billing, count) = (context.billing_emails(), bursar_domain::signed(decided.len()));
    let report = requests::publish(context.write, decided, &post, &about_billing).await?;
    let notice =
        format!("You have published {}. The applicants are told by email.", counted(count, "decision"));
    Ok(Outcome {
        table: Some(report.table()),
        notice: Some(notice),
        warning: (!doubts.is_empty()).then(|| doubts.join("\n")),
        ..Outcome::default()
    })
}
