//! A reviewer's scores, which lead on to their next request.

use axum::response::{IntoResponse, Redirect};
use bursar_bank::Error;
use bursar_bank::workflows::requests::{self, Request};
use bursar_domain::requests::SCORES;

use super::list::{owed, reviews_left};
use super::show;
use crate::actions::reviewing::{
    FOR_APPLICANT, OTHERS_RECOMMENDED, RECOMMENDED, REMARKS, REVIEW, SCORES_GIVEN,
};
use crate::pages::other_amounts;
use crate::portal::visit::Visit;
use crate::routes::RequestPath;
use crate::ui::components::Notice;
use crate::ui::error_page::PageResult;
use crate::ui::form::Form;
use crate::ui::html::{Html, html};

fn criteria(request: &Request) -> impl Iterator<Item = (String, &String)> {
    let all = request.committee.iter().flat_map(|committee| &committee.terms.criteria);
    all.enumerate().map(|(index, criterion)| (format!("score-{index}"), criterion))
}

/// Returns the review form, filled in with the reader's own review if they have given one.
pub(crate) fn stored(request: &Request) -> Form {
    let Some(opinion) = request.own_last_opinion() else { return Form::default() };
    let score = |(name, criterion): (String, &String)| {
        Some((name, opinion.scores.iter().find(|(own, _)| own == criterion)?.1.to_string()))
    };
    let texts = [
        (RECOMMENDED, bursar_domain::grouped(opinion.recommended.exact())),
        (OTHERS_RECOMMENDED, opinion.other_amounts.to_string()),
        (REMARKS, opinion.remarks.clone()),
        (FOR_APPLICANT, opinion.for_applicant.clone()),
    ];
    Form::of(
        criteria(request).filter_map(score).chain(texts.map(|(field, text)| (field.name.to_owned(), text))),
    )
}

pub(crate) async fn submit(path: RequestPath, visit: Visit, mut form: Form) -> PageResult {
    let mut write = visit.write().await?;
    let request = requests::find(&write, &path.request).await?;
    if !request.rights.review {
        return Err(Error::no_such_page().into());
    }
    let scores: Vec<String> = criteria(&request).map(|(name, _)| form.text(&name).to_owned()).collect();
    form.set(SCORES_GIVEN.name, scores.join("\n"));
    form.set("request", path.request);
    other_amounts::gather(&mut form, &OTHERS_RECOMMENDED);
    form.check(REVIEW.fields, false);
    if form.is_valid() {
        let outcome = REVIEW.execute(&visit.portal, &mut write, &form).await;
        form.accept(outcome)?;
    }
    if !form.is_valid() {
        drop(write);
        return show::page(&visit, &visit.read().await?, &request, &form).await;
    }
    let open = requests::open(&write).await?;
    visit.portal.commit(write).await?;
    let left = reviews_left(&open).unwrap_or("You have no reviews left to write.".into());
    visit.leave_notice(format!("Your review of request {} is saved. {left}", request.id.0)).await?;
    let next = owed(&open).min_by_key(|each| (each.id < request.id, each.id)).unwrap_or(&request);
    Ok(Redirect::to(&RequestPath::new(visit.slug(), next.id.0.to_string()).to_string()).into_response())
}

/// Shows the review form. `open` has all the open requests that the reader may see.
pub(crate) fn card(request: &Request, form: &Form, open: &[Request]) -> Html {
    let criterion = |(name, criterion): (String, &String)| {
        let score = |score: i64| {
            let is_chosen = form.text(&name) == score.to_string();
            html! {
                <label>
                    <input type="radio" name=name.clone() value=score checked=is_chosen required />
                    {score}
                </label>
            }
        };
        html! {
            <fieldset class="scores">
                <legend>{criterion.clone()}</legend>
                {SCORES.map(score).collect::<Html>()}
            </fieldset>
        }
    };
    let proposal = &request.proposal;
    let amount = proposal.to_extend.is_none().then(|| {
        match proposal.other_amounts.is_empty() && proposal.storage.is_none() {
            true => form.input(&RECOMMENDED),
            false => form.amount_in(&RECOMMENDED, &proposal.currency),
        }
    });
    let has_next = owed(open).any(|other| other.id != request.id);
    html! {
        <form class="card" method="post">
            <div class="card-top">
                <h2>"Your review"</h2>
                <span class="meta">{reviews_left(open)}</span>
            </div>
            {form.error_summary()}
            <p class="hint" id=SCORES_GIVEN.name>
                "Score from 1 (worst) to 5 (best). A reviewer sees the other reviews only after saving their own."
            </p>
            {(request.own_last_opinion() != request.own_opinion())
                .then(|| {
                    html! {
                        <Notice>
                            "The request has changed since you wrote this review. Check it, and save it again."
                        </Notice>
                    }
                })}
            {criteria(request).map(criterion).collect::<Html>()}
            {amount}
            {other_amounts::in_each(form, &OTHERS_RECOMMENDED, proposal.other_amounts.0.keys())}
            {form.input(&REMARKS)}
            {form.input(&FOR_APPLICANT)}
            <button class="button">{if has_next { "Save and go to the next" } else { REVIEW.label }}</button>
        </form>
    }
}
