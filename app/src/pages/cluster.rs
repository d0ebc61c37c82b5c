//! The clusters: each one's queue, calendar and set-up, beside its workload.

use axum::Router;

use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use bursar_bank::directory::clusters;
use bursar_bank::keys;
use bursar_bank::reports::clusters::ClusterRow;
use bursar_bank::reports::queue::RankedJobRow;
use bursar_bank::reports::scheduler_set_up::SchedulerAccountRow;
use bursar_bank::reports::scheduling::{EventRow, PolicyRow};
use bursar_bank::workflows::scheduling;
use bursar_bank::workflows::scheduling::EventKind;
use bursar_domain::Instant;
use bursar_domain::admission::Mode;
use icalendar::Component;

use super::panel::{Layout, Panel, Panels, action_link, rows_where};
use crate::actions::scheduler_accounts::{ADOPT, ADOPT_ALL, DETACH, GIVE_BACK};
use crate::actions::scheduling::{ADD_MAINTENANCE, REMOVE_MAINTENANCE, RENEW_FEED, SET_POLICY};
use crate::listings;
use crate::listings::scheduling::{CALENDAR, CHECKS, POLICY, PRIORITY, QUEUE, SCHEDULER_ACCOUNTS};
use crate::portal::Portal;
use crate::portal::visit::Visit;
use crate::routes::{CalendarFeedPath, CalendarPath, ClusterPath, ClusterSetUpPath, ClustersPath, QueuePath};
use crate::ui::components::{Notice, secret_box, tab, tabs};
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};

static ALL: [Panel; 1] = [Panel {
    empty: "The centre has no clusters yet.",
    hidden: keys!(ClusterRow: default_hours, refuse_when_empty, refuse_when_unreachable, time_zone),
    ..Panel::of("clusters", &listings::CLUSTERS)
}];

static OF_QUEUE: [Panel; 3] = [
    Panel {
        empty: "No job that you may see is waiting.",
        hidden: keys!(RankedJobRow: out_of),
        ..Panel::of("queue", &QUEUE)
    },
    Panel::of("fair-share", &PRIORITY),
    Panel {
        layout: Layout::Facts,
        hidden: keys!(PolicyRow: cluster),
        buttons: &[action_link("Change the policy", &SET_POLICY)],
        ..Panel::of("policy", &POLICY)
    },
];

static OF_CALENDAR: [Panel; 1] = [Panel {
    empty: "No maintenance, drain for large jobs or reservation is planned.",
    hidden: keys!(EventRow: number),
    buttons: &[
        action_link("Plan maintenance", &ADD_MAINTENANCE),
        action_link("Change the calendar's address", &RENEW_FEED),
    ],
    row_actions: &[action_link("Remove", &REMOVE_MAINTENANCE)
        .when(rows_where!(|row: EventRow| row.kind == EventKind::Maintenance))],
    ..Panel::of("calendar", &CALENDAR)
}];

static OF_SET_UP: [Panel; 2] = [
    Panel { empty: "No Slurm agent has reported on this cluster's set-up.", ..Panel::of("checks", &CHECKS) },
    Panel {
        buttons: &[action_link("Adopt all the accounts", &ADOPT_ALL)],
        row_actions: &[
            action_link("Adopt", &ADOPT).when(rows_where!(|row: SchedulerAccountRow| !row.managed)),
            action_link("Stop managing", &GIVE_BACK)
                .when(rows_where!(|row: SchedulerAccountRow| row.managed)),
            action_link("Detach", &DETACH)
                .when(rows_where!(|row: SchedulerAccountRow| row.former_name && !row.managed)),
        ],
        ..Panel::of("accounts", &SCHEDULER_ACCOUNTS)
    },
];

pub(crate) fn router() -> Router<Portal> {
    Router::new()
        .route(ClustersPath::PATH, get(list))
        .route(QueuePath::PATH, get(queue))
        .route(CalendarPath::PATH, get(calendar))
        .route(ClusterSetUpPath::PATH, get(set_up))
}

pub(super) fn frame(visit: &Visit, cluster: &str, current: &'static str, body: Html) -> Response {
    let links = [
        ("Queue", QueuePath::new(visit.slug(), cluster).to_string()),
        ("Calendar", CalendarPath::new(visit.slug(), cluster).to_string()),
        ("Workload", ClusterPath::new(visit.slug(), cluster).to_string()),
    ];
    let for_admins =
        visit.is_admin.then(|| ("Set-up", ClusterSetUpPath::new(visit.slug(), cluster).to_string()));
    let links = links.into_iter().chain(for_admins).map(tab).collect();
    let content = html! {
        <div class="page-heading">
            <h1>{cluster.to_owned()}</h1>
        </div>
        {tabs("Cluster", links, current, None)}
        {body}
    };
    let page = Page::new(format!("{current} of {cluster}"))
        .below([("Clusters".to_owned(), ClustersPath::new(visit.slug()).to_string())]);
    if current == "Workload" { page.with_charts() } else { page }.render(Some(visit), content)
}

