//! A project's overview: whether its funds will last, and who is spending them.

use bursar_bank::books::usage::Spender;
use bursar_bank::directory::accounts::Holder;
use bursar_bank::directory::projects::Member;
use bursar_bank::reports;
use bursar_bank::reports::projects::Overview;
use bursar_bank::workflows::alerts::{Health, Status, Verdict};
use bursar_bank::workflows::pull_backs;
use bursar_domain::forecast::Outlook;
use bursar_domain::pace::Span;
use bursar_domain::{Currency, Instant, Unit, counted, long_day};

use super::{Project, Tab, quarter, terms};
use crate::portal::visit::Visit;
use crate::routes::{GiveBackPath, ProjectPath};
use crate::ui::components::{Badge, Bar, Empty, left_bar, pace_bars, tone};
use crate::ui::error_page::PageResult;
use crate::ui::html::{Html, html};
use crate::ui::phrases::{self, basis, crowding, funds_of, percent, verdict};
use crate::ui::{charts, table};

const MAX_SPENDERS: usize = 3;

pub(crate) async fn show(path: ProjectPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let project = Project::find(&visit, &read, &path.name).await?;
    let mut overview =
        reports::projects::overview(&read, &project.accounts, project.chosen_quarter()?).await?;
    let tables = [
        ("burn-down", overview.burn_down.as_ref()),
        ("members", Some(&overview.by_member)),
        ("quarter", Some(&overview.summary.table)),
    ];
    if let Some(file) = table::download(&visit, &project.account.name, &tables)? {
        return Ok(file);
    }
    reports::names::fill_in(&read, &mut overview.by_member).await?;
    reports::names::fill_in(&read, &mut overview.summary.table).await?;
    let is_this_quarter = overview.summary.quarter == read.calendar().quarter_of(read.now());
    let explanations = if is_this_quarter { project.explanations(&read).await? } else { Vec::new() };
    let has_holds = explanations
        .iter()
        .flat_map(|each| &each.funds)
        .any(|(.., funds)| funds.held > bursar_domain::Amount::ZERO);
    let answer = match (&overview.health, &overview.verdict) {
        (Some(health), _) => funded(&project, health, &overview, has_holds, read.now()),
        (None, Some(verdict)) => without_pace(&project, verdict, read.now()),
        (None, None) => unpaced(&project, &overview, read.now()),
    };
    let mut warnings = super::storage::warnings(&visit, &read, vec![project.account.id]).await?;
    for own in pull_backs::of_account(&read, &project.account).await?.iter().filter(|own| own.is_at_risk()) {
        warnings.push(crate::pages::home::pull_back_warning(&visit, own, project.may_manage));
    }
    let body = html! {
        {(!warnings.is_empty()).then(|| html! { <ul class="card attention">{warnings}</ul> })}
        <div class="answer">{answer}{spenders(&project, &overview)}</div>
        <div class="charts">
            {burn_down(&visit, &overview, read.now())}
            {by_member(&visit, &overview).filter(|_| !project.is_student)}
        </div>
        {quarter::summary(&visit, &overview.summary)}
        {terms::cards(&visit, &explanations, read.now())}
    };
    let picker = project.quarter_picker(overview.summary.quarter, &overview.quarters);
    Ok(project.render(
        Tab::Overview,
        Some(html! { <div class="actions">{project.ask_button(&read)}{picker}</div> }),
        body,
    ))
}

fn days_of(visit: &Visit, period: bursar_domain::Period) -> Option<(jiff::civil::Date, jiff::civil::Date)> {
    Some((visit.centre.calendar.day_of(period.start), visit.centre.calendar.last_day(period)))
}

