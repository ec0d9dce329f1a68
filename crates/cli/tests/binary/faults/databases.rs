//! A folder that cannot be opened as it is: taken, too new, or without a sound catalog or settings.

use super::*;
use crate::spans::span;

#[test]
fn a_second_server_is_refused_and_the_first_goes_on() {
    let data = Data::new();
    let first = data.serve();
    send(&first, &[1]);
    let key = first.operator_key();
    assert_says(&data.refusal_to_serve(), &["another Wakeline server is using", "--data"]);
    let (code, said) = data.verify(&["--repair"]);
    assert_eq!(code, 1);
    assert_says(&said, &["another Wakeline server is using"]);

    send(&first, &[2]);
    assert_eq!(first.operator_key(), key);
    assert_eq!(listed(&first.crash_and_restart(), ""), [1, 2]);
}

#[test]
fn a_folder_from_a_newer_version_is_refused_and_left_as_it_is() {
    let data = Data::with_segments(&[&[1]]);
    fs::write(data.path("format"), "2\n").unwrap();
    fs::write(data.path("segments/0000000007.novelty"), "unknown to this version").unwrap();
    let contents = || {
        ["", "segments"].map(|folder| data.files(folder, "").iter().map(|file| fs::read(file).ok()).collect::<Vec<_>>())
    };
    let before = contents();
    for said in [data.refusal_to_serve(), data.verify(&["--repair"]).1] {
        assert_says(&said, &["has storage format 2", "upgrade Wakeline"]);
    }
    assert!(before == contents());
}

#[test]
fn verify_makes_no_folder_where_there_is_none() {
    let data = Data::new();
    let (code, said) = data.verify(&[]);
    assert_eq!((code, data.files("", "").len()), (1, 0));
    assert_says(&said, &["is not a Wakeline data folder"]);
}

/// Task 1 is in two segments, since a span of it came late. Task 6 is in the journal.
fn lived_in() -> Data {
    let data = Data::with_segments(&[&[1, 2, 3, 4, 5]]);
    let server = data.serve();
    server.export(&[span(1, 9, 60_000..60_001, json!({}))]);
    give_feedback(&server, 1);
    send(&server.restart(), &[6]);
    data
}

fn assert_has_every_task_once(data: &Data) -> Server {
    let server = data.serve();
    assert_eq!(listed(&server, ""), [1, 2, 3, 4, 5, 6]);
    assert_eq!(server.sql("select count(*) as n from steps")[0]["n"], 25);
    server
}

#[test]
fn a_lost_or_damaged_catalog_stops_the_start_and_is_rebuilt_from_the_segments() {
    for (bytes, fault) in [(None, "is missing"), (Some(&[][..]), "is missing"), (Some(&[7; 8192][..]), "is damaged")] {
        let data = lived_in();
        data.files("", "")
            .iter()
            .filter(|file| file.to_str().unwrap().contains("catalog"))
            .for_each(|file| fs::remove_file(file).unwrap());
        bytes.into_iter().for_each(|bytes| fs::write(data.path("catalog.sqlite"), bytes).unwrap());
        let segments = data.files("segments", "");
        assert_says(&data.refusal_to_serve(), &[&format!("catalog.sqlite {fault}"), "wakeline verify"]);
        assert_eq!(data.files("segments", ""), segments);

        assert_says(&data.repair(), &[&format!("catalog.sqlite {fault}"), "Scores are lost"]);
        assert_has_every_task_once(&data);
    }
}

#[test]
fn a_lost_catalog_needs_nothing_but_the_segments() {
    let data = Data::with_segments(&[&[1, 2], &[3]]);
    let marks = data.files("segments", ".published");
    assert_eq!(marks.len(), 2);
    marks.into_iter().chain([data.path("catalog.sqlite")]).for_each(|file| fs::remove_file(file).unwrap());
    data.repair();
    assert_eq!(listed(&data.serve(), ""), [1, 2, 3]);
}

#[test]
fn one_changed_byte_in_a_row_of_the_catalog_is_noticed_and_costs_only_that_row() {
    // Each is followed by a digit, so the row stays well-formed.
    for (before, scores_left) in
        [(r#""tasks":"#, 2), (r#""last_start":"202"#, 2), (r#""dead":["#, 2), (r#""journal_from":"#, 2), ("stars-", 1)]
    {
        let data = lived_in();
        let server = data.serve();
        server.post("/api/v1/scores", &json!({"task_id": task_id(2), "name": "stars-4", "value": 1}));
        server.stop();
        let mut bytes = fs::read(data.path("catalog.sqlite")).unwrap();
        let is_there = |at: &usize| bytes[..*at].ends_with(before.as_bytes()) && bytes[*at].is_ascii_digit();
        let places: Vec<usize> = (0..bytes.len()).filter(is_there).collect();
        places.into_iter().for_each(|at| bytes[at] ^= 1);
        fs::write(data.path("catalog.sqlite"), bytes).unwrap();

        let said = match scores_left {
            2 => data.refusal_to_serve(),
            _ => data.serve().request(Method::GET, "/api/v1/tasks").send().unwrap().text().unwrap(),
        };
        assert_says(&said, &["catalog.sqlite is damaged"]);
        assert_says(&data.repair(), &["catalog.sqlite is damaged"]);
        assert_eq!(assert_has_every_task_once(&data).sql("select count(*) as n from scores")[0]["n"], scores_left);
    }
}

#[test]
fn a_catalog_from_an_older_copy_does_not_cost_the_segments_that_came_after_it() {
    let data = lived_in();
    data.serve().stop();
    let older = fs::read(data.path("catalog.sqlite")).unwrap();
    let server = data.serve();
    send(&server, &[7]);
    server.stop();
    fs::write(data.path("catalog.sqlite"), older).unwrap();

    assert_says(&data.refusal_to_serve(), &["does not list all the segments", "wakeline verify"]);
    data.repair();
    let server = data.serve();
    assert_eq!(listed(&server, ""), [1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(server.sql("select count(*) as n from scores")[0]["n"], 1);
}

#[test]
fn lost_or_damaged_settings_stop_the_start_until_they_are_given_up() {
    for (bytes, fault) in [(vec![], "is missing"), (vec![7; 8192], "is damaged")] {
        let data = lived_in();
        fs::remove_file(data.path("settings.sqlite-wal")).unwrap();
        fs::write(data.path("settings.sqlite"), bytes).unwrap();
        assert_says(&data.refusal_to_serve(), &[&format!("settings.sqlite {fault}"), "wakeline verify"]);
        assert_says(&data.repair(), &["no settings, keys"]);
        assert_eq!(assert_has_every_task_once(&data).sql("select count(*) as n from scores")[0]["n"], 1);
    }
}
