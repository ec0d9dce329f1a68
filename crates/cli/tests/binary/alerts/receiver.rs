//! Takes notices on loopback, and answers as a test says.

use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::harness::eventually;

/// Stands for a receiver that takes a request and never answers it.
pub(crate) const HANG: u16 = 0;

#[derive(Clone)]
pub(crate) struct Received {
    pub path: String,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

pub(crate) struct Receiver {
    pub url: String,
    status: Arc<AtomicU16>,
    received: Arc<Mutex<Vec<Received>>>,
    _runtime: Runtime,
}

impl Received {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub(crate) fn field(&self, name: &str) -> &str {
        self.body["data"][name].as_str().unwrap()
    }
}

impl Receiver {
    /// Its address holds the token `hook-token`. Every answer names `/moved` as its location.
    pub(crate) fn start(status: u16) -> Self {
        let (status, received) = (Arc::new(AtomicU16::new(status)), Arc::<Mutex<Vec<Received>>>::default());
        let (answer, notes) = (status.clone(), received.clone());
        let router = Router::new().fallback(move |uri: Uri, headers: HeaderMap, text: String| async move {
            let (status, body) = (answer.load(Ordering::SeqCst), serde_json::from_str(&text).unwrap_or_default());
            notes.lock().unwrap().push(Received { path: uri.path().into(), headers, text, body });
            if status == HANG {
                std::future::pending::<()>().await;
            }
            (StatusCode::from_u16(status).unwrap(), [("location", "/moved")], uri.to_string())
        });
        let runtime = Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/hook-token", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, router).into_future());
        Self { url, status, received, _runtime: runtime }
    }

    pub(crate) fn answer(&self, status: u16) {
        self.status.store(status, Ordering::SeqCst);
    }

    pub(crate) fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    /// Waits for the request at this place, counted from 0.
    pub(crate) fn nth(&self, place: usize) -> Received {
        eventually("a notice", || self.received().get(place).cloned())
    }
}
