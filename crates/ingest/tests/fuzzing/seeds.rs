//! The inputs that mutation starts from: the recorded traffic, whole and in small parts, and one of each other format.

use std::fs;
use std::path::Path;

use serde_json::Value as Json;
use wakeline_ingest::{body, export};
use wakeline_model::{Received, RecordSet, TaskRecords, codec};

use crate::exercise::{OPTIONS, parse};

/// A parser's name and a body on each line.
const WRITTEN: &str = include_str!("seeds.txt");

/// `fixtures` is the folder of recorded traffic.
pub(crate) fn seeds(fixtures: &Path) -> Vec<Vec<u8>> {
    let mut folders: Vec<_> = fs::read_dir(fixtures).unwrap().map(|folder| folder.unwrap().path()).collect();
    folders.sort();
    let mut seeds: Vec<_> = WRITTEN.lines().map(|line| line.replacen(' ', "\n", 1).into_bytes()).collect();
    for (parser, body) in folders.iter().flat_map(|folder| recorded(folder)) {
        let tasks = parse(parser.as_bytes(), &body).unwrap_or_default().tasks;
        seeds.extend(tasks.iter().flat_map(in_parts));
        seeds.push(input(parser, &body));
    }
    seeds
}

fn input(parser: &str, body: &[u8]) -> Vec<u8> {
    [parser.as_bytes(), body].join(&b'\n')
}

fn recorded(folder: &Path) -> Vec<(&'static str, Vec<u8>)> {
    let listing: Json = serde_json::from_slice(&fs::read(folder.join("requests.json")).unwrap()).unwrap();
    let read = |request: &Json| {
        let is_json = request["headers"]["content-type"].as_str()?.contains("json");
        let parser = match request["path"].as_str().and_then(|path| path.rsplit('/').next()) {
            None => "import",
            Some("traces") if is_json => "traces-json",
            Some("logs") if is_json => "logs-json",
            Some(_) if request["method"] == "PATCH" => "patch",
            Some(last) => ["traces", "logs", "runs", "batch", "multipart", "feedback", "ingestion", "scores"]
                .into_iter()
                .find(|parser| *parser == last)?,
        };
        let sent = fs::read(folder.join(request["body"].as_str()?)).unwrap();
        Some((parser, body::decompress(sent.into(), request["headers"]["content-encoding"].as_str()).unwrap().into()))
    };
    listing["requests"].as_array().unwrap().iter().filter_map(read).collect()
}

/// A small input runs quickly, and one in JSON can be changed without breaking its frame.
fn in_parts(TaskRecords { key, records }: &TaskRecords) -> Vec<Vec<u8>> {
    let received = |record: &wakeline_model::Record| Received { record: record.clone(), at: OPTIONS.now };
    let mut parts = vec![input("codec", &codec::encode(records.first().map(|record| (record, OPTIONS.now))))];
    for few in records.chunks(3) {
        let few = RecordSet::new(few.iter().map(received).collect());
        parts.extend(export::lines(key, &few, &[]).map(|line| input("import", line.as_bytes())));
    }
    parts
}
