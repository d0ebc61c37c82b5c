//! Everything that a person can change. Each deed is described once, and from that come its page, its API call and
//! its part of the OpenAPI document.

pub(crate) mod access;
pub(crate) mod adoption;
pub mod alerts;
pub mod billing;
pub mod budgets;
pub mod centres;
pub mod choices;
pub(crate) mod clusters;
pub mod committees;
pub(crate) mod departments;
pub(crate) mod funding;
pub(crate) mod imports;
pub mod judging;
pub(crate) mod members;
pub(crate) mod movements;
pub(crate) mod people;
pub(crate) mod projects;
pub mod requests;
pub(crate) mod reservations;
pub(crate) mod scheduling;

use bursar_bank::accounts::{self, Account};
use bursar_bank::outbox::Letter;
use bursar_bank::paging::Window;
use bursar_bank::preview::{self, Effect};
use bursar_bank::requests::{News, Request};
use bursar_bank::table::Table;
use bursar_bank::{Error, Read, Result, Write};
use bursar_domain::Name;
use bursar_domain::access::{Action, Rights, Target};
use futures_util::future::BoxFuture;

use crate::Portal;
use crate::address::placeholders;
use crate::form::{Field, Form};
use crate::listings::Listing;
use crate::phrases::amounts;
use crate::table::Row;

pub fn all() -> impl Iterator<Item = &'static Deed> {
    let groups = [
        centres::ALL,
        people::ALL,
        departments::ALL,
        projects::ALL,
        members::ALL,
        clusters::ALL,
        funding::ALL,
        movements::ALL,
        access::ALL,
        committees::ALL,
        requests::ALL,
        judging::ALL,
        budgets::ALL,
        billing::ALL,
        choices::ALL,
        alerts::ALL,
        adoption::ALL,
        imports::ALL,
        scheduling::ALL,
        reservations::ALL,
    ];
    groups.into_iter().flatten().copied()
}

pub struct Deed {
    /// On its button.
    pub label: &'static str,
    /// Of its page. Like the two paths, it may have the parameters of the path in braces.
    pub title: &'static str,
    pub about: &'static str,
    /// Below `/api/v1`.
    pub call: (Verb, &'static str),
    /// Below the centre.
    pub page: &'static str,
    pub fields: &'static [Field],
    pub care: Care,
    /// Its use case has the last word.
    needs: Needs,
    pub(crate) opens: OpensOn,
    /// Has a row for what the path names, which fills the form in.
    pub subject: Option<&'static Listing>,
    /// Fields that pick the row instead. There need not be one.
    pub(crate) keys: &'static [&'static str],
    /// Fields that its page's address may fill in, all together, in place of the row's.
    pub(crate) suggested: &'static [&'static str],
    run: for<'a> fn(Doing<'a>) -> BoxFuture<'a, Result<Done>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Post,
    /// Creates or replaces.
    Put,
    /// Changes the fields that are given.
    Patch,
    Delete,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Care {
    None,
    /// Its page shows what would change, and asks.
    Reviewed,
    /// Doing it twice would move funds twice, so its call needs an idempotency key too.
    Once,
}

#[derive(Clone, Copy)]
enum Needs {
    /// It is about the actor's own things.
    SignIn,
    /// On the account that the path calls `name`, or else on the centre.
    To(Action),
    /// Over the request in the path.
    Right(fn(Rights) -> bool),
    /// On the account of the reservation in the path.
    ForReservation(Action),
    /// To be an officer above the department in the path.
    OfficeAbove,
    /// To be an officer of the budget that the allocation in the path is a part of.
    OfficeOfPart,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OpensOn {
    Form,
    /// Its address has all that it needs.
    Review,
    /// That page is written by hand, and calls the deed.
    OwnPage,
}

struct Doing<'a> {
    write: &'a mut Write,
    /// With the parameters of the path.
    form: &'a Form,
    portal: &'a Portal,
    intent: &'a Intent,
}

/// What a form is meant to do, for a deed that can both add a row and change one.
pub(crate) enum Intent {
    /// It is a call, which creates or replaces.
    Put,
    Add,
    /// With the keys of the row that its page was opened for.
    Edit(Form),
}

