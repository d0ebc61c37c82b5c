//! What a project is about, and its publications and research grants.

use bursar_bank::keys;
use bursar_bank::reports::outcomes::{AboutRow, CustomValueRow, PublicationRow, ResearchGrantRow};
use bursar_bank::workflows::outcomes::annual_reviews;
use bursar_domain::outcomes::ReviewState;

use super::{Project, Tab};
use crate::actions::{outcomes, research_grants};
use crate::listings::outcomes as listings;
use crate::pages::panel::{Layout, Panel, Panels, action_link};
use crate::portal::visit::Visit;
use crate::routes::{AnnualReviewPath, OutcomesPath};
use crate::ui::error_page::PageResult;
use crate::ui::html::html;
use crate::ui::phrases::review_due;

pub(crate) const PUBLICATIONS: Panel = Panel {
    empty: "No publication is listed yet. The PI or a manager can paste DOIs or BibTeX.",
    hidden: keys!(PublicationRow: publication),
    rare: keys!(PublicationRow: authors, journal, doi),
    buttons: &[
        action_link("Add publications", &outcomes::PASTE),
        action_link("Type one in", &outcomes::ADD_PUBLICATION),
    ],
    row_actions: &[
        action_link("Edit", &outcomes::EDIT_PUBLICATION),
        action_link("Remove", &outcomes::REMOVE_PUBLICATION),
    ],
    ..Panel::of("publications", &listings::PUBLICATIONS)
};

pub(crate) const GRANTS: Panel = Panel {
    empty: "No research grant is listed yet. The PI or a manager can add one.",
    hidden: keys!(ResearchGrantRow: grant, currency, investigator, direct_costs, credit_percent),
    rare: keys!(ResearchGrantRow: funder, number),
    buttons: &[action_link("Add a research grant", &research_grants::ADD)],
    row_actions: &[
        action_link("Edit", &research_grants::EDIT),
        action_link("Remove", &research_grants::REMOVE),
    ],
    ..Panel::of("research-grants", &listings::GRANTS)
};

pub(crate) const ABOUT: Panel = Panel {
    layout: Layout::Facts,
    heading: Some("About the project"),
    rare: keys!(AboutRow: reviewed_on),
    buttons: &[action_link("Edit the details", &outcomes::DESCRIBE)],
    ..Panel::of("about", &listings::ABOUT)
};

static PANELS: [Panel; 4] = [
    ABOUT,
    Panel { rare: keys!(CustomValueRow: private), ..Panel::of("custom", &listings::CUSTOM_VALUES) },
    PUBLICATIONS,
    GRANTS,
];

pub(crate) async fn show(path: OutcomesPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let panels = Panels::load(&visit, &read, &project.path, &PANELS).await?;
    if let Some(file) = panels.download(&project.account.name)? {
        return Ok(file);
    }
    let open = annual_reviews::standing(&read, &project.account)
        .await?
        .filter(|own| own.state != ReviewState::UpToDate && project.may_manage);
    let review = open.map(|own| {
        html! {
            <section class=if own.state == ReviewState::Overdue {
                "card verdict modest bad"
            } else {
                "card verdict modest caution"
            }>
                <h2>{review_due(&own)}</h2>
                <p class="actions">
                    <a class="button" href=AnnualReviewPath::new(visit.slug(), own.name).to_string()>
                        "Do the review"
                    </a>
                </p>
            </section>
        }
    });
    Ok(project.render(
        Tab::Outcomes,
        None,
        html! {
            {review}
            {panels.view()}
        },
    ))
}
