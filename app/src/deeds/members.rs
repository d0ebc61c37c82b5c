//! What a PI or manager decides: members, their default accounts and their caps.

use bursar_bank::accounts::Account;
use bursar_bank::projects::{self, Division, Enrolment, Roster};
use bursar_bank::{Error, Result, centres, people};
use bursar_domain::access::{Action, Role};
use bursar_domain::admission::caps::Limit;
use bursar_domain::{Currency, Name};

use super::funding::CURRENCY;
use super::{Care, Deed, Doing, Done, Intent, Needs, USUAL, Verb, run};
use crate::form::{Control, Field, Options};
use crate::{letters, listings};

pub(super) static ALL: &[&Deed] = &[&ENROL, &SET_ROLE, &MAKE_DEFAULT, &REMOVE, &CAP, &DIVIDE, &REMOVE_CAP];

const BY_A_MANAGER: Deed =
    Deed { needs: Needs::To(Action::Manage), subject: Some(&listings::MEMBERS), ..USUAL };

const ROSTER: Field = Field::new("roster", "People", Control::Lines)
    .hint("One on each line: a username, a mail address or both, and perhaps a name. Columns pasted from a spreadsheet work too.")
    .required();
const USERNAME_COLUMN: Field =
    Field::new("username_column", "Column of usernames", Control::Among(Options::RosterColumns))
        .hint("A heading of the list, or (none) to take usernames from the email addresses.");
const NAME_COLUMN: Field =
    Field::new("name_column", "Column of names", Control::Among(Options::RosterColumns));
const EMAIL_COLUMN: Field =
    Field::new("email_column", "Column of email addresses", Control::Among(Options::RosterColumns));
const ROLE: Field = Field::new(
    "role",
    "Role",
    Control::OneOf(&[("member", "Member"), ("manager", "Manager: also manages members and caps")]),
);
const AS_DEFAULT: Field = Field::new("make_default", "Make this their default account", Control::Flag)
    .hint("It then pays for their jobs that name none.");
const INVITE: Field = Field::new("invite", "Mail them an invitation", Control::Flag)
    .hint("Those who have an address and no provider get one, if there is a mail server.")
    .initially("true");

pub static ENROL: Deed = Deed {
    label: "Add members",
    title: "Add members to {name}",
    about: "They can run jobs on it at once. Nobody is removed, so a changed roster can be pasted again.",
    call: (Verb::Post, "/projects/{name}/members"),
    page: "/projects/{name}/add-members",
    fields: &[ROSTER, USERNAME_COLUMN, NAME_COLUMN, EMAIL_COLUMN, ROLE, AS_DEFAULT, INVITE],
    care: Care::Reviewed,
    subject: Some(&listings::PROJECTS),
    run: run!(enrol),
    ..BY_A_MANAGER
};

async fn enrol(doing: Doing<'_>) -> Result<Done> {
    let (account, form) = (doing.account().await?, doing.form);
    let wishes = [USERNAME_COLUMN, NAME_COLUMN, EMAIL_COLUMN].map(|field| form.filled(field.name));
    let roster = Roster::read(form.as_typed(ROSTER.name), wishes)
        .map_err(|cause| Error::in_field(ROSTER.name, cause))?;
    let advice = if matches!(doing.intent, Intent::Put) {
        ""
    } else {
        " To read other columns, choose \"Change it\"."
    };
    let warning = (!roster.remarks.is_empty()).then(|| roster.remarks.join(" ") + advice);
    let enrolment = Enrolment {
        roster,
        role: form.given(&ROLE)?.unwrap_or(Role::Member),
        is_default: form.is_on(&AS_DEFAULT),
        invitation: letters::invitation(doing.portal, doing.write, Some(&account))
            .filter(|_| form.is_on(&INVITE)),
    };
    let table = projects::enrol(doing.write, &account, enrolment).await?;
    let notice = format!("Everyone on the list ({}) is now a member of {}.", table.rows.len(), account.name);
    Ok(Done { table: Some(table), notice: Some(notice), warning, ..Done::default() })
}

