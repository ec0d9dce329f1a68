//! Passwords and sessions.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Actor, PASSWORD, cookie, new_person, one_time_password, output_of, sign_in, status};
use crate::harness::Server;

const PUBLIC_URL: &str = "https://wakeline.example";

fn change_password(server: &Server, actor: &Actor, current: &str, new: &str) -> reqwest::blocking::Response {
    let change = json!({"current_password": current, "new_password": new});
    actor.request(server, Method::PUT, "/api/v1/auth/password").json(&change).send().unwrap()
}

#[test]
fn beyond_loopback_the_first_start_prints_a_password_that_must_be_changed() {
    for flag in ["--listen", "--grpc-listen"] {
        let flags = [flag, "0.0.0.0:0"];
        let by_loopback = |mut server: Server| {
            server.url = server.url.replace("0.0.0.0", "127.0.0.1");
            server
        };
        let server = by_loopback(Server::start_with(&flags));
        assert_eq!(Actor::nobody().reads(&server), 401);
        let printed = one_time_password(&server.log()).to_owned();
        let admin = Actor::signed_in(&server, "admin", &printed);
        assert_eq!(admin.reads(&server), 403);

        assert_eq!(change_password(&server, &admin, &printed, "too short").status(), 400);
        let admin = Actor::with_cookie(&change_password(&server, &admin, &printed, PASSWORD), "wakeline_session");
        assert_eq!(status(sign_in(&server, "admin", &printed)), 401);
        assert_eq!(admin.status(&server, Method::DELETE, "/api/v1/users/admin", &Value::Null), 409);

        let server = by_loopback(server.crash_and_restart_with(&flags));
        assert!(!server.log().contains("one-time password"));
        assert_eq!(admin.reads(&server), 200, "the session outlives the server");
    }
}

#[test]
fn the_first_person_must_be_an_admin_of_all_projects() {
    let server = Server::start();
    let viewer = json!({"name": "viewer", "role": "viewer"});
    assert_eq!(Actor::nobody().status(&server, Method::POST, "/api/v1/users", &viewer), 409);
    assert_eq!(Actor::nobody().reads(&server), 200);
    let admin = new_person(&server, "Admin", "admin", None);
    assert_eq!([admin, Actor::nobody()].map(|actor| actor.reads(&server)), [200, 401]);
}

#[test]
fn a_session_ends_with_a_new_password_a_reset_from_the_machine_or_removal() {
    let server = Server::start();
    let (laptop, phone) = (new_person(&server, "admin", "admin", None), Actor::signed_in(&server, "ADMIN", PASSWORD));
    assert!(!server.settings_hold(PASSWORD) && !server.settings_hold(laptop.1.split_once('=').unwrap().1));
    assert_eq!(change_password(&server, &laptop, "not the current one", "another long password").status(), 403);
    let renewed = change_password(&server, &laptop, PASSWORD, "another long password");
    let renewed = Actor::with_cookie(&renewed, "wakeline_session");
    assert_eq!([&laptop, &phone, &renewed].map(|actor| actor.reads(&server)), [401, 401, 200]);

    let operator = server.operator_key();
    let reset = output_of(&server, &operator, &["users", "reset-password", "admin"]);
    assert_eq!((renewed.reads(&server), status(sign_in(&server, "admin", &reset))), (401, 200));

    let member = new_person(&server, "member", "member", None);
    output_of(&server, &operator, &["users", "set", "member", "--role", "viewer", "--project", "shop"]);
    let caller = member.get(&server, "/api/v1/auth/session")["caller"].take();
    assert_eq!((&caller["role"], &caller["project"]), (&json!("viewer"), &json!("shop")));
    output_of(&server, &operator, &["users", "remove", "member"]);
    output_of(&server, &operator, &["users", "add", "member"]);
    assert_eq!(member.reads(&server), 401, "a namesake does not revive the session");
}

#[test]
fn guessing_is_limited_and_tells_nothing_of_who_exists() {
    let server = Server::start();
    new_person(&server, "admin", "admin", None);
    for _ in 0..5 {
        let [known, unknown] = ["admin", "nobody"].map(|name| Server::answer(sign_in(&server, name, "a guess")));
        assert_eq!((known.0, &known), (401, &unknown));
    }
    for name in ["admin", "nobody"] {
        let refusal = sign_in(&server, name, PASSWORD).header("x-forwarded-for", "192.0.2.7").send().unwrap();
        assert_eq!((refusal.status().as_u16(), refusal.headers().contains_key("retry-after")), (429, true));
    }
}

#[test]
fn behind_a_proxy_one_guesser_does_not_lock_others_out() {
    let server = Server::start_with(&["--public-url", PUBLIC_URL]);
    new_person(&server, "viewer", "viewer", None);
    let from = |hops: &str, password| status(sign_in(&server, "viewer", password).header("x-forwarded-for", hops));
    let guesses: Vec<_> = (0..6).map(|claimed| from(&format!("198.51.100.{claimed}, 192.0.2.1"), "a guess")).collect();
    assert_eq!(guesses, [401, 401, 401, 401, 401, 429]);
    assert_eq!(from("192.0.2.2", PASSWORD), 200);
}

#[test]
fn behind_a_tls_proxy_the_cookie_is_secure_and_only_the_servers_own_pages_can_use_it() {
    let server = Server::start_with(&["--public-url", PUBLIC_URL]);
    let member = new_person(&server, "member", "member", None);
    let signed_in = sign_in(&server, "member", PASSWORD).header("origin", PUBLIC_URL).send().unwrap();
    let attributes = cookie(&signed_in, "wakeline_session").unwrap();
    assert!(["HttpOnly", "SameSite=Lax", "Secure"].iter().all(|wanted| attributes.contains(wanted)), "{attributes}");

    let score = json!({"task_id": "t", "name": "right", "value": 1});
    let post = |(name, value)| {
        status(member.request(&server, Method::POST, "/api/v1/scores").header(name, value).json(&score))
    };
    let pages = [("origin", PUBLIC_URL), ("origin", "https://blog.wakeline.example"), ("sec-fetch-site", "same-site")];
    assert_eq!(pages.map(post), [200, 403, 403]);
    assert_eq!(status(sign_in(&server, "member", PASSWORD).header("origin", "https://example.com")), 403);
}
