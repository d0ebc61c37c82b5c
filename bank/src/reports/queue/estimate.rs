//! What a job would cost, and whether it would be accepted. An estimate reserves no funds.

use std::collections::BTreeSet;

use bursar_domain::access::{Permission, Target};
use bursar_domain::admission::{Admitter, Answer, Decision};
use bursar_domain::rates::Job;
use bursar_domain::{Amount, Currency, GpuType, Instant, Name, clock_time, counted, quoted};
use bursar_macros::use_case;

use crate::directory::accounts;
use crate::directory::clusters::Cluster;
use crate::reports::rates;
use crate::tables::table::Table;
use crate::workflows::admission;
use crate::workflows::submissions::{Resources, Submission};
use crate::{Error, Read, Result};

pub struct Estimate {
    pub time_limit_seconds: i64,
    /// The cost in every currency for which the cluster has a rate.
    pub cost: Vec<(Currency, Amount)>,
    pub price: Table,
    /// The answer that a check would give now, or a refusal if the job could never run. It is `None` if no user is
    /// named.
    pub answer: Option<Answer>,
    /// This warns that the queue, QOS or GPU type may be misspelt. If there is no answer, it also warns that the job could never
    /// run.
    pub caveat: Option<String>,
}

/// People ask for themselves. Admins and the cluster's scheduler may ask for anyone.
#[use_case]
pub async fn estimate(
    read: &Read,
    cluster: &Cluster,
    user: Option<Name>,
    account: Option<Name>,
    resources: Resources,
    starts_at: Option<Instant>,
) -> Result<Estimate> {
    let own_name = read.person().map(|person| Name::key_of(&person.username));
    let asks_for_anyone = read.actor().may(Permission::Schedule, Target::Cluster(cluster.id));
    if !asks_for_anyone {
        let is_own = own_name.is_some() && user.as_ref().is_none_or(|user| Some(user.key()) == own_name);
        is_own
            .then_some(())
            .ok_or_else(|| Error::in_field("user", "you can ask only about your own jobs"))?;
    }
    let mut admitter = admission::load_admitter(read, cluster, &user.iter().collect::<Vec<_>>()).await?;
    if !asks_for_anyone {
        admitter.narrow_to(&read.scope());
    }
    let time_limit_seconds = admitter.limit_seconds(resources.time_limit_seconds, resources.queue.as_deref());
    let mut job = admitter.placed(resources.job(starts_at.unwrap_or(read.now), time_limit_seconds));
    let answer = match (user, &account) {
        (Some(user), _) => Some(admitter.check(
            &Submission { user, account, resources: resources.clone() }.request(&admitter, read.now),
        )?),
        (None, Some(name)) => {
            let account = accounts::named(read, name.as_str())
                .await?
                .filter(|account| asks_for_anyone || read.scope().contains(account.id));
            job.is_high_priority =
                account.ok_or_else(|| Error::no_such("account", name.as_str()))?.is_high_priority;
            None
        }
        (None, None) => None,
    };
    let payer = answer.as_ref().and_then(|answer| {
        admitter.payers.values().find(|payer| Some(&payer.name) == answer.account.as_ref())
    });
    job.is_high_priority |= payer.is_some_and(|payer| payer.is_high_priority);
    let quotes = admitter.tariff.quotes(&job, read.calendar())?;
    let cost = quotes.iter().map(|quote| (quote.card.currency.clone(), quote.amount)).collect();
    let (answer, caveat) = match (answer, refuse_if_over_limits(&admitter, cluster, &job)) {
        (Some(answer), Some(refusal)) => {
            (Some(Answer { account: answer.account, cost: answer.cost, ..refusal }), caveat(&admitter, &job))
        }
        (None, Some(refusal)) => (None, Some(refusal.reason)),
        (answer, None) => (answer, caveat(&admitter, &job)),
    };
    Ok(Estimate { time_limit_seconds, cost, price: rates::price_table(read, &quotes), answer, caveat })
}

/// Refuses a job that is too large or too long. A check leaves that to the scheduler, which knows its own limits best.
fn refuse_if_over_limits(admitter: &Admitter, cluster: &Cluster, job: &Job<'_>) -> Option<Answer> {
    let cores = cluster.cores_on(admitter.calendar.day_of(job.started_at)).filter(|cores| *cores < job.cores);
    let too_large = cores.map(|cores| {
        format!(
            "This job asks for {}, and {} has only {}.",
            counted(job.cores, "core"),
            cluster.name,
            counted(cores, "core")
        )
    });
    let longest =
        admitter.queue(job.queue).and_then(|queue| queue.max_seconds).filter(|most| *most < job.seconds);
    let too_long = longest.zip(job.queue).map(|(most, queue)| {
        format!(
            "This job's time limit is {}, and the queue {queue} allows at most {}.",
            clock_time(job.seconds),
            clock_time(most)
        )
    });
    let installed = cluster.gpus_on(admitter.calendar.day_of(job.started_at));
    let is_typed = |gpu_type: &Option<&GpuType>| gpu_type.is_some() && installed.of(None) == 0;
    let lacks_type = job.gpu_types.iter().any(|(own, count)| is_typed(&own) && installed.of(own) < count);
    let too_many = (!installed.is_empty() && (lacks_type || installed.total() < job.gpus)).then(|| {
        let asked = job.gpu_types.completed(job.gpus, None).in_words();
        format!("This job asks for {asked}, and {} has only {}.", cluster.name, installed.in_words())
    });
    let reason = too_large
        .into_iter()
        .chain(too_many)
        .chain(too_long)
        .reduce(|first, second| format!("{first} {second}"))?;
    Some(Answer::new(Decision::Refuse, reason))
}

/// A cluster need not declare its queues, so an unknown name is no error.
fn caveat(admitter: &Admitter, job: &Job<'_>) -> Option<String> {
    let factors = || admitter.tariff.cards_at(job.started_at).flat_map(|card| &card.rates.factors);
    let undeclared = job.queue.filter(|queue| !admitter.queues.contains_key(&Name::key_of(queue)));
    let kinds: [(&str, Option<&str>, BTreeSet<&str>); 2] = [
        ("queue", undeclared, factors().filter_map(|factor| factor.queue.as_deref()).collect()),
        ("QOS", job.qos, factors().filter_map(|factor| factor.qos.as_deref()).collect()),
    ];
    let sentences = kinds.into_iter().filter_map(|(kind, typed, priced)| {
        let typed = typed.filter(|_| !priced.is_empty())?;
        priced.iter().all(|name| Name::key_of(name) != Name::key_of(typed)).then(|| {
            let priced = Vec::from_iter(priced).join(", ");
            format!("The {kind} {} has no price of its own; these do: {priced}.", quoted(typed))
        })
    });
    let unpriced = job.gpu_types.types().filter(|name| admitter.tariff.lacks_price_for(name, job.started_at));
    let unpriced = unpriced
        .map(|name| format!("The GPU type {name} has no price of its own, so it costs the general rate."));
    sentences.chain(unpriced).reduce(|first, second| format!("{first} {second}"))
}
