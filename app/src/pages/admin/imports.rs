//! Uploading a log, and watching it load.

use axum::extract::Multipart;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect};
use bursar_bank::directory::clusters;
use bursar_bank::reports::imports::{ImportRow, SetAsideRow};
use bursar_bank::workflows::imports::{self, Import};
use bursar_bank::{Error, ImportState, Result, keys, reports};
use bursar_domain::{ImportId, counted};

use super::{PROJECTS, Section};
use crate::actions::clusters::{ADD, CLUSTER};
use crate::actions::uploads::{self, FILE, OPTIONS};
use crate::listings;
use crate::pages::choices::Controls;
use crate::pages::panel::{ActionLink, Panel, Panels, action_link, buttons, rows_where};
use crate::portal::visit::Visit;
use crate::routes::{ImportPath, ImportsPath, below_centre};
use crate::ui::components::{Empty, Notice};
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::phrases::as_sentence;
use crate::ui::{charts, table};

pub(crate) static SECTION: Section = Section {
    path: below_centre(ImportsPath::PATH),
    title: "Imports",
    about: "Import a scheduler's log to bring its jobs into Bursar. Importing the same jobs again does not \
        charge them twice.",
    panels: &[Panel {
        hidden: keys!(ImportRow: problem, percent),
        row_actions: &[UNDO.when(rows_where!(|row: ImportRow| matches!(
            row.state,
            ImportState::Done | ImportState::Failed | ImportState::Interrupted
        )))],
        ..Panel::of("imports", &listings::IMPORTS)
    }],
};

const UNDO: ActionLink = action_link("Undo", &crate::actions::imports::UNDO);
static SET_ASIDE: [Panel; 1] =
    [Panel { hidden: keys!(SetAsideRow: row), ..Panel::of("set-aside", &listings::SET_ASIDE) }];

const SACCT: &str = "sacct --allusers --duplicates --parsable2 --starttime now-365days --format \
    JobID,JobIDRaw,User,Account,Partition,QOS,State,Submit,Eligible,Start,End,ElapsedRaw,TimelimitRaw,TotalCPU,AllocCPUS,AllocTRES,\
    MaxRSS,NTasks,TRESUsageInMax,AdminComment,JobName > jobs.sacct";

pub(crate) async fn list(_: ImportsPath, visit: Visit) -> PageResult {
    upload_page(&visit, Form::default()).await
}

pub(crate) async fn upload(
    _: ImportsPath,
    visit: Visit,
    headers: HeaderMap,
    parts: Result<Multipart, axum::extract::multipart::MultipartRejection>,
) -> PageResult {
    visit.read().await?.require_admin()?;
    let mut form = Form::default();
    let outcome = receive(&visit, &headers, parts.map_err(Error::invalid)?, &mut form).await;
    form.label(&[&OPTIONS[..], &[CLUSTER]].concat());
    match form.accept(outcome)? {
        Some(id) => {
            Ok(Redirect::to(&ImportPath { centre: visit.slug(), import: id.0 }.to_string()).into_response())
        }
        None => upload_page(&visit, form).await,
    }
}

async fn receive(
    visit: &Visit,
    headers: &HeaderMap,
    mut parts: Multipart,
    form: &mut Form,
) -> Result<ImportId> {
    const MAX_TEXT_BYTES: usize = 8 << 10;
    form.set(FILE, String::new());
    uploads::refuse_oversize(headers)?;
    let mut log = None;
    while let Some(mut part) = parts.next_field().await.map_err(Error::invalid)? {
        if let Some(file_name) = part.file_name().filter(|name| !name.is_empty()).map(str::to_owned) {
            log = Some((file_name, uploads::spool(part).await?));
        } else if let Some(field) =
            OPTIONS.iter().chain([&CLUSTER]).find(|field| Some(field.name) == part.name())
        {
            let mut text = Vec::new();
            while let Some(chunk) =
                part.chunk().await.map_err(Error::invalid)?.filter(|_| text.len() <= MAX_TEXT_BYTES)
            {
                text.extend(chunk);
            }
            form.set(field.name, String::from_utf8_lossy(&text).into_owned());
        }
    }
    let plan = uploads::request(form)?
        .check(&visit.read().await?)
        .await
        .map_err(|error| error.about_field(CLUSTER.name))?;
    let (name, spooled) = log.ok_or_else(|| Error::in_field(FILE, "choose a log"))?;
    uploads::start(&visit.portal, visit.caller(), plan, &name, spooled).await
}

async fn upload_page(visit: &Visit, form: Form) -> PageResult {
    let (read, path) = (visit.read().await?, Form::default());
    read.require_admin()?;
    let panels = Panels::load(visit, &read, &path, SECTION.panels).await?;
    if let Some(file) = panels.download(&visit.centre.slug)? {
        return Ok(file);
    }
    if clusters::all(&read).await?.is_empty() {
        let add = buttons(visit, &read, &path, &[action_link("Add a cluster", &ADD)]).await?;
        return Ok(SECTION.render(
            visit,
            html! {
                <Empty heading="Add a cluster first">
                    <p>"Each log is imported for one cluster, and the centre has none yet."</p>
                </Empty>
                {add}
            },
        ));
    }
    let cluster = Controls::new(&read).of(&form, &CLUSTER).await?;
    let body = html! {
        <form class="card" method="post" enctype="multipart/form-data" data-upload>
            {form.error_summary()}
            <h2>"Upload a log"</h2>
            {cluster}
            <div class="field">
                <label for=FILE>"Log"</label>
                <span class="hint" id="log-notes">
                    "A log from Slurm, PBS, Grid Engine or LSF, a file in the Standard Workload \
                        Format, or a table of jobs. It can be text, gzip or xlsx, up to 2 GiB."
                </span>
                <input id=FILE name=FILE type="file" aria-describedby="log-notes" required />
            </div>
            <details>
                <summary>"How to get a log from Slurm"</summary>
                <p class="secret">
                    <code>{SACCT}</code>
                </p>
            </details>
            {form.input(&uploads::DRY_RUN)}
            <details open=!form.is_valid()>
                <summary>"More options"</summary>
                {OPTIONS[1..].iter().map(|field| form.input(field)).collect::<Html>()}
            </details>
            <button class="button">"Upload the log"</button>
        </form>
        {panels.view()}
    };
    Ok((form.status(), SECTION.render(visit, body)).into_response())
}

