//! The page of any action: a form, then a preview if the action needs one, and then the change itself.

use axum::extract::RawPathParams;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use bursar_bank::store::secrets;
use bursar_bank::{Change, Error, Read, Result};
use bursar_domain::counted;

use super::choices::control;
use super::sign_in::within_centre;
use crate::actions::{Action, Confirmation, Intent, OpensOn, Outcome, Verb};
use crate::portal::Portal;
use crate::portal::visit::Visit;
use crate::routes::{
    AdminPath, CommitteePath, DepartmentPath, HomePath, JobPath, MePath, ProjectPath, RequestPath,
    placeholders,
};
use crate::ui::components::{Notice, before_and_after, secret_box};
use crate::ui::error_page::PageResult;
use crate::ui::form::{Control, Form};
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::phrases::as_sentence;
use crate::ui::table;

/// This field carries a digest of the preview, so that a confirmation fails if the result has changed since.
const SEEN: &str = "seen";

pub(crate) fn route(action: &'static Action) -> MethodRouter<Portal> {
    get(move |visit: Visit, path: RawPathParams| show(action, visit, path))
        .post(move |visit: Visit, path: RawPathParams, form: Form| submit(action, visit, path, form))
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
    if action.opens == OpensOn::Preview {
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
    Ok(ActionPage { action, visit: &visit, form: &form }.show_form(&read).await?)
}

async fn submit(action: &'static Action, visit: Visit, path: RawPathParams, mut form: Form) -> PageResult {
    add_path(&mut form, &path);
    let mut write = visit.write().await?;
    if !action.is_open_to(&write, &form).await? {
        return Err(Error::no_such_page().into());
    } else if !form.is_first_submission(&write, action.fields).await? {
        return Ok(Redirect::to(&ActionPage { action, visit: &visit, form: &form }.back()).into_response());
    }
    action.find_subject(&visit.portal, &write, &form).await?;
    form.check(action.fields, action.endpoint.0 == Verb::Patch);
    let mut outcome = None;
    if form.is_valid() && form.text("step") != "change" {
        let result = action.execute_with(&intent(action, &visit), &visit.portal, &mut write, &form).await;
        outcome = form.accept_typed(result)?;
    }
    let (page, changes) = (ActionPage { action, visit: &visit, form: &form }, write.changes());
    let Some(outcome) = outcome else {
        drop(write);
        return Ok(page.show_form(&visit.read().await?).await?);
    };
    let digest = outcome.table.as_ref().map(table::json).transpose()?.or(outcome.terms.clone());
    let digest = digest.map(|text| secrets::hash(&text));
    let is_stale = form.filled(SEEN).is_some_and(|seen| Some(seen) != digest.as_deref());
    if action.confirmation >= Confirmation::Preview && (form.text("step") != "confirm" || is_stale) {
        return Ok(page.preview(&changes, &outcome, digest, is_stale));
    }
    visit.portal.commit(write).await?;
    if let Some(secret) = outcome.secret {
        return Ok(page.show_secret(secret));
    }
    visit.leave_notice(outcome.notice.unwrap_or_else(|| summary(&changes))).await?;
    Ok(Redirect::to(&outcome.next.unwrap_or_else(|| page.back())).into_response())
}

/// Sums up the changes in one line.
pub(super) fn summary(changes: &[Change]) -> String {
    const MAX_CHARACTERS: usize = 240;
    let told: Vec<String> = changes
        .iter()
        .map(|change| as_sentence(&format!("{}: {}", change.subject(), change.details())))
        .collect();
    match told.join(" ") {
        text if text.is_empty() => "Nothing needed changing.".into(),
        text if text.len() <= MAX_CHARACTERS => text,
        _ => "It has been done.".into(),
    }
}

struct ActionPage<'a> {
    action: &'static Action,
    visit: &'a Visit,
    form: &'a Form,
}

impl ActionPage<'_> {
    /// Returns the label and address of the page above this one.
    fn parent(&self) -> Option<(String, String)> {
        let (centre, name) = (self.visit.slug(), self.form.text("name"));
        let (label, path) = match self.action.page {
            page if page.contains("/committees/{name}") => {
                (name, CommitteePath::new(centre, name).to_string())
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
            page if page.starts_with("/jobs") => {
                ("The job", JobPath { centre, id: self.form.text("run").parse().ok()? }.to_string())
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
        let (Self { action, form, .. }, mut controls) = (self, Vec::new());
        for field in action.fields {
            controls.push(control(read, form, field).await?);
        }
        let is_harmful = action.endpoint.0 == Verb::Delete;
        let body = html! {
            {form.error_summary()}
            {(!action.about.is_empty()).then(|| html! { <p>{action.about}</p> })}
            {form.hidden(&[])}
            {controls}
            <p class="actions">
                <button class=if is_harmful {
                    "button harmful"
                } else {
                    "button"
                }>{if action.confirmation == Confirmation::None { action.label } else { "Review" }}</button>
                <a class="button quiet" href=self.back()>
                    {if action.opens == OpensOn::Preview { "Go back and change it" } else { "Cancel" }}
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
        const MAX_SHOWN: usize = 500;
        let change = |change: &Change| {
            html! {
                <li>
                    <b>{as_sentence(change.subject()).trim_end_matches('.').to_owned()}</b>
                    ": "
                    {change.details()}
                </li>
            }
        };
        let more = i64::try_from(changes.len().saturating_sub(MAX_SHOWN)).unwrap_or_default();
        let carried = self.action.fields.iter().filter(|field| !matches!(field.control, Control::Secret));
        let body = html! {
            {is_stale
                .then(|| {
                    html! { <Notice>"Something has changed since you looked. Please look again."</Notice> }
                })}
            <input type="hidden" name=SEEN value=digest />
            <p>
                {if changes.is_empty() {
                    "This would change nothing."
                } else {
                    "Nothing has been changed yet. This is what would be."
                }}
            </p>
            {outcome
                .table
                .is_none()
                .then(|| {
                    html! {
                        <ul class="changes">
                            {changes.iter().take(MAX_SHOWN).map(change).collect::<Html>()}
                            {(more > 0)
                                .then(|| {
                                    html! { <li>{format!("And {}.", counted(more, "more change"))}</li> }
                                })}
                        </ul>
                    }
                })}
            {before_and_after(&outcome.balance_rows())}
            {outcome.warning.clone().map(|warning| html! { <Notice>{warning}</Notice> })}
            {self.form.hidden(&carried.map(|field| field.name).collect::<Vec<_>>())}
            <p class="actions">
                <button class="button" name="step" value="confirm">
                    {self.action.label}
                </button>
                {match self.action.opens {
                    OpensOn::Preview => {
                        html! {
                            <a class="button quiet" href=self.back()>
                                "Cancel"
                            </a>
                        }
                    }
                    _ => {
                        html! {
                            <button class="button quiet" name="step" value="change">
                                "Change it"
                            </button>
                        }
                    }
                }}
            </p>
            {outcome.table.as_ref().map(|rows| table::html_whole(self.visit, rows))}
        };
        self.render(body)
    }

    fn show_secret(&self, secret: String) -> Response {
        let body = html! {
            <p>"Copy it now. It cannot be shown again."</p>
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
        let title = placeholders(self.action.title).fold(self.action.title.to_owned(), |title, name| {
            title.replace(&format!("{{{name}}}"), self.form.text(name))
        });
        let content = html! {
            <div class="page-heading">
                <h1>{title.clone()}</h1>
            </div>
            <form class="card form" method="post">
                {body}
            </form>
        };
        Page::new(title).below(self.parent()).render(Some(self.visit), content)
    }
}
