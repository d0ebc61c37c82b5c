//! Sentences about how funds are lasting. "Likely" is a chance of a half or more, and "possible" one in ten or more.

use bursar_bank::books::billable::Meter;
use bursar_bank::workflows::alerts::{Health, Recharging, Status, Verdict};
use bursar_domain::forecast::Outlook;
use bursar_domain::pace::Span;
use bursar_domain::{Amount, Calendar, Currency, Instant, Share, counted, long_day};

use super::{as_sentence, percent};

/// Gives a project's verdict in a sentence or two.
pub(crate) fn answer(whole: &Verdict, calendar: &Calendar, now: Instant) -> String {
    match (whole.cause(), whole.health.first()) {
        (Some(cause), Some(first)) if cause.standing.span == Span::Month => {
            format!(
                "This month's use is ahead of a third of the quarter's allocation. For the whole quarter: {}",
                verdict(first, calendar, now)
            )
        }
        (Some(cause), _) => verdict(cause, calendar, now),
        (None, _) if whole.shares.is_empty() => match (&whole.unlimited, &whole.meter) {
            (Some(own), _) => format!(
                "Jobs can use any amount of {} until {}.",
                own.currency,
                long_day(calendar.last_day(own.period))
            ),
            (None, meter) => meter.as_ref().map(month_so_far).unwrap_or_default(),
        },
        (None, _) => whole.shares.iter().map(left_of_share).collect::<Vec<_>>().join(" "),
    }
}

pub(crate) fn left_of_share(Recharging { account, pot }: &Recharging) -> String {
    let [left, most] =
        [pot.remaining, pot.allocation.amount].map(|each| each.readable(&pot.allocation.currency));
    format!("{left} of {most} is left on {account}.")
}

/// Says whether the funds will run out or, for a time gone by, whether they did.
pub(crate) fn verdict(health: &Health, calendar: &Calendar, now: Instant) -> String {
    let standing = &health.standing;
    let amount = |amount: Amount| amount.readable(&standing.currency);
    let last_day = calendar.last_day(standing.period);
    let overrun = standing.remaining.negated().ok().filter(|overrun| *overrun > Amount::ZERO);
    let left = match overrun {
        Some(overrun) => format!("overspent by {}", amount(overrun)),
        None if standing.remaining == Amount::ZERO => "used up".into(),
        None => format!("with {} unused", amount(standing.remaining)),
    };
    if standing.at < now {
        return if standing.at == standing.period.last_second() {
            format!("The allocation ended on {}, {left}.", long_day(last_day))
        } else {
            let (used, elapsed) = (percent(standing.used), percent(standing.elapsed));
            format!(
                "By {}, {used} of the funds were used and {elapsed} of the time had elapsed.",
                long_day(calendar.day_of(standing.at))
            )
        };
    }
    let days_before_end = |at| i64::from((last_day - calendar.day_of(at)).get_days());
    if let Some(sentence) = billed_verdict(health, calendar, now) {
        return sentence;
    }
    match health.forecast.outlook {
        _ if health.is_unlimited => format!(
            "Jobs can use any amount of {}, because the project also has an unlimited allocation.",
            standing.currency
        ),
        _ if health.status() == Status::NothingAvailable => {
            format!("No {} is available for new jobs now.", standing.currency)
        }
        _ if health.status() == Status::OnOtherFunds => {
            format!("{} is still available. The {} is {left}.", amount(health.spendable), funds_of(health))
        }
        Outlook::UsedUp => as_sentence(&format!(
            "the funds are {left}, with {} to go",
            counted(days_before_end(now) + 1, "day")
        )),
        Outlook::RunsOut { at } if days_before_end(at) > 0 => {
            format!(
                "The funds are likely to run out around {}, {} early.",
                day_near(at, now, calendar),
                counted(days_before_end(at), "day")
            )
        }
        Outlook::RunsOut { .. } => {
            format!("The funds are likely to only just last until {}.", long_day(last_day))
        }
        Outlook::Lasts { left_over } if health.status() == Status::Unused => {
            format!(
                "About {} is likely to be unused on {}.",
                roughly(left_over, &standing.currency),
                long_day(last_day)
            )
        }
        Outlook::Lasts { .. } if health.forecast.is_possible() => {
            format!(
                "The funds are likely to last until {}, but it is possible that they run out.",
                long_day(last_day)
            )
        }
        Outlook::Lasts { left_over } => format!(
            "The funds are likely to last until {}, with about {} to spare.",
            long_day(last_day),
            roughly(left_over, &standing.currency)
        ),
        Outlook::Idle => format!("{} is left, until {}.", amount(standing.remaining), long_day(last_day)),
    }
}

