//! A database of a test's own, on the ClickHouse that `WAKELINE_TEST_CLICKHOUSE` names.
//! `WAKELINE_TEST_CLICKHOUSE_CLUSTER` may name a cluster there.

use wakeline_store::ClickHouseOptions;

const TABLES: [&str; 6] = ["records", "pending", "erased", "tasks", "scores", "waiting_scores"];

/// Dropped with the value.
pub(crate) struct Database {
    server: String,
    name: String,
    cluster: Option<String>,
}

impl Database {
    /// `None` if the suite is being run on the embedded store.
    pub(crate) fn if_configured() -> Option<Self> {
        let server = std::env::var("WAKELINE_TEST_CLICKHOUSE").ok()?.trim_end_matches('/').to_owned();
        let cluster = std::env::var("WAKELINE_TEST_CLICKHOUSE_CLUSTER").ok();
        Some(Self { server, name: format!("test_{:x}", fastrand::u64(..)), cluster })
    }

    pub(crate) fn options(&self) -> ClickHouseOptions {
        ClickHouseOptions { url: format!("{}/{}", self.server, self.name), cluster: self.cluster.clone() }
    }

    /// `$db` stands for its name, and `$everywhere` after a table's for that table on every server.
    /// A thread of its own lets it be called from any test, and from `drop`.
    pub(crate) fn run(&self, statement: &str) -> String {
        let everywhere = self.cluster.as_ref().map_or(String::new(), |cluster| format!("_local ON CLUSTER {cluster}"));
        let statement = statement.replace("$db", &self.name).replace("$everywhere", &everywhere);
        let send = || {
            wakeline_store::install_tls_provider();
            let client = reqwest::blocking::Client::builder().no_proxy().timeout(None).build().unwrap();
            let response = client.post(&self.server).body(statement).send().unwrap();
            let (status, answer) = (response.status(), response.text().unwrap());
            assert!(status.is_success(), "{answer}");
            answer.trim_end().to_owned()
        };
        std::thread::scope(|scope| scope.spawn(send).join().unwrap())
    }

    /// Does now what ClickHouse does in its own time.
    pub(crate) fn merge_parts(&self) {
        for table in TABLES {
            self.run(&format!("OPTIMIZE TABLE $db.{table}$everywhere FINAL"));
        }
    }

    /// Looks in the rows that later ones have replaced too.
    pub(crate) fn holds(&self, text: &str) -> bool {
        let rows =
            |table| self.run(&format!("SELECT count() FROM $db.{table} WHERE position(toString(tuple(*)), '{text}')"));
        TABLES.into_iter().any(|table| rows(table) != "0")
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let on_cluster = self.cluster.as_ref().map_or(String::new(), |cluster| format!("ON CLUSTER {cluster}"));
            self.run(&format!("DROP DATABASE IF EXISTS $db {on_cluster} SYNC"));
        }
    }
}
