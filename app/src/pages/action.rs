//! The page of any action: a form, then a preview if the action needs one, and then the change itself.

use axum::extract::RawPathParams;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use bursar_bank::store::secrets;
use bursar_bank::tables::sheet;
use bursar_bank::tables::sheet::Sheet;
use bursar_bank::upkeep::long_changes::Attempt;
use bursar_bank::workflows::branding::{Logo, MAX_LOGO_BYTES};
use bursar_bank::{Change, Error, Read, Result, Write, reports};
use bursar_domain::counted;

use super::choices::Controls;
use super::sign_in::within_centre;
use super::wording::Names;
use super::{admin, factors};
use crate::actions::{Action, Confirmation, Intent, OpensOn, Outcome, Verb, members};
use crate::portal::Portal;
use crate::portal::visit::Visit;
use crate::routes::{
    AdminPath, CommitteePath, DepartmentPath, HomePath, InvoicePath, JobPath, JoinPath, LookUpPath, MePath,
    ProjectPath, RequestPath,
};
use crate::ui::components::{Notice, before_and_after, secret_box};
use crate::ui::error_page::PageResult;
use crate::ui::form::{Control, Form, SHEET_FILE, Upload};
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::phrases::as_sentence;
use crate::ui::table;

/// This field carries a digest of the preview, so that a confirmation fails if the result has changed since.
const SEEN: &str = "seen";

pub(crate) fn route(action: &'static Action) -> MethodRouter<Portal> {
    let page = get(move |visit: Visit, path: RawPathParams| show(action, visit, path));
    match action.fields.iter().any(|field| matches!(field.control, Control::Sheet)) {
        true => page.post(move |visit: Visit, path: RawPathParams, upload: Upload<{ sheet::MAX_BYTES }>| {
            submit(action, visit, path, with_special_fields(action, upload))
        }),
        false => page.post(move |visit: Visit, path: RawPathParams, upload: Upload<MAX_LOGO_BYTES>| {
            submit(action, visit, path, with_special_fields(action, upload))
        }),
    }
}

/// Gives the text that the API takes to the fields that a page asks for in another way.
fn with_special_fields<const LIMIT: usize>(
    action: &Action,
    Upload { mut form, mut files }: Upload<LIMIT>,
) -> Form {
    for field in action.fields {
        match (field.control, field.name) {
            (Control::Factors, _) => factors::gather(&mut form, field),
            (Control::OtherAmounts, _) => super::other_amounts::gather(&mut form, field),
            (Control::CustomValues, _) => super::custom_values::gather(&mut form, field),
            (Control::Sheet, name) => match files.pop().map(|(_, content)| Sheet::text_of_file(&content)) {
                // The file takes the place of the text, which may be that of the file before it.
                Some(Ok(text)) => form.set(name, text),
                Some(Err(cause)) => form.refuse(Some(SHEET_FILE.name), cause.0),
                None => {}
            },
            (Control::Image, name) => match files.pop().map(|(_, content)| Logo::try_from(content)) {
                Some(Ok(logo)) => form.set(name, logo.to_string()),
                Some(Err(cause)) => form.refuse(Some(name), cause.0),
                None => {}
            },
            _ => {}
        }
    }
    form
}

fn add_path(form: &mut Form, path: &RawPathParams) {
    path.iter().for_each(|(name, value)| form.set(name, value.to_owned()));
}

/// A form is sent to its page's own address, which names a row if the page was opened to edit one.
fn intent(action: &Action, visit: &Visit) -> Intent {
    let keys: Vec<_> = action
        .keys
        .iter()
        .filter_map(|key| Some(((*key).to_owned(), visit.address.get(key)?.to_owned())))
        .collect();
    if keys.is_empty() { Intent::Add } else { Intent::Edit(Form::of(keys)) }
}

