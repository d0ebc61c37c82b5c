//! Committees and requests.

use bursar_bank::reports;
use bursar_bank::reports::requests::RequestQuery;

use super::{Listing, listing};
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Listing] = &[
    &COMMITTEES,
    &COMMITTEE_PEOPLE,
    &POOLS,
    &ROUNDS,
    &REPORT,
    &AWARDS,
    &REQUESTS,
    &ATTACHMENTS,
    &COMMENTS,
    &REVIEWS,
    &PAST_USE,
    &DECISION,
];

pub(crate) static COMMITTEES: Listing = Listing {
    summary: "Committees",
    path: "/committees",
    columns: "name title about rolling deadline criteria reviews_needed chair_alone_up_to",
    filters: &[],
    run: listing!(cx, whole => reports::committees::list(cx.read, cx.form.filled("name")).await?),
};

pub(crate) static COMMITTEE_PEOPLE: Listing = Listing {
    summary: "A committee's members",
    path: "/committees/{name}/people",
    columns: "username full_name role",
    filters: &[],
    run: listing!(cx, whole => reports::departments::people(cx.read, &cx.committee().await?).await?),
};

pub(crate) static POOLS: Listing = Listing {
    summary: "A committee's pools",
    path: "/committees/{name}/pools",
    columns: super::BUDGETS.columns,
    filters: &[],
    run: listing!(cx, whole => reports::budgets::list(cx.read, &cx.committee().await?).await?),
};

pub(crate) static ROUNDS: Listing = Listing {
    summary: "A committee's rounds",
    path: "/committees/{name}/rounds",
    columns: "round opens deadline reviews_due pool",
    filters: &[],
    run: listing!(cx, whole => reports::committees::rounds(cx.read, &cx.committee().await?).await?),
};

const BY: Field = Field::new(
    "by",
    "By",
    Control::OneOf(&[("round", "Round"), ("purpose", "Purpose"), ("department", "Department")]),
);

pub(crate) static REPORT: Listing = Listing {
    summary: "What a committee was asked for, what it awarded, and what was used",
    path: "/committees/{name}/report",
    columns: "group currency requests awards asked awarded used used_percent",
    filters: &[BY],
    run: listing!(cx, whole => reports::requests::report(cx.read, &cx.committee().await?, cx.form.given(&BY)?.unwrap_or_default()).await?),
};

pub(crate) static AWARDS: Listing = Listing {
    summary: "A committee's awards, and how they were used",
    path: "/committees/{name}/awards",
    columns: "request account through asked awarded used used_percent currency",
    filters: &[],
    run: listing!(cx, whole => reports::requests::awards(cx.read, &cx.committee().await?).await?),
};

const STATES: [(&str, &str); 9] = [
    ("", "Any"),
    ("draft", "Draft"),
    ("submitted", "Submitted"),
    ("in_review", "In review"),
    ("returned", "Returned"),
    ("decided", "Decided"),
    ("awarded", "Awarded"),
    ("declined", "Declined"),
    ("withdrawn", "Withdrawn"),
];
const STATE: Field = Field::new("state", "State", Control::OneOf(&STATES));
const MINE: Field = Field::new("mine", "Only mine", Control::Flag);

pub(crate) static REQUESTS: Listing = Listing {
    summary: "Requests",
    path: "/requests",
    columns: "request title applicant kind to round state amount awarded reviews score recommended currency purpose project \
              new_project department from through awarded_from awarded_through submitted_at justification results note",
    filters: &[
        Field::new("to", "To", Control::Text),
        Field::new("round", "Round", Control::Text),
        STATE,
        MINE,
    ],
    run: listing!(cx, whole => {
        let [number, to, round] = ["request", "to", "round"].map(|name| cx.form.filled(name));
        reports::requests::list(cx.read, &RequestQuery { number, to, round, state: cx.form.given(&STATE)?, only_own: cx.form.is_on(&MINE) }).await?
    }),
};

pub(crate) static ATTACHMENTS: Listing = Listing {
    summary: "A request's attachments",
    path: "/requests/{request}/attachments",
    columns: "file bytes attachment",
    filters: &[],
    run: listing!(cx, whole => reports::requests::attachments(cx.read, &cx.request().await?).await?),
};

pub(crate) static COMMENTS: Listing = Listing {
    summary: "The comments on a request that are meant for you",
    path: "/requests/{request}/comments",
    columns: "by audience written_at text",
    filters: &[],
    run: listing!(cx, whole => reports::requests::comments(cx.read, &cx.request().await?).await?),
};

pub(crate) static REVIEWS: Listing = Listing {
    summary: "A request's reviews, for those who may read them",
    path: "/requests/{request}/reviews",
    columns: "username state score recommended scores remarks for_applicant note",
    filters: &[],
    run: listing!(cx, whole => reports::requests::reviews(cx.read, &cx.request().await?)),
};

pub(crate) static PAST_USE: Listing = Listing {
    summary: "The applicant's past awards and use",
    path: "/requests/{request}/past-use",
    columns: "account what from through granted used used_percent currency",
    filters: &[],
    run: listing!(cx, whole => reports::requests::past_use(cx.read, &cx.request().await?).await?),
};

pub(crate) static DECISION: Listing = Listing {
    summary: "For those who decide: the decision on a request, or with none what is asked",
    path: "/requests/{request}/decision",
    columns: "request outcome amount from through note project_name",
    filters: &[],
    run: listing!(cx, whole => reports::requests::decision_table(cx.read, &cx.request().await?)?),
};
