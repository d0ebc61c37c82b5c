//! The JSON API. It takes bearer tokens and never cookies.

mod actions;
mod coldfront;
pub mod commands;
mod document;
mod extract;
mod files;
mod input;
pub mod job_body;
mod jobs;
mod ldap;
mod listings;
mod ondemand;
mod operator;
mod problem;
mod schemas;
mod storage;
pub mod sync;

use axum::http::StatusCode;
use axum::routing::{any, get, patch, post};
use axum::{Json, Router};
use bursar_app::Portal;
use bursar_bank::workflows::admission::AdmissionQueue;
use bursar_bank::{Bank, Error};

pub use operator::PREFIX as OPERATOR_TOKEN_PREFIX;
pub use problem::Problem;

#[derive(Clone)]
struct Api {
    portal: Portal,
    counter: AdmissionQueue,
}

impl Api {
    fn bank(&self) -> &Bank {
        self.portal.bank()
    }
}

pub fn router(portal: Portal) -> Router {
    let actions = bursar_app::actions::all().map(|action| (action.endpoint.1, actions::route(action)));
    let listings = bursar_app::listings::all().map(|listing| (listing.path, listings::route(listing)));
    (actions.chain(listings))
        .fold(Router::new(), |router, (path, call)| router.route(&format!("/v1{path}"), call))
        .route("/v1/jobs/check", post(jobs::check))
        .route("/v1/jobs/hold", post(jobs::hold))
        .route("/v1/jobs/settle", post(jobs::settle))
        .route("/v1/jobs/quote", post(jobs::quote))
        .route("/v1/sync", post(sync::sync))
        .route("/v1/commands", post(commands::run))
        .route("/v1/adoption/coldfront", post(coldfront::adopt))
        .route("/v1/imports", post(files::upload))
        .route("/v1/filesystems/{filesystem}/snapshots", post(storage::load))
        .route("/v1/filesystems/{filesystem}/commands", get(storage::commands))
        .route("/v1/ondemand/balances", get(ondemand::balances))
        .route("/v1/ondemand/quotas", get(ondemand::quotas))
        .route("/v1/projects/{name}/directory", get(ldap::look_up))
        .route("/v1/directory/dry-run", get(ldap::dry_run))
        .route("/v1/export", get(files::export))
        .route("/v1/invoices/{invoice}/pdf", get(files::invoice_pdf))
        .route("/v1/requests/{request}/attachments", post(files::attach))
        .route("/v1/requests/{request}/attachments/{attachment}", get(files::attachment))
        .route("/v1/centres", get(operator::watch).post(operator::create))
        .route("/v1/centres/{slug}", patch(operator::suspend))
        .route("/v1/centres/{slug}/invitations", post(operator::reinvite))
        .route("/v1/centres/{slug}/verify", post(operator::verify))
        .route("/v1/centres/{slug}/export", post(operator::export_centre))
        .route("/v1/openapi.json", get(async || Json(document::document())))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this path takes other methods")
        })
        // A fallback would lose to the pages, whose paths begin with any centre.
        .route("/{*rest}", any(async || Problem::from(Error::NotFound("there is no such call".into()))))
        .with_state(Api { counter: AdmissionQueue::new(portal.bank().clone()), portal })
}
