//! Years of random funding, jobs, refunds and backdating, with calls that are repeated, lost and reordered and a
//! clock that jumps both ways. `BURSAR_SEEDS=7..8` repeats one history, and `BURSAR_SEEDS=0..500` looks further.

mod auditor;
mod billing;
mod bills;
mod world;

use jiff::ToSpan;
use rand::RngExt;

use crate::alerts::delivered;
use crate::site::seeds;
use auditor::{Job, day_of, midnight};
use world::{PROJECTS, World, iso};

const AUDITS: usize = 10;
const STEPS_BETWEEN_AUDITS: usize = 70;

type Finding = Result<(), String>;

#[tokio::test]
async fn the_auditor_agrees_over_years() {
    for seed in seeds(0..2) {
        println!("seed {seed}");
        let mut world = World::new(seed).await;
        assert_eq!(live(&mut world, AUDITS).await, Ok(()), "seed {seed}");
        world.site.assert_verifies().await;
    }
}

#[tokio::test]
async fn the_auditor_finds_planted_faults() {
    let faults = [
        ("UPDATE allocations SET remaining = remaining + 36000 WHERE kind LIKE '%high%'", "amount of pair"),
        ("UPDATE accounts SET next_closing_at = NULL", "amount of"),
        ("UPDATE usage_months SET runs = runs + 1", "usage of"),
        ("UPDATE centres SET pace_margin = 1000000000", "pace of"),
    ];
    for (fault, finding) in faults {
        let mut world = World::new(1).await;
        assert_eq!(live(&mut world, 1).await, Ok(()));
        let mut found = Ok(());
        for _ in 0..AUDITS {
            world.site.scratch.tamper(fault).await.unwrap();
            world.now += 31 * auditor::DAY;
            found = found.and(live(&mut world, 1).await);
            if found.is_err() {
                break;
            }
        }
        assert!(found.as_ref().is_err_and(|found| found.contains(finding)), "{fault}: {found:?}");
    }
}

async fn live(world: &mut World, audits: usize) -> Finding {
    for _ in 0..audits {
        world.come_to_rest().await;
        audit(world).await?;
        for _ in 0..STEPS_BETWEEN_AUDITS {
            world.step().await;
        }
    }
    world.come_to_rest().await;
    audit(world).await
}

async fn audit(world: &mut World) -> Finding {
    // The holds come first, and so meet closings that are due.
    world.now += world.random.random_range(0..30 * auditor::DAY);
    world.come_to_rest().await;
    admission(world).await?;
    world.come_to_rest().await;
    let past = world.random.random_range(midnight(world.auditor.founded)..=world.now);
    balances(world, None).await?;
    balances(world, Some(past)).await?;
    reports(world, past).await?;
    alerts(world).await
}

/// Recent usage is a real number, which the two may round differently.
fn compare(what: &str, account: &str, found: i64, due: i64) -> Finding {
    let agrees = (found - due).abs() <= i64::from(account == "share");
    agrees.then_some(()).ok_or_else(|| format!("the {what} of {account} is {found}, and should be {due}"))
}

/// Each row is an account and some numbers. One that has no row has zeros.
fn hundredths(rows: &[String], account: &str, column: usize) -> i64 {
    let row = rows.iter().map(|row| row.split(' ').collect::<Vec<_>>()).find(|row| row[0] == account);
    row.map_or(0, |row| (row[column].parse::<f64>().unwrap() * 100.0).round() as i64)
}

