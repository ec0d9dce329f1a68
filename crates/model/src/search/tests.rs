use super::*;
use crate::{Received, Record, Timestamp, Value};

fn task_with_output(output: Value) -> RecordSet {
    let mut record = Record { step_id: "s".into(), ..Record::default() };
    record.facts.content.output = Some(output);
    RecordSet::new(vec![Received { record, at: Timestamp::default() }])
}

/// Also checks that an index of the task's words agrees, as far as it can tell.
fn finds_in(query: &str, output: Value) -> bool {
    let (search, task_id, records) = (Search::parse(query), "t".into(), task_with_output(output));
    let matches = search.matches(&task_id, &records);
    let is_candidate = search.words().all(|word| words_of(&task_id, &records).contains(&word));
    assert!(is_candidate == matches || (is_candidate && search.has_phrase()));
    matches
}

fn finds(query: &str, text: &str) -> bool {
    finds_in(query, text.into())
}

#[test]
fn letter_case_and_accents_are_ignored() {
    for query in ["Zürich", "ZÜRICH", "zurich", "Zu\u{308}rich"] {
        assert!(finds(query, "Rain in Zürich."), "{query}");
    }
    assert!(finds("STRASSE", "Hauptstr. oder Straße"));
    assert!(finds("МОСКВА", "в городе Москва"));
}

#[test]
fn only_whole_words_match() {
    assert!(!finds("rain", "training"));
    assert!(finds("weather", "get_weather()"));
}

#[test]
fn unspaced_scripts_match_inside_a_sentence_and_in_order() {
    assert!(finds("東京", "今日の東京は晴れ"));
    assert!(finds("GPT", "これはGPTです"));
    assert!(!finds("京東", "今日の東京は晴れ"));
}

#[test]
fn words_may_lie_apart_and_a_phrase_may_not() {
    assert!(finds("denied access", "access was denied"));
    assert!(!finds("\"access denied\"", "access was denied"));
    assert!(finds("\"was denied\" access", "access was denied"));
}

#[test]
fn text_behind_a_nul_or_an_escape_is_found() {
    assert!(finds("after", "before\0after"));
    assert!(finds("zürich second", r#"{"city": "Z\u00fcrich\nsecond"}"#));
    assert!(finds("new", r"C:\new\table"));
}

#[test]
fn keys_and_numbers_of_structured_content_are_found() {
    assert!(finds_in("order 48213", Value::from_json(r#"{"order": 48213}"#).unwrap()));
}

#[test]
fn a_snippet_shows_the_match_as_it_was_written() {
    let snippets = Search::parse("zurich").snippets(&task_with_output("Rain in Zürich today".into()), 1);
    let [Snippet { before, matched, after, .. }] = &snippets[..] else { panic!("{snippets:?}") };
    assert_eq!([before, matched, after], ["Rain in ", "Zürich", " today"]);
}

#[test]
fn a_million_words_are_each_listed_once() {
    let numbers: Vec<_> = (0..1_000_000).chain(0..1000).map(|number| number.to_string()).collect();
    assert_eq!(words_of(&"0".into(), &task_with_output(numbers.join(" ").as_str().into())).len(), 1_000_000);
}
