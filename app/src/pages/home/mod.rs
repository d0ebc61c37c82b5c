//! What needs attention, then my projects.

mod cards;
mod tasks;

use axum::response::Redirect;
use bursar_bank::directory::accounts::Holder;
use bursar_bank::directory::committees::Committee;
use bursar_bank::directory::{committees, people};
use bursar_bank::reports::projects::{Portfolio, Summary};
use bursar_bank::workflows::alerts::{Status, Verdict};
use bursar_bank::workflows::{admission, requests};
use bursar_bank::{Person, reports};
use bursar_domain::access::Role;
use bursar_domain::admission::caps::{Allowance, Bound};
use bursar_domain::{Instant, long_day};

use self::cards::{card, committee_card};
pub(crate) use self::tasks::pull_back_warning;
use super::admin::overview::{admin_tasks, checklist};
use super::panel::{Panel, Panels};
use super::request::{pending_tasks, reviews_left};
use crate::actions::requests::BEGIN;
use crate::portal::visit::Visit;
use crate::routes::{AlertsPath, HomePath, JoinPath, ProjectPath};
use crate::ui::components::{Empty, attention, tone};
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::phrases::{answer, pace};
use crate::ui::table;

const MAX_CONCERNS: usize = 6;

/// The panel hides most columns, because the sentence in each row says the same.
pub(super) static WAITING: [Panel; 1] = [Panel {
    hidden: &[
        "cluster",
        "queue",
        "shortfall",
        "currency",
        "funds_arrive_at",
        "fitting_time_limit_seconds",
        "submitted_at",
    ],
    ..Panel::of("waiting", &crate::listings::WAITING)
}];

pub(crate) async fn without_slash(visit: Visit) -> Redirect {
    Redirect::to(&HomePath { centre: visit.slug() }.to_string())
}

