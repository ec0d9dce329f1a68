//! The flags of `wakeline serve` that make it one node of many.
//!
//! The addresses may hold passwords, so they have no value parser, whose refusal would repeat them.

use std::time::Duration;

use anyhow::Context;
use wakeline_server::{AccessOptions, AppState, Limits};
use wakeline_store::{ClickHouseOptions, StoreError};

const TRY_EVERY: Duration = Duration::from_secs(2);
const TRIES_PER_WARNING: usize = 10;

#[derive(clap::Args)]
#[group(id = "cluster")]
#[command(next_help_heading = "More than one machine")]
pub(super) struct Args {
    /// Keep everything recorded in ClickHouse, at http://USER:PASSWORD@HOST:8123/DATABASE
    #[arg(long, env = "WAKELINE_CLICKHOUSE", hide_env_values = true, requires = "postgres", value_name = "URL")]
    clickhouse: Option<String>,
    /// Keep settings, keys and sign-ins in PostgreSQL, at postgres://USER:PASSWORD@HOST/DATABASE
    #[arg(long, env = "WAKELINE_POSTGRES", hide_env_values = true, requires = "clickhouse", value_name = "URL")]
    postgres: Option<String>,
    /// Replicate the tables, and shard them over this cluster of ClickHouse
    #[arg(
        long,
        env = "WAKELINE_CLICKHOUSE_CLUSTER",
        hide_env_values = true,
        requires = "clickhouse",
        value_name = "NAME"
    )]
    clickhouse_cluster: Option<String>,
}

pub(super) struct Databases<'a> {
    clickhouse: ClickHouseOptions,
    postgres: &'a str,
}

impl Args {
    pub(super) fn databases(&self) -> Option<Databases<'_>> {
        let cluster = self.clickhouse_cluster.clone().filter(|name| !name.is_empty());
        let clickhouse = ClickHouseOptions { url: self.clickhouse.clone()?, cluster };
        Some(Databases { clickhouse, postgres: self.postgres.as_deref()? })
    }
}

impl Databases<'_> {
    /// Waits for a database that is down. Any other failure, such as a wrong password, is final.
    pub(super) async fn join(self, access: AccessOptions, limits: Limits) -> anyhow::Result<AppState> {
        let mut tries = 0;
        loop {
            match AppState::join(self.clickhouse.clone(), self.postgres, access.clone(), limits).await {
                Err(StoreError::Unavailable { service, cause }) if tries % TRIES_PER_WARNING == 0 => {
                    tracing::warn!("waiting for {service}, which is not answering ({cause})");
                }
                Err(StoreError::Unavailable { .. }) => {}
                Err(StoreError::Database(cause)) => {
                    let said =
                        cause.as_database_error().map_or_else(|| cause.to_string(), |said| said.message().into());
                    anyhow::bail!("cannot start on PostgreSQL: {said}");
                }
                joined => return joined.context("cannot start on these databases"),
            }
            tries += 1;
            tokio::time::sleep(TRY_EVERY).await;
        }
    }
}
