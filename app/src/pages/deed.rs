//! The page of any deed: a form, then for a weighty one a look at what would change, then the deed.

use axum::extract::RawPathParams;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get};
use bursar_bank::{Change, Error, Read, Result, credentials};
use bursar_domain::counted;

use super::choices::control;
use super::sign_in::within_centre;
use crate::Portal;
use crate::address::{fill, placeholders};
use crate::components::{Notice, before_and_after, secret_box};
use crate::deeds::{Care, Deed, Done, Intent, OpensOn, Verb};
use crate::form::{Control, Form};
use crate::frame::Page;
use crate::html::{Html, html};
use crate::phrases::as_sentence;
use crate::problem::Answer;
use crate::table::{self, Row};
use crate::visit::Visit;

/// The field that carries a digest of what was reviewed.
const SEEN: &str = "seen";

pub fn route(deed: &'static Deed) -> MethodRouter<Portal> {
    get(move |visit: Visit, path: RawPathParams| show(deed, visit, path))
        .post(move |visit: Visit, path: RawPathParams, form: Form| submit(deed, visit, path, form))
}

fn add_path(form: &mut Form, path: &RawPathParams) {
    path.iter().for_each(|(name, value)| form.set(name, value.to_owned()));
}

/// A form is sent to its page's own address, which names a row if the page was opened to edit one.
fn intent(deed: &Deed, visit: &Visit) -> Intent {
    let keys: Vec<_> = deed
        .keys
        .iter()
        .filter_map(|key| Some(((*key).to_owned(), visit.address.get(key)?.to_owned())))
        .collect();
    if keys.is_empty() { Intent::Add } else { Intent::Edit(Form::of(keys)) }
}

async fn show(deed: &'static Deed, visit: Visit, path: RawPathParams) -> Answer {
    let (read, mut form) = (visit.read().await?, Form::blank(deed.fields)?);
    for key in deed.keys {
        visit.address.get(key).inspect(|value| form.set(key, (*value).to_owned()));
    }
    add_path(&mut form, &path);
    let subject = deed.find_subject(&visit.portal, &read, &form).await?;
    if deed.opens == OpensOn::Review {
        drop(read);
        return submit(deed, visit, path, form).await;
    }
    let row = subject.as_ref().and_then(|table| Row::all(table).next());
    for field in deed.fields {
        match row.and_then(|row| row.get(field.name)) {
            Some(value) => form.set(field.name, value),
            None if field.name == "from" && field.is_required => {
                form.set(field.name, read.calendar().day_of(read.now()).to_string())
            }
            None => {}
        }
    }
    if deed.suggested.iter().any(|name| visit.address.get(name).is_some()) {
        for name in deed.suggested {
            form.set(name, visit.address.get(name).unwrap_or_default().to_owned());
        }
    }
    Ok(DeedPage { deed, visit: &visit, form: &form }.ask(&read).await?)
}

async fn submit(deed: &'static Deed, visit: Visit, path: RawPathParams, mut form: Form) -> Answer {
    add_path(&mut form, &path);
    let mut write = visit.write().await?;
    if !deed.is_open_to(&write, &form).await? {
        return Err(Error::no_such_page().into());
    } else if !form.is_first_submission(&write, deed.fields).await? {
        return Ok(Redirect::to(&DeedPage { deed, visit: &visit, form: &form }.back()).into_response());
    }
    deed.find_subject(&visit.portal, &write, &form).await?;
    form.check(deed.fields, deed.call.0 == Verb::Patch);
    let mut done = None;
    if form.is_sound() && form.text("step") != "change" {
        let outcome = deed.carry_out_to(&intent(deed, &visit), &visit.portal, &mut write, &form).await;
        done = form.accept_typed(outcome)?;
    }
    let (page, changes) = (DeedPage { deed, visit: &visit, form: &form }, write.changes());
    let Some(done) = done else {
        drop(write);
        return Ok(page.ask(&visit.read().await?).await?);
    };
    let digest = done.table.as_ref().map(table::json).transpose()?.or(done.terms.clone());
    let digest = digest.map(|text| credentials::hash(&text));
    let is_stale = form.filled(SEEN).is_some_and(|seen| Some(seen) != digest.as_deref());
    if deed.care >= Care::Reviewed && (form.text("step") != "confirm" || is_stale) {
        return Ok(page.review(&changes, &done, digest, is_stale));
    }
    visit.portal.commit(write).await?;
    if let Some(secret) = done.secret {
        return Ok(page.reveal(secret));
    }
    visit.leave_notice(done.notice.unwrap_or_else(|| summary(&changes))).await?;
    Ok(Redirect::to(&done.next.map_or(page.back(), |next| visit.path_to(&next))).into_response())
}

