//! How the forecast would have done on this centre's own past.

use std::collections::{BTreeSet, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::books::{Allocation, Charge};
use bursar_domain::forecast::{Record, Score};
use bursar_domain::pace::Span;
use bursar_domain::{AccountId, Amount, Instant, Period, Share};
use bursar_macros::use_case;
use rust_decimal::Decimal;

use crate::books::{allocations, charges};
use crate::directory::accounts;
use crate::tables::{Report, Row};
use crate::workflows::alerts::{self, Health};
use crate::{Read, Result};

/// Each day means replaying the books, so the record is of a sample.
const MAX_ACCOUNTS: usize = 100;
const MAX_DAYS: i64 = 26;
const YEARS_SECONDS: i64 = 2 * 365 * Instant::DAY_SECONDS;
const FIFTHS: [&str; 5] = ["Under 20%", "20% to 40%", "40% to 60%", "60% to 80%", "80% or more"];

/// Some forecasts for allocations that have since ended, and what came of them.
#[derive(Row)]
pub struct RecordRow {
    /// The last row is for all the forecasts.
    #[row("Stated chance of running out")]
    pub stated: &'static str,
    #[row("Forecasts")]
    pub forecasts: i64,
    #[row("% stated, on average")]
    pub stated_percent: Option<Share>,
    #[row("% that ran out")]
    pub ran_out_percent: Option<Share>,
    #[row("Named a likely day")]
    pub named_a_day: i64,
    /// Of those that named a likely day.
    #[row("% within their range")]
    pub range_held_percent: Option<Share>,
    /// The Brier skill score: 1 is perfect, and 0 is no better than always stating the share that ran out.
    #[row("Skill")]
    pub skill: Option<Decimal>,
}

#[use_case]
pub async fn record(read: &Read) -> Result<Report<RecordRow>> {
    read.require_admin()?;
    let (mut report, ended) =
        (Report::new("Forecasts and what happened", read.calendar()), sample(read).await?);
    let Some(whole) = ended.iter().map(|each| each.period).reduce(Period::hull) else { return Ok(report) };
    let whole = Period { start: whole.start.max(read.now.plus_seconds(-YEARS_SECONDS)), ..whole };
    let holders =
        accounts::within(read, &Scope::Accounts(ended.iter().map(|each| each.account).collect())).await?;
    let pairs = holders.iter().filter_map(|each| Some(each.terms.pair.as_ref()?.high));
    let spenders = Scope::Accounts(holders.iter().map(|each| each.id).chain(pairs).collect());
    let mut days: HashMap<AccountId, Vec<Charge>> = HashMap::new();
    for day in charges::daily(read, &spenders, whole).await? {
        days.entry(day.account).or_default().push(day);
    }
    let (mut record, step) = (Record::default(), (whole.seconds() / MAX_DAYS).max(7 * Instant::DAY_SECONDS));
    for seconds in (1..).map(|count| count * step).take_while(|seconds| *seconds < whole.seconds()) {
        let at = read.calendar().start_of_day_at(whole.start.plus_seconds(seconds)).plus_seconds(-1);
        let funded = ended.iter().filter(|each| each.in_force(at)).map(|each| each.account);
        let (all, to_come) = alerts::health_at(read, &Scope::Accounts(funded.collect()), at).await?;
        for health in all.iter().filter(|each| is_scored(each, read.now)) {
            let own =
                health.spending.iter().filter_map(|id| days.get(id)).flatten().filter(|day| day.at > at);
            let under_way = to_come.iter().filter(|run| health.spending.contains(&run.account));
            let ran_out = ran_out_at(health, own.chain(under_way))?;
            let day_of = |at: Option<Instant>| Some(read.calendar().day_of(at?));
            record.add(
                health.forecast.chance.approximate(),
                health.forecast.range.map(day_of),
                day_of(ran_out),
            );
        }
    }
    if record.all.forecasts > 0 {
        report.rows.extend(FIFTHS.into_iter().zip(record.fifths).map(|(label, own)| row(label, own, None)));
        report.rows.push(row("All", record.all, record.all.skill()));
    }
    Ok(report)
}

/// Returns the allocations that have lately ended, of accounts that are spread evenly over all that had one.
async fn sample(read: &Read) -> Result<Vec<Allocation>> {
    let offices = accounts::select(read, sql!("AND a.project_id IS NULL")).await?;
    let offices = BTreeSet::from_iter(offices.iter().map(|each| each.id));
    let lately = Period { start: read.now.plus_seconds(-YEARS_SECONDS), end: read.now.plus_seconds(1) };
    let mut ended = allocations::allocations(read, &Scope::WholeCentre).await?;
    ended.retain(|each| {
        let is_paced = each.is_fixed() || each.kind == bursar_domain::books::Kind::Quarter;
        is_paced
            && !each.is_cancelled()
            && lately.contains(each.period.end)
            && !offices.contains(&each.account)
    });
    let all = BTreeSet::from_iter(ended.iter().map(|each| each.account));
    let chosen = BTreeSet::from_iter(all.iter().step_by(all.len().div_ceil(MAX_ACCOUNTS).max(1)));
    ended.retain(|each| chosen.contains(&each.account));
    Ok(ended)
}

/// Where jobs wait for funds, the last of them stay unspent. Funds therefore count as gone with a hundredth left.
fn usable(health: &Health) -> i64 {
    health.standing.remaining.steps() - health.standing.granted.steps() / 100
}

fn is_scored(health: &Health, now: Instant) -> bool {
    let standing = &health.standing;
    standing.span != Span::Month && standing.period.end <= now && !health.is_unlimited && usable(health) > 0
}

/// Finds when later charges came to what was left. Funds that were added or taken since do not count.
fn ran_out_at<'a>(health: &Health, later: impl Iterator<Item = &'a Charge>) -> Result<Option<Instant>> {
    let standing = &health.standing;
    let mut later = Vec::from_iter(
        later.filter(|each| each.currency == standing.currency && each.at < standing.period.end),
    );
    later.sort_by_key(|each| each.at);
    let mut spent = Amount::ZERO;
    for charge in later {
        spent = spent.plus(charge.amount)?;
        if spent.steps() >= usable(health) {
            return Ok(Some(charge.at.max(standing.at.plus_seconds(1))));
        }
    }
    Ok(None)
}

fn row(stated: &'static str, score: Score, skill: Option<f64>) -> RecordRow {
    RecordRow {
        stated,
        forecasts: score.forecasts,
        stated_percent: score.mean_chance().map(Share::near),
        ran_out_percent: Share::of(score.ran_out, score.forecasts),
        named_a_day: score.named_a_day,
        range_held_percent: Share::of(score.range_held, score.named_a_day),
        skill: skill.map(|skill| Decimal::new((skill * 100.0).round() as i64, 2)),
    }
}
