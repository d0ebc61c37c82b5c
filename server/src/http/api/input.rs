//! A call's path, query and JSON body, as the same form that a page would have sent.

use std::collections::BTreeMap;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, OriginalUri, Query, RawPathParams, Request};
use axum::http::Uri;
use bursar_app::ui::form::{Field, Form};
use bursar_bank::Error;
use serde_json::value::RawValue;

use super::extract::parse_json;
use super::{Api, Problem};

pub struct Input {
    pub path: String,
    pub query: Vec<(String, String)>,
    in_path: Vec<(String, String)>,
    body: Bytes,
}

impl FromRequest<Api> for Input {
    type Rejection = Problem;

    async fn from_request(request: Request, api: &Api) -> Result<Self, Problem> {
        let (mut parts, body) = request.into_parts();
        let in_path = RawPathParams::from_request_parts(&mut parts, api).await.map_err(Error::invalid)?;
        let in_path = in_path.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let head =
            Self::of(parts.extensions.get::<OriginalUri>().map_or(&parts.uri, |original| &original.0))?;
        let body = Bytes::from_request(Request::from_parts(parts, body), api).await;
        Ok(Self {
            in_path,
            body: body.map_err(|rejection| Problem::new(rejection.status(), rejection.body_text()))?,
            ..head
        })
    }
}

impl Input {
    /// Reads only the address, for a call whose body is not JSON.
    pub fn of(uri: &Uri) -> Result<Self, Problem> {
        let query = Query::try_from_uri(uri).map_err(Error::invalid)?.0;
        Ok(Self { path: uri.path().to_owned(), query, in_path: Vec::new(), body: Bytes::new() })
    }

    /// Makes a form of these fields. Any other field is refused, because a misspelt one would be taken for
    /// absent.
    pub fn form(&self, fields: &[Field]) -> Result<Form, Problem> {
        let mut given = self.query.clone();
        if !self.body.trim_ascii().is_empty() {
            for (name, value) in parse_json::<BTreeMap<String, Box<RawValue>>>(&self.body)? {
                let text = as_text(&value).ok_or_else(|| {
                    Problem::in_field(
                        &name,
                        "it must be text, a number, true, false, null or a list of those",
                    )
                })?;
                given.push((name, text));
            }
        }
        if let Some((unknown, _)) =
            given.iter().find(|(name, _)| fields.iter().all(|field| field.name != name))
        {
            let names: Vec<&str> = fields.iter().map(|field| field.name).collect();
            return Err(Problem::in_field(
                unknown,
                format!("there is no such field; this call takes {}", names.join(", ")),
            ));
        }
        Ok(Form::of(given.into_iter().chain(self.in_path.clone())))
    }
}

/// Turns a JSON value into a field's text. A number keeps its own digits, null is empty, and a list has a
/// line for each item.
fn as_text(value: &RawValue) -> Option<String> {
    let scalar = |json: &str| match json.as_bytes().first()? {
        b'"' => serde_json::from_str(json).ok(),
        b'n' => Some(String::new()),
        b'{' | b'[' => None,
        _ => Some(json.to_owned()),
    };
    match serde_json::from_str::<Vec<&RawValue>>(value.get()) {
        Ok(items) => {
            Some(items.iter().map(|item| scalar(item.get())).collect::<Option<Vec<String>>>()?.join("\n"))
        }
        Err(_) => scalar(value.get()),
    }
}