/// What has been done, in a line.
pub(super) fn summary(changes: &[Change]) -> String {
    const MOST_CHARACTERS: usize = 240;
    let told: Vec<String> = changes
        .iter()
        .map(|change| as_sentence(&format!("{}: {}", change.subject(), change.details())))
        .collect();
    match told.join(" ") {
        text if text.is_empty() => "Nothing needed changing.".into(),
        text if text.len() <= MOST_CHARACTERS => text,
        _ => "It has been done.".into(),
    }
}

struct DeedPage<'a> {
    deed: &'static Deed,
    visit: &'a Visit,
    form: &'a Form,
}

impl DeedPage<'_> {
    /// The page above this one.
    fn parent(&self) -> Option<(String, String)> {
        let (label, page) = match self.deed.page {
            page if page.contains("/committees/{name}") => (self.form.text("name"), "/committees/{name}"),
            page if page.contains("/departments/{name}") => (self.form.text("name"), "/departments/{name}"),
            page if page.starts_with("/requests") => ("The request", "/requests/{request}"),
            page if page.starts_with("/parts") || page.starts_with("/reservations") => return None,
            page if page.contains("{name}") => (self.form.text("name"), "/projects/{name}"),
            page if page.starts_with("/jobs") => ("The job", "/jobs/{run}"),
            page if page.starts_with("/admin") => ("Admin", "/admin"),
            _ => ("My account", "/me"),
        };
        Some((
            label.to_owned(),
            self.visit.path_to(&fill(page, |name| Some(self.form.text(name).to_owned()))),
        ))
    }

    fn back(&self) -> String {
        self.visit
            .address
            .get("back")
            .and_then(|wish| within_centre(self.visit, wish))
            .unwrap_or_else(|| self.parent().map_or(self.visit.path_to(""), |(_, path)| path))
    }

    async fn ask(&self, read: &Read) -> Result<Response> {
        let (Self { deed, form, .. }, mut controls) = (self, Vec::new());
        for field in deed.fields {
            controls.push(control(read, form, field).await?);
        }
        let is_harmful = deed.call.0 == Verb::Delete;
        let body = html! {
            {form.error_summary()}
            {(!deed.about.is_empty()).then(|| html! { <p>{deed.about}</p> })}
            {form.hidden(&[])}
            {controls}
            <p class="actions">
                <button class=if is_harmful { "button harmful" } else { "button" }>{if deed.care == Care::None { deed.label } else { "Review" }}</button>
                <a class="button quiet" href=self.back()>{if deed.opens == OpensOn::Review { "Go back and change it" } else { "Cancel" }}</a>
            </p>
        };
        Ok((form.status(), self.render(body)).into_response())
    }

    fn review(&self, changes: &[Change], done: &Done, digest: Option<String>, is_stale: bool) -> Response {
        const MOST_SHOWN: usize = 500;
        let change = |change: &Change| html! { <li><b>{as_sentence(change.subject()).trim_end_matches('.').to_owned()}</b>": "{change.details()}</li> };
        let more = i64::try_from(changes.len().saturating_sub(MOST_SHOWN)).unwrap_or_default();
        let carried = self.deed.fields.iter().filter(|field| !matches!(field.control, Control::Secret));
        let body = html! {
            {is_stale.then(|| html! { <Notice>"Something has changed since you looked. Please look again."</Notice> })}
            <input type="hidden" name=SEEN value=digest/>
            <p>{if changes.is_empty() { "This would change nothing." } else { "Nothing has been changed yet. This is what would be." }}</p>
            {done.table.is_none().then(|| html! {
                <ul class="changes">
                    {changes.iter().take(MOST_SHOWN).map(change).collect::<Html>()}
                    {(more > 0).then(|| html! { <li>{format!("And {}.", counted(more, "more change"))}</li> })}
                </ul>
            })}
            {before_and_after(&done.figures())}
            {done.warning.clone().map(|warning| html! { <Notice>{warning}</Notice> })}
            {self.form.hidden(&carried.map(|field| field.name).collect::<Vec<_>>())}
            <p class="actions">
                <button class="button" name="step" value="confirm">{self.deed.label}</button>
                {match self.deed.opens {
                    OpensOn::Review => html! { <a class="button quiet" href=self.back()>"Cancel"</a> },
                    _ => html! { <button class="button quiet" name="step" value="change">"Change it"</button> },
                }}
            </p>
            {done.table.as_ref().map(|rows| table::html_whole(self.visit, rows))}
        };
        self.render(body)
    }

    fn reveal(&self, secret: String) -> Response {
        let body = html! {
            <p>"Copy it now. It cannot be shown again."</p>
            {secret_box(secret)}
            <p class="actions"><a class="button" href=self.back()>"Done"</a></p>
        };
        self.render(body)
    }

    fn render(&self, body: Html) -> Response {
        let title = placeholders(self.deed.title).fold(self.deed.title.to_owned(), |title, name| {
            title.replace(&format!("{{{name}}}"), self.form.text(name))
        });
        let content = html! { <div class="page-heading"><h1>{title.clone()}</h1></div><form class="card form" method="post">{body}</form> };
        Page::new(title).below(self.parent()).render(Some(self.visit), content)
    }
}
