//! Adding people, changing them, and seeing them off.

use bursar_bank::reports::people::PersonRow;
use bursar_bank::tables::Row;
use bursar_bank::upkeep::anonymise::RewordingRow;
use bursar_bank::upkeep::{anonymise, merge};
use bursar_bank::workflows::people::{self, AddressRow, Declaration};
use bursar_bank::workflows::{projects, sign_in};
use bursar_bank::{Result, directory};

use super::{Action, ActionContext, Confirmation, DEFAULTS, Outcome, Requires, Verb, run, subject};
use crate::routes::AdminPersonPath;
use crate::ui::form::{Control, Field, Form, Options};
use crate::{emails, listings};

pub(super) static ALL: &[&Action] = &[
    &ADD,
    &EDIT,
    &CONFIRM_ALL,
    &INVITE,
    &DEFAULT_ACCOUNT,
    &PERSONAL_ACCOUNT,
    &SIGN_OUT,
    &DISCONNECT,
    &MERGE,
    &REMOVE,
    &RESTORE,
    &ANONYMISE,
];

/// The actions on one person share these settings.
const OF_A_PERSON: Action = Action {
    subject: subject!(listings::PEOPLE, PersonRow { username, full_name, email, admin, default_account }),
    ..DEFAULTS
};

const USERNAME: Field =
    Field::new("username", "Username", Control::Name).hint("Their username on the cluster.").required();
const NAME: Field = Field::new("full_name", "Name", Control::Line);
const EMAIL: Field = Field::new("email", "Email address", Control::Email)
    .hint("Sign-in links go to this address, so anyone who can read its email can sign in as this person.");
const ADMIN: Field =
    Field::new("admin", "Admin", Control::Flag).hint("An admin can see and change everything in the centre.");

pub(crate) static ADD: Action = Action {
    label: "Add a person",
    title: "Add a person",
    about: "To add many people at once, open a project's People tab and choose Add members.",
    done: "{username} is added to the centre.",
    endpoint: (Verb::Post, "/people"),
    page: "/admin/new-person",
    fields: &[USERNAME, NAME, EMAIL, ADMIN],
    run: run!(add),
    ..DEFAULTS
};

async fn add(context: ActionContext<'_>) -> Result<Outcome> {
    people::add(context.write, declaration(context.form)?).await?;
    set_admin(&context)
        .await
        .map(|()| Outcome::leading_to(AdminPersonPath::new(&context.write.centre().slug, context.username())))
}

fn declaration(form: &Form) -> Result<Declaration> {
    let (full_name, email) = (form.edited(&NAME)?, form.edited(&EMAIL)?);
    Ok(Declaration { username: form.needed(&USERNAME)?, full_name, email, stays_unconfirmed: false })
}

pub(crate) static EDIT: Action = Action {
    label: "Save the details",
    title: "Details of {username}",
    about: "If a PI gave this person's email address, saving this form confirms it.",
    done: "The details of {username} are saved.",
    endpoint: (Verb::Patch, "/people/{username}"),
    page: "/admin/people/{username}/edit",
    fields: &[NAME, EMAIL, ADMIN],
    run: run!(edit),
    ..OF_A_PERSON
};

async fn edit(context: ActionContext<'_>) -> Result<()> {
    people::declare(context.write, declaration(context.form)?).await?;
    set_admin(&context).await
}

async fn set_admin(context: &ActionContext<'_>) -> Result<()> {
    let Some(is_admin) = context.form.given(&ADMIN)? else { return Ok(()) };
    directory::people::set_admin(context.write, context.username(), is_admin)
        .await
        .map_err(|error| error.about_field(ADMIN.name))
}

const PROJECT: Field = Field::new("project", "Project", Control::Name)
    .menu("All projects", Options::Projects)
    .hint("Choose a project to confirm only the addresses that its PI gave.");

pub(crate) static CONFIRM_ALL: Action = Action {
    label: "Confirm addresses",
    title: "Confirm the addresses that PIs gave",
    about: "Sign-in links go to a person's email address, so a wrong address could let a stranger in. Until \
        you confirm an address that a PI gave, that person can open only that PI's project.",
    done: "The addresses are confirmed.",
    endpoint: (Verb::Post, "/address-confirmations"),
    page: "/admin/confirm-addresses",
    fields: &[PROJECT],
    confirmation: Confirmation::Preview,
    outcome_rows: Some(AddressRow::TYPE),
    run: run!(confirm_all),
    ..DEFAULTS
};

