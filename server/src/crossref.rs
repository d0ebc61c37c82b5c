//! Fetching the details of publications from Crossref, where the operator allows it. Only DOIs are sent.

use std::time::Duration;

use bursar_app::doi_in_path;
use bursar_bank::upkeep::operator::{self, Task};
use bursar_bank::workflows::outcomes::look_ups::{self, Reply};
use bursar_bank::workflows::outcomes::markup::without_html;
use bursar_bank::{Bank, Caller, Error, Result, Who};
use bursar_domain::Email;
use bursar_domain::outcomes::{Doi, Paper, line};

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{StatusCode, Url};
use serde_json::Value;

use crate::background::TaskRunner;

pub const USUAL_URL: &str = "https://api.crossref.org";
const TIMEOUT: Duration = Duration::from_secs(10);
const LOOK_EVERY: Duration = Duration::from_secs(3);
/// After a failure, nothing is asked for this long, and its DOI waits ten times as long, so that it cannot hold up the others.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(3_600);
/// This is the pause between two calls if a reply states no limit.
const USUAL_PAUSE: Duration = Duration::from_millis(200);
/// A paper with thousands of authors has a record of a few megabytes.
const MAX_REPLY_BYTES: usize = 32 << 20;
/// One centre's long list does not keep another's waiting for more than this many calls.
const DOIS_AT_ONCE: u64 = 25;

pub struct Crossref {
    client: reqwest::Client,
    url: Url,
    /// Crossref is not to be asked before this.
    quiet_until: tokio::time::Instant,
}

impl Crossref {
    /// Crossref asks for an address at which it can reach whoever calls it.
    pub fn new(url: &str, contact: &Email) -> Result<Self> {
        let url = url.parse::<Url>().ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url =
            url.ok_or_else(|| Error::in_field("crossref_url", format!("give an address like {USUAL_URL}")))?;
        let agent = format!("Bursar/{} (mailto:{contact})", env!("CARGO_PKG_VERSION"));
        // A DOI that has become an alias is answered with a redirection, which must stay with Crossref.
        let origin = url.origin();
        let redirects = reqwest::redirect::Policy::custom(move |to| {
            if to.url().origin() == origin && to.previous().len() < 4 { to.follow() } else { to.stop() }
        });
        let client = reqwest::Client::builder()
            .user_agent(agent)
            .timeout(TIMEOUT)
            .redirect(redirects)
            .build()
            .map_err(Error::internal)?;
        Ok(Self { client, url, quiet_until: tokio::time::Instant::now() })
    }

