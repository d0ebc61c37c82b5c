//! The one form of a request, which saves it as a draft or submits it.

use axum::response::{IntoResponse, Redirect, Response};
use bursar_bank::directory::{committees, filesystems};

use bursar_bank::workflows::budgets;
use bursar_bank::workflows::requests::{self, MAX_ATTACHMENT_BYTES, Project, Request};
use bursar_bank::{Error, Read, Result, Write};
use bursar_domain::books::titles;
use bursar_domain::requests::{Kind, OtherAmounts, Space};
use bursar_domain::storage::Bytes;
use bursar_domain::{AccountId, Amount, Currency, Name, long_day};
use bursar_islands::Calculator;

use crate::actions::Action;
use crate::actions::funding::CURRENCY;
use crate::actions::requests::*;
use crate::pages::calculator::{self, CLUSTER, CORES, GPU_TYPE, GPUS, JOBS, TIME_LIMIT};
use crate::pages::choices::Controls;
use crate::pages::other_amounts;
use crate::pages::project::currency_choices;
use crate::portal::visit::Visit;
use crate::routes::{Address, EditRequestPath, NewRequestPath, RequestPath, RequestsPath};
use crate::ui::components::{Empty, Notice};
use crate::ui::error_page::PageResult;
use crate::ui::form::{Control, Field, Form, Upload};
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::phrases::as_sentence;

const FILES: Field =
    Field::new("files", "Attachments", Control::Text).hint("Optional: up to 10 files of 10 MiB each.");
const JOB: [Field; 5] =
    [JOBS, CORES.hint("For each job."), Field { label: "Run time", ..TIME_LIMIT }, GPUS, GPU_TYPE];

pub(crate) async fn new(_: NewRequestPath, visit: Visit) -> PageResult {
    let (read, mut form) =
        (visit.read().await?, Form::from_address(&visit.address, &[PROJECT, KIND, FILESYSTEM])?);
    let project = project_of(&read, form.filled(PROJECT.name)).await?;
    let (currency, last_day) = requests::usual_terms(&read, project.as_ref(), None, read.today()).await?;
    for (field, text) in
        [(FROM, read.today().to_string()), (THROUGH, last_day.to_string()), (CURRENCY, currency.to_string())]
    {
        form.set(field.name, text);
    }
    Ok(page(&visit, &read, &form, None).await?)
}

pub(crate) async fn edit(path: EditRequestPath, visit: Visit) -> PageResult {
    let read = visit.read().await?;
    let request = own(&read, &path.request).await?;
    if !request.state.is_with_applicant() {
        return Ok(Redirect::to(&RequestPath::new(visit.slug(), request.id.0.to_string()).to_string())
            .into_response());
    }
    let proposal = request.proposal.clone();
    let extended = project_of(&read, request.project.as_deref())
        .await?
        .into_iter()
        .flat_map(|project| project.allocations);
    let mut form = Form::new([
        (TO.name, request.to.clone()),
        (KIND.name, proposal.kind.to_string()),
        (TITLE.name, proposal.title),
        (PURPOSE.name, proposal.purpose),
        (AMOUNT.name, budgets::cell_text(proposal.amount)),
        (CURRENCY.name, proposal.currency.to_string()),
        (OTHER_AMOUNTS.name, proposal.other_amounts.to_string()),
        (FROM.name, proposal.from.to_string()),
        (THROUGH.name, proposal.through.to_string()),
        (
            ALLOCATION.name,
            extended.filter(|each| Some(each.id) == proposal.to_extend).map(|each| each.key).collect(),
        ),
        (JUSTIFICATION.name, proposal.justification),
        (RESULTS.name, proposal.results),
        (NEW_PROJECT.name, proposal.new_project.unwrap_or_default()),
        (DEPARTMENT.name, proposal.department.unwrap_or_default()),
    ])?;
    if let Some(Space { filesystem, files }) = proposal.storage {
        let files = files.map(bursar_domain::grouped).unwrap_or_default();
        let space = if proposal.amount > Amount::ZERO {
            Bytes::of_tb(proposal.amount).to_string()
        } else {
            String::new()
        };
        for (field, text) in [
            (FILESYSTEM, filesystem),
            (SPACE, space),
            (MORE_FILES, files),
            (AMOUNT, String::new()),
            (CURRENCY, Currency::su().to_string()),
        ] {
            form.set(field.name, text);
        }
    }
    Ok(page(&visit, &read, &form, Some(&request)).await?)
}

