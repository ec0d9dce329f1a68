//! The `erased` table, by which a node learns that what it read has been erased since.
//!
//! An erasure notes the chunks before it touches them, and a node looks here after it has written. So
//! either the erasure finds what the node wrote, or the node finds the note.

use itertools::Itertools;

use super::client::{Client, columns};
use super::history::ChunkRow;
use crate::{Erase, Result, table};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Erased {
    id_hash: i64,
    chunk: i64,
    /// Or else it has only lost its content.
    is_whole: bool,
}

table::columns! {
    ErasedColumn of Erased {
        IdHash: id_hash,
        Chunk: chunk,
        IsWhole: is_whole,
    }
}

impl Erased {
    pub(super) fn of(row: &ChunkRow, what: Erase) -> Self {
        Self { id_hash: row.id_hash, chunk: row.chunk, is_whole: what == Erase::Tasks }
    }

    pub(super) async fn insert(client: &Client, rows: &[Self]) -> Result<()> {
        client.insert("erased", columns::<ErasedColumn>(rows)).await
    }

    /// Notes every row of `records` that meets `condition`.
    pub(super) async fn note(client: &Client, condition: &str, what: Erase) -> Result<()> {
        let (erased, records, is_whole) = (client.table("erased"), client.table("records"), what == Erase::Tasks);
        let chunks = format!("SELECT id_hash, chunk, {is_whole} FROM {records} WHERE {condition}");
        client.execute(format!("INSERT INTO {erased} (id_hash, chunk, is_whole) {chunks}")).await
    }

    pub(super) async fn among(client: &Client, id_hashes: &[i64]) -> Result<Vec<Self>> {
        client.rows::<ErasedColumn>(&format!("FROM {} WHERE {}", client.table("erased"), near(id_hashes))).await
    }
}

/// The condition that a row is of a task with one of these hashes.
pub(super) fn near(id_hashes: &[i64]) -> String {
    format!("id_hash IN ({})", id_hashes.iter().join(","))
}

/// The condition that a row of `records`, of one of these tasks, has been deleted and only waits to go.
pub(super) fn is_deleted(client: &Client, id_hashes: &[i64]) -> String {
    let deleted =
        format!("SELECT id_hash, chunk FROM {} WHERE {} AND is_whole", client.table("erased"), near(id_hashes));
    format!("(id_hash, chunk) GLOBAL IN ({deleted})")
}
