//! One request to a centre's pages: who is asking, and at what address.

use axum::extract::{FromRequestParts, RawPathParams, Request, State};
use axum::http::Method;
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use bursar_bank::centres::Centre;
use bursar_bank::people::Person;
use bursar_bank::{Caller, Error, Read, Result, Who, Write};
use bursar_domain::access::{Action, Target};
use bursar_domain::{Instant, PersonId};
use tower_sessions::Session;

use crate::Portal;
use crate::address::Address;
use crate::pages::SignInPath;
use crate::problem::{self, Problem};
use crate::session_store::SESSION_DAYS;

#[derive(Clone)]
pub struct Visit {
    pub portal: Portal,
    pub centre: Centre,
    pub person: Option<Person>,
    pub is_admin: bool,
    pub address: Address,
    caller: Caller,
    session: Session,
}

impl Visit {
    pub async fn read(&self) -> Result<Read> {
        self.portal.bank.read(&self.caller).await
    }

    pub async fn write(&self) -> Result<Write> {
        self.portal.bank.write(&self.caller).await
    }

    pub fn slug(&self) -> String {
        self.centre.slug.clone()
    }

    pub fn as_visitor(&self) -> Self {
        Self {
            person: None,
            is_admin: false,
            caller: Caller::new(&self.centre.slug, Who::Visitor),
            ..self.clone()
        }
    }

    /// Call it with no write open: the session is stored by a write of its own.
    pub async fn sign_in(&self, person: PersonId) -> Result<()> {
        self.session.cycle_id().await.map_err(Error::internal)?;
        self.session
            .insert(&self.centre.slug, (person, self.portal.bank.now()))
            .await
            .map_err(Error::internal)
    }

    /// The browser stays signed in to other centres.
    pub async fn sign_out(&self) -> Result<()> {
        self.session.remove_value(&self.centre.slug).await.map(drop).map_err(Error::internal)
    }
}

/// Who the session is signed in as at a centre. Each sign-in ends by itself, whatever the cookie does.
pub async fn signed_in_as(portal: &Portal, session: &Session, centre: &str) -> Result<Option<PersonId>> {
    let sign_in: Option<(PersonId, Instant)> = session.get(centre).await.map_err(Error::internal)?;
    let is_fresh =
        |since: Instant| portal.bank.now().seconds_since(since) < SESSION_DAYS * Instant::DAY_SECONDS;
    Ok(sign_in.filter(|(_, since)| is_fresh(*since)).map(|(person, _)| person))
}

/// Finds the centre and the person, and puts any error of the page inside their frame.
pub async fn identify(
    State(portal): State<Portal>,
    session: Session,
    path: RawPathParams,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let slug = path.iter().find(|(name, _)| *name == "centre").map_or("", |(_, slug)| slug);
    let caller =
        Caller::new(slug, signed_in_as(&portal, &session, slug).await?.map_or(Who::Visitor, Who::Person));
    let read = portal.bank.read(&caller).await?;
    let visit = Visit {
        centre: read.centre().clone(),
        person: read.person().cloned(),
        is_admin: read.actor().may(Action::Administer, Target::Centre),
        address: Address::of(request.uri()),
        portal,
        caller,
        session,
    };
    drop(read);
    request.extensions_mut().insert(visit.clone());
    let response = next.run(request).await;
    Ok(match response.extensions().get::<Error>() {
        Some(error) => problem::page(Some(&visit), error),
        None => response,
    })
}

/// Sends a visitor to sign in, and afterwards on to where they were going.
pub async fn require_sign_in(visit: Visit, request: Request, next: Next) -> Response {
    if visit.person.is_some() {
        return next.run(request).await;
    }
    let destination = (request.method() == Method::GET).then(|| request.uri().to_string());
    let sign_in = Address::at(SignInPath { centre: visit.slug() }).with("next", destination);
    Redirect::to(&sign_in.to_string()).into_response()
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        parts
            .extensions
            .get()
            .cloned()
            .ok_or_else(|| Error::internal("a page outside any centre asked for one").into())
    }
}
