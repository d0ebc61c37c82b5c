//! The work that no request asks for: closing entries, lost holds, alerts, reminders, summaries and mail.
//! Each is a task with its own transaction, so one that fails stops no other.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use bursar_app::{PublicUrl, emails};
use bursar_bank::books::{packs, runs, storage};
use bursar_bank::upkeep::operator::{self, Task};
use bursar_bank::upkeep::{alerting, long_changes, mailings};
use bursar_bank::workflows::delivery::MailSelection;
use bursar_bank::workflows::outbox::VisibleAccounts;
use bursar_bank::workflows::outcomes::annual_reviews;
use bursar_bank::workflows::{
    alerts, announcements, billing, brake, projects, pull_backs, requests, reservations, terms_of_use,
};
use bursar_bank::{Bank, Caller, Error, MailState, Result, Who, Write, reports, spawn_on_own_thread};
use futures_util::FutureExt;
use tokio::sync::Notify;

use crate::mail::Mailer;
use crate::mail_sender::MailSender;

const INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Background {
    pub bank: Bank,
    pub public_url: PublicUrl,
    pub mailer: Option<Mailer>,
}

/// What one tick did in a centre.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct TickSummary {
    pub lost_holds: usize,
    pub written: i64,
    pub sent: i64,
    pub waiting: i64,
}

impl Background {
    /// Runs the tasks every minute. Mail is sent separately, after the tasks and when woken, so a slow mail
    /// server delays no task.
    pub async fn run_for_ever(self, wake: Arc<Notify>) {
        let tasks = async {
            let mut minutes = tokio::time::interval(INTERVAL);
            minutes.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
            loop {
                minutes.tick().await;
                for centre in self.centres().await {
                    let (background, slug) = (self.clone(), centre.clone());
                    spawn_on_own_thread(async move {
                        background.run_tasks(&mut TaskRunner::new(&background.bank, &slug)).await
                    })
                    .await
                    .inspect_err(|error| tracing::error!(centre, "{error}"))
                    .ok();
                    wake.notify_one();
                }
            }
        };
        let mail = async {
            let mail_sender = self.mail_sender();
            loop {
                wake.notified().await;
                for centre in self.centres().await {
                    let dispatch = async {
                        let Some(mail_sender) = &mail_sender else { return Ok(()) };
                        mail_sender.dispatch(&centre, MailSelection::Due).await.map(drop)
                    };
                    TaskRunner::new(&self.bank, &centre).run(Task::Mail, dispatch).await;
                }
            }
        };
        tokio::join!(tasks, mail);
    }

    /// Tries every task, and then fails if any did.
    pub async fn tick(&self, centre: &str, selection: MailSelection) -> Result<TickSummary> {
        let mut runner = TaskRunner::new(&self.bank, centre);
        let summary = self.run_tasks(&mut runner).await;
        let deliver = async {
            let Some(mail_sender) = self.mail_sender() else { return Ok(0) };
            mail_sender.deliver(centre, selection).await
        };
        let sent = runner.run(Task::Mail, deliver).await;
        runner.outcome()?;
        let read = self.bank.read(&Caller::new(centre, Who::Bursar)).await?;
        Ok(TickSummary { sent, waiting: reports::outbox::count(&read, MailState::Waiting).await?, ..summary })
    }

    async fn centres(&self) -> Vec<String> {
        operator::slugs(&self.bank).await.inspect_err(|error| tracing::error!("{error}")).unwrap_or_default()
    }

    fn mail_sender(&self) -> Option<MailSender> {
        Some(MailSender::new(self.bank.clone(), self.public_url.clone(), self.mailer.clone()?))
    }

