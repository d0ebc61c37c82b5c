//! What a PI or manager decides: members, their default accounts and their caps.

use bursar_bank::directory::accounts::Account;
use bursar_bank::directory::{self, currencies};
use bursar_bank::reports::projects::{CapRow, MemberRow, ProjectRow};
use bursar_bank::tables::Row;
use bursar_bank::workflows::people;
use bursar_bank::workflows::projects::{self, Chosen, Division, Enrolment, EnrolmentRow, NewCapRow, Roster};
use bursar_bank::{Error, Result};
use bursar_domain::access::{Permission, Role};
use bursar_domain::admission::caps::Limit;
use bursar_domain::{Currency, Name};

use super::funding::CURRENCY;
use super::last_days::{THROUGH, last_day};
use super::{Action, ActionContext, Confirmation, DEFAULTS, Intent, Outcome, Requires, Verb, run, subject};
use crate::routes::{CapPath, below_centre};
use crate::ui::form::{Control, Field, Options};
use crate::ui::phrases;
use crate::{emails, listings};

pub(super) static ALL: &[&Action] =
    &[&ENROL, &INVITE_AGAIN, &SET_ROLE, &MAKE_DEFAULT, &REMOVE, &CAP, &DIVIDE, &REMOVE_CAP];

pub(super) const BY_A_MANAGER: Action = Action {
    requires: Requires::To(Permission::Manage),
    subject: subject!(listings::MEMBERS, MemberRow { username, role }),
    ..DEFAULTS
};

pub(crate) const ROSTER: Field = Field::new("roster", "People", Control::Lines)
    .hint(
        "Put one person on each line: their username, their email address or both, and their name if you \
        like. You can also paste columns from a spreadsheet.",
    )
    .required();
const USERNAME_COLUMN: Field =
    Field::new("username_column", "Column of usernames", Control::Lookup(Options::RosterColumns)).hint(
        "If your list has a header row, you can say which column to read. Choose None to take \
            usernames from the email addresses.",
    );
const NAME_COLUMN: Field =
    Field::new("name_column", "Column of names", Control::Lookup(Options::RosterColumns));
const EMAIL_COLUMN: Field =
    Field::new("email_column", "Column of email addresses", Control::Lookup(Options::RosterColumns));
const ROLE: Field = Field::new(
    "role",
    "Role",
    Control::OneOf(&[("member", "Member"), ("manager", "Manager: also manages members and caps")]),
);
const AS_DEFAULT: Field = Field::new("make_default", "Make this their default account", Control::Flag)
    .hint("This project then pays for the jobs that they submit without --account.");
pub(crate) const INVITE: Field = Field::new("invite", "Email them an invitation", Control::Flag)
    .hint(
        "New members get one if you give their email address, unless they already sign in with their \
        institution's account.",
    )
    .initially("true");

pub(crate) static ENROL: Action = Action {
    label: "Add members",
    title: "Add members to {name}",
    about: "New members can run jobs on the project at once. Nobody is removed, so you can paste a longer \
        list again later.",
    endpoint: (Verb::Post, "/projects/{name}/members"),
    page: "/projects/{name}/add-members",
    fields: &[ROSTER, USERNAME_COLUMN, NAME_COLUMN, EMAIL_COLUMN, ROLE, THROUGH, AS_DEFAULT, INVITE],
    confirmation: Confirmation::Preview,
    subject: subject!(listings::PROJECTS, ProjectRow),
    outcome_rows: Some(EnrolmentRow::TYPE),
    run: run!(enrol),
    ..BY_A_MANAGER
};