async fn own(read: &Read, number: &str) -> Result<Request> {
    Some(requests::find(read, number).await?)
        .filter(|request| request.rights.amend)
        .ok_or_else(Error::no_such_page)
}

async fn project_of(read: &Read, name: Option<&str>) -> Result<Option<Project>> {
    let is_meant = |project: &Project| name.map(Name::key_of) == Some(Name::key_of(&project.account.name));
    Ok(requests::projects_of(read).await?.into_iter().find(is_meant))
}

pub(crate) async fn save_new(
    _: NewRequestPath,
    visit: Visit,
    upload: Upload<MAX_ATTACHMENT_BYTES>,
) -> PageResult {
    save(&visit, &BEGIN, None, upload).await
}

pub(crate) async fn save_edit(
    path: EditRequestPath,
    visit: Visit,
    mut upload: Upload<MAX_ATTACHMENT_BYTES>,
) -> PageResult {
    let request = own(&visit.read().await?, &path.request).await?;
    upload.form.set("request", path.request);
    save(&visit, &EDIT, Some(&request), upload).await
}

async fn save(
    visit: &Visit,
    action: &Action,
    stored: Option<&Request>,
    Upload { mut form, files }: Upload<MAX_ATTACHMENT_BYTES>,
) -> PageResult {
    let has_files = !files.is_empty();
    other_amounts::gather(&mut form, &OTHER_AMOUNTS);
    if form.text("step") == "calculate" {
        let typed = form.for_island(&[&JOB[..], &[CLUSTER, CURRENCY]].concat());
        calculator::prices(&visit.read().await?)
            .await?
            .amount_to_ask(&typed)
            .into_iter()
            .for_each(|amount| form.set(AMOUNT.name, amount));
    } else {
        let mut write = visit.write().await?;
        let mut fields = action.fields.to_vec();
        fields.push(Field::new("step", "", Control::Text));
        if !form.is_first_submission(&write, &fields).await? {
            return Ok(Redirect::to(&RequestsPath::new(visit.slug()).to_string()).into_response());
        }
        form.check(action.fields, false);
        let outcome = if form.is_valid() {
            Some(execute(visit, action, &mut write, form.clone(), files).await)
        } else {
            None
        };
        if let Some((page, notice)) = form.accept_typed(outcome.transpose())?.flatten() {
            visit.portal.commit(write).await?;
            visit.leave_notice(notice.into()).await?;
            return Ok(Redirect::to(&page).into_response());
        }
    }
    if has_files {
        form.set("files_lost", "true".into());
    }
    Ok(page(visit, &visit.read().await?, &form, stored).await?)
}

/// Returns the request's page, and what to say there.
async fn execute(
    visit: &Visit,
    action: &Action,
    write: &mut Write,
    mut form: Form,
    files: Vec<(String, Vec<u8>)>,
) -> Result<(String, &'static str)> {
    let outcome = action.execute(&visit.portal, write, &form).await?;
    form.set("request", outcome.id.unwrap_or_default());
    let request = requests::find(write, form.text("request")).await?;
    for (name, content) in files {
        requests::attach(write, &request, &name, content).await?;
    }
    let mut notice = "Your request is saved as a draft. Nobody else can see it until you submit it.";
    if form.text("step") == "submit" {
        SUBMIT.execute(&visit.portal, write, &form).await?;
        notice = "Your request is submitted. You will get the decision by email.";
    }
    Ok((outcome.next.unwrap_or_default(), notice))
}

