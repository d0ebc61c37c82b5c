//! Asking to join a project, answering that, and a class's join link.

use bursar_bank::reports::joining::{JoinRequestRow, JoiningRow};
use bursar_bank::workflows::joining::{self, Answer, News};
use bursar_bank::workflows::outbox::Message;
use bursar_bank::{Person, Result};

use super::last_days::{THROUGH, last_day};
use super::members::BY_A_MANAGER;
use super::{Action, ActionContext, DEFAULTS, OpensOn, Outcome, Requires, Verb, run, subject};
use crate::listings::membership::{JOIN_REQUESTS, JOINING};
use crate::routes::{ClassLinkPath, JoinPath, ProjectPath, below_centre};
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Action] =
    &[&ASK, &WITHDRAW, &APPROVE, &DECLINE, &SET_LISTED, &MAKE_LINK, &END_LINK, &JOIN_CLASS];

impl ActionContext<'_> {
    fn joining_emails(&self) -> impl Fn(&Person, &News<'_>) -> Message + Send + Sync {
        |to, news| crate::emails::about_joining(self.write.centre(), &self.portal.public_url, to, news)
    }
}

const REASON: Field = Field::new("reason", "Why do you want to join?", Control::Prose)
    .hint("A sentence is enough, such as who your supervisor is or what you will work on.")
    .required();

pub static ASK: Action = Action {
    label: "Ask to join",
    title: "Ask to join {project}",
    about: "The project's PI gets an email with your name, username, email address and reason.",
    done: "You have asked to join {project}. You will get an email when the PI has answered.",
    endpoint: (Verb::Put, "/me/join-requests/{project}"),
    page: "/join-requests/{project}/ask",
    fields: &[REASON],
    requires: Requires::SignIn,
    run: run!(ask),
    ..DEFAULTS
};

async fn ask(context: ActionContext<'_>) -> Result<Outcome> {
    let form = context.form;
    joining::ask(context.write, form.text("project"), form.text(REASON.name), context.joining_emails())
        .await?;
    Ok(Outcome::leading_to(JoinPath::new(&context.write.centre().slug)))
}

pub(crate) static WITHDRAW: Action = Action {
    label: "Withdraw the request",
    title: "Withdraw your request to join {project}",
    done: "Your request to join {project} is withdrawn.",
    endpoint: (Verb::Delete, "/me/join-requests/{project}"),
    page: "/join-requests/{project}/withdraw",
    requires: Requires::SignIn,
    run: run!(withdraw),
    ..DEFAULTS
};

async fn withdraw(context: ActionContext<'_>) -> Result<()> {
    joining::withdraw(context.write, context.form.text("project")).await
}

pub(crate) const NOTE: Field =
    Field::new("note", "A note to them", Control::Prose).hint("Optional. It goes into their email.");

pub(crate) static APPROVE: Action = Action {
    label: "Approve",
    title: "Let {username} join {name}",
    about: "They can run jobs on the project at once.",
    done: "{username} is now a member of {name}.",
    endpoint: (Verb::Post, "/projects/{name}/join-requests/{username}/approval"),
    page: "/projects/{name}/join-requests/{username}/approve",
    fields: &[THROUGH, NOTE],
    subject: subject!(JOIN_REQUESTS, JoinRequestRow { username }),
    run: run!(|context| answer(context, true)),
    ..BY_A_MANAGER
};

pub(crate) static DECLINE: Action = Action {
    label: "Decline",
    title: "Decline the request of {username} to join {name}",
    about: "They can ask again after a week.",
    done: "You have declined the request of {username}.",
    endpoint: (Verb::Post, "/projects/{name}/join-requests/{username}/refusal"),
    page: "/projects/{name}/join-requests/{username}/decline",
    fields: &[NOTE],
    run: run!(|context| answer(context, false)),
    ..APPROVE
};

async fn answer(context: ActionContext<'_>, is_approved: bool) -> Result<()> {
    let answer = if is_approved { Answer::Approve(last_day(context.form)?) } else { Answer::Decline };
    let (account, note) = (context.account().await?, context.form.filled(NOTE.name));
    joining::answer(context.write, &account, context.username(), answer, note, context.joining_emails()).await
}

const OF_A_PROJECT: Action = Action { subject: subject!(JOINING, JoiningRow { listed }), ..BY_A_MANAGER };

const LISTED: Field = Field::new("listed", "People can find this project and ask to join it", Control::Flag)
    .hint("Anyone who can sign in sees its name and its PI, and nothing else.")
    .required();

pub(crate) static SET_LISTED: Action = Action {
    label: "Save",
    title: "List or unlist {name}",
    done: "The listing of {name} is changed.",
    endpoint: (Verb::Put, "/projects/{name}/listing"),
    page: "/projects/{name}/listing",
    fields: &[LISTED],
    run: run!(set_listed),
    ..OF_A_PROJECT
};

async fn set_listed(context: ActionContext<'_>) -> Result<Outcome> {
    let (account, is_listed) = (context.account().await?, context.form.is_on(&LISTED));
    joining::set_listed(context.write, &account, is_listed).await?;
    let notice = format!(
        "People {} find {} and ask to join it.",
        if is_listed { "can" } else { "cannot" },
        account.name
    );
    Ok(Outcome { notice: Some(notice), ..Outcome::default() })
}

pub static MAKE_LINK: Action = Action {
    label: "Make the link",
    title: "Make a join link for {name}",
    about: "Anyone who has the link and can sign in becomes a student of the class, with no approval. Any earlier link stops working.",
    done: "The join link is under Joining and leaving, below. Give it to your students.",
    endpoint: (Verb::Post, "/projects/{name}/join-link"),
    page: "/projects/{name}/join-link",
    run: run!(|context| set_link(context, true)),
    ..OF_A_PROJECT
};

pub(crate) static END_LINK: Action = Action {
    label: "Turn the link off",
    title: "Turn off the join link of {name}",
    about: "Those who have joined with it stay.",
    done: "The join link no longer works.",
    endpoint: (Verb::Delete, "/projects/{name}/join-link"),
    page: "/projects/{name}/end-join-link",
    run: run!(|context| set_link(context, false)),
    ..OF_A_PROJECT
};

async fn set_link(context: ActionContext<'_>, is_on: bool) -> Result<()> {
    joining::set_class_link(context.write, &context.account().await?, is_on).await
}

pub(crate) static JOIN_CLASS: Action = Action {
    label: "Join the class",
    title: "Join a class with its link",
    endpoint: (Verb::Post, "/me/classes/{secret}"),
    page: below_centre(ClassLinkPath::PATH),
    requires: Requires::SignIn,
    opens: OpensOn::OwnPage,
    run: run!(join_class),
    ..DEFAULTS
};

async fn join_class(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let name = joining::join_by_link(write, form.text("secret")).await?.name;
    Ok(Outcome {
        notice: Some(format!("You are a member of {name}. Submit jobs with --account={name}.")),
        next: Some(ProjectPath::new(&write.centre().slug, &name).to_string()),
        id: Some(name),
        ..Outcome::default()
    })
}
