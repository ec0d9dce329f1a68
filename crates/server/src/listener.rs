//! Accepts connections, plain or TLS, and serves each for as long as it is of use.

mod connections;

use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Request};
use axum::http::header::CONTENT_DISPOSITION;
use axum::serve::Listener;
use futures::TryFutureExt;
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::io::{InspectReader, InspectWriter};
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use self::connections::{Connection, Connections};
use crate::{AppState, Tls};

const TLS_HANDSHAKE: [u8; 2] = [0x16, 0x03];
const MAX_HANDSHAKE: Duration = Duration::from_secs(10);
/// Every connection can hold this much, before anyone knows who is calling.
const MAX_HEAD_BYTES: usize = 64 << 10;

/// The other end of a request's connection.
#[derive(Clone, Copy)]
pub(crate) struct Peer(pub(crate) IpAddr);

struct Ports {
    state: AppState,
    router: Router,
    tls: Option<Tls>,
}

/// Returns once the server was told to stop, and every request in progress has been answered.
pub(crate) async fn serve(
    state: AppState,
    router: Router,
    listeners: impl IntoIterator<Item = TcpListener>,
    tls: Option<Tls>,
) -> std::io::Result<()> {
    let (ports, connections, tasks) = (Arc::new(Ports { state, router, tls }), Connections::new()?, TaskTracker::new());
    let accept = async |mut listener: TcpListener| {
        loop {
            let (stream, peer) = Listener::accept(&mut listener).await;
            tasks.spawn(ports.clone().serve(stream, Peer(peer.ip()), connections.admit().await));
        }
    };
    ports.state.shutdown.run_until_cancelled(futures::future::join_all(listeners.into_iter().map(accept))).await;
    tasks.close();
    tasks.wait().await;
    Ok(())
}

impl Ports {
    async fn serve(self: Arc<Self>, stream: TcpStream, peer: Peer, connection: Arc<Connection>) {
        // It fails only for a peer that has already gone.
        let _ = stream.set_nodelay(true);
        let (health, mut port) = (self.state.health.clone(), stream.local_addr().ok().map(|address| address.port()));
        let written_to = connection.clone();
        let stream = InspectWriter::new(stream, move |_| written_to.touch());
        let served = async {
            let Some(Tls(acceptor)) = &self.tls else {
                // This is the commonest reason why no spans arrive.
                let watch_for_tls = move |bytes: &[u8]| {
                    if let Some(port) = port.take().filter(|_| bytes.starts_with(&TLS_HANDSHAKE)) {
                        health.note_tls(port);
                    }
                };
                return self.answer(InspectReader::new(stream, watch_for_tls), peer, &connection).await;
            };
            match tokio::time::timeout(MAX_HANDSHAKE, acceptor.accept(stream)).await {
                Ok(Ok(stream)) => self.answer(stream, peer, &connection).await,
                Ok(Err(error)) => health.note_failed_handshake(&error),
                Err(_) => {}
            }
        };
        tokio::select! {
            () = served => {}
            () = connection.unwanted(self.state.limits.idle_time) => {}
        }
    }

    async fn answer(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        peer: Peer,
        connection: &Arc<Connection>,
    ) {
        let (router, connection) = (self.router.clone(), connection.clone());
        let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            let (busy, connection) = (connection.busy(), connection.clone());
            router.clone().oneshot(request).map_ok(|response| {
                drop(busy);
                // An export can take minutes over one part, such as a row group of Parquet.
                let is_download = response.headers().contains_key(CONTENT_DISPOSITION);
                response.map(|body| if is_download { connection.busy_while_making(body) } else { body })
            })
        });
        let mut http = auto::Builder::new(TokioExecutor::new());
        http.http1().max_buf_size(MAX_HEAD_BYTES);
        let mut exchange = pin!(http.serve_connection(TokioIo::new(stream), service));
        // An error here is the client's: it hung up, or does not speak HTTP.
        if self.state.shutdown.run_until_cancelled(exchange.as_mut()).await.is_none() {
            exchange.as_mut().graceful_shutdown();
            let _ = exchange.await;
        }
    }
}
