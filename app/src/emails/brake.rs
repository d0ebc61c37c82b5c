//! The email that asks a PI about a member at the weekly limit, and the one that gives the member the answer.

use bursar_bank::workflows::brake::Braked;
use bursar_bank::workflows::outbox::Message;
use bursar_bank::{BrakeState, Centre, Person};

use super::Draft;
use crate::portal::PublicUrl;
use crate::routes::{BrakeLinkPath, ProjectJobsPath};
use crate::ui::phrases::{moment, weekly_use};

pub fn brake_reached(
    centre: &Centre,
    public_url: &PublicUrl,
    to: &Person,
    braked: &Braked,
    token: &str,
) -> Message {
    let (name, member) = (&braked.account.name, braked.member.display_name());
    // The subject is kept after the rest is erased, so it names nobody.
    Draft::to(centre, to, format!("A member of {name} has reached the weekly limit"))
        .paragraph(format!("{} Their next job would pass the limit, so it waits.", weekly_use(braked)))
        .paragraph("Their running jobs go on, and so do the jobs of everyone else.")
        .links([
            (format!("Let {member} go on, or keep the limit"), public_url.to(BrakeLinkPath::new(&centre.slug, token))),
            ("See the jobs".into(), public_url.to(ProjectJobsPath::new(&centre.slug, name))),
        ])
        .paragraph("The first link works for seven days with no sign-in, so do not forward this email. If you do nothing, the limit stays.")
        .finish()
}

pub fn brake_answered(centre: &Centre, public_url: &PublicUrl, braked: &Braked) -> Message {
    let name = &braked.account.name;
    let (subject, news) = match braked.state {
        BrakeState::Lifted => (
            format!("You may go past the weekly limit of {name}"),
            format!(
                "Until {}, the weekly limit does not keep your jobs waiting.",
                moment(braked.ends_at, &centre.calendar)
            ),
        ),
        _ => (
            format!("The weekly limit of {name} stays"),
            format!(
                "{} Your jobs can start again once your use in the last seven days has fallen. A job that costs more than the whole \
                 limit needs a shorter time limit or fewer cores.",
                weekly_use(braked)
            ),
        ),
    };
    Draft::to(centre, &braked.member, subject)
        .paragraph(news)
        .links([("See the jobs", public_url.to(ProjectJobsPath::new(&centre.slug, name)))])
        .finish()
}