    pub async fn run_for_ever(mut self, bank: Bank) {
        loop {
            for centre in operator::slugs(&bank).await.unwrap_or_default() {
                tokio::time::sleep_until(self.quiet_until).await;
                self.look_up_some(&bank, &centre).await;
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// Fetches the details of some of a centre's DOIs, one at a time. A failure is shown to the operator like that of any
    /// task, but only once something has been tried. Returns whether more may be due.
    pub async fn look_up_some(&mut self, bank: &Bank, centre: &str) -> bool {
        let caller = Caller::new(centre, Who::Bursar);
        let due = async {
            let read = bank.read(&caller).await?;
            look_ups::due(&read, if read.centre().is_suspended { 0 } else { DOIS_AT_ONCE }).await
        };
        // A database that cannot be read is reported by every other task.
        let due = due.await.unwrap_or_default();
        let fetch = async {
            for doi in &due {
                tokio::time::sleep_until(self.quiet_until).await;
                let (reply, failure) = match self.ask(doi).await {
                    Ok(reply) => (reply, None),
                    Err(cause) => {
                        self.pause(PAUSE_AFTER_FAILURE);
                        (Reply::AskAgainIn { seconds: seconds(PAUSE_AFTER_FAILURE * 10) }, Some(cause))
                    }
                };
                let write = bank.write(&caller).await?;
                look_ups::note(&write, doi, &reply).await?;
                write.commit().await?;
                if matches!(reply, Reply::AskAgainIn { .. }) {
                    return failure.map_or(Ok(false), Err);
                }
            }
            Ok(true)
        };
        !due.is_empty() && TaskRunner::new(bank, centre).run(Task::Crossref, fetch).await
    }

    /// Whether Crossref has asked for a pause, or has failed, so that a command should not wait for it.
    pub fn is_resting(&self) -> bool {
        self.quiet_until > tokio::time::Instant::now() + TIMEOUT
    }

    fn pause(&mut self, length: Duration) {
        self.quiet_until = tokio::time::Instant::now() + length.min(LONGEST_PAUSE);
    }

    async fn ask(&mut self, doi: &Doi) -> Result<Reply> {
        let failed = |cause: reqwest::Error| {
            Error::internal(if cause.is_timeout() {
                format!("Crossref did not answer within {} seconds", TIMEOUT.as_secs())
            } else {
                format!("Crossref cannot be reached: {}", cause.without_url())
            })
        };
        let address =
            format!("{}/works/{}", self.url.as_str().trim_end_matches('/'), doi_in_path(doi.as_str()));
        let mut response = self.client.get(address).send().await.map_err(failed)?;
        self.pause(stated_pause(response.headers()).unwrap_or(USUAL_PAUSE));
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST => return Ok(Reply::Unknown),
            StatusCode::TOO_MANY_REQUESTS => {
                let wait = number(response.headers(), RETRY_AFTER.as_str())
                    .map_or(PAUSE_AFTER_FAILURE, |own| Duration::from_secs(own.into()))
                    .min(LONGEST_PAUSE);
                self.pause(wait);
                return Ok(Reply::AskAgainIn { seconds: seconds(wait) });
            }
            status => return Err(Error::internal(format!("Crossref answered {status}"))),
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            body.extend(chunk);
            if body.len() > MAX_REPLY_BYTES {
                return Ok(Reply::Unknown);
            }
        }
        let record = serde_json::from_slice::<Value>(&body).ok().filter(|own| own["message"].is_object());
        record
            .map(|own| Reply::Found(paper(&own["message"])))
            .ok_or_else(|| Error::internal("Crossref's answer is not a record of a work"))
    }
}

fn seconds(length: Duration) -> i64 {
    length.as_secs().try_into().unwrap_or(i64::MAX)
}

fn number(headers: &HeaderMap, name: &str) -> Option<u32> {
    headers.get(name)?.to_str().ok()?.trim_end_matches('s').parse().ok()
}

/// Each reply says how many calls are allowed in how many seconds.
fn stated_pause(headers: &HeaderMap) -> Option<Duration> {
    Duration::from_secs(number(headers, "x-rate-limit-interval")?.into())
        .checked_div(number(headers, "x-rate-limit-limit")?)
}

fn paper(work: &Value) -> Paper {
    let name = |author: &Value| {
        Vec::from_iter(["given", "family", "name"].into_iter().filter_map(|part| author[part].as_str()))
            .join(" ")
    };
    let year = ["issued", "published", "created"]
        .into_iter()
        .find_map(|date| work[date]["date-parts"][0][0].as_i64());
    let title = [&work["title"][0], &work["subtitle"][0]].into_iter().filter_map(|own| plain(own.as_str()?));
    Paper {
        doi: None,
        title: title.reduce(|main, sub| format!("{main}: {sub}")).and_then(|own| line(&own).ok()?),
        authors: Paper::authors_of(work["author"].as_array().into_iter().flatten().map(name))
            .and_then(|own| plain(&own)),
        journal: [&work["container-title"][0], &work["institution"][0]["name"], &work["publisher"]]
            .into_iter()
            .find_map(|own| plain(own.as_str()?)),
        year: year.filter(|own| Paper::YEARS.contains(own)),
    }
}

fn plain(text: &str) -> Option<String> {
    line(&without_html(text)).ok()?
}
