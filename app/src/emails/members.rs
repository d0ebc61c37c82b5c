//! The emails about joining a project, and about a membership's last day.

use bursar_bank::workflows::joining::{JoinRequest, LINK_DAYS, News};
use bursar_bank::workflows::outbox::Message;
use bursar_bank::workflows::projects::Reminder;
use bursar_bank::{Centre, JoinState, Person};
use bursar_domain::{counted, long_day, signed};
use jiff::civil::Date;

use super::Draft;
use crate::portal::PublicUrl;
use crate::routes::{JoinAnswerPath, JoinPath, MembersPath, ProjectPath};
use crate::ui::phrases::who_asks;

pub fn about_joining(centre: &Centre, public_url: &PublicUrl, to: &Person, news: &News<'_>) -> Message {
    match *news {
        News::Asked { request, token } => {
            // The subject is kept after the rest is erased, so it names nobody.
            Draft::to(centre, to, format!("Someone asks to join {}", request.account.name))
                .paragraph(who_asks(request))
                .quote(&request.reason)
                .links([("Approve or decline", public_url.to(JoinAnswerPath::new(&centre.slug, token)))])
                .paragraph(format!(
                    "The link works for {LINK_DAYS} days with no sign-in, so do not forward this email. You can also answer on the \
                     project's People tab."
                ))
                .finish()
        }
        News::Answered { request, last_day } => answered(centre, public_url, request, last_day),
    }
}

fn answered(
    centre: &Centre,
    public_url: &PublicUrl,
    request: &JoinRequest,
    last_day: Option<Date>,
) -> Message {
    let name = &request.account.name;
    let until = last_day.map(|day| format!(" Your last day is {}.", long_day(day))).unwrap_or_default();
    let (subject, news, link) = match request.state {
        JoinState::Approved => (
            format!("You are now a member of {name}"),
            format!(
                "Your request to join {name} has been approved. Submit jobs with --account={name}.{until}"
            ),
            ("See the project", public_url.to(ProjectPath::new(&centre.slug, name))),
        ),
        _ => (
            format!("Your request to join {name} was declined"),
            format!(
                "Your request to join {name} has been declined. If you think that this is a mistake, talk to its PI."
            ),
            ("Find another project", public_url.to(JoinPath::new(&centre.slug))),
        ),
    };
    let mut draft = Draft::to(centre, &request.person, subject);
    draft.paragraph(news);
    request.note.iter().for_each(|note| _ = draft.quote(note));
    draft.links([link]).finish()
}

pub fn last_day_is_near(
    centre: &Centre,
    public_url: &PublicUrl,
    to: &Person,
    reminder: &Reminder<'_>,
) -> Message {
    const MAX_LISTED: usize = 30;
    match *reminder {
        Reminder::Own { account, last_day } => {
            let (name, day) = (&account.name, long_day(last_day));
            let leader = if account.is_class { "your instructor" } else { "the project's PI" };
            Draft::to(centre, to, format!("Your last day on {name} is {day}"))
                .paragraph(format!(
                    "Your membership of {name} ends after {day}. After that your jobs on it no longer start, and you may lose access \
                     to its files, so copy what you need."
                ))
                .paragraph(format!("If you need more time, ask {leader} to extend it."))
                .links([("See the project", public_url.to(ProjectPath::new(&centre.slug, name)))])
                .finish()
        }
        Reminder::OfMembers { account, leavers } => {
            let (name, count) = (&account.name, counted(signed(leavers.len()), "member"));
            let mut draft = Draft::to(centre, to, format!("{count} will soon leave {name}"));
            let listed = leavers
                .iter()
                .take(MAX_LISTED)
                .map(|own| (own.person.display_name().to_owned(), long_day(own.last_day)));
            draft.paragraph(format!("These memberships of {name} end soon, after which those people's jobs on it no longer start. If that is right, you need do nothing.")).list("Last days", listed);
            if let Some(more @ 1..) = leavers.len().checked_sub(MAX_LISTED) {
                draft.paragraph(format!("The project's People tab has the other {more}."));
            }
            draft
                .links([("Extend memberships", public_url.to(MembersPath::new(&centre.slug, name)))])
                .finish()
        }
    }
}