async fn enrol(context: ActionContext<'_>) -> Result<Outcome> {
    let (account, form) = (context.account().await?, context.form);
    let wishes = [USERNAME_COLUMN, NAME_COLUMN, EMAIL_COLUMN].map(|field| form.filled(field.name));
    let roster = Roster::read(form.as_typed(ROSTER.name), wishes)
        .map_err(|cause| Error::in_field(ROSTER.name, cause))?;
    let advice = if matches!(context.intent, Intent::Put) {
        ""
    } else {
        " To read other columns, choose \"Go back and change\"."
    };
    let warning = (!roster.remarks.is_empty()).then(|| roster.remarks.join(" ") + advice);
    let enrolment = Enrolment {
        roster,
        role: form.given(&ROLE)?.unwrap_or(Role::Member),
        is_default: form.is_on(&AS_DEFAULT),
        last_day: last_day(form)?,
        invitation: emails::invitation(context.portal, context.write, Some(&account))
            .filter(|_| form.is_on(&INVITE)),
    };
    let report = projects::enrol(context.write, &account, enrolment).await?;
    let mut notice = match &report.rows[..] {
        [only] => {
            format!("{} is now a member of {}.", only.name.as_ref().unwrap_or(&only.username), account.name)
        }
        all => format!("The {} people on the list are now members of {}.", all.len(), account.name),
    };
    let mut members = directory::projects::members(context.write, &account).await?;
    members.retain(|member| {
        member.awaits_confirmation && report.rows.iter().any(|row| row.username == member.username)
    });
    if !members.is_empty() {
        let usernames: Vec<&str> = members.iter().map(|member| member.username.as_str()).collect();
        notice += &format!(
            " Another PI gave the address of {}. They can run jobs now, but cannot open this project's pages until one \
            of the centre's admins confirms it.",
            usernames.join(", ")
        );
    }
    Ok(Outcome { table: Some(report.table()), notice: Some(notice), warning, ..Outcome::default() })
}

pub(crate) static INVITE_AGAIN: Action = Action {
    label: "Send the invitation",
    title: "Send {username} a new invitation",
    about: "They get an email with a link that signs them in. The link works once, within seven days.",
    done: "Bursar will email {username} a new invitation.",
    endpoint: (Verb::Post, "/projects/{name}/members/{username}/invitations"),
    page: "/projects/{name}/members/{username}/invite",
    run: run!(invite_again),
    ..BY_A_MANAGER
};

async fn invite_again(context: ActionContext<'_>) -> Result<()> {
    let account = context.account().await?;
    let compose = emails::invitation(context.portal, context.write, Some(&account)).ok_or_else(|| {
        Error::Conflict("the centre has no mail server, so Bursar cannot send email. Ask an admin for a sign-in link to pass on".into())
    })?;
    projects::invite_again(context.write, &account, context.username(), compose).await
}

pub(crate) static SET_ROLE: Action = Action {
    label: "Change the role",
    title: "The role of {username} in {name}",
    done: "{username} is now a {role} of {name}.",
    endpoint: (Verb::Patch, "/projects/{name}/members/{username}"),
    page: "/projects/{name}/members/{username}/role",
    fields: &[ROLE.required()],
    run: run!(set_role),
    ..BY_A_MANAGER
};

async fn set_role(context: ActionContext<'_>) -> Result<()> {
    projects::set_role(
        context.write,
        &context.account().await?,
        context.username(),
        context.form.needed(&ROLE)?,
    )
    .await
}

pub(crate) static MAKE_DEFAULT: Action = Action {
    label: "Make it their default account",
    title: "Make {name} the default account of {username}",
    about: "This project will pay for the jobs that they submit without --account, including any that have \
        already run and have no account.",
    done: "Jobs that {username} submits without --account are now charged to {name}.",
    endpoint: (Verb::Post, "/projects/{name}/members/{username}/default"),
    page: "/projects/{name}/members/{username}/default",
    run: run!(make_default),
    ..BY_A_MANAGER
};

async fn make_default(context: ActionContext<'_>) -> Result<()> {
    people::set_default_account(context.write, context.username(), Some(&context.account().await?)).await
}

