//! When members leave: on a last day, with a class's term, or now.

use bursar_bank::directory::projects::{self as directory, LastDay};
use bursar_bank::reports::joining::JoiningRow;
use bursar_bank::reports::projects::{FormerMemberRow, MemberRow, ProjectRow};
use bursar_bank::tables::Row;
use bursar_bank::workflows::projects::{self, Chosen, MemberChangeRow, Roster};
use bursar_bank::{Error, Result};
use bursar_domain::{counted, long_day, signed};

use super::members::BY_A_MANAGER;
use super::{Action, ActionContext, Confirmation, Outcome, Verb, run, subject};
use crate::listings;
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] = &[&SET, &BRING_BACK, &SET_MANY, &REMOVE_MANY, &SET_TERM];

pub(crate) const THROUGH: Field = Field::new("through", "Last day", Control::Day)
    .hint("If you leave this empty, a class's students leave when its term ends, and anyone else stays until you remove them.");
const NO_END: Field = Field::new("no_last_day", "No last day, even in a class", Control::Flag);

pub(crate) fn last_day(form: &Form) -> Result<LastDay> {
    match (form.given(&THROUGH)?, form.is_on(&NO_END)) {
        (Some(_), true) => {
            Err(Error::in_field(NO_END.name, "there is a last day above; clear one or the other"))
        }
        (Some(day), false) => Ok(LastDay::On(day)),
        (None, true) => Ok(LastDay::Never),
        (None, false) => Ok(LastDay::Usual),
    }
}

pub(crate) static SET: Action = Action {
    label: "Set the last day",
    title: "The last day of {username} in {name}",
    about: "After that day their jobs on the project no longer start. They and you get a reminder two weeks before.",
    endpoint: (Verb::Put, "/projects/{name}/members/{username}/last-day"),
    page: "/projects/{name}/members/{username}/last-day",
    fields: &[THROUGH, NO_END],
    subject: subject!(listings::MEMBERS, MemberRow { username, through }),
    run: run!(set),
    ..BY_A_MANAGER
};

pub(crate) static BRING_BACK: Action = Action {
    label: "Extend the membership",
    title: "Extend the membership of {username} in {name}",
    about: "They become a member again, with the role and the cap that they had.",
    endpoint: (Verb::Post, "/projects/{name}/former-members/{username}/extension"),
    page: "/projects/{name}/former-members/{username}/extend",
    subject: subject!(listings::membership::FORMER_MEMBERS, FormerMemberRow { username }),
    ..SET
};

async fn set(context: ActionContext<'_>) -> Result<Outcome> {
    let (account, chosen) = (context.account().await?, Chosen::only(context.username()));
    let rows = projects::set_last_days(context.write, &account, chosen, last_day(context.form)?).await?.rows;
    let notice =
        rows.first().map(|row| format!("{}: {}.", row.name.as_ref().unwrap_or(&row.username), row.outcome));
    Ok(Outcome { notice, ..Outcome::default() })
}

const MEMBERS: Field = Field::new("members", "Who", Control::Lines);
const ALL_MEMBERS: Field = Field::new("all", "Everyone except the PI and the managers", Control::Flag);
const LIST: Field = Field::new("roster", "Or paste a list", Control::Lines)
    .hint("Put a username or an email address on each line, or paste columns from a spreadsheet.");

fn chosen(form: &Form) -> Result<Chosen> {
    let roster = form.filled(LIST.name).map(|_| Roster::read(form.as_typed(LIST.name), [None; 3]));
    Ok(Chosen {
        usernames: form.lines(&MEMBERS)?.unwrap_or_default(),
        roster: roster.transpose().map_err(|cause| Error::in_field(LIST.name, cause))?,
        all: form.is_on(&ALL_MEMBERS),
    })
}

pub(crate) static SET_MANY: Action = Action {
    label: "Set the last days",
    title: "Set or extend last days in {name}",
    about: "Someone whose last day has passed becomes a member again, with the role and the cap that they had.",
    endpoint: (Verb::Put, "/projects/{name}/last-days"),
    page: "/projects/{name}/last-days",
    fields: &[THROUGH, NO_END, MEMBERS.checkboxes(Options::ExtendableMembers), ALL_MEMBERS, LIST],
    confirmation: Confirmation::Preview,
    subject: subject!(listings::PROJECTS, ProjectRow),
    outcome_rows: Some(MemberChangeRow::TYPE),
    run: run!(set_many),
    ..BY_A_MANAGER
};

async fn set_many(context: ActionContext<'_>) -> Result<Outcome> {
    let (account, form) = (context.account().await?, context.form);
    let report = projects::set_last_days(context.write, &account, chosen(form)?, last_day(form)?).await?;
    let notice = format!("The last day is set for {}.", counted(signed(report.rows.len()), "member"));
    Ok(Outcome { table: Some(report.table()), notice: Some(notice), ..Outcome::default() })
}

pub(crate) static REMOVE_MANY: Action = Action {
    label: "Remove them",
    title: "Remove members from {name}",
    about: "They will no longer see the project, and their new jobs on it are refused. Their running jobs are still charged to it.",
    endpoint: (Verb::Post, "/projects/{name}/removals"),
    page: "/projects/{name}/remove-members",
    fields: &[MEMBERS.checkboxes(Options::OtherMembers), ALL_MEMBERS, LIST],
    run: run!(remove_many),
    ..SET_MANY
};

async fn remove_many(context: ActionContext<'_>) -> Result<Outcome> {
    let account = context.account().await?;
    let report = projects::remove_members(context.write, &account, chosen(context.form)?).await?;
    let notice =
        format!("You have removed {} from {}.", counted(signed(report.rows.len()), "member"), account.name);
    Ok(Outcome { table: Some(report.table()), notice: Some(notice), ..Outcome::default() })
}

const TERM_ENDS: Field = Field::new("term_ends", "Last day of the term", Control::Day)
    .hint("If you leave this empty, the term ends when the class's one-time allocations do.");

pub(crate) static SET_TERM: Action = Action {
    label: "Set the term",
    title: "The term of {name}",
    about: "The students leave after this day, unless they have a last day of their own. Students who have left already do not come back.",
    endpoint: (Verb::Put, "/projects/{name}/term"),
    page: "/projects/{name}/term",
    fields: &[TERM_ENDS],
    subject: subject!(listings::membership::JOINING, JoiningRow { term_ends }),
    run: run!(set_term),
    ..BY_A_MANAGER
};

async fn set_term(context: ActionContext<'_>) -> Result<Outcome> {
    let account = context.account().await?;
    projects::set_term(context.write, &account, context.form.given(&TERM_ENDS)?).await?;
    let notice = match directory::term(context.write, &account).await? {
        Some(term) => format!(
            "The students leave {} after {}, except any who have a last day of their own.",
            account.name,
            long_day(term.last_day)
        ),
        None => format!(
            "The students of {} have no last day, until the class has a one-time allocation.",
            account.name
        ),
    };
    Ok(Outcome { notice: Some(notice), ..Outcome::default() })
}
