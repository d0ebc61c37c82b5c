//! One person's mail about all the alerts that are new to them.

use bursar_bank::Centre;
use bursar_bank::books::usage::Spender;
use bursar_bank::directory::accounts::{Account, Holder};
use bursar_bank::workflows::alerts::{
    About, Concern, Crowd, Digest, Directory, Finding, Health, IdleJob, Queuer, Status,
};
use bursar_bank::workflows::outbox::Message;
use bursar_domain::alerts::Kind;
use bursar_domain::forecast::Outlook;
use bursar_domain::pace::Span;
use bursar_domain::{Amount, Currency, Share, Unit, Usage, clock_time, counted, long_day};

use super::layout::{Draft, Gauge};
use super::storage;
use crate::portal::PublicUrl;
use crate::routes::{
    Address, AdminHoldsPath, BillingPath, CapPath, GiveBackPath, JobPath, NewRequestPath, PlannedBurstPath,
    ProjectPath,
};
use crate::ui::phrases::{
    basis, billing_terms, funds_of, moment, month_so_far, pace, percent, run_out_day, verdict,
};

const MAX_LISTED: usize = 3;

struct Writer<'a> {
    centre: &'a Centre,
    public_url: &'a PublicUrl,
    reader: &'a str,
    directory: &'a Directory,
    draft: Draft,
}

pub fn about_alerts(
    centre: &Centre,
    public_url: &PublicUrl,
    Digest { person, concerns, directory }: &Digest<'_>,
) -> Message {
    let account_of = |concern: &Concern<'_>| concern.finding.account.as_ref().map(|account| account.id);
    let is_of_funds = |concern: &Concern<'_>| {
        let Finding { kind, account, .. } = concern.finding;
        !(kind.is_of_own_jobs() || kind.is_of_storage() || account.is_none())
    };
    let mut sections: Vec<&[Concern<'_>]> = concerns
        .chunk_by(|one, next| {
            (account_of(one) == account_of(next) && is_of_funds(one) && is_of_funds(next))
                || storage::are_together(one.finding, next.finding)
        })
        .collect();
    sections.sort_by_key(|section| section[0].finding.kind);
    let more = match sections.len() - 1 {
        0 => String::new(),
        count => format!(", and {}", counted(count.try_into().unwrap_or_default(), "more alert")),
    };
    let draft = Draft::to(centre, person, headline(centre, directory, sections[0][0].finding) + &more);
    let mut writer = Writer { centre, public_url, reader: &person.username, directory, draft };
    sections.into_iter().for_each(|section| writer.section(section));
    let what = if concerns.iter().any(|concern| concern.finding.kind.is_of_storage()) {
        "an allocation or a quota"
    } else {
        "an allocation"
    };
    writer.draft.paragraph(format!("You will get another email about an alert only if it gets much worse, or a week before {what} ends.")).finish()
}