pub(crate) async fn show(_: HomePath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let window = table::TableState::of(&visit, "projects").window();
    let Portfolio { summaries, paged, alerted } = reports::projects::portfolio(&read, &window).await?;
    let own = Form::of(read.person().map(|person| ("user".to_owned(), person.username.clone())));
    let waiting = Panels::load(&visit, &read, &own, &WAITING).await?;
    if let Some(file) = table::download(
        &visit,
        &visit.centre.slug,
        &[waiting.tables(), vec![("projects", Some(&paged.table))]].concat(),
    )? {
        return Ok(file);
    }
    let progress = if visit.is_admin { Some(reports::set_up::progress(&read).await?) } else { None };
    let admins = people::admins(&read).await?;
    let committees = committees::all(&read).await?;
    let (now, can_ask) = (read.now(), !committees.is_empty());
    let seat = |committee: &Committee| {
        Some(committee_card(
            &visit,
            committee,
            read.actor().role_on(committee.account).filter(|role| *role != Role::Admin)?,
        ))
    };
    let seats: Vec<Html> = committees.iter().filter_map(seat).collect();

    let verdicts = summaries.iter().filter_map(|summary| Some((summary, summary.verdict.as_ref()?)));
    let mut concerns: Vec<_> = verdicts.filter(|(_, verdict)| verdict.status.needs_attention()).collect();
    concerns.sort_by_key(|(_, verdict)| {
        std::cmp::Reverse((verdict.status, verdict.cause().map(|health| health.standing.lead())))
    });
    let mut items: Vec<Html> = concerns
        .iter()
        .take(MAX_CONCERNS)
        .map(|(summary, verdict)| concern(&visit, &summary.account.name, verdict, now))
        .collect();
    let all_concerns = concerns.len().max(alerted.unwrap_or(0));
    if let more @ 1.. = all_concerns - items.len() {
        let list = AlertsPath::new(visit.slug()).to_string();
        items.push(attention(
            ("bad", "More"),
            format!("More projects are short of funds or spending too fast: {more} more."),
            list,
            "See the list",
        ));
    }
    let caps = admission::own_caps(&read).await?;
    let caps_on = |summary: &Summary| -> Vec<&Allowance> {
        caps.iter().filter(|cap| cap.accounts.contains(&summary.account.id)).collect()
    };
    let reached: Vec<(&str, &Allowance)> = summaries
        .iter()
        .filter(|summary| !summary.account.is_closed)
        .flat_map(|summary| caps_on(summary).into_iter().map(|cap| (summary.account.name.as_str(), cap)))
        .filter(|(_, cap)| cap.bound != Bound::Brake && cap.charged >= cap.limit)
        .collect();
    items.splice(..0, reached.iter().map(|(name, cap)| reached_cap(&visit, name, cap)));
    let open = requests::open(&read).await?;
    items.extend(tasks::tasks(&visit, &read).await?);
    items.extend(pending_tasks(&visit, &open));
    let own_projects = summaries
        .iter()
        .filter(|each| each.role.is_some_and(Role::is_on_project))
        .map(|each| each.account.id);
    items.extend(super::project::storage::warnings(&visit, &read, own_projects.collect()).await?);
    items.extend(progress.iter().flat_map(|progress| admin_tasks(&visit, progress)));
    // An officer's projects are many, and go in the table.
    let is_mine = |summary: &&Summary| {
        summary.role.is_some_and(|role| role.is_on_project() || summary.account.holder == Holder::Department)
    };
    let cards: Vec<Html> = summaries
        .iter()
        .filter(is_mine)
        .map(|summary| card(&visit, summary, &caps_on(summary), now))
        .collect();
    let oversees_more = cards.len() < summaries.len();
    let name = visit.person.as_ref().map_or("", Person::display_name);
    let heading = match reached.first() {
        Some((project, _)) => format!("You have reached your cap on {project}."),
        None => reviews_left(&open)
            .filter(|_| concerns.is_empty())
            .unwrap_or_else(|| headline(&summaries, all_concerns, alerted.is_some())),
    };
    let body = html! {
        <div class="page-heading">
            <p class="eyebrow">{format!("Hello, {name}")}</p>
            <h1>{heading}</h1>
        </div>
        {progress.and_then(|progress| checklist(&visit, &progress, false))}
        {(!items.is_empty())
            .then(|| {
                html! {
                    <section>
                        <h2>"Needs attention"</h2>
                        <ul class="card attention">{items}</ul>
                    </section>
                }
            })}
        {waiting.view()}
        {(summaries.is_empty() && seats.is_empty() && !visit.is_admin)
            .then(|| nothing_yet(&visit, &admins, can_ask))}
        {(!seats.is_empty())
            .then(|| {
                html! {
                    <section>
                        <h2>"My committees"</h2>
                        <div class="grid">{seats}</div>
                    </section>
                }
            })}
        {(!cards.is_empty())
            .then(|| {
                html! {
                    <section>
                        <h2>"My accounts"</h2>
                        <div class="grid">{cards}</div>
                        <p>
                            <a href=JoinPath::new(visit.slug()).to_string()>"Join another project"</a>
                        </p>
                    </section>
                }
            })}
        {oversees_more
            .then(|| {
                html! {
                    <section>
                        <h2>{if visit.is_admin { "The centre" } else { "In my departments" }}</h2>
                        <div class="card">
                            <p>
                                <a href=AlertsPath::new(visit.slug()).to_string()>"See all active alerts"</a>
                            </p>
                            {table::html_of_window(&visit, "projects", &paged, &[], None)}
                        </div>
                    </section>
                }
            })}
    };
    Ok(Page::new("Home").render(Some(&visit), body))
}

