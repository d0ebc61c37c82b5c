//! Sentences about joining a project and about the terms of use, which pages and emails share.

use bursar_bank::workflows::joining::JoinRequest;
use bursar_bank::workflows::outcomes::annual_reviews::Standing;
use bursar_bank::workflows::terms_of_use::Pending;
use bursar_domain::outcomes::ReviewState;
use bursar_domain::{Calendar, Instant, long_day};

/// It gives the username and the address too, because anyone may have the name of the PI's student.
pub(crate) fn who_asks(JoinRequest { person, account, .. }: &JoinRequest) -> String {
    let address = person.email.as_ref().map(|address| format!(", {address}")).unwrap_or_default();
    format!(
        "{} (username {}{address}) asks to join {}. Their reason:",
        person.display_name(),
        person.username,
        account.name
    )
}

pub(crate) fn terms_deadline(pending: &Pending, calendar: &Calendar, now: Instant) -> String {
    let terms = format!("the centre's terms of use, version {}", pending.version);
    match pending.required_from {
        from if from <= now => format!("Your jobs wait until you have accepted {terms}."),
        from => format!(
            "From {}, your jobs will wait until you have accepted {terms}.",
            long_day(calendar.day_of(from))
        ),
    }
}

/// Says when a project's annual review is or was due, and what that means for its requests.
pub(crate) fn review_due(own: &Standing) -> String {
    let (name, day) = (&own.name, long_day(own.deadline));
    match (own.state, own.blocks_requests) {
        (ReviewState::Overdue, true) => format!(
            "The annual review of {name} was due on {day}. Until it is done, the project cannot submit a request."
        ),
        (ReviewState::Overdue, false) => format!("The annual review of {name} was due on {day}."),
        _ => format!("The annual review of {name} is due by {day}."),
    }
}
