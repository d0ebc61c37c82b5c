//! The call of any listing: an array of rows, a page at a time.

use axum::extract::State;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use bursar_app::actions::Action;
use bursar_app::listings::{self, Listing};
use bursar_app::ui::form::{Control, Field, Form};
use bursar_app::ui::table;
use bursar_bank::tables::paging::{Paged, Window};
use bursar_bank::{CredentialKind, Error};
use serde_json::value::RawValue;

use super::extract::Bearer;
use super::input::Input;
use super::{Api, Problem};

const DEFAULT_ROWS: i64 = 200;
const LIMIT: Field =
    Field::new("limit", "Limit", Control::Integer(1, 1_000)).hint("The most rows to give; by default 200.");
const OFFSET: Field =
    Field::new("offset", "Offset", Control::Integer(0, 1_000_000_000)).hint("The rows to skip.");
const SORT: Field =
    Field::new("sort", "Sort", Control::Text).hint("A key of the rows, after a - to descend.");
pub const PAGING: [Field; 3] = [LIMIT, OFFSET, SORT];

pub fn route(listing: &'static Listing) -> MethodRouter<Api> {
    get(move |State(api), bearer, input| call(listing, api, bearer, input))
}

async fn call(
    listing: &'static Listing,
    api: Api,
    bearer: Bearer,
    input: Input,
) -> Result<Response, Problem> {
    let follows_own_import =
        bearer.kind == CredentialKind::Scheduler && std::ptr::eq(listing, &listings::IMPORTS);
    let caller = match listing.is_for_login_nodes() {
        _ if follows_own_import => &bearer.caller,
        true => bearer.usage_reader()?,
        false => bearer.reader()?,
    };
    let fields = [listing.filters, &PAGING].concat();
    let form = input.form(&fields)?.checked(&fields, false)?;
    let report = listing.report(&api.portal, &api.bank().read(caller).await?, &form, &window(&form)?).await?;
    page(&input, &form, &report.paged())
}

pub fn window(form: &Form) -> Result<Window, Error> {
    let order = form
        .given::<String>(&SORT)?
        .map(|key| key.strip_prefix('-').map_or((key.clone(), false), |key| (key.to_owned(), true)));
    Ok(Window {
        order,
        rows: Some((form.given(&OFFSET)?.unwrap_or(0), form.given(&LIMIT)?.unwrap_or(DEFAULT_ROWS))),
    })
}

pub fn page(input: &Input, form: &Form, Paged { table, count }: &Paged) -> Result<Response, Problem> {
    let next = window(form)?.rows.map(|(first, most)| first + most).filter(|next| next < count).map(|next| {
        let others = input.query.iter().filter(|(name, _)| name != OFFSET.name);
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(others)
            .append_pair(OFFSET.name, &next.to_string())
            .finish();
        [(header::LINK, format!("<{}?{query}>; rel=\"next\"", input.path))]
    });
    Ok((
        next,
        [("x-total-count", count.to_string())],
        [(header::CONTENT_TYPE, "application/json")],
        table::json(table)?,
    )
        .into_response())
}

/// Returns the one row that an action is about.
pub async fn subject(
    action: &'static Action,
    api: Api,
    bearer: Bearer,
    input: Input,
) -> Result<Response, Problem> {
    let read = api.bank().read(bearer.reader()?).await?;
    let row =
        action.subject_row(&api.portal, &read, &input.form(&[])?).await?.ok_or_else(Error::no_such_page)?;
    let [object]: [Box<RawValue>; 1] =
        serde_json::from_str(&table::json(&row.report.table())?).map_err(Error::internal)?;
    Ok(axum::Json(object).into_response())
}
