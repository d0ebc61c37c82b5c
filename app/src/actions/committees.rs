//! Committees, their members and their rounds.

use bursar_bank::directory::committees::{self, Declaration};
use bursar_bank::reports::budgets::BudgetRow;
use bursar_bank::reports::committees::{CommitteeRow, RoundRow};
use bursar_bank::reports::departments::AppointmentRow;
use bursar_bank::workflows::budgets;
use bursar_bank::workflows::requests::{self, RoundDeclaration};
use bursar_bank::{Result, reports};
use bursar_domain::Name;
use bursar_domain::access::Permission;
use rust_decimal::Decimal;

use super::departments::USERNAME;
use super::{
    Action, ActionContext, Confirmation, DEFAULTS, Outcome, Requires, Verb, refuse_existing, run, subject,
};
use crate::listings;
use crate::routes::{CommitteePath, OfficePage};
use crate::ui::form::{Control, Field, Form, Options};
use crate::ui::phrases;

pub(super) static ALL: &[&Action] = &[&ADD, &EDIT, &APPOINT, &DISMISS, &ROUND, &OVERBOOK];

const NAME: Field = Field::new("name", "Short name", Control::Name)
    .hint("One word, such as allocations. It is used in web addresses and centre files.")
    .required();
const TITLE: Field = Field::new("title", "Title", Control::Line)
    .hint("The name that applicants see, such as Allocations Committee.");
const ABOUT: Field = Field::new("about", "Note to applicants", Control::Line)
    .hint("Optional. Say who should apply to this committee, and for what.");
const CRITERIA: Field = Field::new("criteria", "Criteria", Control::Lines)
    .hint("One on each line. Reviewers score each from 1 to 5.")
    .initially("Merit\nReadiness");
const ROLLING: Field =
    Field::new("rolling", "Also take requests between rounds", Control::Flag).initially("true");
const REVIEWS: Field =
    Field::new("reviews_needed", "Number of reviews needed before an award", Control::Integer(0, 20))
        .initially("1");
const ALONE: Field = Field::new("chair_alone_up_to", "Largest award that needs no review", Control::Amount)
    .hint("In SU. The chair can decide an award up to this size alone.")
    .initially("0");

pub static ADD: Action = Action {
    label: "Add a committee",
    title: "Add a committee",
    about: "Anyone who can sign in can then ask this committee for time. Next, appoint its chair and give it \
        a pool of time to award.",
    done: "The committee is added. Next, appoint its chair, and give it a pool on the Overview tab.",
    endpoint: (Verb::Post, "/committees"),
    page: "/admin/new-committee",
    fields: &[NAME, TITLE, ABOUT, CRITERIA, ROLLING, REVIEWS, ALONE],
    run: run!(add),
    ..DEFAULTS
};

async fn add(context: ActionContext<'_>) -> Result<Outcome> {
    let name = context.form.text(NAME.name);
    refuse_existing(&NAME, name, committees::open(context.write, name).await)?;
    let people = OfficePage::People.below(CommitteePath::new(&context.write.centre().slug, name));
    edit(context).await.map(|()| Outcome::leading_to(people))
}

pub(crate) static EDIT: Action = Action {
    label: "Save the committee",
    title: "Edit {name}",
    about: "Reviews that are already written keep their criteria.",
    done: "The committee's settings are saved.",
    endpoint: (Verb::Patch, "/committees/{name}"),
    page: "/admin/committees/{name}/edit",
    fields: &[TITLE, ABOUT, CRITERIA, ROLLING, REVIEWS, ALONE],
    subject: subject!(
        listings::COMMITTEES,
        CommitteeRow { title, about, rolling, criteria, reviews_needed, chair_alone_up_to }
    ),
    run: run!(edit),
    ..DEFAULTS
};

async fn edit(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    let wanted = Declaration {
        name: form.needed(&NAME)?,
        title: form.edited(&TITLE)?,
        about: form.edited(&ABOUT)?,
        criteria: form.lines(&CRITERIA)?,
        rolling: form.given(&ROLLING)?,
        reviews_needed: form.given(&REVIEWS)?,
        chair_alone_up_to: form.given(&ALONE)?,
    };
    committees::declare(write, wanted).await
}

const BY_THE_CHAIR: Action = Action {
    requires: Requires::To(Permission::Decide),
    subject: subject!(listings::COMMITTEES, CommitteeRow),
    ..DEFAULTS
};
const ROLES: [(&str, &str); 3] = [
    ("reviewer", "Reviewer"),
    ("deputy", "Deputy chair: decides where the chair has a conflict of interest"),
    ("chair", "Chair: assigns reviewers, decides and publishes"),
];
const ROLE: Field = Field::new("role", "Role", Control::OneOf(&ROLES)).required();

pub(crate) static APPOINT: Action = Action {
    label: "Appoint",
    title: "Appoint a member of {name}",
    about: "Members can read every request to the committee, and the applicant's past use. Only an admin can \
        appoint a chair or a deputy chair.",
    done: "{username} is now a {role} of {name}.",
    endpoint: (Verb::Put, "/committees/{name}/people"),
    page: "/committees/{name}/appoint",
    fields: &[USERNAME, ROLE],
    subject: subject!(listings::COMMITTEE_PEOPLE, AppointmentRow { username, role }),
    keys: &["username"],
    run: run!(appoint),
    ..BY_THE_CHAIR
};

