//! A centre at which random things happen, through the API. Whatever is acknowledged is told to the auditor.

use jiff::civil::{Date, date};
use jiff::{Timestamp, ToSpan};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::auditor::{
    Auditor, CREDIT_LIMIT, DAY, Grant, Job, PAIR_CORES, SET_POINT, Source, day_of, midnight,
};
use crate::browser::Browser;
use crate::site::{HEADER, Site};

const FOUNDED: Date = date(2024, 1, 1);
pub const PROJECTS: [&str; 7] = ["plain", "credit", "left", "right", "pair", "pair-hi", "share"];

#[derive(Clone)]
enum Message {
    Hold(Job),
    Settle(Job),
    Log(Job),
}

pub struct World {
    pub site: Site,
    scheduler: Browser,
    pub auditor: Auditor,
    pub random: StdRng,
    /// The true time. The server's clock may be behind it or ahead.
    pub now: i64,
    clock: i64,
    furthest_clock: i64,
    under_way: Vec<Message>,
    next_id: usize,
}

pub fn iso(time: i64) -> String {
    Timestamp::from_second(time).unwrap().to_string()
}

fn su(hundredths: i64) -> String {
    format!("{}.{:02}", hundredths / 100, hundredths % 100)
}

impl World {
    pub async fn new(seed: u64) -> Self {
        let site = Site::new("2024-01-01T09:00").await;
        let projects = ["plain", "credit", "left", "right"]
            .map(|name| format!("{{ name = '{name}', pi = 'ada', department = 'faculty' }}"))
            .join(", ");
        let (set_point, credit) = (su(SET_POINT), su(CREDIT_LIMIT));
        site.apply(&format!(
            "departments = [{{ name = 'faculty' }}]
             projects = [{projects},
               {{ name = 'pair', pi = 'ada', paid = {{ cores = {PAIR_CORES}, from = {FOUNDED} }} }},
               {{ name = 'share', pi = 'ada', recharge = {{ set_point = {set_point}, from = {FOUNDED} }} }}]
             credit_limits = [{{ account = 'credit', amount = {credit} }}]"
        ))
        .await;
        let now = site.bank.now().unix();
        Self {
            scheduler: site.scheduler("main").await,
            site,
            auditor: Auditor { founded: FOUNDED, grants: Vec::new(), deposits: Vec::new(), jobs: Vec::new() },
            random: StdRng::seed_from_u64(seed),
            now,
            clock: now,
            furthest_clock: now,
            under_way: Vec::new(),
            next_id: 0,
        }
    }

    pub async fn step(&mut self) {
        match self.random.random_range(0..100) {
            0..28 => self.start_job(),
            28..68 => self.deliver_one().await,
            68..80 => self.move_clock(),
            80..85 => self.grant().await,
            85..89 => self.pass_on().await,
            89..91 => self.correct_grant().await,
            91..93 => self.deposit().await,
            93..97 => self.refund().await,
            97..99 => self.lengthen_job(),
            _ => _ = self.site.tick().await,
        }
    }

    /// Every message arrives, every job ends, and time catches up with any clock that was ahead.
    pub async fn come_to_rest(&mut self) {
        while let Some(message) = self.under_way.pop() {
            self.deliver(message).await;
        }
        let last_end = self.auditor.jobs.iter().map(|job| job.start + job.seconds).max();
        self.now = self.now.max(last_end.unwrap_or(0)).max(self.furthest_clock) + 1;
        self.set_clock(self.now);
    }

    fn set_clock(&mut self, time: i64) {
        (self.clock, self.furthest_clock) = (time, time.max(self.furthest_clock));
        self.site.set_clock(&iso(time));
    }

    fn move_clock(&mut self) {
        let most = *[3_600, DAY, 9 * DAY, 9 * DAY, 70 * DAY].choose(&mut self.random).unwrap();
        self.now += self.random.random_range(1..most);
        let error =
            if self.random.random_bool(0.3) { self.random.random_range(-2 * DAY..9 * DAY) } else { 0 };
        self.set_clock((self.now + error).max(midnight(FOUNDED)));
    }

