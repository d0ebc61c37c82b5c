//! What every command may be told by a flag, the environment or a file.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bursar_app::PublicUrl;
use bursar_bank::upkeep::operator;
use bursar_bank::{Bank, Caller, Clock, Error, Result, Who};
use bursar_ldap::{Directories, DirectorySettings};
use clap::Args;
use serde::Deserialize;
use tracing_subscriber::EnvFilter;

use crate::commands::in_file;
use crate::crossref::{self, Crossref};
use crate::mail::Mailer;
use crate::terminal;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";

#[derive(Args, Default, Deserialize)]
#[command(next_help_heading = "Settings")]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// A TOML file with these settings. A flag or an environment variable overrides it
    #[arg(long, global = true, value_name = "FILE", env = "BURSAR_SETTINGS")]
    #[serde(skip)]
    settings: Option<PathBuf>,
    /// The database, as sqlite:///path/file.db or postgres://… [default: a SQLite file in your data folder]
    #[arg(long, global = true, value_name = "URL", env = "BURSAR_DATABASE_URL", hide_env_values = true)]
    pub database: Option<String>,
    /// A file that has the database's URL
    #[arg(long, global = true, value_name = "FILE", env = "BURSAR_DATABASE_URL_FILE")]
    database_url_file: Option<PathBuf>,
    /// The centre's short name. It is needed only when the database has several centres
    #[arg(long, global = true, value_name = "SLUG", env = "BURSAR_CENTRE")]
    pub centre: Option<String>,
    /// The address at which people reach the portal, which links in emails use [default:
    /// http://127.0.0.1:8080]
    #[arg(long, global = true, value_name = "URL", env = "BURSAR_PUBLIC_URL")]
    public_url: Option<String>,
    /// The mail server, such as smtps://user:password@mail.example.edu [default: none, so emails are not
    /// sent]
    #[arg(long, global = true, value_name = "URL", env = "BURSAR_SMTP_URL", hide_env_values = true)]
    smtp_url: Option<String>,
    /// A file that has the mail server's URL
    #[arg(long, global = true, value_name = "FILE", env = "BURSAR_SMTP_URL_FILE")]
    smtp_url_file: Option<PathBuf>,
    /// The address that emails come from [default: bursar@ and the host of the public address]
    #[arg(long, global = true, value_name = "ADDRESS", env = "BURSAR_MAIL_FROM")]
    mail_from: Option<String>,
    /// Fetch the details of publications from Crossref, and give it this email address as your contact [default: none, so Crossref is not asked]
    #[arg(long, global = true, value_name = "ADDRESS", env = "BURSAR_CROSSREF_CONTACT")]
    crossref_contact: Option<String>,
    /// The address of Crossref's API, or of a mirror [default: https://api.crossref.org]
    #[arg(long, global = true, value_name = "URL", env = "BURSAR_CROSSREF_URL", hide = true)]
    crossref_url: Option<String>,
    /// Take a client's address from the X-Forwarded-For header, for the limits on signing in
    #[arg(long, global = true, env = "BURSAR_BEHIND_PROXY")]
    pub behind_proxy: bool,
    /// Write each line of the log as JSON
    #[arg(long, global = true, env = "BURSAR_LOG_JSON")]
    pub log_json: bool,
    /// Each centre's LDAP directory, which only the file can give.
    #[arg(skip)]
    ldap: Vec<DirectorySettings>,
}

#[expect(clippy::disallowed_methods, reason = "the one place that reads the wall clock")]
pub fn wall_clock() -> Clock {
    Arc::new(|| jiff::Timestamp::now().into())
}

/// A variable that is set to nothing counts as not set.
fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn read(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).map_err(|cause| in_file(path, cause))
}

impl Settings {
    /// Adds what the files say, and starts the log.
    pub fn complete(self) -> Result<Self> {
        let file = match &self.settings {
            Some(path) => Self::of_file(path)?,
            None => Self::default(),
        };
        let (own, either) = (
            self.with_secrets(Path::new(""))?,
            |own: Option<String>, other: Option<String>| {
                if given(&own).is_some() { own } else { other }
            },
        );
        let settings = Self {
            database: either(own.database, file.database),
            centre: either(own.centre, file.centre),
            public_url: either(own.public_url, file.public_url),
            smtp_url: either(own.smtp_url, file.smtp_url),
            mail_from: either(own.mail_from, file.mail_from),
            crossref_contact: either(own.crossref_contact, file.crossref_contact),
            crossref_url: either(own.crossref_url, file.crossref_url),
            behind_proxy: own.behind_proxy || file.behind_proxy,
            log_json: own.log_json || file.log_json,
            ldap: file.ldap,
            ..own
        };
        let filter = EnvFilter::try_from_env("BURSAR_LOG").unwrap_or_else(|_| "error,bursar=info".into());
        let log =
            tracing_subscriber::fmt().with_env_filter(filter).with_writer(terminal::stderr).with_ansi(false);
        if settings.log_json { log.json().flatten_event(true).try_init() } else { log.try_init() }
            .map_err(Error::internal)?;
        Ok(settings)
    }

