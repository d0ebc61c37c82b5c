//! The work that no request asks for: closing entries, lost holds, alerts, reminders, summaries and mail.
//! Each is a task with its own transaction, so one that fails stops no other.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use bursar_app::{PublicUrl, letters};
use bursar_bank::operator::{self, Task};
use bursar_bank::outbox::{self, Pick, Sight, State};
use bursar_bank::{
    Bank, Caller, Error, Result, Who, Write, admission, alerts, apart, mailings, requests, reservations,
    stats,
};
use futures_util::FutureExt;
use tokio::sync::Notify;

use crate::courier::Courier;
use crate::mail::Mailer;

const INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Background {
    pub bank: Bank,
    pub public_url: PublicUrl,
    pub mailer: Option<Mailer>,
}

/// What one tick did in a centre.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Ticked {
    pub lost_holds: usize,
    pub written: i64,
    pub sent: i64,
    pub waiting: i64,
}

impl Background {
    /// Reviews every minute. Mail goes by itself, then and when woken, so a slow mail server delays no review.
    pub async fn run_for_ever(self, wake: Arc<Notify>) {
        let reviews = async {
            let mut minutes = tokio::time::interval(INTERVAL);
            minutes.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            loop {
                minutes.tick().await;
                for centre in self.centres().await {
                    let (background, slug) = (self.clone(), centre.clone());
                    apart(async move { background.review(&mut Round::new(&background.bank, &slug)).await })
                        .await
                        .inspect_err(|error| tracing::error!(centre, "{error}"))
                        .ok();
                    wake.notify_one();
                }
            }
        };
        let mail = async {
            let courier = self.courier();
            loop {
                wake.notified().await;
                for centre in self.centres().await {
                    let dispatch = async {
                        let Some(courier) = &courier else { return Ok(()) };
                        courier.dispatch(&centre, Pick::Due).await.map(drop)
                    };
                    Round::new(&self.bank, &centre).run(Task::Mail, dispatch).await;
                }
            }
        };
        tokio::join!(reviews, mail);
    }

    /// Tries every task, and then fails if any did.
    pub async fn tick(&self, centre: &str, pick: Pick) -> Result<Ticked> {
        let mut round = Round::new(&self.bank, centre);
        let ticked = self.review(&mut round).await;
        let deliver = async {
            let Some(courier) = self.courier() else { return Ok(0) };
            courier.deliver(centre, pick).await
        };
        let sent = round.run(Task::Mail, deliver).await;
        round.outcome()?;
        let read = self.bank.read(&Caller::new(centre, Who::Bursar)).await?;
        Ok(Ticked { sent, waiting: outbox::count(&read, State::Waiting).await?, ..ticked })
    }

    async fn centres(&self) -> Vec<String> {
        operator::slugs(&self.bank).await.inspect_err(|error| tracing::error!("{error}")).unwrap_or_default()
    }

    fn courier(&self) -> Option<Courier> {
        Some(Courier::new(self.bank.clone(), self.public_url.clone(), self.mailer.clone()?))
    }

    async fn review(&self, round: &mut Round<'_>) -> Ticked {
        let caller = &Caller::new(round.centre, Who::Bursar);
        let close = async {
            // Opening a write posts the closing entries.
            let write = self.bank.write(caller).await?;
            let is_suspended = write.centre().is_suspended;
            commit(write, is_suspended).await
        };
        if round.run(Task::Closing, close).await {
            return Ticked::default();
        }
        round.run(Task::Reservations, self.conclude_reservations(caller)).await;
        let lost_holds = round.run(Task::LostHolds, self.expire_holds(caller)).await;
        let mut written = round.run(Task::Reminders, self.remind(caller)).await;
        written += round.run(Task::ReservationMail, self.tell_of_reservations(caller)).await;
        round.run(Task::Statistics, stats::pack_all(&self.bank, &caller.centre)).await;
        written += round.run(Task::Alerts, self.review_alerts(caller)).await;
        written += round.run(Task::Summaries, self.post_all(caller)).await;
        Ticked { lost_holds, written, ..Ticked::default() }
    }

