//! Applying edits to a budget's grid. Either all of them are applied, or none.

use bursar_domain::access::{Permission, Target};
use bursar_domain::books::{Allocation, AtEnd, Kind, Pot};
use bursar_domain::{Amount, Instant, Name};
use bursar_macros::use_case;

use super::grid::{GridRow, given};
use super::parts::{REASON, Reclaim, unspent};
use super::{CellEdit, Grid, GridQuarter};
use crate::books::allocations;
use crate::books::funding::{self, Funder, Grant};
use crate::directory::accounts::{self, Account};
use crate::tables::{ExactQuantity, Report, Row};
use crate::workflows::projects;
use crate::{Error, Read, Result, Write};

/// A cell that is to change.
struct Step {
    line: usize,
    quarter: usize,
    wanted: Amount,
    /// If the cell shrinks, this is what each of its parts gives back.
    returns: Vec<(Pot, Amount)>,
}

/// A cell of a budget's grid that changes.
#[derive(Row)]
pub struct GridChangeRow {
    #[row("Account")]
    pub account: String,
    #[row("Quarter")]
    pub quarter: String,
    #[row("Before")]
    pub before: ExactQuantity,
    #[row("After")]
    pub after: ExactQuantity,
    #[row("Note")]
    pub note: Option<&'static str>,
}

/// Applies the edits, and returns the cells that changed. `at_end` is set on every part in those cells; without it,
/// each keeps its own. Each wrong edit gets its fault, and the first fault is the error.
#[use_case]
pub async fn apply(
    write: &mut Write,
    grid: &Grid,
    entries: &mut [CellEdit],
    at_end: Option<AtEnd>,
) -> Result<Report<GridChangeRow>> {
    let budget = &grid.budget.allocation;
    write.require(Permission::Subdivide, Target::Account(budget.account))?;
    if grid.has_ended(write) {
        return Err(Error::Conflict(format!("the budget or allocation {} has ended", budget.key)));
    }
    let mut steps = Vec::new();
    for entry in entries.iter_mut().filter(|entry| entry.fault.is_none()) {
        match step(write, grid, entry).await {
            Err(Error::Invalid { message, .. }) => entry.fault = Some(message),
            step => steps.extend(step?),
        }
    }
    if let Some((entry, fault)) = entries.iter().find_map(|entry| Some((entry, entry.fault.as_ref()?))) {
        return Err(Error::invalid(format!(
            "for {}, {}: {fault}",
            grid.lines[entry.line].name, grid.quarters[entry.quarter].fiscal
        )));
    }
    steps.sort_by_key(|step| (step.line, step.quarter));
    let more = |step: &Step| step.wanted.minus(grid.lines[step.line].cells[step.quarter]);
    for GridQuarter { budget, free, .. } in &grid.quarters {
        let own = steps.iter().filter(|step| grid.quarters[step.quarter].budget.id == budget.id);
        let asked = Amount::sum(own.map(more).collect::<Result<Vec<_>, _>>()?)?;
        if asked > free.or_zero_if_negative() {
            let [excess, free] = [asked.minus(*free)?, *free]
                .map(|amount| format!("{} {}", amount.in_units(), budget.currency));
            return Err(Error::Conflict(format!(
                "that is {excess} more than the {free} that is unallocated in {}",
                budget.key
            )));
        }
    }
    take_back(write, grid, &steps).await?;
    let starts = give(write, grid, &steps, at_end).await?;
    if let Some(at_end) = at_end {
        set_ends(write, grid, &steps, at_end).await?;
    }
    let mut report = Report::new("The cells that change", write.calendar());
    for step in &steps {
        let (line, quarter) = (&grid.lines[step.line], &grid.quarters[step.quarter]);
        let note = match line.account {
            None => Some("New personal account"),
            _ if quarter.has_ended => Some("The quarter has ended"),
            _ if line.other > Amount::ZERO && step.returns.is_empty() => {
                Some("Also has an allocation that spans several quarters")
            }
            _ => (starts[step.quarter] > quarter.period.start && step.returns.is_empty())
                .then_some("Begins today"),
        };
        let [before, after] = [line.cells[step.quarter], step.wanted]
            .map(|amount| ExactQuantity::new(amount, &budget.currency));
        report.rows.push(GridChangeRow {
            account: line.name.clone(),
            quarter: quarter.fiscal.label(),
            before,
            after,
            note,
        });
    }
    Ok(report)
}

