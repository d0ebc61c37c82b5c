//! Contributed hardware, which earns a project a paid allocation.

use bursar_bank::books::funding::{self, Funder};
use bursar_bank::directory::accounts::Account;
use bursar_bank::reports::funding::EquipmentRow;
use bursar_bank::{Error, Result};
use bursar_domain::Instant;
use bursar_domain::books::{Contribution, Hardware};

use super::funding::{FROM, FUNDING, OPEN_END, REASON};
use super::{Action, ActionContext, OpensOn, Verb, run, subject};
use crate::listings;
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Action] = &[&EQUIPMENT, &REMOVE_EQUIPMENT];

const CORES: Field = Field::new("cores", "Cores", Control::Integer(0, 10_000_000))
    .hint("Enter 0 to remove cores that were entered by mistake.");
pub(super) const GPUS: Field = Field::new("gpus", "GPUs", Control::Text)
    .hint("Optional. Give the number of each type, like a100=4, h100=2. Each earns its price in SU on the first day.")
    .for_gpus();
const HOURLY: Field = Field::new("hourly_su", "What all of it is worth for an hour, in SU", Control::Amount)
    .hint("Optional. Leave this empty to count 1 SU for each core, and the price of each GPU.")
    .for_gpus();

pub(crate) static EQUIPMENT: Action = Action {
    label: "Save the hardware",
    title: "Paid allocation for hardware that {name} has contributed",
    about: "The hardware earns the project a paid allocation each quarter. Each month, up to a third of it \
        moves to a high-priority account whose name ends in -hi. To retire the hardware, give it a last \
        day.",
    done: "The hardware of {name} is saved, and its paid allocation is up to date.",
    endpoint: (Verb::Put, "/projects/{name}/equipment"),
    page: "/projects/{name}/equipment",
    fields: &[CORES, GPUS, HOURLY, FROM, OPEN_END],
    subject: subject!(listings::EQUIPMENT, EquipmentRow { from, through, cores, gpus, hourly_su }),
    keys: &["from"],
    run: run!(equipment),
    ..FUNDING
};

async fn equipment(context: ActionContext<'_>) -> Result<()> {
    let (account, form, period) = (context.account().await?, context.form, context.period()?);
    let mut hardware = Hardware {
        cores: if form.filled(GPUS.name).is_some() {
            form.given(&CORES)?.unwrap_or(0)
        } else {
            form.needed(&CORES)?
        },
        gpus: form.given(&GPUS)?.unwrap_or_default(),
        hourly_su: form.given(&HOURLY)?,
    };
    let mut contributions = contributions_of(&account);
    let starts: Vec<Instant> = contributions.iter().map(|each| each.period.start).collect();
    let taken = "there is a contribution with this first day already. Choose another day, or change that \
            contribution on the Funding tab";
    match context.edited_key(|form| context.start_in(form), &starts, &FROM, taken)? {
        Some(former) => {
            if let Some(index) = starts.iter().position(|start| *start == former) {
                // The page fills in the stored worth. One that was only calculated must not go along to other hardware.
                let before = contributions.remove(index).hardware;
                if hardware.hourly_su == before.hourly_su && hardware != before {
                    let calculated =
                        funding::valued(context.write, Hardware { hourly_su: None, ..before }, former).await;
                    hardware.hourly_su.take_if(|own| calculated.is_ok_and(|was| was.hourly_su == Some(*own)));
                }
            }
        }
        None => contributions.retain(|each| each.period.start != period.start),
    }
    if !hardware.is_nothing() {
        contributions.push(Contribution {
            hardware: funding::valued(context.write, hardware, period.start).await?,
            period,
        });
    }
    contributions.sort_by_key(|each| each.period.start);
    let mut funder = Funder::new(context.write);
    funder.contribute(&account, contributions).await?;
    funder.finish(REASON).await
}

fn contributions_of(account: &Account) -> Vec<Contribution> {
    account.terms.pair.as_ref().map(|pair| pair.contributions.clone()).unwrap_or_default()
}

const ITS_CORES: Field = Field::new("cores", "Cores", CORES.control)
    .hint("Fill this in only if several contributions have that first day.");

pub(crate) static REMOVE_EQUIPMENT: Action = Action {
    label: "Remove the contribution",
    title: "Remove hardware that {name} has contributed",
    about: "Balances are calculated again as if this hardware had never been entered. To retire hardware, \
        give it a last day instead.",
    done: "The hardware that {name} had from {from} is removed.",
    endpoint: (Verb::Delete, "/projects/{name}/equipment"),
    page: "/projects/{name}/equipment/remove",
    fields: &[FROM.hint(""), ITS_CORES],
    opens: OpensOn::Preview,
    keys: &["from", "cores"],
    run: run!(remove_equipment),
    ..FUNDING
};

async fn remove_equipment(context: ActionContext<'_>) -> Result<()> {
    let (account, start) = (context.account().await?, context.start_in(context.form)?);
    let (mut contributions, cores) = (contributions_of(&account), context.form.given::<i64>(&ITS_CORES)?);
    let is_meant = |each: &Contribution| {
        each.period.start == start && cores.is_none_or(|cores| cores == each.hardware.cores)
    };
    let Some(index) = contributions.iter().position(is_meant) else {
        let message = format!(
            "the project {} has no such contribution from {}",
            account.name,
            context.form.text(FROM.name)
        );
        return Err(Error::in_field(FROM.name, message));
    };
    contributions.remove(index);
    let mut funder = Funder::new(context.write);
    funder.contribute(&account, contributions).await?;
    funder.finish(REASON).await
}
