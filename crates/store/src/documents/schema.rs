//! The tables of the settings database, version by version.

use super::database::Database;
use crate::{Result, StoreError};

/// What makes each version of the one before. A released step is never changed.
const SQLITE: [&str; 1] = ["CREATE TABLE wakeline_documents (
    kind TEXT NOT NULL, id BLOB NOT NULL, key BLOB NOT NULL, json BLOB NOT NULL, PRIMARY KEY (kind, id))"];

const POSTGRES: [&str; 1] = ["
    CREATE TABLE wakeline_documents (
        kind TEXT NOT NULL, id BYTEA NOT NULL, key BYTEA NOT NULL, json BYTEA NOT NULL, PRIMARY KEY (kind, id));
    CREATE TABLE wakeline_leases (name TEXT PRIMARY KEY, holder BYTEA NOT NULL, expires_at TIMESTAMPTZ NOT NULL);
    CREATE TABLE wakeline_revisions (kind TEXT PRIMARY KEY, revision BIGINT NOT NULL);
    CREATE FUNCTION wakeline_count_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO wakeline_revisions AS known VALUES (coalesce(NEW.kind, OLD.kind), 1)
            ON CONFLICT (kind) DO UPDATE SET revision = known.revision + 1;
        RETURN NULL;
    END $$;
    CREATE TRIGGER count_write AFTER INSERT OR UPDATE OR DELETE ON wakeline_documents
        FOR EACH ROW EXECUTE FUNCTION wakeline_count_write()"];

/// Without it, `IF NOT EXISTS` fails in one of two sessions that run it at once. The number spells `wakeline`.
const LOCK: &str = "SELECT pg_advisory_xact_lock(x'77616b656c696e65'::bigint);";
const VERSIONS: &str =
    "CREATE TABLE IF NOT EXISTS wakeline_versions (part TEXT, version BIGINT, PRIMARY KEY (part, version))";
const PART: &str = "settings";

/// Any number of nodes may do this at once.
pub(super) async fn migrate(database: &Database) -> Result<()> {
    let (lock, steps) = match database {
        Database::Sqlite(_) => ("", SQLITE),
        Database::Postgres(_) => (LOCK, POSTGRES),
    };
    database.script(&format!("{lock} {VERSIONS}")).await?;
    let done: Vec<(i64,)> = database.rows("SELECT version FROM wakeline_versions WHERE part = $1", PART, &[]).await?;
    let (found, known) = (done.into_iter().max().map_or(0, |(version,)| version as usize), steps.len());
    if found > known {
        return Err(StoreError::NewerSettings { found, known });
    }
    for version in found + 1..=known {
        let step = steps[version - 1];
        match database.script(&format!("INSERT INTO wakeline_versions VALUES ('{PART}', {version}); {step}")).await {
            // Another node took this step first, and the insert waited for it to finish.
            Err(StoreError::Database(sqlx::Error::Database(error))) if error.is_unique_violation() => {}
            outcome => outcome?,
        }
    }
    Ok(())
}
