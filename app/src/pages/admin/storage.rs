//! The admin's pages about storage: all the file systems, and each by itself.

use axum::extract::{FromRequest, Request};
use axum::response::{IntoResponse, Redirect};
use bursar_bank::directory::filesystems;
use bursar_bank::reports::storage::{
    self as reports, DefaultQuotaRow, DirectoryRow, DirectoryState, FilesystemRow, FilesystemSettingsRow,
    QuotaChangeRow, Standing, StoragePriceRow,
};
use bursar_bank::{Error, Read, keys};
use bursar_domain::{Share, counted, long_day};

use super::Section;
use crate::actions::snapshots::{self, AT, DRY_RUN, FILE, OPTIONS, REPLACE};
use crate::actions::{access, filesystems as actions, quotas};
use crate::listings::storage as listings;
use crate::pages::panel::{Layout, Panel, Panels, action_link, buttons, rows_where};
use crate::portal::visit::Visit;
use crate::routes::{AdminStoragePath, FilesystemPath, QuotaCommandsPath, below_centre};
use crate::ui::components::{Notice, gauge};
use crate::ui::error_page::PageResult;
use crate::ui::form::{Form, Upload};
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::phrases::{as_sentence, percent};
use crate::ui::{charts, table};

pub(super) static SECTION: Section = Section {
    path: below_centre(AdminStoragePath::PATH),
    title: "Storage",
    about: "Bursar keeps each project's quota, reads its use from your file systems' reports, and can bill for it. It never changes a file system.",
    panels: &[Panel {
        empty: "Add a file system to give projects quotas, and to show them what they use.",
        rare: keys!(FilesystemRow: capacity_bytes, promised_percent, used_percent),
        buttons: &[action_link("Add a file system", &actions::ADD)],
        ..Panel::of("filesystems", &listings::FILESYSTEMS)
    }],
};

static TO_DO: [Panel; 2] = [
    Panel {
        rare: keys!(QuotaChangeRow: wanted_files, actual_files),
        ..Panel::of("to-set", &listings::QUOTAS_TO_SET)
    },
    Panel {
        rare: keys!(DirectoryRow: project, files),
        row_actions: &[
            action_link("Give to a project", &quotas::GIVE)
                .when(rows_where!(|row: DirectoryRow| row.state == DirectoryState::NoProject)),
            action_link("Mark as deleted", &snapshots::MARK_DELETED)
                .when(rows_where!(|row: DirectoryRow| row.state == DirectoryState::Missing)),
            action_link("Count it again", &snapshots::UNMARK_DELETED)
                .when(rows_where!(|row: DirectoryRow| row.state == DirectoryState::Deleted)),
        ],
        ..Panel::of("directories", &listings::DIRECTORIES)
    },
];

static TERMS: [Panel; 4] = [
    Panel {
        empty: "With a default quota, every project has space here without asking.",
        hidden: keys!(DefaultQuotaRow: filesystem),
        rare: keys!(DefaultQuotaRow: files),
        buttons: &[
            action_link("Set the default quota", &quotas::DEFAULT),
            action_link("Give a project a quota", &quotas::GIVE),
        ],
        row_actions: &[
            action_link("Correct", &quotas::DEFAULT),
            action_link("Remove", &quotas::REMOVE_DEFAULT),
        ],
        ..Panel::of("defaults", &listings::DEFAULTS)
    },
    Panel {
        empty: "Until you add a price, this file system is free.",
        hidden: keys!(StoragePriceRow: filesystem),
        buttons: &[action_link("Add a price", &actions::PRICE)],
        row_actions: &[action_link("Edit", &actions::PRICE), action_link("Remove", &actions::REMOVE_PRICE)],
        ..Panel::of("prices", &listings::PRICES)
    },
    Panel {
        layout: Layout::Facts,
        hidden: keys!(FilesystemSettingsRow: filesystem),
        buttons: &[
            action_link("Change the settings", &actions::EDIT),
            action_link("Make a token for snapshots", &access::FILESYSTEM_TOKEN),
            action_link("Remove the file system", &actions::REMOVE),
        ],
        ..Panel::of("settings", &listings::SETTINGS)
    },
    Panel {
        row_actions: &[action_link("Remove", &snapshots::REMOVE)],
        ..Panel::of("snapshots", &listings::SNAPSHOTS)
    },
];

pub(crate) async fn show(path: FilesystemPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let now = read.calendar().local(read.now()).strftime("%Y-%m-%d %H:%M").to_string();
    page(&visit, &read, &path.filesystem, &Form::of([(AT.name.to_owned(), now)]), None).await
}

pub(crate) async fn commands(path: QuotaCommandsPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let own = filesystems::administer(&read, &path.filesystem).await?;
    Ok(table::users_file(
        &format!("{}-quotas.sh", own.name),
        reports::quota_script(&read, &own).await?.into(),
    ))
}

