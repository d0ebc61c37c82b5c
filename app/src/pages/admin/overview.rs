//! The admin's overview: a set-up checklist until it is done, and then what needs attention.

use bursar_bank::reports;
use bursar_bank::reports::set_up::Progress;
use bursar_domain::counted;

use super::{FUNDING, HOLDS, PEOPLE, PROJECTS, Section, imports};
use crate::actions::{access, clusters};
use crate::portal::visit::Visit;
use crate::routes::{
    AdminPath, AdminRatesPath, AdminReservationsPath, AlertsPath, ClusterSetUpPath, MailListPath,
    below_centre,
};
use crate::ui::components::{Badge, Empty, attention};
use crate::ui::error_page::PageResult;
use crate::ui::html::{Html, html};

pub(crate) static SECTION: Section =
    Section { path: below_centre(AdminPath::PATH), title: "Admin", about: "", panels: &[] };

pub(crate) async fn show(_: AdminPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let progress = reports::set_up::progress(&read).await?;
    let admin_tasks = admin_tasks(&visit, &progress);
    let needs = match admin_tasks.is_empty() {
        true => {
            html! {
                <Empty heading="Nothing needs your attention">
                    <p>
                        "This page lists jobs with no funds, imported accounts with no project, and \
                         emails that failed."
                    </p>
                </Empty>
            }
        }
        false => html! {
            <h2>"Needs attention"</h2>
            <ul class="card attention">{admin_tasks}</ul>
        },
    };
    Ok(SECTION.render(
        &visit,
        html! {
            {checklist(&visit, &progress, true)}
            {needs}
        },
    ))
}

/// Returns the checklist, or `None` once its steps are done. Optional steps count only if `with_optional` is
/// set.
pub(crate) fn checklist(visit: &Visit, progress: &Progress, with_optional: bool) -> Option<Html> {
    let back = format!("?back={}", visit.address.path());
    let steps = [
        (
            progress.has_cluster,
            false,
            "Add a cluster",
            "You only need its name.",
            format!("{}{back}", clusters::ADD.page),
        ),
        (
            progress.has_runs,
            false,
            "Upload a log",
            "Bursar then shows graphs for every account in the log.",
            imports::SECTION.path.into(),
        ),
        (
            progress.has_project,
            false,
            "Make projects",
            "Give the log's accounts a PI and members, or add new ones.",
            PROJECTS.path.into(),
        ),
        (
            progress.has_funds,
            false,
            "Fund a project",
            "Its PI then sees whether the funds will last.",
            FUNDING.path.into(),
        ),
        (
            progress.has_provider,
            true,
            "Add an identity provider",
            "Until you add one, people sign in with a link that is emailed to them.",
            access::ADD_PROVIDER.page.into(),
        ),
        (
            progress.has_scheduler_token,
            true,
            "Make a scheduler's token",
            "The scheduler needs a token to reserve funds for jobs and to report their end.",
            format!("{}{back}", access::CLUSTER_TOKEN.page),
        ),
    ];
    if steps.iter().all(|(is_done, is_optional, ..)| *is_done || (*is_optional && !with_optional)) {
        return None;
    }
    let done = steps.iter().filter(|step| step.0).count();
    let heading = format!("Setting up: {done} of {} steps done", steps.len());
    let item =
        |(is_done, is_optional, title, hint, page): (bool, bool, &'static str, &'static str, String)| {
            let (tone, label) = match (is_done, is_optional) {
                (true, _) => ("good", "Done"),
                (_, true) => ("neutral", "Optional"),
                _ => ("caution", "To do"),
            };
            html! {
                <li>
                    <p>
                        <a href=visit.path_to(&page)>{title}</a>
                        <br />
                        <span class="hint">{hint}</span>
                    </p>
                    <Badge tone label />
                </li>
            }
        };
    Some(html! {
        <section class="stack">
            <h2>{heading}</h2>
            <ol class="card attention">{steps.map(item)}</ol>
        </section>
    })
}

/// Lists the problems that only an admin can fix.
pub(crate) fn admin_tasks(visit: &Visit, progress: &Progress) -> Vec<Html> {
    let why_waiting = match (&visit.portal.mailer, visit.centre.holds_mail) {
        (None, _) => "waiting to be sent, because no mail server is set.",
        (_, true) => "waiting to be sent, because email is paused.",
        _ => "waiting to be sent.",
    };
    let (review, unconfirmed) =
        (format!("{}#review", PROJECTS.path), format!("{}?state=unconfirmed", PEOPLE.path));
    let admin_tasks = [
        (
            progress.unfunded_accounts,
            "account",
            "with jobs this quarter, but no current allocation.",
            ("caution", "No funds"),
            "?projects_sort=left#projects",
        ),
        (
            progress.accounts_to_review,
            "account",
            "from an imported log, with no project or PI yet.",
            ("neutral", "No project"),
            &review,
        ),
        (
            progress.unconfirmed_people,
            "member",
            "whose email address a PI gave. Until you confirm it, they can open only that PI's project.",
            ("neutral", "To confirm"),
            &unconfirmed,
        ),
        (
            progress.projects_awaiting_pi,
            "open project",
            "with no PI yet. Until a project has one, nobody gets its alerts.",
            ("caution", "No PI"),
            crate::actions::projects::ADOPT_ALL.page,
        ),
        (
            progress.leaderless_projects,
            "open project",
            "led by someone who has been removed.",
            ("caution", "No PI"),
            &format!("{}?state=removed", PEOPLE.path),
        ),
        (
            progress.lost_holds,
            "job",
            "whose end was never reported. The reserved funds have been released.",
            ("caution", "Not reported"),
            HOLDS.path,
        ),
        (
            progress.silent_clusters,
            "cluster",
            "with no report for a day or more.",
            ("bad", "Silent"),
            below_centre(AlertsPath::PATH),
        ),
        (
            progress.snapshot_alerts,
            "alert",
            "about snapshots of storage that have stopped, or that lack directories.",
            ("bad", "Storage"),
            below_centre(AlertsPath::PATH),
        ),
        (
            progress.unpriced_gpu_types,
            "GPU type",
            "charged at the general rate, for lack of a price in the rate card.",
            ("caution", "No price"),
            &format!("{}#gpu-types", below_centre(AdminRatesPath::PATH)),
        ),
        (
            progress.undecided_reservations,
            "reservation",
            "to approve or decline.",
            ("caution", "To decide"),
            below_centre(AdminReservationsPath::PATH),
        ),
        (
            progress.failed_mail,
            "email",
            "refused by the mail server.",
            ("bad", "Email"),
            below_centre(MailListPath::PATH),
        ),
        (progress.waiting_mail, "email", why_waiting, ("neutral", "Email"), below_centre(MailListPath::PATH)),
    ];
    let item = |(count, noun, rest, badge, page)| {
        attention(badge, format!("{} {rest}", counted(count, noun)), visit.path_to(page), "See the list")
    };
    let fault = |cluster: &String| {
        let page = ClusterSetUpPath::new(visit.slug(), cluster).to_string();
        attention(
            ("bad", "Set-up"),
            format!("The scheduler of {cluster} is not set up correctly."),
            page,
            "See the checks",
        )
    };
    progress
        .faulty_clusters
        .iter()
        .map(fault)
        .chain(admin_tasks.into_iter().filter(|task| task.0 > 0).map(item))
        .collect()
}
