//! An installation under test, with a clock that the test moves.

use std::io::Cursor;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bursar::background::{Background, TickSummary};
use bursar_app::ui::table;
use bursar_app::{Portal, PublicUrl};
use bursar_bank::books::runs::RecordCounts;
use bursar_bank::directory::clusters;
use bursar_bank::directory::credentials::{self, Owner, TokenRequest};
use bursar_bank::reports::ledger::BalanceQuery;
use bursar_bank::reports::usage::{By, UsageQuery};
use bursar_bank::store::secrets;
use bursar_bank::tables::table::Table;
use bursar_bank::tables::{Report, Row};
use bursar_bank::upkeep::{centre_file, verify};
use bursar_bank::workflows::delivery::MailSelection;
use bursar_bank::workflows::{imports, sign_in};
use bursar_bank::{Bank, Caller, CredentialKind, ImportState, Read, Result, Who, Write, reports};
use bursar_domain::{Calendar, Instant};
use sea_orm::{ConnectionTrait, Database, DatabaseConnection, DbErr};

use crate::browser::Browser;

pub const CENTRE: &str = r#"
people = [
  { username = "ada", name = "Ada Sample", email = "ada@example.edu" },
  { username = "bo", email = "bo@example.edu" },
  { username = "cy", email = "cy@example.edu" },
  { username = "root" },
]
clusters = [{ name = "main" }]
projects = [{ name = "optics", pi = "ada", members = ["bo"] }, { name = "secret", pi = "cy" }]

[centre]
slug = "example"
name = "Example University"
time_zone = "America/New_York"
admins = ["root"]
"#;

pub const HEADER: &str = "JobID|User|Account|Submit|Start|End|ElapsedRaw|AllocCPUS";

pub fn at(time: &str) -> Instant {
    new_york().parse_instant(time).unwrap()
}

pub fn new_york() -> Calendar {
    Calendar::in_zone("America/New_York").unwrap()
}

/// The histories to live through, unless `BURSAR_SEEDS` names others.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    std::env::var("BURSAR_SEEDS").map_or(usual, |range| {
        let (first, end) = range.split_once("..").unwrap();
        first.parse().unwrap()..end.parse().unwrap()
    })
}

/// A row of [`HEADER`] for a job of one hour that costs `su`.
pub fn job(id: impl std::fmt::Display, user: &str, account: &str, start: &str, su: i64) -> String {
    let start = at(start).unix();
    format!("{id}|{user}|{account}|{start}|{start}|{}|3600|{su}", start + 3600)
}

pub fn grant(key: &str, account: &str, su: i64, from: &str, through: &str) -> String {
    format!(
        "[[allocations]]\nkey = '{key}'\naccount = '{account}'\namount = {su}\nfrom = {from}\nthrough = {through}\n"
    )
}

/// A report as its CSV lines, without the header.
pub fn lines<R: Row>(report: &Report<R>) -> Vec<String> {
    table_lines(&report.table())
}

pub fn table_lines(table: &Table) -> Vec<String> {
    table::csv(table).unwrap().lines().skip(1).map(str::to_owned).collect()
}

pub struct Scratch {
    pub url: String,
    pub folder: tempfile::TempDir,
}

impl Scratch {
    pub async fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = match std::env::var("BURSAR_TEST_POSTGRES_URL") {
            Ok(server) => {
                let name = format!("bursar_test_{}", secrets::random_secret().unwrap());
                let admin = Database::connect(format!("{server}/postgres")).await.unwrap();
                admin.execute_unprepared(&format!("CREATE DATABASE {name}")).await.unwrap();
                format!("{server}/{name}")
            }
            Err(_) => format!("sqlite://{}", folder.path().join("test.db").display()),
        };
        Self { url, folder }
    }

    /// Goes behind Bursar's back.
    pub async fn connect(&self) -> DatabaseConnection {
        Database::connect(&self.url).await.unwrap()
    }

    pub async fn tamper(&self, sql: &str) -> Result<u64, DbErr> {
        Ok(self.connect().await.execute_unprepared(sql).await?.rows_affected())
    }
}

