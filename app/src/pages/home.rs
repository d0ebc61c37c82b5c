//! What needs attention, then my projects.

use axum::response::Redirect;
use axum_extra::routing::TypedPath;
use bursar_bank::alerts::{Health, Status};
use bursar_bank::outbox::{self, State};
use bursar_bank::people::{self, Person};
use bursar_bank::projects::{self, Portfolio, Summary};
use bursar_domain::{Currency, Instant, counted};
use leptos::prelude::*;
use serde::Deserialize;

use super::{MailListPath, ProjectPath};
use crate::address::Address;
use crate::components::{Badge, Empty, pace_bars, tone};
use crate::frame::Page;
use crate::phrases::{percent, verdict};
use crate::problem::Answer;
use crate::table;
use crate::visit::Visit;

const MOST_CONCERNS: usize = 6;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}")]
pub struct HomePath {
    pub centre: String,
}

pub async fn without_slash(visit: Visit) -> Redirect {
    Redirect::to(&HomePath { centre: visit.slug() }.to_string())
}

pub async fn show(_: HomePath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let Portfolio { summaries, table } = projects::portfolio(&read).await?;
    if let Some(file) = table::download(&visit, &visit.centre.slug, &[("projects", Some(&table))])? {
        return Ok(file);
    }
    let (waiting_mail, failed_mail) =
        (outbox::count(&read, State::Waiting).await?, outbox::count(&read, State::Failed).await?);
    let admins = people::admins(&read).await?;
    let now = read.now();

    let mut concerns: Vec<&Health> = summaries
        .iter()
        .flat_map(|summary| &summary.health)
        .filter(|health| health.status() >= Status::Ahead)
        .collect();
    concerns.sort_by_key(|health| std::cmp::Reverse(health.standing.lead()));
    let mut items: Vec<AnyView> =
        concerns.iter().take(MOST_CONCERNS).map(|health| concern(&visit, health, now)).collect();
    if visit.is_admin {
        items.extend(chores(
            &visit,
            &summaries,
            concerns.len().saturating_sub(MOST_CONCERNS),
            waiting_mail,
            failed_mail,
        ));
    }
    let cards: Vec<AnyView> = summaries
        .iter()
        .filter(|summary| summary.role.is_some())
        .map(|summary| card(&visit, summary, now))
        .collect();
    let name = visit.person.as_ref().map_or("", Person::display_name);
    let body = view! {
        <div class="page-heading">
            <p class="eyebrow">{format!("Hello, {name}")}</p>
            <h1>{headline(&summaries, concerns.len())}</h1>
        </div>
        {summaries.is_empty().then(|| nothing_yet(&visit, &admins))}
        {(!items.is_empty()).then(|| view! {
            <section><h2>"Needs attention"</h2><ul class="card attention">{items}</ul></section>
        })}
        {(!cards.is_empty()).then(|| view! { <section><h2>"My projects"</h2><div class="grid">{cards}</div></section> })}
        {(visit.is_admin && !summaries.is_empty()).then(|| view! {
            <section><h2>"The centre"</h2><div class="card">{table::html(&visit, "projects", &table)}</div></section>
        })}
    };
    Ok(Page::new("Home").render(Some(&visit), body.into_any()))
}

fn headline(summaries: &[Summary], concerns: usize) -> String {
    let statuses = || summaries.iter().flat_map(|summary| &summary.health).map(Health::status);
    match concerns {
        0 if summaries.is_empty() => "There are no projects to show yet.".into(),
        0 if statuses().next().is_none() => "No project has an allocation in force.".into(),
        0 if statuses().any(|status| status == Status::RunningOut) => {
            "Spending is on pace so far, but has picked up.".into()
        }
        0 => "Spending is on pace.".into(),
        1 => "One project is spending too fast.".into(),
        count => format!("{count} projects are spending too fast."),
    }
}

fn project_path(visit: &Visit, name: &str) -> String {
    ProjectPath { centre: visit.slug(), name: name.to_owned() }.to_string()
}

fn item(badge: (&'static str, &'static str), text: String, path: String, action: &'static str) -> AnyView {
    view! { <li><Badge tone=badge.0 label=badge.1/><p>{text}</p><a href=path>{action}</a></li> }.into_any()
}

fn concern(visit: &Visit, health: &Health, now: Instant) -> AnyView {
    let (name, standing, status) = (&health.account.name, &health.standing, health.status());
    let text = format!(
        "{name} has used {} in {} of the time. {}",
        percent(standing.used),
        percent(standing.elapsed),
        verdict(health, &visit.centre.calendar, now)
    );
    item((tone(status), status.label()), text, project_path(visit, name), "See who is spending")
}

