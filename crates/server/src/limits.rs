//! The limits that whoever runs the server can change. `docs/limits.md` lists them with the fixed ones.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub task_records: usize,
    /// With each text counted once.
    pub task_bytes: usize,
    pub projects: usize,
    /// How long a query may run, and how long it may wait for its turn.
    pub query_time: Duration,
    /// How long a connection may go without a whole request from the client, or without the client reading.
    pub idle_time: Duration,
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(2, std::num::NonZero::get)
}