    pub fn new_job(&mut self, start: i64) -> Job {
        self.next_id += 1;
        let (account, seconds) =
            (*PROJECTS.choose(&mut self.random).unwrap(), 36 * self.random.random_range(1..2_000));
        Job {
            id: self.next_id,
            account,
            start,
            seconds,
            cores: 1 << self.random.random_range(0..9),
            refunded: 0,
        }
    }

    fn start_job(&mut self) {
        let ago = *[0, 0, 0, 3 * DAY, 120 * DAY].choose(&mut self.random).unwrap();
        let start = self.now - self.random.random_range(0..=ago);
        // Some start in the very second in which a period begins, or in the one before.
        let start = *[start, start, midnight(day_of(start)), midnight(day_of(start).first_of_month()) - 1]
            .choose(&mut self.random)
            .unwrap();
        let job = self.new_job(start);
        // A settlement that is lost is made good by the log.
        let report = if self.random.random_bool(0.75) { Message::Settle } else { Message::Log };
        self.under_way.extend(self.random.random_bool(0.7).then(|| Message::Hold(job.clone())));
        self.under_way.push(report(job));
    }

    fn lengthen_job(&mut self) {
        let longer = self
            .auditor
            .jobs
            .choose(&mut self.random)
            .map(|job| Job { seconds: job.seconds + 720, ..job.clone() });
        self.under_way.extend(longer.map(Message::Log));
    }

    async fn deliver_one(&mut self) {
        if !self.under_way.is_empty() {
            let message = self.under_way.swap_remove(self.random.random_range(0..self.under_way.len()));
            if self.random.random_bool(0.2) {
                self.under_way.push(message.clone());
            }
            self.deliver(message).await;
        }
    }

    fn body(job: &Job) -> Value {
        json!({"job_id": job.id, "user": "ada", "account": job.account, "cores": job.cores,
            "submitted_at": iso(job.start), "started_at": iso(job.start), "time_limit_seconds": job.seconds})
    }

    /// Returns whether it may run.
    pub async fn hold(&mut self, job: &Job) -> bool {
        let reply = self.scheduler.call("jobs/hold", &Self::body(job)).await;
        reply.assert_says(200, &[]);
        reply.json()["decision"] == "run"
    }

    pub fn settle_later(&mut self, job: Job) {
        self.under_way.push(Message::Settle(job));
    }

    async fn deliver(&mut self, message: Message) {
        let job = match message {
            Message::Hold(job) => {
                self.hold(&job).await;
                return;
            }
            Message::Settle(job) => {
                let mut body = Self::body(&job);
                (body["ended_at"], body["elapsed_seconds"]) =
                    (iso(job.start + job.seconds).into(), job.seconds.into());
                self.scheduler.call("jobs/settle", &body).await.assert_says(200, &[]);
                job
            }
            Message::Log(job) => {
                let Job { id, account, start, seconds, cores, .. } = job;
                let row = format!("{id}|ada|{account}|{start}|{start}|{}|{seconds}|{cores}", start + seconds);
                self.site.import_log(&format!("{HEADER}\n{row}\n")).await;
                job
            }
        };
        match self.auditor.jobs.iter_mut().find(|known| known.id == job.id) {
            Some(known) => known.seconds = known.seconds.max(job.seconds),
            None => self.auditor.jobs.push(job),
        }
    }

    /// Returns whether it was accepted.
    async fn declare(&mut self, grant: &Grant) -> bool {
        let Grant { key, account, amount, start, end, source } = grant;
        let part = match *source {
            Source::Centre => String::new(),
            Source::Part { budget, left_at, returns } => format!(
                "parent = '{}'\nmade = {}\nat_end = '{}'",
                self.auditor.grants[budget].key,
                day_of(left_at),
                if returns { "return" } else { "lapse" }
            ),
        };
        let file = format!(
            "centre = {{ slug = 'example' }}\n[[allocations]]\nkey = '{key}'\naccount = '{account}'\namount = {}\nfrom = {}\nthrough = {}\n{part}",
            su(*amount),
            day_of(*start),
            day_of(end - 1)
        );
        let outcome = self.site.apply_file(file).await;
        assert!(
            outcome.as_ref().err().is_none_or(|error| error.to_string().contains("would overdraw")),
            "{outcome:?}"
        );
        outcome.is_ok()
    }

