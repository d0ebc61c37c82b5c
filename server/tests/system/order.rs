//! Seeded histories of every kind of funding, through a leap day and both changes of the clocks.

use bursar_bank::reports::usage::By;
use jiff::ToSpan;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use sea_orm::{ConnectionTrait, Statement};
use serde_json::{Value, json};

use crate::admission::{end, start, with};
use crate::funding::{PHYSICS, move_funds, part, refund};
use crate::site::{Site, grant, job, seeds};

const ACCOUNTS: [&str; 6] = ["optics", "secret", "pair", "pair-hi", "share", "physics"];

#[derive(Clone)]
enum Arrival {
    File(String),
    Row(String),
    Call(&'static str, &'static str, Value),
}

fn day(number: i64) -> String {
    (jiff::civil::date(2024, 1, 1) + number.days()).to_string()
}

/// Half of all days are 29 February, the days on which the clocks change, or the edge of a quarter.
fn some_day(dice: &mut StdRng) -> i64 {
    if dice.random_bool(0.5) {
        *[59, 69, 90, 91, 181, 182, 307].choose(dice).unwrap()
    } else {
        dice.random_range(30..330)
    }
}

fn history(dice: &mut StdRng) -> Vec<Arrival> {
    let mut files = vec![
        format!(
            "[[projects]]\nname = 'pair'\npi = 'ada'\npaid = {{ cores = 1, from = {} }}",
            day(some_day(dice) / 3)
        ),
        "[[projects]]\nname = 'share'\npi = 'ada'\nrecharge = { set_point = 900, from = 2024-02-01 }".into(),
        format!("[[credit_limits]]\naccount = 'secret'\namount = {}", dice.random_range(0..300)),
        format!(
            "[[rates]]\ncluster = 'main'\nfrom = {}\ncore_hour = 1.5\nfactors = [{{ hours = '01:30-02:30', times = 0.3 }}, {{ priority = 'high', times = 2 }}]",
            day(some_day(dice))
        ),
        format!(
            "[[opening_balances]]\naccount = 'secret'\namount = 250\nat = {}T12:00:00\nthrough = 2024-03-31",
            day(59)
        ),
    ];
    for id in 0..7 {
        let (account, first) = (ACCOUNTS[dice.random_range(0..2)], some_day(dice));
        let (su, from, through) =
            (dice.random_range(1..900), day(first), day((first + dice.random_range(0..120)).min(365)));
        let end = ["return", "lapse", "roll-over"].choose(dice).unwrap();
        files.push(match dice.random_range(0..3) {
            0 => part(&format!("p{id}"), account, su, &from, &through, "mid") + &format!("at_end = '{end}'"),
            1 => grant(&format!("l{id}"), account, su, &from, &through) + "clusters = ['other']",
            _ => grant(&format!("g{id}"), account, su, &from, &through),
        });
    }
    let mut arrivals: Vec<Arrival> = files.into_iter().map(Arrival::File).collect();
    for id in 0..26 {
        let (account, su) = (ACCOUNTS[dice.random_range(0..5)], dice.random_range(1..500));
        let time = format!("{}T{:02}:40", day(some_day(dice)), [0, 1, 3, 11, 23].choose(dice).unwrap());
        let (cluster, held) = (
            *["main", "other"].choose(dice).unwrap(),
            with(&start(id, &time, su), json!({"account": account, "queue": null})),
        );
        arrivals.extend([
            Arrival::Call(cluster, "jobs/settle", end(&held, 3600)),
            Arrival::Call(cluster, "jobs/hold", held),
        ]);
        arrivals.extend((cluster == "main").then(|| Arrival::Row(job(id, "ada", account, &time, su))));
    }
    arrivals
}

async fn live_through(arrivals: &[Arrival], dice: &mut StdRng) -> Site {
    let site = Site::new("2024-01-01").await;
    let budgets = grant("top", "science", 20_000, &day(0), &day(365))
        + &part("mid", "physics", 9_000, &day(0), &day(365), "top");
    site.apply(&format!(
        "{PHYSICS}[[clusters]]\nname = 'other'\n[[projects]]\nname = 'secret'\nmembers = ['ada']\n{budgets}"
    ))
    .await;
    let mut schedulers = [site.scheduler("main").await, site.scheduler("other").await];
    let mut today = 0;
    for arrival in arrivals {
        // Time moves on in fits, and now and then a server's clock is slow.
        today += dice.random_range(0..9);
        site.set_clock(&day(today - if dice.random_bool(0.1) { 40 } else { 0 }));
        match arrival {
            Arrival::File(tables) => drop(site.apply(tables).await),
            Arrival::Row(row) => drop(site.import(std::slice::from_ref(row)).await),
            Arrival::Call(cluster, call, body) => {
                let scheduler = &mut schedulers[usize::from(*cluster == "other")];
                if scheduler.call(call, body).await.status != 200 {
                    // It had not started yet by that clock.
                    today = today.max(331);
                    site.set_clock(&day(today));
                    assert_eq!(scheduler.call(call, body).await.status, 200);
                }
            }
        }
        if dice.random_bool(0.1) {
            site.tick().await;
            site.assert_verifies().await;
        }
    }
    site
}