async fn admission(world: &mut World) -> Finding {
    let (position, mut held) = (world.auditor.position(world.now), std::collections::HashMap::new());
    for _ in 0..4 {
        let job = world.new_job(world.now);
        let held = held.entry(job.account).or_insert(0);
        // It is just within the funds, or just beyond.
        let room = position.available(job.account) - *held;
        let cores = if world.random.random_bool(0.5) { (room - 2) / 100 } else { (room + 2) / 100 + 1 };
        let job = Job { cores: cores.max(1), seconds: 3600, ..job };
        let fits = job.price() <= room;
        if world.hold(&job).await != fits {
            return Err(format!(
                "the amount of {} was taken to be otherwise in holding {job:?}",
                job.account
            ));
        }
        if fits {
            *held += job.price();
            world.settle_later(Job { seconds: 36, ..job });
        }
    }
    let rows = world.site.client_of("root").await.rows("balances", "account held").await;
    let check = |account| {
        compare("hold", account, hundredths(&rows, account, 1), held.get(account).copied().unwrap_or(0))
    };
    PROJECTS.into_iter().try_for_each(check)
}

async fn balances(world: &mut World, at: Option<i64>) -> Finding {
    let path = at.map_or("balances".into(), |at| format!("balances?at={}", iso(at)));
    let rows = world.site.client_of("root").await.rows(&path, "account amount available").await;
    let position = world.auditor.position(at.unwrap_or(world.now));
    PROJECTS.into_iter().chain(["faculty"]).try_for_each(|account| {
        compare("amount", account, hundredths(&rows, account, 1), position.amount(account))?;
        compare("available amount", account, hundredths(&rows, account, 2), position.available(account))
    })
}

async fn reports(world: &mut World, past: i64) -> Finding {
    let (mut admin, from) = (world.site.client_of("root").await, day_of(past));
    let through = (from + world.random.random_range(0..200).days()).min(day_of(world.now));
    let days = format!("from={from}&through={through}");
    let rows = admin.rows(&format!("usage?{days}"), "account runs core_seconds charged").await;
    let position = world.auditor.position((midnight(through + 1.day()) - 1).min(world.now));
    for account in PROJECTS {
        let [jobs, core_seconds, charged] = world.auditor.usage(account, from, through);
        for (column, due) in (1..).zip([100 * jobs, 100 * core_seconds, charged]) {
            compare("usage", account, hundredths(&rows, account, column), due)?;
        }
        if through < day_of(world.now) {
            let lines =
                admin.rows(&format!("statement?account={account}&{days}&limit=1000"), "balance").await;
            let closing =
                lines.iter().rfind(|line| *line != "null").map(|balance| format!("{account} {balance}"));
            compare(
                "closing balance",
                account,
                hundredths(closing.as_slice(), account, 1),
                position.amount(account),
            )?;
        }
    }
    Ok(())
}

async fn alerts(world: &mut World) -> Finding {
    let mut admin = world.site.client_of("root").await;
    let standing = admin.rows("alerts", "account kind").await;
    delivered(&world.site).await;
    if let Some(mail) = delivered(&world.site).await.first() {
        return Err(format!("a second look at the same alerts has mailed {mail}"));
    }
    let position = world.auditor.position(world.now);
    for account in &PROJECTS[..4] {
        let Some((granted, used, gone)) = position.pace(account) else { continue };
        let available = position.available(account);
        let low = available > 0 && available * 10 < granted;
        for (kind, due) in [("pace", used - gone > 0.1), ("low", low), ("empty", available <= 0)] {
            if standing.contains(&format!("{account} {kind}")) != due {
                return Err(format!(
                    "the alert {kind} of {account} should be {due}, with {used} used and {gone} gone"
                ));
            }
        }
        let history = admin.rows(&format!("projects/{account}/alerts"), "kind cleared_at mails").await;
        let is_mailed = |kind: &str| {
            history
                .iter()
                .any(|row| row.strip_prefix(&format!("{kind} null ")).is_some_and(|mails| mails != "0"))
        };
        for (kind, due) in [("pace", used - gone > 0.1 && available > 0), ("empty", available <= 0)] {
            if due && !is_mailed(kind) {
                return Err(format!("the alert {kind} of {account} has not been mailed: {history:?}"));
            }
        }
    }
    Ok(())
}
