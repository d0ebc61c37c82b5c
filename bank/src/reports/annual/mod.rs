//! The director's report of a year: who used the centre, how full it was, and what came of it.

mod clusters;
mod income;
mod outcomes;
mod summary;
mod usage;

use std::collections::BTreeSet;

use bursar_domain::{FiscalYear, Period, quoted};
use bursar_macros::use_case;
use sea_orm::ColumnTrait;

pub use clusters::{AnnualClusterRow, clusters};
pub use income::{IncomeRow, income};
pub use outcomes::{AnnualGrantRow, AnnualPublicationRow, publications, research_funding};
pub use summary::{AnnualFigureRow, Whole, summary, whole};
pub use usage::{AnnualUsageRow, GrowthRow, NewGroupRow, growth, new_groups, usage_by};

use crate::reports::stats::Selection;
use crate::store::entities::{department, usage_month};
use crate::{Error, Read, Result};

/// A year whose report the actor may read.
#[derive(Clone, Copy)]
pub struct ReportYear(FiscalYear);

impl ReportYear {
    /// Reads `2026` or `FY2026`, which is by default the last year that has ended. A fiscal year begins in the month
    /// that most of the departments' do, unless another is given.
    #[use_case]
    pub async fn of(read: &Read, year: Option<&str>, first_month: Option<i64>) -> Result<Self> {
        read.require_admin()?;
        let text = year.map(str::to_uppercase);
        let start = match (first_month, &text) {
            (Some(month), _) => month,
            (None, Some(text)) if text.starts_with("FY") => usual_fiscal_start(read).await?,
            (None, _) => 1,
        };
        let start = i8::try_from(start).ok().filter(|own| (1..=12).contains(own));
        let start = start.ok_or_else(|| Error::in_field("first_month", "the month must be from 1 to 12"))?;
        let current = FiscalYear::containing(read.calendar().month_of(read.now), start);
        let Some(text) = text else { return Ok(Self(current.previous())) };
        let named =
            FiscalYear::read(&text, start).filter(|own| (1980..=current.number()).contains(&own.number()));
        named.map(Self).ok_or_else(|| {
            Error::in_field(
                "year",
                format!("{} is not a year from 1980 to {}", quoted(&text), current.number()),
            )
        })
    }

    pub fn fiscal_year(self) -> FiscalYear {
        self.0
    }

    fn previous(self) -> Self {
        Self(self.0.previous())
    }

    fn period(self, read: &Read) -> Period {
        let (first, last) = self.0.days();
        read.calendar().days(first, last)
    }

    fn selection(self) -> Selection {
        let (first, last) = self.0.days();
        Selection::default().with("from", first).with("through", last)
    }

    /// Lists the projects that started a job in the year.
    async fn active_projects(self, read: &Read) -> Result<BTreeSet<bursar_domain::ProjectId>> {
        let Period { start, end } = self.period(read);
        let query = "SELECT a.project_id FROM accounts a WHERE a.centre_id = ? AND a.project_id IS NOT NULL AND a.id IN (
            SELECT account_id FROM usage_months WHERE centre_id = ? AND starts_at >= ? AND starts_at < ? AND runs > 0)";
        Ok(sql!(query, read.centre.id, read.centre.id, start, end)
            .values(read.db())
            .await?
            .into_iter()
            .collect())
    }

    /// Whether the centre has any job from before the year.
    async fn has_past(self, read: &Read) -> Result<bool> {
        let earlier = read
            .select::<usage_month::Entity>()
            .filter(usage_month::Column::StartsAt.lt(self.period(read).start));
        earlier.filter(usage_month::Column::Runs.gt(0)).exists().await
    }
}

async fn usual_fiscal_start(read: &Read) -> Result<i64> {
    let own = read.select::<department::Entity>().filter(department::Column::FiscalYearStart.ne(1));
    let months: Vec<i64> = own.values([department::Column::FiscalYearStart]).await?;
    let usual = months.iter().max_by_key(|month| (months.iter().filter(|own| own == month).count(), **month));
    usual.copied().ok_or_else(|| {
        Error::in_field(
            "first_month",
            "no department has a fiscal year of its own, so give the month in which the year begins",
        )
    })
}
