//! The site map. Each page's file holds its form, handler and view; an action's page is made from the action.

mod action;
mod admin;
mod alerts;
mod approvals;
mod brake;
mod branding;
mod calculator;
mod choices;
mod cluster;
mod custom_values;
mod estimate;
mod factors;
mod front;
mod home;
mod invoice;
mod job;
mod joining;
mod mail;
mod me;
mod middleware;
mod office;
mod operator;
mod other_amounts;
mod panel;
mod project;
mod request;
mod search;
mod sign_in;
mod stats;
mod terms_of_use;
mod unsubscribe;
mod wording;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::any;
use axum_extra::routing::RouterExt;
use bursar_bank::Error;
use bursar_bank::workflows::adoption::coldfront;

use crate::actions;
use crate::portal::{Portal, session_store};
use crate::ui::error_page::ErrorPage;
use crate::ui::form::MAX_FORM_BYTES;

pub fn router(portal: Portal) -> Router {
    let throttled = from_fn_with_state(portal.clone(), middleware::limit_by_address);
    let mut signing_in = Router::new()
        .typed_post(sign_in::mail_link)
        .typed_post(sign_in::link::sign_in)
        .typed_get(sign_in::provider::start)
        .typed_get(sign_in::provider::callback);
    if portal.demo.is_some() {
        signing_in = signing_in.typed_post(sign_in::demo::enter);
    }
    signed_in()
        .merge(signing_in.route_layer(throttled.clone()))
        .typed_get(sign_in::show)
        .typed_get(sign_in::link::show)
        .typed_post(sign_in::sign_out)
        .typed_get(cluster::feed)
        .typed_get(branding::logo)
        .typed_get(branding::stylesheet)
        .typed_get(unsubscribe::show)
        .typed_post(unsubscribe::confirm)
        .typed_get(brake::show)
        .typed_post(brake::answer)
        .typed_get(joining::answer::show)
        .typed_post(joining::answer::submit)
        .route_layer(from_fn_with_state(portal.clone(), middleware::identify))
        .typed_get(front::show)
        .merge(Router::new().typed_post(operator::use_link).route_layer(throttled))
        .typed_get(operator::show_link)
        .typed_post(operator::sign_out)
        .typed_get(operator::watch)
        .typed_get(operator::new_centre)
        .typed_post(operator::create_centre)
        .typed_get(operator::centre)
        .typed_post(operator::act_on_centre)
        .fallback(not_found)
        .layer(session_store::layer(&portal))
        .with_state(portal)
}

fn signed_in() -> Router<Portal> {
    let actions = actions::all()
        .filter(|action| action.opens != actions::OpensOn::OwnPage)
        .map(|action| (action.page, action::route(action).layer(DefaultBodyLimit::max(MAX_FORM_BYTES))));
    let sections = admin::SECTIONS.iter().map(|section| (section.path, section.route()));
    (actions.chain(sections))
        .fold(Router::new(), |router, (path, page)| router.route(&format!("/{{centre}}{path}"), page))
        // An upload has a limit of its own.
        .merge(Router::new().typed_post(admin::imports::upload).route_layer(DefaultBodyLimit::disable()))
        .merge(
            Router::new()
                .typed_post(admin::storage::upload)
                .route_layer(DefaultBodyLimit::max(actions::snapshots::MAX_BYTES + MAX_FORM_BYTES)),
        )
        .merge(
            Router::new()
                .typed_post(admin::moving_over::submit)
                .route_layer(DefaultBodyLimit::max(coldfront::MAX_BYTES + MAX_FORM_BYTES)),
        )
        .typed_get(admin::moving_over::show)
        .typed_get(admin::annual_report::show)
        .typed_get(admin::storage::show)
        .typed_get(admin::storage::commands)
        .typed_get(admin::imports::list)
        .typed_get(admin::imports::show)
        .typed_get(admin::overview::show)
        .typed_get(admin::provider::show)
        .typed_get(admin::export)
        .typed_get(home::show)
        .route("/{centre}/", any(home::without_slash))
        .typed_get(me::show)
        .typed_get(joining::search)
        .typed_get(joining::class_link::show)
        .typed_post(joining::class_link::join)
        .typed_get(terms_of_use::show)
        .typed_post(terms_of_use::accept)
        .typed_get(admin::directory::show)
        .typed_get(admin::directory::dry_run)
        .typed_get(project::look_up::show)
        .typed_get(search::show)
        .typed_get(mail::list)
        .typed_get(mail::show)
        .typed_get(project::overview::show)
        .typed_get(project::quarter::show)
        .typed_get(project::jobs::show)
        .typed_get(project::jobs::stats)
        .typed_get(project::members::show)
        .typed_get(project::funding::show)
        .typed_get(project::statement::show)
        .typed_get(project::billing::show)
        .typed_get(project::storage::show)
        .typed_get(project::outcomes::show)
        .typed_get(project::annual_review::show)
        .typed_post(project::annual_review::submit)
        .typed_get(project::plan::show)
        .typed_post(project::plan::submit)
        .typed_get(project::alerts::show)
        .typed_get(alerts::show)
        .typed_get(project::reservations::show)
        .merge(cluster::router())
        .merge(office::router())
        .merge(stats::router())
        .merge(request::router())
        .typed_get(invoice::show)
        .typed_get(invoice::pdf)
        .typed_get(job::show)
        .typed_get(estimate::show)
        .route("/{centre}/{*rest}", any(not_found))
        .route_layer(from_fn(middleware::require_sign_in))
}

async fn not_found() -> ErrorPage {
    Error::no_such_page().into()
}
