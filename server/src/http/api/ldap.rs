//! The calls that wait for the LDAP directory. They are not listings, because a listing keeps a transaction open.

use axum::extract::{Path, State};
use axum::response::Response;
use bursar_app::ui::form::{Control, Field};

use super::extract::Bearer;
use super::input::Input;
use super::listings::{PAGING, page, window};
use super::{Api, Problem};

pub const SEARCH: Field = Field::new("search", "Name or username", Control::Text).required();

/// Look people up in the LDAP directory
///
/// It takes the token of someone who may add members to the project, and finds about twenty people at most.
#[utoipa::path(get, path = "/api/v1/projects/{name}/directory", tag = "projects", params(("name" = String, Path)), responses((status = 200, description = "The people")))]
pub async fn look_up(
    State(api): State<Api>,
    bearer: Bearer,
    Path(name): Path<String>,
    input: Input,
) -> Result<Response, Problem> {
    let caller = bearer.reader()?;
    let directory = api.portal.directories.require(&caller.centre)?;
    let form = input.form(&[SEARCH])?.checked(&[SEARCH], false)?;
    let found = directory
        .look_up(api.bank(), caller, &name, &form.given::<String>(&SEARCH)?.unwrap_or_default())
        .await?;
    page(&input, &form, &found.paged())
}

/// See what a sync with the LDAP directory would change
#[utoipa::path(get, path = "/api/v1/directory/dry-run", tag = "directory", responses((status = 200, description = "A page of the problems and the changes")))]
pub async fn dry_run(State(api): State<Api>, bearer: Bearer, input: Input) -> Result<Response, Problem> {
    let (caller, form) = (bearer.reader()?, input.form(&PAGING)?.checked(&PAGING, false)?);
    api.bank().read(caller).await?.require_admin()?;
    let steps = api.portal.directories.require(&caller.centre)?.dry_run(api.bank(), caller).await?;
    page(&input, &form, &window(&form)?.cut(steps.erase())?.paged())
}
