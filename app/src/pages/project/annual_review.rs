//! The one page on which a PI confirms a project's outcomes, description and members.

use axum::response::{IntoResponse, Redirect};
use bursar_bank::Error;
use bursar_bank::reports::outcomes::{Shown, about};
use bursar_bank::workflows::outcomes::annual_reviews;
use bursar_domain::access::Role;
use bursar_domain::long_day;
use bursar_domain::outcomes::{ReviewSchedule, ReviewState};

use super::outcomes::{GRANTS, PUBLICATIONS};
use super::{Project, Tab};
use crate::actions::outcomes::{CUSTOM, DESCRIPTION, LEAVERS, REFERENCES, REVIEW, SCIENCE};
use crate::pages::choices::Controls;
use crate::pages::custom_values;
use crate::pages::panel::{Panel, Panels};
use crate::portal::visit::Visit;
use crate::routes::{AnnualReviewPath, OutcomesPath};
use crate::ui::error_page::PageResult;
use crate::ui::form::{Field, Form};
use crate::ui::html::html;
use crate::ui::phrases::review_due;

static LISTED: [Panel; 2] = [
    GRANTS,
    Panel { buttons: &[], empty: "No publication is listed yet. You can paste some below.", ..PUBLICATIONS },
];

pub(crate) async fn show(path: AnnualReviewPath, visit: Visit) -> PageResult {
    page(&visit, &path.name, None).await
}

pub(crate) async fn submit(path: AnnualReviewPath, visit: Visit, mut form: Form) -> PageResult {
    let mut write = visit.write().await?;
    form.set("name", path.name.clone());
    custom_values::gather(&mut form, &CUSTOM);
    REVIEW.find_subject(&visit.portal, &write, &form).await?;
    if form.is_first_submission(&write, REVIEW.fields).await? {
        form.label(REVIEW.fields);
        let outcome = REVIEW.execute(&visit.portal, &mut write, &form).await;
        let Some(outcome) = form.accept_typed(outcome)? else {
            drop(write);
            return page(&visit, &path.name, Some(form)).await;
        };
        visit.portal.commit(write).await?;
        visit.leave_notice(outcome.notice.unwrap_or_default()).await?;
    }
    Ok(Redirect::to(&OutcomesPath::new(visit.slug(), path.name).to_string()).into_response())
}

async fn page(visit: &Visit, name: &str, typed: Option<Form>) -> PageResult {
    let read = visit.read().await?;
    let project = Project::find(visit, &read, name).await?;
    let standing = annual_reviews::standing(&read, &project.account)
        .await?
        .filter(|_| project.may_manage)
        .ok_or_else(Error::no_such_page)?;
    let panels = Panels::load(visit, &read, &project.path, &LISTED).await?;
    if let Some(file) = panels.download(name)? {
        return Ok(file);
    }
    let form = match typed {
        Some(form) => form,
        None => {
            let own = about(&read, Shown::of(&read, &project.account)?).await?.rows.remove(0);
            let values = [
                (DESCRIPTION.name, own.description),
                (SCIENCE.name, own.field_of_science),
                ("name", Some(name.to_owned())),
            ];
            Form::new(values.map(|(name, value)| (name, value.unwrap_or_default())))?
        }
    };
    let mut controls = Controls::new(&read);
    let new_papers = controls.of(&form, &Field { label: "New publications", ..REFERENCES }).await?;
    let (details, members) =
        (controls.of_all(&form, &[DESCRIPTION, SCIENCE, CUSTOM]).await?, controls.of(&form, &LEAVERS).await?);
    let heading = match standing.state {
        ReviewState::UpToDate => format!(
            "No review is due. The next one opens on {}.",
            long_day(ReviewSchedule::opening(standing.deadline))
        ),
        _ => review_due(&standing),
    };
    let body = html! {
        {form.error_summary()}
        <h2>{heading}</h2>
        <p>
            "Check the grants, publications, description and members below, and confirm them at the end of the page."
        </p>
        {panels.view()}
        <form class="card form" method="post">
            {form.hidden(&[])}
            {new_papers}
            {details}
            {members}
            {project
                .members
                .iter()
                .all(|own| own.role == Role::Pi)
                .then(|| html! { <p>"The PI is the project's only member."</p> })}
            <p class="actions">
                <button class="button">{REVIEW.label}</button>
            </p>
        </form>
    };
    Ok((form.status(), project.render(Tab::Outcomes, None, body)).into_response())
}
