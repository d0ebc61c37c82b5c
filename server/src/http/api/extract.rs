//! Tokens, bodies and parameters, each refused with the field at fault.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use bursar_bank::directory::credentials;
use bursar_bank::workflows::admission::{Call, Reply, SchedulerQueue};
use bursar_bank::{Caller, CredentialKind};
use bursar_domain::{Amount, Currency};
use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::{Api, Problem};

const USER_HEADER: &str = "Bursar-User";

pub struct Bearer {
    pub caller: Caller,
    pub kind: CredentialKind,
    pub token: String,
}

impl Bearer {
    /// Returns the person whom a personal token reads as.
    pub fn reader(&self) -> Result<&Caller, Problem> {
        self.of_kind(&[CredentialKind::Read, CredentialKind::Write], "a personal token")
    }

    /// Like [`Self::reader`], but also accepts a login token, for the reports that commands on a login node
    /// need.
    pub fn usage_reader(&self) -> Result<&Caller, Problem> {
        self.of_kind(
            &[CredentialKind::Read, CredentialKind::Write, CredentialKind::Login],
            "a personal or a login token",
        )
    }

    pub fn of_kind(&self, kinds: &[CredentialKind], needed: &str) -> Result<&Caller, Problem> {
        kinds
            .contains(&self.kind)
            .then_some(&self.caller)
            .ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, format!("this call needs {needed}")))
    }
}

pub fn token(parts: &Parts) -> &str {
    let credential = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let bearer = credential
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    bearer.map_or("", |(_, token)| token.trim())
}

pub fn bad_token() -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "the bearer token is missing, wrong or expired")
}

impl FromRequestParts<Api> for Bearer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> Result<Self, Problem> {
        let (mut caller, kind) =
            credentials::bearer(api.bank(), token(parts)).await?.ok_or_else(bad_token)?;
        if kind == CredentialKind::Login {
            let user = parts
                .headers
                .get(USER_HEADER)
                .ok_or_else(|| Problem::in_field(USER_HEADER, "a login token needs this header"))?;
            caller = credentials::unix_user(api.bank(), &caller, &String::from_utf8_lossy(user.as_bytes()))
                .await?;
        }
        Ok(Self { caller, kind, token: token(parts).to_owned() })
    }
}

/// The holder of a cluster's token.
pub struct Scheduler(SchedulerQueue, String);

impl Scheduler {
    pub fn centre(&self) -> &str {
        &self.1
    }

    pub async fn call(&self, call: Call) -> Result<Reply, Problem> {
        self.0.call(call).await?.ok_or_else(bad_token)
    }
}

impl FromRequestParts<Api> for Scheduler {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> Result<Self, Problem> {
        if let Some(line) = api.counter.queue_for(token(parts)).await? {
            // A token begins with its centre's slug.
            return Ok(Self(line, token(parts).split('.').next().unwrap_or_default().to_owned()));
        }
        Bearer::from_request_parts(parts, api).await?;
        Err(Problem::new(StatusCode::FORBIDDEN, "this call needs a cluster's token"))
    }
}

/// The body is read as JSON whatever its content type, because a hook's `curl -d` says that it is a form.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Api> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, api: &Api) -> Result<Self, Problem> {
        let bytes = Bytes::from_request(request, api)
            .await
            .map_err(|rejection| Problem::new(rejection.status(), rejection.body_text()))?;
        parse_json(&bytes).map(Self)
    }
}

/// Like [`Body`], for a body that is too large to keep in memory. It is parsed as it arrives.
pub async fn parse_stream<T: DeserializeOwned + Send + 'static>(
    request: Request,
    max_bytes: u64,
) -> Result<T, Problem> {
    let too_large = move || {
        Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is larger than {} MiB", max_bytes >> 20),
        )
    };
    if request.body().size_hint().lower() > max_bytes {
        return Err(too_large());
    }
    let chunks = request.into_body().into_data_stream().map_err(std::io::Error::other);
    let mut bytes = SyncIoBridge::new(StreamReader::new(chunks)).take(max_bytes + 1);
    let parse = move || {
        let parsed = parse(serde_json::Deserializer::from_reader(BufReader::new(&mut bytes)));
        if bytes.limit() == 0 { Err(too_large()) } else { parsed }
    };
    tokio::task::spawn_blocking(parse).await.map_err(bursar_bank::Error::internal)?
}

fn not_json(cause: &dyn std::fmt::Display) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, format!("the body is not a JSON object of this call: {cause}"))
}

pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Problem> {
    if !bytes.trim_ascii_start().starts_with(b"{") {
        return Err(not_json(&"it does not begin with {"));
    }
    parse(serde_json::Deserializer::from_slice(bytes))
}

fn parse<'a, T: DeserializeOwned>(
    mut reader: serde_json::Deserializer<impl serde_json::de::Read<'a>>,
) -> Result<T, Problem> {
    let body = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        // A missing or repeated field has no path, and is named in the message.
        let (path, message) = (error.path().to_string(), error.inner().to_string());
        match (path.as_str(), message.split('`').nth(1)) {
            ("." | "?", Some(field)) if error.inner().is_data() => Problem::in_field(field, &message),
            ("." | "?", _) => not_json(&message),
            _ => Problem::in_field(&path, &message),
        }
    })?;
    reader.end().map_err(|cause| not_json(&cause))?;
    Ok(body)
}

/// This maps each currency to its amount, written digit for digit.
pub type Amounts = BTreeMap<String, Box<RawValue>>;

pub fn amounts(amounts: &[(Currency, Amount)]) -> Amounts {
    amounts
        .iter()
        .filter_map(|(currency, amount)| {
            Some((currency.to_string(), RawValue::from_string(amount.plain()).ok()?))
        })
        .collect()
}
