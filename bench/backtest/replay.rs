//! Lives through a history a day at a time, in a real bank with its own clock.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use bursar::background::Background;
use bursar_bank::books::runs::{self, RunOrigin};
use bursar_bank::directory::clusters;
use bursar_bank::reports::alerts::AlertQuery;
use bursar_bank::upkeep::centre_file;
use bursar_bank::workflows::delivery::{self, MailSelection};
use bursar_bank::{Caller, Throwaway, Who, reports};
use bursar_bench::Outcome;
use bursar_domain::{Calendar, Instant, Reported};
use bursar_joblog::{Content, Log, Options};

use crate::history::{Case, History};

/// What befell a group in a quarter.
#[derive(Default)]
pub struct Course {
    spent: i64,
    pub ran_out: Option<Instant>,
    /// The first day on which each kind of alert stood.
    pub alerts: BTreeMap<String, Instant>,
    pub mails: usize,
}

pub async fn replay(history: &History, calendar: &Calendar) -> Outcome<Vec<Course>> {
    let (Some(first), Some(last)) = (history.days.keys().next(), history.days.keys().last()) else {
        return Ok(Vec::new());
    };
    let [first, last] = [first, last].map(|day| calendar.quarter(calendar.quarter_of(*day)));
    let (now, caller) = (Arc::new(AtomicI64::new(0)), Caller::new("backtest", Who::Operator));
    let clock = now.clone();
    let throwaway =
        Throwaway::new(Arc::new(move || first.start.plus_seconds(clock.load(Ordering::Relaxed)))).await?;
    let bank = throwaway.bank();
    centre_file::apply(bank, centre(history, calendar).as_bytes()).await?.commit().await?;
    let background = Background { bank: bank.clone(), public_url: "http://localhost".parse()?, mailer: None };
    let mut courses: BTreeMap<Case, Course> = BTreeMap::new();
    for day in (0..)
        .map(|days| first.start.plus_seconds(days * Instant::DAY_SECONDS))
        .take_while(|day| *day < last.end)
    {
        now.store(day.seconds_since(first.start) + Instant::DAY_SECONDS - 1, Ordering::Relaxed);
        let (case, mut reports) = (|group: &str| (group.to_owned(), calendar.quarter_of(day)), Vec::new());
        for ((group, user), core_seconds) in history.days.get(&day).into_iter().flatten() {
            reports.extend(as_runs(reports.len(), day, (group, user), *core_seconds, calendar)?);
            let course = courses.entry(case(group)).or_default();
            course.spent += core_seconds;
            course.ran_out =
                course.ran_out.or((course.spent >= history.allotments[&case(group)]).then_some(day));
        }
        let write = bank.write(&caller).await?;
        runs::record(
            &write,
            &clusters::find(&write, "main").await?,
            reports,
            RunOrigin::Log { name: "replay", replace: false },
        )
        .await?;
        write.commit().await?;
        background.tick(&caller.centre, MailSelection::Due).await?;
        let write = bank.write(&caller).await?;
        for row in reports::alerts::active(&write, &AlertQuery::default()).await?.rows {
            if let Some(group) = &row.account {
                courses
                    .entry(case(&group.value))
                    .or_default()
                    .alerts
                    .entry(row.kind.to_string())
                    .or_insert(day);
            }
        }
        while let Some(mail) = delivery::lease(&write, MailSelection::Due, &mut None).await? {
            courses.entry(case(mail.name.trim_start_matches("pi-"))).or_default().mails += 1;
            delivery::finish(&write, mail.id, delivery::Outcome::Sent).await?;
        }
        write.commit().await?;
    }
    Ok(courses.into_values().collect())
}

/// Each group is a project with a PI of its own, and a grant for each quarter in which it was active.
fn centre(history: &History, calendar: &Calendar) -> String {
    let mut file =
        "clusters = [{ name = 'main' }]\n[centre]\nslug = 'backtest'\nname = 'Backtest'\ntime_zone = 'UTC'\n"
            .to_owned();
    let mut previous = "";
    for ((group, quarter), core_seconds) in &history.allotments {
        if std::mem::replace(&mut previous, group) != group {
            file += &format!(
                "[[people]]\nusername = 'pi-{group}'\nemail = '{group}@example.edu'\n[[projects]]\nname = '{group}'\npi = 'pi-{group}'\n"
            );
        }
        let (from, through) =
            (quarter.months()[0].first_day(), calendar.last_day(calendar.quarter(*quarter)));
        let amount = (core_seconds + 1_800) / 3_600;
        file += &format!(
            "[[allocations]]\nkey = '{group}-{quarter}'\naccount = '{group}'\namount = {amount}\nfrom = {from}\nthrough = {through}\n"
        );
    }
    file
}

/// Two runs within the day that cost just that: one for the whole core-hours, and one for the rest.
fn as_runs(
    first_id: usize,
    day: Instant,
    (group, user): (&str, &str),
    core_seconds: i64,
    calendar: &Calendar,
) -> Outcome<Vec<Reported>> {
    let (start, mut log) = (day.unix(), "JobID|User|Account|Start|End|AllocCPUS\n".to_owned());
    for (part, cores, seconds) in [(0, core_seconds / 3_600, 3_600), (1, 1, core_seconds % 3_600)]
        .into_iter()
        .filter(|(_, cores, _)| *cores > 0)
    {
        log += &format!("{start}_{}|{user}|{group}|{start}|{}|{cores}\n", first_id + part, start + seconds);
    }
    let rows = Log::open(
        std::io::Cursor::new(log),
        &Options { calendar: calendar.clone(), fields: None, delimiter: None },
    )?;
    let report = |row: Result<bursar_joblog::Row, _>| match row?.content {
        Content::Run { reported, .. } => Ok(*reported),
        other => Err(format!("{other:?}").into()),
    };
    rows.map(report).collect()
}
