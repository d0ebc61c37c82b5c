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
fn in_table<T: Copy>(table: &BTreeMap<Date, T>, day: Date) -> T {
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
    /// The GB that snapshots have shown, by day and hour.
    pub snapshots: BTreeMap<(Date, i64), i64>,
    /// The quota in GB.
    pub quotas: BTreeMap<Date, i64>,
}

pub struct Auditor {
    pub projects: Vec<Project>,
    /// Each of these begins with a quarter.
    pub free: BTreeMap<Date, i64>,
    pub su_per_core_hour: BTreeMap<Date, i64>,
    pub prices: BTreeMap<Date, i64>,
    /// The cents that a rate card in money charges for each core-hour.
    pub card: i64,
    pub tariffs: BTreeMap<Date, Tariff>,
}

#[derive(Clone, Copy)]
pub struct Tariff {
    pub is_by_quota: bool,
    pub free_gb: i64,
    pub cents: i64,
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
        self.add_storage(&mut bill, project, month);
        bill
    }

    fn add_storage(&self, bill: &mut Bill, project: &Project, month: Date) {
        let (days, mut by_price) = (i64::from(month.days_in_month()), BTreeMap::new());
        for day in month.series(1.day()).take_while(|day| *day <= month.last_of_month()) {
            let (tariff, codes) = (in_table(&self.tariffs, day), at(&project.codes, day));
            let used = project.snapshots.range(..(day, 24)).next_back().map_or(0, |(_, gb)| *gb);
            let billable = (if tariff.is_by_quota { in_table(&project.quotas, day) } else { used }
                - tariff.free_gb)
                .max(0);
            *by_price.entry(tariff.cents).or_insert(0) += billable;
            for (code, percent) in if codes.is_empty() { &[("null", 100)] } else { codes } {
                *bill.shares.entry((at(&project.payers, day), code)).or_default() +=
                    (billable * tariff.cents * percent) as f64 / (100_000 * days) as f64;
            }
        }
        bill.cents += by_price
            .iter()
            .map(|(cents, gb_days)| (gb_days * cents + 500 * days) / (1_000 * days))
            .sum::<i64>();
        bill.roundings += i64::try_from(by_price.len()).unwrap();
    }
}
