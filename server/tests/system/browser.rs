//! A client of the real router that keeps its cookie.

use std::collections::BTreeMap;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request};
use bursar_bank::store::secrets;
use tower::ServiceExt;

#[derive(Clone)]
pub struct Browser {
    pub router: Router,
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
        self.ask("POST", path, body).await
    }

    pub async fn ask(&mut self, method: &str, path: &str, body: &serde_json::Value) -> Reply {
        self.send(method, &format!("/api/v1/{path}"), "application/json", body.to_string()).await
    }

    /// Carries out an action through the API, such as `"PATCH people/ada"`, and returns its changes.
    pub async fn must(&mut self, call: &str, body: serde_json::Value) -> Vec<String> {
        let (method, path) = call.split_once(' ').unwrap();
        let key = secrets::random_secret().unwrap();
        let reply = self.clone().with_header("idempotency-key", &key).ask(method, path, &body).await;
        reply.assert_says(200, &[]);
        serde_json::from_value(reply.json()["changes"].clone()).unwrap()
    }

    /// The status and detail of an action that is refused.
    pub async fn refusal(&mut self, call: &str, body: serde_json::Value) -> String {
        let (method, path) = call.split_once(' ').unwrap();
        let reply = self.clone().with_header("idempotency-key", "refused").ask(method, path, &body).await;
        format!("{} {}", reply.status, reply.json()["detail"].as_str().unwrap_or(&reply.body))
    }

    /// Each row of a listing as the values of some keys, parted by spaces.
    pub async fn rows(&mut self, path: &str, keys: &str) -> Vec<String> {
        let reply = self.get(&format!("/api/v1/{path}")).await;
        reply.assert_says(200, &[]);
        let line = |row: &serde_json::Value| {
            keys.split(' ').map(|key| row[key].to_string().replace('"', "")).collect::<Vec<_>>().join(" ")
        };
        reply.json().as_array().unwrap().iter().map(line).collect()
    }

    /// Confirms an action's form, and returns the page that it leads to.
    pub async fn confirm(&mut self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let reply = self.submit(path, fields).await;
        reply.assert_says(303, &[]);
        self.get(reply.header("location")).await
    }

    /// Sends an action's form for its preview.
    pub async fn preview(&mut self, path: &str, fields: &[(&str, &str)]) -> Reply {
        self.post(path, &[fields, &[("form_key", "preview")]].concat()).await
    }

    /// Confirms an action's form.
    pub async fn submit(&mut self, path: &str, fields: &[(&str, &str)]) -> Reply {
        let key = secrets::random_secret().unwrap();
        self.post(path, &[fields, &[("form_key", &key), ("step", "confirm")]].concat()).await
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

    /// The text of the page's main part, with one space wherever it has tags.
    pub fn text(&self) -> String {
        let main = self
            .body
            .split("<main")
            .nth(1)
            .unwrap_or_else(|| panic!("{} has no main part: {}", self.status, self.body))
            .split("</main>")
            .next()
            .unwrap();
        let pieces = main.split('<').filter_map(|element| Some(element.split_once('>')?.1));
        pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn assert_reads(&self, texts: &[&str]) {
        for text in texts {
            assert!(self.text().contains(text), "no {text:?} in {}", self.text());
        }
    }

    /// The values that a menu offers.
    pub fn choices(&self, name: &str) -> Vec<&str> {
        let menu = self
            .body
            .split(&format!("<select id=\"{name}\""))
            .nth(1)
            .unwrap()
            .split("</select>")
            .next()
            .unwrap();
        menu.split("value=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
    }

    /// What a browser would send of the page's own form, as it opens.
    pub fn form(&self) -> Vec<(String, String)> {
        let unescaped = |text: &str| {
            text.replace("&quot;", "\"").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
        };
        let (mut fields, mut select) = (Vec::new(), String::new());
        for (tag, text) in
            self.body.split("<main").nth(1).unwrap().split('<').filter_map(|element| element.split_once('>'))
        {
            let attribute = |name: &str| {
                tag.split(&format!(" {name}=\""))
                    .nth(1)
                    .map_or(String::new(), |rest| unescaped(rest.split('"').next().unwrap()))
            };
            match tag.split(' ').next().unwrap() {
                "input" if attribute("type") != "checkbox" || tag.contains(" checked") => {
                    fields.push((attribute("name"), attribute("value")))
                }
                "textarea" => fields.push((attribute("name"), unescaped(text))),
                "select" => select = attribute("name"),
                "option" if tag.contains(" selected") => fields.push((select.clone(), attribute("value"))),
                _ => {}
            }
        }
        fields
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
