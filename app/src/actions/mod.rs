//! Everything that a person can change. Each action is described once, and from that come its page, its API call and
//! its part of the OpenAPI document.

pub(crate) mod access;
pub mod adoption;
pub mod alerts;
pub(crate) mod announcements;
pub mod billing;
pub(crate) mod brake;
pub mod budgets;
pub mod centres;
pub mod choices;
pub(crate) mod clusters;
pub mod committees;
pub(crate) mod departments;
pub(crate) mod filesystems;
pub mod fund_codes;
pub(crate) mod funding;
pub(crate) mod hardware;
pub(crate) mod imports;
pub mod joining;
pub(crate) mod last_days;
pub(crate) mod ldap;
pub(crate) mod members;
pub(crate) mod movements;
pub(crate) mod outcome_settings;
pub mod outcomes;
pub(crate) mod people;
pub mod prices;
pub(crate) mod projects;
pub mod pull_backs;
pub(crate) mod quotas;
pub(crate) mod rates;
pub(crate) mod recurring;
pub(crate) mod refilling;
pub mod requests;
pub(crate) mod research_grants;
pub(crate) mod reservations;
pub mod reviewing;
pub(crate) mod scheduler_accounts;
pub(crate) mod scheduling;
pub mod snapshots;
mod subject;
pub(crate) mod terms_of_use;
pub mod uploads;

use bursar_bank::books::ledger;
use bursar_bank::books::runs::ChargeChanges;
use bursar_bank::directory::accounts::{self, Account};
use bursar_bank::tables::RowType;
use bursar_bank::tables::table::Table;
use bursar_bank::workflows::billing::Notice;
use bursar_bank::workflows::outbox::Message;
use bursar_bank::workflows::preview::{self, Effect};
use bursar_bank::workflows::requests::{Notification, Request};
use bursar_bank::{Error, Person, Read, Result, Write, directory, workflows};
use bursar_domain::access::{Permission, Rights, Target};
use futures_util::future::BoxFuture;

use subject::subject;
pub use subject::{Subject, SubjectRow};

use crate::portal::Portal;
use crate::ui::form::{Field, Form};
use crate::ui::phrases::amounts;

pub fn all() -> impl Iterator<Item = &'static Action> {
    let groups = [
        centres::ALL,
        people::ALL,
        departments::ALL,
        projects::ALL,
        members::ALL,
        last_days::ALL,
        joining::ALL,
        terms_of_use::ALL,
        announcements::ALL,
        ldap::ALL,
        clusters::ALL,
        rates::ALL,
        funding::ALL,
        hardware::ALL,
        refilling::ALL,
        movements::ALL,
        access::ALL,
        committees::ALL,
        requests::ALL,
        reviewing::ALL,
        budgets::ALL,
        billing::ALL,
        prices::ALL,
        fund_codes::ALL,
        recurring::ALL,
        choices::ALL,
        alerts::ALL,
        brake::ALL,
        pull_backs::ALL,
        adoption::ALL,
        imports::ALL,
        scheduler_accounts::ALL,
        scheduling::ALL,
        reservations::ALL,
        filesystems::ALL,
        quotas::ALL,
        snapshots::ALL,
        outcomes::ALL,
        research_grants::ALL,
        outcome_settings::ALL,
    ];
    groups.into_iter().flatten().copied()
}

pub struct Action {
    /// The action's button has this text.
    pub label: &'static str,
    /// The action's page has this title. Like the two paths, it may have parameters in braces.
    pub title: &'static str,
    pub about: &'static str,
    /// The next page says this, unless the outcome has a notice of its own. It may name the path's parameters and the
    /// required fields in braces.
    pub(crate) done: &'static str,
    /// The API serves the action with this method, at this path below `/api/v1`.
    pub endpoint: (Verb, &'static str),
    /// The portal serves the action's page at this path below the centre.
    pub page: &'static str,
    pub fields: &'static [Field],
    pub confirmation: Confirmation,
    /// This decides who is offered the action. The use case checks permission again, and has the last word.
    requires: Requires,
    pub(crate) opens: OpensOn,
    /// A listing has a row for the thing that the path names, and that row fills in the form.
    pub subject: Option<Subject>,
    /// These fields pick the subject's row where the path does not. The row need not exist.
    pub(crate) keys: &'static [&'static str],
    /// The page's address may fill in these fields. If it gives any, they all replace the row's values.
    pub(crate) suggested: &'static [&'static str],
    /// The type of the rows in its outcome's table, if it has one.
    pub outcome_rows: Option<&'static RowType>,
    run: for<'a> fn(ActionContext<'a>) -> BoxFuture<'a, Result<Outcome>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Post,
    /// The call creates or replaces its subject.
    Put,
    /// The call changes only the fields that are given.
    Patch,
    Delete,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confirmation {
    None,
    /// The page shows a preview of what would change, and asks for confirmation.
    Preview,
    /// The page shows a preview, and the API call needs an idempotency key, because a repeat would move funds
    /// twice.
    PreviewAndKey,
}

