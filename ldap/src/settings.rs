//! The operator's settings for each centre's directory. No admin can change them, so they bound what a centre can touch.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bursar_bank::workflows::ldap::LOWEST_GID;
use bursar_bank::{Error, Result};
use bursar_domain::Name;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use serde::Deserialize;
use tokio::sync::Semaphore;
use url::Url;

/// No more pages than this wait for one directory at a time.
const MAX_QUESTIONS: usize = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    #[default]
    Openldap,
    Freeipa,
    ActiveDirectory,
}

/// One `[[ldap]]` table of the settings file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DirectorySettings {
    centre: String,
    url: String,
    #[serde(default)]
    kind: Kind,
    bind_dn: Option<String>,
    password: Option<Password>,
    password_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    base: String,
    groups: Option<String>,
    gids: Option<[i64; 2]>,
    prefix: Option<String>,
    username_attribute: Option<String>,
}

/// As an untagged enum, it keeps the parser from quoting a password of the wrong type.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a password is written in quotes")]
enum Password {
    Text(String),
}

pub struct Directory {
    pub(crate) centre: String,
    pub(crate) url: Url,
    pub(crate) kind: Kind,
    /// The DN and the password. With none, Bursar reads anonymously.
    pub(crate) login: Option<(String, String)>,
    /// With none, the system's authorities are trusted.
    pub(crate) tls: Option<Arc<ClientConfig>>,
    pub(crate) base: String,
    pub(crate) groups: Option<GroupSettings>,
    /// The places of the other centres' Unix groups, which would show who is in their projects.
    pub(crate) foreign: Vec<String>,
    pub(crate) username_attribute: String,
    pub(crate) questions: Semaphore,
}

pub(crate) struct GroupSettings {
    pub base: String,
    pub gids: RangeInclusive<i64>,
    pub prefix: String,
}

impl Directory {
    /// Whether the operator has given Bursar a place for Unix groups.
    pub fn takes_groups(&self) -> bool {
        self.groups.is_some()
    }

    pub(crate) fn is_foreign(&self, dn: &str) -> bool {
        self.foreign.iter().any(|base| is_within(dn, base))
    }

    pub fn centre(&self) -> &str {
        &self.centre
    }
}

#[derive(Clone, Default)]
pub struct Directories(Arc<[Directory]>);

impl Directories {
    /// Checks the settings, and reads the files that they name. `folder` is that of the settings file.
    pub fn new(all: &[DirectorySettings], folder: &Path) -> Result<Self> {
        let mut checked = Vec::<Directory>::new();
        for settings in all {
            let refusal =
                |cause: String| Error::invalid(format!("[[ldap]] for {}: {cause}", settings.centre));
            let mut own = settings.check(folder).map_err(refusal)?;
            own.foreign.extend(
                all.iter()
                    .filter(|other| other.centre != own.centre)
                    .filter_map(|other| other.groups.clone()),
            );
            let overlaps = |other: &&Directory| match (&own.groups, &other.groups) {
                (Some(one), Some(other)) => {
                    one.gids.start() <= other.gids.end() && other.gids.start() <= one.gids.end()
                }
                _ => false,
            };
            let shares_base = |other: &&Directory| match (&own.groups, &other.groups) {
                (Some(one), Some(two)) => {
                    own.url == other.url
                        && (is_within(&one.base, &two.base) || is_within(&two.base, &one.base))
                }
                _ => false,
            };
            if checked.iter().any(|other| other.centre == own.centre) {
                return Err(refusal("a centre has one directory, and there is one above".into()));
            } else if let Some(other) = checked.iter().find(overlaps) {
                return Err(refusal(format!("gids overlaps the range of {}", other.centre)));
            } else if let Some(other) = checked.iter().find(shares_base) {
                return Err(refusal(format!(
                    "groups must be apart from that of {}, or one centre could adopt the other's groups",
                    other.centre
                )));
            }
            checked.push(own);
        }
        Ok(Self(checked.into()))
    }

