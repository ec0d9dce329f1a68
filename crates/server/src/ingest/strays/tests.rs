use wakeline_model::Record;
use wakeline_model::testing::{at_ms, key};

use super::room::{MAX_WAIT, MAX_WAITING};
use super::*;

fn stray(step_id: &str, anchor: &str) -> TaskRecords {
    TaskRecords { key: key(anchor), records: vec![Record { step_id: step_id.into(), ..Record::default() }] }
}

fn plan(room: &Room, homes: Vec<Home>, strays: Vec<TaskRecords>) -> Moves {
    room.plan(&None, homes, strays, at_ms(0), |_| ()).unwrap()
}

/// Each stray comes in a request of its own, to a node that knows of no other.
fn room_with(strays: Vec<TaskRecords>) -> Room {
    let parked = strays.into_iter().flat_map(|stray| plan(&Room::default(), Vec::new(), vec![stray]).parked);
    Room(parked.map(|waiting| (waiting.key(), Arc::new(waiting))).collect())
}

#[test]
fn a_placed_stray_brings_in_those_that_waited_for_it() {
    let room = room_with(vec![stray("grandchild", "child")]);
    let moves = plan(&room, vec![("root".into(), key("task"))], vec![stray("child", "root")]);
    assert_eq!(moves.placed, [stray("child", "task"), stray("grandchild", "task")]);
    assert_eq!(moves.released, room.0.into_keys().collect_vec());
}

#[test]
fn strays_of_one_anchor_all_wait_and_a_repeat_waits_once() {
    let room = room_with(vec![stray("first", "root"), stray("second", "root"), stray("first", "root")]);
    assert_eq!(plan(&room, vec![("root".into(), key("task"))], Vec::new()).placed[0].records.len(), 2);
}

#[test]
fn a_stray_that_has_waited_too_long_is_a_task_of_its_own() {
    let room = room_with(vec![stray("child", "lost")]);
    let (_, waiting) = room.iter().next().unwrap();
    assert!(!waiting.is_overdue(at_ms(-1) + MAX_WAIT) && waiting.is_overdue(at_ms(0) + MAX_WAIT));
    assert_eq!(plan(&room, vec![waiting.own_task()], Vec::new()).placed, [stray("child", "lost")]);
}

#[test]
fn a_stray_that_finds_no_room_is_a_task_of_its_own() {
    let strays = (0..=MAX_WAITING).map(|anchor| stray("step", &anchor.to_string())).collect();
    let moves = plan(&Room::default(), Vec::new(), strays);
    assert_eq!((moves.parked.len(), moves.placed.len()), (MAX_WAITING, 1));
}
