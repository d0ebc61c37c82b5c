//! The ways to fund one account, and an account's other terms.

use bursar_bank::books::allocations;
use bursar_bank::books::funding::{self, Funder, Grant};
use bursar_bank::directory::accounts::Account;
use bursar_bank::directory::{clusters, currencies};
use bursar_bank::reports::funding::{AllocationRow, EquipmentRow, RequiredCurrenciesRow, ShareRow};
use bursar_bank::{Error, Result};
use bursar_domain::access::Permission;
use bursar_domain::books::recharge::{SetPoint, set_point_for};
use bursar_domain::books::{Contribution, Dated, Hardware, Size};
use bursar_domain::{ClusterId, Currency, Instant, Name, Period};

use super::{Action, ActionContext, Confirmation, DEFAULTS, OpensOn, Outcome, Requires, Verb, run, subject};
use crate::listings;
use crate::ui::form::{Control, Field, Form, Options};

pub(super) static ALL: &[&Action] = &[
    &GRANT,
    &PART,
    &CORRECT,
    &EQUIPMENT,
    &REMOVE_EQUIPMENT,
    &RECHARGE,
    &REMOVE_SET_POINT,
    &CREDIT_LIMIT,
    &OPENING_BALANCE,
    &REQUIRE,
];

const FUNDING: Action =
    Action { confirmation: Confirmation::Preview, requires: Requires::To(Permission::Fund), ..DEFAULTS };
/// This reason stays in the ledger for good, so it must not name a person.
pub(super) const REASON: &str = "funding was changed";

pub(super) const AMOUNT: Field =
    Field::new("amount", "Amount", Control::Amount).hint("Such as 50,000 or 50k.").required();
pub(super) const SIZE: Field = Field::new("amount", "Amount", Control::Size)
    .hint("Such as 50,000 or 50k. Write unlimited to give access with no limit.")
    .required();
pub(crate) const SUBSIDY: Field = Field::new("subsidy", "Subtract what it pays from invoices", Control::Flag)
    .hint(
        "This is only for an allocation in money. Without it, the allocation is a spending \
    limit, and its jobs are still invoiced.",
    );
pub(crate) const CURRENCY: Field =
    Field::new("currency", "Currency", Control::Lookup(Options::Currencies)).initially("SU");
pub(super) const ACCOUNT: Field = Field::new("account", "Account", Control::Lookup(Options::Accounts));
const FROM: Field = Field::new("from", "First day", Control::Day)
    .hint("If this day is in the past, the jobs since then are charged to these funds.")
    .required();
const THROUGH: Field = Field::new("through", "Last day", Control::Day).required();
pub(super) const OPEN_END: Field =
    Field::new("through", "Last day", Control::Day).hint("Leave this empty if no end is planned.");
pub(super) const CLUSTERS: Field = Field::new("clusters", "Only on these clusters", Control::Text)
    .checkboxes(Options::Clusters)
    .hint("Optional. If you choose none, the funds can be used on every cluster.");
const KEY: Field = Field::new("key", "Reference", Control::Name)
    .hint("Optional. A name for the allocation on statements, such as the number of the award.");
const BUDGET: Field = Field::new("budget", "Budget", Control::Lookup(Options::Budgets)).required();
const ENDS: [(&str, &str); 3] = [
    ("return", "Returns to the budget"),
    ("lapse", "Expires"),
    ("roll-over", "Rolls over into the next allocation"),
];
pub(crate) const AT_END: Field =
    Field::new("at_end", "What happens to unused funds at the end", Control::OneOf(&ENDS));

impl ActionContext<'_> {
    pub(super) async fn currency(&self) -> Result<Currency> {
        currencies::currency(self.write, self.form.filled(CURRENCY.name)).await
    }

    fn period(&self) -> Result<Period> {
        let range = self.write.calendar().range(Some(self.form.needed(&FROM)?), self.form.given(&OPEN_END)?);
        range.map_err(|cause| Error::in_field(OPEN_END.name, cause))
    }

    pub(super) async fn clusters(&self) -> Result<Vec<ClusterId>> {
        clusters::ids_of(self.write, self.form.items(&CLUSTERS).collect())
            .await
            .map_err(|error| error.about_field(CLUSTERS.name))
    }

    async fn new_grant(&self) -> Result<Grant> {
        let (form, from) = (self.form, self.form.needed(&FROM)?);
        let key =
            form.given(&KEY)?.unwrap_or(allocations::fresh_key(self.write, form.text("name"), from).await?);
        let size: Size = form.needed(&SIZE)?;
        if size.is_nothing() {
            return Err(Error::in_field(AMOUNT.name, "the amount must be above 0"));
        } else if allocations::is_key_taken(self.write, &key).await? {
            return Err(Error::in_field(KEY.name, format!("another allocation is called {key}")));
        }
        Ok(Grant::of_size(key, size, from, form.needed(&THROUGH)?))
    }

    async fn grant(&self, account: &Account, grant: Grant) -> Result<Outcome> {
        let (mut funder, id) = (Funder::new(self.write), Some(grant.key.to_string()));
        funder.grant(account, grant).await?;
        funder.finish(REASON).await?;
        Ok(Outcome { id, ..Outcome::default() })
    }

    /// Returns the instant at which the form's first day begins.
    fn start_in(&self, form: &Form) -> Result<Instant> {
        Ok(self.write.calendar().start_of(form.needed(&FROM)?))
    }
}

