//! A data folder that the first storage format wrote. Every later build must open it whole, so it is never made anew.
//!
//! It has segments with dead rows, a journal as a kill left it, placed and waiting scores, a task without content,
//! settings, a key and an alert rule. `answers.json` has what the build that wrote it answered.

use super::*;

const AWAITED_TASK: u64 = 99;

/// An object may have gained fields since.
fn assert_includes(found: &Value, wanted: &Value, at: &str) {
    match (found, wanted) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(name, wanted)| assert_includes(&found[name], wanted, &format!("{at}: {name}")));
        }
        (Value::Array(found), Value::Array(wanted)) if found.len() == wanted.len() => {
            for (index, (found, wanted)) in found.iter().zip(wanted).enumerate() {
                assert_includes(found, wanted, &format!("{at}: {index}"));
            }
        }
        _ => assert_eq!(found, wanted, "{at}"),
    }
}

#[test]
fn a_folder_of_format_1_opens_whole() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1");
    let data = Data::copy_of(&fixture.join("data"));
    let answers: serde_json::Map<String, Value> =
        serde_json::from_slice(&fs::read(fixture.join("answers.json")).unwrap()).unwrap();
    let assert_answers = |server: &Server| {
        for (question, wanted) in &answers {
            let found = if question.starts_with('/') { server.get(question) } else { server.sql(question).into() };
            assert_includes(&found, wanted, question);
        }
    };
    data.assert_sound();
    let server = data.serve().with_operator_key();
    assert_answers(&server);
    let key = fs::read_to_string(fixture.join("key")).unwrap();
    let with_key =
        |project| server.request(Method::GET, &format!("/api/v1/tasks?project={project}")).header("x-api-key", &key);
    assert_eq!(["shop", "default"].map(|project| Server::answer(with_key(project)).0), [200, 403]);

    // This build's own segments, made from the old records.
    let settings = server.get(SETTINGS);
    summarise_again(&server);
    server.put(SETTINGS, &settings);
    let server = server.restart().with_operator_key();
    assert_answers(&server);

    send(&server, &[AWAITED_TASK]);
    assert_eq!(server.get(&task_path(AWAITED_TASK))["scores"][0]["name"], "early");
}