/// What only an admin can mend.
fn chores(
    visit: &Visit,
    summaries: &[Summary],
    more_concerns: usize,
    waiting_mail: i64,
    failed_mail: i64,
) -> Vec<AnyView> {
    let count = |wanted: fn(&Summary) -> bool| {
        summaries.iter().filter(|summary| wanted(summary)).map(|_| 1).sum::<i64>()
    };
    let to_review = count(|summary| summary.account.needs_review);
    let unfunded = count(|summary| summary.health.is_empty() && summary.this_quarter.runs > 0);
    let home = Address::at(HomePath { centre: visit.slug() });
    let list = |order: &str| format!("{}#projects", home.clone().with("projects_sort", Some(order)));
    let mail = MailListPath { centre: visit.slug() }.to_string();
    let why_waiting = if visit.portal.mailer.is_some() { "" } else { ", as no mail server is set" };
    let chores = [
        (
            more_concerns > 0,
            ("bad", "More"),
            format!("Also spending too fast: {more_concerns} more."),
            list("-used_percent"),
        ),
        (
            unfunded > 0,
            ("caution", "No funds"),
            format!(
                "{} ran jobs this quarter, with no allocation in force now.",
                counted(unfunded, "account")
            ),
            list("left"),
        ),
        (
            to_review > 0,
            ("neutral", "To review"),
            format!("{} came from a log, with no project or PI declared yet.", counted(to_review, "account")),
            list("-status"),
        ),
        (
            failed_mail > 0,
            ("bad", "Mail"),
            format!("The mail server refused {}.", counted(failed_mail, "mail")),
            mail.clone(),
        ),
        (
            waiting_mail > 0,
            ("neutral", "Mail"),
            format!("{} waiting{why_waiting}.", counted(waiting_mail, "mail")),
            mail,
        ),
    ];
    chores
        .into_iter()
        .filter(|chore| chore.0)
        .map(|(_, badge, text, path)| item(badge, text, path, "See the list"))
        .collect()
}

fn card(visit: &Visit, summary: &Summary, now: Instant) -> AnyView {
    let Summary { account, role, health, this_quarter, .. } = summary;
    let calendar = &visit.centre.calendar;
    let funds = health.iter().map(
        |health| view! { <p class="card-verdict">{verdict(health, calendar, now)}</p>{pace_bars(health)} },
    );
    let (tone, label) = health
        .iter()
        .map(Health::status)
        .max()
        .map_or(("neutral", "No funds"), |status| (tone(status), status.label()));
    let activity = match summary.last_run_day {
        _ if this_quarter.runs > 0 => {
            format!(
                "This quarter: {} in {}",
                this_quarter.charged.readable(&Currency::su()),
                counted(this_quarter.runs, "job")
            )
        }
        Some(day) => format!("Last job: {}", bursar_domain::long_day(calendar.day_of(day))),
        None => "No job has run yet".into(),
    };
    view! {
        <article class="card project-card">
            <div class="card-top">
                <span class="meta"><code>{account.name.clone()}</code>{role.map(|role| role.label())}</span>
                <Badge tone label/>
            </div>
            <h3><a href=project_path(visit, &account.name)>{account.title.clone().unwrap_or(account.name.clone())}</a></h3>
            {health.is_empty().then(|| view! { <p class="card-verdict">"No allocation is in force."</p> })}
            {funds.collect_view()}
            <p class="card-foot">{activity}</p>
        </article>
    }
    .into_any()
}

fn nothing_yet(visit: &Visit, admins: &[Person]) -> AnyView {
    if visit.is_admin {
        return view! {
            <Empty heading="Load a scheduler log to begin">
                <p>"Every account in it will appear here, with its graphs."</p>
                <p><code>"bursar import --cluster NAME jobs.sacct"</code></p>
            </Empty>
        }
        .into_any();
    }
    let contacts: Vec<&str> = admins.iter().filter_map(|admin| admin.email.as_deref()).take(3).collect();
    let contacts = if contacts.is_empty() { String::new() } else { format!(" ({})", contacts.join(", ")) };
    view! {
        <Empty heading="You are not on a project">
            <p>{format!("Your projects will appear here once the centre's admins{contacts} have added you to one.")}</p>
        </Empty>
    }
    .into_any()
}
