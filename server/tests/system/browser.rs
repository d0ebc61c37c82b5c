//! A client of the real router that keeps its cookie.

use std::collections::BTreeMap;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request};
use tower::ServiceExt;

#[derive(Clone)]
pub struct Browser {
    router: Router,
    pub headers: BTreeMap<&'static str, String>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Browser {
    pub fn new(router: Router) -> Self {
        Self { router, headers: BTreeMap::new() }
    }

    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, value.into());
        self
    }

    pub async fn get(&mut self, path: &str) -> Reply {
        self.send("GET", path, "text/plain", String::new()).await
    }

    pub async fn post(&mut self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        self.send("POST", path, "application/x-www-form-urlencoded", body).await
    }

    pub async fn call(&mut self, path: &str, body: &serde_json::Value) -> Reply {
        self.send("POST", &format!("/api/v1/{path}"), "application/json", body.to_string()).await
    }

    pub async fn send(&mut self, method: &str, path: &str, content_type: &str, body: String) -> Reply {
        let request = Request::builder().method(method).uri(path).header("content-type", content_type);
        let request =
            self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let (parts, body) =
            self.router.clone().oneshot(request.body(Body::from(body)).unwrap()).await.unwrap().into_parts();
        if let Some(cookie) = parts.headers.get("set-cookie") {
            self.headers.insert("cookie", cookie.to_str().unwrap().split(';').next().unwrap().into());
        }
        let body = String::from_utf8_lossy(&to_bytes(body, usize::MAX).await.unwrap()).into_owned();
        Reply { status: parts.status.as_u16(), headers: parts.headers, body }
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn assert_says(&self, status: u16, texts: &[&str]) {
        assert_eq!(self.status, status, "{}", self.body);
        for text in texts {
            assert!(self.body.contains(text), "no {text:?} in {}", self.body);
        }
    }

    /// The addresses within the portal that the page links to.
    pub fn links(&self) -> Vec<String> {
        let addresses = self.body.split("href=\"").skip(1).map(|rest| rest.split(['"', '#']).next().unwrap());
        addresses
            .filter(|address| address.starts_with('/'))
            .map(|address| address.replace("&amp;", "&"))
            .collect()
    }
}