/// What there is to tell besides the changes that the write has recorded.
#[derive(Default)]
pub struct Done {
    /// Every balance that has changed. [`Deed::carry_out`] fills them in.
    pub balances: Vec<Effect>,
    /// A page carries the deed out only if this is as it was when it was reviewed.
    pub table: Option<Table>,
    /// Without a table, the page holds the deed to this text in the same way.
    pub(crate) terms: Option<String>,
    /// The key or number of what it made, where Bursar chose that.
    pub id: Option<String>,
    pub warning: Option<String>,
    /// A token or link, which can be shown only now.
    pub secret: Option<String>,
    /// For the next page, in place of the changes.
    pub(crate) notice: Option<String>,
    /// Below the centre: where to go on to, if not back.
    pub(crate) next: Option<String>,
}

/// What most deeds say.
const USUAL: Deed = Deed {
    label: "",
    title: "",
    about: "",
    call: (Verb::Post, ""),
    page: "",
    fields: &[],
    care: Care::None,
    needs: Needs::To(Action::Administer),
    opens: OpensOn::Form,
    subject: None,
    keys: &[],
    suggested: &[],
    run: |_| Box::pin(async { Err(Error::internal("a deed does nothing")) }),
};

/// `run!(function)` for an `async fn(Doing) -> Result<Done>`, or for one that has nothing to tell.
macro_rules! run {
    ($function:expr) => {
        |doing| Box::pin(async move { $function(doing).await.map(Into::into) })
    };
}
use run;

impl From<()> for Done {
    fn from((): ()) -> Self {
        Self::default()
    }
}

impl Done {
    /// Each balance's label, what it was and what it becomes.
    pub(crate) fn figures(&self) -> Vec<[String; 3]> {
        let figure = |effect: &Effect| {
            let [before, after] =
                [effect.before, effect.after].map(|amount| amounts(&[(effect.currency.clone(), amount)]));
            [effect.label(), before, after]
        };
        self.balances.iter().map(figure).collect()
    }

    fn leading_to(page: &str, name: &str) -> Self {
        Self { next: Some(crate::address::fill(page, |_| Some(name.to_owned()))), ..Self::default() }
    }
}

impl Deed {
    pub async fn is_open_to(&self, read: &Read, form: &Form) -> Result<bool> {
        let may = async |action, name: Option<&str>| {
            let target = match name {
                Some(name) => Target::Account(accounts::find(read, name).await?.id),
                None => Target::Centre,
            };
            Ok(read.actor().may(action, target))
        };
        let name = form.filled("name");
        match (self.needs, form.filled("key")) {
            (Needs::SignIn, _) => Ok(read.person().is_some()),
            (Needs::To(action), _) => may(action, name.filter(|_| self.page.contains("{name}"))).await,
            (Needs::Right(has), _) => {
                Ok(has(bursar_bank::requests::find(read, form.text("request")).await?.rights))
            }
            (Needs::ForReservation(action), _) => match form.filled("reservation") {
                Some(number) => {
                    may(action, Some(&bursar_bank::reservations::find(read, number).await?.account)).await
                }
                // A page asks this for all of its rows at once.
                None => may(action, name).await,
            },
            (Needs::OfficeAbove, _) => match name {
                Some(name) => {
                    bursar_bank::departments::may_appoint(read, &accounts::find(read, name).await?).await
                }
                None => may(Action::Administer, None).await,
            },
            (Needs::OfficeOfPart, Some(key)) => bursar_bank::budgets::may_change(read, key).await,
            // A department's page asks this for all of its parts at once.
            (Needs::OfficeOfPart, None) => may(Action::Subdivide, name).await,
        }
    }

    /// Refuses what the actor may not do as if it were not there. Returns the subject's row, if there is one.
    pub async fn find_subject(&self, portal: &Portal, read: &Read, form: &Form) -> Result<Option<Table>> {
        if !self.is_open_to(read, form).await? {
            return Err(Error::no_such_page());
        }
        self.subject_row(portal, read, form).await
    }

