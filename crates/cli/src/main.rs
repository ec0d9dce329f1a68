//! The `wakeline` binary: flags, wiring and terminal output.

mod access;
mod alerts;
mod ask;
mod check;
mod client;
mod data;
mod export;
mod import;
mod logging;
mod mcp;
mod output;
mod serve;
mod settings;
mod tail;
mod verify;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use wakeline_answers::questions::{ListIssues, ListTasks, ShowMetrics, Why};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A flight recorder for AI agents.
#[derive(Parser)]
#[command(name = "wakeline", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Record traces, and serve the web UI and the API
    Serve(serve::Args),
    /// List and search tasks
    Tasks(ask::Args<ListTasks>),
    /// Show a task as a tree, one of its steps, or its conversation
    Show(ask::Args<ask::Show>),
    /// Print tasks as they end, until Ctrl-C
    Tail(tail::Args),
    /// Show the metrics of some tasks
    Metrics(ask::Args<ShowMetrics>),
    /// List recurring failures, the most frequent first
    Issues(ask::Args<ListIssues>),
    /// Explain a slow or dear task, a spike, or the difference between two versions
    Why(ask::Args<Why>),
    /// Run a read-only SQL query
    Sql(ask::Args<ask::Sql>),
    /// Fail if the metrics of some tasks break given limits
    Check(check::Args),
    /// Serve MCP on standard input and output, for a coding agent
    Mcp(mcp::Args),
    /// Import trace files or a step log
    Import(import::Args),
    /// Export tasks as OTLP JSON lines, CSV or Parquet
    Export(export::Args),
    /// Set, preview and list alerts and their channels
    #[command(subcommand)]
    Alerts(Box<alerts::Command>),
    /// Show or change a project's prices, limits, retention and redaction
    Settings(settings::SettingsArgs),
    /// Show the disk in use, or set its budget
    Storage(settings::StorageArgs),
    /// Load a newer price list, and re-price stored tasks
    Prices(settings::PricesArgs),
    /// Delete a task, a user's tasks or a project, down to the bytes
    Delete(data::DeleteArgs),
    /// Save everything that a running server holds
    Backup(data::BackupArgs),
    /// Make a data folder from a backup
    Restore(data::RestoreArgs),
    /// Check a data folder for damage, and repair it
    Verify(verify::Args),
    /// Create, list and revoke API keys
    Keys(access::Args<access::Keys>),
    /// Manage the people who may sign in
    Users(access::Args<access::Users>),
    /// Create and list projects
    Projects(access::Args<access::Projects>),
    /// Print the OpenAPI document of the HTTP API
    Openapi,
    /// Print the script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Run one SQL statement for the server that starts this
    #[command(name = wakeline_store::sql::WORKER_COMMAND, hide = true)]
    SqlWorker,
}

/// A larger block is mapped by itself and unmapped when it is freed. In an arena, which never shrinks, it would
/// go on counting against a limit such as `ulimit -d`.
const MAX_ARENA_BLOCK_KIB: std::ffi::c_long = 32 << 10;

fn main() -> ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_max_object_size, MAX_ARENA_BLOCK_KIB);
    run(Cli::parse().command).unwrap_or_else(|error| output::complain(&error))
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(args) => serve::run(args)?,
        Command::Tasks(args) => ask::run(&args)?,
        Command::Show(args) => ask::show(args)?,
        Command::Tail(args) => tail::run(&args)?,
        Command::Metrics(args) => ask::run(&args)?,
        Command::Issues(args) => ask::run(&args)?,
        Command::Why(args) => ask::run(&args)?,
        Command::Sql(args) => ask::sql(args)?,
        Command::Check(args) => return Ok(check::run(&args)),
        Command::Mcp(args) => mcp::run(args)?,
        Command::Import(args) => return import::run(args),
        Command::Export(args) => export::run(args)?,
        Command::Settings(args) => settings::settings(args)?,
        Command::Storage(args) => settings::storage(&args)?,
        Command::Prices(args) => settings::prices(&args)?,
        Command::Delete(args) => data::delete(args)?,
        Command::Backup(args) => data::backup(args)?,
        Command::Restore(args) => data::restore(args)?,
        Command::Verify(args) => return verify::run(&args),
        Command::Alerts(command) => alerts::run(*command)?,
        Command::Keys(args) => access::keys(&args)?,
        Command::Users(args) => access::users(&args)?,
        Command::Projects(args) => access::projects(&args)?,
        Command::SqlWorker => wakeline_store::sql::work()?,
        Command::Openapi => writeln!(std::io::stdout(), "{}", wakeline_server::openapi().to_pretty_json()?)?,
        Command::Completions { shell } => {
            // The generator panics if it cannot write, as into a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "wakeline", &mut script);
            std::io::stdout().write_all(&script)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
