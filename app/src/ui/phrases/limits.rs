//! Sentences about weekly limits, pull-backs and overbooking.

use bursar_bank::workflows::brake::Braked;
use bursar_bank::workflows::pull_backs::PullBack;
use bursar_domain::admission::caps::Allowance;
use bursar_domain::books::titles;
use bursar_domain::{Amount, Calendar, Currency, Share, counted, long_day};
use rust_decimal::Decimal;

use super::percent;

/// Says what a member has spent, beside the weekly limit.
pub(crate) fn weekly_use(Braked { account, member, allowances, waiting, .. }: &Braked) -> String {
    let figures = |own: &Allowance| {
        let used = own.charged.saturating_plus(own.reserved);
        format!("{} of {}", used.in_full(&own.currency), own.limit.in_full(&own.currency))
    };
    let queue = |(currency, jobs, cost): &(Currency, i64, Amount)| {
        format!(" {} in the queue could cost {} more.", counted(*jobs, "job"), cost.in_full(currency))
    };
    format!(
        "The weekly limit of {} is {}% of its funds. In the last seven days, {} has used or reserved {}.{}",
        account.name,
        account.brake_percent.unwrap_or_default(),
        member.display_name(),
        Vec::from_iter(allowances.iter().map(figures)).join(", and "),
        waiting.iter().map(queue).collect::<String>()
    )
}

pub(crate) fn at_risk(own: &PullBack, calendar: &Calendar) -> String {
    let (name, currency) = (&own.account.name, &own.allocation.currency);
    let progress = own.progress.map(|progress| {
        let [used, needed] = [progress.used, progress.needed].map(|amount| amount.in_full(currency));
        format!(
            " It has used {used} of {}, and loses nothing if that has reached {needed} by then. Whatever it gives back \
                first comes off the loss.",
            titles::in_words(&own.allocation.key)
        )
    });
    format!(
        "From {}, {} can take back {} from {name}.{}",
        long_day(calendar.day_of(own.due_at)),
        own.office_title,
        own.loss.in_full(currency),
        progress.unwrap_or_default()
    )
}

/// Puts a pool's factor beside the share of past awards that was used.
pub(crate) fn overbooking(factor: Option<Decimal>, past_use: Option<Share>) -> String {
    let past = match past_use {
        Some(share) => format!("Of the committee's awards that have ended, {} was used.", percent(share)),
        None => {
            "None of the committee's awards has ended yet, so nobody knows how much of them is used.".into()
        }
    };
    let Some(factor) = factor.filter(|factor| *factor > Decimal::ONE) else { return past };
    let expected = past_use.and_then(|share| {
        let hundredths = i64::try_from(factor * Decimal::ONE_HUNDRED).ok()?;
        let use_of_pool = percent(Share::near(share.approximate() * hundredths as f64 / 100.0));
        Some(format!(" At that rate, jobs would use {use_of_pool} of the pool if all that is awarded."))
    });
    format!(
        "The awards from this pool may come to {} times what it has. {past}{}",
        factor.normalize(),
        expected.unwrap_or_default()
    )
}
