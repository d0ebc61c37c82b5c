//! An [`Error`] as a page.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use bursar_bank::Error;

use crate::portal::visit::Visit;
use crate::routes::{FrontPath, HomePath};
use crate::ui::frame::Page;
use crate::ui::html::html;
use crate::ui::phrases::as_sentence;

pub struct ErrorPage(Error);

pub(crate) type PageResult = Result<Response, ErrorPage>;

impl<E: Into<Error>> From<E> for ErrorPage {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        if let Error::Internal(cause) = &self.0 {
            tracing::error!("{cause}");
        }
        let mut response = page(None, &self.0);
        response.extensions_mut().insert(self.0);
        response
    }
}

pub fn status_of(error: &Error) -> StatusCode {
    match error {
        Error::Invalid { .. } => StatusCode::BAD_REQUEST,
        Error::NotFound(_) => StatusCode::NOT_FOUND,
        Error::Conflict(_) => StatusCode::CONFLICT,
        Error::Suspended => StatusCode::FORBIDDEN,
        Error::Busy => StatusCode::SERVICE_UNAVAILABLE,
        Error::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

pub(crate) fn page(visit: Option<&Visit>, error: &Error) -> Response {
    let (title, explanation) = match error {
        Error::Invalid { .. } | Error::Conflict(_) => {
            ("That cannot be done", as_sentence(&error.to_string()))
        }
        Error::NotFound(_) => (
            "Not found",
            "This page does not exist, or you do not have access to it. If you should be on a \
                project, ask its PI or one of the centre's admins."
                .into(),
        ),
        Error::Suspended => ("Suspended", as_sentence(&error.to_string())),
        Error::Busy => ("Busy", "Bursar is busy, and nothing was changed. Try again in a moment.".into()),
        Error::Internal(_) => (
            "Something went wrong",
            "This is a fault in Bursar, not a mistake of yours. If it happens again, tell one of the \
                centre's admins."
                .into(),
        ),
    };
    message(visit, status_of(error), title, explanation)
}

/// A link from an email or a teacher that is not found has usually expired, so its page says what to do instead.
pub(crate) async fn of_link(visit: &Visit, page: impl Future<Output = PageResult>) -> PageResult {
    match page.await {
        Err(ErrorPage(Error::NotFound(advice))) => {
            Ok(message(Some(visit), StatusCode::NOT_FOUND, "Not found", as_sentence(&advice)))
        }
        other => other,
    }
}

pub(crate) fn message(
    visit: Option<&Visit>,
    status: StatusCode,
    title: &str,
    explanation: String,
) -> Response {
    let home = visit.map_or(FrontPath.to_string(), |visit| HomePath { centre: visit.slug() }.to_string());
    let body = html! {
        <section class="card narrow">
            <h1>{title.to_owned()}</h1>
            <p>{explanation}</p>
            {visit
                .and_then(|visit| visit.person.as_ref())
                .filter(|person| status == StatusCode::NOT_FOUND && person.is_unconfirmed())
                .map(|_| html! { <p>{super::phrases::UNCONFIRMED}</p> })}
            <p>
                <a href=home>"Go to the home page"</a>
            </p>
        </section>
    };
    (status, Page::new(title).render(visit, body)).into_response()
}