async fn page(visit: &Visit, read: &Read, form: &Form, stored: Option<&Request>) -> Result<Response> {
    let project =
        project_of(read, stored.map_or(form.filled(PROJECT.name), |request| request.project.as_deref()))
            .await?;
    let addressees = requests::addressees(read, project.as_ref()).await?;
    let choice = match stored {
        None => project_choice(visit, read, project.as_ref()).await?,
        Some(_) => None,
    };
    let asking = if form.text(KIND.name) == "storage" { "Ask for storage" } else { "Ask for time" };
    let title = stored.map_or(asking.into(), |request| format!("Change request {}", request.id.0));
    let content = match addressees.is_empty() {
        true => {
            html! {
                <Empty heading="There is nobody to ask here">
                    <p>
                        "The centre has no committee yet. Ask its admins, who can give you an allocation \
                         directly."
                    </p>
                </Empty>
            }
        }
        false => controls(read, form, project.as_ref(), addressees).await?,
    };
    let body = html! {
        <div class="page-heading">
            <h1>{title.clone()}</h1>
            {choice}
        </div>
        {content}
    };
    let page = Page::new(title)
        .with_uploads()
        .below([("Requests".into(), RequestsPath::new(visit.slug()).to_string())]);
    Ok((form.status(), page.render(Some(visit), body)).into_response())
}

async fn project_choice(visit: &Visit, read: &Read, chosen: Option<&Project>) -> Result<Option<Html>> {
    let names: Vec<String> =
        requests::projects_of(read).await?.into_iter().map(|project| project.account.name).collect();
    let link = |name: Option<&String>| {
        let current = (name == chosen.map(|project| &project.account.name)).then_some("page");
        let page = Address::at(visit.path_to(BEGIN.page)).with(PROJECT.name, name).to_string();
        html! {
            <a href=page aria-current=current>
                {name.map_or("For a new project".into(), |name| format!("For {name}"))}
            </a>
        }
    };
    let links = [None].into_iter().chain(names.iter().map(Some)).map(link).collect::<Html>();
    Ok((!names.is_empty()).then(|| {
        html! {
            <nav class="pills" aria-label="Project">
                {links}
            </nav>
        }
    }))
}

/// Shows what each committee tells applicants, and when it takes requests.
async fn advice(read: &Read, addressees: &[(String, String)]) -> Result<Html> {
    let (committees, rounds) = (committees::all(read).await?, committees::rounds(read).await?);
    let item = |committee: &committees::Committee| {
        let when = match rounds
            .iter()
            .find(|round| round.committee == committee.account && round.period.end > read.now())
        {
            Some(round) if round.period.contains(read.now()) => {
                format!("Its next deadline is {}.", long_day(read.calendar().last_day(round.period)))
            }
            _ if committee.terms.rolling => "You can send it a request at any time.".into(),
            Some(round) => {
                format!("Its next round opens on {}.", long_day(read.calendar().day_of(round.period.start)))
            }
            None => "It has no round planned.".into(),
        };
        let about =
            committee.terms.about.as_deref().map(|about| as_sentence(about) + " ").unwrap_or_default();
        html! {
            <p class="hint">
                <b>{committee.title().to_owned()}</b>
                {format!(": {about}{when}")}
            </p>
        }
    };
    Ok(committees
        .iter()
        .filter(|committee| addressees.iter().any(|(name, _)| *name == committee.name))
        .map(item)
        .collect::<Html>())
}