    /// A task also runs when closing has failed, which then did not find out whether the centre is suspended.
    async fn write(&self, caller: &Caller) -> Result<Write> {
        let write = self.bank.write(caller).await?;
        if write.centre().is_suspended { Err(Error::Suspended) } else { Ok(write) }
    }

    async fn conclude_reservations(&self, caller: &Caller) -> Result<()> {
        let write = self.write(caller).await?;
        reservations::conclude(&write).await?;
        write.commit().await
    }

    async fn expire_holds(&self, caller: &Caller) -> Result<usize> {
        let write = self.write(caller).await?;
        let lost = admission::expire_holds(&write).await?;
        commit(write, lost).await
    }

    async fn remind(&self, caller: &Caller) -> Result<i64> {
        let write = self.write(caller).await?;
        let written =
            requests::remind(&write, &|news| letters::about_requests(write.centre(), &self.public_url, news))
                .await?;
        commit(write, written).await
    }

    async fn tell_of_reservations(&self, caller: &Caller) -> Result<i64> {
        let write = self.write(caller).await?;
        let written = reservations::tell(&write, |to, about| {
            letters::about_reservation(write.centre(), &self.public_url, to, about)
        })
        .await?;
        commit(write, written).await
    }

    async fn review_alerts(&self, caller: &Caller) -> Result<i64> {
        // The survey is the long part, and keeps no job waiting.
        let read = self.bank.read(caller).await?;
        let (at, findings) = (read.now(), alerts::survey(&read, read.now()).await?);
        drop(read);
        let write = self.write(caller).await?;
        let written = alerts::review(&write, (at, &findings), |digest| {
            letters::about_alerts(write.centre(), &self.public_url, digest)
        })
        .await?;
        commit(write, written).await
    }

    /// One that cannot be written keeps no other from its reader.
    async fn post_all(&self, caller: &Caller) -> Result<i64> {
        let (all, mut outcomes) = (mailings::due(&self.bank.read(caller).await?).await?, Vec::new());
        for due in all {
            outcomes.push(self.post(caller, &due).await.map(i64::from));
        }
        outcomes.into_iter().sum()
    }

    async fn post(&self, caller: &Caller, due: &mailings::Due) -> Result<bool> {
        let own = self.bank.read(&Caller::new(&caller.centre, Who::Person(due.person))).await?;
        let letter = letters::mailing(&own, &self.public_url, &due.what)
            .await?
            .map(|letter| (letter, Sight::of(own.actor())));
        drop(own);
        let write = self.write(caller).await?;
        let is_written = mailings::post(&write, due, letter).await?;
        commit(write, is_written).await
    }
}

async fn commit<T>(write: Write, outcome: T) -> Result<T> {
    write.commit().await.map(|()| outcome)
}

/// Runs tasks in one centre, and notes how each went.
struct Round<'a> {
    bank: &'a Bank,
    centre: &'a str,
    first_failure: Option<(Task, Error)>,
}

impl<'a> Round<'a> {
    fn new(bank: &'a Bank, centre: &'a str) -> Self {
        Self { bank, centre, first_failure: None }
    }

    /// A task that fails or panics gives the default.
    async fn run<T: Default>(&mut self, task: Task, work: impl Future<Output = Result<T>>) -> T {
        let outcome = match AssertUnwindSafe(Box::pin(work)).catch_unwind().await {
            Ok(Err(Error::Suspended)) => return T::default(),
            Ok(outcome) => outcome,
            Err(_) => Err(Error::internal("it ended in a panic, whose message is in the log")),
        };
        let (centre, error) = (self.centre, outcome.as_ref().err().cloned());
        if let Err(cause) = task.note(self.bank, centre, error.as_ref()).await {
            tracing::error!(centre, "the outcome of a task could not be stored: {cause}");
        }
        if let Some(error) = error {
            tracing::error!(centre, "{} failed: {error}", task.title());
            self.first_failure.get_or_insert((task, error));
        }
        outcome.unwrap_or_default()
    }

    fn outcome(self) -> Result<()> {
        match self.first_failure {
            None => Ok(()),
            Some((_, error @ (Error::Busy | Error::NotFound(_)))) => Err(error),
            Some((task, error)) => {
                Err(Error::internal(format!("{}: {} failed: {error}", self.centre, task.title())))
            }
        }
    }
}