async fn confirm_all(context: ActionContext<'_>) -> Result<Outcome> {
    let report =
        people::confirm_addresses(context.write, context.account_in(&PROJECT).await?.as_ref()).await?;
    Ok(Outcome { table: Some(report.table()), ..Outcome::default() })
}

pub(crate) static INVITE: Action = Action {
    label: "Send the invitation",
    title: "Invite {username}",
    about: "The invitation is a link that signs them in. It works once, within seven days, and replaces any \
        earlier link. It is emailed to them. If they have no address or there is no mail server, you are \
        shown the link to pass on.",
    done: "An invitation is on its way to {username}.",
    endpoint: (Verb::Post, "/people/{username}/invitations"),
    page: "/admin/people/{username}/invite",
    run: run!(invite),
    ..OF_A_PERSON
};

async fn invite(context: ActionContext<'_>) -> Result<Outcome> {
    let secret = sign_in::invite(
        context.write,
        context.username(),
        emails::invitation(context.portal, context.write, None),
    )
    .await?;
    let link =
        secret.map(|secret| context.portal.public_url.sign_in_link(&context.write.centre().slug, &secret));
    Ok(Outcome { secret: link, ..Outcome::default() })
}

const DEFAULT: Field =
    Field::new("default_account", "Default account", Control::Lookup(Options::TheirAccounts));

pub(crate) static DEFAULT_ACCOUNT: Action = Action {
    label: "Set the default account",
    title: "Default account of {username}",
    about: "The default account pays for jobs that are submitted without --account, including any that have \
        already run and have no account.",
    done: "The default account of {username} is saved.",
    endpoint: (Verb::Put, "/people/{username}/default-account"),
    page: "/people/{username}/default-account",
    fields: &[DEFAULT],
    requires: Requires::SignIn,
    run: run!(default_account),
    ..OF_A_PERSON
};

async fn default_account(context: ActionContext<'_>) -> Result<()> {
    people::set_default_account(
        context.write,
        context.username(),
        context.account_in(&DEFAULT).await?.as_ref(),
    )
    .await
}

const DEPARTMENT: Field =
    Field::new("department", "Department", Control::Lookup(Options::Departments)).required();

pub(crate) static PERSONAL_ACCOUNT: Action = Action {
    label: "Give a personal account",
    title: "A personal account for {username}",
    about: "A personal account is named after the person, and only they can use it. A budget officer of the \
        department can fund it.",
    done: "{username} now has a personal account in {department}.",
    endpoint: (Verb::Put, "/people/{username}/personal-account"),
    page: "/admin/people/{username}/personal-account",
    fields: &[DEPARTMENT],
    run: run!(personal_account),
    ..OF_A_PERSON
};

