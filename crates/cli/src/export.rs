//! `wakeline export`: tasks as a file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::ValueEnum;
use wakeline_answers::{Error, Selection, find_task, printable, printable_json};

use crate::client::ServerArgs;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// One task, by its id or the start of it; without it, all that the other options choose
    #[arg(conflicts_with_all = ["filter", "search", "from", "to"])]
    task_id: Option<String>,
    /// Write to this file instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// By default what the output's name ends in, or else otlp
    #[arg(long)]
    format: Option<Format>,
    /// What a row of CSV or Parquet stands for [default: tasks]
    #[arg(long, value_parser = ["tasks", "steps", "scores"])]
    table: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, strum::Display)]
#[strum(serialize_all = "snake_case")]
enum Format {
    /// OTLP JSON lines with all that was recorded, which `wakeline import` reads
    Otlp,
    Csv,
    Parquet,
}

pub(crate) fn run(Args { task_id, output, format, table, server, mut selection }: Args) -> anyhow::Result<()> {
    let by_name = || Format::from_str(output.as_ref()?.extension()?.to_str()?, true).ok();
    let format = format.or_else(by_name).unwrap_or(Format::Otlp);
    let to_terminal = output.is_none() && io::stdout().is_terminal();
    let not_text = || Error::Invalid("Parquet is not text; name a file with --output".into());
    ensure!(!to_terminal || format != Format::Parquet, not_text());

    // Unlike a list, a copy of all that was recorded has the traces that are no agent's.
    if format == Format::Otlp {
        selection.filter.get_or_insert_with(|| "is:agent OR -is:agent".into());
    }
    let client = server.client()?;
    let request = selection.request(&["export"], &output::layout().zone)?;
    let mut request = request.with("format", Some(format)).with("table", table);
    if let Some(id) = task_id {
        let key = find_task(&client, &id, selection.project.as_deref())?;
        request = request.with("task_id", Some(key.task_id)).with("project", Some(key.project));
    }
    let mut download = client.open(&request)?;
    match output {
        Some(path) => {
            let mut file = File::create(&path).with_context(|| format!("cannot create {}", path.display()))?;
            io::copy(&mut download, &mut file).with_context(|| format!("{} is incomplete", path.display()))?;
        }
        // JSON can be made safe at no loss. CSV cannot, so a pipe gets it as it is.
        None if to_terminal || format == Format::Otlp => {
            let safe = if format == Format::Otlp { printable_json } else { printable };
            for line in BufReader::new(download).lines() {
                writeln!(io::stdout(), "{}", safe(&line.context("the export is incomplete")?))?;
            }
        }
        None => drop(io::copy(&mut download, &mut io::stdout()).context("the export is incomplete")?),
    }
    Ok(())
}
