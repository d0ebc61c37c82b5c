use bursar_bank::credentials::Owner;
use serde_json::json;

use crate::alerts::hasty;

#[tokio::test]
async fn a_token_reads_what_its_owner_may() {
    let site = hasty().await;
    let mut client = site.client_of("bo").await;
    assert_eq!(
        client.get("/api/v1/usage?by=account").await.json(),
        json!([{"account": "optics", "runs": 2, "core_seconds": 1_440_000, "gpu_seconds": 0, "charged": 400.0}])
    );
    assert_eq!(client.get("/api/v1/balances?at=2025-04-02").await.json()[0]["available"], 1000.0);
    assert_eq!(client.get("/api/v1/alerts").await.json()[0]["used_percent"], 40.0);
    assert_eq!(
        client.get("/api/v1/projects/optics/quarters/2025-Q2").await.json()[0]["2025-04_charged"],
        300.0
    );
}

#[tokio::test]
async fn a_bad_call_names_its_field() {
    let site = hasty().await;
    let mut client = site.client_of("bo").await;
    for (path, field) in [
        ("usage?from=yesterday", "from"),
        ("usage?by=colour", "by"),
        ("usage?colour=red", "colour"),
        ("usage?currency=USD", "currency"),
        ("balances?at=noon", "at"),
        ("projects/optics/quarters/Q9", "quarter"),
    ] {
        let reply = client.get(&format!("/api/v1/{path}")).await;
        reply.assert_says(400, &[field]);
        assert_eq!(reply.header("content-type"), "application/problem+json");
    }
}

#[tokio::test]
async fn tokens_and_cookies_do_not_stand_in_for_each_other() {
    let site = hasty().await;
    assert_eq!(site.browser_of("ada").await.get("/api/v1/usage").await.status, 401);
    let mut client = site.client_of("ada").await;
    assert_eq!(client.get("/example").await.status, 303);
    let link_secret = site.link("ada").await.replace("/example/sign-in/", "Bearer example.");
    assert_eq!(
        site.browser().with_header("authorization", &link_secret).get("/api/v1/usage").await.status,
        401
    );
    site.set_clock("2025-08-01");
    assert_eq!(client.get("/api/v1/usage").await.status, 401);
}

#[tokio::test]
async fn funds_move_once_and_only_by_an_admins_token_that_may_write() {
    let site = hasty().await;
    let transfer = json!({"key": "k", "from": "secret", "to": "optics", "amount": 0.1, "reason": "a loan"});
    assert_eq!(site.client_of("root").await.call("movements", &transfer).await.status, 403);
    assert_eq!(site.scheduler("main").await.call("movements", &transfer).await.status, 403);
    let deposit = json!({"key": "k", "to": "optics", "amount": 5, "reason": "a gift"});
    assert_eq!(site.client(Owner::Person("ada"), true).await.call("movements", &deposit).await.status, 404);
    let mut admin = site.client(Owner::Person("root"), true).await;
    for _ in 0..2 {
        assert_eq!(admin.call("movements", &transfer).await.status, 204);
        assert_eq!(
            admin
                .call("refunds", &json!({"key": "k", "job_id": "1", "amount": "20", "reason": "slow"}))
                .await
                .status,
            204
        );
    }
    admin
        .call("movements", &json!({"key": "n", "to": "optics", "amount": -5, "reason": "r"}))
        .await
        .assert_says(400, &["amount: "]);
    assert_eq!(site.available(None).await, ["optics 620.10", "secret 899.90"]);
}

#[tokio::test]
async fn the_openapi_document_is_as_published_and_names_only_real_calls() {
    let site = hasty().await;
    let mut stranger = site.browser();
    let document = stranger.get("/api/v1/openapi.json").await.json();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let method = methods.as_object().unwrap().keys().next().unwrap().to_uppercase();
        assert_eq!(
            stranger
                .send(&method, &path.replace(['{', '}'], ""), "application/json", "{}".into())
                .await
                .status,
            401,
            "{path}"
        );
    }
    insta::assert_snapshot!(serde_json::to_string_pretty(&document).unwrap());
}