async fn personal_account(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<()> {
    projects::declare(
        write,
        projects::Declaration::personal(&form.needed(&USERNAME)?, form.needed(&DEPARTMENT)?),
    )
    .await
}

pub(crate) static SIGN_OUT: Action = Action {
    label: "Sign out everywhere",
    title: "Sign {username} out everywhere",
    about: "Every browser is signed out at once, and unused sign-in links stop working. Tokens keep working \
        until they are revoked.",
    done: "{username} is signed out everywhere.",
    endpoint: (Verb::Delete, "/people/{username}/sessions"),
    page: "/people/{username}/sign-out",
    requires: Requires::SignIn,
    run: run!(sign_out),
    ..OF_A_PERSON
};

async fn sign_out(context: ActionContext<'_>) -> Result<()> {
    sign_in::sign_out_everywhere(context.write, context.username()).await
}

pub(crate) static DISCONNECT: Action = Action {
    label: "Disconnect providers",
    title: "Disconnect {username} from all providers",
    about: "They are signed out and their tokens are revoked. At their next sign-in through a provider, \
        Bursar matches them to a person afresh.",
    done: "{username} is disconnected from all identity providers.",
    endpoint: (Verb::Delete, "/people/{username}/identities"),
    page: "/admin/people/{username}/disconnect",
    run: run!(disconnect),
    ..OF_A_PERSON
};

async fn disconnect(context: ActionContext<'_>) -> Result<()> {
    people::disconnect(context.write, context.username()).await
}

const INTO: Field =
    Field::new("into", "Username to keep", Control::Name).suggesting(Options::People).required();

pub(crate) static MERGE: Action = Action {
    label: "Merge",
    title: "Merge {username} into another person",
    about: "Use this when one person has two usernames. The username that you keep gets the jobs and roles \
        of both, and any name or address that it lacks. Jobs under the old username are still counted \
        for this person. Merging cannot be undone.",
    done: "The two people are merged. Jobs under the old username are still counted for this person.",
    endpoint: (Verb::Post, "/people/{username}/merge"),
    page: "/admin/people/{username}/merge",
    fields: &[INTO],
    confirmation: Confirmation::Preview,
    run: run!(merge),
    ..OF_A_PERSON
};

async fn merge(context: ActionContext<'_>) -> Result<Outcome> {
    let into = context.form.text(INTO.name);
    let gains = merge::merge(context.write, context.username(), into).await?;
    Ok(Outcome {
        terms: Some(gains),
        ..Outcome::leading_to(AdminPersonPath::new(&context.write.centre().slug, into))
    })
}

pub(crate) static REMOVE: Action = Action {
    label: "Remove",
    title: "Remove {username} from the centre",
    about: "They lose their roles, are signed out, and their tokens and new jobs are refused. Their past \
        jobs are kept. If they are a PI, they stay listed as the PI, with no access, until you name \
        another. After this you can also anonymise them.",
    done: "{username} is removed from the centre.",
    endpoint: (Verb::Delete, "/people/{username}"),
    page: "/admin/people/{username}/remove",
    run: run!(remove),
    ..OF_A_PERSON
};

async fn remove(context: ActionContext<'_>) -> Result<()> {
    bursar_bank::workflows::people::set_removed(context.write, context.username(), true).await
}

pub(crate) static RESTORE: Action = Action {
    label: "Restore",
    title: "Restore {username}",
    about: "They will be able to sign in again. They are the PI again of any project that has no new PI, but \
        their other roles do not come back.",
    done: "{username} can sign in again.",
    endpoint: (Verb::Post, "/people/{username}/restore"),
    page: "/admin/people/{username}/restore",
    run: run!(restore),
    ..OF_A_PERSON
};

async fn restore(context: ActionContext<'_>) -> Result<()> {
    bursar_bank::workflows::people::set_removed(context.write, context.username(), false).await
}

const IS_A_WORD: Field =
    Field::new("username_is_a_word", "Their username is also an ordinary word", Control::Flag).hint(
        "Tick this for a username like “may” or “test”. The word is then kept in text that may be \
            about something else. Bursar notices by itself if a project or another person has the same \
            name.",
    );

pub(crate) static ANONYMISE: Action = Action {
    label: "Anonymise",
    title: "Anonymise {username}",
    about: "Their username, name, email address, emails and job names are erased, also from the audit trail \
        and from reasons that people typed. Their usage is kept under a pseudonym, which later imports \
        use too. Invoices that are already issued do not change. Anonymising cannot be undone.",
    done: "The person is anonymised, and now has the pseudonym below.",
    endpoint: (Verb::Post, "/people/{username}/anonymise"),
    page: "/admin/people/{username}/anonymise",
    fields: &[IS_A_WORD],
    confirmation: Confirmation::Preview,
    outcome_rows: Some(RewordingRow::TYPE),
    run: run!(anonymise),
    ..OF_A_PERSON
};

async fn anonymise(context: ActionContext<'_>) -> Result<Outcome> {
    let anonymise::Anonymised { pseudonym, reasons, titles } =
        anonymise::anonymise(context.write, context.username(), context.form.is_on(&IS_A_WORD)).await?;
    let warning = format!(
        "The titles of these projects seem to name this person, and are kept until you edit them: {}.",
        titles.join(", ")
    );
    Ok(Outcome {
        table: Some(reasons.table()).filter(|reasons| !reasons.rows.is_empty()),
        warning: Some(warning).filter(|_| !titles.is_empty()),
        ..Outcome::leading_to(AdminPersonPath::new(&context.write.centre().slug, pseudonym))
    })
}
