//! Reading and accepting the terms of use.

use axum::response::{IntoResponse, Redirect};
use bursar_bank::{Error, reports};
use bursar_domain::long_day;

use super::sign_in::within_centre;
use crate::actions::terms_of_use::{ACCEPT, VERSION};
use crate::portal::visit::Visit;
use crate::routes::{HomePath, TermsPath};
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::html;

pub(crate) async fn show(_: TermsPath, visit: Visit) -> PageResult {
    page(&visit, &Form::default()).await
}

pub(crate) async fn accept(_: TermsPath, visit: Visit, mut form: Form) -> PageResult {
    let mut write = visit.write().await?;
    let outcome = ACCEPT.execute(&visit.portal, &mut write, &form).await;
    if form.accept_typed(outcome)?.is_none() {
        drop(write);
        return page(&visit, &form).await;
    }
    visit.portal.commit(write).await?;
    visit
        .leave_notice(
            "You have accepted the terms of use. Any jobs that waited for that can now start.".into(),
        )
        .await?;
    let back = visit.address.get("back").and_then(|wish| within_centre(&visit, wish));
    Ok(Redirect::to(&back.unwrap_or(HomePath::new(visit.slug()).to_string())).into_response())
}

async fn page(visit: &Visit, form: &Form) -> PageResult {
    let terms = reports::terms_of_use::own(&visit.read().await?).await?.rows.pop();
    let terms = terms.ok_or_else(|| Error::NotFound("this centre has no terms of use".into()))?;
    let foot = match terms.accepted_at.map(|at| long_day(visit.centre.calendar.day_of(at))) {
        Some(day) => html! { <p class="hint">{format!("You accepted these terms on {day}.")}</p> },
        None => html! {
            <p class="actions">
                <button class="button" name=VERSION.name value=terms.version.clone()>
                    {ACCEPT.label}
                </button>
            </p>
        },
    };
    let body = html! {
        <div class="page-heading">
            <h1>"Terms of use"</h1>
            <p class="hint">
                {format!(
                    "This is version {}, which is needed from {}. Accepting it counts for any earlier version too.",
                    terms.version,
                    long_day(terms.from),
                )}
            </p>
        </div>
        <form class="card form" method="post">
            {form.error_summary()}
            <p class="written">{terms.text}</p>
            {foot}
        </form>
    };
    Ok((form.status(), Page::new("Terms of use").below([]).render(Some(visit), body)).into_response())
}
