//! The flags of `wakeline serve` that move a limit.

use std::num::NonZero;
use std::time::Duration;

use wakeline_server::Limits;

use crate::alerts::duration;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
#[group(skip)]
pub(super) struct Args {
    /// How many spans, updates and log records one task may have
    #[arg(long, env = "WAKELINE_MAX_TASK_RECORDS", default_value = "100000", value_name = "COUNT")]
    max_task_records: NonZero<usize>,
    /// How much one task may hold, with each text counted once
    #[arg(long, env = "WAKELINE_MAX_TASK_MIB", default_value = "100", value_name = "MIB")]
    max_task_mib: NonZero<usize>,
    /// At how many projects senders can no longer add one by naming it
    #[arg(long, env = "WAKELINE_MAX_PROJECTS", default_value = "1000", value_name = "COUNT")]
    max_projects: usize,
    /// How long a query may run, SQL or not
    #[arg(long, env = "WAKELINE_QUERY_TIMEOUT", default_value = "30s", value_parser = duration, value_name = "DURATION")]
    query_timeout: Duration,
    /// When to close a connection that sends no request or reads no answer
    #[arg(long, env = "WAKELINE_IDLE_TIMEOUT", default_value = "2m", value_parser = duration, value_name = "DURATION")]
    idle_timeout: Duration,
}

impl Args {
    pub(super) fn limits(&self) -> Limits {
        Limits {
            task_records: self.max_task_records.get(),
            task_bytes: self.max_task_mib.get().saturating_mul(1 << 20),
            projects: self.max_projects,
            query_time: self.query_timeout,
            idle_time: self.idle_timeout,
        }
    }
}