fn headline(centre: &Centre, directory: &Directory, finding: &Finding) -> String {
    if let Some(headline) = storage::headline(centre, finding) {
        return headline;
    }
    let name = finding.account.as_ref().map_or("", |account| &account.name);
    match (&finding.about, finding.health.as_deref()) {
        (About::Cluster(cluster, _), _) => format!("The cluster {cluster} has reported nothing for a day"),
        (About::StuckJobs(1, job_id), _) => format!("Your job {job_id} on {name} cannot start"),
        (About::StuckJobs(count, _), _) => {
            format!("{} of your jobs on {name} cannot start", bursar_domain::grouped(*count))
        }
        (About::IdleJobs(jobs), _) if finding.kind == Kind::IdleGpu => match &jobs[..] {
            [only] => format!("Your job {} left GPUs idle", only.run.job_id),
            _ => format!("{} of your jobs on {name} left GPUs idle", jobs.len()),
        },
        (About::IdleJobs(jobs), _) if jobs.len() == 1 => {
            format!("Your job {} left most of its cores idle", jobs[0].run.job_id)
        }
        (About::IdleJobs(jobs), _) => {
            format!("{} of your jobs on {name} left most of their cores idle", jobs.len())
        }
        (About::Meter(meter), _) => match (finding.kind, meter.limit, meter.gap) {
            (Kind::MonthlyLimit, Some(limit), _) => {
                let share = Share::of(meter.committed().steps(), limit.steps()).unwrap_or_default();
                format!(
                    "{name} has used or reserved {} of its monthly limit of {}",
                    percent(share),
                    limit.in_full(&meter.money)
                )
            }
            (Kind::FundCodes, _, Some(gap)) => {
                format!("The fund codes of {name} end on {}", long_day(centre.calendar.last_day_before(gap)))
            }
            _ => format!("The jobs of {name} are now billed to its fund codes"),
        },
        (About::Ending(pot), _) if pot.allocation.is_unlimited => format!(
            "The unlimited allocation of {name} ends on {}",
            long_day(centre.calendar.last_day(pot.allocation.period))
        ),
        (About::Ending(pot), _) => {
            let (left, last_day) = (
                pot.remaining.readable(&pot.allocation.currency),
                centre.calendar.last_day(pot.allocation.period),
            );
            format!("An allocation of {name} ends on {}, with {left} unused", long_day(last_day))
        }
        (About::Member([week, _]), Some(health)) => {
            let (user, share) = (
                finding.person.as_ref().map_or("", |(_, user)| directory.name_of(user)),
                Share::of(week.steps(), health.standing.granted.steps()),
            );
            format!(
                "In {name}, {user} spent {} of the {} within a week",
                percent(share.unwrap_or_default()),
                funds_of(health)
            )
        }
        (_, Some(health)) if finding.kind == Kind::Pace => pace(health),
        (About::Queue(_), _) => format!("The waiting jobs of {name} could cost more than it has"),
        (_, Some(health)) if finding.kind == Kind::Unused => {
            format!("Much of the {} of {name} may go unused", funds_of(health))
        }
        (_, Some(health)) if finding.kind == Kind::Forecast => {
            match (run_out_day(health, &centre.calendar), health.meter.is_some()) {
                (Some(day), true) => {
                    format!("{name} is likely to be billed from about {day}, when its allocation runs out")
                }
                (Some(day), false) => format!("{name} is likely to run out of funds around {day}"),
                (None, true) => {
                    format!("It is possible that {name} uses up its allocation soon, and is then billed")
                }
                (None, false) => format!("It is possible that {name} runs out of funds soon"),
            }
        }
        _ if finding.kind == Kind::Empty
            && finding.account.as_ref().is_some_and(|account| account.holder == Holder::Department) =>
        {
            format!("{name} has used all of its budget")
        }
        _ if finding.kind == Kind::Empty => format!("{name} has no funds available for new jobs"),
        _ => format!("{name} has under 10% of its funds available"),
    }
}

