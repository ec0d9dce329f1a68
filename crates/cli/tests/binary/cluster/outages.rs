//! A node that loses one of its databases, and gets it back.

use reqwest::blocking::{RequestBuilder, Response};
use reqwest::{Method, Url};

use super::agreement::comes_to_agree;
use crate::harness::{Databases, Relay, Server, eventually};
use crate::spans::{request, small_task};

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_node_without_clickhouse_says_so_asks_for_a_retry_and_recovers() {
    outage("ClickHouse", "--clickhouse", |databases| &databases.clickhouse);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_node_without_postgres_says_so_asks_for_a_retry_and_recovers() {
    outage("PostgreSQL", "--postgres", |databases| &databases.postgres);
}

fn outage(name: &str, flag: &str, url: fn(&Databases) -> &Url) {
    let (embedded, [other]) = (Server::embedded(), Server::nodes(&[]));
    let relay = Relay::to(url(other.databases()));
    let node = other.another_node(&[flag, relay.url.as_str()]);
    let (before, during) = (small_task(1, "Before"), small_task(2, "During"));
    embedded.export(&[&before[..], &during].concat());
    node.export(&before);
    let ingest = || node.request(Method::POST, "/v1/traces").json(&request(&during));
    let get = |path| node.request(Method::GET, path);

    relay.cut();
    eventually("the node to notice", || answered(503, get("/healthz")));
    for request in [ingest(), get("/api/v1/tasks"), get("/api/v1/metrics")] {
        let refusal = answered(503, request).unwrap();
        assert!(refusal.headers().contains_key("retry-after"), "{refusal:?}");
        let said = refusal.text().unwrap();
        assert!(said.contains(name), "{said}");
    }
    assert!(answered(200, get("/")).is_some(), "the UI must load to say what is wrong");

    relay.mend();
    eventually("the node to recover", || answered(200, get("/healthz")));
    node.export(&during);
    comes_to_agree(&node, &embedded);
    comes_to_agree(&other, &embedded);
}

fn answered(status: u16, request: RequestBuilder) -> Option<Response> {
    Some(request.send().unwrap()).filter(|response| response.status() == status)
}
