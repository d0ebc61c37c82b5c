//! The pages of requests.

mod form;
mod list;
mod review;
mod show;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum_extra::routing::RouterExt;
use bursar_bank::workflows::requests;

pub(crate) use list::{hidden_from_lists, pending_tasks, reviews_left};
pub(crate) use show::proposal_details;

use crate::portal::Portal;
use crate::ui::form::MAX_FORM_BYTES;

/// This limit leaves room for ten attachments at once.
const MAX_BODY_BYTES: usize = 11 * requests::MAX_ATTACHMENT_BYTES;

pub(crate) fn router() -> Router<Portal> {
    Router::new()
        .typed_post(form::save_new)
        .typed_post(form::save_edit)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .merge(Router::new().typed_post(review::submit).layer(DefaultBodyLimit::max(MAX_FORM_BYTES)))
        .typed_get(form::new)
        .typed_get(form::edit)
        .typed_get(list::show)
        .typed_get(show::show)
        .typed_get(show::attachment)
}