impl Writer<'_> {
    /// Writes a section: the alerts on one account's funds with the most urgent first, or one alert of
    /// another kind.
    fn section(&mut self, concerns: &[Concern<'_>]) {
        let first = concerns[0].finding;
        self.draft.heading(headline(self.centre, self.directory, first));
        if concerns.iter().any(|concern| concern.is_worse && concern.finding.kind == Kind::Pace) {
            self.draft.paragraph("Spending is much further ahead than when we last wrote to you.");
        }
        if !concerns[0].is_in_charge && matches!(first.kind, Kind::Low | Kind::Empty) {
            self.draft.paragraph(
                "You get this email because one of your jobs has had to wait for this account's funds.",
            );
        }
        // The figures below say all that these three would.
        for other in concerns[1..]
            .iter()
            .filter(|other| !matches!(other.finding.kind, Kind::Pace | Kind::Forecast | Kind::Low))
        {
            self.draft.paragraph(headline(self.centre, self.directory, other.finding) + ".");
        }
        match (&first.about, &first.account) {
            (About::Cluster(_, heard), _) => {
                let text = format!(
                    "The cluster last reported on {}. Jobs that have ended since then are not charged \
                        until it reports them.",
                    moment(*heard, &self.centre.calendar)
                );
                let holds = AdminHoldsPath::new(&self.centre.slug);
                self.draft.paragraph(text).links([("See the reserved funds", self.public_url.to(holds))]);
            }
            (About::StuckJobs(_, job_id), Some(account)) => self.stuck_jobs(account, job_id),
            (About::IdleJobs(jobs), _) if first.kind == Kind::IdleGpu => self.idle_gpus(jobs),
            (About::IdleJobs(jobs), _) => self.idle_jobs(jobs),
            (About::Storage(_) | About::Filesystem(..) | About::Missing(_), _) => {
                storage::section(&mut self.draft, self.centre, self.public_url, self.directory, &concerns[0])
            }
            (_, Some(account)) => self.funds(account, concerns),
            (_, None) => {}
        }
    }

    fn stuck_jobs(&mut self, account: &Account, job_id: &str) {
        let jobs = self.public_url.to(crate::routes::ProjectJobsPath::new(&self.centre.slug, &account.name));
        self.draft
            .paragraph(format!(
                "Waiting will not help. Job {job_id} costs more than {} will ever have for you, or it may no longer use that \
                 account or queue. You can shorten its time limit, move it to another account, cancel it, or ask your PI \
                 for more funds. The job stays in the queue until then.",
                account.name
            ))
            .links([("See why each job is waiting", jobs)]);
    }

    fn idle_jobs(&mut self, jobs: &[IdleJob]) {
        let item = |IdleJob { run: job, .. }: &IdleJob| {
            let busy = percent(
                Share::of(job.cpu_seconds.unwrap_or(0), job.cores * job.elapsed_seconds).unwrap_or_default(),
            );
            (
                format!("Job {}", job.job_id),
                format!("{busy} of {} for {}", counted(job.cores, "core"), clock_time(job.elapsed_seconds)),
            )
        };
        let worst = self.public_url.to(JobPath { centre: self.centre.slug.clone(), id: jobs[0].id.0 });
        self.draft
            .paragraph(
                "A job is charged for all the cores that it reserves. If it cannot use them, asking for \
                    fewer costs less and may start sooner.",
            )
            .list("Cores that were busy", jobs.iter().take(MAX_LISTED).map(item))
            .links([("See the job", worst)]);
    }

    fn idle_gpus(&mut self, jobs: &[IdleJob]) {
        let item = |IdleJob { run, .. }: &IdleJob| {
            let (gpus, time) = (counted(run.gpus, "GPU"), clock_time(run.elapsed_seconds));
            let how_busy = crate::ui::phrases::gpu_use(run).unwrap_or_default().to_lowercase();
            (format!("Job {}", run.job_id), format!("{gpus} for {time}, {how_busy}"))
        };
        let worst = self.public_url.to(JobPath { centre: self.centre.slug.clone(), id: jobs[0].id.0 });
        self.draft
            .paragraph(
                "A job is charged for all the GPUs that it reserves, and nobody else can use them meanwhile. Check that \
                    your program runs on the GPU, and on all of them. If it cannot, ask for fewer.",
            )
            .list("How the GPUs were used", jobs.iter().take(MAX_LISTED).map(item))
            .links([("See the job", worst)]);
    }

    fn funds(&mut self, account: &Account, concerns: &[Concern<'_>]) {
        let mut shown: Vec<&Health> = Vec::new();
        for Concern { finding, .. } in concerns {
            if let (About::Queue(crowd), Some(health)) = (&finding.about, &finding.health) {
                self.crowd(crowd, health);
            }
            match (&finding.about, finding.health.as_deref()) {
                (About::Share(pot, available), _) => {
                    let [available, whole] = [available.or_zero_if_negative(), pot.allocation.amount]
                        .map(|amount| amount.readable(&pot.allocation.currency));
                    self.draft.paragraph(format!(
                        "{available} of {whole} is available. What the group has used \
                            comes back as time passes."
                    ));
                }
                (About::Meter(meter), None) => {
                    let advice = match finding.kind {
Kind::MonthlyLimit => "A job that could take the bill past the limit waits until next month, or until you \
    raise the limit.".into(),
Kind::FundCodes => "After that day, jobs wait when the allocations are used up, unless you enter new codes.".into(),
_ => billing_terms(meter, &self.centre.calendar),
};
                    // The funds' own paragraph has the month's bill.
                    let has_funds = concerns.iter().any(|each| {
                        each.finding.health.as_ref().is_some_and(|health| {
                            health.meter.is_some() && health.forecast.outlook == Outlook::UsedUp
                        })
                    });
                    self.draft.paragraph(if has_funds {
                        advice
                    } else {
                        format!("{} {advice}", month_so_far(meter))
                    });
                }
                (_, Some(health)) if !shown.contains(&health) => {
                    self.standing(health);
                    shown.push(health);
                }
                _ => {}
            }
            if let About::Ending(pot) = &finding.about
                && !pot.allocation.is_unlimited
            {
                self.draft
                    .paragraph(format!("Whatever is unused after that allocation's last day {}.", fate(pot)));
            }
        }
        let currency = shown.first().map_or(Currency::su(), |health| health.standing.currency.clone());
        let spenders = concerns
            .iter()
            .find(|concern| concern.finding.health.is_some())
            .map_or(&[][..], |concern| concern.spenders);
        let links = self.links(account, concerns, spenders);
        self.draft
            .list(
                "Who used the most",
                spent_by(account, spenders, &currency, MAX_LISTED, |username| {
                    self.directory.name_of(username).to_owned()
                }),
            )
            .links(links);
    }

    fn crowd(&mut self, Crowd { jobs, cost, members }: &Crowd, health: &Health) {
        let amount = |amount: Amount| amount.readable(&health.standing.currency);
        let item = |own: &Queuer| {
            (
                self.directory.name_of(&own.username).to_owned(),
                format!("{} in {}", amount(own.cost), counted(own.jobs, "job")),
            )
        };
        let items = Vec::from_iter(members.iter().take(MAX_LISTED).map(item));
        self.draft
            .paragraph(format!(
                "The {} could cost {} at their time limits, and {} is available. Jobs that end early cost less.",
                counted(*jobs, "waiting job"),
                amount(*cost),
                amount(health.spendable)
            ))
            .list("Whose jobs are waiting", items);
    }

    fn standing(&mut self, health: &Health) {
        let (standing, calendar) = (&health.standing, &self.centre.calendar);
        let amount = |amount: Amount| amount.readable(&standing.currency);
        self.draft.paragraph(match (standing.span, health.available) {
            (Span::Month, _) => "This month's use, compared with a third of the quarter's allocation:".into(),
            (_, Some(available))
                if health.status() != Status::NothingAvailable
                    && available.or_zero_if_negative()
                        < standing.remaining.prorated(1, 2).unwrap_or_default() =>
            {
                format!(
                    "Most of what is left is reserved for running jobs, so {} is available. {}",
                    amount(available.or_zero_if_negative()),
                    verdict(health, calendar, standing.at)
                )
            }
            (Span::Quarter, _) => format!(
                "This quarter: {} {}",
                verdict(health, calendar, standing.at),
                basis(health, calendar)
            ),
            _ => format!("{} {}", verdict(health, calendar, standing.at), basis(health, calendar)),
        });
        self.draft.gauges(&[
            Gauge {
                label: "Used",
                share: standing.used,
                note: format!("{} of {}", amount(standing.spent), amount(standing.granted)),
                colour: if health.status().needs_attention() { "#b3261e" } else { "#1c5d96" },
            },
            Gauge {
                label: crate::ui::phrases::elapsed_label(health),
                share: standing.elapsed,
                note: format!("the last day is {}", long_day(calendar.last_day(standing.period))),
                colour: "#8a93a3",
            },
        ]);
    }

    fn links(
        &self,
        account: &Account,
        concerns: &[Concern<'_>],
        spenders: &[Spender],
    ) -> Vec<(String, String)> {
        let (name, mut links) = (account.name.as_str(), Vec::new());
        let (is_in_charge, findings) =
            (concerns[0].is_in_charge, || concerns.iter().map(|concern| concern.finding));
        let is_only_ending = findings().all(|finding| matches!(finding.kind, Kind::Ending | Kind::Unused));
        let spare =
            findings().filter(|finding| is_in_charge && matches!(finding.kind, Kind::Ending | Kind::Unused));
        let spare = spare
            .filter_map(|finding| finding.health.as_deref())
            .find(|health| health.status() == Status::Unused);
        let give_back = spare.and_then(|health| GiveBackPath::suggesting(&self.centre.slug, health));
        links.extend(give_back.map(|page| ("Give some back".into(), page)));
        if is_in_charge && account.holder == Holder::Project && !is_only_ending {
            links.extend(self.cap(account, concerns, spenders));
        }
        if is_in_charge && findings().any(|finding| finding.kind.can_be_planned()) {
            links.push((
                "This is planned: pause these alerts".into(),
                Address::at(PlannedBurstPath::new(&self.centre.slug, name)),
            ));
        }
        let is_billed = findings().any(|finding| {
            matches!(finding.about, About::Meter(_))
                || finding.health.as_ref().is_some_and(|health| health.meter.is_some())
        });
        if is_in_charge && account.is_main() && self.centre.has_prices() && !is_only_ending {
            let label = if is_billed {
                "See the fund codes and the monthly limit"
            } else {
                "Enter fund codes to keep running"
            };
            links.push((label.into(), Address::at(BillingPath::new(&self.centre.slug, name))));
        }
        let renews = findings().all(
            |finding| matches!(&finding.about, About::Ending(pot) if pot.allocation.kind.is_recurring()),
        );
        if is_in_charge && account.holder != Holder::Department && !renews {
            let (label, kind) = if is_only_ending {
                ("Ask for an extension", "extension")
            } else {
                ("Ask for more", "supplement")
            };
            links.push((
                label.into(),
                Address::at(NewRequestPath::new(&self.centre.slug))
                    .with("project", Some(name))
                    .with("kind", Some(kind)),
            ));
        }
        links
            .push(("See the graphs and jobs".into(), Address::at(ProjectPath::new(&self.centre.slug, name))));
        links.into_iter().map(|(label, page)| (label, self.public_url.to(page))).collect()
    }

    /// Returns a link to cap the member who had a burst or queued the most, or else the largest user who is a member. It suggests what they have
    /// spent so far.
    fn cap(
        &self,
        account: &Account,
        concerns: &[Concern<'_>],
        spenders: &[Spender],
    ) -> Option<(String, Address)> {
        let standing = &concerns.iter().find_map(|concern| concern.finding.health.as_deref())?.standing;
        let culprit = concerns.iter().find_map(|concern| match &concern.finding.about {
            About::Queue(crowd) => Some(&crowd.members.first()?.username),
            _ => Some(&concern.finding.person.as_ref()?.1),
        });
        // Someone who has only queued jobs has spent nothing yet.
        let newcomer = culprit.map(|name| Spender {
            username: name.clone(),
            usage: Usage::default(),
            share: Share::default(),
        });
        let spender = spenders
            .iter()
            .chain(&newcomer)
            .filter(|spender| self.directory.is_member(account.id, &spender.username))
            .find(|spender| culprit.is_none_or(|user| *user == spender.username))
            .filter(|spender| spender.username != self.reader)?;
        let page = Address::at(CapPath::new(&self.centre.slug, &account.name))
            .with("member", Some(&spender.username))
            .with("currency", Some(&standing.currency));
        let page = page
            .with(
                "amount",
                Some(spender.usage.charged.to_places(2).ok()?)
                    .filter(|own| *own > Amount::ZERO)
                    .map(Amount::exact),
            )
            .with("per", Some(standing.span));
        Some((format!("Set a cap for {}", self.directory.name_of(&spender.username)), page))
    }
}

fn fate(pot: &bursar_domain::books::Pot) -> &'static str {
    if pot.allocation.kind.parent().is_some() { "expires or returns to its budget" } else { "expires" }
}

/// Lists the largest spenders. Those of a department are accounts, and the others are people, whom `name_of` names.
pub(super) fn spent_by(
    account: &Account,
    spenders: &[Spender],
    currency: &Currency,
    most: usize,
    name_of: impl Fn(&str) -> String,
) -> Vec<(String, String)> {
    let unit = Unit::suiting(spenders.iter().take(most).map(|each| each.usage.charged));
    let item = |Spender { username, usage, share }: &Spender| {
        (
            if account.holder.passes_funds_on() { username.clone() } else { name_of(username) },
            format!(
                "{} in {} ({})",
                unit.format(usage.charged, currency),
                counted(usage.runs, "job"),
                percent(*share)
            ),
        )
    };
    spenders.iter().take(most).map(item).collect()
}
