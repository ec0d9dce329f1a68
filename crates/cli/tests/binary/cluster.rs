//! Several nodes on one ClickHouse and one PostgreSQL, held against an embedded server that is sent the same.

mod agreement;
mod outages;

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;
use reqwest::Method;
use serde_json::{Value, json};

use self::agreement::{comes_to_agree, differences};
use crate::harness::{Server, eventually};
use crate::recordings::{Recording, everything};
use crate::spans::{small_task, span, task_id};

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn every_recording_spread_over_three_nodes_gives_the_embedded_figures_though_one_is_killed() {
    const SENDERS: u64 = 4;
    let (embedded, nodes, recordings) = (Server::embedded(), Server::nodes::<3>(&[]), Recording::all());
    recordings.iter().for_each(|recording| recording.send(&embedded, &recording.requests));

    let of_each = recordings.iter().flat_map(|recording| recording.requests.iter().map(move |one| (recording, one)));
    let mut requests = of_each.collect_vec();
    fastrand::Rng::with_seed(1).shuffle(&mut requests);
    let (next, retries) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let send = |mut random: fastrand::Rng| loop {
        let turn = next.fetch_add(1, Ordering::Relaxed);
        let Some((recording, request)) = requests.get(turn) else { return };
        if turn == requests.len() / 2 {
            nodes[0].signal("KILL");
        }
        let answer = recording.request(&nodes[random.usize(..3)], request).send().or_else(|_| {
            retries.fetch_add(1, Ordering::Relaxed);
            recording.request(&nodes[random.usize(1..3)], request).send()
        });
        answer.unwrap().error_for_status().unwrap();
    };
    std::thread::scope(|scope| {
        for seed in 0..SENDERS {
            scope.spawn(move || send(fastrand::Rng::with_seed(seed)));
        }
    });

    assert!(retries.into_inner() > 0);
    nodes[1..].iter().for_each(|node| comes_to_agree(node, &embedded));
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn what_a_node_acknowledged_just_before_it_was_killed_shows_on_the_others() {
    let (embedded, [killed, other]) = (Server::embedded(), Server::nodes(&[]));
    let spans = (1..=200).flat_map(|task| small_task(task, "Outlive the node")).collect_vec();
    embedded.export(&spans);
    killed.export(&spans);
    drop(killed);
    comes_to_agree(&other, &embedded);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn a_paused_node_holds_nothing_up_and_undoes_nothing_when_it_wakes() {
    let (embedded, [paused, other]) = (Server::embedded(), Server::nodes(&[]));
    let tasks = (1..=200).map(|task| small_task(task, "Outlast the pause")).collect_vec();
    let starts = tasks.iter().flat_map(|spans| spans[..2].to_vec()).collect_vec();
    // Of the odd tasks, only the paused node has heard.
    let ends = tasks.iter().step_by(2).flat_map(|spans| spans[2..].to_vec()).collect_vec();
    embedded.export(&[&starts[..], &ends].concat());

    paused.export(&starts);
    paused.signal("STOP");
    other.export(&ends);
    comes_to_agree(&other, &embedded);

    paused.signal("CONT");
    comes_to_agree(&paused, &embedded);
    // Stopping makes it write whatever it still holds.
    paused.stop();
    comes_to_agree(&other, &embedded);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn nodes_that_start_together_on_empty_databases_each_take_a_part_of_one_task() {
    let (embedded, nodes) = (Server::embedded(), Server::nodes::<4>(&[]));
    for (node, span) in nodes.iter().zip_eq(small_task(1, "Start together")) {
        for server in [node, &embedded] {
            server.export(std::slice::from_ref(&span));
        }
    }
    nodes.iter().for_each(|node| comes_to_agree(node, &embedded));
    comes_to_agree(&nodes[0].another_node(&[]), &embedded);
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn the_live_feed_of_one_node_follows_a_task_that_others_take() {
    let [watched, first, second] = Server::nodes(&[]);
    let lines = BufReader::new(watched.request(Method::GET, "/api/v1/live").send().unwrap()).lines();
    let mut feeds = lines.filter_map(|line| serde_json::from_str::<Value>(line.unwrap().strip_prefix("data: ")?).ok());
    assert_eq!(feeds.next().unwrap()["running"], json!([]));

    let spans = small_task(1, "Watch me");
    first.export(&spans[..2]);
    let running = feeds.find(|feed| feed["running"] != json!([])).unwrap();
    assert_eq!(running["running"][0]["step_count"], 2);
    second.export(&spans[2..]);
    let ended = feeds.find(|feed| feed["latest"] != json!([])).unwrap();
    assert_eq!(ended["latest"][0]["outcome"], "completed");
}

#[test]
#[ignore = "needs ClickHouse and PostgreSQL: cargo xtask test-cluster"]
fn export_piped_into_import_moves_an_embedded_server_into_a_cluster() {
    let (embedded, [entrance, other]) = (Server::embedded(), Server::nodes(&[]));
    embedded.export(&small_task(1, "So old that only its figures are left"));
    embedded.put("/api/v1/projects/default/settings", &json!({"retention": {"content_days": 1}}));
    eventually("the content to go", || embedded.sql("select task_id from tasks where content_dropped").pop());
    embedded.put("/api/v1/projects/default/settings", &json!({}));
    embedded.export(&[span(2, 1, 0..1, json!({"db.system": "no agent"}))]);
    embedded.post("/api/v1/scores", &json!({"task_id": task_id(1), "name": "user_feedback", "value": 1}));
    Recording::all().iter().for_each(|recording| recording.send(&embedded, &recording.requests));
    assert!(embedded.sql("select distinct project from tasks").len() > 1);

    // A move that broke off is simply run again.
    for _ in 0..2 {
        let mut export = embedded.command(&["export"]).stdout(Stdio::piped()).spawn().unwrap();
        let import = entrance.command(&["import"]).stdin(export.stdout.take().unwrap()).output().unwrap();
        assert!(export.wait().unwrap().success() && import.status.success(), "{import:?}");
        comes_to_agree(&other, &embedded);
    }
    assert_eq!(differences("", &everything(&other).into(), &everything(&embedded).into()), [""; 0]);
}
