//! The cards on the home page: one for each of the reader's accounts and committees.

use bursar_bank::directory::accounts::Holder;
use bursar_bank::directory::committees::Committee;
use bursar_bank::reports::projects::Summary;

use bursar_domain::access::Role;
use bursar_domain::admission::caps::Allowance;
use bursar_domain::{Amount, Currency, Instant, counted, long_day};

use crate::portal::visit::Visit;
use crate::routes::CommitteePath;
use crate::ui::components::{Badge, left_bar, pace_bars, tone};
use crate::ui::html::{Html, html};
use crate::ui::phrases::answer;

use super::{limit_of, project_path};

pub(super) fn card(visit: &Visit, summary: &Summary, caps: &[&Allowance], now: Instant) -> Html {
    let Summary { account, role, verdict, this_quarter, .. } = summary;
    let calendar = &visit.centre.calendar;
    let funds = verdict.as_ref().map(|verdict| {
        let bars =
            verdict.health.first().map(pace_bars).or_else(|| Some(left_bar(&verdict.shares.first()?.pot)));
        html! {
            <p class="card-verdict">{answer(verdict, calendar, now)}</p>
            {bars}
        }
    });
    let budget = summary.budgets.first().map(|pot| {
        let amount = |amount: Amount| amount.readable(&pot.allocation.currency);
        html! {
            <p class="card-verdict">
                {format!(
                    "{} of {} is still unallocated.",
                    amount(pot.remaining),
                    amount(pot.allocation.amount),
                )}
            </p>
        }
    });
    let unfunded = match &summary.nearest_allocation {
        Some(next) if next.period.start > now => {
            format!("Its funds begin on {}.", long_day(calendar.day_of(next.period.start)))
        }
        Some(last) => format!("Its funds ended on {}.", long_day(calendar.last_day(last.period))),
        None => "This account has had no allocation yet.".into(),
    };
    let (tone, label) =
        (verdict.as_ref().map_or("neutral", |verdict| tone(verdict.status)), summary.status_label());
    let is_student = summary.counts_own_jobs_only;
    let activity = match summary.last_run_day {
        _ if this_quarter.runs > 0 => {
            format!(
                "{} this quarter: {} in {}",
                if is_student { "Your use" } else { "Use" },
                this_quarter.charged.readable(&Currency::su()),
                counted(this_quarter.runs, "job")
            )
        }
        Some(day) => format!(
            "{}: {}",
            if is_student { "Your last job" } else { "Last job" },
            long_day(calendar.day_of(day))
        ),
        None if account.holder == Holder::Department => "A department runs no jobs of its own".into(),
        None if is_student => "You have not run a job yet".into(),
        None => "No job has run yet".into(),
    };
    let use_of = |cap: &Allowance| {
        let left = cap.room().unwrap_or_default();
        let [charged, left] =
            [cap.charged, left.or_zero_if_negative()].map(|amount| amount.in_full(&cap.currency));
        html! {
            <p class="hint">
                {format!(
                    "Your {} is {}. You have used {charged}, and {left} is left for new jobs.",
                    cap.bound.noun(),
                    limit_of(cap),
                )}
            </p>
        }
    };
    let reserved = (summary.own_reserved > Amount::ZERO).then(|| {
        html! {
            <p class="hint">
                {format!(
                    "{} is reserved for your running jobs and reservations.",
                    summary.own_reserved.in_full(&Currency::su()),
                )}
            </p>
        }
    });
    let high_priority = summary.high_priority.as_ref().map(|(name, available)| {
        html! {
            <p class="hint">
                "The high-priority account " <code>{name.clone()}</code>
                {format!(
                    " has {} available. Use it first, because what is left is not added to next month's.",
                    available.readable(&Currency::su()),
                )}
            </p>
        }
    });
    html! {
        <article class="card project-card">
            <div class="card-top">
                <span class="meta">
                    <code>{account.name.clone()}</code>
                    {role.map(|role| role.label())}
                </span>
                <Badge tone label />
            </div>
            <h3>
                <a href=project_path(
                    visit,
                    &account.name,
                )>{account.title.clone().unwrap_or(account.name.clone())}</a>
            </h3>
            {verdict.is_none().then(|| html! { <p class="card-verdict">{unfunded}</p> })}
            {funds}
            {high_priority}
            {budget}
            {reserved}
            {caps.iter().copied().map(use_of).collect::<Html>()}
            <p class="card-foot">{activity}</p>
        </article>
    }
}

pub(super) fn committee_card(visit: &Visit, committee: &Committee, role: Role) -> Html {
    html! {
        <article class="card project-card">
            <span class="meta">{role.label()}</span>
            <h3>
                <a href=CommitteePath::new(visit.slug(), &committee.name)
                    .to_string()>{committee.title().to_owned()}</a>
            </h3>
            <p>"See its open requests, rounds and funds."</p>
        </article>
    }
}
