//! API keys, and the way out of the open mode.

use std::io::{Read, Write};
use std::net::TcpStream;

use reqwest::Method;
use serde_json::{Value, json};

use super::{Actor, GRPC_TRACES, new_key, new_person, one_time_password, output_of, sign_in, status};
use crate::harness::Server;
use crate::spans::{request, small_task};

#[test]
fn the_open_mode_takes_any_key_but_no_foreign_page_or_proxy() {
    let server = Server::start();
    Actor::with_key("lsv2_pt_whatever").post(&server, "/v1/traces", &request(&small_task(1, "Hi")));
    assert_eq!(Actor::with_key("wlk_unknown").reads(&server), 200);
    for (name, value) in [("origin", "https://example.com"), ("host", "example.com"), ("x-forwarded-for", "192.0.2.1")]
    {
        assert_eq!(Actor(name, value.into()).reads(&server), 403, "{name}");
    }
}

#[test]
fn the_first_key_comes_with_an_admin_and_removing_both_opens_the_server_again() {
    let server = Server::start();
    let created = server.command(&["keys", "create", "checkout", "--project", "shop"]).output().unwrap();
    let (key, notes) = (String::from_utf8(created.stdout).unwrap(), String::from_utf8(created.stderr).unwrap());
    assert_eq!(status(sign_in(&server, "admin", one_time_password(&notes))), 200);
    assert_eq!([Actor::nobody(), Actor::with_key(key.trim())].map(|actor| actor.reads(&server)), [401, 403]);

    let refused = server.command(&["keys", "list"]).output().unwrap();
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("operator.key"));

    let (operator, id) = (server.operator_key(), key.rsplit_once('_').unwrap().0);
    let list = output_of(&server, &operator, &["keys", "list"]);
    assert!(list.contains(id) && list.contains("checkout") && !list.contains(key.trim()), "{list}");
    assert!(output_of(&server, &operator, &["projects", "list"]).contains("shop"));
    assert_eq!(Actor::operator(&server).status(&server, Method::DELETE, "/api/v1/users/admin", &Value::Null), 409);

    output_of(&server, &operator, &["keys", "revoke", id]);
    assert_eq!(Actor::nobody().reads(&server), 401);
    output_of(&server, &operator, &["users", "remove", "admin"]);
    assert_eq!(Actor::nobody().reads(&server), 200);
}

#[test]
fn a_key_counts_in_each_sdks_form_outlives_a_crash_and_is_neither_stored_nor_logged() {
    let server = Server::start();
    let Actor(_, key) = new_key(&server, "ingest", Some("shop"));
    assert!(server.settings_hold(key.rsplit_once('_').unwrap().0), "its id is");
    assert!(!server.settings_hold(&key) && !server.log().contains(&key));

    let server = server.crash_and_restart();
    let export = |task| server.request(Method::POST, "/v1/traces").json(&request(&small_task(task, "Hi")));
    for request in [
        export(1).bearer_auth(&key),
        export(2).header("authorization", format!("bearer {key}")),
        export(3).header("x-api-key", &key),
        export(4).basic_auth("pk-lf-anything", Some(&key)),
        export(5).basic_auth("proxy", Some("its own password")).header("x-api-key", &key),
    ] {
        assert_eq!(status(request), 200);
    }
    let tasks = Actor::operator(&server).sql(&server, "select project, count(*) as tasks from tasks group by 1");
    assert_eq!(tasks, json!([{"project": "shop", "tasks": 5}]));
    assert_eq!(Actor::with_key(&key).get(&server, "/api/public/projects")["data"][0]["name"], "shop");
}

#[test]
fn otlp_is_refused_in_its_own_form() {
    let server = Server::start();
    let (ingest, read) = (new_key(&server, "ingest", Some("shop")), new_key(&server, "read", Some("shop")));
    let (status, refusal) = Server::answer(server.request(Method::POST, "/v1/traces").json(&json!({})));
    assert_eq!((status, &refusal["code"]), (401, &json!(16)));
    let protobuf = read.request(&server, Method::POST, "/api/public/otel/v1/traces");
    let protobuf = protobuf.header("content-type", "application/x-protobuf").send().unwrap();
    assert_eq!(protobuf.status(), 403);
    assert!(protobuf.bytes().unwrap().starts_with(&[0x08, 7]), "a Status whose code is PERMISSION_DENIED");

    let client = reqwest::blocking::Client::builder().no_proxy().http2_prior_knowledge().build().unwrap();
    let grpc = |actor: &Actor| {
        let call = client.post(format!("{}{GRPC_TRACES}", server.grpc_url)).header("content-type", "application/grpc");
        let message = &include_bytes!("../../../../ingest/fixtures/manual-otel-grpc/001.bin")[..];
        let response = call.header(actor.0, &actor.1).body(message).send().unwrap();
        response.headers().get("grpc-status").map(|status| status.to_str().unwrap().to_owned())
    };
    assert_eq!([&Actor::nobody(), &read, &ingest].map(grpc), [Some("16".into()), Some("7".into()), None]);
    assert_eq!(read.sql(&server, "select distinct project from tasks"), json!([{"project": "shop"}]));
}

#[test]
fn a_request_is_refused_before_its_body_is_sent() {
    let server = Server::start();
    new_key(&server, "ingest", None);
    let mut socket = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    socket.write_all(b"POST /v1/traces HTTP/1.1\r\nhost: localhost\r\ncontent-length: 1000\r\n\r\n").unwrap();
    let mut status = [0; 12];
    socket.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 401");
}

#[test]
fn revoking_a_key_or_signing_out_ends_its_live_feed() {
    let server = Server::start();
    let (key, person) = (new_key(&server, "read", Some("shop")), new_person(&server, "viewer", "viewer", None));
    let feeds = [&key, &person].map(|actor| actor.request(&server, Method::GET, "/api/v1/live").send().unwrap());
    output_of(&server, &server.operator_key(), &["keys", "revoke", key.1.rsplit_once('_').unwrap().0]);
    assert_eq!(person.status(&server, Method::DELETE, "/api/v1/auth/session", &Value::Null), 204);
    for feed in feeds {
        assert_eq!(feed.status(), 200);
        feed.text().expect("the feed ends");
    }
    assert_eq!([key, person].map(|actor| actor.reads(&server)), [401, 401]);
}