/// Says when billing starts, or that it has, and what it will come to.
fn billed_verdict(health: &Health, calendar: &Calendar, now: Instant) -> Option<String> {
    let meter = health.meter.as_ref().filter(|_| !health.is_unlimited && !health.account.is_closed)?;
    let until = long_day(
        calendar
            .day_of(health.standing.period.end.min(meter.gap.unwrap_or(Instant::LATEST)).plus_seconds(-1)),
    );
    let bill = health
        .expected_bill(calendar)
        .filter(|bill| *bill >= Amount::CENT)
        .map(|bill| roughly(bill, &meter.money));
    match (health.status(), health.forecast.outlook) {
        (Status::AtLimit, _) => Some(format!(
            "The project has reached its monthly limit, so new jobs wait. {}",
            month_so_far(meter)
        )),
        (_, Outlook::UsedUp) => {
            let more = bill.map(|bill| format!(", and about {bill} more by {until}")).unwrap_or_default();
            Some(format!(
                "The allocation is used up, so jobs are billed: {} so far this month{more}.",
                meter.billed.in_full(&meter.money)
            ))
        }
        (_, Outlook::RunsOut { at }) if meter.gap.is_none_or(|gap| gap > at) => Some(format!(
            "Your allocation is likely to run out around {}. After that, jobs would cost about {} by {until}.",
            day_near(at, now, calendar),
            bill?
        )),
        _ => None,
    }
}

/// Rounds an estimate to two significant digits.
fn roughly(amount: Amount, currency: &Currency) -> String {
    let cents = amount.steps() / Amount::CENT.steps();
    let step = 10_i64.pow(cents.max(10).ilog10() - 1);
    let rounded = Amount::from_steps((cents + step / 2) / step * step * Amount::CENT.steps());
    format!("{} {currency}", rounded.in_units().trim_end_matches(".00"))
}

pub(crate) fn month_so_far(Meter { billed, reserved, limit, money, .. }: &Meter) -> String {
    let running = (*reserved > Amount::ZERO)
        .then(|| format!(", and running jobs could add {}", reserved.in_full(money)));
    let limit = limit.map(|limit| format!(" The monthly limit is {}.", limit.in_full(money)));
    format!(
        "This month's bill is {} so far{}.{}",
        billed.in_full(money),
        running.unwrap_or_default(),
        limit.unwrap_or_default()
    )
}

pub(crate) fn billing_terms(meter: &Meter, calendar: &Calendar) -> String {
    let prices = Vec::from_iter(meter.prices.iter().map(|price| price.in_words())).join(" and ");
    let end =
        meter.gap.map(|gap| format!(" The fund codes end on {}.", long_day(calendar.last_day_before(gap))));
    format!(
        "Whatever no allocation covers is billed to the project's fund codes, at {prices}.{}",
        end.unwrap_or_default()
    )
}

/// Writes a day, with its year only if that is not the current one.
fn day_near(at: Instant, now: Instant, calendar: &Calendar) -> String {
    let day = calendar.day_of(at);
    day.strftime(if day.year() == calendar.day_of(now).year() { "%-d %B" } else { "%-d %B %Y" }).to_string()
}

