//! Fetching details from a stand-in for Crossref, whose replies have the documented form.

use std::sync::{Arc, Mutex};

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use bursar::crossref::Crossref;
use bursar_bank::upkeep::operator;
use serde_json::json;

use crate::commands::Shell;
use crate::site::Site;

type Calls = Arc<Mutex<Vec<String>>>;

async fn work(State(calls): State<Calls>, Path(doi): Path<String>, headers: HeaderMap) -> Response {
    assert!(headers["user-agent"].to_str().unwrap().contains("mailto:hpc@example.edu"));
    let is_first = !calls.lock().unwrap().contains(&doi);
    calls.lock().unwrap().push(doi.clone());
    let limits = [("x-rate-limit-limit", "50"), ("x-rate-limit-interval", "1s")];
    match doi.as_str() {
        "10.1000/unknown" => (StatusCode::NOT_FOUND, limits, "Resource not found.").into_response(),
        "10.1000/limited" if is_first => {
            (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "120")]).into_response()
        }
        "10.1000/slow" if is_first => std::future::pending().await,
        "10.1000/garbled" => "<html>Maintenance</html>".into_response(),
        _ => {
            let message = json!({
                "DOI": doi, "type": "journal-article", "title": ["CO<sub>2</sub> at <i>T</i> &lt; 4\n   K <script>"], "container-title": ["Heat &amp; Light"],
                "author": [{"given": "Ada", "family": "Sample", "sequence": "first"}, {"name": "The Sample Consortium"}], "issued": {"date-parts": [[2024, 5]]},
            });
            (limits, Json(json!({"status": "ok", "message-type": "work", "message-version": "1.0.0", "message": message}))).into_response()
        }
    }
}

async fn mock() -> (String, Calls) {
    let (calls, listener) = (Calls::default(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (url, router) = (
        format!("http://{}", listener.local_addr().unwrap()),
        Router::new().route("/works/{*doi}", axum::routing::get(work)).with_state(calls.clone()),
    );
    tokio::spawn(async { axum::serve(listener, router).await });
    (url, calls)
}

/// Looks up what is due, as a server that has just started. Returns whether it then keeps away from Crossref.
async fn look_up(site: &Site, url: &str) -> bool {
    let mut crossref = Crossref::new(url, &"hpc@example.edu".parse().unwrap()).unwrap();
    crossref.look_up_some(&site.bank, site.slug).await;
    crossref.is_resting()
}

#[tokio::test]
async fn details_are_filled_in_once_and_what_was_typed_stays() {
    let (site, (url, calls)) = (Site::new("2026-03-10T12:00").await, mock().await);
    let (mut ada, mut cy) = (site.agent_of("ada").await, site.agent_of("cy").await);
    ada.must("POST projects/optics/references", json!({"references": "10.1000/a(1)#?<2> 10.1000/unknown\n@misc{k, title={Whole}, year=2020, doi={10.1000/whole}}"})).await;
    cy.must("POST projects/secret/publications", json!({"doi": "10.1000/A(1)#?<2>", "title": "My title"}))
        .await;
    for _ in 0..2 {
        assert!(!look_up(&site, &url).await);
    }
    calls.lock().unwrap().sort();
    assert_eq!(*calls.lock().unwrap(), ["10.1000/a(1)#?<2>", "10.1000/unknown"]);
    let found = [
        "null null null null",
        "CO2 at T < 4 K <script> Ada Sample, The Sample Consortium Heat & Light 2024",
        "Whole null null 2020",
    ];
    assert_eq!(ada.rows("projects/optics/publications", "title authors journal year").await, found);
    assert_eq!(cy.rows("projects/secret/publications", "title year").await, ["My title 2024"]);
}

#[tokio::test]
async fn a_limit_a_time_out_and_a_bad_reply_lose_nothing_and_are_tried_later() {
    for (doi, failure, later) in [
        ("limited", None, "2024"),
        ("slow", Some("did not answer within 10 seconds"), "2024"),
        ("garbled", Some("not a record"), "null"),
    ] {
        let (site, (url, calls)) = (Site::new("2026-03-10T12:00").await, mock().await);
        let mut ada = site.agent_of("ada").await;
        ada.must("POST projects/optics/references", json!({"references": format!("10.1000/{doi}")})).await;
        assert!(look_up(&site, &url).await, "{doi}");
        let failures = operator::failures(&site.bank).await.unwrap();
        assert_eq!(failures.len(), usize::from(failure.is_some()));
        assert!(failures.iter().zip(failure).all(|(own, cause)| own.error.contains(cause)));
        site.set_clock("2026-03-10T12:01");
        look_up(&site, &url).await;
        assert_eq!(calls.lock().unwrap().len(), 1);
        site.set_clock("2026-03-10T12:11");
        look_up(&site, &url).await;
        assert_eq!(ada.rows("projects/optics/publications", "year").await, [later]);
        assert_eq!(operator::failures(&site.bank).await.unwrap().is_empty(), later != "null");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn crossref_is_asked_only_where_the_operator_allows_it() {
    let (shell, (url, calls)) = (Shell::with_centre().await, mock().await);
    shell.save("paper.toml", "centre = { slug = 'example' }\nprojects = [{ name = 'optics', publications = [{ doi = '10.1000/a' }] }]");
    shell.out("apply paper.toml");
    shell.out(&format!("tick --crossref-url {url}"));
    assert!(calls.lock().unwrap().is_empty());
    shell.out(&format!("tick --crossref-url {url} --crossref-contact hpc@example.edu"));
    assert!(shell.out("export").contains("Heat & Light"));
}