async fn list(visit: Visit) -> PageResult {
    let (read, path) = (visit.read().await?, Form::default());
    let panels = Panels::load(&visit, &read, &path, &ALL).await?;
    Ok(panels.download(&visit.centre.slug)?.unwrap_or_else(|| {
        let body = html! {
            <div class="page-heading">
                <h1>"Clusters"</h1>
            </div>
            {panels.view()}
        };
        Page::new("Clusters").below([]).render(Some(&visit), body)
    }))
}

async fn queue(QueuePath { cluster: name, .. }: QueuePath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let cluster = clusters::find(&read, &name).await?;
    let path = Form::of([("cluster".to_owned(), cluster.name.clone())]);
    let panels = Panels::load(&visit, &read, &path, &OF_QUEUE).await?;
    if let Some(file) = panels.download(&cluster.name)? {
        return Ok(file);
    }
    let as_of = cluster.synced_at.map_or("The scheduler has never reported its queue.".into(), |at| {
        format!("As of {}.", crate::ui::phrases::moment(at, read.calendar()))
    });
    let body = html! {
        {(cluster.rules.mode == Mode::Observe)
            .then(|| {
                html! {
                    <Notice>
                        "Bursar only observes this cluster, so its scheduler does not follow these \
                            scores yet."
                    </Notice>
                }
            })}
        <p class="hint">
            {as_of}
            " Jobs on high-priority accounts go first, and then those with the highest score. A short \
                job can still start early if it fits in a gap. To change the order of your own project's \
                jobs, submit with " <code>"--comment=high"</code> " or " <code>"low"</code>
            ". The usual wait is the median for similar jobs in the last two weeks."
        </p>
        {panels.view()}
    };
    Ok(frame(&visit, &cluster.name, "Queue", body))
}

async fn calendar(CalendarPath { cluster: name, .. }: CalendarPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let cluster = clusters::find(&read, &name).await?;
    let path = Form::of([("cluster".to_owned(), cluster.name.clone())]);
    let panels = Panels::load(&visit, &read, &path, &OF_CALENDAR).await?;
    if let Some(file) = panels.download(&cluster.name)? {
        return Ok(file);
    }
    let feed = visit.portal.public_url.to(CalendarFeedPath::new(
        visit.slug(),
        &cluster.name,
        format!("{}.ics", cluster.feed_key),
    ));
    let body = html! {
        {panels.view()}
        <section class="card">
            <h2>"In your own calendar"</h2>
            <p>
                "Subscribe to this address in your calendar program. It works without signing in, and \
                 shows no project's name."
            </p>
            {secret_box(feed)}
        </section>
    };
    Ok(frame(&visit, &cluster.name, "Calendar", body))
}

async fn set_up(ClusterSetUpPath { cluster: name, .. }: ClusterSetUpPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let cluster = clusters::find(&read, &name).await?;
    let path = Form::of([("cluster".to_owned(), cluster.name.clone())]);
    let panels = Panels::load(&visit, &read, &path, &OF_SET_UP).await?;
    Ok(panels
        .download(&cluster.name)?
        .unwrap_or_else(|| frame(&visit, &cluster.name, "Set-up", panels.view())))
}

pub(crate) async fn feed(
    CalendarFeedPath { cluster: name, secret: file, .. }: CalendarFeedPath,
    visit: Visit,
) -> PageResult {
    let read = visit.read().await?;
    let (cluster, events) = scheduling::feed(&read, &name, file.trim_end_matches(".ics")).await?;
    let (mut calendar, stamp) =
        (icalendar::Calendar::new(), |at: Instant| at.timestamp().strftime("%Y%m%dT%H%M%SZ").to_string());
    calendar.name(&format!("{} at {}", cluster.name, visit.centre.name));
    for event in events {
        let mut entry = icalendar::Event::new();
        entry.uid(&format!(
            "{}.{}.{}@{}",
            event.name(),
            cluster.id.0,
            visit.slug(),
            visit.portal.public_url.host()
        ));
        entry.summary(&format!("{} {}: {}", cluster.name, event.kind, event.title));
        for (key, at) in
            [("DTSTAMP", read.now()), ("DTSTART", event.period.start), ("DTEND", event.period.end)]
        {
            entry.add_property(key, stamp(at));
        }
        calendar.push(entry.add_property("TRANSP", "TRANSPARENT").done());
    }
    Ok(([(header::CONTENT_TYPE, "text/calendar; charset=utf-8")], calendar.to_string()).into_response())
}