pub(crate) async fn upload(path: FilesystemPath, visit: Visit, request: Request) -> PageResult {
    // Only an admin's upload is worth keeping in memory.
    filesystems::administer(&visit.read().await?, &path.filesystem).await?;
    let Upload { mut form, files } = Upload::<{ snapshots::MAX_BYTES }>::from_request(request, &()).await?;
    form.label(&[&OPTIONS[..], &[FILE]].concat());
    if form.is_valid() && files.is_empty() {
        form.refuse(Some(FILE.name), "choose a report".into());
    }
    let request = snapshots::request(&path.filesystem, &form);
    let load = async {
        let intake = request?.begin(&visit.read().await?).await?;
        let named = files.into_iter().map(|(name, content)| (format!("the file {name}"), content));
        snapshots::load(&visit.portal, visit.caller(), intake, named.collect()).await
    };
    let outcome = if form.is_valid() { Some(load.await) } else { None };
    let said = form.accept(outcome.transpose())?.flatten().map(|loaded| {
        Vec::from_iter([&loaded.result].into_iter().chain(&loaded.warnings).map(|text| as_sentence(text)))
            .join(" ")
    });
    match said {
        Some(said) if !form.is_on(&DRY_RUN) => {
            visit.leave_notice(said).await?;
            Ok(Redirect::to(&path.to_string()).into_response())
        }
        said => page(&visit, &visit.read().await?, &path.filesystem, &form, said).await,
    }
}

async fn page(visit: &Visit, read: &Read, name: &str, form: &Form, checked: Option<String>) -> PageResult {
    let own = filesystems::administer(read, name).await?;
    let path = Form::of([("filesystem".to_owned(), own.name.clone())]);
    let (to_do, terms) =
        (Panels::load(visit, read, &path, &TO_DO).await?, Panels::load(visit, read, &path, &TERMS).await?);
    let trend = reports::trend(read, &own).await?;
    if let Some(file) = table::download(
        visit,
        &own.name,
        &[to_do.tables(), terms.tables(), vec![(trend.id, Some(&trend.table))]].concat(),
    )? {
        return Ok(file);
    }
    let standing = reports::standings(read)
        .await?
        .into_iter()
        .find(|each| each.filesystem.id == own.id)
        .ok_or_else(Error::no_such_page)?;
    let mark_all = [action_link("Mark all missing directories as deleted", &snapshots::MARK_DELETED)];
    let mark_all = buttons(visit, read, &path, &mark_all[..usize::from(standing.missing > 1)]).await?;
    let body = html! {
        {form.error_summary()}
        {checked.map(|text| html! { <Notice>{text}</Notice> })}
        {verdict(visit, &standing)}
        {(!trend.table.rows.is_empty()).then(|| charts::card(visit, &trend))}
        {to_do.view()}
        {mark_all}
        <form class="card" method="post" enctype="multipart/form-data" data-upload>
            <h2>"Load a report"</h2>
            {form.file_input(&FILE, true)}
            {[AT, DRY_RUN, REPLACE].map(|field| form.input(&field))}
            <button class="button">"Load the report"</button>
        </form>
        {terms.view()}
    };
    Ok((form.status(), SECTION.render_below(visit, Page::new(own.name).with_charts().with_uploads(), body))
        .into_response())
}

fn verdict(
    visit: &Visit,
    Standing { filesystem, promised, used, last_snapshot, to_set, .. }: &Standing,
) -> Html {
    let capacity = filesystem.terms.capacity;
    let [used_share, promised_share] = [used, promised].map(|part| Share::of(part.0, capacity?.0));
    let headline = match (last_snapshot, capacity.zip(used_share)) {
        (None, _) => "No snapshot has been loaded yet.".into(),
        (_, Some((capacity, share))) => format!(
            "{} is used, which is {} of the capacity of {}.",
            used.readable(),
            percent(share),
            capacity.readable()
        ),
        _ => format!("{} is used.", used.readable()),
    };
    let tone = match used_share {
        Some(share) if share >= Share::from_percent(90) => "bad",
        Some(_) if last_snapshot.is_some() => "good",
        _ => "neutral",
    };
    let notes = [
        Some(format!("Today's quotas promise {}.", promised.readable())),
        last_snapshot.map(|day| format!("The last snapshot is from {}.", long_day(day))),
        (*to_set > 0)
            .then(|| format!("The last snapshot shows the wrong limit for {}.", counted(*to_set, "quota"))),
    ];
    let commands =
        filesystem.terms.system.map(|_| QuotaCommandsPath::new(visit.slug(), &filesystem.name).to_string());
    html! {
        <section class=format!("card verdict modest {tone}")>
            <h2>{headline}</h2>
            <p>{Vec::from_iter(notes.into_iter().flatten()).join(" ")}</p>
            <dl class="gauges">
                {used_share.map(|share| gauge("Used", share, tone))}
                {promised_share.map(|share| gauge("Promised", share, "time"))}
            </dl>
            {commands
                .map(|page| {
                    html! {
                        <p class="actions">
                            <a class="button quiet" href=page>
                                "Download the commands that set the quotas"
                            </a>
                        </p>
                    }
                })}
        </section>
    }
}