async fn controls(
    read: &Read,
    form: &Form,
    project: Option<&Project>,
    addressees: Vec<(AccountId, String, String)>,
) -> Result<Html> {
    let mut awardable =
        requests::awardable_currencies(read, addressees.iter().map(|each| each.0).collect()).await?;
    // Saving the form must not drop an amount whose pool has gone.
    let asked = form.given::<OtherAmounts>(&OTHER_AMOUNTS).ok().flatten().unwrap_or_default().0.into_keys();
    let gone = Vec::from_iter(asked.filter(|currency| !awardable.contains(currency)));
    awardable.extend(gone);
    let other_amounts = other_amounts::with_menus(form, &OTHER_AMOUNTS, &awardable, form.text(CURRENCY.name));
    let addressees = Vec::from_iter(addressees.into_iter().map(|(_, name, label)| (name, label)));
    let purposes = read
        .centre()
        .all_purposes()
        .map(|purpose| (purpose.to_owned(), as_sentence(purpose).trim_end_matches('.').to_owned()))
        .collect();
    let (advice, currencies, prices) =
        (advice(read, &addressees).await?, currency_choices(read).await?, calculator::prices(read).await?);
    let mut menus = Controls::new(read);
    let (department, job) = (menus.of(form, &DEPARTMENT).await?, menus.of_all(form, &JOB).await?);
    let open = filesystems::all(read).await?.into_iter().filter(|own| own.terms.takes_requests);
    let filesystems = Vec::from_iter(open.map(|own| (own.name.clone(), own.name)));
    let is_offered = |(kind, _): &(&str, &str)| !filesystems.is_empty() || kind.parse() != Ok(Kind::Storage);
    let kinds = Vec::from_iter(
        KINDS.into_iter().filter(is_offered).map(|(kind, label)| (kind.to_owned(), label.to_owned())),
    );
    let only = match &filesystems[..] {
        [(name, _)] => Some(format!("The space is on the file system {name}.")),
        _ => None,
    };
    let storage = (!filesystems.is_empty()).then(|| {
        html! {
            <div class="for-storage">
                {only.map(|text| html! { <p>{text}</p> })}{form.select(&FILESYSTEM, filesystems)}
                <div class="fields">{form.input(&SPACE)}{form.input(&MORE_FILES)}</div>
            </div>
        }
    });
    let renewing = project.filter(|project| project.may_renew).map(|project| {
        let is_one_currency = project.allocations.windows(2).all(|pair| pair[0].currency == pair[1].currency);
        let allocations = project.allocations.iter().map(|each| {
            let currency = if is_one_currency { String::new() } else { format!(", in {}", each.currency) };
            (each.key.clone(), titles::title_of(&each.key) + &currency)
        });
        let allocations = allocations.collect();
        html! {
            {form.select(&KIND, kinds)}
            <div class="for-extension">{form.select(&ALLOCATION, allocations)}</div>
        }
    });
    let (clusters, fields) =
        (calculator::cluster_choices(&prices), form.for_island(&[&JOB[..], &[CLUSTER, CURRENCY]].concat()));
    let calculator = (!clusters.is_empty()).then(|| {
        html! {
            <details class="calculating" open=form.filled(CORES.name).is_some()>
                <summary>"Work out the amount from your jobs"</summary>
                <div class="fields">{job}{form.select(&CLUSTER, clusters)}</div>
                <Calculator prices fields fills=Some(AMOUNT.name.into()) />
            </details>
        }
    });
    let view = html! {
        <form class="card form request" method="post" enctype="multipart/form-data" data-upload>
            // Enter presses a form's first button.
            <button name="step" value="draft" hidden></button>
            {form.error_summary()}
            {form
                .filled("files_lost")
                .map(|_| {
                    html! { <Notice>"Nothing has been saved yet, so choose your attachments again."</Notice> }
                })}
            {form.hidden(&[PROJECT.name])}
            {advice}
            {form.select(&TO, addressees)}
            {renewing}
            {form.input(&TITLE)}
            {project
                .is_none()
                .then(|| {
                    html! {
                        {form.input(&NEW_PROJECT)}
                        {department}
                    }
                })}
            {form.select(&PURPOSE, purposes)}
            <div class="for-funds">
                <div class="fields">{form.input(&AMOUNT)}{form.select(&CURRENCY, currencies)}</div>
                {other_amounts}
                {calculator}
            </div>
            {storage}
            <div class="fields">
                <div class="for-dated">{form.input(&FROM)}</div>
                {form.input(&THROUGH)}
            </div>
            {form.input(&JUSTIFICATION)}
            {project
                .filter(|project| project.may_renew)
                .map(|_| html! { <div class="for-renewal">{form.input(&RESULTS)}</div> })}
            {form.file_input(&FILES, true)}
            <p class="actions">
                <button class="button" name="step" value="submit">
                    "Submit the request"
                </button>
                <button class="button quiet" name="step" value="draft">
                    "Save as a draft"
                </button>
            </p>
        </form>
    };
    Ok(view)
}
