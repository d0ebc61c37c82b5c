//! What every page shares.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use bursar_bank::{Bank, Throwaway};
use bursar_domain::{Invalid, invalid, quoted};
use tokio::sync::Notify;

#[derive(Clone)]
pub struct Portal {
    pub(crate) bank: Bank,
    pub(crate) public_url: PublicUrl,
    /// Wakes whatever sends mail. `None` when there is no mail server.
    pub(crate) mailer: Option<Arc<Notify>>,
    /// Those whom anyone may enter as. Only [`Portal::demo`] sets it.
    pub(crate) personas: Option<Arc<[Persona]>>,
}

/// Someone in the demo.
pub struct Persona {
    pub username: String,
    pub role: &'static str,
    pub story: &'static str,
}

impl Portal {
    pub fn new(bank: Bank, public_url: PublicUrl, mailer: Option<Arc<Notify>>) -> Self {
        Self { bank, public_url, mailer, personas: None }
    }

    /// Open sign-in needs a [`Throwaway`], so no setting can turn it on for real data.
    pub fn demo(throwaway: &Throwaway, public_url: PublicUrl, personas: Vec<Persona>) -> Self {
        Self { personas: Some(personas.into()), ..Self::new(throwaway.bank().clone(), public_url, None) }
    }
}

/// Where people reach the portal: a scheme, a host and perhaps a port.
#[derive(Debug, Clone)]
pub struct PublicUrl(url::Url);

impl PublicUrl {
    pub fn to(&self, path: impl Display) -> String {
        format!("{}{path}", self.0.origin().ascii_serialization())
    }

    /// The address that uses a sign-in link's secret.
    pub fn sign_in_link(&self, centre: &str, secret: &str) -> String {
        self.to(crate::pages::LinkPath { centre: centre.to_owned(), secret: secret.to_owned() })
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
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
