//! A centre that bills, where projects move, jobs are refunded, jobs and snapshots come late, and prices, quotas and codes
//! are changed after the fact, while invoices are issued and cancelled and the books are locked.

use std::collections::BTreeMap;

use jiff::ToSpan;
use jiff::civil::{Date, date};
use rand::prelude::*;
use serde_json::{Value, json};

use super::Finding;
use super::bills::{Auditor, Codes, Job, Project, Tariff, quarter_of};
use crate::browser::Browser;
use crate::site::{Site, job, seeds};

const FOUNDED: Date = date(2024, 1, 1);
const DEPARTMENTS: [&str; 2] = ["north", "south"];
const CODES: [Codes; 4] = [&[("A", 100)], &[("A", 33), ("B", 67)], &[("B", 50), ("C", 25), ("D", 25)], &[]];

#[tokio::test]
async fn invoices_less_credit_notes_equal_what_is_billable() {
    for seed in seeds(0..2) {
        let mut world = World::new(seed).await;
        for _ in 0..4 {
            for _ in 0..70 {
                world.step().await;
            }
            assert_eq!(world.audit().await, Ok(()), "seed {seed}");
        }
        assert!(world.issued.len() > 10 && !world.locked.is_empty(), "seed {seed}");
        world.site.assert_verifies().await;
    }
}

#[tokio::test]
async fn the_auditor_finds_planted_faults_in_billing() {
    let faults = [
        ("PUT prices", json!({"price": 0.5, "money": "USD", "from": "2024-01-01"})),
        (
            "PUT filesystems/work/prices",
            json!({"billing": "quota", "free_tb": 0, "tb_month": 9, "from": "2024-01-01"}),
        ),
    ];
    for (call, fault) in faults {
        let mut world = World::new(0).await;
        for _ in 0..70 {
            world.step().await;
        }
        world.admin.must(call, fault).await;
        assert!(world.audit().await.is_err_and(|found| found.contains("should be")), "{call}");
    }
}

struct World {
    site: Site,
    admin: Browser,
    auditor: Auditor,
    random: StdRng,
    today: Date,
    /// These are the answers that must never change, by their paths.
    issued: BTreeMap<String, Value>,
    locked: BTreeMap<String, Value>,
}

fn cents(amount: &Value) -> i64 {
    (amount.as_f64().unwrap_or(0.0) * 100.0).round() as i64
}

impl World {
    async fn new(seed: u64) -> Self {
        let (site, names) = (Site::new("2024-01-01T12:00").await, ["optics", "secret", "third"]);
        let projects = names.map(|name| {
            format!(
                "{{ name = '{name}', pi = 'ada', department = 'north', fund_codes = [{{ code = 'A' }}] }}"
            )
        });
        let quotas = names.map(|name| format!("{{ key = '{name}', project = '{name}', filesystem = 'work', quota = '2 TB', from = {FOUNDED} }}"));
        let card = if seed % 2 == 1 { 3 } else { 0 };
        site.apply(&format!(
            "departments = [{{ name = 'north' }}, {{ name = 'south' }}]\nprojects = [{}]
            recurring = [{{ key = 'free', amount = 500, every = 'quarter', from = {FOUNDED} }}]
            prices = [{{ price = 0.0137, in = 'USD', from = {FOUNDED} }}]
            rates = [{{ cluster = 'main', currency = 'USD', core_hour = 0.0{card} }}]
            filesystems = [{{ name = 'work', billing = 'use', free_tb = 1, tb_month = 8, currency = 'USD' }}]
            storage = [{}]",
            projects.join(", "),
            quotas.join(", ")
        ))
        .await;
        let project = |name| Project {
            name,
            payers: vec![(FOUNDED, "north")],
            codes: vec![(FOUNDED, CODES[0])],
            jobs: Vec::new(),
            snapshots: BTreeMap::new(),
            quotas: BTreeMap::from([(FOUNDED, 2_000)]),
        };
        let tariffs = BTreeMap::from([(FOUNDED, Tariff { is_by_quota: false, free_gb: 1_000, cents: 800 })]);
        let [free, su_per_core_hour, prices] =
            [50_000, 1, 137].map(|first| BTreeMap::from([(FOUNDED, first)]));
        Self {
            admin: site.agent_of("root").await,
            site,
            auditor: Auditor {
                projects: names.map(project).into(),
                free,
                su_per_core_hour,
                prices,
                card,
                tariffs,
            },
            random: StdRng::seed_from_u64(seed),
            today: FOUNDED,
            issued: BTreeMap::new(),
            locked: BTreeMap::new(),
        }
    }

    async fn go_to(&mut self, day: Date) {
        self.today = day;
        self.site.set_clock(&format!("{day}T12:00"));
        self.admin = self.site.agent_of("root").await;
    }