/// Returns the page's heading, which sums up the verdicts below it. `is_partial` says that only some projects
/// have been judged.
fn headline(summaries: &[Summary], concerns: usize, is_partial: bool) -> String {
    let statuses = || summaries.iter().filter_map(|summary| Some(summary.verdict.as_ref()?.status));
    let any = |wanted: Status| statuses().any(|status| status == wanted);
    let are_all = |wanted: &[Status]| statuses().filter(|status| wanted.contains(status)).count() == concerns;
    let (subject, is, has) = match concerns {
        1 => ("One project".into(), "is", "has"),
        count => (format!("{count} projects"), "are", "have"),
    };
    match concerns {
        0 if is_partial => "No project has an alert about spending too fast.".into(),
        0 if summaries.is_empty() => "There are no projects to show yet.".into(),
        0 if statuses().all(|status| status == Status::Closed) => {
            "No project has a current allocation.".into()
        }
        0 if any(Status::PayAsYouGo) => "Some jobs are being billed to fund codes.".into(),
        0 if any(Status::RunningOut) => "Some funds are likely to run out early.".into(),
        0 if any(Status::MayRunOut) => "It is possible that some funds run out early.".into(),
        0 if any(Status::Planned) => "Heavy use is planned, so some alerts are paused.".into(),
        0 if any(Status::Unused) => "Some funds may go unused.".into(),
        0 if any(Status::OnPace) => "Spending is on pace.".into(),
        0 => "Funds are available.".into(),
        _ if are_all(&[Status::Ahead]) => format!("{subject} {is} spending too fast."),
        _ if are_all(&[Status::OnOtherFunds, Status::UsedUp]) => {
            format!("{subject} {has} used up an allocation.")
        }
        _ if are_all(&[Status::NothingAvailable, Status::UsedUp]) => {
            format!("{subject} {has} run short of funds.")
        }
        _ => format!("{subject} {is} short of funds or spending too fast."),
    }
}

fn project_path(visit: &Visit, name: &str) -> String {
    ProjectPath { centre: visit.slug(), name: name.to_owned() }.to_string()
}

fn concern(visit: &Visit, name: &str, verdict: &Verdict, now: Instant) -> Html {
    let (status, answer) = (verdict.status, answer(verdict, &visit.centre.calendar, now));
    let text = verdict.cause().map_or(answer.clone(), |health| format!("{}. {answer}", pace(health)));
    attention((tone(status), status.label()), text, project_path(visit, name), "See who is spending")
}

fn limit_of(cap: &Allowance) -> String {
    format!("{} {}", cap.limit.in_full(&cap.currency), cap.bound.in_words())
}

fn reached_cap(visit: &Visit, project: &str, cap: &Allowance) -> Html {
    let next = match cap.renews_at.map(|at| long_day(visit.centre.calendar.day_of(at))) {
        Some(day) => format!("It starts again on {day}, or the PI can raise it."),
        None => "The PI can raise it.".into(),
    };
    let text = format!("Your cap on {project}, {}, is used up. {next}", limit_of(cap));
    attention(("bad", "Capped"), text, project_path(visit, project), "See the project")
}

fn nothing_yet(visit: &Visit, admins: &[Person], can_ask: bool) -> Html {
    let ask = can_ask.then(|| {
        html! {
            <a class="button quiet" href=visit.path_to(BEGIN.page)>
                "Ask for time for a new project"
            </a>
        }
    });
    let contacts: Vec<&str> = match &visit.centre.branding.contact {
        Some(contact) => vec![contact],
        None => admins.iter().filter_map(|admin| admin.email.as_deref()).take(3).collect(),
    };
    let contacts = if contacts.is_empty() { String::new() } else { format!(" ({})", contacts.join(", ")) };
    html! {
        <Empty heading="You are not on a project">
            <p>
                {format!(
                    "Find your group or class, and ask to join it. Its PI or the centre's admins{contacts} can also add you.",
                )}
            </p>
            <p class="actions">
                <a class="button" href=JoinPath::new(visit.slug()).to_string()>
                    "Join a project"
                </a>
                {ask}
            </p>
        </Empty>
    }
}