pub static SET_ROLE: Deed = Deed {
    label: "Change the role",
    title: "The role of {username} in {name}",
    call: (Verb::Patch, "/projects/{name}/members/{username}"),
    page: "/projects/{name}/members/{username}/role",
    fields: &[ROLE.required()],
    run: run!(set_role),
    ..BY_A_MANAGER
};

async fn set_role(doing: Doing<'_>) -> Result<()> {
    projects::set_role(doing.write, &doing.account().await?, doing.username(), doing.form.needed(&ROLE)?)
        .await
}

pub static MAKE_DEFAULT: Deed = Deed {
    label: "Make it their default",
    title: "Make {name} the default account of {username}",
    about: "It pays for their jobs that name no account, also those that have run and wait for one.",
    call: (Verb::Post, "/projects/{name}/members/{username}/default"),
    page: "/projects/{name}/members/{username}/default",
    run: run!(make_default),
    ..BY_A_MANAGER
};

async fn make_default(doing: Doing<'_>) -> Result<()> {
    people::set_default_account(doing.write, doing.username(), Some(&doing.account().await?)).await
}

pub static REMOVE: Deed = Deed {
    label: "Remove the member",
    title: "Remove {username} from {name}",
    about: "They lose sight of it at once, and new jobs of theirs are refused. Those that are running are still charged.",
    call: (Verb::Delete, "/projects/{name}/members/{username}"),
    page: "/projects/{name}/members/{username}/remove",
    run: run!(remove),
    ..BY_A_MANAGER
};

async fn remove(doing: Doing<'_>) -> Result<()> {
    projects::remove_member(doing.write, &doing.account().await?, doing.username()).await
}

const MEMBER: Field = Field::new("member", "Who", Control::Among(Options::Members))
    .hint("A member's own cap takes the place of that for everyone.");
const AMOUNT: Field = Field::new("amount", "Amount", Control::Amount)
    .hint("Such as 5,000 or 5k. A cap at what they have spent stops their next job.");
const PERCENT: Field = Field::new("percent", "Or a percentage of the funds", Control::Whole(0, 100));
const EXEMPT: Field = Field::new("exempt", "Or let this member spend with no cap", Control::Flag).hint(
    "The cap for everyone then does not hold for them. In the API, giving no amount or percentage does the same.",
);
const PERIODS: [(&str, &str); 3] =
    [("allocation", "In all, while the funds last"), ("quarter", "Each quarter"), ("month", "Each month")];
const PER: Field = Field::new("per", "Counted", Control::OneOf(&PERIODS));

pub static CAP: Deed = Deed {
    label: "Set the cap",
    title: "Cap spending in {name}",
    about: "A cap bounds what one member is charged and has held. It sets nothing aside, and stops no job that is running.",
    call: (Verb::Put, "/projects/{name}/caps"),
    page: "/projects/{name}/cap",
    fields: &[MEMBER, AMOUNT, PERCENT, EXEMPT, CURRENCY, PER],
    subject: Some(&listings::CAPS),
    keys: &["member", "currency"],
    suggested: &["amount", "percent", "per"],
    run: run!(cap),
    ..BY_A_MANAGER
};

async fn cap(doing: Doing<'_>) -> Result<()> {
    let (account, form) = (doing.account().await?, doing.form);
    let limit = match (form.given(&AMOUNT)?, form.given(&PERCENT)?) {
        (Some(_), Some(_)) => {
            return Err(Error::in_field(PERCENT.name, "give an amount or a percentage, not both"));
        }
        (amount, percent) => amount.map(Limit::Amount).or(percent.map(Limit::Percent)),
    };
    let refusal = match (limit, form.is_on(&EXEMPT)) {
        (Some(_), true) => {
            Some((EXEMPT, "a member with no cap has no amount or percentage; clear one or the other"))
        }
        (None, true) if form.filled(MEMBER.name).is_none() => {
            Some((MEMBER, "choose the member who is to have no cap"))
        }
        (None, false) if !matches!(doing.intent, Intent::Put) => Some((
            AMOUNT,
            "enter an amount or a percentage. To remove a cap, choose Remove in the list of caps",
        )),
        _ => None,
    };
    if let Some((field, cause)) = refusal {
        return Err(Error::in_field(field.name, cause));
    }
    let currency = centres::currency(doing.write, form.filled(CURRENCY.name)).await?;
    make_way(&doing, &account, &currency).await?;
    projects::set_cap(
        doing.write,
        &account,
        form.filled(MEMBER.name),
        currency,
        limit,
        form.given(&PER)?.unwrap_or_default(),
    )
    .await
}

