//! Runs the same SQL on either database.

use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, Executor, FromRow, SqlitePool};

use super::Kind;
use super::postgres::Postgres;
use crate::Result;

pub(super) enum Database {
    Sqlite(SqlitePool),
    Postgres(Postgres),
}

impl Database {
    /// `$1` is `kind`, and `values` follow. They are bytes, since a text of PostgreSQL cannot hold every character.
    pub(super) async fn rows<R>(&self, statement: &'static str, kind: Kind, values: &[&[u8]]) -> Result<Vec<R>>
    where
        R: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        macro_rules! query {
            ($database:ty) => {{
                let mut query = sqlx::query_as::<$database, R>(statement).bind(kind);
                for &value in values {
                    query = query.bind(value);
                }
                query
            }};
        }
        match self {
            Self::Sqlite(pool) => Ok(query!(sqlx::Sqlite).fetch_all(pool).await?),
            Self::Postgres(postgres) => postgres.rows(query!(sqlx::Postgres)).await,
        }
    }

    /// Runs all of `statements` or none.
    pub(super) async fn script(&self, statements: &str) -> Result<()> {
        let script = sqlx::raw_sql(AssertSqlSafe(format!("BEGIN; {statements}; COMMIT")));
        match self {
            Self::Sqlite(pool) => Ok(pool.execute(script).await.map(drop)?),
            Self::Postgres(postgres) => postgres.script(script).await,
        }
    }
}