    async fn run_tasks(&self, runner: &mut TaskRunner<'_>) -> TickSummary {
        let caller = &Caller::new(runner.centre, Who::Bursar);
        let close = async {
            // Opening a write posts the closing entries.
            let write = self.bank.write(caller).await?;
            let is_suspended = write.centre().is_suspended;
            commit(write, is_suspended).await
        };
        if runner.run(Task::Closing, close).await {
            return TickSummary::default();
        }
        let is_changing =
            runner.run(Task::LongChanges, long_changes::resume(&self.bank, &caller.centre)).await;
        runner.run(Task::Reservations, self.conclude_reservations(caller)).await;
        let lost_holds = runner.run(Task::LostHolds, self.expire_holds(caller)).await;
        let mut written = runner.run(Task::Reminders, self.remind(caller)).await;
        written += runner.run(Task::ReservationMail, self.notify_of_reservations(caller)).await;
        written += runner.run(Task::Brakes, self.ask_about_brakes(caller)).await;
        written += runner.run(Task::LastDays, self.remind_of_last_days(caller)).await;
        written += runner.run(Task::TermsOfUse, self.ask_about_terms(caller)).await;
        written += runner.run(Task::Announcements, self.announce(caller)).await;
        written += runner.run(Task::AnnualReviews, self.remind_of_reviews(caller)).await;
        runner.run(Task::Statistics, packs::bring_up_to_date(&self.bank, &caller.centre)).await;
        runner.run(Task::Storage, self.summarise_storage(caller)).await;
        // Nobody should be told of figures that are half changed.
        if !is_changing {
            written += runner.run(Task::Alerts, self.update_alerts(caller)).await;
            written += runner.run(Task::PullBacks, self.warn_of_pull_backs(caller)).await;
            written += runner.run(Task::Summaries, self.write_mailings(caller)).await;
            written += runner.run(Task::Drafts, self.announce_drafts(caller)).await;
        }
        TickSummary { lost_holds, written, ..TickSummary::default() }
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
        let lost = runs::expire_holds(&write).await?;
        commit(write, lost).await
    }

    async fn remind(&self, caller: &Caller) -> Result<i64> {
        let write = self.write(caller).await?;
        let written = requests::remind(&write, &|notification| {
            emails::about_requests(write.centre(), &self.public_url, notification)
        })
        .await?;
        commit(write, written).await
    }

    async fn notify_of_reservations(&self, caller: &Caller) -> Result<i64> {
        let write = self.write(caller).await?;
        let written = reservations::notify(&write, |to, about| {
            emails::about_reservation(write.centre(), &self.public_url, to, about)
        })
        .await?;
        commit(write, written).await
    }

    async fn ask_about_brakes(&self, caller: &Caller) -> Result<i64> {
        let write = self.write(caller).await?;
        let written = brake::ask(&write, |to, braked, token| {
            emails::brake_reached(write.centre(), &self.public_url, to, braked, token)
        })
        .await?;
        commit(write, written).await
    }

    async fn remind_of_last_days(&self, caller: &Caller) -> Result<i64> {
        let write = self.write(caller).await?;
        let written = projects::remind(&write, |to, reminder| {
            emails::last_day_is_near(write.centre(), &self.public_url, to, reminder)
        })
        .await?;
        commit(write, written).await
    }

    async fn remind_of_reviews(&self, caller: &Caller) -> Result<i64> {
        let write = self.write(caller).await?;
        let written = annual_reviews::remind(&write, |to, own| {
            emails::review_is_due(write.centre(), &self.public_url, to, own)
        })
        .await?;
        commit(write, written).await
    }

    async fn ask_about_terms(&self, caller: &Caller) -> Result<i64> {
        let write = self.write(caller).await?;
        let written = terms_of_use::ask(&write, |to, pending| {
            emails::terms_to_accept(write.centre(), &self.public_url, to, pending, write.now())
        })
        .await?;
        commit(write, written).await
    }

    async fn announce(&self, caller: &Caller) -> Result<i64> {
        /// Jobs are admitted between the writes.
        const READERS_AT_ONCE: usize = 200;
        let (due, mut written) = (announcements::due(&self.bank.read(caller).await?).await?, 0);
        for own in &due {
            let readers = announcements::readers(&self.bank.read(caller).await?, own).await?;
            for some in readers.chunks(READERS_AT_ONCE).chain([&[][..]]) {
                let write = self.write(caller).await?;
                let count = announcements::send(&write, own, some, some.is_empty(), |to, own| {
                    emails::announcement(write.centre(), to, own)
                })
                .await?;
                written += commit(write, count).await?;
            }
        }
        Ok(written)
    }

