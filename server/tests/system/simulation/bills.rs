//! The billing rules once more, from the manual and with none of Bursar's code. Quantities are hundredths of an SU,
//! prices are ten-thousandths of a dollar, and a day is all the time that it knows.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::Date;

/// A later entry holds from its day on, whatever was entered before it.
pub type Dated<T> = Vec<(Date, T)>;
pub type Codes = &'static [(&'static str, i64)];

fn at<T: Copy>(dated: &Dated<T>, day: Date) -> T {
    dated.iter().rfind(|(from, _)| *from <= day).unwrap().1
}

/// An entry holds until the next day that has one.
fn in_table(table: &BTreeMap<Date, i64>, day: Date) -> i64 {
    *table.range(..=day).next_back().unwrap().1
}

pub struct Job {
    pub day: Date,
    pub core_hours: i64,
    pub refunded: i64,
}

pub struct Project {
    pub name: &'static str,
    pub payers: Dated<&'static str>,
    pub codes: Dated<Codes>,
    pub jobs: Vec<Job>,
}

pub struct Auditor {
    pub projects: Vec<Project>,
    /// Each of these begins with a quarter.
    pub free: BTreeMap<Date, i64>,
    pub su_per_core_hour: BTreeMap<Date, i64>,
    pub prices: BTreeMap<Date, i64>,
    /// The cents that a rate card in money charges for each core-hour.
    pub card: i64,
}

/// What one project is billed for one month.
#[derive(Default, Debug)]
pub struct Bill {
    pub cents: i64,
    /// These are the cents of each payer and fund code, before rounding.
    pub shares: BTreeMap<(&'static str, &'static str), f64>,
    /// The number of amounts that are rounded.
    pub roundings: i64,
}

pub fn quarter_of(day: Date) -> Date {
    day.first_of_month() - ((day.month() - 1) % 3).months()
}

impl Auditor {
    pub fn charge(&self, job: &Job) -> i64 {
        (100 * job.core_hours * in_table(&self.su_per_core_hour, job.day) - job.refunded).max(0)
    }

    pub fn bill(&self, project: &Project, month: Date) -> Bill {
        let (first, mut bill) = (quarter_of(month), Bill::default());
        let (mut left, mut by_price) = (in_table(&self.free, first), BTreeMap::new());
        let mut jobs = Vec::from_iter(
            project.jobs.iter().filter(|job| (first..=month.last_of_month()).contains(&job.day)),
        );
        jobs.sort_by_key(|job| job.day);
        for job in jobs {
            let (codes, price) = (at(&project.codes, job.day), in_table(&self.prices, job.day));
            let billable = if codes.is_empty() { 0 } else { (self.charge(job) - left.max(0)).max(0) };
            left -= self.charge(job) - billable;
            if job.day >= month {
                *by_price.entry(price).or_insert(0) += billable;
                bill.cents += job.core_hours * self.card;
                let cents = (billable * price) as f64 / 10_000.0 + (job.core_hours * self.card) as f64;
                for (code, percent) in if codes.is_empty() { &[("null", 100)] } else { codes } {
                    *bill.shares.entry((at(&project.payers, job.day), code)).or_default() +=
                        cents * *percent as f64 / 100.0;
                }
            }
        }
        bill.cents +=
            by_price.iter().map(|(price, quantity)| (quantity * price + 5_000) / 10_000).sum::<i64>();
        bill.roundings = i64::try_from(by_price.len()).unwrap() + 1;
        bill
    }
}