    fn of_file(path: &Path) -> Result<Self> {
        let text = read(path)?;
        // The parser's own report would quote the line, which may hold a password.
        let settings: Self = toml::from_str(&text).map_err(|cause| {
            let line = text[..cause.span().map_or(0, |span| span.start)].split('\n').count();
            in_file(path, format!("line {line}: {}", cause.message()))
        })?;
        settings.with_secrets(path.parent().unwrap_or(path))
    }

    fn with_secrets(mut self, folder: &Path) -> Result<Self> {
        for (url, file) in
            [(&mut self.database, &self.database_url_file), (&mut self.smtp_url, &self.smtp_url_file)]
        {
            if let Some(path) = file.as_ref().filter(|_| given(url).is_none()).map(|file| folder.join(file)) {
                *url = Some(read(&path)?);
                given(url).ok_or_else(|| in_file(&path, "it is empty"))?;
            }
        }
        Ok(self)
    }

    pub async fn open_bank(&self) -> Result<Bank> {
        Bank::open_existing(&self.database_url()?, wall_clock()).await?.on_shared_clock().await
    }

    /// Opens the database or creates it, for the commands that set something up. Other commands take a
    /// missing database for a mistyped address.
    pub async fn open_or_create_bank(&self) -> Result<Bank> {
        Bank::open(&self.database_url()?, wall_clock()).await?.on_shared_clock().await
    }

    fn database_url(&self) -> Result<String> {
        given(&self.database).map_or_else(default_database, |url| Ok(url.to_owned()))
    }

    pub fn names_a_database(&self) -> bool {
        given(&self.database).is_some()
    }

    pub fn named_centre(&self) -> Option<&str> {
        given(&self.centre)
    }

    /// Returns the centre that was named, or else all centres.
    pub async fn centres(&self, bank: &Bank) -> Result<Vec<String>> {
        Ok(match self.named_centre() {
            Some(slug) => vec![slug.to_owned()],
            None => operator::slugs(bank).await?,
        })
    }

    /// Returns the operator as a caller, in the centre that was named or is the only one.
    pub async fn operator(&self, bank: &Bank) -> Result<Caller> {
        match &self.centres(bank).await?[..] {
            [only] => Ok(Caller::new(only, Who::Operator)),
            [] => Err(Error::no_centre_yet()),
            several => Err(Error::invalid(format!("choose a centre with --centre: {}", several.join(", ")))),
        }
    }

    pub fn public_url(&self, listening_on: Option<SocketAddr>) -> Result<PublicUrl> {
        let url = given(&self.public_url).map_or_else(|| local_url(listening_on), str::to_owned);
        url.parse().map_err(|cause| Error::in_field("public_url or BURSAR_PUBLIC_URL", cause))
    }

    pub fn directories(&self) -> Result<Directories> {
        let Some(path) = &self.settings else { return Ok(Directories::default()) };
        Directories::new(&self.ldap, path.parent().unwrap_or(path)).map_err(|cause| in_file(path, cause))
    }

    pub fn crossref(&self) -> Result<Option<Crossref>> {
        let contact = given(&self.crossref_contact)
            .map(str::parse)
            .transpose()
            .map_err(|cause| Error::in_field("crossref_contact", cause))?;
        contact
            .map(|contact| Crossref::new(given(&self.crossref_url).unwrap_or(crossref::USUAL_URL), &contact))
            .transpose()
    }

    pub fn mailer(&self, public_url: &PublicUrl) -> Result<Option<Mailer>> {
        given(&self.smtp_url).map(|url| Mailer::new(url, given(&self.mail_from), public_url)).transpose()
    }
}

/// Returns the address at which a browser on this machine finds the server.
pub fn local_url(listening_on: Option<SocketAddr>) -> String {
    match listening_on {
        Some(address) if address.ip().is_unspecified() => format!("http://localhost:{}", address.port()),
        Some(address) => format!("http://{address}"),
        None => format!("http://{DEFAULT_ADDRESS}"),
    }
}

fn default_database() -> Result<String> {
    let folders = directories::ProjectDirs::from("", "", "bursar");
    let folders =
        folders.ok_or_else(|| Error::invalid("there is no home folder; name a database with --database"))?;
    let folder = folders.data_dir();
    let mut builder = std::fs::DirBuilder::new();
    // Login nodes are shared, and the database is private.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(folder)
        .map_err(|cause| Error::invalid(format!("{}: {cause}", folder.display())))?;
    if is_on_a_network_disk(folder) {
        terminal::remark(format!(
            "warning: {} is on a network disk, where SQLite is not safe; use --database",
            folder.display()
        ));
    }
    Ok(format!("sqlite://{}", folder.join("bursar.db").display()))
}

fn is_on_a_network_disk(folder: &Path) -> bool {
    let mounts = std::fs::read_to_string("/proc/mounts").unwrap_or_default();
    let folder = folder.canonicalize().unwrap_or_default();
    let mounts = mounts.lines().filter_map(|line| {
        let mut words = line.split(' ').skip(1);
        words.next().zip(words.next())
    });
    let innermost =
        mounts.filter(|(point, _)| folder.starts_with(point)).max_by_key(|(point, _)| point.len());
    innermost.is_some_and(|(_, kind)| ["nfs", "nfs4", "lustre", "gpfs", "cifs", "beegfs"].contains(&kind))
}
