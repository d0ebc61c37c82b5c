//! A client of Bursar's API, for the agent and for the users' commands.

use std::path::Path;
use std::time::Duration;

use bursar_bank::{Error, Result};
use reqwest::{Client, RequestBuilder, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Clone)]
pub struct Remote {
    client: Client,
    base: String,
    token: String,
}

impl Remote {
    pub fn at(url: &str, token: &str) -> Result<Self> {
        let url: url::Url =
            url.parse().map_err(|_| Error::in_field("url", "write it like https://bursar.example.edu"))?;
        let client =
            Client::builder().redirect(reqwest::redirect::Policy::none()).build().map_err(Error::internal)?;
        Ok(Self {
            client,
            base: url.as_str().trim_end_matches('/').to_owned(),
            token: token.trim().to_owned(),
        })
    }

    /// Connects through the agent's socket. No token is needed, because the agent knows who is calling.
    pub fn through_agent(socket: &Path) -> Result<Self> {
        let client = Client::builder()
            .unix_socket(socket)
            .tls_built_in_root_certs(false)
            .build()
            .map_err(Error::internal)?;
        Ok(Self { client, base: "http://agent".into(), token: String::new() })
    }

    pub fn get(&self, call: &str, patience: Duration) -> RequestBuilder {
        self.client.get(format!("{}/api/v1/{call}", self.base)).bearer_auth(&self.token).timeout(patience)
    }

    pub fn post(&self, call: &str, body: &impl Serialize, patience: Duration) -> RequestBuilder {
        self.client
            .post(format!("{}/api/v1/{call}", self.base))
            .bearer_auth(&self.token)
            .timeout(patience)
            .json(body)
    }
}

/// A call that is wrong in itself is [`Error::Invalid`], [`Error::NotFound`] or [`Error::Conflict`]. Any other failure may pass.
pub async fn answer<T: DeserializeOwned>(request: RequestBuilder) -> Result<T> {
    let unreachable = |cause: reqwest::Error| {
        let root =
            std::iter::successors(Some(&cause as &dyn std::error::Error), |cause| cause.source()).last();
        Error::internal(format!(
            "Bursar cannot be reached: {}",
            root.map(ToString::to_string).unwrap_or_default()
        ))
    };
    let response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    if status.is_success() {
        return response.json().await.map_err(unreachable);
    }
    // An answer with no detail is a proxy's, and says nothing about the call.
    let detail = response
        .json::<serde_json::Value>()
        .await
        .ok()
        .and_then(|problem| Some(problem["detail"].as_str()?.to_owned()));
    Err(match (status, detail) {
        (StatusCode::BAD_REQUEST, Some(detail)) => Error::invalid(detail),
        (StatusCode::NOT_FOUND, Some(detail)) => Error::NotFound(detail),
        (StatusCode::CONFLICT, Some(detail)) => Error::Conflict(detail),
        (_, Some(detail)) => Error::internal(detail),
        (_, None) => Error::internal(format!("Bursar cannot be reached: its address answers {status}")),
    })
}