async fn number(site: &Site, query: &str) -> i64 {
    let db = site.scratch.connect().await;
    db.query_one_raw(Statement::from_string(db.get_database_backend(), query))
        .await
        .unwrap()
        .unwrap()
        .try_get_by_index(0)
        .unwrap()
}

/// What the allocations hold is what left the centre's own places, less what reached them.
async fn assert_sums_to_zero(site: &Site) {
    let sum = "SELECT CAST((SELECT SUM(remaining) FROM allocations) + SUM(CASE WHEN to_place <> 'allocation' THEN amount ELSE 0 END)
               - SUM(CASE WHEN from_place <> 'allocation' THEN amount ELSE 0 END) AS BIGINT) FROM entries";
    assert_eq!(number(site, sum).await, 0);
}

async fn assert_statements_explain_everything(site: &Site) {
    for account in ACCOUNTS {
        let statement = site.statement(account).await;
        assert!(!statement.iter().any(|line| line.contains("not_yet_started")), "{statement:#?}");
    }
}

#[tokio::test]
async fn order_of_arrival_and_the_clock_change_no_figure() {
    for seed in seeds(0..3) {
        let mut dice = StdRng::seed_from_u64(seed);
        let mut arrivals = history(&mut dice);
        let mut outcomes = Vec::new();
        for _ in 0..2 {
            arrivals.shuffle(&mut dice);
            let site = live_through(&arrivals, &mut dice).await;
            site.set_clock("2026-03-01");
            let mut figures = site.usage(By::Month).await;
            for number in [59, 69, 91, 150, 182, 307, 340, 400] {
                figures.extend(site.available(Some(&format!("{}T02:00", day(number)))).await);
            }
            for account in ACCOUNTS {
                figures.extend(site.statement(account).await);
            }
            assert_statements_explain_everything(&site).await;
            assert_sums_to_zero(&site).await;
            site.assert_verifies().await;
            let entries = number(&site, "SELECT COUNT(*) FROM entries").await;
            site.tick().await;
            assert_eq!(number(&site, "SELECT COUNT(*) FROM entries").await, entries, "closing twice");
            outcomes.push(figures);
        }
        assert_eq!(outcomes[0], outcomes[1], "seed {seed}");
    }
}

#[tokio::test]
async fn the_books_hold_as_time_passes_with_holds_moves_and_refunds() {
    for seed in seeds(10..13) {
        let mut dice = StdRng::seed_from_u64(seed);
        let files: Vec<Arrival> =
            history(&mut dice).into_iter().filter(|arrival| matches!(arrival, Arrival::File(_))).collect();
        let site = live_through(&files, &mut dice).await;
        let (mut scheduler, mut running, mut done) = (site.scheduler("main").await, Vec::new(), 0);
        for (id, today) in (0..).zip((80..400).step_by(8)) {
            let now = format!("{}T{:02}:00", day(today), dice.random_range(3..24));
            site.set_clock(&now);
            let [one, other] = [(); 2].map(|()| ACCOUNTS[dice.random_range(0..6)]);
            let held = with(&start(id, &now, dice.random_range(1..200)), json!({"account": one}));
            scheduler.call("jobs/hold", &held).await;
            running.push(held);
            // Any of these may be refused, and must then change nothing.
            let su = dice.random_range(1..60);
            done += i32::from(
                move_funds(&site, Some(one).filter(|_| su % 3 > 0), Some(other).filter(|_| su % 3 < 2), su)
                    .await
                    .is_ok(),
            );
            done += i32::from(refund(&site, &dice.random_range(0..=id).to_string(), Some(su)).await.is_ok());
            if dice.random_bool(0.7) {
                let ended = running.swap_remove(dice.random_range(0..running.len()));
                assert_eq!(
                    scheduler.call("jobs/settle", &end(&ended, dice.random_range(1..4000))).await.status,
                    200
                );
            }
            if id % 6 == 0 {
                site.assert_verifies().await;
                assert_statements_explain_everything(&site).await;
            }
        }
        site.tick().await;
        site.assert_verifies().await;
        assert_sums_to_zero(&site).await;
        assert!(done > 15, "seed {seed} did only {done} things");
    }
}
