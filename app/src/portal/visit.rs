//! One request to a centre's pages: who is asking, and at what address.

use axum::http::{Method, Uri};
use bursar_bank::upkeep::long_changes::Attempt;
use bursar_bank::workflows::announcements::{self, Announcement};
use bursar_bank::workflows::terms_of_use::{self, Pending};
use bursar_bank::{Caller, Centre, Error, Person, Read, Result, Who, Write};
use bursar_domain::access::{Permission, Target};
use bursar_domain::{Instant, PersonId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tower_sessions::{Expiry, Session};

use crate::portal::session_store::SESSION_DAYS;
use crate::portal::{Persona, Portal};
use crate::routes::Address;

const NOTICE: &str = "notice";
/// Signing in through a provider may take this long.
pub(crate) const FLOW_SECONDS: i64 = 30 * 60;

#[derive(Clone)]
pub(crate) struct Visit {
    pub portal: Portal,
    pub centre: Centre,
    pub person: Option<Person>,
    pub is_admin: bool,
    pub address: Address,
    /// This notice says what the action that led here has done.
    pub notice: Option<String>,
    pub announcements: Vec<Announcement>,
    /// The terms of use that a member has still to accept.
    pub pending_terms: Option<Pending>,
    caller: Caller,
    session: Session,
}

impl Visit {
    /// Finds the centre and the person. Only a GET takes the waiting notice, as only its answer shows one.
    pub(crate) async fn begin(
        portal: Portal,
        session: Session,
        slug: &str,
        method: &Method,
        uri: &Uri,
    ) -> Result<Self> {
        let (read, caller) = read_as_signed_in(&portal, &session, slug).await?;
        let mut visit = Self {
            centre: read.centre().clone(),
            person: read.person().cloned(),
            is_admin: read.actor().may(Permission::Administer, Target::Centre),
            address: Address::of(uri),
            notice: None,
            announcements: Vec::new(),
            pending_terms: None,
            portal,
            caller,
            session,
        };
        if method == Method::GET && visit.person.is_some() {
            visit.announcements = announcements::banners(&read).await?;
            if read.actor().is_on_a_project() {
                visit.pending_terms = terms_of_use::pending(&read).await?;
            }
        }
        drop(read);
        if method == Method::GET {
            visit.notice = visit.take(NOTICE).await?.filter(|_| visit.person.is_some());
        }
        Ok(visit)
    }

    pub(crate) async fn read(&self) -> Result<Read> {
        self.portal.bank.read(&self.caller).await
    }

    pub(crate) async fn write(&self) -> Result<Write> {
        self.portal.bank.write(&self.caller).await
    }

    pub(crate) async fn make<T: Send, Work: Future<Output = Result<Attempt<T>>> + Send>(
        &self,
        is_preview: bool,
        work: impl Fn(Write) -> Work + Send + Sync,
    ) -> Result<T> {
        self.portal.make(&self.caller, is_preview, work).await
    }

    pub(crate) fn slug(&self) -> String {
        self.centre.slug.clone()
    }

    /// Returns the address of a page of this centre.
    pub(crate) fn path_to(&self, page: &str) -> String {
        format!("/{}{page}", self.centre.slug)
    }

    pub(crate) fn has_directory(&self) -> bool {
        self.portal.directories.of(&self.centre.slug).is_some()
    }

    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    /// Returns the people whom anyone may sign in as. Only the demo's own centre has any.
    pub(crate) fn personas(&self) -> Option<&'static [Persona]> {
        self.portal
            .demo
            .as_ref()
            .filter(|(centre, _)| *centre == self.centre.slug)
            .map(|(_, personas)| *personas)
    }

    /// Keeps a value in the session, for this centre. No slug has a space, so it is never taken for a sign-in.
    pub(crate) async fn keep(&self, key: &str, value: impl Serialize) -> Result<()> {
        // Anyone can begin a session, so one that has signed in nowhere is short.
        if self.session.is_empty().await {
            self.session.set_expiry(Some(Expiry::OnInactivity(time::Duration::seconds(FLOW_SECONDS))));
        }
        self.session.insert(&format!("{} {key}", self.centre.slug), value).await.map_err(Error::internal)
    }

    pub(crate) async fn take<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let key = format!("{} {key}", self.centre.slug);
        // Removing what is not there would still store the session again.
        match self.session.get_value(&key).await.map_err(Error::internal)? {
            Some(_) => self.session.remove(&key).await.map_err(Error::internal),
            None => Ok(None),
        }
    }

    /// Leaves a notice for the next page to show.
    pub(crate) async fn leave_notice(&self, text: String) -> Result<()> {
        self.keep(NOTICE, text).await
    }

    pub(crate) fn as_visitor(&self) -> Self {
        Self {
            person: None,
            is_admin: false,
            announcements: Vec::new(),
            pending_terms: None,
            caller: Caller::new(&self.centre.slug, Who::Visitor),
            ..self.clone()
        }
    }

    /// Signs a person in. No write may be open, because the session is stored by a write of its own.
    pub(crate) async fn sign_in(&self, person: &Person) -> Result<()> {
        self.session.cycle_id().await.map_err(Error::internal)?;
        self.session
            .insert(
                &self.centre.slug,
                SignIn { person: person.id, epoch: person.session_epoch, since: self.portal.bank.now() },
            )
            .await
            .map_err(Error::internal)
    }

    /// Signs out of this centre. The browser stays signed in to other centres.
    pub(crate) async fn sign_out(&self) -> Result<()> {
        self.session.remove_value(&self.centre.slug).await.map(drop).map_err(Error::internal)
    }
}

#[derive(Serialize, Deserialize)]
struct SignIn {
    person: PersonId,
    epoch: i64,
    since: Instant,
}

/// Opens a read for whoever the session is signed in as at a centre, or else for a visitor. Each sign-in
/// expires by itself, whatever the cookie does.
pub(crate) async fn read_as_signed_in(
    portal: &Portal,
    session: &Session,
    centre: &str,
) -> Result<(Read, Caller)> {
    let sign_in: Option<SignIn> = session.get(centre).await.map_err(Error::internal)?;
    let is_fresh = |sign_in: &SignIn| {
        portal.bank.now().seconds_since(sign_in.since) < SESSION_DAYS * Instant::DAY_SECONDS
    };
    if let Some(SignIn { person, epoch, .. }) = sign_in.filter(is_fresh) {
        let caller = Caller::new(centre, Who::Person(person));
        let read = portal.bank.read(&caller).await?;
        if read.person().is_some_and(|person| person.session_epoch == epoch) {
            return Ok((read, caller));
        }
    }
    let caller = Caller::new(centre, Who::Visitor);
    Ok((portal.bank.read(&caller).await?, caller))
}