#[derive(Clone, Copy)]
enum Requires {
    /// Anyone who is signed in may do it, because it concerns their own things.
    SignIn,
    /// The actor needs this permission on the account that the path calls `name`, or else on the centre.
    To(Permission),
    /// The actor needs this right over the request in the path.
    Right(fn(Rights) -> bool),
    /// The actor needs this permission on the account of the reservation in the path.
    ForReservation(Permission),
    /// The actor must be an officer above the department in the path.
    OfficeAbove,
    /// The actor must be an officer of the budget that the allocation in the path comes from.
    OfficeOfPart,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OpensOn {
    Form,
    /// The page opens on the preview, because its address gives all the input.
    Preview,
    /// The page opens on the preview if its address has all the keys, and otherwise on the form.
    PreviewIfKeyed,
    /// The page is written by hand, and calls the action.
    OwnPage,
}

struct ActionContext<'a> {
    write: &'a mut Write,
    /// The form also has the parameters of the path.
    form: &'a Form,
    portal: &'a Portal,
    intent: &'a Intent,
}

/// What a form is meant to do, for an action that can both add a row and change one.
pub(crate) enum Intent {
    /// The form comes from an API call, which creates or replaces the row.
    Put,
    Add,
    /// The form edits the row with these keys, for which its page was opened.
    Edit(Form),
}

/// What an action has to report, besides the changes that the write has recorded.
#[derive(Default)]
pub struct Outcome {
    /// These balances have changed. [`Action::execute`] fills them in.
    pub balances: Vec<Effect>,
    /// A page commits the action only if this table is the same as in the preview.
    pub table: Option<Table>,
    /// The preview shows how each account's charges change. Jobs that end meanwhile may add to it, so it need not be the
    /// same at the confirmation.
    pub(crate) charges: Option<Table>,
    /// If there is no table, this text must be the same as in the preview.
    pub(crate) terms: Option<String>,
    /// This is the key or number of what the action made, if Bursar chose it.
    pub id: Option<String>,
    pub warning: Option<String>,
    /// This token or link can be shown only now, because only its hash is stored.
    pub secret: Option<String>,
    /// The next page shows this notice instead of the action's own sentence.
    pub(crate) notice: Option<String>,
    /// The address to go to afterwards. With none, the browser goes back to where it came from.
    pub(crate) next: Option<String>,
}

/// An action takes from here whatever it does not set itself.
const DEFAULTS: Action = Action {
    label: "",
    title: "",
    about: "",
    done: "",
    endpoint: (Verb::Post, ""),
    page: "",
    fields: &[],
    confirmation: Confirmation::None,
    requires: Requires::To(Permission::Administer),
    opens: OpensOn::Form,
    subject: None,
    keys: &[],
    suggested: &[],
    outcome_rows: None,
    run: |_| Box::pin(async { Err(Error::internal("an action does nothing")) }),
};

/// `run!(function)` wraps an `async fn(ActionContext)` that returns `Result<Outcome>` or `Result<()>`.
macro_rules! run {
    ($function:expr) => {
        |context| Box::pin(async move { $function(context).await.map(Into::into) })
    };
}
use run;

impl From<()> for Outcome {
    fn from((): ()) -> Self {
        Self::default()
    }
}

impl Outcome {
    /// Returns each changed balance's label, its value before and its value after.
    pub(crate) fn balance_rows(&self) -> Vec<[String; 3]> {
        let figure = |effect: &Effect| {
            let [before, after] =
                [effect.before, effect.after].map(|amount| amounts(&[(effect.currency.clone(), amount)]));
            [effect.label(), before, after]
        };
        self.balances.iter().map(figure).collect()
    }

    fn charging(read: &Read, changes: &ChargeChanges) -> Self {
        Self {
            charges: Some(changes.by_account(read.calendar()).table()).filter(|table| !table.rows.is_empty()),
            ..Self::default()
        }
    }

    fn leading_to(page: impl ToString) -> Self {
        Self { next: Some(page.to_string()), ..Self::default() }
    }
}

impl Action {
    pub async fn is_open_to(&self, read: &Read, form: &Form) -> Result<bool> {
        let may = async |permission, name: Option<&str>| {
            let target = match name {
                Some(name) => Target::Account(accounts::find(read, name).await?.id),
                None => Target::Centre,
            };
            Ok(read.actor().may(permission, target))
        };
        let name = form.filled("name");
        match (self.requires, form.filled("key")) {
            (Requires::SignIn, _) => Ok(read.person().is_some()),
            (Requires::To(permission), _) => {
                may(permission, name.filter(|_| self.page.contains("{name}"))).await
            }
            (Requires::Right(has), _) => {
                Ok(has(workflows::requests::find(read, form.text("request")).await?.rights))
            }
            (Requires::ForReservation(permission), _) => match form.filled("reservation") {
                Some(number) => {
                    may(permission, Some(&workflows::reservations::find(read, number).await?.account)).await
                }
                // A page asks this for all of its rows at once.
                None => may(permission, name).await,
            },
            (Requires::OfficeAbove, _) => match name {
                Some(name) => {
                    directory::departments::may_appoint(read, &accounts::find(read, name).await?).await
                }
                None => may(Permission::Administer, None).await,
            },
            (Requires::OfficeOfPart, Some(key)) => workflows::budgets::may_change(read, key).await,
            // A department's page asks this for all of its parts at once.
            (Requires::OfficeOfPart, None) => may(Permission::Subdivide, name).await,
        }
    }

