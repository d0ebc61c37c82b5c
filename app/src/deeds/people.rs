//! Adding people, changing them, and seeing them off.

use bursar_bank::people::{self, Declaration};
use bursar_bank::{Result, credentials, projects, providers};

use super::{Care, Deed, Doing, Done, Needs, USUAL, Verb, run};
use crate::form::{Control, Field, Form, Options};
use crate::pages::admin::PERSON;
use crate::{letters, listings};

pub(super) static ALL: &[&Deed] = &[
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

/// What deeds about one person say.
const OF_A_PERSON: Deed = Deed { subject: Some(&listings::PEOPLE), ..USUAL };

const USERNAME: Field =
    Field::new("username", "Username", Control::Name).hint("As the cluster knows them.").required();
const NAME: Field = Field::new("full_name", "Name", Control::Line);
const EMAIL: Field =
    Field::new("email", "Mail address", Control::Email).hint("Whoever reads it can sign in as them.");
const ADMIN: Field =
    Field::new("admin", "Admin", Control::Flag).hint("They may see and do everything in the centre.");

pub static ADD: Deed = Deed {
    label: "Add a person",
    title: "Add a person",
    about: "To add many at once, paste them into a project's members.",
    call: (Verb::Post, "/people"),
    page: "/admin/new-person",
    fields: &[USERNAME, NAME, EMAIL, ADMIN],
    run: run!(add),
    ..USUAL
};

async fn add(doing: Doing<'_>) -> Result<Done> {
    people::add(doing.write, declaration(doing.form)?).await?;
    set_admin(&doing).await.map(|()| Done::leading_to(PERSON.path, doing.username()))
}

fn declaration(form: &Form) -> Result<Declaration> {
    let (full_name, email) = (form.edited(&NAME)?, form.edited(&EMAIL)?);
    Ok(Declaration { username: form.needed(&USERNAME)?, full_name, email, stays_to_review: false })
}

pub static EDIT: Deed = Deed {
    label: "Save the details",
    title: "Details of {username}",
    about: "Saving an address that a PI gave confirms it.",
    call: (Verb::Patch, "/people/{username}"),
    page: "/admin/people/{username}/edit",
    fields: &[NAME, EMAIL, ADMIN],
    run: run!(edit),
    ..OF_A_PERSON
};

async fn edit(doing: Doing<'_>) -> Result<()> {
    people::declare(doing.write, declaration(doing.form)?).await?;
    set_admin(&doing).await
}

async fn set_admin(doing: &Doing<'_>) -> Result<()> {
    let Some(is_admin) = doing.form.given(&ADMIN)? else { return Ok(()) };
    people::set_admin(doing.write, doing.username(), is_admin)
        .await
        .map_err(|error| error.about_field(ADMIN.name))
}

const PROJECT: Field =
    Field::new("project", "Project", Control::Name).hint("Only those that it gave. Leave it empty for all.");

pub static CONFIRM_ALL: Deed = Deed {
    label: "Confirm addresses",
    title: "Confirm the addresses that PIs gave",
    about: "An address signs its reader in. Until you confirm one from a PI, its person sees only that PI's project.",
    call: (Verb::Post, "/address-confirmations"),
    page: "/admin/confirm-addresses",
    fields: &[PROJECT],
    care: Care::Reviewed,
    run: run!(confirm_all),
    ..USUAL
};

async fn confirm_all(doing: Doing<'_>) -> Result<Done> {
    let table = people::confirm_addresses(doing.write, doing.account_in(&PROJECT).await?.as_ref()).await?;
    Ok(Done { table: Some(table), ..Done::default() })
}

pub static INVITE: Deed = Deed {
    label: "Invite",
    title: "Invite {username}",
    about: "The link lasts seven days, and replaces any that they have not used. It signs them in, or connects their account at a \
            provider. It is mailed; with no address or no mail server it is shown to you, to pass on.",
    call: (Verb::Post, "/people/{username}/invitations"),
    page: "/admin/people/{username}/invite",
    run: run!(invite),
    ..OF_A_PERSON
};

async fn invite(doing: Doing<'_>) -> Result<Done> {
    let secret = credentials::invite(
        doing.write,
        doing.username(),
        letters::invitation(doing.portal, doing.write, None),
    )
    .await?;
    let link = secret.map(|secret| doing.portal.public_url.sign_in_link(&doing.write.centre().slug, &secret));
    Ok(Done { secret: link, ..Done::default() })
}

const DEFAULT: Field =
    Field::new("default_account", "Default account", Control::Among(Options::TheirAccounts));

pub static DEFAULT_ACCOUNT: Deed = Deed {
    label: "Set the default account",
    title: "Default account of {username}",
    about: "It pays for jobs that name no account, also those that have run and wait for one.",
    call: (Verb::Put, "/people/{username}/default-account"),
    page: "/people/{username}/default-account",
    fields: &[DEFAULT],
    needs: Needs::SignIn,
    run: run!(default_account),
    ..OF_A_PERSON
};

async fn default_account(doing: Doing<'_>) -> Result<()> {
    people::set_default_account(doing.write, doing.username(), doing.account_in(&DEFAULT).await?.as_ref())
        .await
}

const DEPARTMENT: Field =
    Field::new("department", "Department", Control::Among(Options::Departments)).required();

pub static PERSONAL_ACCOUNT: Deed = Deed {
    label: "Give a personal account",
    title: "A personal account for {username}",
    about: "It is named after them, and a department's officer can fund it.",
    call: (Verb::Put, "/people/{username}/personal-account"),
    page: "/admin/people/{username}/personal-account",
    fields: &[DEPARTMENT],
    run: run!(personal_account),
    ..OF_A_PERSON
};

async fn personal_account(Doing { write, form, .. }: Doing<'_>) -> Result<()> {
    projects::declare(
        write,
        projects::Declaration::personal(&form.needed(&USERNAME)?, form.needed(&DEPARTMENT)?),
    )
    .await
}

pub static SIGN_OUT: Deed = Deed {
    label: "Sign out everywhere",
    title: "Sign {username} out everywhere",
    about: "It ends every session and unused link at once. Tokens stay until they are revoked.",
    call: (Verb::Delete, "/people/{username}/sessions"),
    page: "/people/{username}/sign-out",
    needs: Needs::SignIn,
    run: run!(sign_out),
    ..OF_A_PERSON
};

async fn sign_out(doing: Doing<'_>) -> Result<()> {
    people::sign_out_everywhere(doing.write, doing.username()).await
}

pub static DISCONNECT: Deed = Deed {
    label: "Disconnect providers",
    title: "Disconnect {username} from all providers",
    about: "Their sessions and tokens end, and their next sign-in through a provider is a first one again.",
    call: (Verb::Delete, "/people/{username}/identities"),
    page: "/admin/people/{username}/disconnect",
    run: run!(disconnect),
    ..OF_A_PERSON
};

async fn disconnect(doing: Doing<'_>) -> Result<()> {
    providers::disconnect(doing.write, doing.username()).await
}

const INTO: Field = Field::new("into", "Username to keep", Control::Name).required();

pub static MERGE: Deed = Deed {
    label: "Merge",
    title: "Merge {username} into another person",
    about: "The other gets their jobs and roles, and the details that they lack. Both usernames then mean that person, in logs and \
            to schedulers. It cannot be undone.",
    call: (Verb::Post, "/people/{username}/merge"),
    page: "/admin/people/{username}/merge",
    fields: &[INTO],
    care: Care::Reviewed,
    run: run!(merge),
    ..OF_A_PERSON
};

async fn merge(doing: Doing<'_>) -> Result<Done> {
    let into = doing.form.text(INTO.name);
    let gains = people::merge(doing.write, doing.username(), into).await?;
    Ok(Done { terms: Some(gains), ..Done::leading_to(PERSON.path, into) })
}

pub static REMOVE: Deed = Deed {
    label: "Remove",
    title: "Remove {username} from the centre",
    about: "Their roles, sessions and tokens end at once, and new jobs of theirs are refused. Their past jobs stay. A PI keeps that name, \
            with no power, until the project is given another.",
    call: (Verb::Delete, "/people/{username}"),
    page: "/admin/people/{username}/remove",
    run: run!(remove),
    ..OF_A_PERSON
};

async fn remove(doing: Doing<'_>) -> Result<()> {
    people::set_removed(doing.write, doing.username(), true).await
}

pub static RESTORE: Deed = Deed {
    label: "Restore",
    title: "Restore {username}",
    about: "They can sign in again. Of their roles, only that of a PI who has not been replaced comes back.",
    call: (Verb::Post, "/people/{username}/restore"),
    page: "/admin/people/{username}/restore",
    run: run!(restore),
    ..OF_A_PERSON
};

async fn restore(doing: Doing<'_>) -> Result<()> {
    people::set_removed(doing.write, doing.username(), false).await
}

const IS_A_WORD: Field = Field::new("username_is_a_word", "Their username is also an ordinary word", Control::Flag)
    .hint("It is then left as it is in text that may be about someone else. Bursar notices by itself when a project or another person shares it.");

pub static ANONYMISE: Deed = Deed {
    label: "Anonymise",
    title: "Anonymise {username}",
    about: "Their username, name, address, mail and job names are erased, also from the audit trail and from typed reasons. Their \
            usage stays under a pseudonym, and so do their jobs in any log that is imported later. Invoices that have been issued \
            stay as they are. It cannot be undone.",
    call: (Verb::Post, "/people/{username}/anonymise"),
    page: "/admin/people/{username}/anonymise",
    fields: &[IS_A_WORD],
    care: Care::Reviewed,
    run: run!(anonymise),
    ..OF_A_PERSON
};

async fn anonymise(doing: Doing<'_>) -> Result<Done> {
    let people::Anonymised { pseudonym, reasons, titles } =
        people::anonymise(doing.write, doing.username(), doing.form.is_on(&IS_A_WORD)).await?;
    let warning = format!(
        "The titles of these projects seem to name them, and stay until you edit them: {}.",
        titles.join(", ")
    );
    Ok(Done {
        table: Some(reasons).filter(|reasons| !reasons.rows.is_empty()),
        warning: Some(warning).filter(|_| !titles.is_empty()),
        ..Done::leading_to(PERSON.path, &pseudonym)
    })
}
