//! Makes the web bundle that `src/web.rs` embeds, or takes a ready-made one from `WAKELINE_WEB_BUNDLE`.
//!
//! npm runs in a copy of `web/` under `OUT_DIR`, since the checkout may be read-only or belong to `cargo install`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const BUNDLE_VARIABLE: &str = "WAKELINE_WEB_BUNDLE";
const LOCKFILE: &str = "package-lock.json";
const SOURCES: [&str; 7] = ["src", "public", "index.html", "package.json", LOCKFILE, "tsconfig.json", "vite.config.ts"];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() {
    println!("cargo::rerun-if-env-changed={BUNDLE_VARIABLE}");
    let bundle = match env::var_os(BUNDLE_VARIABLE).filter(|folder| !folder.is_empty()) {
        Some(folder) => ready_made(folder.into()),
        None => build(),
    };
    match bundle {
        Ok(folder) => println!("cargo::rustc-env={BUNDLE_VARIABLE}={}", folder.display()),
        Err(error) => error.to_string().lines().for_each(|line| println!("cargo::error={line}")),
    }
}

fn ready_made(folder: PathBuf) -> Result<PathBuf> {
    println!("cargo::rerun-if-changed={}", folder.display());
    if folder.is_absolute() && folder.join("index.html").is_file() {
        return Ok(folder);
    }
    let advice = "it must be the absolute path of a folder that `npm run build` made in web/";
    Err(format!("{BUNDLE_VARIABLE} is {}; {advice}", folder.display()).into())
}

fn build() -> Result<PathBuf> {
    let web = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../web");
    let copy = Path::new(&env::var("OUT_DIR")?).join("web");
    fs::create_dir_all(&copy)?;
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", web.join(source).display());
        mirror(&web.join(source), &copy.join(source)).map_err(|cause| format!("cannot copy web/{source}: {cause}"))?;
    }
    let (wanted, installed) = (fs::read(copy.join(LOCKFILE))?, copy.join("node_modules/installed.json"));
    if !fs::read(&installed).is_ok_and(|lockfile| lockfile == wanted) {
        npm(&copy, &["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"])?;
        fs::write(installed, wanted)?;
    }
    npm(&copy, &["run", "build"])?;
    Ok(copy.join("dist"))
}

/// Makes `to` a writable copy of the file or folder `from`, with nothing left of an earlier copy.
fn mirror(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::write(to, fs::read(from)?);
    }
    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        // An editor's lock and swap files come and go.
        if !name.as_encoded_bytes().starts_with(b".") {
            mirror(&from.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}

fn npm(folder: &Path, arguments: &[&str]) -> Result<()> {
    let advice =
        format!("The web UI needs Node.js 20.19 or later, with npm. Or name a ready-made bundle in {BUNDLE_VARIABLE}.");
    let mut command = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    let output = command.args(arguments).current_dir(folder).env("NODE_ENV", "production").output();
    let output = output.map_err(|cause| format!("cannot run npm: {cause}\n{advice}"))?;
    if output.status.success() {
        return Ok(());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    Err(format!("`npm {}` failed for the web UI:\n{complaint}{advice}", arguments.join(" ")).into())
}