fn funded(
    project: &Project<'_>,
    health: &Health,
    overview: &Overview,
    has_holds: bool,
    now: Instant,
) -> Html {
    let (visit, standing) = (project.visit, &health.standing);
    let calendar = &visit.centre.calendar;
    let (is_today, others) = (overview.verdict.is_some(), &overview.other_health);
    let (tone, label, headline, shares) = match &overview.verdict {
        Some(whole) => (
            tone(whole.status),
            whole.status.label(),
            phrases::answer(whole, calendar, now),
            &whole.shares[..],
        ),
        None => ("neutral", "Past quarter", verdict(health, calendar, now), &[][..]),
    };
    let unit = Unit::suiting([standing.granted, standing.spent, standing.remaining]);
    let amount = |amount: bursar_domain::Amount| unit.format(amount, &standing.currency);
    let jobs =
        table::jobs_address(visit, &project.account.name, None, days_of(visit, health.period_so_far()));
    let other = |other: &Health| {
        let finding = match other.status() {
            Status::OnOtherFunds => ": used up".into(),
            status if status.needs_attention() => format!(": {}", status.label().to_lowercase()),
            _ => String::new(),
        };
        html! {
            <div class="aside">
                <p class="hint">{format!("{}'s {}{finding}", other.account.name, funds_of(other))}</p>
                {pace_bars(other)}
            </div>
        }
    };
    let planned = match health.planned_until {
        Some(end) if is_today => Some(html! {
            <p class="hint">
                {format!(
                    "Alerts about fast spending are paused until the end of {}.",
                    long_day(calendar.last_day_before(end)),
                )}
            </p>
        }),
        None if is_today
            && project.may_tune
            && [health].into_iter().chain(others).any(|each| {
                matches!(each.status(), Status::Ahead | Status::RunningOut | Status::MayRunOut)
            }) =>
        {
            Some(html! {
                <p class="actions">
                    <a
                        class="button quiet"
                        href=project.action_address(&crate::actions::alerts::PLANNED).to_string()
                    >
                        "This is planned: pause these alerts"
                    </a>
                </p>
            })
        }
        _ => None,
    };
    let carried = standing.remaining.plus(standing.spent).and_then(|all| all.minus(standing.granted)).ok();
    let carried = carried.filter(|carried| *carried != bursar_domain::Amount::ZERO);
    let granted = if standing.span == Span::Allocation { "Allocated" } else { "Allocated this quarter" };
    html! {
        <section class=format!("card verdict {tone}")>
            <div class="card-top">
                <Badge tone label />
                <span class="meta">{phrases::days(standing.period, calendar)}</span>
            </div>
            <h2>{headline}</h2>
            {crowding(health).filter(|_| is_today).map(|text| html! { <p>{text}</p> })}
            {is_today.then(|| html! { <p class="hint">{basis(health, calendar)}</p> })}
            {pace_bars(health)}
            {others.iter().map(other).collect::<Html>()}
            {shares
                .iter()
                .map(|share| html! { <p class="hint">{phrases::left_of_share(share)}</p> })
                .collect::<Html>()}
            <dl class="figures">
                <div>
                    <dt>{granted}</dt>
                    <dd>
                        <a href=project.address(Tab::Funding).to_string()>{amount(standing.granted)}</a>
                    </dd>
                </div>
                {carried
                    .map(|carried| {
                        html! {
                            <div>
                                <dt>"Carried over"</dt>
                                <dd>{amount(carried)}</dd>
                            </div>
                        }
                    })}
                <div>
                    <dt>"Used"</dt>
                    <dd>
                        <a href=jobs>{amount(standing.spent)}</a>
                    </dd>
                </div>
                <div>
                    <dt>"Left"</dt>
                    <dd>{amount(standing.remaining)}</dd>
                </div>
            </dl>
            {has_holds
                .then(|| {
                    html! {
                        <p class="hint">
                            "These figures and the list of largest users include running jobs. The \
                                tables count a job only after it has ended."
                        </p>
                    }
                })}
            {planned}
            {billing_link(project, health)}
            {give_back_link(project, health).filter(|_| is_today)}
        </section>
    }
}

fn give_back_link(project: &Project<'_>, health: &Health) -> Option<Html> {
    let page = GiveBackPath::suggesting(&project.visit.centre.slug, health)?;
    (project.may_manage && health.status() == Status::Unused).then(|| {
        html! {
            <p class="actions">
                <a class="button" href=page.to_string()>
                    "Give some back"
                </a>
            </p>
        }
    })
}

/// Leads a PI whose funds will not last to the fund codes, where the centre has prices.
fn billing_link(project: &Project<'_>, health: &Health) -> Option<Html> {
    let is_short = matches!(health.forecast.outlook, Outlook::RunsOut { .. } | Outlook::UsedUp);
    let is_priced = project
        .visit
        .centre
        .billing
        .prices
        .all()
        .iter()
        .any(|price| price.currency == health.standing.currency);
    let label = if health.meter.is_some() { "See the billing" } else { "Enter fund codes to keep running" };
    (project.has_billing && is_priced && is_short).then(|| {
        html! {
            <p class="actions">
                <a class="button quiet" href=project.address(Tab::Billing).to_string()>
                    {label}
                </a>
            </p>
        }
    })
}

fn without_pace(project: &Project<'_>, verdict: &Verdict, now: Instant) -> Html {
    let (tone, label) = (tone(verdict.status), verdict.status.label());
    let hint = match (verdict.status, &verdict.meter) {
        (Status::Unlimited, _) => "An unlimited allocation has no pace, and jobs never wait for it.".into(),
        (_, Some(meter)) if verdict.shares.is_empty() => {
            phrases::billing_terms(meter, &project.visit.centre.calendar)
        }
        _ => "This allocation refills: what the group has used comes back gradually. Nothing \
    resets or expires."
            .to_owned(),
    };
    html! {
        <section class=format!("card verdict {tone}")>
            <div class="card-top">
                <Badge tone label />
            </div>
            <h2>{phrases::answer(verdict, &project.visit.centre.calendar, now)}</h2>
            <p class="hint">{hint}</p>
            {verdict.shares.first().map(|share| left_bar(&share.pot))}
        </section>
    }
}

