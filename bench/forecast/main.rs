//! `forecast LOG…`: fits the forecast's weights, and scores it on each log with a fit that leaves that log out.
//! `docs/performance.md` has the method.

mod cases;
mod fitting;

use bursar_bench::Outcome;
use bursar_domain::forecast::{CHANCES, Evidence, Forecast, Model, Pending, Record, Score};
use bursar_domain::{Calendar, Instant};

use crate::cases::{Case, Moment};

fn main() -> Outcome<()> {
    let (calendar, paths) = (Calendar::in_zone("UTC")?, Vec::from_iter(std::env::args().skip(1)));
    if paths.len() < 2 {
        return Err("name two logs or more, so that each can be left out of its own fit".into());
    }
    let logs = paths.iter().map(|path| cases::read(path, &calendar)).collect::<Outcome<Vec<_>>>()?;
    let examples = Vec::from_iter(logs.iter().map(|cases| fitting::examples(cases)));
    let fit_without = |left_out: Option<usize>| {
        let others = examples.iter().enumerate().filter(|(index, _)| Some(*index) != left_out);
        fitting::fit(&Vec::from_iter(others.flat_map(|(_, own)| own)))
    };
    let models = Vec::from_iter((0..logs.len()).map(|index| fit_without(Some(index))));
    for (is_year, has_queue) in [(false, true), (false, false), (true, true), (true, false)] {
        let [period, queue] =
            [if is_year { "years" } else { "quarters" }, if has_queue { "with" } else { "without" }];
        println!("\n{period}, {queue} running and waiting jobs");
        let mut all = Record::default();
        for ((path, cases), model) in paths.iter().zip(&logs).zip(&models) {
            let mut own = Record::default();
            for case in cases.iter().filter(|case| case.is_year == is_year) {
                case.weekly().for_each(|moment| judge([&mut own, &mut all], model, case, moment, has_queue));
            }
            print_score(path.rsplit('/').next().unwrap_or(path), &own.all);
        }
        print_score("all", &all.all);
        for (fifth, score) in all.fifths.iter().enumerate() {
            print_score(&format!("stated from {}%", fifth * 20), score);
        }
    }
    println!();
    let quarters = Vec::from_iter(logs.iter().flatten().filter(|case| !case.is_year));
    [true, false].into_iter().for_each(|has_queue| print_alerts(&quarters, has_queue));
    println!("\nModel::FITTED, from all the logs: {:.2?}", fit_without(None).0);
    Ok(())
}

fn pending(moment: &Moment, has_queue: bool) -> Pending {
    if has_queue { moment.pending } else { Pending::default() }
}

fn judge(records: [&mut Record; 2], model: &Model, case: &Case, moment: &Moment, has_queue: bool) {
    let (standing, day_of) = (&moment.standing, |at: Instant| at.unix() / Instant::DAY_SECONDS);
    let (evidence, left) = (
        Evidence::of(standing, &moment.recent, pending(moment, has_queue)),
        standing.remaining.steps() as f64,
    );
    let range = CHANCES.map(|chance| {
        let seconds = model.days_until(&evidence, left, chance)? * Instant::DAY_SECONDS as f64;
        Some(day_of(standing.at.plus_seconds(seconds as i64)))
    });
    // A run that is under way takes the last of the funds only after now.
    let ran_out = case.ran_out.map(|at| day_of(at.max(standing.at.plus_seconds(1))));
    for record in records {
        record.add(model.chance(&evidence, left, evidence.days_left), range, ran_out);
    }
}

fn percent(part: i64, whole: i64) -> f64 {
    100.0 * part as f64 / whole as f64
}

fn print_score(name: &str, score: &Score) {
    let Some(stated) = score.mean_chance() else { return };
    let skill =
        score.skill().filter(|_| !name.starts_with("stated")).map(|skill| format!(", skill {skill:.3}"));
    let range = (score.named_a_day > 0).then(|| {
        format!(", range held {:.1}% of {}", percent(score.range_held, score.named_a_day), score.named_a_day)
    });
    println!(
        "  {name:36} {:6} forecasts, stated {:4.1}%, ran out {:4.1}%{}{}",
        score.forecasts,
        100.0 * stated,
        percent(score.ran_out, score.forecasts),
        skill.unwrap_or_default(),
        range.unwrap_or_default()
    );
}

/// The alert has no fitted weights. `backtest` runs it in a real bank, but with no queue.
fn print_alerts(cases: &[&Case], has_queue: bool) {
    let [mut ran_out, mut week_ahead, mut with_funds, mut lasted, mut in_vain] = [0; 5];
    for case in cases {
        let warns = |moment: &&Moment| {
            Forecast::of(&moment.standing, &moment.recent, pending(moment, has_queue)).is_imminent
        };
        let first = case.moments.iter().find(warns).map(|moment| &moment.standing);
        let Some(end) = case.ran_out else {
            (lasted, in_vain) = (lasted + 1, in_vain + i64::from(first.is_some()));
            continue;
        };
        ran_out += 1;
        week_ahead +=
            i64::from(first.is_some_and(|own| end.seconds_since(own.at) > 6 * Instant::DAY_SECONDS));
        with_funds += i64::from(first.is_some_and(|own| own.remaining.steps() >= own.granted.steps() / 4));
    }
    println!(
        "the alert {} running and waiting jobs: of {ran_out} run-outs, {:.1}% a week ahead and {:.1}% with a quarter left; in vain {:.1}%",
        if has_queue { "with" } else { "without" },
        percent(week_ahead, ran_out),
        percent(with_funds, ran_out),
        percent(in_vain, lasted)
    );
}