    pub fn of(&self, centre: &str) -> Option<&Directory> {
        self.all().iter().find(|own| own.centre == centre)
    }

    /// [`Self::of`] for what cannot be done without one.
    pub fn require(&self, centre: &str) -> Result<&Directory> {
        self.of(centre).ok_or_else(|| {
            Error::NotFound("this centre has no LDAP directory; whoever runs Bursar can set one up".into())
        })
    }

    pub fn all(&self) -> &[Directory] {
        &self.0
    }
}

fn is_within(dn: &str, base: &str) -> bool {
    let [dn, base] = [dn, base].map(|text| format!(",{}", text.to_lowercase().replace(' ', "")));
    dn.ends_with(&base)
}

impl DirectorySettings {
    fn check(&self, folder: &Path) -> Result<Directory, String> {
        let is_address = |url: &Url| {
            matches!(url.scheme(), "ldap" | "ldaps")
                && url.has_host()
                && url.username().is_empty()
                && url.password().is_none()
        };
        let url = self
            .url
            .parse()
            .ok()
            .filter(is_address)
            .ok_or("write url like ldaps://ldap.example.edu, with no password in it")?;
        let password = match (&self.password, &self.password_file) {
            (Some(Password::Text(text)), None) => text.clone(),
            (None, Some(file)) => {
                let text = std::fs::read_to_string(folder.join(file))
                    .map_err(|cause| format!("{}: {cause}", file.display()))?;
                text.trim_end_matches(['\r', '\n']).to_owned()
            }
            (None, None) => String::new(),
            (Some(_), Some(_)) => return Err("give password or password_file, not both".into()),
        };
        // A directory takes a DN with no password as nobody, and says nothing.
        if self.bind_dn.is_some() == password.is_empty() {
            return Err("bind_dn and a password go together".into());
        }
        let usual = if self.kind == Kind::ActiveDirectory { "sAMAccountName" } else { "uid" };
        let username_attribute = self.username_attribute.clone().unwrap_or(usual.into());
        if username_attribute.is_empty()
            || !username_attribute.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        {
            return Err("username_attribute must be the name of an attribute, like uid".into());
        }
        Ok(Directory {
            foreign: Vec::new(),
            centre: self.centre.clone(),
            url,
            kind: self.kind,
            login: self.bind_dn.clone().map(|dn| (dn, password)),
            tls: self
                .ca_file
                .as_ref()
                .map(|file| {
                    trusting(&folder.join(file)).map_err(|cause| format!("{}: {cause}", file.display()))
                })
                .transpose()?,
            base: self.base.clone(),
            groups: self.group_settings()?,
            username_attribute,
            questions: Semaphore::new(MAX_QUESTIONS),
        })
    }

    fn group_settings(&self) -> Result<Option<GroupSettings>, String> {
        // With no prefix, a project called wheel or docker would get a group of that name.
        let prefix = self.prefix.clone().unwrap_or("hpc-".into());
        match (&self.groups, self.gids) {
            (None, None) => Ok(None),
            _ if !Name::is_plain(&format!("{prefix}a")) => {
                Err("prefix may have only letters, digits and _.@-".into())
            }
            (Some(base), Some([first, last]))
                if LOWEST_GID <= first && first <= last && last <= i32::MAX.into() =>
            {
                Ok(Some(GroupSettings { base: base.clone(), gids: first..=last, prefix }))
            }
            (Some(_), Some(_)) => {
                Err(format!("write gids like [200000, 299999], from {LOWEST_GID} to {}", i32::MAX))
            }
            _ => Err("groups and gids go together".into()),
        }
    }
}

fn trusting(file: &Path) -> Result<Arc<ClientConfig>, Box<dyn std::error::Error>> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(file)? {
        roots.add(certificate?)?;
    }
    if roots.is_empty() {
        return Err("it has no certificate in PEM".into());
    }
    #[expect(deprecated, reason = "every other client in Bursar uses ring too")]
    let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    Ok(Arc::new(
        builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth(),
    ))
}
