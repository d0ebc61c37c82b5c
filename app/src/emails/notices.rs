//! The emails in which a centre speaks to many: announcements, and the terms of use.

use bursar_bank::workflows::announcements::Announcement;
use bursar_bank::workflows::outbox::Message;
use bursar_bank::workflows::terms_of_use::Pending;
use bursar_bank::{Centre, Person};
use bursar_domain::Instant;

use super::Draft;
use crate::portal::PublicUrl;
use crate::ui::phrases::terms_deadline;

pub fn announcement(centre: &Centre, to: &Person, own: &Announcement) -> Message {
    Draft::to(centre, to, own.title.clone()).text(&own.text).finish()
}

pub fn terms_to_accept(
    centre: &Centre,
    public_url: &PublicUrl,
    to: &Person,
    pending: &Pending,
    now: Instant,
) -> Message {
    Draft::to(centre, to, format!("Please accept the terms of use of {}", centre.name))
        .paragraph(terms_deadline(pending, &centre.calendar, now))
        .links([("Read the terms of use", public_url.terms_page(&centre.slug))])
        .finish()
}