    async fn get(&mut self, path: &str) -> Value {
        let reply = self.admin.get(&format!("/api/v1/{path}")).await;
        reply.assert_says(200, &[]);
        reply.json()
    }

    /// Returns whether it was done. Only a conflict may stop it.
    async fn attempt(&mut self, path: &str, body: Value) -> bool {
        let key = self.random.random::<u64>().to_string();
        let reply = self.admin.clone().with_header("idempotency-key", &key).call(path, &body).await;
        assert!([200, 409].contains(&reply.status), "{path} {body}: {}", reply.body);
        reply.status == 200
    }

    async fn step(&mut self) {
        let ago = *[0, 9, 40, 150].choose(&mut self.random).unwrap();
        let day = (self.today - self.random.random_range(0..=ago).days()).max(FOUNDED);
        let (index, number) = (self.random.random_range(0..3), self.random.random_range(1..400));
        let (name, ended) = (self.auditor.projects[index].name, day.first_of_month() - 1.day());
        match self.random.random_range(0..125) {
            100.. => self.change_storage(index, day, number).await,
            0..38 => {
                let jobs = &mut self.auditor.projects[index].jobs;
                self.site
                    .import(&[job(1_000 * (index + 1) + jobs.len(), "ada", name, &day.to_string(), number)])
                    .await;
                jobs.push(Job { day, core_hours: number, refunded: 0 });
            }
            38..54 => self.go_to(self.today + (number / 20).days()).await,
            54..61 => self.refund(index).await,
            61..66 => {
                let to = [Some(DEPARTMENTS[0]), Some(DEPARTMENTS[1]), None]
                    .choose(&mut self.random)
                    .copied()
                    .unwrap();
                self.admin.must(&format!("PATCH projects/{name}"), json!({"department": to})).await;
                self.auditor.projects[index].payers.push((self.today, to.unwrap_or(name)));
            }
            66..72 => self.change_codes(index, day).await,
            72..76 => {
                self.admin
                    .must(
                        "PUT prices",
                        json!({"price": format!("0.{number:04}"), "money": "USD", "from": day}),
                    )
                    .await;
                self.auditor.prices.insert(day, number);
            }
            76..78 => {
                self.admin
                    .must("PUT rates", json!({"cluster": "main", "core_hour": 1 + number % 3, "from": day}))
                    .await;
                self.auditor.su_per_core_hour.insert(day, 1 + number % 3);
            }
            78..80 => {
                self.admin
                    .must(
                        "POST recurring/free/changes",
                        json!({"amount": 3 * number, "from": quarter_of(day)}),
                    )
                    .await;
                self.auditor.free.insert(quarter_of(day), 300 * number);
            }
            80..94 => {
                _ = self
                    .attempt(
                        "invoices",
                        json!({"period": ended.strftime("%Y-%m").to_string(), "currency": "USD"}),
                    )
                    .await
            }
            _ => {
                let numbers = self.admin.rows("invoices?limit=1000", "invoice").await;
                if let Some(number) = numbers.choose(&mut self.random) {
                    self.attempt(&format!("invoices/{number}/credit-note"), json!({"reason": "Sample"}))
                        .await;
                }
            }
        }
    }

    async fn change_storage(&mut self, index: usize, day: Date, number: i64) {
        let (project, gb) = (&mut self.auditor.projects[index], number * 17);
        match self.random.random_range(0..10) {
            0..6 => {
                let hour = self.random.random_range(3..=12);
                let report = format!("directory,time,used_gb\n{},{day}T{hour:02}:00,{gb}\n", project.name);
                crate::storage::send(&mut self.admin, "work/snapshots", &report).await.assert_says(200, &[]);
                let kept = project.snapshots.entry((day, hour)).or_default();
                *kept = gb.max(*kept);
            }
            6..8 => {
                self.admin
                    .must(
                        &format!("PUT projects/{}/quotas", project.name),
                        json!({"filesystem": "work", "quota": format!("{gb} GB"), "from": day}),
                    )
                    .await;
                project.quotas.insert(day, gb);
            }
            _ => {
                let tariff =
                    Tariff { is_by_quota: number % 2 == 0, free_gb: number % 3 * 1_000, cents: number };
                let billing = if tariff.is_by_quota { "quota" } else { "use" };
                let price = format!("{}.{:02}", number / 100, number % 100);
                self.admin
                    .must(
                        "PUT filesystems/work/prices",
                        json!({"billing": billing, "free_tb": number % 3, "tb_month": price, "from": day}),
                    )
                    .await;
                self.auditor.tariffs.insert(day, tariff);
            }
        }
    }