pub(crate) static GRANT: Action = Action {
    label: "Make the allocation",
    title: "Give {name} a one-time allocation",
    about: "A one-time allocation is never topped up, and what is unused after its last day expires. For a \
        department it is a budget that its officers divide. For a committee it is a pool to award from.",
    done: "You have given {account} {amount}, to use from {from} to {through}.",
    endpoint: (Verb::Post, "/accounts/{name}/grants"),
    page: "/projects/{name}/grant",
    fields: &[ACCOUNT, SIZE, CURRENCY, FROM, THROUGH, CLUSTERS, SUBSIDY, KEY],
    confirmation: Confirmation::PreviewAndKey,
    run: run!(grant),
    ..FUNDING
};

async fn grant(context: ActionContext<'_>) -> Result<Outcome> {
    let grant = Grant {
        currency: context.currency().await?,
        clusters: Some(context.clusters().await?),
        is_subsidy: context.form.given(&SUBSIDY)?,
        ..context.new_grant().await?
    };
    context.grant(&context.own_account_in(&ACCOUNT).await?, grant).await
}

pub(crate) static PART: Action = Action {
    label: "Make the allocation",
    title: "Give {name} an allocation from a budget",
    about: "The amount is taken from the budget now. The allocation's days must be within the budget's.",
    done: "You have given {name} {amount}, to use from {from} to {through}.",
    endpoint: (Verb::Post, "/accounts/{name}/parts"),
    page: "/projects/{name}/part",
    fields: &[BUDGET, AMOUNT, FROM, THROUGH, AT_END, KEY],
    confirmation: Confirmation::PreviewAndKey,
    requires: Requires::To(Permission::Subdivide),
    run: run!(part),
    ..FUNDING
};

async fn part(context: ActionContext<'_>) -> Result<Outcome> {
    let parent: Name = context.form.needed(&BUDGET)?;
    let (_, budget) = allocations::find(context.write, parent.as_str())
        .await
        .map_err(|error| error.about_field(BUDGET.name))?;
    let made = Some(context.write.calendar().day_of(context.write.now()));
    let part = Grant {
        currency: budget.currency,
        parent: Some(parent),
        made,
        at_end: context.form.given(&AT_END)?,
        ..context.new_grant().await?
    };
    context.grant(&context.own_account_in(&ACCOUNT).await?, part).await
}

pub(crate) static CORRECT: Action = Action {
    label: "Correct the allocation",
    title: "Correct {key}",
    about: "Balances are calculated again as if these figures had always applied. To cancel the allocation, \
        enter an amount of 0.",
    done: "You have corrected {key}.",
    endpoint: (Verb::Patch, "/allocations/{key}"),
    page: "/admin/allocations/{key}/correct",
    fields: &[SIZE, FROM, THROUGH, CLUSTERS, SUBSIDY],
    subject: subject!(listings::ALLOCATIONS, AllocationRow { key, amount, from, through, clusters, subsidy }),
    run: run!(correct),
    ..FUNDING
};

async fn correct(context: ActionContext<'_>) -> Result<Outcome> {
    let (form, calendar) = (context.form, context.write.calendar());
    let (account, stored) = allocations::find(context.write, form.text("key")).await?;
    let from = form.given(&FROM)?.unwrap_or(calendar.day_of(stored.period.start));
    let through = form.given(&THROUGH)?.unwrap_or(calendar.last_day(stored.period));
    let clusters = form.edited::<String>(&CLUSTERS)?.and(Some(context.clusters().await?));
    let grant =
        Grant::of_size(stored.key.parse()?, form.given(&SIZE)?.unwrap_or(stored.size()), from, through);
    context
        .grant(
            &account,
            Grant { currency: stored.currency, clusters, is_subsidy: form.given(&SUBSIDY)?, ..grant },
        )
        .await
}