async fn appoint(context: ActionContext<'_>) -> Result<()> {
    context.refuse_unintended_appointment().await?;
    let ActionContext { write, form, .. } = context;
    committees::set_role(
        write,
        form.text("name"),
        USERNAME.name,
        form.text(USERNAME.name),
        Some(form.needed(&ROLE)?),
    )
    .await
}

pub(crate) static DISMISS: Action = Action {
    label: "Remove",
    title: "Remove {username} from {name}",
    about: "The reviews that they have written are kept. Their unwritten reviews are cancelled.",
    done: "{username} is no longer on {name}.",
    endpoint: (Verb::Delete, "/committees/{name}/people/{username}"),
    page: "/committees/{name}/people/{username}/remove",
    subject: subject!(listings::COMMITTEE_PEOPLE, AppointmentRow { username }),
    run: run!(dismiss),
    ..BY_THE_CHAIR
};

async fn dismiss(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    committees::set_role(write, form.text("name"), USERNAME.name, form.text(USERNAME.name), None).await
}

const ROUND_NAME: Field = Field::new("round", "Name", Control::Name).hint("Such as spring-2027.").required();
const POOL: Field = Field::new("pool", "Pool that pays for the awards", Control::Lookup(Options::Pools))
    .hint("A pool is the time that an admin has given the committee to award.")
    .required();
const OTHER_POOLS: Field = Field::new("other_pools", "Pools in other currencies", Control::Lines)
    .checkboxes(Options::OtherPools)
    .hint("Optional. These pay for what requests also ask in their currencies.");
const OPENS: Field = Field::new("opens", "Opens on", Control::Day).required();
const DEADLINE: Field = Field::new("deadline", "Last day for requests", Control::Day).required();
const REVIEWS_DUE: Field = Field::new("reviews_due", "Last day for reviews", Control::Day).required();

pub static ROUND: Action = Action {
    label: "Save the round",
    title: "A round of {name}",
    about: "A round collects the requests that are submitted between its opening day and its deadline, so \
        that they can be decided together.",
    done: "The round {round} is saved. It takes requests from {opens} to {deadline}.",
    endpoint: (Verb::Put, "/committees/{name}/rounds"),
    page: "/committees/{name}/round",
    fields: &[ROUND_NAME, POOL, OTHER_POOLS, OPENS, DEADLINE, REVIEWS_DUE],
    subject: subject!(listings::ROUNDS, RoundRow { round, opens, deadline, reviews_due, pool, other_pools }),
    keys: &["round"],
    run: run!(round),
    ..BY_THE_CHAIR
};

async fn round(context: ActionContext<'_>) -> Result<()> {
    let (write, form) = (&*context.write, context.form);
    let wanted = RoundDeclaration {
        name: form.needed(&ROUND_NAME)?,
        pool: form.needed(&POOL)?,
        other_pools: form.lines(&OTHER_POOLS)?,
        opens: form.needed(&OPENS)?,
        deadline: form.needed(&DEADLINE)?,
        reviews_due: form.needed(&REVIEWS_DUE)?,
    };
    let (committee, _) = committees::open(write, form.text("name")).await?;
    let key_of = |form: &Form| Ok(Name::key_of(form.text(ROUND_NAME.name)));
    let stored = Vec::from_iter(
        reports::committees::rounds(write, &committee)
            .await?
            .rows
            .iter()
            .map(|row| Name::key_of(&row.round.value)),
    );
    let taken = "the committee has a round of this name already. Choose another name, or change that round";
    if let Some(former) = context.edited_key(key_of, &stored, &ROUND_NAME, taken)? {
        requests::rename_round(write, &committee, &former, &wanted.name).await?;
    }
    requests::declare_round(write, &committee, wanted).await
}

const FACTOR: Field = Field::new("overbooking", "Overbooking factor", Control::Number).hint(
    "From 1 to 3. With 1.25, a pool of 100,000 SU can award 125,000 SU. Leave this empty for no overbooking.",
);

pub(crate) static OVERBOOK: Action = Action {
    label: "Save the factor",
    title: "Overbook {key}",
    about: "Awards are seldom used in full, so a committee can award more than a pool has. Every award can still be used in \
        full. If they all are, jobs get more time than the centre gave the committee.",
    done: "The overbooking of {key} is saved.",
    endpoint: (Verb::Put, "/committees/{name}/pools/{key}/overbooking"),
    page: "/committees/{name}/pools/{key}/overbook",
    fields: &[FACTOR],
    confirmation: Confirmation::Preview,
    subject: subject!(listings::POOLS, BudgetRow { key, overbooking }),
    run: run!(overbook),
    ..BY_THE_CHAIR
};

async fn overbook(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let ((committee, _), factor) = (committees::open(write, form.text("name")).await?, form.given(&FACTOR)?);
    let pool = budgets::overbook(write, &committee, form.text("key"), factor.unwrap_or(Decimal::ONE)).await?;
    let past_use = budgets::past_use(write, &committee, &pool.currency).await?;
    Ok(Outcome { warning: Some(phrases::overbooking(factor, past_use)), ..Outcome::default() })
}
