//! Totals of runs. A run counts in the period in which it started.

mod allocated;
mod spenders;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use bursar_domain::access::Scope;
use bursar_domain::{AccountId, Amount, Currency, Instant, Month, Period, PersonId, Run, Usage};
use bursar_macros::boxed;
use sea_orm::FromQueryResult;

pub(crate) use allocated::{Allocated, Moved};
pub use spenders::Spender;
pub(crate) use spenders::{ranked, spenders};

use crate::books::charges;
use crate::directory::accounts::Account;
use crate::store::entities::account;
use crate::{Read, Result};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Grouping {
    account: bool,
    pub(crate) user: bool,
    month: bool,
}

impl Grouping {
    pub(crate) const ACCOUNT: Self = Self { account: true, user: false, month: false };
    pub(crate) const ACCOUNT_AND_USER: Self = Self { account: true, user: true, month: false };
    pub(crate) const ACCOUNT_AND_MONTH: Self = Self { account: true, user: false, month: true };
    pub(crate) const USER: Self = Self { account: false, user: true, month: false };
    pub(crate) const MONTH: Self = Self { account: false, user: false, month: true };
    pub(crate) const USER_AND_MONTH: Self = Self { account: false, user: true, month: true };
}

/// The usage of one group of runs. A field that the grouping leaves out is empty.
#[derive(Debug, Clone)]
pub(crate) struct Total {
    pub account: String,
    pub user: String,
    pub month: Option<Month>,
    pub usage: Usage,
}

/// Totals usage, with charges in SU. In a class, a student gets only their own.
#[boxed]
pub(crate) async fn totals(read: &Read, scope: &Scope, period: Period, by: Grouping) -> Result<Vec<Total>> {
    totals_in(read, scope, &Currency::su(), period, by).await
}

#[boxed]
pub(crate) async fn by_account_and_user(
    read: &Read,
    scope: &Scope,
    currency: &Currency,
    period: Period,
) -> Result<HashMap<AccountId, Vec<Total>>> {
    let names = read.select::<account::Entity>().within(scope, account::Column::Id);
    let (ids, mut totals): (HashMap<String, AccountId>, HashMap<_, Vec<_>>) = (
        names.values([account::Column::Name, account::Column::Id]).await?.into_iter().collect(),
        HashMap::new(),
    );
    for total in totals_in(read, scope, currency, period, Grouping::ACCOUNT_AND_USER).await? {
        totals.entry(ids[&total.account]).or_default().push(total);
    }
    Ok(totals)
}

/// [`totals`] by account and month, for the days on which each account was in a department.
#[boxed]
pub(crate) async fn totals_below(
    read: &Read,
    below: &[(Account, Vec<Period>)],
    period: Period,
) -> Result<Vec<Total>> {
    let mut by_days: BTreeMap<(Instant, Instant), BTreeSet<AccountId>> = BTreeMap::new();
    for (account, times) in below {
        for days in times.iter().filter_map(|each| each.overlap(period)) {
            by_days.entry((days.start, days.end)).or_default().insert(account.id);
        }
    }
    let mut all = Vec::new();
    for ((start, end), accounts) in by_days {
        all.extend(
            totals(read, &Scope::Accounts(accounts), Period { start, end }, Grouping::ACCOUNT_AND_MONTH)
                .await?,
        );
    }
    Ok(all)
}

/// Totals what each person was charged on each of some accounts, whoever is asking.
#[boxed]
pub(crate) async fn charged_by_person(
    read: &Read,
    scope: &Scope,
    currency: &Currency,
    period: Period,
) -> Result<HashMap<(AccountId, PersonId), Amount>> {
    let mut sums = HashMap::<_, Amount>::new();
    for (slice, is_whole_months) in slices(read, widened(read, scope, period).await?) {
        let (table, time) = match is_whole_months {
            true => (sql!("(SELECT * FROM usage_months WHERE currency = ?)", currency.clone()), "starts_at"),
            false => (charges::priced_in(currency), "started_at"),
        };
        let condition = format!("u WHERE centre_id = ? AND {time} >= ? AND {time} < ?");
        // Adding 0 keeps SQLite from going through the whole centre in order of person.
        let query = sql!("SELECT account_id, person_id + 0, CAST(SUM(charged) AS BIGINT) FROM")
            .then(table)
            .then(sql!(condition, read.centre.id, slice.start, slice.end))
            .within(scope, "account_id")
            .then(sql!("GROUP BY account_id, person_id + 0"));
        for (account, person, amount) in query.values::<(AccountId, PersonId, Amount)>(read.db()).await? {
            let sum = sums.entry((account, person)).or_default();
            *sum = sum.plus(amount)?;
        }
    }
    Ok(sums)
}

