//! Where a class's join link leads.

use axum::response::{IntoResponse, Redirect};
use bursar_bank::Error;
use bursar_bank::directory::projects;
use bursar_bank::workflows::joining;
use bursar_domain::long_day;

use crate::actions::joining::JOIN_CLASS;
use crate::portal::visit::Visit;
use crate::routes::ClassLinkPath;
use crate::ui::error_page::{PageResult, of_link};
use crate::ui::form::Form;
use crate::ui::frame::Page;
use crate::ui::html::html;

pub(crate) async fn show(path: ClassLinkPath, visit: Visit) -> PageResult {
    // A rehearsal tells the reader at once if the link will not let them in.
    let (write, mut form) = (visit.portal.bank.rehearse(visit.caller()).await?, Form::default());
    let outcome = joining::join_by_link(&write, &path.secret).await;
    drop(write);
    if !matches!(outcome, Err(Error::NotFound(_))) {
        form.accept(outcome)?;
    }
    of_link(&visit, page(&path, &visit, &form)).await
}

pub(crate) async fn join(path: ClassLinkPath, visit: Visit) -> PageResult {
    let (mut write, mut form) =
        (visit.write().await?, Form::of([("secret".to_owned(), path.secret.clone())]));
    let outcome = JOIN_CLASS.execute(&visit.portal, &mut write, &form).await;
    let Some(outcome) = form.accept_typed(outcome)? else {
        drop(write);
        return of_link(&visit, page(&path, &visit, &form)).await;
    };
    visit.portal.commit(write).await?;
    visit.leave_notice(outcome.notice.unwrap_or_default()).await?;
    Ok(Redirect::to(&outcome.next.unwrap_or_default()).into_response())
}

async fn page(path: &ClassLinkPath, visit: &Visit, form: &Form) -> PageResult {
    let read = visit.read().await?;
    let class = joining::class_of_link(&read, &path.secret).await?;
    let term = projects::term(&read, &class).await?.filter(|term| term.last_day >= read.today());
    let until = term.map(|term| format!(", until {}", long_day(term.last_day))).unwrap_or_default();
    let title = format!("Join {}", class.title.as_ref().unwrap_or(&class.name));
    let offer = form.is_valid().then(|| html! {
        <p>
            {format!(
                "As a student of this class you can run jobs with --account={}{until}. Its instructors see your name and your jobs.",
                class.name,
            )}
        </p>
        <p class="actions">
            <button class="button">{JOIN_CLASS.label}</button>
        </p>
    });
    let body = html! {
        <form class="card form" method="post">
            <h1>{title.clone()}</h1>
            {form.error_summary()}
            {offer}
        </form>
    };
    Ok((form.status(), Page::new(title).render(Some(visit), body)).into_response())
}
