//! What waits for the reader's answer: requests to join, annual reviews, members at a weekly limit, and pull-backs.

use std::collections::BTreeMap;

use bursar_bank::workflows::outcomes::annual_reviews;
use bursar_bank::workflows::pull_backs::{self, PullBack};
use bursar_bank::workflows::{brake, joining};
use bursar_bank::{BrakeState, JoinState, PullBackState, Read, Result, reports};
use bursar_domain::access::{Permission, Role, Target};
use bursar_domain::outcomes::ReviewState;
use bursar_domain::{counted, long_day, signed};

use crate::actions::brake::ANSWER;
use crate::portal::visit::Visit;
use crate::routes::{
    Address, AnnualReviewPath, AskExemptionPath, FundingPath, JoinPath, MembersPath, OfficePage, fill,
};
use crate::ui::components::attention;
use crate::ui::html::Html;
use crate::ui::phrases::{at_risk, review_due, weekly_use};

pub(super) async fn tasks(visit: &Visit, read: &Read) -> Result<Vec<Html>> {
    let (mut items, mut asking) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for own in joining::waiting(read, None).await? {
        asking.entry(own.account.name).or_default().push(own.person);
    }
    for (name, people) in asking {
        let text = match &people[..] {
            [only] => format!("{} asks to join {name}.", only.display_name()),
            several => format!("{} people ask to join {name}.", several.len()),
        };
        items.push(attention(
            ("caution", "To answer"),
            text,
            MembersPath::new(visit.slug(), name).to_string(),
            "Answer",
        ));
    }
    for own in joining::own_requests(read).await?.into_iter().filter(|own| own.state == JoinState::Waiting) {
        let text = format!("Your request to join {} waits for its PI's answer.", own.account.name);
        items.push(attention(
            ("neutral", "Waiting"),
            text,
            JoinPath::new(visit.slug()).to_string(),
            "See your requests",
        ));
    }
    for (name, last_day) in reports::projects::own_last_days(read).await? {
        let text =
            format!("Your last day on {name} is {}. Its PI can extend your membership.", long_day(last_day));
        items.push(attention(
            ("caution", "Ending"),
            text,
            MembersPath::new(visit.slug(), name).to_string(),
            "See the project",
        ));
    }
    for own in annual_reviews::own_to_do(read).await? {
        let badge = if own.state == ReviewState::Overdue { ("bad", "Overdue") } else { ("caution", "To do") };
        items.push(attention(
            badge,
            review_due(&own),
            AnnualReviewPath::new(visit.slug(), &own.name).to_string(),
            "Do the review",
        ));
    }
    for own in brake::braked(read, None).await?.iter().filter(|own| own.state == BrakeState::Waiting) {
        let page = Address::at(visit.path_to(&fill(ANSWER.page, |_| Some(own.account.name.clone()))));
        let page = page.with("member", Some(&own.member.username)).with("back", Some(visit.address.path()));
        let text =
            format!("The jobs of {} wait for your answer. {}", own.member.display_name(), weekly_use(own));
        items.push(attention(("caution", "To answer"), text, page.to_string(), "Answer"));
    }
    let (all, mut to_decide) = (pull_backs::of_actor(read).await?, BTreeMap::<_, Vec<&PullBack>>::new());
    for own in &all {
        if read.actor().role_on(own.account.id).is_some_and(Role::leads_project) {
            items.push(pull_back_warning(visit, own, true));
        }
        let is_their_turn = own.is_due(read.now()) || own.state == PullBackState::ExemptionAsked;
        if is_their_turn && read.actor().may(Permission::Decide, Target::Account(own.office.id)) {
            to_decide.entry(own.office.id).or_default().push(own);
        }
    }
    for own in to_decide.into_values() {
        let count = counted(signed(own.len()), "allocation");
        let text =
            format!("Under the pull-back rules of {}, you have {count} to decide on.", own[0].office_title);
        items.push(attention(
            ("caution", "To decide"),
            text,
            OfficePage::PullBacks.of(&visit.centre.slug, &own[0].office),
            "Decide",
        ));
    }
    Ok(items)
}

pub(crate) fn pull_back_warning(visit: &Visit, own: &PullBack, may_ask: bool) -> Html {
    let (slug, name) = (visit.slug(), &own.account.name);
    let (page, label) = match may_ask && own.state == PullBackState::Warned {
        true => (AskExemptionPath::new(slug, name, own.id.to_string()).to_string(), "Ask for an exemption"),
        false => (FundingPath::new(slug, name).to_string(), "See the rule"),
    };
    let state = match own.state {
        PullBackState::ExemptionAsked => {
            " Nothing is taken until the request for an exemption has been answered."
        }
        PullBackState::ExemptionDeclined => " An exemption was declined.",
        _ => "",
    };
    attention(("caution", "At risk"), at_risk(own, &visit.centre.calendar) + state, page, label)
}
