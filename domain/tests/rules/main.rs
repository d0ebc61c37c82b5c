#![allow(clippy::unwrap_used)]

mod access;
mod amounts;
mod books;
mod calendar;
mod fitting;
mod forecast;
mod pace;
mod priority;
mod rates;
mod runs;
mod storage;

use bursar_domain::books::{Allocation, Kind, Pot};
use bursar_domain::{AccountId, AllocationId, Amount, Calendar, Currency, Instant, parse_day};
use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn new_york() -> Calendar {
    Calendar::in_zone("America/New_York").unwrap()
}

fn at(time: &str) -> Instant {
    new_york().parse_instant(time).unwrap()
}

fn su(units: i32) -> Amount {
    Amount::from_units(units)
}

fn grant(id: i64, units: i32, from: &str, through: &str) -> Pot {
    let allocation = Allocation {
        id: AllocationId(id),
        is_unlimited: false,
        is_subsidy: false,
        key: format!("grant-{id}"),
        account: AccountId(1),
        currency: Currency::su(),
        amount: su(units),
        period: new_york().days(parse_day(from).unwrap(), parse_day(through).unwrap()),
        kind: Kind::Grant,
        clusters: Vec::new(),
    };
    Pot::empty(allocation)
}