const CORES: Field = Field::new("cores", "Cores", Control::Integer(0, 10_000_000))
    .hint("Enter 0 to remove cores that were entered by mistake.");
const GPUS: Field = Field::new("gpus", "GPUs", Control::Text)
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

const ITS_FIRST_DAY: Field = FROM.hint("");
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
    fields: &[ITS_FIRST_DAY, ITS_CORES],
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
    fields: &[ITS_FIRST_DAY, CONDO.hint("")],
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

const SINCE: Field = Field::new("from", "First day", Control::Day)
    .hint("If you leave this empty, the limit applies to the past too.");

pub(crate) static CREDIT_LIMIT: Action = Action {
    label: "Set the credit limit",
    title: "A credit limit for {name}",
    about: "Jobs can take the balance this far below zero. The debt is paid from the account's next \
        allocation.",
    done: "The credit limit of {account} is set to {amount}.",
    endpoint: (Verb::Put, "/accounts/{name}/credit-limit"),
    page: "/projects/{name}/credit-limit",
    fields: &[ACCOUNT, AMOUNT, CURRENCY, SINCE],
    run: run!(credit_limit),
    ..FUNDING
};

async fn credit_limit(context: ActionContext<'_>) -> Result<()> {
    let (account, currency) = (context.own_account_in(&ACCOUNT).await?, context.currency().await?);
    let at =
        context.form.given(&SINCE)?.map_or(Instant::EARLIEST, |day| context.write.calendar().start_of(day));
    let mut funder = Funder::new(context.write);
    funder.set_credit_limit(&account, Dated { currency, at, amount: context.form.needed(&AMOUNT)? }).await?;
    funder.finish(REASON).await
}

const CUT_OVER: Field = Field::new("at", "Time of the move to Bursar", Control::Text)
    .hint("Write it like 2026-03-01 14:00. Jobs that started before this time are not charged again.")
    .required();
const OWN_END: Field = Field::new("through", "Last day", Control::Day).hint(
    "Fill this in only if the account has no allocation at that time. The balance then becomes a \
        one-time allocation that ends on this day.",
);

pub(crate) static OPENING_BALANCE: Action = Action {
    label: "Set the opening balance",
    title: "An opening balance for {name}",
    about: "Use this for an account that you are moving from another accounting system. At the time of the \
        move, its current allocations are set to this amount.",
    done: "The opening balance of {account} is set to {amount}.",
    endpoint: (Verb::Put, "/accounts/{name}/opening-balance"),
    page: "/projects/{name}/opening-balance",
    fields: &[ACCOUNT, AMOUNT, CURRENCY, CUT_OVER, OWN_END],
    run: run!(opening_balance),
    ..FUNDING
};

async fn opening_balance(context: ActionContext<'_>) -> Result<()> {
    let (account, currency, form) =
        (context.own_account_in(&ACCOUNT).await?, context.currency().await?, context.form);
    let at = context
        .write
        .calendar()
        .parse_instant(form.text(CUT_OVER.name))
        .map_err(|cause| Error::in_field(CUT_OVER.name, cause))?;
    let mut funder = Funder::new(context.write);
    funder
        .set_opening_balance(
            &account,
            Dated { currency, at, amount: form.needed(&AMOUNT)? },
            form.given(&OWN_END)?,
        )
        .await?;
    funder.finish(REASON).await
}

const CURRENCIES: Field = Field::new("currencies", "Currencies", Control::Text)
    .checkboxes(Options::Currencies)
    .hint("If you choose none, jobs need only the currencies in which the account has allocations.");

pub(crate) static REQUIRE: Action = Action {
    label: "Save the currencies",
    title: "Currencies that {name} must have",
    about: "The project's jobs need funds in these currencies, even while it has no allocation in them.",
    done: "The required currencies of {name} are saved.",
    endpoint: (Verb::Put, "/accounts/{name}/required-currencies"),
    page: "/projects/{name}/required-currencies",
    fields: &[CURRENCIES],
    subject: subject!(listings::REQUIRED, RequiredCurrenciesRow { currencies }),
    run: run!(require),
    ..FUNDING
};

async fn require(context: ActionContext<'_>) -> Result<()> {
    let mut funder = Funder::new(context.write);
    let codes: Vec<String> = context.form.items(&CURRENCIES).map(str::to_owned).collect();
    funder.require_currencies(&context.account().await?, &codes).await?;
    funder.finish(REASON).await
}
