//! One budget by account and quarter. A cell is the sum of the account's allocations that lie within the quarter.

use std::collections::{HashMap, HashSet};

use bursar_domain::books::{Allocation, Pot};
use bursar_domain::{AllocationId, Amount, DepartmentId, FiscalQuarter, Name, Period};
use bursar_macros::use_case;

use super::find_budget;
use crate::books::{allocations, funding};
use crate::directory::accounts::{self, Account, Holder};
use crate::directory::departments::{self, Department};
use crate::store::db::Sql;
use crate::tables::table::{Cell, Kind, Table};
use crate::tables::{ExactQuantity, Field, RowType};
use crate::{Read, Result, row};

const MAX_QUARTERS: usize = 8;
/// Cells keep as many decimal places as a person can type.
pub(super) const PLACES: u32 = 5;

pub struct Grid {
    pub department: Department,
    pub budget: Pot,
    pub free: Amount,
    pub quarters: Vec<GridQuarter>,
    /// There is a row for everyone who could receive an allocation.
    pub lines: Vec<GridRow>,
    pub(super) moved: HashMap<AllocationId, Amount>,
    /// This finds a row by the [`Name::key_of`] of its name, a former name or its title.
    by_name: HashMap<String, usize>,
}

pub struct GridQuarter {
    pub fiscal: FiscalQuarter,
    /// The days of the quarter that lie within the budget's period.
    pub period: Period,
    pub has_ended: bool,
    /// The budget that this quarter is divided from, and what is unallocated in that.
    pub(super) budget: Allocation,
    pub(super) free: Amount,
}

pub struct GridRow {
    pub name: String,
    pub title: Option<String>,
    /// An account is listed if it is open and directly in the department, or has an allocation. Others appear when a
    /// sheet names them.
    pub is_listed: bool,
    pub cells: Vec<Amount>,
    /// The sum of the allocations that do not fit within one quarter of the grid.
    pub other: Amount,
    /// This is `None` for a project member who has no account of their own.
    pub(super) account: Option<Account>,
    pub(super) branch: Option<DepartmentId>,
    pub(super) parts: Vec<Vec<Pot>>,
}

/// A change that someone has typed into a cell.
#[derive(Debug, Clone)]
pub struct CellEdit {
    pub line: usize,
    pub quarter: usize,
    pub typed: String,
    /// The amount that the cell showed before the change.
    pub was: Amount,
    pub fault: Option<String>,
}

/// Builds the grid, or returns `None` if the department has no budget.
#[use_case]
pub async fn grid(read: &Read, department: &str, budget: Option<&str>) -> Result<Option<Grid>> {
    let department = departments::open(read, department).await?;
    let Some(budget) = find_budget(read, &department.account, budget).await? else { return Ok(None) };
    let (mut quarters, mut parts, mut free) = (Vec::new(), Vec::new(), Amount::ZERO);
    for each in with_rest_of_year(read, &department, &budget).await? {
        let own_free = if each.allocation.period.end > read.now {
            funding::free(read, &each).await?
        } else {
            Amount::ZERO
        };
        quarters.extend(quarters_of(read, &department, &each.allocation, own_free));
        parts.extend(
            funding::parts_of(read, each.allocation.id)
                .await?
                .into_iter()
                .filter(|part| !part.allocation.is_cancelled()),
        );
        free = free.plus(own_free)?;
    }
    parts.sort_by_key(|part| part.allocation.id);
    let moved = allocations::net_moved(read, &parts).await?;
    let mut lines = Vec::new();
    for (account, branch) in departments::below(read, &department.account).await? {
        let mut own: Vec<Pot> = parts.extract_if(.., |part| part.allocation.account == account.id).collect();

        let is_listed = !own.is_empty() || is_open_and_direct(&account, branch);
        let within = |quarter: &GridQuarter| {
            own.extract_if(.., |part| quarter.period.hull(part.allocation.period) == quarter.period).collect()
        };
        let parts: Vec<Vec<Pot>> = quarters.iter().map(within).collect();
        let cells =
            parts.iter().map(|parts| Ok(given(parts, &moved)?.to_places(PLACES)?)).collect::<Result<_>>()?;
        let (name, title, other) = (account.name.clone(), account.title.clone(), given(&own, &moved)?);
        lines.push(GridRow { name, title, is_listed, cells, other, account: Some(account), branch, parts });
    }
    let mut by_name = names(read, &lines).await?;
    for (name, title) in members(read, &lines).await? {
        if *by_name.entry(Name::key_of(&name)).or_insert(lines.len()) == lines.len() {
            let (cells, parts) = (vec![Amount::ZERO; quarters.len()], vec![Vec::new(); quarters.len()]);
            lines.push(GridRow {
                name,
                title,
                is_listed: false,
                cells,
                other: Amount::ZERO,
                account: None,
                branch: None,
                parts,
            });
        }
    }
    Ok(Some(Grid { free, department, budget, quarters, lines, moved, by_name }))
}

/// `branch` is the sub-department that contains the account, if any.
pub(super) fn is_open_and_direct(account: &Account, branch: Option<DepartmentId>) -> bool {
    let is_direct =
        branch.is_none() || (account.holder == Holder::Department && account.department_id == branch);
    is_direct && !account.is_closed && !account.is_high_priority
}

pub(super) fn given(parts: &[Pot], moved: &HashMap<AllocationId, Amount>) -> Result<Amount> {
    let amounts = parts.iter().flat_map(|part| {
        [part.allocation.amount, moved.get(&part.allocation.id).copied().unwrap_or_default()]
    });
    Ok(Amount::sum(amounts)?)
}

