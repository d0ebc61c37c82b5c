//! Recurring and starter allocations, and a project's own amount under one.

use bursar_bank::books::funding::Funder;
use bursar_bank::directory::clusters;
use bursar_bank::reports::funding::recurring::{RecurringRow, latest, rules};
use bursar_bank::workflows::recurring::{self, Declaration};
use bursar_bank::{Error, Result};
use bursar_domain::Name;
use bursar_domain::access::Permission;
use bursar_domain::books::recurring::Cycle;
use jiff::civil::Date;

use super::departments::MONTHS;
use super::funding::{CLUSTERS, CURRENCY, OPEN_END, REASON, SIZE, SUBSIDY};

use super::subject::subject;
use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Requires, Verb, run};
use crate::listings;
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] = &[&SAVE, &CHANGE, &REMOVE, &OWN_AMOUNT];

const PREVIEWED: Action = Action { confirmation: Confirmation::Preview, ..DEFAULTS };

const KEY: Field = Field::new("key", "Name", Control::Name)
    .hint("Statements show this name.")
    .initially("free-tier")
    .required();
const EACH: Field = Field { label: "Amount for each project", ..SIZE };
const CYCLES: [(&str, &str); 4] = [
    ("month", "Each month"),
    ("quarter", "Each quarter"),
    ("year", "Each year"),
    ("once", "Once, as a starter allocation"),
];
const EVERY: Field =
    Field::new("every", "How often", Control::OneOf(&CYCLES)).initially("quarter").required();
const YEAR_STARTS: Field =
    Field::new("year_starts", "Quarters and years are counted from", Control::OneOf(&MONTHS));
const DAYS: Field = Field::new("days", "Days that a starter allocation lasts", Control::Integer(1, 3_660))
    .hint(
        "Only for an allocation that is given once. It begins when the project is added or \
    runs its first job.",
    );
const FROM: Field = Field::new("from", "First day", Control::Day)
    .hint("If this day is in the past, the jobs since then are charged to these funds.")
    .required();
const DEPARTMENTS: Field = Field::new("departments", "Only in these departments", Control::Text)
    .checkboxes(Options::Departments)
    .hint("Optional. This includes the departments below them.");
const PROJECTS: Field = Field::new("projects", "Only for these projects", Control::Text).hint(
    "Optional. Put commas between their names. With no departments or projects, every \
    project gets it, except classes and personal accounts.",
);

pub(crate) static SAVE: Action = Action {
    label: "Save the allocation",
    title: "A recurring allocation",
    about: "Each project gets the whole amount for each period, and new projects get it too. \
        What is unused at the end of a period expires.",
    done: "The recurring allocation is saved, and the projects have their funds.",
    endpoint: (Verb::Put, "/recurring"),
    page: "/admin/recurring",
    fields: &[
        KEY,
        EACH,
        CURRENCY,
        EVERY,
        FROM,
        OPEN_END,
        YEAR_STARTS,
        DAYS,
        DEPARTMENTS,
        PROJECTS,
        CLUSTERS,
        SUBSIDY,
    ],
    subject: subject!(
        listings::RECURRING,
        RecurringRow {
            key,
            amount,
            currency,
            every,
            year_starts,
            days,
            from,
            through,
            departments,
            projects,
            clusters,
            subsidy
        }
    ),
    keys: &["key", "from"],
    run: run!(save),
    ..PREVIEWED
};

fn names<'a>(field: &Field, all: impl Iterator<Item = &'a str>) -> Result<Vec<Name>> {
    all.map(str::parse).collect::<Result<_, _>>().map_err(|cause| Error::in_field(field.name, cause))
}

async fn save(context: ActionContext<'_>) -> Result<()> {
    let (form, key_of) =
        (context.form, |form: &Form| Ok((Name::key_of(form.text(KEY.name)), form.needed::<Date>(&FROM)?)));
    let stored =
        Vec::from_iter(rules(context.write).await?.rows.iter().map(|row| (Name::key_of(&row.key), row.from)));
    let (key, taken) = (
        key_of(form)?.0,
        "there is a recurring allocation of this name already. Choose another name, or change that one",
    );
    let former = context.edited_key(key_of, &stored, &KEY, taken)?;
    if former.as_ref().is_some_and(|(old, _)| *old != key) {
        return Err(Error::in_field(KEY.name, "a recurring allocation cannot be renamed"));
    } else if matches!(context.intent, super::Intent::Add) && stored.iter().any(|(other, _)| *other == key) {
        return Err(Error::in_field(KEY.name, taken));
    }
    let year_starts = form.given::<i32>(&YEAR_STARTS)?.and_then(|month| month.try_into().ok()).unwrap_or(1);
    let wanted = Declaration {
        key: form.needed(&KEY)?,
        size: form.needed(&EACH)?,
        currency: context.currency().await?,
        cycle: Cycle { every: form.needed(&EVERY)?, year_starts },
        days: form.given(&DAYS)?,
        from: form.needed(&FROM)?,
        through: form.given(&OPEN_END)?,
        is_subsidy: form.is_on(&SUBSIDY),
        clusters: context.clusters().await?,
        departments: names(&DEPARTMENTS, form.items(&DEPARTMENTS))?,
        projects: names(&PROJECTS, form.items(&PROJECTS))?,
    };
    recurring::declare(context.write, wanted, former.map(|(_, from)| from)).await
}

