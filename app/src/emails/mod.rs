//! The text of each mail.

mod alerts;
mod annual_reviews;
mod billing;
mod brake;
mod layout;
mod mailings;
mod members;
mod notices;
mod pull_backs;
mod requests;
mod reservations;
mod storage;

use bursar_bank::directory::accounts::Account;
use bursar_bank::directory::credentials::{INVITATION_DAYS, MAILED_LINK_SECONDS};
use bursar_bank::workflows::outbox::Message;
use bursar_bank::{Centre, Person, Read};

pub use alerts::about_alerts;
pub use annual_reviews::review_is_due;
pub use billing::about_billing;
pub use brake::{brake_answered, brake_reached};
use layout::Draft;
pub use layout::{RenderedEmail, render};
pub use mailings::mailing;
pub use members::{about_joining, last_day_is_near};
pub use notices::{announcement, terms_to_accept};
pub use pull_backs::about_pull_backs;
pub use requests::about_requests;
pub use reservations::about_reservation;

use crate::portal::Portal;
use crate::routes::HomePath;

pub(crate) fn test(centre: &Centre, person: &Person) -> Message {
    Draft::to(centre, person, format!("A test from {}", centre.name))
        .paragraph("You asked for this test, and it has arrived, so Bursar can send email.")
        .finish()
}

pub(crate) fn sign_in(centre: &Centre, person: &Person, link: &str) -> Message {
    Draft::to(centre, person, format!("Your sign-in link for {}", centre.name))
        .paragraph(format!(
            "This link signs you in as {}. It works once, within {} minutes.",
            person.username,
            MAILED_LINK_SECONDS / 60
        ))
        .links([("Sign in", link.to_owned())])
        .paragraph("If you did not ask for this link, you can ignore this email.")
        .finish()
}

/// Writes an invitation from a person and their link's secret. `None` if there is no mail server.
pub(crate) fn invitation(
    portal: &Portal,
    read: &Read,
    project: Option<&Account>,
) -> Option<impl Fn(&Person, &str) -> Message + use<>> {
    let (centre, public_url) = (read.centre().clone(), portal.public_url.clone());
    let inviter = read.person().map_or("The centre", Person::display_name);
    let news = match project {
        Some(Account { name, .. }) => {
            format!(
                "{inviter} has added you to the project {name} at {}. Submit jobs with --account={name}.",
                centre.name
            )
        }
        None => format!("{inviter} has invited you to the portal for computing time at {}.", centre.name),
    };
    let compose = move |person: &Person, secret: &str| {
        let home = public_url.to(HomePath { centre: centre.slug.clone() });
        Draft::to(&centre, person, format!("Your invitation to computing time at {}", centre.name))
            .paragraph(&news)
            .paragraph(format!(
                "This link signs you in as {}. It works once, within {INVITATION_DAYS} days.",
                person.username
            ))
            .links([("Sign in", public_url.sign_in_link(&centre.slug, secret))])
            .paragraph(format!("After that, sign in at {home}"))
            .finish()
    };
    portal.mailer.is_some().then_some(compose)
}
