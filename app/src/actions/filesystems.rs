//! File systems and their prices.

use bursar_bank::Result;
use bursar_bank::directory::filesystems::{self, Filesystem};
use bursar_bank::reports::storage::{self as reports, FilesystemSettingsRow, StoragePriceRow};
use bursar_bank::workflows::storage::{self, Declaration, Price};
use bursar_domain::storage::Bytes;
use bursar_domain::{Instant, Month};
use jiff::civil::Date;

use super::{
    Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Verb, refuse_existing, run, subject,
};
use crate::listings::storage::{PRICES, SETTINGS};
use crate::routes::{AdminStoragePath, FilesystemPath};
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] = &[&ADD, &EDIT, &REMOVE, &PRICE, &REMOVE_PRICE];

const NAME: Field = Field::new("filesystem", "Name", Control::Name)
    .hint("One word that your users know, such as work or scratch.")
    .required();
const SYSTEM: Field = Field::new(
    "system",
    "Type",
    Control::OneOf(&[("", "Another type"), ("lustre", "Lustre"), ("gpfs", "GPFS"), ("zfs", "ZFS")]),
)
.hint("For Lustre, GPFS and ZFS, Bursar writes the commands that set the quotas. It never runs them.");
const PATH: Field = Field::new("path", "Path", Control::Line).hint(
    "What reports call the file system, if that is not its name: Lustre's mount point, the GPFS device, or the ZFS dataset \
     above the projects' own.",
);
const CAPACITY: Field =
    Field::new("capacity", "Capacity", Control::Space).hint("Optional. Such as 500 TB or 2 PiB.");
const COUNTS: Field = Field::new(
    "counts",
    "Which rows of a report count",
    Control::OneOf(&[
        ("", "Whatever the report has"),
        ("directory", "Directories: filesets, project ids or datasets"),
        ("group", "Groups"),
        ("user", "Users"),
    ]),
)
.hint(
    "A report's rows for users, groups and directories count the same bytes, so Bursar uses only one kind.",
);
const HARD_LIMIT: Field =
    Field::new("hard_limit_percent", "Hard limit above the quota, in %", Control::Integer(0, 100))
        .hint("Commands make the quota the soft limit, and put the hard limit this far above it.");
const SILENT_DAYS: Field =
    Field::new("silent_days", "Days with no snapshot before admins are alerted", Control::Integer(0, 366))
        .hint("Enter 0 for no alert.");
const TAKES_REQUESTS: Field = Field::new("takes_requests", "PIs can ask for space on it", Control::Flag);

impl ActionContext<'_> {
    pub(super) async fn filesystem(&self) -> Result<Filesystem> {
        filesystems::administer(self.write, self.form.text(NAME.name)).await
    }

    /// Warns if a change from this day on, or with no day since always, reaches months that may have been billed.
    pub(super) fn backdated(&self, own: &Filesystem, from: Option<Date>) -> Outcome {
        let start = from.map_or(Instant::EARLIEST, |day| self.write.calendar().start_of(day));
        let is_past = from.is_none_or(|day| Month::of(day) < Month::of(self.write.today()));
        let warning = "This reaches back before this month, so it can change what past months cost. Issued invoices stay as \
                       they are, and any difference goes on the next ones.";
        Outcome {
            warning: (is_past && own.terms.bills_from(start)).then(|| warning.into()),
            ..Outcome::default()
        }
    }
}

pub(crate) static ADD: Action = Action {
    label: "Add the file system",
    title: "Add a file system",
    done: "The file system is added. You can now load a report, set a default quota and add a price.",
    endpoint: (Verb::Post, "/filesystems"),
    page: "/admin/new-filesystem",
    fields: &[NAME, SYSTEM, PATH, CAPACITY],
    run: run!(add),
    ..DEFAULTS
};

async fn add(context: ActionContext<'_>) -> Result<Outcome> {
    refuse_existing(&NAME, context.form.text(NAME.name), context.filesystem().await)?;
    edit(context).await
}

pub(crate) static EDIT: Action = Action {
    label: "Save the settings",
    title: "Settings of {filesystem}",
    done: "The settings of {filesystem} are saved.",
    endpoint: (Verb::Patch, "/filesystems/{filesystem}"),
    page: "/admin/storage/{filesystem}/edit",
    fields: &[SYSTEM, PATH, CAPACITY, COUNTS, HARD_LIMIT, SILENT_DAYS, TAKES_REQUESTS],
    subject: subject!(
        SETTINGS,
        FilesystemSettingsRow {
            filesystem,
            system,
            path,
            capacity,
            counts,
            hard_limit_percent,
            silent_days,
            takes_requests
        }
    ),
    run: run!(edit),
    ..DEFAULTS
};

