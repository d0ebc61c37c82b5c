//! Refilling allocations, and their maximum balances.

use bursar_bank::books::funding::{self, Funder};
use bursar_bank::reports::funding::ShareRow;
use bursar_bank::{Error, Result};
use bursar_domain::books::Hardware;
use bursar_domain::books::recharge::{SetPoint, set_point_for};

use super::funding::{FROM, FUNDING, OPEN_END, REASON};
use super::hardware::GPUS;
use super::{Action, ActionContext, OpensOn, Verb, run, subject};
use crate::listings;
use crate::ui::form::{Control, Field};

pub(super) static ALL: &[&Action] = &[&RECHARGE, &REMOVE_SET_POINT];

const CONDO: Field = Field::new("condo", "For the group's own hardware", Control::Flag)
    .hint("The allocation then goes to a second, high-priority account, whose name ends in -condo.")
    .initially("false");
const SET_POINT: Field = Field::new("set_point", "Maximum balance", Control::Amount).hint(
    "In SU. With a half-life of 7 days, a group that always uses all it has can use about nine times \
        this amount in a quarter.",
);
const CONDO_CORES: Field =
    Field::new("cores", "Or the number of contributed cores", Control::Integer(1, 10_000_000)).hint(
        "Bursar then chooses the maximum balance that keeps this many cores busy, less the centre's \
        overhead.",
    );
const CONDO_GPUS: Field = Field { label: "And the contributed GPUs", ..GPUS };
const HALF_LIFE: Field =
    Field::new("half_life_days", "Days until half of what is used comes back (half-life)", Control::Number)
        .initially("7");

pub(crate) static RECHARGE: Action = Action {
    label: "Save the allocation",
    title: "Refilling allocation for {name}",
    about: "What the group uses comes back gradually, up to a maximum balance. Nothing resets or expires. A \
        maximum balance applies from its first day until the next one begins, so earlier days do not \
        change.",
    done: "The refilling allocation of {name} is saved. It applies from {from}.",
    endpoint: (Verb::Put, "/projects/{name}/shares"),
    page: "/projects/{name}/share",
    fields: &[SET_POINT, CONDO_CORES, CONDO_GPUS, HALF_LIFE, FROM, OPEN_END, CONDO],
    subject: subject!(listings::SHARES, ShareRow { condo, set_point, half_life_days, from, through }),
    keys: &["condo", "from"],
    run: run!(recharge),
    ..FUNDING
};

async fn recharge(context: ActionContext<'_>) -> Result<()> {
    let (write, account, form) = (&*context.write, context.account().await?, context.form);
    let half_life_seconds = funding::half_life(form.given(&HALF_LIFE)?)?;
    let (cores, gpus) =
        (form.given(&CONDO_CORES)?.unwrap_or(0), form.given(&CONDO_GPUS)?.unwrap_or_default());
    let hardware = Hardware { cores, gpus, hourly_su: None };
    let amount = match (form.given(&SET_POINT)?, hardware.is_nothing()) {
        (Some(set_point), true) => set_point,
        (None, false) => {
            let hourly = funding::valued(write, hardware, context.period()?.start).await?.hourly()?;
            set_point_for(hourly, half_life_seconds, &write.centre().policy)?
        }
        _ => {
            return Err(Error::in_field(
                SET_POINT.name,
                "give either a maximum balance or the contributed hardware",
            ));
        }
    };
    let (mut schedules, mut stored) = (Vec::new(), Vec::new());
    for is_condo in [false, true] {
        let schedule = funding::schedule(write, &account, is_condo).await?;
        stored.extend(schedule.set_points().iter().map(|each| (is_condo, each.period.start)));
        schedules.push(schedule);
    }
    let taken = "there is a maximum balance with this first day already. Choose another day, or change that one \
        on the Funding tab";
    let former = context.edited_key(
        |form| Ok((form.is_on(&CONDO), context.start_in(form)?)),
        &stored,
        &FROM,
        taken,
    )?;
    let (is_condo, period, mut funder) = (form.is_on(&CONDO), context.period()?, Funder::new(write));
    if let Some((was_condo, start)) = former.filter(|former| *former != (is_condo, period.start)) {
        let schedule = &mut schedules[usize::from(was_condo)];
        // Another amount from a later day is a new set point, so the days that the old one has held for keep it.
        let is_followed = was_condo == is_condo
            && start <= write.now()
            && start < period.start
            && schedule
                .starting_at(start)
                .is_some_and(|own| (own.amount, own.half_life_seconds) != (amount, half_life_seconds));
        if !is_followed {
            schedule.remove(start);
        }
        if was_condo != is_condo {
            funder.recharge(&account, was_condo, schedule).await?;
        }
    }
    let schedule = &mut schedules[usize::from(is_condo)];
    schedule.set(SetPoint { amount, half_life_seconds, period });
    funder.recharge(&account, is_condo, schedule).await?;
    funder.finish(REASON).await
}

pub(crate) static REMOVE_SET_POINT: Action = Action {
    label: "Remove the maximum balance",
    title: "Remove a maximum balance of {name}",
    about: "Balances are calculated again as if this maximum balance had never been entered. The previous \
        one, if there is one, applies again.",
    done: "The maximum balance that {name} had from {from} is removed.",
    endpoint: (Verb::Delete, "/projects/{name}/shares"),
    page: "/projects/{name}/share/remove",
    fields: &[FROM.hint(""), CONDO.hint("")],
    opens: OpensOn::Preview,
    keys: &["condo", "from"],
    run: run!(remove_set_point),
    ..FUNDING
};

async fn remove_set_point(context: ActionContext<'_>) -> Result<()> {
    let (account, start, is_condo) =
        (context.account().await?, context.start_in(context.form)?, context.form.is_on(&CONDO));
    let mut schedule = funding::schedule(context.write, &account, is_condo).await?;
    if schedule.starting_at(start).is_none() {
        let message = format!(
            "the project {} has no such maximum balance from {}",
            account.name,
            context.form.text(FROM.name)
        );
        return Err(Error::in_field(FROM.name, message));
    }
    schedule.remove(start);
    let mut funder = Funder::new(context.write);
    funder.recharge(&account, is_condo, &schedule).await?;
    funder.finish(REASON).await
}
