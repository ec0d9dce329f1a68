//! Keys, people and sign-ins, with every request going to another node.

use std::io::Read;

use reqwest::Method;
use serde_json::{Value, json};

use super::at_once;
use crate::access::single_sign_on::Setup;
use crate::access::{Actor, PASSWORD, new_key, new_person, one_time_password, sign_in, status};
use crate::harness::Server;
use crate::spans::{request, small_task};

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_key_works_everywhere_once_it_is_made_and_nowhere_once_it_is_revoked() {
    let [first, second, third] = Server::nodes(&[]);
    let spans = request(&small_task(1, "Get in"));
    let sends = |key: &Actor, node| key.status(node, Method::POST, "/v1/traces", &spans);
    for _ in 0..5 {
        let key = new_key(&first, "admin", Some("shop"));
        assert_eq!([sends(&key, &second), sends(&Actor::nobody(), &third)], [200, 401]);
        let mut feed = key.request(&third, Method::GET, "/api/v1/live").send().unwrap();

        let revoke = format!("/api/v1/keys/{}", key.1.rsplit_once('_').unwrap().0);
        assert_eq!(Actor::operator(&first).status(&first, Method::DELETE, &revoke, &Value::Null), 204);
        assert_eq!(sends(&key, &second), 401);
        feed.read_to_end(&mut Vec::new()).expect("the feed ends with its key");
    }
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_paused_node_lets_in_no_key_that_was_revoked_meanwhile() {
    let [paused, other] = Server::nodes(&[]);
    let key = new_key(&paused, "read", None);
    paused.signal("STOP");
    let revoke = format!("/api/v1/keys/{}", key.1.rsplit_once('_').unwrap().0);
    assert_eq!(Actor::operator(&other).status(&other, Method::DELETE, &revoke, &Value::Null), 204);
    paused.signal("CONT");
    assert_eq!(key.reads(&paused), 401);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_session_and_a_change_of_role_count_on_every_node() {
    let [first, second] = Server::nodes(&[]);
    let operator = new_person(&first, "boss", "admin", None);
    let oncall = new_person(&second, "oncall", "admin", None);
    let lists_keys = |node| oncall.status(node, Method::GET, "/api/v1/keys", &Value::Null);
    assert_eq!(lists_keys(&first), 200);
    assert_eq!(
        operator.status(&second, Method::PUT, "/api/v1/users/oncall", &json!({"role": "viewer", "project": null})),
        200
    );
    assert_eq!([lists_keys(&first), oncall.reads(&first)], [403, 200]);
    assert_eq!(oncall.status(&first, Method::DELETE, "/api/v1/auth/session", &Value::Null), 204);
    assert_eq!(oncall.reads(&second), 401);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn keys_that_are_made_on_three_nodes_at_once_are_all_kept() {
    let nodes = Server::nodes::<3>(&[]);
    at_once(&nodes, |_, node| (0..15).for_each(|_| drop(new_key(node, "ingest", Some("shop")))));
    for node in &nodes {
        assert_eq!(Actor::operator(node).get(node, "/api/v1/keys").as_array().unwrap().len(), 45);
    }
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn more_nodes_give_no_more_guesses_at_a_password() {
    let nodes = Server::nodes::<3>(&[]);
    new_person(&nodes[0], "boss", "admin", None);
    let guesses = nodes.iter().cycle().take(7).map(|node| status(sign_in(node, "boss", "not the password")));
    assert_eq!(Vec::from_iter(guesses), [401, 401, 401, 401, 401, 429, 429]);
    assert_eq!(status(sign_in(&nodes[1], "boss", PASSWORD)), 429);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn of_nodes_that_start_together_one_makes_the_first_admin() {
    let nodes = Server::nodes::<3>(&["--public-url", "http://localhost:8080"]);
    let logs = nodes.each_ref().map(Server::log).concat();
    assert_eq!(logs.matches("one-time password").count(), 1, "{logs}");
    for node in &nodes {
        assert_eq!(status(sign_in(node, "admin", one_time_password(&logs))), 200);
    }
    assert!(!logs.contains(&nodes[0].operator_key()) && !nodes[0].settings_hold(&nodes[0].operator_key()));
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_sign_on_may_end_on_another_node_than_it_began_on() {
    let mut setup = Setup::start(&["--oidc-viewer-domains", "example.com"]);
    let (browser, back) = setup.set_out("/", &json!({"email": "new@example.com"}));
    let other = setup.server.another_node(&setup.flags.iter().map(String::as_str).collect::<Vec<_>>());
    let first = std::mem::replace(&mut setup.server, other);
    let viewer = Actor::with_cookie(&setup.come_back(&browser, &back), "wakeline_session");
    assert_eq!(viewer.get(&first, "/api/v1/auth/session")["caller"]["name"], "new@example.com");
}
