//! The reminder of a project's annual review.

use bursar_bank::workflows::outbox::Message;
use bursar_bank::workflows::outcomes::annual_reviews::Standing;
use bursar_bank::{Centre, Person};
use bursar_domain::long_day;
use bursar_domain::outcomes::ReviewState;

use super::Draft;
use crate::portal::PublicUrl;
use crate::routes::AnnualReviewPath;
use crate::ui::phrases::review_due;

pub fn review_is_due(centre: &Centre, public_url: &PublicUrl, to: &Person, own: &Standing) -> Message {
    let subject = match own.state {
        ReviewState::Overdue => format!("The annual review of {} is overdue", own.name),
        _ => format!("Please review {} by {}", own.name, long_day(own.deadline)),
    };
    let after = (own.blocks_requests && own.state != ReviewState::Overdue)
        .then_some(" After that day, the project cannot submit a request until the review is done.");
    Draft::to(centre, to, subject)
        .paragraph(review_due(own) + after.unwrap_or_default())
        .paragraph("It is one page, on which you confirm the project's members and description, and add its new publications and research grants. The centre needs these to show what its computers achieve.")
        .links([("Do the review", public_url.to(AnnualReviewPath::new(&centre.slug, &own.name)))])
        .finish()
}