    /// For anyone who may see it, whether or not they may change it.
    pub async fn subject_row(&self, portal: &Portal, read: &Read, form: &Form) -> Result<Option<Table>> {
        let Some(listing) = self.subject else {
            return Ok(None);
        };
        let path =
            Form::of(placeholders(self.page).map(|name| (name.to_owned(), form.text(name).to_owned())));
        let mut table = listing.rows(portal, read, &path, &Window::default()).await?.table;
        // The listing has resolved an account's name itself, former names included.
        let names = placeholders(self.page).filter(|name| *name != "name").chain(self.keys.iter().copied());
        let names: Vec<&str> = names.collect();
        let is_meant = |row: Row<'_>| {
            names.iter().all(|name| {
                row.get(name).map(|own| Name::key_of(&own)) == Some(Name::key_of(form.text(name)))
            })
        };
        let meant = Row::all(&table).position(is_meant);
        table.rows = meant.map(|index| table.rows.swap_remove(index)).into_iter().collect();
        match meant {
            None if self.keys.is_empty() => Err(Error::no_such_page()),
            _ => Ok(meant.map(|_| table)),
        }
    }

    /// For a form that has passed [`Self::find_subject`] and its check. The caller commits, or does not.
    pub async fn carry_out(&self, portal: &Portal, write: &mut Write, form: &Form) -> Result<Done> {
        self.carry_out_to(&Intent::Put, portal, write, form).await
    }

    pub(crate) async fn carry_out_to(
        &self,
        intent: &Intent,
        portal: &Portal,
        write: &mut Write,
        form: &Form,
    ) -> Result<Done> {
        preview::watch(write).await?;
        let done = (self.run)(Doing { write: &mut *write, form, portal, intent }).await?;
        Ok(Done { balances: preview::effects(write).await?, ..done })
    }
}

/// The key of each row of a table whose columns are named like the form's fields.
fn keys_in<K>(table: &Table, key_of: fn(&Form) -> Result<K>) -> Result<Vec<K>> {
    let as_form = |row: Row<'_>| {
        Form::of(table.columns.iter().filter_map(|column| Some((column.key.clone(), row.get(&column.key)?))))
    };
    Row::all(table).map(|row| key_of(&as_form(row))).collect()
}

impl Doing<'_> {
    /// Sees to it that adding never replaces a row and that editing never adds one. `stored` has the keys of the rows, and
    /// `taken` is the refusal of one of them. Returns the key of the row that is being edited, which must make way.
    fn former<K: PartialEq>(
        &self,
        key_of: impl Fn(&Form) -> Result<K>,
        stored: &[K],
        field: &Field,
        taken: &str,
    ) -> Result<Option<K>> {
        let former = match self.intent {
            Intent::Put => return Ok(None),
            Intent::Add => None,
            Intent::Edit(keys) => Some(key_of(keys).ok().filter(|key| stored.contains(key)).ok_or_else(|| {
                Error::Conflict("what you are editing has been changed or removed since. Go back to the list, and open it again".into())
            })?),
        };
        let wanted = key_of(self.form)?;
        match former.as_ref() != Some(&wanted) && stored.contains(&wanted) {
            true => Err(Error::in_field(field.name, taken)),
            false => Ok(former),
        }
    }

    /// The main one of the project in the path.
    async fn account(&self) -> Result<Account> {
        accounts::main_of(self.write, self.form.text("name")).await
    }

    /// The one that a field names.
    async fn account_in(&self, field: &Field) -> Result<Option<Account>> {
        match self.form.filled(field.name) {
            Some(name) => accounts::find(self.write, name)
                .await
                .map(Some)
                .map_err(|error| error.about_field(field.name)),
            None => Ok(None),
        }
    }

    /// The one of the project's accounts that a field names, or else the one in the path.
    async fn own_account_in(&self, field: &Field) -> Result<Account> {
        let in_path = accounts::find(self.write, self.form.text("name")).await?;
        let own = accounts::with_siblings(self.write, &in_path).await?;
        match self.account_in(field).await? {
            Some(named) if !own.contains(&named) => {
                Err(Error::in_field(field.name, format!("it is not an account of {}", own[0].name)))
            }
            named => Ok(named.unwrap_or(in_path)),
        }
    }

    async fn request(&self) -> Result<Request> {
        bursar_bank::requests::find(self.write, self.form.text("request")).await
    }

    /// Writes the mail about a request.
    fn post(&self) -> impl Fn(&News<'_>) -> Letter + Sync + use<> {
        let (centre, public_url) = (self.write.centre().clone(), self.portal.public_url.clone());
        move |news| crate::letters::about_requests(&centre, &public_url, news)
    }

    fn username(&self) -> &str {
        self.form.text("username")
    }
}

/// For what is being added. `found` is the outcome of looking for it.
fn refuse_existing<T>(field: &Field, name: impl std::fmt::Display, found: Result<T>) -> Result<()> {
    match found {
        Ok(_) => Err(Error::in_field(field.name, format!("{name} is there already"))),
        Err(Error::NotFound(_)) => Ok(()),
        Err(error) => Err(error),
    }
}
