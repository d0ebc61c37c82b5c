//! Moving over from another system. ColdFront's dump is uploaded and previewed here, and the others have actions of their own.

use axum::extract::{FromRequest, Request};
use axum::response::{IntoResponse, Response};
use bursar_bank::workflows::adoption::Summary;
use bursar_bank::workflows::adoption::coldfront::MAX_BYTES;
use bursar_bank::{Change, Error, Result};

use super::Section;
use crate::actions::adoption::{self, ADOPT, COLDFRONT_DUMP, XDMOD};
use crate::pages::action::table_of;
use crate::portal::visit::Visit;
use crate::routes::{AdminProjectsPath, MovingOverPath, below_centre};
use crate::ui::components::Notice;
use crate::ui::error_page::PageResult;
use crate::ui::form::{Form, Upload};
use crate::ui::frame::Page;
use crate::ui::html::{Html, html};
use crate::ui::table;

pub(super) static SECTION: Section =
    Section { path: below_centre(MovingOverPath::PATH), title: "Moving over", about: "", panels: &[] };

/// This field has the key of the dump that was previewed.
const HELD: &str = "held";

pub(crate) async fn show(_: MovingOverPath, visit: Visit) -> PageResult {
    visit.read().await?.require_admin()?;
    Ok(choices(&visit, &Form::default()))
}

pub(crate) async fn submit(_: MovingOverPath, visit: Visit, request: Request) -> PageResult {
    // Only an admin's upload is worth keeping in memory.
    visit.read().await?.require_admin()?;
    let Upload { mut form, mut files } = Upload::<MAX_BYTES>::from_request(request, &()).await?;
    form.label(&[COLDFRONT_DUMP]);
    let outcome = if form.is_valid() {
        Some(bring(&visit, form.filled(HELD), files.pop().map(|(_, bytes)| bytes)).await)
    } else {
        None
    };
    Ok(match form.accept_typed(outcome.transpose())?.flatten() {
        Some(body) => SECTION.render_below(&visit, Page::new("Bring everything from ColdFront"), body),
        None => (form.status(), choices(&visit, &form)).into_response(),
    })
}

/// Previews a file, or brings over the dump that was previewed.
async fn bring(visit: &Visit, held: Option<&str>, file: Option<Vec<u8>>) -> Result<Html> {
    let (portal, centre) = (&visit.portal, visit.centre.id);
    let dump = match (held, file) {
        (Some(key), _) => portal.held_dumps.get(centre, key).ok_or_else(|| {
            Error::invalid(
                "the preview is over an hour old, or another has taken its place; upload the dump again",
            )
        })?,
        (None, Some(bytes)) => adoption::read_dump(bytes).await?,
        (None, None) => return Err(Error::in_field(COLDFRONT_DUMP.name, "choose a file")),
    };
    let (summary, changes) =
        adoption::from_coldfront(portal, visit.caller(), dump.clone(), held.is_none()).await?;
    let top = match held {
        _ if changes.is_empty() => {
            html! { <Notice>"There is nothing to change, because Bursar has all of this dump already."</Notice> }
        }
        Some(_) => html! {
            <Notice>
                "The dump has been brought over. Until the cut-over you can bring a newer one in the same way."
            </Notice>
            <p class="actions">
                <a class="button" href=AdminProjectsPath::new(visit.slug()).to_string()>
                    "See the projects"
                </a>
            </p>
        },
        None => {
            let key = portal.held_dumps.hold(centre, dump)?;
            html! {
                <form class="card" method="post">
                    <p>"This is a preview. Nothing changes until you confirm it with this button."</p>
                    <input type="hidden" name=HELD value=key />
                    <p class="actions">
                        <button class="button">"Bring it over"</button>
                        <a class="button quiet" href=MovingOverPath::new(visit.slug()).to_string()>
                            "Cancel"
                        </a>
                    </p>
                </form>
            }
        }
    };
    Ok(html! {
        {top}
        {tables(&summary, &changes)}
    })
}

fn tables(Summary { counts, left_out }: &Summary, changes: &[Change]) -> Html {
    let mut counts = counts.table();
    counts.remove_blank_columns();
    html! {
        <section class="card">{table::html_of_preview(&counts)}</section>
        <section class="card">{table::html_of_preview(&left_out.table())}</section>
        {(!changes.is_empty())
            .then(|| {
                html! {
                    <details class="card">
                        <summary>"Each change"</summary>
                        {table_of(changes)}
                    </details>
                }
            })}
    }
}

fn choices(visit: &Visit, form: &Form) -> Response {
    let body = html! {
        {form.error_summary()}
        <form class="card" method="post" enctype="multipart/form-data">
            <h2>"From ColdFront"</h2>
            <p>
                "People, projects, allocations, quotas, publications and grants come over from a dump of ColdFront 1. No password is stored, and no email is sent. Make the dump with this command:"
            </p>
            <p class="secret">
                <code>
                    "coldfront dumpdata --natural-foreign --format=json auth.user user project allocation resource field_of_science publication grant research_output > dump.json"
                </code>
            </p>
            {form.file_input(&COLDFRONT_DUMP, false)}
            <button class="button">"Preview"</button>
        </form>
        <section class="card">
            <h2>"From Open XDMoD"</h2>
            <p>
                "Its jobs are imported like any log. Its hierarchy becomes departments, and its groups become projects."
            </p>
            <a class="button quiet" href=visit.path_to(XDMOD.page)>
                "Bring departments and names"
            </a>
        </section>
        <section class="card">
            <h2>"From Slurm's own limits, or Gold"</h2>
            <p>"Accounts become projects, and their limits or balances become allocations."</p>
            <a class="button quiet" href=visit.path_to(ADOPT.page)>
                "Bring accounts"
            </a>
        </section>
    };
    SECTION.frame(visit, Page::new(SECTION.title).below([super::overview::SECTION.crumb(visit)]), body)
}
