//! The connections to PostgreSQL, and which of their failures pass.

use std::time::Duration;

use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgArguments, PgConnectOptions, PgPoolOptions, PgRow};
use sqlx::query::QueryAs;
use sqlx::{Executor, FromRow, PgPool, RawSql};
use tokio::time::error::Elapsed;
use tokio::time::timeout;

use crate::{Probe, Result, StoreError};

const SERVICE: &str = "PostgreSQL";
const MAX_CONNECTIONS: u32 = 6;
/// The pool tries a refused connection again for this long, and tests an idle one within it.
const MAX_CONNECT: Duration = Duration::from_secs(3);
const MAX_STATEMENT: Duration = Duration::from_secs(10);
/// The starts of the SQLSTATE codes for a lost connection, a server that has become a standby, a transaction
/// that was rolled back, a lack of resources, a shutdown, and a failure of the server's system.
const PASSING_FAILURES: [&str; 6] = ["08", "25006", "40", "53", "57", "58"];

pub(super) struct Postgres {
    pool: PgPool,
    pub(super) probe: Probe,
}

impl Postgres {
    /// It connects when it is first used. No error repeats `url`, which may hold a password.
    pub(super) fn new(url: &str) -> Result<Self> {
        let wrong = |cause: &str| {
            StoreError::InvalidQuery(format!("{cause}; write --postgres like postgres://USER:PASSWORD@HOST/DATABASE"))
        };
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(wrong("this is no address of PostgreSQL"));
        }
        let options = url.parse::<PgConnectOptions>().map_err(|error| wrong(&error.to_string()))?;
        let pool = PgPoolOptions::new().max_connections(MAX_CONNECTIONS).acquire_timeout(MAX_CONNECT);
        Ok(Self { pool: pool.connect_lazy_with(options), probe: Probe::new(SERVICE) })
    }

    pub(super) async fn rows<R>(&self, query: QueryAs<'_, sqlx::Postgres, R, PgArguments>) -> Result<Vec<R>>
    where
        R: for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        let mut connection = self.pool.acquire().await.map_err(explain)?;
        let outcome = timeout(MAX_STATEMENT, query.fetch_all(&mut *connection)).await;
        finish(connection, outcome)
    }

    pub(super) async fn script(&self, script: RawSql) -> Result<()> {
        let mut connection = self.pool.acquire().await.map_err(explain)?;
        let outcome = timeout(MAX_STATEMENT, (&mut *connection).execute(script)).await;
        finish(connection, outcome).map(drop)
    }
}

/// A connection that has failed is not used again. It may be cut off, or lead to yesterday's primary.
fn finish<T>(connection: PoolConnection<sqlx::Postgres>, outcome: Result<sqlx::Result<T>, Elapsed>) -> Result<T> {
    let outcome = outcome.map_err(|_| unavailable(format!("no answer came within {MAX_STATEMENT:?}")));
    outcome.and_then(|answer| answer.map_err(explain)).inspect_err(|_| drop(connection.detach()))
}

fn explain(error: sqlx::Error) -> StoreError {
    let passes = |code: &str| PASSING_FAILURES.iter().any(|start| code.starts_with(start));
    match error {
        sqlx::Error::PoolTimedOut => unavailable(format!("no connection was made within {MAX_CONNECT:?}")),
        sqlx::Error::Io(cause) => unavailable(cause.to_string()),
        sqlx::Error::Protocol(cause) => unavailable(cause),
        sqlx::Error::Database(cause) if cause.code().is_some_and(|code| passes(&code)) => {
            unavailable(cause.message().into())
        }
        lasting => lasting.into(),
    }
}

fn unavailable(cause: String) -> StoreError {
    StoreError::Unavailable { service: SERVICE, cause }
}