    /// Executes the action. The form must have passed [`Self::find_subject`] and its check. The caller
    /// decides whether to commit.
    pub async fn execute(&self, portal: &Portal, write: &mut Write, form: &Form) -> Result<Outcome> {
        self.execute_with(&Intent::Put, portal, write, form).await
    }

    pub(crate) async fn execute_with(
        &self,
        intent: &Intent,
        portal: &Portal,
        write: &mut Write,
        form: &Form,
    ) -> Result<Outcome> {
        ledger::watch(write).await?;
        let outcome = (self.run)(ActionContext { write: &mut *write, form, portal, intent }).await?;
        let mut columns = outcome.table.iter().flat_map(|table| &table.columns);
        debug_assert!(
            columns.all(|column| self.outcome_rows.is_some_and(|row| row.has(&column.key))),
            "{}",
            self.title
        );
        Ok(Outcome { balances: preview::effects(write).await?, ..outcome })
    }
}

impl ActionContext<'_> {
    /// Makes sure that adding never replaces a row, and that editing never adds one. `stored` has the keys of
    /// the rows, and `taken` is the error for a key that is in use. Returns the key of the row that is being
    /// edited, which the caller must replace.
    fn edited_key<K: PartialEq>(
        &self,
        key_of: impl Fn(&Form) -> Result<K>,
        stored: &[K],
        field: &Field,
        taken: &str,
    ) -> Result<Option<K>> {
        let former = match self.intent {
            Intent::Put => return Ok(None),
            Intent::Add => None,
            Intent::Edit(keys) => {
                Some(key_of(keys).ok().filter(|key| stored.contains(key)).ok_or_else(|| {
                    Error::Conflict(
                        "what you are editing has been changed or removed since. Go back to the list, \
                        and open it again"
                            .into(),
                    )
                })?)
            }
        };
        let wanted = key_of(self.form)?;
        match former.as_ref() != Some(&wanted) && stored.contains(&wanted) {
            true => Err(Error::in_field(field.name, taken)),
            false => Ok(former),
        }
    }

    /// Returns the main account of the project in the path.
    async fn account(&self) -> Result<Account> {
        accounts::main_of(self.write, self.form.text("name")).await
    }

    /// Returns the account that a field names.
    async fn account_in(&self, field: &Field) -> Result<Option<Account>> {
        match self.form.filled(field.name) {
            Some(name) => accounts::find(self.write, name)
                .await
                .map(Some)
                .map_err(|error| error.about_field(field.name)),
            None => Ok(None),
        }
    }

    /// Returns the project's account that a field names, or else the account in the path.
    async fn own_account_in(&self, field: &Field) -> Result<Account> {
        let in_path = accounts::find(self.write, self.form.text("name")).await?;
        let own = accounts::with_siblings(self.write, &in_path).await?;
        match self.account_in(field).await? {
            Some(named) if !own.contains(&named) => Err(Error::in_field(
                field.name,
                format!("this is not one of the accounts of {}", own[0].name),
            )),
            named => Ok(named.unwrap_or(in_path)),
        }
    }

    async fn request(&self) -> Result<Request> {
        workflows::requests::find(self.write, self.form.text("request")).await
    }

    /// Returns a function that writes the email about a request.
    fn request_emails(&self) -> impl Fn(&Notification<'_>) -> Message + Sync + use<> {
        let (centre, public_url) = (self.write.centre().clone(), self.portal.public_url.clone());
        move |notification| crate::emails::about_requests(&centre, &public_url, notification)
    }

    /// Returns a function that writes the emails about invoices and approvals.
    fn billing_emails(&self) -> impl Fn(&Person, &Notice<'_>) -> Message + Sync + use<> {
        let (centre, public_url) = (self.write.centre().clone(), self.portal.public_url.clone());
        move |to, notice| crate::emails::about_billing(&centre, &public_url, to, notice)
    }

    fn username(&self) -> &str {
        self.form.text("username")
    }
}

/// Refuses to add something that exists already. `found` is the result of looking for it.
fn refuse_existing<T>(field: &Field, name: impl std::fmt::Display, found: Result<T>) -> Result<()> {
    match found {
        Ok(_) => {
            Err(Error::in_field(field.name, format!("the name {name} is in use already; choose another")))
        }
        Err(Error::NotFound(_)) => Ok(()),
        Err(error) => Err(error),
    }
}
