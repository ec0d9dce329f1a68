//! Alerts and monitoring on a server that several projects share.

use reqwest::Method;

use super::*;
use crate::spans::request;

struct Shared(Server);

impl Shared {
    fn start() -> Self {
        Self(Server::start_with(&[&QUICK[..], &["--public-url", "http://localhost:8080"]].concat()))
    }

    fn operator(&self) -> String {
        self.0.operator_key()
    }

    fn key(&self, role: &str, project: &str) -> String {
        let new = json!({"name": "test", "role": role, "project": project});
        let (_, made) = self.ask(&self.operator(), Method::POST, "/api/v1/keys", &new);
        serde_json::from_str::<Value>(&made).unwrap()["secret"].as_str().unwrap().to_owned()
    }

    fn ask(&self, key: &str, method: Method, path: &str, body: &Value) -> (u16, String) {
        let request = self.0.request(method, path).bearer_auth(key);
        let response = request.json(body).send().unwrap();
        (response.status().as_u16(), response.text().unwrap())
    }
}

#[test]
fn links_lead_to_the_public_url_and_a_reader_can_preview_but_not_change() {
    let (shared, receiver) = (Shared::start(), Receiver::start(200));
    let (admin, reader) = (shared.key("admin", "default"), shared.key("read", "default"));
    let (channel, rule) =
        (json!({"kind": "webhook", "url": receiver.url, "secret": SECRET}), json!({"condition": errors_above(0.5)}));
    for (method, path, body, for_a_reader) in [
        (Method::PUT, "channels/hook", &channel, 403),
        (Method::POST, "channels/hook/test", &json!({}), 403),
        (Method::PUT, "alerts/errors", &rule, 403),
        (Method::POST, "alert-preview", &rule, 200),
    ] {
        let statuses =
            [&reader, &admin].map(|key| shared.ask(key, method.clone(), &format!("{PROJECT}/{path}"), body).0);
        assert_eq!(statuses, [for_a_reader, 200], "{path}");
    }
    assert_eq!(receiver.nth(0).field("link"), "http://localhost:8080/alerts?project=default");
}

#[test]
fn a_project_sees_its_own_clients_refusals_and_agents_and_nobody_elses() {
    let shared = Shared::start();
    let [shop, bank] = ["shop", "bank"].map(|project| shared.key("admin", project));
    for (key, bad_path) in [(&shop, "/runs/batch"), (&bank, "/api/public/ingestion")] {
        assert_eq!(shared.ask(key, Method::POST, "/v1/traces", &request(&just_now(small_task(1, "Go")))).0, 200);
        assert_eq!(shared.ask(key, Method::POST, bad_path, &json!({"batch": 1, "post": 1})).0, 400);
    }
    assert_eq!(shared.ask("no such key", Method::POST, "/v1/traces", &json!({})).0, 401);

    let shown = |key: &str, words: &[&str]| {
        let text =
            ["/api/v1/ingest-health", "/metrics"].map(|path| shared.ask(key, Method::GET, path, &json!({})).1).concat();
        words.iter().map(|word| text.contains(word)).collect::<Vec<_>>()
    };
    let own = [r#""project":"shop""#, r#"project="shop""#, r#""protocol":"langsmith""#];
    let foreign = ["bank", "langfuse", "unauthorized", "wakeline_store_", "wakeline_ingest_"];
    assert_eq!((shown(&shop, &own), shown(&shop, &foreign)), (vec![true; 3], vec![false; 5]));
    assert_eq!(shown(&shared.operator(), &foreign), [true; 5]);
}

#[test]
fn a_project_sees_its_own_request_to_a_wrong_path() {
    let shared = Shared::start();
    let [shop, other] = ["shop", "other"].map(|project| shared.key("admin", project));
    assert_eq!(shared.ask(&shop, Method::POST, "/v1/traces/v1/traces", &json!({})).0, 404);
    let sees_it = |key| shared.ask(key, Method::GET, "/api/v1/ingest-health", &json!({})).1.contains("wrong_path");
    assert_eq!([sees_it(&shop), sees_it(&other)], [true, false]);
}
