//! The emails about pull-backs.

use bursar_bank::workflows::outbox::Message;
use bursar_bank::workflows::pull_backs::{Notice, PullBack};
use bursar_bank::{Centre, Person, PullBackState};
use bursar_domain::books::titles;
use bursar_domain::{counted, signed};

use super::Draft;
use crate::portal::PublicUrl;
use crate::routes::{Address, AskExemptionPath, FundingPath, GiveBackPath, OfficePage, StatementPath};
use crate::ui::phrases::at_risk;

const MAX_LISTED: usize = 20;

pub fn about_pull_backs(
    centre: &Centre,
    public_url: &PublicUrl,
    to: &Person,
    notice: &Notice<'_>,
) -> Message {
    match notice {
        Notice::Changed(own) => changed(centre, public_url, to, own),
        Notice::Due(due) => {
            let item = |own: &&PullBack| {
                let name = format!("{}, {}", own.account.name, titles::in_words(&own.allocation.key));
                (name, own.loss.in_full(&own.allocation.currency))
            };
            let subject =
                format!("Unused funds can be pulled back from {}", counted(signed(due.len()), "allocation"));
            Draft::to(centre, to, subject)
                .paragraph(format!(
                    "The warnings are at least two weeks old, under the rules of {}. Nothing is taken until you confirm it.",
                    due[0].office_title
                ))
                .list("What would be taken", due.iter().take(MAX_LISTED).map(item))
                .links([("Preview and confirm", public_url.to(OfficePage::PullBacks.of(&centre.slug, &due[0].office)))])
                .finish()
        }
    }
}

fn changed(centre: &Centre, public_url: &PublicUrl, to: &Person, own: &PullBack) -> Message {
    let (slug, name, office) = (&centre.slug, &own.account.name, &own.office_title);
    let (loss, risk) = (own.loss.in_full(&own.allocation.currency), at_risk(own, &centre.calendar));
    let keeps = format!("{name} keeps its funds");
    let mut links = vec![("See the allocations", FundingPath::new(slug, name).to_string())];
    let (subject, news) = match own.state {
        PullBackState::Warned => {
            links.splice(
                ..0,
                [
                    (
                        "Ask for an exemption",
                        AskExemptionPath::new(slug, name, own.id.to_string()).to_string(),
                    ),
                    (
                        "Give some back now",
                        Address::at(GiveBackPath::new(slug, name))
                            .with("allocation", Some(&own.allocation.key))
                            .to_string(),
                    ),
                ],
            );
            (format!("{name} may lose {loss} that it has not used"), risk)
        }
        PullBackState::ExemptionAsked => {
            links = vec![("Grant or decline it", OfficePage::PullBacks.of(slug, &own.office))];
            (format!("{name} asks for an exemption from a pull-back"), risk)
        }
        PullBackState::ExemptionDeclined => (format!("The exemption for {name} is declined"), risk),
        PullBackState::Exempt => {
            (keeps, format!("You have an exemption from {office}, so nothing is taken this time."))
        }
        PullBackState::Spared => (
            keeps,
            "With what the project has used or given back since we warned you, the rule takes nothing."
                .into(),
        ),
        PullBackState::Withdrawn => {
            (keeps, "The rule of which we warned you no longer applies, so nothing is taken.".into())
        }
        PullBackState::PulledBack => {
            links = vec![("See the statement", StatementPath::new(slug, name).to_string())];
            (
                format!("{loss} was pulled back from {name}"),
                format!("{loss} has been taken back by {office}, so that others can use it."),
            )
        }
    };
    let mut draft = Draft::to(centre, to, subject);
    draft.paragraph(news);
    if own.state != PullBackState::Withdrawn {
        draft.paragraph(format!("The rule is that {}.", own.rule.in_words()));
    }
    let words = match own.state {
        PullBackState::ExemptionAsked => own.reason.as_ref().map(|text| ("Their reason is:", text)),
        PullBackState::Exempt | PullBackState::ExemptionDeclined => {
            own.note.as_ref().map(|text| ("The note with the answer is:", text))
        }
        _ => None,
    };
    if let Some((lead, text)) = words {
        draft.paragraph(lead).quote(text);
    }
    draft.links(links.into_iter().map(|(label, page)| (label, public_url.to(page)))).finish()
}
