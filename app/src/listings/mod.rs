//! Every table that can be asked for. The API serves each at its path, and pages show them as panels.

pub(crate) mod alerts;
mod budgets;
mod centre;
mod funds;
mod jobs;
mod requests;
pub(crate) mod scheduling;
pub(crate) mod stats;

use bursar_bank::directory::departments::{self, Department};
use bursar_bank::directory::{accounts, committees};
use bursar_bank::tables::paging::{Paged, Window};
use bursar_bank::workflows::requests::Request;
use bursar_bank::{Read, Result, workflows};
use futures_util::future::BoxFuture;

pub(crate) use budgets::*;
pub(crate) use centre::*;
pub(crate) use funds::*;
pub use jobs::IMPORTS;
pub(crate) use jobs::*;
pub(crate) use requests::*;

use crate::portal::Portal;
use crate::ui::form::{Control, Field, Form};

pub struct Listing {
    pub summary: &'static str,
    /// The API serves the listing at this path below `/api/v1`.
    pub path: &'static str,
    /// These are the keys of each row, separated by spaces.
    pub columns: &'static str,
    pub filters: &'static [Field],
    /// This calls the use case, which checks what the actor may see.
    run: for<'a> fn(ListingContext<'a>) -> BoxFuture<'a, Result<Paged>>,
}

struct ListingContext<'a> {
    read: &'a Read,
    /// The form has the listing's filters and the parameters of its path.
    form: &'a Form,
    window: &'a Window,
    portal: &'a Portal,
}

impl Listing {
    /// Says whether a login token may read the listing. Such a token can name an admin, so it is limited to a
    /// few.
    pub fn is_for_login_nodes(&self) -> bool {
        let own = [
            &BALANCES,
            &STATEMENT,
            &ALLOCATIONS,
            &USAGE,
            &QUARTER,
            &JOBS,
            &HOLDS,
            &WAITING,
            &alerts::ALERTS,
            &CAPS,
            &RATES,
            &QUEUES,
        ];
        own.iter().any(|listing| listing.path == self.path)
    }

    pub async fn rows(&self, portal: &Portal, read: &Read, form: &Form, window: &Window) -> Result<Paged> {
        (self.run)(ListingContext { read, form, window, portal }).await
    }
}

impl ListingContext<'_> {
    fn text(&self, name: &str) -> Option<String> {
        self.form.filled(name).map(str::to_owned)
    }

    async fn department(&self) -> Result<Department> {
        departments::open(self.read, self.form.text("name")).await
    }

    /// Returns the account of the committee in the path.
    async fn committee(&self) -> Result<accounts::Account> {
        Ok(committees::open(self.read, self.form.text("name")).await?.0)
    }

    async fn request(&self) -> Result<Request> {
        workflows::requests::find(self.read, self.form.text("request")).await
    }

    /// Returns the main account of the project in the path.
    async fn account(&self) -> Result<accounts::Account> {
        accounts::main_of(self.read, self.form.text("name")).await
    }
}

/// `listing!(ask => …)` for a table that is paged in SQL, and `listing!(ask, whole => …)` for one that is read whole.
macro_rules! listing {
    ($cx:ident => $paged:expr) => {
        |$cx| Box::pin(async move { $paged })
    };
    ($cx:ident, whole => $table:expr) => {
        |$cx| Box::pin(async move { $cx.window.cut($table) })
    };
}

use listing;

pub fn all() -> impl Iterator<Item = &'static Listing> {
    [
        centre::ALL,
        funds::ALL,
        jobs::ALL,
        budgets::ALL,
        requests::ALL,
        stats::ALL,
        alerts::ALL,
        scheduling::ALL,
    ]
    .into_iter()
    .flatten()
    .copied()
}

const SEARCH: Field = Field::new("search", "Containing", Control::Text);
const ACCOUNT: Field = Field::new("account", "Account", Control::Text);
const USER: Field = Field::new("user", "Username", Control::Text);
const CURRENCY: Field = Field::new("currency", "Currency", Control::Text);
const CLUSTER: Field = Field::new("cluster", "Cluster", Control::Text);
const FROM: Field = Field::new("from", "From", Control::Day);
const THROUGH: Field = Field::new("through", "Through", Control::Day);
const AT: Field = Field::new("at", "At", Control::Text).hint("Like 2026-07-16T12:00:00; by default now.");