#[derive(Clone)]
pub struct Site {
    pub bank: Bank,
    pub scratch: Arc<Scratch>,
    pub slug: &'static str,
    now: Arc<Mutex<Instant>>,
}

impl Site {
    pub async fn empty(now: &str) -> Self {
        Self::on(Scratch::new().await, "example", now).await
    }

    /// On a database that may have that centre already.
    pub async fn on(scratch: Scratch, slug: &'static str, now: &str) -> Self {
        let now = Arc::new(Mutex::new(at(now)));
        let clock = now.clone();
        let bank = Bank::open(&scratch.url, Arc::new(move || *clock.lock().unwrap())).await.unwrap();
        Self { bank, scratch: Arc::new(scratch), slug, now }
    }

    /// With [`CENTRE`].
    pub async fn new(now: &str) -> Self {
        let site = Self::empty(now).await;
        site.apply_file(CENTRE).await.unwrap();
        site
    }

    /// Another centre in the same database, with the same names in it.
    pub async fn twin(&self, slug: &'static str) -> Self {
        self.apply_file(&CENTRE.replace("\"example\"", &format!("{slug:?}"))).await.unwrap();
        Self { slug, ..self.clone() }
    }

    /// Another server on the same database.
    pub async fn second_server(&self) -> Self {
        let clock = self.now.clone();
        Self {
            bank: Bank::open(&self.scratch.url, Arc::new(move || *clock.lock().unwrap())).await.unwrap(),
            ..self.clone()
        }
    }

    pub async fn refusal(&self, tables: &str) -> String {
        self.apply_file(format!("{tables}\n[centre]\nslug = '{}'", self.slug)).await.unwrap_err().to_string()
    }

    /// The account's rows of `balance`, from the currency on.
    pub async fn balance(&self, account: &str) -> Vec<String> {
        let query = BalanceQuery { account: Some(account.into()), ..Default::default() };
        let rows = lines(&reports::ledger::balances(&self.read().await, &query).await.unwrap());
        rows.iter().map(|row| row.split_once(',').unwrap().1.replace(".00", "")).collect()
    }

    pub async fn statement(&self, account: &str) -> Vec<String> {
        let query = reports::ledger::StatementQuery { account: account.into(), ..Default::default() };
        lines(&reports::ledger::statement(&self.read().await, &query).await.unwrap())
    }

    pub fn set_clock(&self, now: &str) {
        *self.now.lock().unwrap() = at(now);
    }

    pub async fn read(&self) -> Read {
        self.bank.read(&Caller::new(self.slug, Who::Operator)).await.unwrap()
    }

    pub async fn write(&self) -> Write {
        self.bank.write(&Caller::new(self.slug, Who::Operator)).await.unwrap()
    }

    pub async fn apply_file(&self, text: impl AsRef<[u8]>) -> Result<Vec<String>> {
        let write = centre_file::apply(&self.bank, text.as_ref()).await?;
        let changes = write.changes();
        write.commit().await?;
        Ok(changes.iter().map(ToString::to_string).collect())
    }

    pub async fn apply(&self, tables: &str) -> Vec<String> {
        self.apply_file(format!("{tables}\n[centre]\nslug = '{}'", self.slug)).await.unwrap()
    }

    pub async fn import(&self, rows: &[String]) -> RecordCounts {
        self.import_log(&format!("{HEADER}\n{}", rows.join("\n"))).await
    }

    pub async fn import_log(&self, log: &str) -> RecordCounts {
        self.import_as(log, new_york(), false).await
    }

