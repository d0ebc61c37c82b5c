//! `backtest LOG…`: how early Bursar warns of funds running out, how often in vain, and with how many mails.
//! `docs/performance.md` has the method.

mod history;
mod replay;

use bursar_bench::Outcome;
use bursar_domain::{Calendar, Instant};

use crate::replay::Course;

#[tokio::main]
async fn main() -> Outcome<()> {
    let (calendar, mut courses) = (Calendar::in_zone("UTC")?, Vec::new());
    for path in std::env::args().skip(1) {
        courses.extend(replay::replay(&history::read(&path, &calendar)?, &calendar).await?);
    }
    let (ran_out, lasted): (Vec<&Course>, Vec<&Course>) =
        courses.iter().partition(|course| course.ran_out.is_some());
    if ran_out.is_empty() || lasted.is_empty() {
        return Err("name logs with whole quarters, of which some run out and some do not".into());
    }
    println!("{} quarters of a group, of which {} run out", courses.len(), ran_out.len());
    for kinds in [&["forecast"][..], &["pace"], &["low", "empty"], &["forecast", "pace"]] {
        let warned =
            |course: &Course| kinds.iter().filter_map(|kind| course.alerts.get(*kind)).min().copied();
        let lead = |course: &&Course| {
            warned(course)
                .zip(course.ran_out)
                .map_or(0, |(day, end)| end.seconds_since(day).max(0) / Instant::DAY_SECONDS)
        };
        let leads: Vec<i64> = ran_out.iter().map(lead).collect();
        let (in_time, in_vain) = (
            leads.iter().filter(|days| **days >= 7).count(),
            lasted.iter().filter(|course| warned(course).is_some()).count(),
        );
        println!(
            "{:17} a week ahead {in_time} ({:.1}%), median lead {} days, in vain {in_vain} ({:.1}%)",
            kinds.join(" or "),
            percent(in_time, ran_out.len()),
            at_rank(leads, 50),
            percent(in_vain, lasted.len())
        );
    }
    let [median, high, most] =
        [50, 90, 100].map(|rank| at_rank(courses.iter().map(|course| course.mails).collect(), rank));
    println!("mails in a quarter, of all kinds: median {median}, 90th percentile {high}, most {most}");
    Ok(())
}

fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole as f64
}

fn at_rank<T: Ord + Copy>(mut values: Vec<T>, percentile: usize) -> T {
    values.sort();
    values[(values.len() * percentile / 100).min(values.len() - 1)]
}
