//! Handing a scheduler's own accounts over to Bursar, and back.

use bursar_bank::Result;
use bursar_bank::directory::clusters::{self, scheduler_accounts};

use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Verb, run};

pub(super) static ALL: &[&Action] = &[&ADOPT, &ADOPT_ALL, &GIVE_BACK, &DETACH];

pub(crate) static ADOPT: Action = Action {
    label: "Adopt the account",
    title: "Adopt the account {scheduler_account} on {cluster}",
    about: "Bursar then sets the account's members, limits and shares in the scheduler. In enforce mode, it removes users \
        who are not members of the project.",
    done: "Bursar now manages the account {scheduler_account} on {cluster}.",
    endpoint: (Verb::Post, "/clusters/{cluster}/accounts/{scheduler_account}/adopt"),
    page: "/admin/clusters/{cluster}/accounts/{scheduler_account}/adopt",
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    run: run!(adopt),
    ..DEFAULTS
};

async fn adopt(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    let cluster = clusters::find(write, form.text("cluster")).await?;
    scheduler_accounts::adopt(write, &cluster, &[form.text("scheduler_account").parse()?]).await
}

pub(crate) static ADOPT_ALL: Action = Action {
    label: "Adopt all the accounts",
    title: "Adopt all the projects' accounts on {cluster}",
    about: "Bursar then sets the members, limits and shares of these accounts in the scheduler. In enforce mode, it removes \
        users who are not members of the project. This leaves out the accounts that have a project's former name, and \
        those that you have stopped managing.",
    done: "The accounts on {cluster} are adopted, except any that have a former name or that you have stopped managing.",
    endpoint: (Verb::Post, "/clusters/{cluster}/adopt-accounts"),
    page: "/admin/clusters/{cluster}/adopt-accounts",
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    run: run!(adopt_all),
    ..DEFAULTS
};

async fn adopt_all(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    scheduler_accounts::adopt_all(write, &clusters::find(write, form.text("cluster")).await?).await
}

pub(crate) static GIVE_BACK: Action = Action {
    label: "Stop managing the account",
    title: "Stop managing the account {scheduler_account} on {cluster}",
    about: "Bursar no longer checks the account's jobs, and releases any that it holds. The members and limits that it has \
        set stay in the scheduler until you change them there. Its jobs are still charged to the project.",
    done: "Bursar no longer manages the account {scheduler_account} on {cluster}.",
    endpoint: (Verb::Post, "/clusters/{cluster}/accounts/{scheduler_account}/give-back"),
    page: "/admin/clusters/{cluster}/accounts/{scheduler_account}/give-back",
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    run: run!(give_back),
    ..DEFAULTS
};

async fn give_back(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    let cluster = clusters::find(write, form.text("cluster")).await?;
    scheduler_accounts::give_back(write, &cluster, form.text("scheduler_account")).await
}

pub(crate) static DETACH: Action = Action {
    label: "Detach the account",
    title: "Detach the account {scheduler_account} from the project",
    about: "A project once had this name, so the jobs of the scheduler's account are charged to it. Jobs that end from now \
        on, also those that are running, are recorded on an imported account of their own, on every cluster. Jobs that \
        are charged already stay with the project, unless a later import replaces them. Links and scripts that use the \
        former name no longer lead to the project.",
    done: "The jobs of {scheduler_account} are no longer charged to the project.",
    endpoint: (Verb::Post, "/clusters/{cluster}/accounts/{scheduler_account}/detach"),
    page: "/admin/clusters/{cluster}/accounts/{scheduler_account}/detach",
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    run: run!(detach),
    ..DEFAULTS
};

async fn detach(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    let cluster = clusters::find(write, form.text("cluster")).await?;
    scheduler_accounts::detach(write, &cluster, form.text("scheduler_account")).await
}