pub(crate) async fn show(path: ImportPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    read.require_admin()?;
    let import =
        imports::imports(&read, Some(ImportId(path.import))).await?.pop().ok_or_else(Error::no_such_page)?;
    let page = Page::new(format!("Import {}: {}", path.import, import.name));
    if import.state == ImportState::Running {
        let body = html! {
            <section class="card">
                <h2>
                    <label for="progress">
                        {format!(
                            "Importing: {}% read, {} so far",
                            import.percent,
                            counted(import.summary.runs(), "job"),
                        )}
                    </label>
                </h2>
                <progress id="progress" max="100" value=import.percent></progress>
                <p class="hint">"This page updates by itself. The import continues if you leave."</p>
            </section>
        };
        return Ok(([(header::REFRESH, "1")], SECTION.render_below(&visit, page, body)).into_response());
    }
    let (own, by_month) = (
        Form::of([("import".to_owned(), path.import.to_string())]),
        reports::usage::by_account_and_month(&read).await?,
    );
    let (set_aside, charges) = (
        Panels::load(&visit, &read, &own, &SET_ASIDE).await?,
        import.summary.charges.report(read.calendar()).table(),
    );
    let tables =
        [vec![("months", Some(&by_month)), ("charges", Some(&charges))], set_aside.tables()].concat();
    if let Some(file) = table::download(&visit, &visit.centre.slug, &tables)? {
        return Ok(file);
    }
    let is_loaded =
        import.summary.runs() > 0 && !import.summary.is_dry_run && import.state != ImportState::Undone;
    let undo = buttons(&visit, &read, &own, &[UNDO][..usize::from(is_loaded)]).await?;
    let charges = (import.summary.is_dry_run && !charges.rows.is_empty())
        .then(|| html! { <section class="card">{table::html(&visit, "charges", &charges)}</section> });
    let chart = (!by_month.rows.is_empty() && is_loaded).then(|| {
        let description = "A bar chart of the centre's use by month, with its largest accounts.".to_owned();
        html! {
            <section class="card">
                <h2>"The centre's use by month"</h2>
                {charts::chart(&visit, "months", &charts::stacked_bars(&by_month), description, &by_month)}
            </section>
        }
    });
    Ok(SECTION.render_below(
        &visit,
        page.with_charts(),
        html! {
            {outcome(&visit, &import)}
            {set_aside.view()}
            {charges}
            {chart}
            {undo}
        },
    ))
}

fn outcome(visit: &Visit, Import { state, summary, problem, cluster, .. }: &Import) -> Html {
    let loaded = counted(summary.runs(), "job");
    let (tone, heading) = match state {
        ImportState::Done if summary.runs() == 0 => {
            ("caution", format!("The log has no job of the cluster {cluster}."))
        }
        ImportState::Done if summary.is_dry_run => (
            "good",
            format!("The log has {loaded} of {cluster}. This was a preview, so nothing was imported."),
        ),
        ImportState::Undone => ("caution", format!("This import of {cluster} has been undone.")),
        _ if summary.is_dry_run => {
            ("bad", format!("The preview stopped after {loaded}. Nothing was imported."))
        }
        ImportState::Done if summary.tally.repeated == summary.runs() => {
            ("good", format!("The log has {loaded} of {cluster}, which Bursar had already."))
        }
        ImportState::Done => ("good", format!("Imported {loaded} of {cluster}.")),
        _ => ("bad", format!("The import stopped after {loaded}.")),
    };
    let advice = matches!(state, ImportState::Failed | ImportState::Interrupted).then(|| {
        let cause = problem.as_deref().map_or("The server was stopped.".into(), as_sentence);
        let remedy = if summary.is_dry_run {
            ""
        } else {
            " Upload the log again to import the rest. No job is charged twice."
        };
        html! { <Notice>{cause + remedy}</Notice> }
    });
    let item = |text: &String| html! { <li>{text.clone()}</li> };
    html! {
        <section class=format!("card verdict {tone}")>
            <h2>{heading}</h2>
            {advice}
            <ul class="changes">{summary.results().iter().map(item).collect::<Html>()}</ul>
            {summary
                .warnings(cluster)
                .iter()
                .map(|warning| as_sentence(warning))
                .map(|text| html! { <Notice>{text}</Notice> })
                .collect::<Html>()}
            <p class="actions">
                {(summary.tally.accounts_created > 0 && !summary.is_dry_run)
                    .then(|| {
                        html! {
                            <a class="button" href=visit.path_to(PROJECTS.path) + "#review">
                                "Make projects of the new accounts"
                            </a>
                        }
                    })}
                {(summary.runs() == 0)
                    .then(|| {
                        html! {
                            <a class="button" href=visit.path_to(ADD.page)>
                                "Add a cluster"
                            </a>
                        }
                    })}
                {summary
                    .is_dry_run
                    .then(|| {
                        html! {
                            <a class="button" href=visit.path_to(SECTION.path)>
                                "Upload the log again to import it"
                            </a>
                        }
                    })} <a class="button quiet" href=visit.path_to("#projects")>
                    "See every account"
                </a>
            </p>
        </section>
    }
}
