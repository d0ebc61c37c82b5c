//! The site map. Each page's file holds its route, form, handler and view.

mod estimate;
mod front;
mod holds;
mod home;
mod job;
mod link;
mod mail;
mod project;
mod refund;
mod search;
mod sign_in;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::any;
use axum_extra::routing::RouterExt;
use bursar_bank::Error;

pub use estimate::EstimatePath;
pub use holds::HoldsPath;
pub use home::HomePath;
pub use job::JobPath;
pub use link::LinkPath;
pub use mail::{MailListPath, MailPath};
pub use project::{JobsPath, ProjectPath};
pub use search::SearchPath;
pub use sign_in::{SignInPath, SignOutPath};

use crate::problem::Problem;
use crate::{Portal, session_store, visit};

pub fn router(portal: Portal) -> Router {
    let signed_in = Router::new()
        .typed_get(home::show)
        .route("/{centre}/", any(home::without_slash))
        .typed_get(search::show)
        .typed_get(mail::list)
        .typed_get(mail::show)
        .typed_get(project::overview::show)
        .typed_get(project::quarter::show)
        .typed_get(project::jobs::show)
        .typed_get(project::funding::show)
        .typed_get(project::statement::show)
        .typed_get(project::movement::show)
        .typed_post(project::movement::submit)
        .typed_get(job::show)
        .typed_get(refund::show)
        .typed_post(refund::submit)
        .typed_get(estimate::show)
        .typed_get(holds::show)
        .typed_get(project::grant::show)
        .typed_post(project::grant::submit)
        .route("/{centre}/{*rest}", any(not_found))
        .route_layer(from_fn(visit::require_sign_in));
    let mut in_centre = signed_in
        .typed_get(sign_in::show)
        .typed_post(sign_in::mail_link)
        .typed_post(sign_in::sign_out)
        .typed_get(link::show)
        .typed_post(link::sign_in);
    if portal.personas.is_some() {
        in_centre = in_centre.typed_post(sign_in::enter_demo);
    }
    in_centre
        .route_layer(from_fn_with_state(portal.clone(), visit::identify))
        .typed_get(front::show)
        .fallback(not_found)
        .layer(session_store::layer(&portal))
        .with_state(portal)
}

async fn not_found() -> Problem {
    Error::NotFound("there is no such page".into()).into()
}
