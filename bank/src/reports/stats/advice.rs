//! The time limit that would have suited someone's own jobs.

use std::collections::BTreeMap;

use bursar_domain::{Period, Share, clock_time, counted};
use bursar_macros::use_case;

use super::{Chart, Filter, Selection, Shape, UNKNOWN, percent, scan};
use crate::books::packs::{Ending, Pack, QUEUE};
use crate::tables::table::{Kind, Table, Value};
use crate::{Error, Read, Result, row};

const MIN_JOBS: usize = 20;
const MONTHS: i8 = 6;
const STEP_SECONDS: i64 = 300;

/// From the actor's jobs in this month and the five before, for each queue.
#[use_case]
pub async fn advice(read: &Read) -> Result<Chart> {
    let (person, calendar) = (read.person().ok_or_else(Error::no_such_page)?, read.calendar());
    let recent = Period {
        start: calendar.start_of(calendar.month_of(read.now).plus(1 - MONTHS).first_day()),
        ..Period::ALWAYS
    };
    let filter =
        Filter::of(read, &Selection::default().with("user", &person.username)).await?.during(read, recent);
    // Each job's run time, limit and cores.
    let mut queues: BTreeMap<String, Vec<[i64; 3]>> = BTreeMap::new();
    scan::all(read, &filter, &mut |_, _, pack: Pack| {
        for (fact, limit) in pack.facts.iter().filter_map(|fact| Some((fact, fact.limit?))) {
            queues.entry(pack.labels.0[fact.labels[QUEUE]].clone()).or_default().push([
                if fact.ending == Ending::AtItsLimit { limit } else { fact.elapsed },
                limit,
                fact.cores,
            ]);
        }
    })
    .await?;
    let columns = [
        ("queue", "Queue", Kind::Text),
        ("runs", "Jobs", Kind::Number),
        ("usual_limit_seconds", "Your usual limit", Kind::Number),
        ("fitting_limit_seconds", "Would have fitted 95%", Kind::Number),
        ("less_held_percent", "Less held", Kind::Number),
        ("reached_limit_percent", "Reached their limit", Kind::Number),
    ];
    let mut table = Table::new("Your time limits", calendar, columns);
    let mut finding = format!(
        "Advice appears once you have run {MIN_JOBS} jobs with a time limit in one queue, within {MONTHS} months."
    );
    let mut queues: Vec<_> = queues.into_iter().filter(|(_, jobs)| jobs.len() >= MIN_JOBS).collect();
    queues.sort_by_key(|(_, jobs)| std::cmp::Reverse(jobs.len()));
    for (queue, mut jobs) in queues {
        let (count, rank) =
            (i64::try_from(jobs.len()).unwrap_or_default(), (jobs.len() * 95).div_ceil(100) - 1);
        // Nobody knows how long a job that was stopped would have taken.
        jobs.sort_unstable_by_key(|[elapsed, limit, _]| (elapsed >= limit, *elapsed));
        let fitting = Some(jobs[rank])
            .filter(|[elapsed, limit, _]| elapsed < limit)
            .map(|[elapsed, ..]| (elapsed / STEP_SECONDS + 1) * STEP_SECONDS);
        let held = |most: i64| {
            jobs.iter().fold(0_i64, |sum, [_, limit, cores]| sum.saturating_add(cores * most.min(*limit)))
        };
        let (all, saved) = (held(i64::MAX), fitting.map(|fitting| held(i64::MAX) - held(fitting)));
        let stopped = jobs.iter().map(|[elapsed, limit, _]| i64::from(elapsed >= limit)).sum();
        if table.rows.is_empty() {
            let own = format!(
                "your {}{}",
                counted(count, "job"),
                if queue.is_empty() { String::new() } else { format!(" in {queue}") }
            );
            finding = match fitting.zip(saved) {
                Some((fitting, 0)) => format!(
                    "A limit of {} would have fitted 95% of {own}. Yours are no longer than that.",
                    clock_time(fitting)
                ),
                Some((fitting, saved)) => format!(
                    "A limit of {} would have fitted 95% of {own}. Cutting your longer limits to that would have held {} less of the funds.",
                    clock_time(fitting),
                    percent(saved, all)
                ),
                None => format!(
                    "{} of {own} reached their limit. Ask for longer, or save and stop before it.",
                    percent(stopped, count)
                ),
            };
        }
        jobs.sort_unstable_by_key(|[_, limit, _]| *limit);
        table.rows.push(row![
            if queue.is_empty() { UNKNOWN } else { &queue },
            count,
            Value::Seconds(jobs[jobs.len() / 2][1]),
            fitting.map(Value::Seconds),
            saved.and_then(|saved| Share::of(saved, all)),
            Share::of(stopped, count),
        ]);
    }
    Ok(Chart { id: "advice", finding, shape: Shape::Table, unit: String::new(), table })
}
