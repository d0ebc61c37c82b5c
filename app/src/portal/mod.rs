//! What every page and call shares: the bank, the public address, sessions and the person who is asking.

mod held_dumps;
pub(crate) mod oidc;
pub(crate) mod session_store;
mod throttle;
pub(crate) mod visit;

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use bursar_bank::directory::providers;
use bursar_bank::upkeep::long_changes::{self, Attempt};
use bursar_bank::{Bank, Caller, Result, Throwaway, Write};
use bursar_domain::{Invalid, invalid, quoted};
use bursar_ldap::Directories;
use tokio::sync::Notify;

use crate::portal::held_dumps::HeldDumps;
use crate::portal::throttle::Throttle;
use crate::routes::{CallbackPath, FundingPath, LinkPath, OperatorLinkPath, TermsPath};

#[derive(Clone)]
pub struct Portal {
    pub(crate) bank: Bank,
    pub(crate) public_url: PublicUrl,
    /// This wakes the task that sends mail. It is `None` when there is no mail server.
    pub(crate) mailer: Option<Arc<Notify>>,
    /// This has the demo centre's slug, and the people whom anyone may enter it as. Only [`Portal::demo`]
    /// sets it.
    pub(crate) demo: Option<(String, &'static [Persona])>,
    pub(crate) throttle: Arc<Throttle>,
    pub(crate) is_behind_proxy: bool,
    pub directories: Directories,
    /// The operator lets Bursar fetch the details of DOIs.
    pub(crate) has_crossref: bool,
    pub(crate) held_dumps: HeldDumps,
}

/// Someone in the demo.
pub struct Persona {
    /// The operator has no username.
    pub username: Option<&'static str>,
    pub role: &'static str,
    pub story: &'static str,
}

impl Portal {
    pub fn new(bank: Bank, public_url: PublicUrl, mailer: Option<Arc<Notify>>) -> Self {
        Self {
            bank,
            public_url,
            mailer,
            demo: None,
            throttle: Arc::default(),
            is_behind_proxy: false,
            directories: Directories::default(),
            has_crossref: false,
            held_dumps: HeldDumps::default(),
        }
    }

    /// Behind a proxy, a client's address is taken from the end of `X-Forwarded-For`.
    pub fn behind_proxy(self, is_behind_proxy: bool) -> Self {
        Self { is_behind_proxy, ..self }
    }

    pub fn with_directories(self, directories: Directories) -> Self {
        Self { directories, ..self }
    }

    pub fn with_crossref(self, has_crossref: bool) -> Self {
        Self { has_crossref, ..self }
    }

    pub fn bank(&self) -> &Bank {
        &self.bank
    }

    pub fn public_url(&self) -> &PublicUrl {
        &self.public_url
    }

    /// Commits a write, and wakes the mail sender in case the write has queued an email.
    pub async fn commit(&self, write: Write) -> Result<()> {
        write.commit().await?;
        self.mailer.iter().for_each(|mailer| mailer.notify_one());
        Ok(())
    }

    /// Does work that may be long, as [`long_changes::make`] describes, and then wakes the mail sender.
    pub async fn make<T: Send, Work: Future<Output = Result<Attempt<T>>> + Send>(
        &self,
        caller: &Caller,
        is_preview: bool,
        work: impl Fn(Write) -> Work + Send + Sync,
    ) -> Result<T> {
        let outcome = long_changes::make(&self.bank, caller, is_preview, work).await?;
        self.mailer.iter().filter(|_| !is_preview).for_each(|mailer| mailer.notify_one());
        Ok(outcome)
    }

    /// Open sign-in needs a [`Throwaway`], so no setting can turn it on for real data.
    pub fn demo(
        throwaway: &Throwaway,
        public_url: PublicUrl,
        centre: String,
        personas: &'static [Persona],
    ) -> Self {
        Self { demo: Some((centre, personas)), ..Self::new(throwaway.bank().clone(), public_url, None) }
    }
}

/// Where people reach the portal: a scheme, a host and perhaps a port.
#[derive(Debug, Clone)]
pub struct PublicUrl(url::Url);

impl PublicUrl {
    pub fn to(&self, path: impl Display) -> String {
        format!("{}{path}", self.0.origin().ascii_serialization())
    }

    /// Returns the address that signs someone in with a link's secret.
    pub fn sign_in_link(&self, centre: &str, secret: &str) -> String {
        self.to(LinkPath { centre: centre.to_owned(), secret: secret.to_owned() })
    }

    pub fn operator_link(&self, secret: &str) -> String {
        self.to(OperatorLinkPath { secret: secret.to_owned() })
    }

    /// Returns the address of the page that explains an account's balance.
    pub fn funding_page(&self, centre: &str, account: &str) -> String {
        self.to(FundingPath { centre: centre.to_owned(), name: account.to_owned() })
    }

    pub fn terms_page(&self, centre: &str) -> String {
        self.to(TermsPath::new(centre))
    }

    /// Returns the address that a provider sends people back to.
    pub(crate) fn callback(&self, centre: &str, provider: &str) -> String {
        self.to(CallbackPath { centre: centre.to_owned(), provider: provider.to_owned() })
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// Says whether other machines can reach this address.
    pub(crate) fn is_public(&self) -> bool {
        !providers::is_loopback(&self.0)
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }
}

impl FromStr for PublicUrl {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let is_origin = |url: &url::Url| matches!(url.scheme(), "http" | "https") && url.path() == "/";
        (text.parse().ok().filter(is_origin).map(Self)).ok_or_else(|| {
            invalid!("{} is not an address like https://bursar.example.edu, with no path", quoted(text))
        })
    }
}