async fn edit(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let wanted = Declaration {
        system: form.edited(&SYSTEM)?,
        path: form.edited(&PATH)?,
        counts: form.edited(&COUNTS)?,
        capacity: form.edited(&CAPACITY)?,
        hard_limit_percent: form.given(&HARD_LIMIT)?,
        silent_days: form.given(&SILENT_DAYS)?,
        takes_requests: form.given(&TAKES_REQUESTS)?,
    };
    let own = storage::declare(write, &form.needed(&NAME)?, wanted).await?;
    Ok(Outcome::leading_to(FilesystemPath::new(&write.centre().slug, own.name)))
}

pub(crate) static REMOVE: Action = Action {
    label: "Remove the file system",
    title: "Remove the file system {filesystem}",
    about: "Bursar forgets its quotas, snapshots and tokens, and you cannot undo that. Nothing on the file system itself is touched.",
    done: "The file system {filesystem} is removed from Bursar.",
    endpoint: (Verb::Delete, "/filesystems/{filesystem}"),
    page: "/admin/storage/{filesystem}/remove",
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    subject: subject!(SETTINGS, FilesystemSettingsRow { filesystem }),
    run: run!(remove),
    ..DEFAULTS
};

async fn remove(context: ActionContext<'_>) -> Result<Outcome> {
    storage::remove(context.write, &context.filesystem().await?).await?;
    Ok(Outcome::leading_to(AdminStoragePath::new(&context.write.centre().slug)))
}

const BILLING: Field = Field::new(
    "billing",
    "Bill for",
    Control::OneOf(&[("use", "The space that is used"), ("quota", "The whole quota"), ("none", "Nothing")]),
);
const EACH: Field = Field::new("tb_month", "Price of one TB for a month", Control::Number)
    .hint("Such as 8 or 2.50. A TB is 1,000,000,000,000 bytes.");
const MONEY: Field =
    Field::new("currency", "In", Control::Name).suggesting(Options::Money).hint("A code like USD or EUR.");
const FREE: Field = Field::new("free_tb", "Free TB for each project", Control::Number)
    .hint("Enter 0 to bill from the first byte.")
    .initially("0");
const FROM: Field = Field::new("from", "First day", Control::Day)
    .hint("If you leave this empty, the price applies to all past days too.");

pub(crate) static PRICE: Action = Action {
    label: "Save the price",
    title: "A price for {filesystem}",
    about: "Each day costs its share of the month's price. To change the price from a certain day, add another with that first day.",
    done: "The price of {filesystem} is saved.",
    endpoint: (Verb::Put, "/filesystems/{filesystem}/prices"),
    page: "/admin/storage/{filesystem}/price",
    fields: &[BILLING, EACH, MONEY, FREE, FROM],
    confirmation: Confirmation::Preview,
    subject: subject!(PRICES, StoragePriceRow { filesystem, from, billing, tb_month, currency, free_tb }),
    keys: &["filesystem", "from"],
    run: run!(price),
    ..DEFAULTS
};

async fn price(context: ActionContext<'_>) -> Result<Outcome> {
    let (form, before) = (context.form, context.filesystem().await?);
    let stored =
        Vec::from_iter(reports::prices(context.write, &before).rows.into_iter().map(|row| row.from.0));
    let taken = "there is a price with this first day already. Choose another day, or edit that price";
    let (from, former) =
        (form.given(&FROM)?, context.edited_key(|form: &Form| form.given(&FROM), &stored, &FROM, taken)?);
    if let Some(former) = former.filter(|former| *former != from) {
        storage::remove_price(context.write, &before.name, former).await?;
    }
    let free = form.filled(FREE.name).map(|tb| Bytes::TB.times(tb)).transpose();
    let wanted = Price {
        from,
        billing: form.given(&BILLING)?,
        free: free.map_err(|cause| bursar_bank::Error::in_field(FREE.name, cause))?,
        tb_month: form.given(&EACH)?,
        money: form.given(&MONEY)?,
    };
    storage::set_price(context.write, &before.name, wanted).await?;
    let earliest = former.map_or(from, |former| former.min(from));
    let warning = context.backdated(&before, earliest).warning;
    Ok(Outcome {
        warning: warning.or(context.backdated(&context.filesystem().await?, earliest).warning),
        ..Outcome::default()
    })
}

pub(crate) static REMOVE_PRICE: Action = Action {
    label: "Remove the price",
    title: "Remove a price of {filesystem}",
    about: "Charges are worked out again as if this price had never been entered. To stop billing from a certain day, add \
            a price that bills for nothing instead.",
    done: "The price is removed.",
    endpoint: (Verb::Delete, "/filesystems/{filesystem}/prices"),
    page: "/admin/storage/{filesystem}/price/remove",
    fields: &[FROM.hint("")],
    confirmation: Confirmation::Preview,
    opens: OpensOn::Preview,
    keys: &["from"],
    run: run!(remove_price),
    ..DEFAULTS
};

async fn remove_price(context: ActionContext<'_>) -> Result<Outcome> {
    let (own, from) = (context.filesystem().await?, context.form.given(&FROM)?);
    storage::remove_price(context.write, &own.name, from).await.map(|()| context.backdated(&own, from))
}
