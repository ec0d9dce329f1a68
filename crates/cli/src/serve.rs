//! `wakeline serve`.

mod access;
mod cluster;
mod limits;

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};

use anyhow::Context;
use tokio::net::TcpListener;
use wakeline_server::AppState;

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub(crate) struct Args {
    /// The folder that holds everything recorded; created if need be. A node of a cluster has none
    #[arg(long, env = "WAKELINE_DATA", default_value = "wakeline-data", value_name = "DIR")]
    data: PathBuf,
    /// Where to serve the web UI, the API and every HTTP ingest protocol; beyond loopback, it asks for a sign-in
    #[arg(long, env = "WAKELINE_LISTEN", default_value = "127.0.0.1:4318", value_parser = address, value_name = "ADDRESS")]
    listen: SocketAddr,
    /// Where to take OTLP over gRPC
    #[arg(long, env = "WAKELINE_GRPC_LISTEN", default_value = "127.0.0.1:4317", value_parser = address, value_name = "ADDRESS")]
    grpc_listen: SocketAddr,
    /// Fill the project `demo` with a week of simulated tasks, and keep simulating
    #[arg(long, env = "WAKELINE_DEMO", value_parser = clap::builder::BoolishValueParser::new())]
    demo: bool,
    /// How often to check the alert rules
    #[arg(long, env = "WAKELINE_ALERT_INTERVAL", default_value = "30s", value_parser = crate::alerts::duration, value_name = "DURATION")]
    alert_interval: std::time::Duration,
    #[command(flatten)]
    log: crate::logging::LogArgs,
    #[command(flatten)]
    access: access::Args,
    #[command(flatten)]
    cluster: cluster::Args,
    #[command(flatten)]
    limits: limits::Args,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text.to_socket_addrs().map_err(|error| format!("{error}; write it like 127.0.0.1:4318"))?;
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "this name has no address".into())
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    args.log.start();
    tokio::runtime::Runtime::new()?.block_on(serve(args))
}

async fn serve(args: Args) -> anyhow::Result<()> {
    let mut stop = Box::pin(stop_signal()?);
    let tls = args.access.tls()?;
    let options = args.access.options(&[args.listen, args.grpc_listen])?;
    let (state, folder) = match args.cluster.databases() {
        None => (AppState::open(&args.data, options, args.limits.limits()).await?, Some(args.data.as_path())),
        Some(databases) => tokio::select! {
            joined = databases.join(options, args.limits.limits()) => (joined?, None),
            () = &mut stop => return Ok(()),
        },
    };
    let (http, grpc) = (bind(args.listen, "--listen").await?, bind(args.grpc_listen, "--grpc-listen").await?);
    access::hand_over(&state, folder).await?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    tracing::info!("web UI, API and HTTP ingest: {scheme}://{}", http.local_addr()?);
    tracing::info!("OTLP over gRPC: {scheme}://{}", grpc.local_addr()?);
    tracing::info!("data: {}", folder.map_or("in ClickHouse and PostgreSQL".into(), Path::to_string_lossy));

    wakeline_server::alerts::start(&state, args.alert_interval, format!("{scheme}://{}", http.local_addr()?).parse()?);
    if args.demo {
        wakeline_server::demo::start(&state).await?;
    }
    let shutdown = state.shutdown.clone();
    tokio::spawn(async move {
        stop.await;
        tracing::info!("stopping");
        shutdown.cancel();
    });
    wakeline_server::serve(state.clone(), [http, grpc], tls).await?;
    state.close().await.context(match folder {
        Some(_) => "cannot seal the open tasks; they are safe in the journal",
        None => "cannot summarise the latest tasks; they are safe in ClickHouse, and another node will",
    })
}

async fn bind(address: SocketAddr, flag: &str) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address} (choose another with {flag})"))
}

/// Listens from the moment of the call, so that a signal during start-up is not fatal.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