/// A cap's page opens on one member and currency, with their cap if they have one. Choosing others must not replace a
/// cap that was not shown, and moves the cap if the page was opened from its row.
async fn make_way(doing: &Doing<'_>, account: &Account, currency: &Currency) -> Result<()> {
    let (write, member) = (&*doing.write, doing.form.filled(MEMBER.name));
    let [shown, code] = match doing.intent {
        Intent::Put => return Ok(()),
        Intent::Add => [None; 2],
        Intent::Edit(keys) => [MEMBER, CURRENCY].map(|field| keys.filled(field.name)),
    };
    let shown_currency = centres::currency(write, code).await?;
    if shown.map(Name::key_of) == member.map(Name::key_of) && shown_currency == *currency {
        Ok(())
    } else if projects::has_cap(write, account, member, currency).await? {
        let taken = format!(
            "there is a cap in {currency} for them already. Choose Change beside it in the list of caps"
        );
        Err(Error::in_field(MEMBER.name, taken))
    } else if code.is_some() {
        projects::remove_cap(write, account, shown, shown_currency).await
    } else {
        Ok(())
    }
}

const TOTAL: Field = Field::new("total", "An amount to divide evenly", Control::Amount);
const SHARES: Field = Field::new("shares", "Or a share for each", Control::Lines).hint(
    "On each line a username, and an amount or a percentage. Columns pasted from a spreadsheet work too.",
);

pub static DIVIDE: Deed = Deed {
    label: "Set the caps",
    title: "Divide {name} among its members",
    about: "Each gets a cap. Caps set nothing aside, so they may add up to more than the funds.",
    call: (Verb::Put, "/projects/{name}/division"),
    page: "/projects/{name}/divide",
    fields: &[TOTAL, SHARES, CURRENCY, PER],
    care: Care::Reviewed,
    subject: Some(&listings::PROJECTS),
    run: run!(divide),
    ..BY_A_MANAGER
};

async fn divide(doing: Doing<'_>) -> Result<Done> {
    let (account, form) = (doing.account().await?, doing.form);
    let division = match (form.given(&TOTAL)?, form.sheet(&SHARES)?) {
        (Some(total), None) => Division::Evenly(total),
        (None, Some(sheet)) => Division::Listed(sheet),
        _ => return Err(Error::in_field(TOTAL.name, "give either an amount to divide or a share for each")),
    };
    let per = form.given(&PER)?.unwrap_or_default();
    let table = projects::divide(doing.write, &account, division, doing.currency().await?, per).await?;
    Ok(Done { table: Some(table), notice: Some("The caps are set.".into()), ..Done::default() })
}

pub static REMOVE_CAP: Deed = Deed {
    label: "Remove the cap",
    title: "Remove a cap in {name}",
    about: "A member who loses their own cap falls under that for everyone, if there is one.",
    call: (Verb::Delete, "/projects/{name}/caps"),
    page: "/projects/{name}/remove-cap",
    fields: &[MEMBER.hint(""), CURRENCY],
    subject: Some(&listings::CAPS),
    keys: &["member", "currency"],
    run: run!(remove_cap),
    ..BY_A_MANAGER
};

async fn remove_cap(doing: Doing<'_>) -> Result<()> {
    let currency = centres::currency(doing.write, doing.form.filled(CURRENCY.name)).await?;
    projects::remove_cap(doing.write, &doing.account().await?, doing.form.filled(MEMBER.name), currency).await
}