    async fn refund(&mut self, index: usize) {
        let project = &self.auditor.projects[index];
        let position = self.random.random_range(0..project.jobs.len().max(1));
        let Some(charge) =
            project.jobs.get(position).map(|job| self.auditor.charge(job)).filter(|charge| *charge > 0)
        else {
            return;
        };
        let run = self
            .admin
            .rows(&format!("jobs?job_id={}", 1_000 * (index + 1) + position), "run")
            .await
            .remove(0);
        let amount = self.random.random_range(1..=charge);
        let body = json!({"amount": format!("{}.{:02}", amount / 100, amount % 100), "currency": "SU", "reason": "Sample"});
        self.admin.must(&format!("POST runs/{run}/refunds"), body).await;
        self.auditor.projects[index].jobs[position].refunded += amount;
    }

    async fn change_codes(&mut self, index: usize, from: Date) {
        let (project, codes) = (&mut self.auditor.projects[index], *CODES.choose(&mut self.random).unwrap());
        let text =
            Vec::from_iter(codes.iter().map(|(code, percent)| format!("{code} {percent}%"))).join("\n");
        let (verb, body) = match codes {
            [] => ("DELETE", json!({"through": from - 1.day()})),
            _ => ("PUT", json!({"fund_codes": text, "from": from})),
        };
        self.admin.must(&format!("{verb} projects/{}/fund-codes", project.name), body).await;
        project.codes.push((from, codes));
    }

    /// Lets the month end, issues every draft, and locks the books.
    async fn close_the_month(&mut self) -> Date {
        let last = self.today.last_of_month();
        self.go_to(last + 1.day()).await;
        while let Some(draft) = self.get("draft-invoices").await.get(0).cloned() {
            let before = self.admin.rows("invoices?limit=1000", "invoice").await.len();
            self.admin.must("POST invoices", json!({"period": draft["period"], "currency": "USD"})).await;
            let all = self.get("invoices?limit=1000").await;
            let new = &all.as_array().unwrap()[..all.as_array().unwrap().len() - before];
            assert_eq!(
                (json!(new.len()), new.iter().map(|each| cents(&each["total"])).sum::<i64>()),
                (draft["invoices"].clone(), cents(&draft["total"]))
            );
        }
        self.admin.must("POST locks", json!({"through": last})).await;
        last
    }

    async fn audit(&mut self) -> Finding {
        let last = self.close_the_month().await;
        for (path, answer) in self.issued.clone().into_iter().chain(self.locked.clone()) {
            let now = self.get(&path).await;
            if now != answer {
                return Err(format!("{path} was {answer}, and is now {now}"));
            }
        }
        for name in Vec::from_iter(self.auditor.projects.iter().map(|project| project.name)) {
            for currency in ["SU", "USD"] {
                let path = format!(
                    "statement?account={name}&currency={currency}&from={FOUNDED}&through={last}&limit=1000"
                );
                let answer = self.get(&path).await;
                self.locked.insert(path, answer);
            }
        }
        for number in self.admin.rows("invoices?limit=1000", "invoice").await {
            let path = format!("invoices/{number}?limit=1000");
            let answer = self.get(&path).await;
            self.issued.insert(path, answer);
        }
        let (mut journal, mut page) = (Vec::new(), json!([null]));
        while page != json!([]) {
            page = self.get(&format!("journal?limit=1000&offset={}", journal.len())).await;
            journal.extend(page.as_array().unwrap().clone());
        }
        let [debits, credits] =
            ["debit", "credit"].map(|side| journal.iter().map(|row| cents(&row[side])).sum::<i64>());
        if debits != credits || debits == 0 {
            return Err(format!("the journal has debits of {debits} and credits of {credits}"));
        }
        for month in FOUNDED.series(1.month()).take_while(|month| *month < last) {
            self.compare(month).await?;
        }
        Ok(())
    }

    async fn compare(&mut self, month: Date) -> Finding {
        let name = month.strftime("%Y-%m").to_string();
        let listed = self.get(&format!("charges?month={name}")).await;
        for project in &self.auditor.projects {
            let (due, mut billed) = (self.auditor.bill(project, month), BTreeMap::new());
            let lines = self.issued.values().flat_map(|lines| lines.as_array().unwrap());
            for line in lines.filter(|line| line["account"] == project.name && line["month"] == name) {
                let key =
                    (line["department"].as_str().unwrap(), line["fund_code"].as_str().unwrap_or("null"));
                *billed.entry(key).or_insert(0) += cents(&line["amount"]);
            }
            let own = listed.as_array().unwrap().iter().filter(|row| row["project"] == project.name);
            let totals = [billed.values().sum(), own.map(|row| cents(&row["amount"])).sum::<i64>()];
            let is_near = |key| {
                (*billed.get(key).unwrap_or(&0) as f64 - due.shares.get(key).unwrap_or(&0.0)).abs()
                    <= 1.5 * due.roundings as f64
            };
            if totals != [due.cents; 2] || !billed.keys().chain(due.shares.keys()).all(is_near) {
                return Err(format!(
                    "{} in {name} has {totals:?} and {billed:?}, and should be {due:?}",
                    project.name
                ));
            }
        }
        Ok(())
    }
}
