//! What every page shows above its own content: the terms of use to accept, and announcements.

use bursar_bank::workflows::announcements::Announcement;

use crate::portal::visit::Visit;
use crate::routes::{Address, HomePath, TermsPath};
use crate::ui::html::{Html, html};
use crate::ui::phrases::terms_deadline;

pub(super) fn banners(visit: &Visit) -> Html {
    let page = TermsPath::new(visit.slug()).to_string();
    let terms = visit.pending_terms.as_ref().filter(|_| visit.address.path() != page).map(|pending| {
        let text = terms_deadline(pending, &visit.centre.calendar, visit.portal.bank.now());
        let page = Address::at(&page).with("back", Some(visit.address.path())).to_string();
        html! { <p class="banner caution">{text} " " <a href=page>"Read and accept them"</a></p> }
    });
    // Away from home, an announcement takes one line until it is opened.
    let is_home = visit.address.path() == HomePath::new(visit.slug()).to_string();
    let announcement = |own: &Announcement| {
        html! {
            <details class="banner" open=is_home>
                <summary>{own.title.clone()}</summary>
                <p class="written">{own.text.clone()}</p>
            </details>
        }
    };
    terms.into_iter().chain(visit.announcements.iter().map(announcement)).collect()
}
