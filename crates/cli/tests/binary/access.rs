//! Keys, people and TLS.

mod identity_provider;
mod isolation;
mod keys;
mod people;
mod routes;
pub(crate) mod single_sign_on;
mod tls;

use reqwest::Method;
use reqwest::blocking::{RequestBuilder, Response};
use serde_json::{Value, json};

use crate::harness::Server;

pub(crate) const PASSWORD: &str = "correct horse battery";
const GRPC_TRACES: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";

/// Someone who sends one header with each request.
#[derive(Clone)]
pub(crate) struct Actor(&'static str, pub(crate) String);

impl Actor {
    pub(crate) fn nobody() -> Self {
        Self("user-agent", "test".into())
    }

    fn with_key(key: &str) -> Self {
        Self("x-api-key", key.into())
    }

    pub(crate) fn operator(server: &Server) -> Self {
        Self::with_key(&server.operator_key())
    }

    /// The browser to which `response` gave the cookie of this name.
    pub(crate) fn with_cookie(response: &Response, name: &str) -> Self {
        Self("cookie", cookie(response, name).expect("a cookie").split(';').next().unwrap().into())
    }

    fn signed_in(server: &Server, name: &str, password: &str) -> Self {
        Self::with_cookie(&sign_in(server, name, password).send().unwrap(), "wakeline_session")
    }

    pub(crate) fn request(&self, server: &Server, method: Method, path: &str) -> RequestBuilder {
        server.request(method, path).header(self.0, &self.1)
    }

    pub(crate) fn get(&self, server: &Server, path: &str) -> Value {
        Server::ok(self.request(server, Method::GET, path))
    }

    fn post(&self, server: &Server, path: &str, body: &Value) -> Value {
        let (status, answer) = Server::answer(self.request(server, Method::POST, path).json(body));
        assert!((200..300).contains(&status), "{path}: {answer}");
        answer
    }

    pub(crate) fn status(&self, server: &Server, method: Method, path: &str, body: &Value) -> u16 {
        status(self.request(server, method, path).json(body))
    }

    /// The status of a plain read.
    pub(crate) fn reads(&self, server: &Server) -> u16 {
        status(self.request(server, Method::GET, "/api/v1/tasks"))
    }

    fn sql(&self, server: &Server, sql: &str) -> Value {
        self.post(server, "/api/v1/sql", &json!({ "sql": sql }))["rows"].take()
    }
}

pub(crate) fn status(request: RequestBuilder) -> u16 {
    request.send().unwrap().status().as_u16()
}

fn cookie<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    let mut lines = response.headers().get_all("set-cookie").iter().map(|line| line.to_str().unwrap());
    lines.find(|line| line.starts_with(&format!("{name}=")))
}

pub(crate) fn sign_in(server: &Server, name: &str, password: &str) -> RequestBuilder {
    server.request(Method::POST, "/api/v1/auth/session").json(&json!({"name": name, "password": password}))
}

/// With no `project`, it is for all.
pub(crate) fn new_key(server: &Server, role: &str, project: Option<&str>) -> Actor {
    let new = json!({"name": "test", "role": role, "project": project, "all_projects": project.is_none()});
    Actor::with_key(Actor::operator(server).post(server, "/api/v1/keys", &new)["secret"].as_str().unwrap())
}

pub(crate) fn new_person(server: &Server, name: &str, role: &str, project: Option<&str>) -> Actor {
    let new = json!({"name": name, "role": role, "project": project, "password": PASSWORD});
    Actor::operator(server).post(server, "/api/v1/users", &new);
    Actor::signed_in(server, name, PASSWORD)
}

/// What a command that must succeed printed to standard output.
fn output_of(server: &Server, key: &str, arguments: &[&str]) -> String {
    let output = server.command(arguments).env("WAKELINE_API_KEY", key).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

pub(crate) fn one_time_password(printed: &str) -> &str {
    printed.split_once("one-time password: ").unwrap().1.lines().next().unwrap()
}