    async fn add(&mut self, account: &'static str, amount: i64, [from, until]: [Date; 2], source: Source) {
        let key = format!("k{:05}", self.auditor.grants.len());
        let grant = Grant { key, account, amount, start: midnight(from), end: midnight(until), source };
        if self.declare(&grant).await {
            self.auditor.grants.push(grant);
        }
    }

    async fn grant(&mut self) {
        let from = day_of(self.now) + self.random.random_range(-90..30).days();
        let until = from + self.random.random_range(1..200).days();
        // Ends that fall together have an order of their own.
        let until = if self.random.random_bool(0.5) { until.last_of_month() + 1.day() } else { until };
        let (account, amount) =
            (*PROJECTS[..2].choose(&mut self.random).unwrap(), self.random.random_range(1..150_000));
        self.add(account, amount, [from, until], Source::Centre).await;
    }

    async fn pass_on(&mut self) {
        let (today, grants) = (day_of(self.now), &self.auditor.grants);
        let year = [today.first_of_year(), today.first_of_year() + 1.year()];
        let Some(budget) =
            grants.iter().position(|grant| grant.account == "faculty" && grant.start == midnight(year[0]))
        else {
            return self.add("faculty", 600_000, year, Source::Centre).await;
        };
        let from = (today + self.random.random_range(-60..30).days()).clamp(year[0], today.last_of_year());
        let until = (from + self.random.random_range(1..150).days()).min(year[1]);
        let source = Source::Part {
            budget,
            left_at: midnight(from.min(today)),
            returns: self.random.random_bool(0.7),
        };
        let (account, amount) =
            (*PROJECTS[2..4].choose(&mut self.random).unwrap(), self.random.random_range(1..120_000));
        self.add(account, amount, [from, until], source).await;
    }

    async fn correct_grant(&mut self) {
        let index = self.random.random_range(0..self.auditor.grants.len().max(1));
        if let Some(grant) = self.auditor.grants.get(index).filter(|grant| grant.account != "faculty") {
            let corrected =
                Grant { amount: grant.amount + self.random.random_range(1..30_000), ..grant.clone() };
            if self.declare(&corrected).await {
                self.auditor.grants[index] = corrected;
            }
        }
    }

    /// To the one account whose grants are never made for the past, as a deposit stays with the allocation that got it.
    async fn deposit(&mut self) {
        let is_in_force =
            |grant: &Grant| grant.account == "faculty" && (grant.start..grant.end).contains(&self.now);
        if self.clock == self.now
            && self.furthest_clock == self.now
            && self.auditor.grants.iter().any(is_in_force)
        {
            let amount = self.random.random_range(1..50_000);
            self.send_twice("accounts/faculty/deposits", json!({"amount": su(amount), "reason": "Sample"}))
                .await;
            self.auditor.deposits.push((self.now, "faculty", amount));
        }
    }

    async fn refund(&mut self) {
        let index = self.random.random_range(0..self.auditor.jobs.len().max(1));
        if let Some(job) = self.auditor.jobs.get(index).filter(|job| job.charge() > 0).cloned() {
            let run = self
                .site
                .client_of("root")
                .await
                .rows(&format!("jobs?job_id={}", job.id), "run")
                .await
                .remove(0);
            let amount = self.random.random_range(1..=job.charge());
            self.send_twice(
                &format!("runs/{run}/refunds"),
                json!({"amount": su(amount), "reason": "Sample"}),
            )
            .await;
            self.auditor.jobs[index].refunded += amount;
        }
    }

    async fn send_twice(&mut self, path: &str, body: Value) {
        let key = self.random.random::<u64>().to_string();
        let mut admin = self.site.agent_of("root").await.with_header("idempotency-key", &key);
        for _ in 0..2 {
            admin.call(path, &body).await.assert_says(200, &[]);
        }
    }
}