    pub async fn import_as(&self, log: &str, calendar: Calendar, replace: bool) -> RecordCounts {
        struct Strict;
        impl imports::Watcher for Strict {
            fn percent(&self) -> i64 {
                0
            }

            fn warn(&self, warning: &str) {
                panic!("{warning}");
            }
        }
        let request = imports::Request {
            cluster: Some("main".into()),
            time_zone: Some(calendar),
            replace,
            ..Default::default()
        };
        let plan = request.check(&self.read().await).await.unwrap();
        let logs = [Ok(("test".to_owned(), plan.open(Cursor::new(log.to_owned())).unwrap()))];
        let caller = Caller::new(self.slug, Who::Operator);
        let load = imports::Load::begin(&self.bank, &caller, plan, "test", false).await.unwrap();
        let (summary, outcome) = load.run(logs.into_iter(), Arc::new(Strict)).await;
        outcome.map(|()| summary.tally).unwrap()
    }

    /// Each row as "account available".
    pub async fn available(&self, at: Option<&str>) -> Vec<String> {
        let query = BalanceQuery { at: at.map(Into::into), ..Default::default() };
        let rows = lines(&reports::ledger::balances(&self.read().await, &query).await.unwrap());
        rows.iter()
            .map(|row| format!("{} {}", row.split(',').next().unwrap(), row.rsplit(',').next().unwrap()))
            .collect()
    }

    pub async fn usage(&self, by: By) -> Vec<String> {
        lines(
            &reports::usage::report(&self.read().await, &UsageQuery { by, ..Default::default() })
                .await
                .unwrap(),
        )
    }

    pub async fn differences(&self) -> Vec<String> {
        verify::verify(&self.read().await).await.unwrap().differences
    }

    pub async fn assert_verifies(&self) {
        assert_eq!(self.differences().await, [""; 0]);
    }

    pub async fn tick(&self) -> TickSummary {
        let background = Background { bank: self.bank.clone(), public_url: public_url(), mailer: None };
        background.tick(self.slug, MailSelection::AllWaiting).await.unwrap()
    }

    pub async fn wait_for_imports(&self) {
        let is_running = |import: &imports::Import| import.state == ImportState::Running;
        while imports::imports(&self.read().await, None).await.unwrap().iter().any(is_running) {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    }

    /// It believes that it has a mail server.
    pub fn portal(&self) -> Portal {
        Portal::new(self.bank.clone(), public_url(), Some(Arc::default()))
    }

    /// Nobody is signed in.
    pub fn browser(&self) -> Browser {
        Browser::new(bursar::http::router(self.portal()))
    }

    pub async fn link(&self, username: &str) -> String {
        let write = self.write().await;
        let secret = sign_in::create_link(&write, username).await.unwrap();
        write.commit().await.unwrap();
        format!("/{}/sign-in/{secret}", self.slug)
    }

    pub async fn browser_of(&self, username: &str) -> Browser {
        let mut browser = self.browser();
        assert_eq!(browser.post(&self.link(username).await, &[]).await.status, 303);
        browser
    }

    /// A client of the API with the person's token.
    pub async fn client_of(&self, username: &str) -> Browser {
        self.client(Owner::Person(username), CredentialKind::Read).await
    }

    /// With a token that may write.
    pub async fn agent_of(&self, username: &str) -> Browser {
        self.client(Owner::Person(username), CredentialKind::Write).await
    }

    pub async fn scheduler(&self, cluster: &str) -> Browser {
        let cluster = clusters::find(&self.read().await, cluster).await.unwrap();
        self.client(Owner::Cluster(&cluster), CredentialKind::Scheduler).await
    }

    pub async fn client(&self, owner: Owner<'_>, kind: CredentialKind) -> Browser {
        let write = self.write().await;
        let token = credentials::create_token(&write, TokenRequest { owner, kind, label: None, days: None })
            .await
            .unwrap();
        write.commit().await.unwrap();
        self.browser().with_header("authorization", &format!("Bearer {token}"))
    }
}

pub fn public_url() -> PublicUrl {
    "https://bursar.example.edu".parse().unwrap()
}
