//! An OpenAI-compatible endpoint on loopback, which replies as a test says and notes what it was asked.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

#[derive(Clone)]
pub(crate) struct Asked {
    pub at: Instant,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Asked {
    pub(crate) fn prompt(&self) -> &str {
        self.body["messages"][1]["content"].as_str().unwrap()
    }
}

pub(crate) struct Mock {
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
    _runtime: Runtime,
}

impl Mock {
    /// `reply` is told how many requests came before, and may block.
    pub(crate) fn start(reply: impl Fn(usize, &Asked) -> Response + Send + Sync + 'static) -> Self {
        let (runtime, asked, reply) = (Runtime::new().unwrap(), Arc::<Mutex<Vec<Asked>>>::default(), Arc::new(reply));
        let notes = asked.clone();
        let router = Router::new().fallback(move |uri: Uri, headers: HeaderMap, Json(body): Json<Value>| async move {
            let request = Asked { at: Instant::now(), path: uri.path().into(), headers, body };
            let before = {
                let mut notes = notes.lock().unwrap();
                notes.push(request.clone());
                notes.len() - 1
            };
            tokio::task::spawn_blocking(move || reply(before, &request)).await.unwrap()
        });
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, router).into_future());
        Self { url, asked, _runtime: runtime }
    }

    pub(crate) fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

/// A completion that used 1000 tokens in and 200 out.
pub(crate) fn says(text: &str) -> Response {
    let choice = json!({"message": {"role": "assistant", "content": text}, "finish_reason": "stop"});
    Json(json!({"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 200}})).into_response()
}

pub(crate) fn yes() -> Response {
    says(r#"{"reason": "Because.", "verdict": "yes"}"#)
}