async fn step(read: &Read, grid: &Grid, entry: &CellEdit) -> Result<Option<Step>> {
    let (line, currency) = (&grid.lines[entry.line], &grid.budget.allocation.currency);
    let wanted = if entry.typed.trim().is_empty() { Amount::ZERO } else { entry.typed.parse()? };
    let (now, parts) = (line.cells[entry.quarter], &line.parts[entry.quarter]);
    let mut step = Step { line: entry.line, quarter: entry.quarter, wanted, returns: Vec::new() };
    if wanted == entry.was || wanted == now {
        return Ok(None);
    } else if now != entry.was {
        return Err(Error::invalid(format!(
            "someone has changed this cell to {} {currency} since you opened the grid",
            now.in_units()
        )));
    }
    if grid.quarters[entry.quarter].budget.period.end <= read.now {
        return Err(Error::invalid("this quarter's budget has ended"));
    }
    let account = match &line.account {
        None if accounts::named(read, &line.name).await?.is_some() => {
            return Err(Error::invalid("an account outside the department has this name"));
        }
        Some(account) if wanted > now && account.is_closed => {
            return Err(Error::invalid("the project is closed"));
        }
        Some(account) if wanted < now => account,
        _ => return Ok(Some(step)),
    };
    if grid.quarters[entry.quarter].has_ended {
        return Err(Error::invalid("the quarter has ended, so nothing is left to take back"));
    }
    let running = parts.iter().filter(|part| part.allocation.period.end > read.now);
    let unspent = unspent(read, account, &running.map(|part| part.allocation.id).collect::<Vec<_>>()).await?;
    let most = Amount::sum(unspent.iter().map(|(_, free)| *free))?.or_zero_if_negative();
    let mut lacking = if wanted == Amount::ZERO { given(parts, &grid.moved)? } else { now.minus(wanted)? };
    if lacking > most {
        return Err(Error::invalid(format!(
            "only {} {currency} of it is not used, reserved or allocated further",
            most.in_units()
        )));
    }
    for (part, free) in unspent.into_iter().rev() {
        let share = lacking.min(free).or_zero_if_negative();
        lacking = lacking.minus(share)?;
        step.returns.extend((share > Amount::ZERO).then_some((part, share)));
    }
    Ok(Some(step))
}

async fn take_back(write: &Write, grid: &Grid, steps: &[Step]) -> Result<()> {
    let mut funder = Funder::new(write);
    for (step, account) in steps
        .iter()
        .filter_map(|step| Some((step, grid.lines[step.line].account.as_ref()?)))
        .collect::<Vec<_>>()
    {
        for (part, amount) in &step.returns {
            Reclaim { write, account, budget: &grid.quarters[step.quarter].budget }
                .take(&mut funder, part, *amount, None)
                .await?;
        }
    }
    funder.finish(REASON).await
}