pub(crate) fn run_out_day(health: &Health, calendar: &Calendar) -> Option<String> {
    let Outlook::RunsOut { at } = health.forecast.outlook else { return None };
    Some(day_near(at, health.standing.at, calendar))
}

/// Says what today's verdict rests on, and how far off it may be.
pub(crate) fn basis(health: &Health, calendar: &Calendar) -> String {
    let [soonest, _, latest] =
        health.forecast.range.map(|at| Some(day_near(at?, health.standing.at, calendar)));
    let range = match (health.forecast.outlook, soonest, latest) {
        _ if health.status() == Status::NothingAvailable => {
            return "All that is left is reserved for jobs, or owed for earlier ones.".into();
        }
        _ if health.status() == Status::OnOtherFunds => {
            return "Jobs can still run on the project's other funds or its credit.".into();
        }
        (Outlook::UsedUp, ..) if let Some(meter) = &health.meter => return billing_terms(meter, calendar),
        _ if health.is_unlimited => return String::new(),
        (Outlook::UsedUp, ..) if health.account.holder.passes_funds_on() => {
            return "Projects can still spend what is left of their own allocations.".into();
        }
        (Outlook::UsedUp, ..) if health.has_other_currency => {
            return format!("Jobs that need {} cannot start.", health.standing.currency);
        }
        (Outlook::UsedUp, ..) => return "There are no funds for further jobs.".into(),
        (Outlook::Idle, ..) => {
            return format!(
                "No funds have been used in the last six weeks. As work often comes in bursts, the chance of running out is {}.",
                chance(health.forecast.chance)
            );
        }
        (_, Some(soonest), Some(latest)) if soonest != latest => {
            format!(" It could be any day from {soonest} to {latest}.")
        }
        (_, Some(soonest), None) => {
            format!(" The funds could run out as soon as {soonest}, or they may last.")
        }
        _ => String::new(),
    };
    format!(
        "Going by recent spending and by running and waiting jobs, the chance of running out is {}.{range}",
        chance(health.forecast.chance)
    )
}

/// Says so if the waiting jobs could cost more than is available.
pub(crate) fn crowding(health: &Health) -> Option<String> {
    let [queued, available] = [health.queued, health.spendable.or_zero_if_negative()];
    (queued > available && health.meter.is_none() && !health.is_unlimited).then(|| {
        let [queued, available] =
            [queued, available].map(|amount| amount.readable(&health.standing.currency));
        format!("At their time limits, the waiting jobs could cost {queued}, and {available} is available.")
    })
}

/// Rounds down to a twentieth, so that the figure is on the same side of "likely" and "possible" as the chance is.
fn chance(share: Share) -> String {
    match share.whole_percent() {
        ..5 => "under 5%".into(),
        95.. => "over 95%".into(),
        percent => format!("about {}%", percent / 5 * 5),
    }
}

/// Compares the share of funds used with the share of time gone. It adds no full stop, so it also serves as a
/// subject line.
pub(crate) fn pace(health: &Health) -> String {
    let (used, elapsed) = (percent(health.standing.used), percent(health.standing.elapsed));
    let mark = if health.standing.plan.is_empty() {
        format!(" in {elapsed} of the time")
    } else {
        format!(", when its plan was to have used {elapsed}")
    };
    format!("{} has used {used} of its {}{mark}", health.account.name, funds_of(health))
}

/// Returns the label of what use is compared with: time, or the plan.
pub(crate) fn elapsed_label(health: &Health) -> &'static str {
    if health.standing.plan.is_empty() { "Time elapsed" } else { "Planned by now" }
}

/// Names the funds that a standing is about, in words that can follow "its".
pub(crate) fn funds_of(health: &Health) -> String {
    let noun = if health.account.holder.passes_funds_on() { "budget" } else { "allocation" };
    match health.standing.span {
        Span::Quarter => "quarter's allocation".into(),
        Span::Month => "allocation for this month".into(),
        Span::Allocation if health.standing.currency.is_su() => noun.into(),
        Span::Allocation => format!("{} {noun}", health.standing.currency),
    }
}