/// Shows a quarter that has no pace: it has no funds, has not begun, or was paid for by a recharging share.
fn unpaced(project: &Project<'_>, overview: &Overview, now: Instant) -> Html {
    let (calendar, summary) = (&project.visit.centre.calendar, &overview.summary);
    let has_funds = summary.allocated > bursar_domain::Amount::ZERO;
    let used = format!(
        "Used {} in {}",
        summary.used.charged.readable(&Currency::su()),
        counted(summary.used.runs, "job")
    );
    let (label, headline) = match summary.used.runs {
        _ if calendar.quarter(summary.quarter).start > now => {
            ("Future quarter", "This quarter has not begun.".into())
        }
        _ if has_funds && overview.next_allocation.is_none() => ("Past quarter", format!("{used}.")),
        0 => ("No funds", "The project has no allocation and no jobs in this quarter.".into()),
        _ => ("No funds", format!("{used}, with no allocation.")),
    };
    let advice = match &overview.next_allocation {
        Some(next) => format!("Funds begin on {}.", long_day(calendar.day_of(next.period.start))),
        None if has_funds => String::new(),
        None => "Once the project has an allocation, this page shows whether the funds will last. An \
            allocation also pays for past jobs that ran on its days."
            .into(),
    };
    html! {
        <section class="card verdict neutral">
            <div class="card-top">
                <Badge tone="neutral" label />
                <span class="meta">{summary.quarter.label()}</span>
            </div>
            <h2>{headline}</h2>
            <p class="hint">{advice}</p>
            {project.grant_button()}
        </section>
    }
}

fn spenders(project: &Project<'_>, overview: &Overview) -> Html {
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
        let cap =
            member.filter(|_| project.may_manage && project.account.holder == Holder::Project).map(|_| {
                let page = project
                    .action_address(&crate::actions::members::CAP)
                    .with("member", Some(username))
                    .with("currency", Some(Currency::su()));
                html! {
                    " · "
                    <a href=page.to_string() aria-label=format!("Set a cap for {username}")>
                        "Set a cap"
                    </a>
                }
            });
        html! {
            <li>
                <p>
                    <a href=jobs>{member.map_or(username.as_str(), Member::display_name).to_owned()}</a>
                    {(!project.is_student).then(|| html! { <b>{percent(*share)}</b> })}
                </p>
                {(!project.is_student).then(|| html! { <Bar share=*share class="plain" /> })}
                <span class="hint">
                    {format!(
                        "{username} · {} in {}",
                        usage.charged.readable(&Currency::su()),
                        counted(usage.runs, "job"),
                    )} {cap}
                </span>
            </li>
        }
    };
    let list = if overview.spenders.is_empty() {
        html! {
            <Empty heading="Nobody yet">
                <p>"The largest users appear here when jobs have run."</p>
            </Empty>
        }
    } else {
        html! { <ol class="spenders">{overview.spenders.iter().take(MAX_SPENDERS).map(item).collect::<Html>()}</ol> }
    };
    html! {
        <section class="card">
            <h2>{if project.is_student { "Your use" } else { "Who uses the most" }}</h2>
            {list}
        </section>
    }
}

pub(super) fn burn_down(visit: &Visit, overview: &Overview, now: Instant) -> Option<Html> {
    let (health, table) = overview.health.as_ref().zip(overview.burn_down.as_ref())?;
    let description =
        format!("A line chart of what is left each day. {}", verdict(health, &visit.centre.calendar, now));
    let outlook = match health.standing.at < now
        || matches!(health.forecast.outlook, Outlook::UsedUp | Outlook::Idle)
    {
        true => "",
        false => {
            " The dotted line is what is likely to be left. The outcome should be within the band eight times in ten."
        }
    };
    let view = html! {
        <section class="card">
            <h2>"What is left"</h2>
            <p class="hint">
                {format!(
                    "Where the solid line is below the dashed one, the funds are going faster than \
                        {}.{outlook}",
                    if health.standing.plan.is_empty() { "the time is passing" } else { "planned" },
                )}
            </p>
            {charts::chart(visit, "burn-down", &charts::burn_down(table), description, table)}
        </section>
    };
    Some(view)
}

fn by_member(visit: &Visit, overview: &Overview) -> Option<Html> {
    let (largest, table) = (overview.spenders.first()?, &overview.by_member);
    let own = table.position(&format!("user:{}", largest.username));
    let name = own.map_or(&largest.username, |position| &table.columns[position].title);
    let finding = format!("{name} used the most: {} of the total.", percent(largest.share));
    let description = format!("A bar chart of each member's use by month. {finding}");
    let view = html! {
        <section class="card">
            <h2>"Use by member"</h2>
            <p class="hint">
                {format!("{}. {finding}", phrases::days(overview.period, &visit.centre.calendar))}
            </p>
            {charts::chart(visit, "members", &charts::stacked_bars(table), description, table)}
        </section>
    };
    Some(view)
}