/// Returns when the new parts of each quarter begin.
async fn give(write: &mut Write, grid: &Grid, steps: &[Step], at_end: Option<AtEnd>) -> Result<Vec<Instant>> {
    let mut increases = Vec::new();
    for step in steps.iter().filter(|step| step.returns.is_empty()) {
        increases.push((step, step.wanted.minus(grid.lines[step.line].cells[step.quarter])?));
    }
    let (mut starts, mut so_far) = (Vec::new(), Amount::ZERO);
    for (index, quarter) in grid.quarters.iter().enumerate() {
        if grid.has_several_budgets() {
            so_far = Amount::ZERO;
        }
        so_far = so_far.plus(Amount::sum(
            increases.iter().filter(|(step, _)| step.quarter == index).map(|(_, amount)| *amount),
        )?)?;
        starts.push(start_of_parts(write, &quarter.budget, quarter.period, so_far).await?);
    }
    // The caller has been found to be an officer of the budget, and the grid has only accounts below it.
    let write = write.as_admin();
    let (mut funder, calendar) = (Funder::new(&write), write.calendar());
    for (step, more) in increases {
        let (line, quarter) = (&grid.lines[step.line], &grid.quarters[step.quarter]);
        let budget = &quarter.budget;
        let is_of_today = |part: &&Pot| {
            let leaves = calendar.start_of(write.today()).max(budget.period.start).min(starts[step.quarter]);
            matches!(part.allocation.kind, Kind::Part { leaves_at, .. } if leaves_at == leaves)
                && part.allocation.period.end == quarter.period.end
        };
        // What is added to an older part is a part of its own, as it leaves the budget on another day.
        if let Some(Pot { allocation, .. }) = line.parts[step.quarter].iter().find(is_of_today) {
            funder.amend(Allocation { amount: allocation.amount.plus(more)?, ..allocation.clone() }).await?;
            continue;
        }
        let key = allocations::unused_key(&write, &format!("{}-{}", line.name, quarter.fiscal)).await?;
        let part =
            Grant::of_su(key, more, calendar.day_of(starts[step.quarter]), calendar.last_day(quarter.period));
        let part = Grant {
            currency: budget.currency.clone(),
            parent: Some(budget.key.parse()?),
            made: Some(write.today()),
            at_end: at_end
                .or(line.parts[step.quarter].iter().rev().find_map(|part| end_of(&part.allocation))),
            ..part
        };
        funder.grant(&account_of(&write, grid, line).await?, part).await?;
    }
    funder.finish(REASON).await.map(|()| starts)
}

fn end_of(part: &Allocation) -> Option<AtEnd> {
    match part.kind {
        Kind::Part { at_end, .. } if !part.is_cancelled() => Some(at_end),
        _ => None,
    }
}

/// Sets `at_end` on the parts that the changed cells already had.
async fn set_ends(write: &Write, grid: &Grid, steps: &[Step], at_end: AtEnd) -> Result<()> {
    let (mut funder, ids) = (Funder::new(write), |step: &Step| {
        grid.lines[step.line].parts[step.quarter].iter().map(|part| part.allocation.id).collect::<Vec<_>>()
    });
    for id in steps.iter().flat_map(ids).collect::<Vec<_>>() {
        if let Some(part) = allocations::with_id(write, id).await?
            && let Kind::Part { parent, leaves_at, .. } = part.kind
            && part.period.end > write.now
            && !part.is_cancelled()
        {
            funder.amend(Allocation { kind: Kind::Part { parent, leaves_at, at_end }, ..part }).await?;
        }
    }
    funder.finish(REASON).await
}

/// Parts of the quarter that is under way begin with it if the budget had the funds then, and otherwise today.
async fn start_of_parts(
    read: &Read,
    budget: &Allocation,
    quarter: bursar_domain::Period,
    needed: Amount,
) -> Result<Instant> {
    if !quarter.contains(read.now) {
        return Ok(quarter.start);
    }
    let then = funding::close_of_day(read, quarter.start);
    let had = match funding::free_to_pass_on(read, budget, then, &[].into()).await? {
        Some(free) => free,
        None => budget.amount,
    };
    Ok(if needed <= had { quarter.start } else { read.calendar().start_of(read.today()) })
}

async fn account_of(write: &Write, grid: &Grid, line: &GridRow) -> Result<Account> {
    if let Some(account) = &line.account {
        return Ok(account.clone());
    }
    let username: Name = line.name.parse()?;
    projects::declare(
        write,
        projects::Declaration::personal(&username, grid.department.account.name.parse()?),
    )
    .await?;
    accounts::find(write, &line.name).await
}