/// Reads whole months from their roll-up, and only the odd days at either end from the runs.
#[boxed]
pub(crate) async fn totals_in(
    read: &Read,
    scope: &Scope,
    currency: &Currency,
    period: Period,
    by: Grouping,
) -> Result<Vec<Total>> {
    #[derive(FromQueryResult)]
    struct Row {
        account: String,
        username: String,
        at: Instant,
        #[sea_orm(nested)]
        usage: Usage,
    }
    let calendar = read.calendar();
    let used_by_run =
        format!("CASE WHEN u.state = '{}' THEN 0 ELSE u.cores * u.elapsed_seconds END", Run::RESERVED);
    let mut sums: BTreeMap<_, Usage> = BTreeMap::new();
    for (slice, is_whole_months) in slices(read, widened(read, scope, period).await?) {
        let (table, time, runs, core_seconds, gpu_seconds) = if is_whole_months {
            (
                sql!("(SELECT * FROM usage_months WHERE currency = ?)", currency.clone()),
                "u.starts_at",
                "u.runs",
                "u.core_seconds",
                "u.gpu_seconds",
            )
        } else {
            (
                charges::priced_in(currency),
                "u.started_at",
                "1",
                used_by_run.as_str(),
                "u.gpus * u.elapsed_seconds",
            )
        };
        let account = if by.account { "a.name" } else { "''" };
        let user = if by.user { "p.username" } else { "''" };
        let month = if by.month && is_whole_months { ", u.starts_at" } else { "" };
        let text = format!(
            "SELECT {account} AS account, {user} AS username, MIN({time}) AS at, CAST(SUM({runs}) AS BIGINT) AS runs,
                    CAST(SUM({core_seconds}) AS BIGINT) AS core_seconds, CAST(SUM({gpu_seconds}) AS BIGINT) AS gpu_seconds,
                    CAST(SUM(u.charged) AS BIGINT) AS charged
             FROM accounts a JOIN"
        );
        let condition = format!(
            "u ON u.centre_id = a.centre_id AND u.account_id = a.id
             JOIN people p ON p.centre_id = u.centre_id AND p.id = u.person_id
             WHERE a.centre_id = ? AND {time} >= ? AND {time} < ?"
        );
        let query = sql!(text)
            .then(table)
            .then(sql!(condition, read.centre.id, slice.start, slice.end))
            .within(scope, "a.id")
            .of_visible_users(read, "a.id", "u.person_id");
        for row in query.then(sql!(format!("GROUP BY 1, 2{month}"))).rows::<Row>(read.db()).await? {
            let month = by.month.then(|| calendar.month_of(row.at));
            sums.entry((row.account, row.username, month)).or_default().add(row.usage)?;
        }
    }
    Ok(sums
        .into_iter()
        .map(|((account, user, month), usage)| Total { account, user, month, usage })
        .collect())
}

/// Extends a period to the end of its last month, if no run lies between. A period that ends now can then be
/// read from the roll-up.
async fn widened(read: &Read, scope: &Scope, period: Period) -> Result<Period> {
    let end = read.calendar().month(read.calendar().month_of(period.last_second())).end;
    if period.end < read.now || period.end >= end {
        return Ok(period);
    }
    let later = sql!(
        "SELECT 1 FROM accounts a CROSS JOIN runs r WHERE a.centre_id = ? AND r.centre_id = a.centre_id AND r.account_id = a.id
         AND r.started_at >= ? AND r.started_at < ?",
        read.centre.id,
        period.end,
        end
    );
    let has_later = later.within(scope, "a.id").then(sql!("LIMIT 1")).exists(read.db()).await?;
    Ok(if has_later { period } else { Period { end, ..period } })
}

/// Cuts a period into its whole months, marked true, and the parts of a month at either end.
fn slices(read: &Read, period: Period) -> Vec<(Period, bool)> {
    let month_at = |instant| read.calendar().month(read.calendar().month_of(instant));
    let (first, last) = (month_at(period.start), month_at(period.last_second()));
    let starts_whole = period.start == first.start || period.start == Instant::EARLIEST;
    let ends_whole = period.end == last.end || period.end == Instant::LATEST;
    let head_end = if starts_whole { period.start } else { first.end.min(period.end) };
    let tail_start = if ends_whole { period.end } else { last.start.max(head_end) };
    [(period.start, head_end, false), (head_end, tail_start, true), (tail_start, period.end, false)]
        .into_iter()
        .filter(|(start, end, _)| start < end)
        .map(|(start, end, is_whole_months)| (Period { start, end }, is_whole_months))
        .collect()
}

/// For each account, the start of the last day on which a job started. A student gets only their own.
#[boxed]
pub(crate) async fn last_days(read: &Read, scope: &Scope) -> Result<HashMap<AccountId, Instant>> {
    let query = sql!(
        "SELECT a.id, (SELECT MAX(u.starts_at) FROM usage_days u WHERE u.centre_id = a.centre_id AND u.account_id = a.id)
         FROM accounts a WHERE a.centre_id = ?",
        read.centre.id
    );
    let rows: Vec<(AccountId, Option<Instant>)> = query.within(scope, "a.id").values(read.db()).await?;
    let mut days: HashMap<_, _> =
        rows.into_iter().filter_map(|(account, day)| Some((account, day?))).collect();
    for class in read.actor().classes().into_iter().filter(|class| scope.contains(*class)) {
        let own = sql!(
            "SELECT MAX(started_at) FROM runs WHERE centre_id = ? AND account_id = ? AND person_id = ?",
            read.centre.id,
            class,
            read.person().map(|own| own.id)
        );
        days.remove(&class);
        days.extend(own.aggregate(read.db()).await?.map(|at| (class, read.calendar().start_of_day_at(at))));
    }
    Ok(days)
}

/// Finds the period from the first day with a run through the last.
#[boxed]
pub(crate) async fn span(read: &Read, scope: &Scope) -> Result<Option<Period>> {
    let end = |which: &str| {
        format!(
            "{which}((SELECT {which}(u.starts_at) FROM usage_days u WHERE u.centre_id = a.centre_id AND u.account_id = a.id))"
        )
    };
    let query = sql!(
        format!("SELECT {}, {} FROM accounts a WHERE a.centre_id = ?", end("MIN"), end("MAX")),
        read.centre.id
    );
    let ends: Option<(Option<Instant>, Option<Instant>)> =
        query.within(scope, "a.id").first(read.db()).await?;
    let calendar = read.calendar();
    Ok(ends.and_then(|(first, last)| Some(calendar.days(calendar.day_of(first?), calendar.day_of(last?)))))
}
