//! A project's weekly limit, and the PI's answer to a member who has reached it.

use bursar_bank::reports::projects::BrakeRow;
use bursar_bank::workflows::brake;
use bursar_bank::{Result, directory};
use bursar_domain::access::Permission;

use super::{Action, ActionContext, DEFAULTS, Outcome, Requires, Verb, run, subject};
use crate::emails;
use crate::listings::alerts::BRAKE;
use crate::ui::form::{Control, Field, Options};

pub(super) static ALL: &[&Action] = &[&SET, &ANSWER];

const PERCENT: Field =
    Field::new("percent", "% of the funds that a member may use in seven days", Control::Integer(1, 100))
        .hint("Even spending uses about 8% of a quarter's funds in a week, or 2% of a year's. Leave this empty for no limit.");

pub(crate) static SET: Action = Action {
    label: "Save the limit",
    title: "Weekly limit of {name}",
    about: "A weekly limit stops a runaway. When a member's next job would take them past it, their jobs wait and you get an \
        email, from which you can let them go on. Running jobs count at their time limits, and are never stopped. The limit \
        does not apply to the PI and managers.",
    endpoint: (Verb::Put, "/projects/{name}/weekly-limit"),
    page: "/projects/{name}/weekly-limit",
    fields: &[PERCENT],
    requires: Requires::To(Permission::Manage),
    subject: subject!(BRAKE, BrakeRow { percent }),
    run: run!(set),
    ..DEFAULTS
};

async fn set(context: ActionContext<'_>) -> Result<Outcome> {
    let (account, percent) = (context.account().await?, context.form.given(&PERCENT)?);
    directory::projects::set_brake(context.write, &account, percent).await?;
    let notice = match percent {
        Some(percent) => {
            format!("A member can now use up to {percent}% of the funds in seven days without asking.")
        }
        None => format!("The project {} has no weekly limit now.", account.name),
    };
    Ok(Outcome { notice: Some(notice).filter(|_| !context.write.changes().is_empty()), ..Outcome::default() })
}

const MEMBER: Field =
    Field::new("member", "Member", Control::Name).menu("Choose a member", Options::Members).required();
pub(crate) const ANSWERS: [(&str, &str); 2] =
    [("go_on", "Let them go on for seven days"), ("keep", "Keep the limit")];
pub(crate) const CHOICE: Field = Field::new("answer", "Answer", Control::OneOf(&ANSWERS)).required();

pub(crate) static ANSWER: Action = Action {
    label: "Save the answer",
    title: "Let a member of {name} go past the weekly limit?",
    about: "Either answer stands for seven days, and you can change it meanwhile. The member gets an email.",
    done: "Your answer is saved, and the member gets an email.",
    endpoint: (Verb::Put, "/projects/{name}/weekly-limit/answers"),
    page: "/projects/{name}/weekly-limit/answer",
    fields: &[MEMBER, CHOICE],
    requires: Requires::To(Permission::Manage),
    keys: &["member"],
    run: run!(answer),
    ..DEFAULTS
};

async fn answer(context: ActionContext<'_>) -> Result<()> {
    let (write, form, account) = (&*context.write, context.form, context.account().await?);
    let may_go_on = form.text(CHOICE.name) == ANSWERS[0].0;
    brake::answer(write, &account, form.text(MEMBER.name), may_go_on, |braked| {
        emails::brake_answered(write.centre(), &context.portal.public_url, braked)
    })
    .await
}
