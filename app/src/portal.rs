//! What every page shares.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;

use bursar_bank::{Bank, Throwaway, Write};
use bursar_domain::{Invalid, invalid, quoted};
use tokio::sync::Notify;

use crate::throttle::Throttle;

#[derive(Clone)]
pub struct Portal {
    pub(crate) bank: Bank,
    pub(crate) public_url: PublicUrl,
    /// Wakes whatever sends mail. `None` when there is no mail server.
    pub(crate) mailer: Option<Arc<Notify>>,
    /// A centre's slug, and those whom anyone may enter it as. Only [`Portal::demo`] sets it.
    pub(crate) demo: Option<(String, &'static [Persona])>,
    pub(crate) throttle: Arc<Throttle>,
    pub(crate) is_behind_proxy: bool,
}

/// Someone in the demo.
pub struct Persona {
    /// The operator has none.
    pub username: Option<&'static str>,
    pub role: &'static str,
    pub story: &'static str,
}

impl Portal {
    pub fn new(bank: Bank, public_url: PublicUrl, mailer: Option<Arc<Notify>>) -> Self {
        Self { bank, public_url, mailer, demo: None, throttle: Arc::default(), is_behind_proxy: false }
    }

    /// A client's address is then the last in `X-Forwarded-For`.
    pub fn behind_proxy(self, is_behind_proxy: bool) -> Self {
        Self { is_behind_proxy, ..self }
    }

    pub fn bank(&self) -> &Bank {
        &self.bank
    }

    pub fn public_url(&self) -> &PublicUrl {
        &self.public_url
    }

    /// Also sends on its way any mail that the write has made.
    pub async fn commit(&self, write: Write) -> bursar_bank::Result<()> {
        write.commit().await?;
        self.mailer.iter().for_each(|mailer| mailer.notify_one());
        Ok(())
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

    /// The address that uses a sign-in link's secret.
    pub fn sign_in_link(&self, centre: &str, secret: &str) -> String {
        self.to(crate::pages::LinkPath { centre: centre.to_owned(), secret: secret.to_owned() })
    }

    pub fn operator_link(&self, secret: &str) -> String {
        self.to(crate::pages::OperatorLinkPath { secret: secret.to_owned() })
    }

    /// The page that explains an account's balance.
    pub fn funding_page(&self, centre: &str, account: &str) -> String {
        self.to(crate::pages::FundingPath { centre: centre.to_owned(), name: account.to_owned() })
    }

    /// Where a provider sends people back to.
    pub fn callback(&self, centre: &str, provider: &str) -> String {
        self.to(crate::pages::CallbackPath { centre: centre.to_owned(), provider: provider.to_owned() })
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// Whether other machines can use it.
    pub fn is_public(&self) -> bool {
        !bursar_bank::providers::reach::is_loopback(&self.0)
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
