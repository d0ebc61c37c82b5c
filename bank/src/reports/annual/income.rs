//! What the centre has invoiced for a year's use.

use std::collections::BTreeMap;

use bursar_domain::{Amount, Currency};
use bursar_macros::use_case;
use sea_orm::ColumnTrait;

use super::ReportYear;
use crate::store::entities::invoice;
use crate::tables::{ExactQuantity, Report, Row};
use crate::workflows::billing;
use crate::{Read, Result};

/// What one payer was invoiced for the year's months, less credit notes and subsidies.
#[derive(Row)]
pub struct IncomeRow {
    /// The department or project, as the invoices name it.
    #[row("Billed to")]
    pub payer: String,
    #[row("Computing")]
    pub computing: ExactQuantity,
    #[row("Storage")]
    pub storage: ExactQuantity,
    #[row("Total")]
    pub total: ExactQuantity,
    #[row("Currency")]
    pub currency: Currency,
}

#[use_case]
pub async fn income(read: &Read, year: ReportYear) -> Result<Report<IncomeRow>> {
    let (period, mut sums) = (year.period(read), BTreeMap::<(Currency, String), [Amount; 2]>::new());
    for own in
        billing::select_invoices_of_anyone(read, Some(invoice::Column::EndsAt.gt(period.start))).await?
    {
        for line in &own.content.lines {
            if period.contains(line.month.map_or(own.period.start, |month| read.calendar().start_of(month))) {
                let sum = &mut sums.entry((own.currency.clone(), own.content.payer.clone())).or_default()
                    [usize::from(line.is_storage)];
                *sum = sum.plus(line.amount)?;
            }
        }
    }
    let mut report = Report::new("Income", read.calendar());
    for ((currency, payer), [computing, storage]) in
        sums.into_iter().filter(|(_, sums)| *sums != [Amount::ZERO; 2])
    {
        let [total, computing, storage] =
            [computing.plus(storage)?, computing, storage].map(|own| ExactQuantity::new(own, &currency));
        report.rows.push(IncomeRow { payer, computing, storage, total, currency });
    }
    Ok(report)
}
