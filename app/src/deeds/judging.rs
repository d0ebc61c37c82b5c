//! What reviewers, chairs and officers do with requests.

use bursar_bank::requests::{self, Docket, Request, Reviewer, Verdict};
use bursar_bank::{Error, Result};
use bursar_domain::access::Action;
use bursar_domain::requests::{SCORES, State};
use bursar_domain::{counted, parse_count};

use super::{Care, Deed, Doing, Done, Needs, OpensOn, USUAL, Verb, run};
use crate::form::{Control, Field, Options};
use crate::listings;

pub(super) static ALL: &[&Deed] = &[
    &ASSIGN,
    &UNASSIGN,
    &SHARE_OUT,
    &REVIEW,
    &CONFLICT,
    &RETURN,
    &DECIDE,
    &UNDECIDE,
    &PUBLISH,
    &PUBLISH_ROUND,
    &PUBLISH_AS_OFFICER,
];

const BY_WHO_DECIDES: Deed = Deed { needs: Needs::Right(|rights| rights.decide), ..USUAL };

const REVIEWER: Field =
    Field::new("reviewer", "A member of the committee", Control::Among(Options::Reviewers));
const EMAIL: Field = Field::new("email", "Or an outside reviewer's mail address", Control::Email)
    .hint("They get a link, and see this request alone.");
const FULL_NAME: Field = Field::new("full_name", "Their name", Control::Line).hint("Optional.");

pub static ASSIGN: Deed = Deed {
    label: "Assign the reviewer",
    title: "A reviewer for request {request}",
    call: (Verb::Post, "/requests/{request}/reviewers"),
    page: "/requests/{request}/assign",
    fields: &[REVIEWER, EMAIL, FULL_NAME],
    run: run!(assign),
    ..BY_WHO_DECIDES
};

async fn assign(doing: Doing<'_>) -> Result<()> {
    let reviewer = match (doing.form.filled(REVIEWER.name), doing.form.given(&EMAIL)?) {
        (Some(username), None) => Reviewer::Member(username),
        (None, Some(email)) => Reviewer::Outsider(email, doing.form.given(&FULL_NAME)?),
        _ => return Err(Error::in_field(REVIEWER.name, "give either a member or an address")),
    };
    requests::assign(doing.write, &doing.request().await?, reviewer, &doing.post()).await
}

pub static UNASSIGN: Deed = Deed {
    label: "Take it from them",
    title: "Take request {request} from {username}",
    call: (Verb::Delete, "/requests/{request}/reviewers/{username}"),
    page: "/requests/{request}/reviewers/{username}/remove",
    run: run!(unassign),
    ..BY_WHO_DECIDES
};

async fn unassign(doing: Doing<'_>) -> Result<()> {
    requests::unassign(doing.write, &doing.request().await?, doing.username()).await
}

const ROUND: Field = Field::new("round", "Round", Control::Among(Options::Rounds));
const EACH: Field = Field::new("reviewers_each", "Reviewers for each request", Control::Whole(1, 20))
    .initially("2")
    .required();

pub static SHARE_OUT: Deed = Deed {
    label: "Assign the reviewers",
    title: "Share out the requests of {name}",
    about: "Each undecided request goes to those who have the fewest and no conflict. Each reviewer gets one mail.",
    call: (Verb::Post, "/committees/{name}/assignments"),
    page: "/committees/{name}/share-out",
    fields: &[ROUND, EACH],
    care: Care::Reviewed,
    needs: Needs::To(Action::Decide),
    subject: Some(&listings::ROUNDS),
    keys: &["round"],
    run: run!(share_out),
    ..USUAL
};

async fn share_out(doing: Doing<'_>) -> Result<Done> {
    let each = usize::try_from(doing.form.needed::<i64>(&EACH)?).map_err(Error::internal)?;
    let table = requests::share_out(doing.write, &docket(&doing).await?, each, &doing.post()).await?;
    Ok(Done { table: Some(table), notice: Some("The reviewers have been told.".into()), ..Done::default() })
}

async fn docket(doing: &Doing<'_>) -> Result<Docket> {
    requests::docket(doing.write, doing.form.text("name"), doing.form.filled(ROUND.name)).await
}

pub(crate) const SCORES_GIVEN: Field = Field::new("scores", "Scores", Control::Lines)
    .hint("From 1 to 5, in the order of the committee's criteria.");
pub(crate) const RECOMMENDED: Field =
    Field::new("recommended", "Amount that you recommend", Control::Amount).hint("By default what is asked.");
pub(crate) const REMARKS: Field =
    Field::new("remarks", "For the committee", Control::Prose).hint("Optional.");
pub(crate) const FOR_APPLICANT: Field = Field::new("for_applicant", "For the applicant", Control::Prose)
    .hint("Optional. They can read it once the decision is published, without your name.");

pub static REVIEW: Deed = Deed {
    label: "Save the review",
    title: "Review request {request}",
    about: "It replaces your earlier review, and lets you read the others.",
    call: (Verb::Put, "/requests/{request}/review"),
    page: "/requests/{request}",
    fields: &[SCORES_GIVEN, RECOMMENDED, REMARKS, FOR_APPLICANT],
    needs: Needs::Right(|rights| rights.review),
    opens: OpensOn::OwnPage,
    run: run!(review),
    ..USUAL
};

async fn review(doing: Doing<'_>) -> Result<()> {
    let form = doing.form;
    let scores: Result<Vec<i64>, _> =
        form.items(&SCORES_GIVEN).map(|score| parse_count(score, SCORES)).collect();
    let scores = scores.map_err(|cause| Error::in_field(SCORES_GIVEN.name, cause))?;
    let texts = [REMARKS, FOR_APPLICANT].map(|field| form.text(field.name));
    requests::review(
        doing.write,
        &doing.request().await?,
        scores,
        form.given(&RECOMMENDED)?,
        texts,
        &doing.post(),
    )
    .await
}

