//! A journal that is torn at its end, damaged in its middle, or holds what is no record.

use super::*;

/// As a killed server leaves it, with one request for each of three tasks.
fn unsealed() -> (Data, PathBuf) {
    let data = Data::new();
    send(&data.serve(), &[1, 2, 3]);
    let journal = data.files("journal", "").remove(0);
    (data, journal)
}

#[test]
fn a_torn_tail_is_no_damage() {
    let (data, journal) = unsealed();
    let whole = fs::read(&journal).unwrap();
    fs::write(&journal, [&whole[..], &whole[..100]].concat()).unwrap();
    data.assert_sound();

    let server = data.serve();
    send(&server, &[4]);
    let server = server.crash_and_restart();
    assert_eq!((listed(&server, ""), reported_damage(&server)), (vec![1, 2, 3, 4], vec![]));
}

#[test]
fn the_log_and_verify_say_how_many_bytes_at_the_end_are_unfinished() {
    let (data, journal) = unsealed();
    let length = fs::metadata(&journal).unwrap().len();
    fs::write(&journal, vec![0; length as usize]).unwrap();
    let note = format!("journal/0000000000.journal ends in {length} unfinished bytes");
    let (code, report) = data.verify(&[]);
    assert_eq!(code, 0);
    assert_says(&report, &[&note]);
    wait_for_log(&data.serve(), &note);
}

#[test]
fn damage_in_the_middle_costs_one_request_and_is_reported_until_its_copy_is_deleted() {
    let (data, journal) = unsealed();
    flip(&journal, |length| length / 2);
    let damaged = fs::read(&journal).unwrap();
    let (code, report) = data.verify(&[]);
    assert_eq!(code, FOUND_FAULTS);
    assert_says(&report, &["journal/0000000000.journal is damaged"]);

    let server = data.serve();
    wait_for_log(&server, "may lack records that were acknowledged");
    let server = server.restart();
    assert_eq!(listed(&server, ""), [1, 3]);
    let [copy] = &reported_damage(&server)[..] else { panic!("one file is reported") };
    assert_eq!(server.get("/api/v1/projects")[0]["damage"][0]["file"], *copy);
    assert_eq!(fs::read(data.path(copy)).unwrap(), damaged);

    send(&server, &[1, 2, 3]);
    fs::remove_file(data.path(copy)).unwrap();
    assert_eq!((listed(&server, ""), reported_damage(&server)), (vec![1, 2, 3], vec![]));
    server.stop();
    data.assert_sound();
}

/// A frame whose checksums are right, with nonsense for the records of each task.
fn frame_of_nonsense(tasks: &[u64]) -> Vec<u8> {
    let field = |bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), bytes].concat();
    let checksum = |bytes: &[u8]| {
        let mut crc = flate2::Crc::new();
        crc.update(bytes);
        crc.sum().to_le_bytes()
    };
    let chunk = |&task: &u64| {
        [vec![1, 0, 0, 0], field(b"default"), field(task_id(task).as_bytes()), field(&[0xff; 40])].concat()
    };
    let body: Vec<u8> = tasks.iter().flat_map(chunk).collect();
    let length = (body.len() as u32).to_le_bytes();
    [&length[..], &checksum(&length), &checksum(&body), &body].concat()
}

fn with_nonsense() -> Data {
    let (data, journal) = unsealed();
    fs::write(&journal, [fs::read(&journal).unwrap(), frame_of_nonsense(&[3, 9])].concat()).unwrap();
    data
}

#[test]
fn records_that_cannot_be_decoded_are_set_aside_and_block_nothing() {
    let server = with_nonsense().serve();
    eventually("the list to answer", || {
        server.request(Method::GET, "/api/v1/tasks").send().unwrap().error_for_status().ok()
    });
    assert_eq!((listed(&server, ""), reported_damage(&server).len()), (vec![1, 2, 3], 1));
    assert_eq!(server.sql("select count(*) as n from steps")[0]["n"], 12);
    assert_eq!(listed(&server.restart(), ""), [1, 2, 3]);
}

#[test]
fn verify_names_the_tasks_of_such_records_and_a_repair_seals_the_rest() {
    let data = with_nonsense();
    assert_says(&data.repair(), &["cannot be decoded", &task_id(3), &task_id(9)]);
    assert_eq!((data.files("journal", "").len(), data.files("set-aside", ".journal").len()), (0, 1));
    assert_eq!(listed(&data.serve(), ""), [1, 2, 3]);
}