    async fn warn_of_pull_backs(&self, caller: &Caller) -> Result<i64> {
        let survey = pull_backs::survey(&self.bank.read(caller).await?).await?;
        let write = self.write(caller).await?;
        let written = pull_backs::notify(&write, &survey, |to, notice| {
            emails::about_pull_backs(write.centre(), &self.public_url, to, notice)
        })
        .await?;
        commit(write, written).await
    }

    async fn summarise_storage(&self, caller: &Caller) -> Result<()> {
        let Some(summary) = storage::summarise(&self.bank.read(caller).await?).await? else { return Ok(()) };
        let write = self.write(caller).await?;
        storage::save_summary(&write, summary).await?;
        write.commit().await
    }

    async fn update_alerts(&self, caller: &Caller) -> Result<i64> {
        // The survey is the long part, and keeps no job waiting.
        let read = self.bank.read(caller).await?;
        let (at, findings) = (read.now(), alerts::survey(&read, read.now()).await?);
        drop(read);
        let write = self.write(caller).await?;
        let written = alerting::evaluate(&write, (at, &findings), |digest| {
            emails::about_alerts(write.centre(), &self.public_url, digest)
        })
        .await?;
        commit(write, written).await
    }

    async fn announce_drafts(&self, caller: &Caller) -> Result<i64> {
        let Some(drafts) = billing::drafts_to_announce(&self.bank.read(caller).await?).await? else {
            return Ok(0);
        };
        let write = self.write(caller).await?;
        let written = billing::announce_drafts(&write, &drafts, &|to, notice| {
            emails::about_billing(write.centre(), &self.public_url, to, notice)
        })
        .await?;
        commit(write, written).await
    }

    /// Writes each summary and saved view that is due. A failure of one does not stop the others.
    async fn write_mailings(&self, caller: &Caller) -> Result<i64> {
        let (all, mut outcomes) = (mailings::due(&self.bank.read(caller).await?).await?, Vec::new());
        for due in all {
            outcomes.push(self.write_mailing(caller, &due).await.map(i64::from));
        }
        outcomes.into_iter().sum()
    }

    async fn write_mailing(&self, caller: &Caller, due: &mailings::Due) -> Result<bool> {
        let own = self.bank.read(&Caller::new(&caller.centre, Who::Person(due.person))).await?;
        let message = emails::mailing(&own, &self.public_url, &due.kind)
            .await?
            .map(|message| (message, VisibleAccounts::of(own.actor())));
        drop(own);
        let write = self.write(caller).await?;
        let is_written = mailings::post(&write, due, message).await?;
        commit(write, is_written).await
    }
}

async fn commit<T>(write: Write, outcome: T) -> Result<T> {
    write.commit().await.map(|()| outcome)
}

/// Runs tasks in one centre, and notes how each went.
pub(crate) struct TaskRunner<'a> {
    bank: &'a Bank,
    centre: &'a str,
    first_failure: Option<(Task, Error)>,
}

impl<'a> TaskRunner<'a> {
    pub(crate) fn new(bank: &'a Bank, centre: &'a str) -> Self {
        Self { bank, centre, first_failure: None }
    }

    /// Runs a task. If it fails or panics, the failure is recorded and the default value is returned.
    pub(crate) async fn run<T: Default>(&mut self, task: Task, work: impl Future<Output = Result<T>>) -> T {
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

    pub(crate) fn outcome(self) -> Result<()> {
        match self.first_failure {
            None => Ok(()),
            Some((_, error @ (Error::Busy | Error::NotFound(_)))) => Err(error),
            Some((task, error)) => {
                Err(Error::internal(format!("{}: {} failed: {error}", self.centre, task.title())))
            }
        }
    }
}
