//! Databases of a test's own, on the servers that `cargo xtask test-cluster` starts or is given.

use reqwest::Url;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

const CLICKHOUSE: &str = "WAKELINE_TEST_CLICKHOUSE";
const POSTGRES: &str = "WAKELINE_TEST_POSTGRES";

/// One in ClickHouse and one in PostgreSQL, both empty at first, and dropped with this value.
pub(crate) struct Databases {
    pub(crate) clickhouse: Url,
    pub(crate) postgres: Url,
    name: String,
}

impl Databases {
    pub(crate) fn are_offered() -> bool {
        std::env::var_os(CLICKHOUSE).is_some()
    }

    /// The first node creates the one in ClickHouse.
    pub(crate) fn fresh() -> Self {
        let name = format!("wakeline_test_{:016x}", fastrand::u64(..));
        ask_postgres(&server(POSTGRES), format!("CREATE DATABASE {name}")).unwrap();
        let [clickhouse, postgres] = [CLICKHOUSE, POSTGRES].map(|variable| {
            let mut url = server(variable);
            url.set_path(&name);
            url
        });
        Self { clickhouse, postgres, name }
    }

    /// Every key and document of the settings, as text.
    pub(super) fn postgres_rows(&self) -> String {
        self.in_postgres("SELECT convert_from(key || json, 'UTF8') FROM wakeline_documents").concat()
    }

    /// Gives the first column of each row.
    pub(crate) fn in_postgres(&self, statement: &str) -> Vec<String> {
        ask_postgres(&self.postgres, statement.into()).unwrap()
    }
}

impl Drop for Databases {
    fn drop(&mut self) {
        let in_clickhouse = ask_clickhouse(format!("DROP DATABASE IF EXISTS {} SYNC", self.name));
        let in_postgres = ask_postgres(&server(POSTGRES), format!("DROP DATABASE {} WITH (FORCE)", self.name));
        if !std::thread::panicking() {
            in_clickhouse.and(in_postgres).unwrap();
        }
    }
}

fn server(variable: &str) -> Url {
    let url = std::env::var(variable);
    url.unwrap_or_else(|_| panic!("{variable} is not set; run `cargo xtask test-cluster`")).parse().unwrap()
}

fn ask_clickhouse(statement: String) -> anyhow::Result<()> {
    let response = super::http_client().post(server(CLICKHOUSE)).body(statement).send()?;
    anyhow::ensure!(response.status().is_success(), response.text()?);
    Ok(())
}

/// Gives the first column of each row.
fn ask_postgres(database: &Url, statement: String) -> anyhow::Result<Vec<String>> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut connection = PgConnection::connect(database.as_str()).await?;
        let rows = sqlx::query_scalar(AssertSqlSafe(statement)).fetch_all(&mut connection).await?;
        connection.close().await?;
        Ok(rows)
    })
}