pub(crate) static REMOVE: Action = Action {
    label: "Remove the member",
    title: "Remove {username} from {name}",
    about: "They will no longer see the project, and their new jobs on it are refused. Their running jobs \
        are still charged to it.",
    done: "{username} is no longer a member of {name}.",
    endpoint: (Verb::Delete, "/projects/{name}/members/{username}"),
    page: "/projects/{name}/members/{username}/remove",
    run: run!(remove),
    ..BY_A_MANAGER
};

async fn remove(context: ActionContext<'_>) -> Result<()> {
    projects::remove_members(context.write, &context.account().await?, Chosen::only(context.username()))
        .await
        .map(drop)
}

const MEMBER: Field = Field::new("member", "Who", Control::Lookup(Options::Members))
    .hint("A member's own cap replaces the cap for everyone.");
const AMOUNT: Field = Field::new("amount", "Amount", Control::Amount).hint(
    "Such as 5,000 or 5k. The cap includes what they have used already, so a cap at that amount stops \
        their next job.",
);
const PERCENT: Field = Field::new("percent", "Or a percentage of the funds", Control::Integer(0, 100));
const EXEMPT: Field = Field::new("exempt", "Or let this member spend with no cap", Control::Flag)
    .hint("The cap for everyone then does not apply to them.");
const PERIODS: [(&str, &str); 3] = [
    ("allocation", "In total, until the allocation ends"),
    ("quarter", "Each quarter"),
    ("month", "Each month"),
];
const PER: Field = Field::new("per", "The cap applies", Control::OneOf(&PERIODS));

pub(crate) static CAP: Action = Action {
    label: "Set the cap",
    title: "Cap spending in {name}",
    about: "A cap limits how much one member can use, counting the funds reserved for their running jobs. It \
        does not set funds aside for them, and it does not stop a running job.",
    endpoint: (Verb::Put, "/projects/{name}/caps"),
    page: below_centre(CapPath::PATH),
    fields: &[MEMBER, AMOUNT, PERCENT, EXEMPT, CURRENCY, PER],
    subject: subject!(listings::CAPS, CapRow { member, amount, percent, currency, per }),
    keys: &["member", "currency"],
    suggested: &["amount", "percent", "per"],
    run: run!(cap),
    ..BY_A_MANAGER
};