const SINCE: Field = Field::new("from", "From the period that has this day", Control::Day)
    .hint("The change applies to the whole of that period. Earlier periods keep their amounts.")
    .required();

pub(crate) static CHANGE: Action = Action {
    label: "Save the change",
    title: "Change {key} from a chosen period",
    about: "To end the allocation, give it a last day.",
    done: "You have changed {key}. Earlier periods are as they were.",
    endpoint: (Verb::Post, "/recurring/{key}/changes"),
    page: "/admin/recurring/{key}/change",
    fields: &[EACH, SINCE, OPEN_END, DEPARTMENTS, PROJECTS],
    subject: subject!(
        listings::LATEST_RECURRING,
        RecurringRow { key, amount, through, departments, projects }
    ),
    run: run!(change),
    ..PREVIEWED
};

async fn change(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    let latest = latest(write, form.text(KEY.name)).await?.rows.remove(0);
    let scope = |field: &Field, stored: &Option<String>| match form.sent(field.name) {
        Some(_) => names(field, form.items(field)),
        None => names(field, stored.iter().flat_map(|all| all.split(", "))),
    };
    let wanted = Declaration {
        key: latest.key.parse()?,
        size: form.needed(&EACH)?,
        cycle: Cycle { every: latest.every, year_starts: latest.year_starts.try_into().unwrap_or(1) },
        currency: latest.currency,
        days: latest.days,
        from: form.needed(&SINCE)?,
        through: form.edited(&OPEN_END)?.unwrap_or(latest.through),
        is_subsidy: latest.subsidy,
        clusters: clusters::ids_of(write, latest.clusters.iter().flat_map(|all| all.split(", ")).collect())
            .await?,
        departments: scope(&DEPARTMENTS, &latest.departments)?,
        projects: scope(&PROJECTS, &latest.projects)?,
    };
    recurring::declare(write, wanted, None).await
}

pub(crate) static REMOVE: Action = Action {
    label: "Remove it",
    title: "Remove an amount of a recurring allocation",
    about: "Balances and charges are worked out again as if this amount had never been entered. \
        To end the allocation, give it a last day instead.",
    done: "The amount from {from} is removed.",
    endpoint: (Verb::Delete, "/recurring"),
    page: "/admin/remove-recurring",
    fields: &[KEY.hint("").initially(""), FROM.hint("")],
    opens: OpensOn::Preview,
    keys: &["key", "from"],
    run: run!(remove),
    ..PREVIEWED
};

async fn remove(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    recurring::remove(write, form.text(KEY.name), form.needed(&FROM)?).await
}

const RULE: Field =
    Field::new("key", "Recurring allocation", Control::Lookup(Options::RecurringRules)).required();
const OWN: Field = Field::new("amount", "The project's own amount", Control::Size)
    .hint("Enter 0 to leave the project out. Leave this empty to treat it like the others.");

pub(crate) static OWN_AMOUNT: Action = Action {
    label: "Save the amount",
    title: "What {name} gets from a recurring allocation",
    about: "A project that the allocation is not meant for, such as a class, can be given an amount too.",
    done: "The amount of {name} is saved.",
    endpoint: (Verb::Put, "/projects/{name}/recurring"),
    page: "/projects/{name}/recurring",
    fields: &[RULE, OWN, SINCE],
    requires: Requires::To(Permission::Fund),
    keys: &["key"],
    run: run!(own_amount),
    ..PREVIEWED
};

async fn own_amount(context: ActionContext<'_>) -> Result<()> {
    let (mut funder, form) = (Funder::new(context.write), context.form);
    funder
        .set_own_amounts(
            &context.account().await?,
            form.text(RULE.name),
            vec![(form.given(&SINCE)?, form.given(&OWN)?)],
        )
        .await?;
    funder.finish(REASON).await
}
