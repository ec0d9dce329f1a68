//! `wakeline verify`.

use std::path::PathBuf;
use std::process::ExitCode;

use wakeline_answers::{Page, Tone};
use wakeline_store::Inspection;

use crate::output;

/// Apart from 1, which says that the folder could not be checked.
const FOUND_FAULTS: u8 = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The data folder, whose server must be stopped
    #[arg(long, env = "WAKELINE_DATA", default_value = "wakeline-data", value_name = "DIR")]
    data: PathBuf,
    /// Rebuild what can be rebuilt, and move the rest to `set-aside` in the folder; nothing is deleted
    #[arg(long)]
    repair: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    tokio::runtime::Runtime::new()?.block_on(verify(args))
}

async fn verify(Args { data, repair }: &Args) -> anyhow::Result<ExitCode> {
    let inspection = Inspection::of(data).await?;
    let Inspection { segments, sealed_tasks, journal_files, notes, faults, .. } = &inspection;
    say(&[&format!(
        "Checked segments: {segments}, with tasks: {sealed_tasks}. Checked journal files: {journal_files}."
    )])?;
    notes.iter().try_for_each(|note| say(&[note]))?;
    if faults.is_empty() {
        say(&[if notes.is_empty() { "Nothing is wrong." } else { "Nothing needs a repair." }])?;
        return Ok(ExitCode::SUCCESS);
    }
    for fault in faults {
        say(&[&fault.to_string(), &format!("A repair {}", fault.cure())])?;
    }
    if !repair {
        say(&["Put these files back from a copy, or run this again with --repair, which deletes nothing."])?;
        return Ok(FOUND_FAULTS.into());
    }
    let set_aside = inspection.repair().await?;
    say(&[&format!("Repaired. Whatever was replaced is in {}.", set_aside.display())])?;
    Ok(ExitCode::SUCCESS)
}

fn say(paragraphs: &[&str]) -> std::io::Result<()> {
    let mut page = Page::new(&output::layout());
    paragraphs.iter().for_each(|text| page.paragraph("", Tone::Plain, text));
    page.gap();
    output::print(&page)
}