async fn cap(context: ActionContext<'_>) -> Result<Outcome> {
    let (account, form) = (context.account().await?, context.form);
    let limit = match (form.given(&AMOUNT)?, form.given(&PERCENT)?) {
        (Some(_), Some(_)) => {
            return Err(Error::in_field(
                PERCENT.name,
                "a cap is an amount or a percentage; clear one of the two",
            ));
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
        (None, false) if !matches!(context.intent, Intent::Put) => Some((
            AMOUNT,
            "enter an amount or a percentage. To remove a cap, choose Remove in the list of caps",
        )),
        _ => None,
    };
    if let Some((field, cause)) = refusal {
        return Err(Error::in_field(field.name, cause));
    }
    let currency = currencies::currency(context.write, form.filled(CURRENCY.name)).await?;
    clear_edited_cap(&context, &account, &currency).await?;
    let (member, per) = (form.filled(MEMBER.name), form.given(&PER)?.unwrap_or_default());
    directory::projects::set_cap(context.write, &account, member, currency.clone(), limit, per).await?;
    let members = directory::projects::members(context.write, &account).await?;
    let named = members.iter().find(|each| member.map(Name::key_of) == Some(Name::key_of(&each.username)));
    let who = match (named, member) {
        (Some(member), _) => member.display_name(),
        (None, Some(former_username)) => former_username,
        (None, None) if account.is_class => "Each student with no cap of their own",
        (None, None) => "Each member with no cap of their own",
    };
    let notice = match limit {
        Some(limit) => format!("{who} can now use up to {}.", phrases::cap(limit, &currency, per)),
        None => format!("{who} can now use the funds of {} with no cap.", account.name),
    };
    Ok(Outcome { notice: Some(notice).filter(|_| !context.write.changes().is_empty()), ..Outcome::default() })
}

/// A cap's page opens on one member and currency, with their cap if they have one. Choosing others must not replace a
/// cap that was not shown. Choosing another currency changes the member's cap, but choosing another member leaves it.
async fn clear_edited_cap(context: &ActionContext<'_>, account: &Account, currency: &Currency) -> Result<()> {
    let (write, member) = (&*context.write, context.form.filled(MEMBER.name));
    let [shown, code] = match context.intent {
        Intent::Put => return Ok(()),
        Intent::Add => [None; 2],
        Intent::Edit(keys) => [MEMBER, CURRENCY].map(|field| keys.filled(field.name)),
    };
    let shown_currency = currencies::currency(write, code).await?;
    let is_same_member = shown.map(Name::key_of) == member.map(Name::key_of);
    if is_same_member && shown_currency == *currency {
        Ok(())
    } else if directory::projects::has_cap(write, account, member, currency).await? {
        let taken = format!(
            "there is a cap in {currency} for them already. Choose Change beside it in the list of caps"
        );
        Err(Error::in_field(MEMBER.name, taken))
    } else if is_same_member && code.is_some() {
        directory::projects::remove_cap(write, account, shown, shown_currency).await
    } else {
        Ok(())
    }
}

const TOTAL: Field = Field::new("total", "Amount to divide evenly", Control::Amount);
const SHARES: Field = Field::new("shares", "Or an amount for each member", Control::Lines).hint(
    "Put a username on each line, and then an amount or a percentage. You can also paste columns from \
        a spreadsheet.",
);

pub(crate) static DIVIDE: Action = Action {
    label: "Set the caps",
    title: "Divide {name} among its members",
    about: "Each member gets a cap; in a class, each student does. Caps do not set funds aside, so they can \
        add up to more than the project has.",
    endpoint: (Verb::Put, "/projects/{name}/division"),
    page: "/projects/{name}/divide",
    fields: &[TOTAL, SHARES, CURRENCY, PER],
    confirmation: Confirmation::Preview,
    subject: subject!(listings::PROJECTS, ProjectRow),
    outcome_rows: Some(NewCapRow::TYPE),
    run: run!(divide),
    ..BY_A_MANAGER
};

async fn divide(context: ActionContext<'_>) -> Result<Outcome> {
    let (account, form) = (context.account().await?, context.form);
    let division = match (form.given(&TOTAL)?, form.sheet(&SHARES)?) {
        (Some(total), None) => Division::Evenly(total),
        (None, Some(sheet)) => Division::Listed(sheet),
        _ => {
            return Err(Error::in_field(
                TOTAL.name,
                "give either an amount to divide or an amount for each member",
            ));
        }
    };
    let per = form.given(&PER)?.unwrap_or_default();
    let report = projects::divide(context.write, &account, division, context.currency().await?, per).await?;
    Ok(Outcome {
        table: Some(report.table()),
        notice: Some("The caps are set.".into()),
        ..Outcome::default()
    })
}

pub(crate) static REMOVE_CAP: Action = Action {
    label: "Remove the cap",
    title: "Remove a cap in {name}",
    about: "If you remove a member's own cap, the cap for everyone applies to them, if there is one.",
    done: "The cap is removed.",
    endpoint: (Verb::Delete, "/projects/{name}/caps"),
    page: "/projects/{name}/remove-cap",
    fields: &[MEMBER.hint(""), CURRENCY],
    subject: subject!(listings::CAPS, CapRow { member, currency }),
    keys: &["member", "currency"],
    run: run!(remove_cap),
    ..BY_A_MANAGER
};

async fn remove_cap(context: ActionContext<'_>) -> Result<()> {
    let currency = currencies::currency(context.write, context.form.filled(CURRENCY.name)).await?;
    directory::projects::remove_cap(
        context.write,
        &context.account().await?,
        context.form.filled(MEMBER.name),
        currency,
    )
    .await
}