async fn show(action: &'static Action, visit: Visit, path: RawPathParams) -> PageResult {
    let (read, mut form) = (visit.read().await?, Form::blank(action.fields)?);
    for key in action.keys {
        visit.address.get(key).inspect(|value| form.set(key, (*value).to_owned()));
    }
    add_path(&mut form, &path);
    let subject = action.find_subject(&visit.portal, &read, &form).await?;
    let is_keyed = action.keys.iter().all(|key| form.filled(key).is_some());
    if action.opens == OpensOn::Preview || (action.opens == OpensOn::PreviewIfKeyed && is_keyed) {
        drop(read);
        return submit(action, visit, path, form).await;
    }
    for field in action.fields {
        match subject.as_ref().filter(|row| row.values.sent(field.name).is_some()) {
            Some(row) => form.set(field.name, row.values.as_typed(field.name).to_owned()),
            None if field.name == "from" && field.is_required => {
                form.set(field.name, read.calendar().day_of(read.now()).to_string())
            }
            None => {}
        }
    }
    if action.suggested.iter().any(|name| visit.address.get(name).is_some()) {
        for name in action.suggested {
            form.set(name, visit.address.get(name).unwrap_or_default().to_owned());
        }
    }
    let names = Names::before(&read, subject.as_ref()).await?;
    Ok(ActionPage { action, visit: &visit, form: &form, names }.show_form(&read).await?)
}

async fn submit(action: &'static Action, visit: Visit, path: RawPathParams, mut form: Form) -> PageResult {
    add_path(&mut form, &path);
    let is_preview = action.confirmation >= Confirmation::Preview && form.text("step") != "confirm";
    match visit.make(is_preview, |write| attempt(action, &visit, form.clone(), write)).await? {
        Reply::Page(page) => Ok(page),
        Reply::Refusal(form, names) => Ok(ActionPage { action, visit: &visit, form: &form, names }
            .show_form(&visit.read().await?)
            .await?),
        Reply::Done { notice, next } => {
            visit.leave_notice(notice).await?;
            Ok(Redirect::to(&next).into_response())
        }
    }
}

/// What is left to do for a submitted form once its write has ended.
enum Reply {
    Page(Response),
    Refusal(Form, Names),
    Done { notice: String, next: String },
}

async fn attempt(
    action: &'static Action,
    visit: &Visit,
    mut form: Form,
    mut write: Write,
) -> Result<Attempt<Reply>> {
    if !action.is_open_to(&write, &form).await? {
        return Err(Error::no_such_page());
    } else if !form.is_first_submission(&write, action.fields).await? {
        let back = ActionPage { action, visit, form: &form, names: Names::default() }.back();
        return Ok((Reply::Page(Redirect::to(&back).into_response()), None));
    }
    let subject = action.find_subject(&visit.portal, &write, &form).await?;
    let names = Names::before(&write, subject.as_ref()).await?;
    form.check(action.fields, action.endpoint.0 == Verb::Patch);
    let mut outcome = None;
    if form.is_valid() && form.text("step") != "change" {
        let result = action.execute_with(&intent(action, visit), &visit.portal, &mut write, &form).await;
        outcome = form.accept_typed(result)?;
    }
    let Some(mut outcome) = outcome else { return Ok((Reply::Refusal(form, names), None)) };
    let (page, changes) = (ActionPage { action, visit, form: &form, names }, write.changes());
    let digest = outcome.table.as_ref().map(table::json).transpose()?.or(outcome.terms.clone());
    let digest = digest.map(|text| secrets::hash(&text));
    let is_stale = form.filled(SEEN).is_some_and(|seen| Some(seen) != digest.as_deref());
    if action.confirmation >= Confirmation::Preview && (form.text("step") != "confirm" || is_stale) {
        if let Some(table) = &mut outcome.table {
            reports::names::fill_in(&write, table).await?;
        }
        return Ok((Reply::Page(page.preview(&changes, &outcome, digest, is_stale)), None));
    }
    let notice = match outcome.notice {
        Some(notice) => notice,
        None if changes.is_empty() => "Nothing was changed, because it was already so.".into(),
        None => Names::after(&write, &form).await?.fill(action.done, action, &form),
    };
    let reply = match outcome.secret {
        Some(secret) => Reply::Page(page.show_secret(secret)),
        None => Reply::Done { notice, next: outcome.next.unwrap_or_else(|| page.back()) },
    };
    Ok((reply, Some(write)))
}

