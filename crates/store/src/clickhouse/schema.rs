//! Makes the tables, and measures them.

use super::ClickHouseOptions;
use super::client::Client;
use super::literal::{name, text};
use crate::{Result, StoreError, Usage};

/// Each statement can be run twice, since nodes may start together. A released one is never changed.
struct Migration {
    tables: &'static str,
    /// What a cluster needs as well.
    cluster: &'static str,
}

const MIGRATIONS: &[Migration] = &[Migration {
    tables: include_str!("migrations/0001_tables.sql"),
    cluster: include_str!("migrations/0001_cluster.sql"),
}];

pub(super) async fn migrate(client: &Client) -> Result<()> {
    let (found, known) = (version(client).await?, MIGRATIONS.len());
    if found > known {
        return Err(StoreError::InvalidQuery(format!(
            "the tables in ClickHouse have version {found}, and this version of Wakeline knows {known}; upgrade Wakeline"
        )));
    }
    for (version, migration) in (1..).zip(MIGRATIONS).skip(found) {
        for statement in migration.statements(client) {
            client.execute(statement).await?;
        }
        client.execute(format!("INSERT INTO {} (version) VALUES ({version})", client.table("migrations"))).await?;
    }
    Ok(())
}

async fn version(client: &Client) -> Result<usize> {
    let query = format!(
        "SELECT countIf(name = 'migrations'), countIf(name = 'records' AND engine != 'Distributed'),
            countIf(name = 'records_local')
        FROM system.tables WHERE database = {}",
        text(&client.database)
    );
    let [has_versions, is_plain, is_sharded] = client.numbers(&query).await?.map(|count| count > 0);
    if if client.cluster.is_some() { is_plain } else { is_sharded } {
        let how = if is_plain { "without" } else { "with" };
        return Err(StoreError::InvalidQuery(format!(
            "the tables in ClickHouse were made {how} --clickhouse-cluster; start every node that way, or name another database"
        )));
    }
    if !has_versions {
        return Ok(0);
    }
    let [version] = client.numbers(&format!("SELECT max(version) FROM {}", client.table("migrations"))).await?;
    Ok(version as usize)
}

impl ClickHouseOptions {
    /// What a node runs to make the tables in an empty database.
    pub fn statements(&self) -> Result<Vec<String>> {
        let client = Client::new(self)?;
        Ok(MIGRATIONS.iter().flat_map(|migration| migration.statements(&client)).collect())
    }
}

impl Migration {
    fn statements(&self, client: &Client) -> Vec<String> {
        let cluster = client.cluster.as_deref();
        let (local, engine, cluster_only) = match cluster {
            Some(_) => {
                let replicas = "'/clickhouse/tables/{shard}/{database}/{table}', '{replica}'";
                ("_local", format!("ReplicatedReplacingMergeTree({replicas}, "), self.cluster)
            }
            None => ("", "ReplacingMergeTree(".into(), ""),
        };
        let script = format!("CREATE DATABASE IF NOT EXISTS $database $on_cluster;\n{}{cluster_only}", self.tables)
            .replace("$ReplacingMergeTree(", &engine)
            .replace("$local", local)
            .replace("$on_cluster", &client.on_cluster())
            .replace("$cluster_name", &text(cluster.unwrap_or_default()))
            .replace("$database_name", &text(&client.database))
            .replace("$database", &name(&client.database));
        script.split_terminator(";\n").map(str::to_owned).collect()
    }
}

/// Of one replica of each shard.
pub(super) async fn usage(client: &Client) -> Result<Usage> {
    let parts = match &client.cluster {
        Some(cluster) => format!("cluster({}, system.parts)", text(cluster)),
        None => "system.parts".into(),
    };
    let query = format!(
        "SELECT sum(bytes_on_disk), sumIf(bytes_on_disk, match(table, '^(records|tasks)')), count()
        FROM {parts} WHERE active AND database = {}",
        text(&client.database)
    );
    let [disk_bytes, segment_bytes, segments] = client.numbers(&query).await?.map(i64::cast_unsigned);
    Ok(Usage { disk_bytes, segment_bytes, database_bytes: disk_bytes - segment_bytes, segments, ..Usage::default() })
}
