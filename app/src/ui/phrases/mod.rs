//! Sentences that pages and mail share.

mod funds;
mod limits;
mod members;
pub(crate) mod storage;

use bursar_bank::workflows::requests::Request;
use bursar_domain::admission::caps::{Limit, Per};
use bursar_domain::requests::{Award, Proposal};
use bursar_domain::{Amount, Calendar, Currency, Instant, Period, Share, long_day};

pub(crate) use funds::{
    answer, basis, billing_terms, crowding, elapsed_label, funds_of, left_of_share, month_so_far, pace,
    run_out_day, verdict,
};
pub(crate) use limits::{at_risk, overbooking, weekly_use};
pub(crate) use members::{review_due, terms_deadline, who_asks};

/// Gives a message a capital and a full stop.
pub(crate) fn as_sentence(message: &str) -> String {
    let mut characters = message.chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters).chain((!message.ends_with(['.', '?'])).then_some('.')).collect()
}

/// Lowers a label's first letter, unless the label begins with an acronym.
pub(crate) fn within_sentence(label: &str) -> String {
    if label.chars().take(2).all(char::is_uppercase) {
        return label.to_owned();
    }
    let mut characters = label.chars();
    characters.next().into_iter().flat_map(char::to_lowercase).chain(characters).collect()
}

/// Writes amounts like `20.00 SU and 0.40 USD`.
pub(crate) fn amounts(amounts: &[(Currency, Amount)]) -> String {
    amounts
        .iter()
        .map(|(currency, amount)| format!("{} {currency}", amount.in_units()))
        .collect::<Vec<_>>()
        .join(" and ")
}

pub(crate) fn percent(share: Share) -> String {
    format!("{}%", share.percent(0))
}

/// Writes a period like `1 July 2026 to 30 September 2026`.
pub(crate) fn days(period: Period, calendar: &Calendar) -> String {
    format!("{} to {}", long_day(calendar.day_of(period.start)), long_day(calendar.last_day(period)))
}

/// Writes an instant like `14 August 2026, 09:30`.
pub(crate) fn moment(instant: Instant, calendar: &Calendar) -> String {
    calendar.local(instant).strftime("%-d %B %Y, %H:%M").to_string()
}

/// Says how busy a job's GPUs were, if anything is known of that.
pub(crate) fn gpu_use(run: &bursar_domain::Run) -> Option<String> {
    let busy = run.gpu_use().map(|share| format!("{} busy", percent(share)));
    match run.idle_gpus.filter(|idle| *idle > 0) {
        Some(idle) if idle == run.gpus => Some("Never used".into()),
        Some(idle) => Some(match busy {
            Some(busy) => format!("{busy}, and {idle} of {} never used", run.gpus),
            None => format!("{idle} of {} never used", run.gpus),
        }),
        None => busy,
    }
}

/// Says what a request asks for: `50,000.00 SU`, or for an extension `until 30 June 2027`.
pub(crate) fn asked(proposal: &Proposal) -> String {
    match (proposal.to_extend, &proposal.storage) {
        (_, Some(space)) => storage::more(proposal.amount, space),
        (Some(_), _) => format!("until {}", long_day(proposal.through)),
        _ => amounts(&proposal.amounts()),
    }
}

/// Words a decision for its applicant.
pub(crate) fn outcome(request: &Request) -> String {
    let account = request.account_name();
    if let Some((award, space)) = request.award().zip(request.proposal.storage.as_ref()) {
        let (more, from, through) =
            (storage::more(award.amount, space), long_day(award.from), long_day(award.through));
        return format!(
            "The award to {account} is {more}, from {from} to {through}. The centre's admins set it on the file system."
        );
    }
    match request.award() {
        None => "The request is declined.".into(),
        Some(award) if request.proposal.to_extend.is_some() => {
            format!("The allocation of {account} is extended to {}.", long_day(award.through))
        }
        Some(Award { from, through, .. }) => format!(
            "The award is {}, from {} to {}. Submit jobs with --account={account}.",
            amounts(&Vec::from_iter(
                request.awarded().into_iter().flatten().filter(|(_, own)| *own > Amount::ZERO)
            )),
            long_day(from),
            long_day(through)
        ),
    }
}

/// Words a cap, as in `30,000 SU of this allocation` or `20% of the funds each month`.
pub(crate) fn cap(limit: Limit, currency: &Currency, per: Per) -> String {
    let funds = if currency.is_su() { "the funds".into() } else { format!("the {currency} funds") };
    match (limit, per) {
        (Limit::Amount(amount), Per::Allocation) => {
            format!("{} of this allocation", amount.in_full(currency))
        }
        (Limit::Amount(amount), per) => format!("{} each {per}", amount.in_full(currency)),
        (Limit::Percent(percent), Per::Allocation) => format!("{percent}% of {funds}"),
        (Limit::Percent(percent), per) => format!("{percent}% of {funds} each {per}"),
    }
}

/// Tells someone whose address a PI gave why they see no other project.
pub(crate) const UNCONFIRMED: &str = "A PI gave your email address, and no admin has confirmed it yet. Until one does, \
    you can open only that PI's project. You can already run jobs on any other project that you have been added to.";
