//! Taking over from Slurm's own limits, Gold, ColdFront or Open XDMoD.

use std::sync::Arc;

use bursar_bank::tables::Row;
use bursar_bank::workflows::adoption::coldfront::{self, Dump};
use bursar_bank::workflows::adoption::{self, AdoptedCountRow, Adoption, Summary, xdmod};
use bursar_bank::{Caller, Change, Error, Result, spawn_on_own_thread};

use super::{Action, ActionContext, Confirmation, DEFAULTS, Outcome, Verb, run};
use crate::portal::Portal;
use crate::ui::form::{Control, Field, Options};

pub(super) static ALL: &[&Action] = &[&ADOPT, &XDMOD];

const DUMP: Field = Field::new("dump", "Accounts, members and limits", Control::Lines)
    .hint("Paste the file that sacctmgr dump CLUSTER writes.");
const BALANCES: Field = Field::new("balances", "Opening balances", Control::Lines)
    .hint("Paste what gbalance or mam-balance prints. Bursar takes these as the balances right now.");
const UNITS: [(&str, &str); 3] = [("", "Automatic"), ("seconds", "CPU-seconds"), ("hours", "CPU-hours")];
const UNIT: Field = Field::new("unit", "Unit of the balances", Control::OneOf(&UNITS))
    .hint("With Automatic, whole numbers are read as seconds, and numbers with two decimal places as hours.");
const PI: Field = Field::new("pi", "PI of accounts with no coordinator", Control::Name)
    .suggesting(Options::People)
    .hint("Enter a username, which can be your own. You can change each project's PI later.");
const FROM: Field = Field::new("from", "First day of the allocations", Control::Day)
    .hint("The day on which Slurm's usage was last reset.")
    .required();
const THROUGH: Field = Field::new("through", "Last day of the allocations", Control::Day).required();

pub(crate) static ADOPT: Action = Action {
    label: "Bring the accounts over",
    title: "Bring accounts from Slurm or Gold",
    about: "Accounts become projects and departments, and their limits become allocations and budgets. \
        Limits on users become caps. Nothing in Bursar is removed.",
    done: "The accounts have been brought over.",
    endpoint: (Verb::Post, "/adoption"),
    page: "/admin/adoption",
    fields: &[DUMP, BALANCES, UNIT, PI, FROM, THROUGH],
    confirmation: Confirmation::PreviewAndKey,
    run: run!(adopt),
    ..DEFAULTS
};

async fn adopt(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let [dump, balances] =
        [DUMP, BALANCES].map(|field| form.filled(field.name).map(|_| form.as_typed(field.name).as_bytes()));
    let report = adoption::adopt(
        write,
        Adoption {
            dump,
            balances,
            unit: form.given(&UNIT)?,
            pi: form.given(&PI)?,
            from: form.needed(&FROM)?,
            through: form.needed(&THROUGH)?,
        },
    )
    .await?;
    Ok(Outcome { warning: (!report.is_empty()).then(|| report.join("\n")), ..Outcome::default() })
}

const HIERARCHY: Field = Field::new("hierarchy", "The hierarchy", Control::Lines)
    .hint("Paste hierarchy.csv. Each line has a short name, a label and the parent's short name.");
const GROUPS: Field = Field::new("groups", "The groups", Control::Lines)
    .hint("Paste group-to-hierarchy.csv. Each line has a group and the short name of its department.");
const NAMES: Field = Field::new("names", "The names", Control::Lines)
    .hint("Paste names.csv. Each line has a username or group, a first name and a last name.");

pub(crate) static XDMOD: Action = Action {
    label: "Bring them over",
    title: "Bring departments and names from Open XDMoD",
    about: "Import the jobs first, so that each group's users become its members. What Bursar has already stays as it is.",
    done: "The departments, groups and names have been brought over.",
    endpoint: (Verb::Post, "/adoption/xdmod"),
    page: "/admin/moving-over/xdmod",
    fields: &[HIERARCHY, GROUPS, NAMES],
    confirmation: Confirmation::Preview,
    outcome_rows: Some(AdoptedCountRow::TYPE),
    run: run!(from_xdmod),
    ..DEFAULTS
};

async fn from_xdmod(ActionContext { write, form, .. }: ActionContext<'_>) -> Result<Outcome> {
    let [hierarchy, groups, names] = [HIERARCHY, GROUPS, NAMES].map(|field| Some(form.as_typed(field.name)));
    let Summary { counts, left_out } = xdmod::adopt(write, xdmod::Files { hierarchy, groups, names }).await?;
    let lines = Vec::from_iter(left_out.rows.iter().map(|row| format!("- {}. {}", row.what, row.why)));
    let warning = (!lines.is_empty()).then(|| format!("Not brought over:\n{}", lines.join("\n")));
    Ok(Outcome { table: Some(counts.table()), warning, ..Outcome::default() })
}

pub const COLDFRONT_DUMP: Field = Field::new("dump", "ColdFront's dump", Control::Text)
    .hint("The file that coldfront dumpdata writes, as JSON or gzip, of up to 512 MiB.");

pub async fn read_dump(bytes: Vec<u8>) -> Result<Arc<Dump>> {
    let dump = tokio::task::spawn_blocking(|| Dump::read(bytes)).await.map_err(Error::internal)?;
    dump.map(Arc::new).map_err(|cause| {
        Error::in_field(COLDFRONT_DUMP.name, format!("the file cannot be brought over, because {cause}"))
    })
}

/// Brings a dump over in one commit, or tries it without the write lock.
pub async fn from_coldfront(
    portal: &Portal,
    caller: &Caller,
    dump: Arc<Dump>,
    is_preview: bool,
) -> Result<(Summary, Vec<Change>)> {
    let (bank, caller) = (portal.bank.clone(), caller.clone());
    let work = async move {
        let mut write = if is_preview { bank.rehearse(&caller).await? } else { bank.write(&caller).await? };
        let outcome = (coldfront::adopt(&mut write, &dump).await?, write.changes());
        if is_preview { Ok(outcome) } else { write.commit().await.map(|()| outcome) }
    };
    spawn_on_own_thread(work).await?
}