/// A department that is funded by the quarter has a budget for each. The grid then has those of the whole fiscal year: the
/// one that was asked for, and the largest of each other quarter.
async fn with_rest_of_year(read: &Read, department: &Department, budget: &Pot) -> Result<Vec<Pot>> {
    let quarter_of = |pot: &Pot| {
        let quarter = department.quarter_of(read.calendar().month_of(pot.allocation.period.start));
        (pot.allocation.period.end <= quarter.period(read.calendar()).end).then_some(quarter)
    };
    let Some(own) = quarter_of(budget) else { return Ok(vec![budget.clone()]) };
    let others = super::own_pots(read, &department.account).await?;
    let best = |quarter: FiscalQuarter| {
        let within = others.iter().filter(|pot| {
            pot.allocation.currency == budget.allocation.currency && quarter_of(pot) == Some(quarter)
        });
        within.max_by_key(|pot| (pot.allocation.id == budget.allocation.id, pot.allocation.amount)).cloned()
    };
    Ok(own.year().quarters().into_iter().filter_map(best).collect())
}

/// Lists the budget's quarters. If there are too many, it first drops those before this fiscal year.
fn quarters_of(read: &Read, department: &Department, budget: &Allocation, free: Amount) -> Vec<GridQuarter> {
    let calendar = read.calendar();
    let quarter = |fiscal: FiscalQuarter| {
        let period = fiscal.period(calendar).overlap(budget.period)?;
        Some(GridQuarter { fiscal, period, has_ended: period.end <= read.now, budget: budget.clone(), free })
    };
    let first = department.quarter_of(calendar.month_of(budget.period.start));
    let all: Vec<GridQuarter> =
        std::iter::successors(Some(first), |each| Some(each.plus(1))).map_while(quarter).collect();
    let (new_year, _) = department.quarter_of(calendar.month_of(read.now)).year().days();
    let past = all.partition_point(|each| each.period.end <= calendar.start_of(new_year));
    let skipped = past.min(all.len().saturating_sub(MAX_QUARTERS));
    all.into_iter().skip(skipped).take(MAX_QUARTERS).collect()
}

async fn names(read: &Read, lines: &[GridRow]) -> Result<HashMap<String, usize>> {
    let (mut by_name, mut shared) = (HashMap::new(), HashSet::new());
    for (index, title) in
        lines.iter().enumerate().filter_map(|(index, line)| Some((index, Name::key_of(line.title.as_ref()?))))
    {
        shared.extend(by_name.insert(title.clone(), index).map(|_| title));
    }
    by_name.retain(|title, _| !shared.contains(title));
    let aliases = accounts::aliases(read, &read.scope()).await?;
    for (index, account) in lines.iter().filter_map(|line| line.account.as_ref()).enumerate() {
        let former = aliases.get(&account.id).into_iter().flatten();
        by_name.extend(former.chain([&account.name]).map(|name| (Name::key_of(name), index)));
    }
    Ok(by_name)
}

async fn members(read: &Read, lines: &[GridRow]) -> Result<Vec<(String, Option<String>)>> {
    let projects = Sql::ids(lines.iter().filter_map(|line| line.account.as_ref()?.project_id));
    let query = "SELECT username, full_name FROM people WHERE centre_id = ? AND NOT is_removed
                 AND id IN (SELECT person_id FROM members WHERE centre_id = ? AND project_id IN ?) ORDER BY name_key";
    sql!(query, read.centre.id, read.centre.id, projects).values(read.db()).await
}

impl Grid {
    /// The rows of [`Self::table`], whose keys depend on the budget's quarters.
    pub const ROW: &RowType = &RowType {
        patterns: &[Field::of::<ExactQuantity>("^(FY)?[0-9]{4}-Q[1-4]$", "Given for that fiscal quarter")],
        ..RowType::new(
            "BudgetGridRow",
            "What an account has been given of a budget, with a key for each fiscal quarter.",
            &[Field::of::<String>("account", "Account"), Field::of::<Option<String>>("title", "Title")],
        )
    };

    /// Whether the grid has a budget for each of its quarters, and not one for all.
    pub fn has_several_budgets(&self) -> bool {
        self.quarters.iter().any(|quarter| quarter.budget.id != self.budget.allocation.id)
    }

    pub fn has_ended(&self, read: &Read) -> bool {
        self.quarters.iter().all(|quarter| quarter.budget.period.end <= read.now)
    }

    pub(crate) fn line_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(&Name::key_of(name)).copied()
    }

    pub fn entry(&self, line: usize, quarter: usize, typed: String) -> CellEdit {
        CellEdit { line, quarter, typed, was: self.lines[line].cells[quarter], fault: None }
    }

    /// Returns the grid as a table, which can be downloaded, edited and uploaded again.
    pub fn table(&self, read: &Read) -> Table {
        let caption = match self.has_several_budgets() {
            true => format!("Allocations in {}", self.quarters[0].fiscal.year()),
            false => format!("Allocations from {}", self.budget.allocation.key),
        };
        let mut table = Table::new(
            caption,
            read.calendar(),
            [("account", "Account", Kind::Text), ("title", "Title", Kind::Text)],
        );
        self.quarters
            .iter()
            .for_each(|each| table.add_column(each.fiscal.to_string(), each.fiscal.label(), Kind::Number));
        for line in self.lines.iter().filter(|line| line.is_listed) {
            let amounts =
                line.cells.iter().map(|amount| Cell::exact(*amount, &self.budget.allocation.currency));
            table.rows.push(
                row![Cell::project(&line.name), line.title.clone()].into_iter().chain(amounts).collect(),
            );
        }
        table
    }
}