pub static CONFLICT: Deed = Deed {
    label: "Declare the conflict",
    title: "Declare a conflict of interest in request {request}",
    about: "You can then neither review it, read its reviews nor decide it. This cannot be taken back.",
    call: (Verb::Post, "/requests/{request}/conflict"),
    page: "/requests/{request}/conflict",
    needs: Needs::Right(|rights| rights.judge),
    run: run!(conflict),
    ..USUAL
};

async fn conflict(doing: Doing<'_>) -> Result<()> {
    requests::declare_conflict(doing.write, &doing.request().await?, &doing.post()).await
}

const REASON: Field = Field::new("reason", "What should change", Control::Prose)
    .hint("The applicant gets this by mail.")
    .required();

pub static RETURN: Deed = Deed {
    label: "Return the request",
    title: "Return request {request} for changes",
    about: "It can be submitted again, also after its round's deadline.",
    call: (Verb::Post, "/requests/{request}/return"),
    page: "/requests/{request}/return",
    fields: &[REASON],
    run: run!(send_back),
    ..BY_WHO_DECIDES
};

async fn send_back(doing: Doing<'_>) -> Result<()> {
    requests::send_back(doing.write, &doing.request().await?, doing.form.text(REASON.name), &doing.post())
        .await
}

const OUTCOME: Field =
    Field::new("outcome", "Outcome", Control::OneOf(&[("award", "Award"), ("decline", "Decline")]))
        .required();
const AMOUNT: Field = Field::new("amount", "Amount", Control::Amount).hint("An extension has none.");
const FROM: Field = Field::new("from", "First day", Control::Day);
const THROUGH: Field = Field::new("through", "Last day", Control::Day);
const NOTE: Field = Field::new("note", "Note to the applicant", Control::Prose).hint("Optional.");
const PROJECT_NAME: Field = Field::new("project_name", "Short name of the project", Control::Name)
    .hint("Only if the award creates it.");

pub static DECIDE: Deed = Deed {
    label: "Save the decision",
    title: "Decide request {request}",
    about: "The decision is a draft, which the applicant does not see until it is published.",
    call: (Verb::Put, "/requests/{request}/decision"),
    page: "/requests/{request}/decide",
    fields: &[OUTCOME, AMOUNT, FROM, THROUGH, NOTE, PROJECT_NAME],
    subject: Some(&listings::DECISION),
    run: run!(decide),
    ..BY_WHO_DECIDES
};

async fn decide(doing: Doing<'_>) -> Result<()> {
    let form = doing.form;
    let verdict = Verdict {
        is_award: form.text(OUTCOME.name) == "award",
        amount: form.given(&AMOUNT)?,
        from: form.given(&FROM)?,
        through: form.given(&THROUGH)?,
        note: form.sent(NOTE.name).map(str::to_owned),
        project_name: form.given(&PROJECT_NAME)?,
    };
    requests::decide(doing.write, &doing.request().await?, Some(verdict)).await
}

pub static UNDECIDE: Deed = Deed {
    label: "Discard the decision",
    title: "Discard the draft decision on request {request}",
    call: (Verb::Delete, "/requests/{request}/decision"),
    page: "/requests/{request}/undecide",
    run: run!(undecide),
    ..BY_WHO_DECIDES
};

async fn undecide(doing: Doing<'_>) -> Result<()> {
    requests::decide(doing.write, &doing.request().await?, None).await
}

const PUBLISHING: Deed = Deed {
    label: "Publish",
    about: "Allocations, projects and mail come about together, and only if the funds cover them all.",
    care: Care::Reviewed,
    opens: OpensOn::Review,
    run: run!(publish_docket),
    ..BY_WHO_DECIDES
};

pub static PUBLISH: Deed = Deed {
    title: "Publish the decision on request {request}",
    call: (Verb::Post, "/requests/{request}/publish"),
    page: "/requests/{request}/publish",
    run: run!(publish_one),
    ..PUBLISHING
};

pub static PUBLISH_ROUND: Deed = Deed {
    title: "Publish the decisions of {name}",
    call: (Verb::Post, "/committees/{name}/publish"),
    page: "/committees/{name}/publish",
    fields: &[ROUND],
    needs: Needs::To(Action::Review),
    keys: &["round"],
    ..PUBLISHING
};

pub static PUBLISH_AS_OFFICER: Deed = Deed {
    title: "Publish the decisions of {name}",
    call: (Verb::Post, "/departments/{name}/publish"),
    page: "/departments/{name}/publish",
    needs: Needs::To(Action::Decide),
    ..PUBLISHING
};

async fn publish_one(doing: Doing<'_>) -> Result<Done> {
    let request = doing.request().await?;
    publish(doing, vec![request]).await
}

async fn publish_docket(doing: Doing<'_>) -> Result<Done> {
    let (decided, others): (Vec<Request>, _) =
        docket(&doing).await?.requests().cloned().partition(|request| request.state == State::Decided);
    let undecided = counted(others.len().try_into().unwrap_or_default(), "request");
    let warning = (!others.is_empty()).then(|| format!("This leaves {undecided} undecided."));
    Ok(Done { warning, ..publish(doing, decided).await? })
}

async fn publish(doing: Doing<'_>, decided: Vec<Request>) -> Result<Done> {
    let post = doing.post();
    let table = requests::publish(doing.write, decided, &post).await?;
    let notice = format!(
        "Published {}, with mail to the applicants.",
        counted(table.rows.len().try_into().unwrap_or_default(), "decision")
    );
    Ok(Done { table: Some(table), notice: Some(notice), ..Done::default() })
}
