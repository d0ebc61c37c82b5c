//! Every table that can be asked for. The API serves each at its path, and pages show them as panels.

pub(crate) mod alerts;
pub(crate) mod annual_report;
mod billing;
mod budgets;
mod centre;
mod funds;
pub(crate) mod gpus;
mod jobs;
pub(crate) mod membership;
pub(crate) mod outcomes;
pub(crate) mod pull_backs;
mod requests;
pub(crate) mod scheduling;
pub(crate) mod stats;
pub(crate) mod storage;

use bursar_bank::directory::departments::{self, Department};
use bursar_bank::directory::{accounts, committees};
use bursar_bank::tables::paging::Window;
use bursar_bank::tables::{AnyRow, Report, RowType};
use bursar_bank::workflows::requests::Request;
use bursar_bank::{Read, Result, workflows};
use futures_util::future::BoxFuture;

pub(crate) use billing::*;
pub(crate) use budgets::*;
pub(crate) use centre::*;
pub(crate) use funds::*;
pub use jobs::IMPORTS;
pub(crate) use jobs::*;
pub(crate) use requests::*;

use crate::portal::Portal;
use crate::ui::form::{Control, Field, Form, Options};

pub struct Listing {
    pub summary: &'static str,
    /// The API serves the listing at this path below `/api/v1`.
    pub path: &'static str,
    pub filters: &'static [Field],
    rows: Rows,
}

/// The type of a listing's rows, and how to load them. The macro `rows!` makes one.
struct Rows {
    row_type: &'static RowType,
    /// This calls the use case, which checks what the actor may see.
    load: for<'a> fn(ListingContext<'a>) -> BoxFuture<'a, Result<Report<AnyRow>>>,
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
            &storage::STORAGE,
        ];
        own.iter().any(|listing| listing.path == self.path)
    }

    pub const fn row_type(&self) -> &'static RowType {
        self.rows.row_type
    }

    /// Loads the rows of one window.
    pub async fn report(
        &self,
        portal: &Portal,
        read: &Read,
        form: &Form,
        window: &Window,
    ) -> Result<Report<AnyRow>> {
        window.cut((self.rows.load)(ListingContext { read, form, window, portal }).await?)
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

/// `rows!(PersonRow, cx => …)` takes an expression for a `Report<PersonRow>`. For a `Table` whose columns depend on the
/// data, `rows!(dynamic ROW_TYPE, cx => …)` takes the description that was written for it.
macro_rules! rows {
    (dynamic $row_type:expr, $cx:ident => $table:expr) => {
        $crate::listings::Rows { row_type: $row_type, load: |$cx| Box::pin(async move { Ok($table.into()) }) }
    };
    ($row:ty, $cx:ident => $report:expr) => {
        $crate::listings::Rows {
            row_type: <$row as bursar_bank::tables::Row>::TYPE,
            load: |$cx| Box::pin(async move { Ok(bursar_bank::tables::Report::<$row>::erase($report)) }),
        }
    };
}

use rows;

pub fn all() -> impl Iterator<Item = &'static Listing> {
    [
        centre::ALL,
        funds::ALL,
        jobs::ALL,
        budgets::ALL,
        billing::ALL,
        requests::ALL,
        stats::ALL,
        gpus::ALL,
        alerts::ALL,
        scheduling::ALL,
        pull_backs::ALL,
        storage::ALL,
        membership::ALL,
        outcomes::ALL,
        annual_report::ALL,
    ]
    .into_iter()
    .flatten()
    .copied()
}

const SEARCH: Field = Field::new("search", "Search for", Control::Text);
const ACCOUNT: Field = Field::new("account", "Account", Control::Text).menu("Any", Options::AnyAccounts);
const USER: Field = Field::new("user", "Username", Control::Text).suggesting(Options::People);
const CURRENCY: Field = Field::new("currency", "Currency", Control::Text);
const CLUSTER: Field = Field::new("cluster", "Cluster", Control::Text).menu("Any", Options::Clusters);
const FROM: Field = Field::new("from", "First day", Control::Day);
const THROUGH: Field = Field::new("through", "Last day", Control::Day);
const AT: Field = Field::new("at", "At", Control::Text).hint("Like 2026-07-16T12:00:00; by default now.");