struct ActionPage<'a> {
    action: &'static Action,
    visit: &'a Visit,
    form: &'a Form,
    names: Names,
}

impl ActionPage<'_> {
    /// Returns the label and address of the page above this one.
    fn parent(&self) -> Option<(String, String)> {
        let (centre, name) = (self.visit.slug(), self.form.text("name"));
        let (label, path) = match self.action.page {
            page if page.contains("/committees/{name}") => {
                (self.names.of_account(name), CommitteePath::new(centre, name).to_string())
            }
            page if page.contains("/departments/{name}") => {
                (name, DepartmentPath::new(centre, name).to_string())
            }
            page if page.starts_with("/requests") => {
                ("The request", RequestPath::new(centre, self.form.text("request")).to_string())
            }
            page if page.starts_with("/parts") || page.starts_with("/reservations") => return None,
            page if page.starts_with("/projects/{name}") => {
                (name, ProjectPath::new(centre, name).to_string())
            }
            page if page.starts_with("/join-requests") => ("Join a project", JoinPath { centre }.to_string()),
            page if page.starts_with("/jobs") => {
                ("The job", JobPath { centre, id: self.form.text("run").parse().ok()? }.to_string())
            }
            page if page.starts_with("/invoices") => {
                ("The invoice", InvoicePath::new(centre, self.form.text("invoice")).to_string())
            }
            page if page.starts_with("/admin") => ("Admin", AdminPath { centre }.to_string()),
            _ => ("My account", MePath { centre }.to_string()),
        };
        Some((label.to_owned(), path))
    }

    fn back(&self) -> String {
        self.visit.address.get("back").and_then(|wish| within_centre(self.visit, wish)).unwrap_or_else(|| {
            self.parent().map_or(HomePath::new(self.visit.slug()).to_string(), |(_, path)| path)
        })
    }

    async fn show_form(&self, read: &Read) -> Result<Response> {
        let Self { action, form, .. } = self;
        let controls = Controls::new(read).of_all(form, action.fields).await?;
        let look_up = (std::ptr::eq(*action, &members::ENROL) && self.visit.has_directory())
            .then(|| LookUpPath::new(self.visit.slug(), form.text("name")).to_string());
        let is_harmful = action.endpoint.0 == Verb::Delete;
        let body = html! {
            // Enter presses a form's first button, which must not be the one that adds a factor.
            <button hidden></button>
            {form.error_summary()}
            {(!action.about.is_empty()).then(|| html! { <p>{action.about}</p> })}
            {look_up
                .map(|page| {
                    html! {
                        <p>
                            <a class="button quiet" href=page>
                                "Find people in the directory"
                            </a>
                        </p>
                    }
                })}
            {form.hidden(&[])}
            {controls}
            <p class="actions">
                <button class=if is_harmful {
                    "button harmful"
                } else {
                    "button"
                }>{if action.confirmation == Confirmation::None { action.label } else { "Preview" }}</button>
                <a class="button quiet" href=self.back()>
                    {if action.opens == OpensOn::Preview { "Go back" } else { "Cancel" }}
                </a>
            </p>
        };
        Ok((form.status(), self.render(body)).into_response())
    }

    fn preview(
        &self,
        changes: &[Change],
        outcome: &Outcome,
        digest: Option<String>,
        is_stale: bool,
    ) -> Response {
        /// A longer preview has its button at the top too.
        const SCREENFUL: usize = 40;
        let tables = outcome.table.iter().chain(&outcome.charges).map(|table| table.rows.len());
        let length = tables.sum::<usize>().max(changes.len()) + outcome.balances.len();
        let shortcut = (length > SCREENFUL).then(|| {
            html! {
                <p class="actions">
                    <button class="button" name="step" value="confirm">
                        {self.action.label}
                    </button>
                </p>
            }
        });
        let carried = self.action.fields.iter().filter(|field| !matches!(field.control, Control::Secret));
        let body = html! {
            {is_stale
                .then(|| {
                    html! {
                        <Notice>
                            "Something has changed since you opened this preview. Check it again before you \
                            confirm."
                        </Notice>
                    }
                })}
            <input type="hidden" name=SEEN value=digest />
            <p>
                {if changes.is_empty() {
                    "This would change nothing."
                } else {
                    "This is a preview. Nothing changes until you confirm it with the button below."
                }}
            </p>
            {(self.action.opens == OpensOn::Preview && !self.action.about.is_empty())
                .then(|| html! { <p>{self.action.about}</p> })}
            {outcome.warning.clone().map(|warning| html! { <Notice>{warning}</Notice> })}
            {shortcut}
            {match &outcome.table {
                Some(rows) => Some(table::html_of_preview(rows)),
                None => (!changes.is_empty()).then(|| table_of(changes)),
            }}
            {outcome.charges.as_ref().map(table::html_of_preview)}
            {before_and_after(&outcome.balance_rows())}

            {self.form.hidden(&carried.map(|field| field.name).collect::<Vec<_>>())}
            <p class="actions">
                <button class="button" name="step" value="confirm">
                    {self.action.label}
                </button>
                {match self.action.opens {
                    OpensOn::Preview => {
                        html! {
                            <a class="button quiet" href=self.back()>
                                "Go back"
                            </a>
                        }
                    }
                    _ => {
                        html! {
                            <button class="button quiet" name="step" value="change">
                                "Go back and change"
                            </button>
                        }
                    }
                }}
            </p>
        };
        self.render(body)
    }

    fn show_secret(&self, secret: String) -> Response {
        let body = html! {
            <p>"Copy this now, because Bursar cannot show it again."</p>
            {secret_box(secret)}
            <p class="actions">
                <a class="button" href=self.back()>
                    "Done"
                </a>
            </p>
        };
        self.render(body)
    }

    fn render(&self, body: Html) -> Response {
        let title = self.names.fill(self.action.title, self.action, self.form);
        let has_file = self.action.fields.iter().any(|field| matches!(field.control, Control::Image));
        let has_sheet = self.action.fields.iter().any(|field| matches!(field.control, Control::Sheet));
        let form = html! {
            <form
                class="card form"
                method="post"
                enctype=(has_file || has_sheet).then_some("multipart/form-data")
                data-upload=has_file
            >
                {body}
            </form>
        };
        let page = if has_file { Page::new(&title).with_uploads() } else { Page::new(&title) };
        match admin::section_of(self.visit, self.action) {
            Some(section) => section.render_below(self.visit, page, form),
            None => page.below(self.parent()).render(
                Some(self.visit),
                html! {
                    <div class="page-heading">
                        <h1>{title}</h1>
                    </div>
                    {form}
                },
            ),
        }
    }
}

/// Shows the recorded changes, with a row for each thing and a line for each detail.
pub(super) fn table_of(changes: &[Change]) -> Html {
    const MAX_SHOWN: usize = 500;
    let row = |change: &Change| {
        let items = change.items().into_iter().map(|item| html! { <li>{item.to_owned()}</li> });
        html! {
            <tr>
                <th scope="row" class="prose">
                    {as_sentence(change.heading()).trim_end_matches('.').to_owned()}
                </th>
                <td class="prose">
                    <ul class="changes">{items.collect::<Html>()}</ul>
                </td>
            </tr>
        }
    };
    let more = i64::try_from(changes.len().saturating_sub(MAX_SHOWN)).unwrap_or_default();
    html! {
        <table class="preview">
            <thead>
                <tr>
                    <th scope="col" class="prose">
                        "What"
                    </th>
                    <th scope="col" class="prose">
                        "How it changes"
                    </th>
                </tr>
            </thead>
            <tbody>{changes.iter().take(MAX_SHOWN).map(row).collect::<Html>()}</tbody>
        </table>
        {(more > 0)
            .then(|| html! { <p>{format!("The table leaves out {}.", counted(more, "further change"))}</p> })}
    }
}
