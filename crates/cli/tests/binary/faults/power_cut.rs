//! A power cut keeps only what was synced, so the server's system calls are traced and their order is checked.

use std::collections::BTreeSet;

use super::*;

#[derive(Clone, Debug, PartialEq)]
enum Call {
    /// Of a file or a folder, whose name is safe only once the folder that holds it is synced.
    Create(PathBuf),
    Write(PathBuf),
    Sync(PathBuf),
    Remove(PathBuf),
    Acknowledge,
}

impl Call {
    /// From a line of `strace -f -y`, which gives the path of a descriptor in angle brackets.
    fn read(line: &str) -> Option<Self> {
        let (name, rest) = line.split_once(' ')?.1.trim_start().split_once('(')?;
        let descriptor = || Some(PathBuf::from(rest.split(['<', '>']).nth(1)?));
        let named = || Some(PathBuf::from(rest.split('"').nth(1)?));
        match name {
            "openat" if rest.contains("O_CREAT") => named().map(Self::Create),
            "mkdir" | "mkdirat" => named().map(Self::Create),
            "unlink" | "unlinkat" => named().map(Self::Remove),
            "fsync" | "fdatasync" => descriptor().map(Self::Sync),
            _ if rest.contains("\"HTTP/1.1 200") => Some(Self::Acknowledge),
            "write" | "writev" | "pwrite64" => descriptor().map(Self::Write),
            _ => None,
        }
    }
}

/// Runs `act` on a traced server, which is then stopped.
fn trace(data: &Data, act: impl FnOnce(&Server)) -> Vec<Call> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let calls = "trace=/^(openat|mkdir.*|unlink.*|f(data)?sync|writev?|pwrite64|sendto)$";
    let server =
        data.serve_under(&["strace", "-D", "-f", "-y", "-z", "-e", calls, "-o", file.path().to_str().unwrap()]);
    act(&server);
    let exit = format!("{} +++ exited", server.process_id());
    server.stop();
    let has_exit = |text: &String| {
        text.lines().rev().take(1).any(|line| line.split_whitespace().collect::<Vec<_>>().join(" ").starts_with(&exit))
    };
    let text = eventually("the end of the trace", || fs::read_to_string(file.path()).ok().filter(has_exit));
    text.lines().filter_map(Call::read).collect()
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

/// What a power cut would lose at each moment.
#[derive(Default)]
struct Unsynced {
    contents: BTreeSet<PathBuf>,
    names: BTreeSet<PathBuf>,
    removals: BTreeSet<PathBuf>,
}

impl Unsynced {
    /// The file's bytes, its name, or the name of a folder above it.
    fn risks(&self, file: &Path) -> bool {
        self.contents.contains(file) || file.ancestors().any(|path| self.names.contains(path))
    }
}

/// The first call that relies on something which is not yet synced. The log starts out unsynced, as after a kill.
fn first_hazard(calls: &[Call], root: &Path, after_kill: bool) -> Option<String> {
    let log = root.join("catalog.sqlite-wal");
    let mut unsynced =
        Unsynced { contents: BTreeSet::from_iter(after_kill.then(|| log.clone())), ..Unsynced::default() };
    // Those that were written since the last commit, and those that were ever written.
    let (mut uncommitted, mut journal, mut segments) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for call in calls {
        let hazard = match call {
            // Once there are segments, the catalog is also written in the background.
            Call::Acknowledge => {
                journal.iter().chain(segments.is_empty().then_some(&log)).find(|file| unsynced.risks(file))
            }
            Call::Write(file) if *file == log => segments
                .iter()
                .find(|file: &&PathBuf| unsynced.risks(file))
                .or(unsynced.removals.iter().find(|file| has_extension(file, "published"))),
            Call::Create(file) if has_extension(file, "published") => Some(&log).filter(|log| unsynced.risks(log)),
            Call::Remove(file) if has_extension(file, "journal") || has_extension(file, "segment") => {
                Some(&log).filter(|log| unsynced.risks(log) || uncommitted.contains(file))
            }
            _ => None,
        };
        if let Some(file) = hazard {
            return Some(format!("{call:?} comes before {} is safe", file.display()));
        }
        match call {
            Call::Create(path) => drop(unsynced.names.insert(path.clone())),
            Call::Write(file) => {
                unsynced.contents.insert(file.clone());
                if has_extension(file, "journal") {
                    journal.insert(file.clone());
                    uncommitted.insert(file.clone());
                } else if has_extension(file, "segment") {
                    segments.insert(file.clone());
                }
            }
            Call::Sync(path) => {
                unsynced.contents.remove(path);
                unsynced.names.retain(|inner| inner.parent() != Some(path));
                unsynced.removals.retain(|inner| inner.parent() != Some(path));
                if *path == log {
                    uncommitted.clear();
                }
            }
            Call::Remove(file) => drop(unsynced.removals.insert(file.clone())),
            Call::Acknowledge => {}
        }
    }
    None
}

fn without_syncs(calls: &[Call], of: impl Fn(&Path) -> bool) -> Vec<Call> {
    calls.iter().filter(|call| !matches!(call, Call::Sync(path) if of(path))).cloned().collect()
}

#[test]
fn nothing_is_acknowledged_published_or_removed_before_what_it_rests_on_is_synced() {
    let data = Data::new();
    let root = data.0.path();
    fs::remove_dir(root).unwrap();
    let calls = trace(&data, |server| {
        send(server, &[1, 2]);
        give_feedback(server, 1);
        seal(server);
        send(server, &[3]);
        seal(server);
        Server::ok(server.request(Method::DELETE, &format!("/api/v1/tasks/{}", task_id(2))));
        send(server, &[4]);
    });
    assert_eq!(first_hazard(&calls, root, false), None);
    for extension in ["journal", "segment", "published"] {
        assert!(
            calls.iter().any(|call| matches!(call, Call::Remove(file) if has_extension(file, extension))),
            "{extension}"
        );
    }

    // The check notices the loss of each kind of sync.
    for folder in [root.parent().unwrap(), root, &root.join("journal"), &root.join("segments")] {
        assert!(first_hazard(&without_syncs(&calls, |path| path == folder), root, false).is_some(), "{folder:?}");
    }
    for extension in ["journal", "segment", "sqlite-wal"] {
        let careless = without_syncs(&calls, |path| has_extension(path, extension));
        assert!(first_hazard(&careless, root, false).is_some(), "{extension}");
    }
}

#[test]
fn a_start_syncs_the_commit_of_a_killed_server_before_it_removes_what_that_retired() {
    let data = Data::new();
    let server = data.serve();
    send(&server, &[1]);
    let journal = data.files("journal", "").remove(0);
    let bytes = fs::read(&journal).unwrap();
    seal(&server);
    drop(server);
    fs::write(&journal, bytes).unwrap();

    let calls = trace(&data, |server| assert_eq!(listed(server, ""), [1]));
    assert!(calls.contains(&Call::Remove(journal)));
    assert_eq!(first_hazard(&calls, data.0.path(), true), None);
    let careless = without_syncs(&calls, |path| has_extension(path, "sqlite-wal"));
    assert!(first_hazard(&careless, data.0.path(), true).is_some());
}
