//! Will we run out, and who is spending?

use axum_extra::routing::TypedPath;
use bursar_bank::alerts::Health;
use bursar_bank::projects::{self, Member, Overview};
use bursar_bank::usage::Spender;
use bursar_domain::access::Role;
use bursar_domain::{Currency, Instant, counted, long_day};
use leptos::prelude::*;
use serde::Deserialize;

use super::{Project, Tab, quarter};
use crate::components::{Badge, Bar, Empty, pace_bars, tone};
use crate::phrases::{self, basis, percent, verdict};
use crate::problem::Answer;
use crate::visit::Visit;
use crate::{figures, table};

const MOST_SPENDERS: usize = 3;

#[derive(TypedPath, Deserialize)]
#[typed_path("/{centre}/projects/{name}")]
pub struct ProjectPath {
    pub centre: String,
    pub name: String,
}

pub async fn show(path: ProjectPath, visit: Visit) -> Answer {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let overview = projects::overview(&read, &project.account, project.chosen_quarter()?).await?;
    let tables = [
        ("burn-down", overview.burn_down.as_ref()),
        ("members", Some(&overview.by_member)),
        ("quarter", Some(&overview.summary.table)),
    ];
    if let Some(file) = table::download(&visit, &project.account.name, &tables)? {
        return Ok(file);
    }
    let answer = match &overview.health {
        Some(health) => funded(&project, health, read.now()),
        None => unfunded(&project, &overview),
    };
    let body = view! {
        <div class="answer">{answer}{spenders(&project, &overview)}</div>
        <div class="charts">{burn_down(&visit, &overview, read.now())}{by_member(&visit, &overview)}</div>
        {quarter::summary(&visit, &overview.summary)}
        {people(&project.members)}
    };
    let picker = project.quarter_picker(overview.summary.quarter, &overview.quarters);
    Ok(project.render(Tab::Overview, Some(picker), body.into_any()))
}

fn days_of(visit: &Visit, period: bursar_domain::Period) -> Option<(jiff::civil::Date, jiff::civil::Date)> {
    Some((visit.centre.calendar.day_of(period.start), visit.centre.calendar.last_day(period)))
}

fn funded(project: &Project<'_>, health: &Health, now: Instant) -> AnyView {
    let (visit, standing) = (project.visit, &health.standing);
    let calendar = &visit.centre.calendar;
    let is_today = standing.at == now;
    let (tone, label) =
        if is_today { (tone(health.status()), health.status().label()) } else { ("neutral", "Looking back") };
    let amount = |amount: bursar_domain::Amount| amount.readable(&standing.currency);
    let jobs =
        table::jobs_address(visit, &project.account.name, None, days_of(visit, health.period_so_far()));
    view! {
        <section class=format!("card verdict {tone}")>
            <div class="card-top"><Badge tone label/><span class="meta">{phrases::days(standing.period, calendar)}</span></div>
            <h2>{verdict(health, calendar, now)}</h2>
            {is_today.then(|| view! { <p class="hint">{basis(health)}</p> })}
            {pace_bars(health)}
            <dl class="figures">
                <div><dt>"Granted"</dt><dd><a href=project.address(Tab::Funding).to_string()>{amount(standing.granted)}</a></dd></div>
                <div><dt>"Used"</dt><dd><a href=jobs>{amount(standing.spent)}</a></dd></div>
                <div><dt>"Left"</dt><dd>{amount(standing.remaining)}</dd></div>
            </dl>
        </section>
    }
    .into_any()
}

fn unfunded(project: &Project<'_>, overview: &Overview) -> AnyView {
    let (calendar, summary) = (&project.visit.centre.calendar, &overview.summary);
    let used = summary.used.charged.readable(&Currency::su());
    let headline = match summary.used.runs {
        0 => "No allocation, and no jobs.".into(),
        runs => format!("Used {used} in {}, with no allocation.", counted(runs, "job")),
    };
    let advice = match &overview.next_allocation {
        Some(next) => {
            format!("A grant of {} begins on {}.", next.amount.readable(&next.currency), long_day(calendar.day_of(next.period.start)))
        }
        None => "Once the centre's admins grant it time, this shows whether the funds will last. A grant also takes \
                 over the jobs that ran on its days."
            .into(),
    };
    view! {
        <section class="card verdict neutral">
            <div class="card-top"><Badge tone="neutral" label="No funds"/><span class="meta">{summary.quarter.label()}</span></div>
            <h2>{headline}</h2>
            <p class="hint">{advice}</p>
            {project.grant_button()}
        </section>
    }
    .into_any()
}

fn spenders(project: &Project<'_>, overview: &Overview) -> AnyView {
    let visit = project.visit;
    let item = |spender: &Spender| {
        let Spender { username, usage, share } = spender;
        let jobs = table::jobs_address(
            visit,
            &project.account.name,
            Some(username),
            days_of(visit, overview.period),
        );
        let member = project.members.iter().find(|member| member.username == *username);
        view! {
            <li>
                <p><a href=jobs>{member.map_or(username.as_str(), Member::display_name).to_owned()}</a><b>{percent(*share)}</b></p>
                <Bar share=*share class="plain"/>
                <span class="hint">
                    {format!("{username} · {} in {}", usage.charged.readable(&Currency::su()), counted(usage.runs, "job"))}
                </span>
            </li>
        }
    };
    let list = if overview.spenders.is_empty() {
        view! { <Empty heading="Nobody yet"><p>"The largest users appear here when jobs have run."</p></Empty> }.into_any()
    } else {
        view! { <ol class="spenders">{overview.spenders.iter().take(MOST_SPENDERS).map(item).collect_view()}</ol> }.into_any()
    };
    view! { <section class="card"><h2>"Who spends most"</h2>{list}</section> }.into_any()
}

fn burn_down(visit: &Visit, overview: &Overview, now: Instant) -> Option<AnyView> {
    let (health, table) = overview.health.as_ref().zip(overview.burn_down.as_ref())?;
    let description =
        format!("A line chart of what is left each day. {}", verdict(health, &visit.centre.calendar, now));
    let view = view! {
        <section class="card">
            <h2>"What is left"</h2>
            <p class="hint">"Below the dashed line, funds go faster than time."</p>
            {figures::figure(visit, "burn-down", &figures::burn_down(table), description, table)}
        </section>
    };
    Some(view.into_any())
}

fn by_member(visit: &Visit, overview: &Overview) -> Option<AnyView> {
    let (largest, table) = (overview.spenders.first()?, &overview.by_member);
    let finding = format!("{} spent {} of it.", largest.username, percent(largest.share));
    let description = format!("A bar chart of each member's use by month. {finding}");
    let view = view! {
        <section class="card">
            <h2>"Use by member"</h2>
            <p class="hint">{format!("{}. {finding}", phrases::days(overview.period, &visit.centre.calendar))}</p>
            {figures::figure(visit, "members", &figures::stacked_bars(table), description, table)}
        </section>
    };
    Some(view.into_any())
}

fn people(members: &[Member]) -> Option<AnyView> {
    let person = |member: &Member| {
        let role = (member.role != Role::Member).then(|| format!(" · {}", member.role.label()));
        let details = format!("{}{}", member.username, role.unwrap_or_default());
        view! { <li>{member.display_name().to_owned()}<span class="hint">{details}</span></li> }
    };
    let view = view! { <section class="card"><h2>"People"</h2><ul class="people">{members.iter().map(person).collect_view()}</ul></section> };
    (!members.is_empty()).then(|| view.into_any())
}
