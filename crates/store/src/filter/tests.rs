use super::*;
use crate::query::Comparison;

fn parsed(filter: &str) -> Predicate {
    parse(filter, &AllSettings::new()).unwrap()
}

/// The message, and the text that it points at.
fn refusal(filter: &str) -> (String, String) {
    let FilterError { message, place } = parse(filter, &AllSettings::new()).unwrap_err();
    (message, filter.chars().take(place.end).skip(place.start).collect())
}

#[test]
fn terms_side_by_side_must_all_hold() {
    let expected = Predicate::all([
        Field::from(TaskColumn::Outcome).is("failed"),
        Field::from(TaskColumn::Tools).is("web_search"),
        Field::from(TaskColumn::CostUsd).above(0.5),
        Field::Meta("plan".into()).is("pro"),
    ]);
    assert_eq!(parsed("outcome:failed tool:web_search cost>0.5 meta.plan:pro"), expected);
    assert_eq!(parsed(" Outcome = FAILED and tool:\"web_search\" AND cost > $0.5 meta.plan:“pro” "), expected);
}

#[test]
fn or_binds_more_loosely_than_and() {
    assert_eq!(parsed("agent:a env:x OR agent:b"), parsed("(agent:a env:x) OR (agent:b)"));
    assert_eq!(parsed("agent:a*,b"), parsed("agent:a* OR agent:b"));
    assert_eq!(parsed("agent:a,b"), Predicate::OneOf(TaskColumn::Agent.into(), vec!["a".into(), "b".into()]));
    assert_eq!(parsed("agent!=a"), parsed("-agent:a"));
}

#[test]
fn a_small_not_negates_a_term_and_is_otherwise_a_word() {
    assert_eq!(parsed("not agent:a NOT late"), parsed("-agent:a -late"));
    assert_eq!(parsed("order not found"), parsed("order \"not\" found"));
}

#[test]
fn units_are_understood() {
    assert_eq!(parsed("duration>=1.5s"), Field::from(TaskColumn::DurationMs).compare(Comparison::AtLeast, 1500.0));
    assert_eq!(parsed("duration<2m"), parsed("duration_ms<120000"));
    assert_eq!(parsed("tokens>20k"), parsed("tokens>20000"));
    assert_eq!(parsed("started>2027-01-02T10:00:00+09:00"), parsed("started_at>2027-01-02T01:00:00Z"));
}

#[test]
fn an_error_points_at_its_place() {
    for (filter, says, at) in [
        ("agent:東京 outcme:failed", "did you mean `outcome`", "outcme"),
        ("plan:pro", "`meta.plan`", "plan"),
        ("outcome:faild", "one of running, abandoned", "faild"),
        ("cost>cheap", "takes a number", "cheap"),
        ("cost>NaN", "takes a number", "NaN"),
        ("agent>3", "has no order", "agent"),
        ("tool:a cost>", "needs a value", "cost>"),
        ("(agent:a", "never closed", "("),
        ("agent:a)", "closes nothing", ")"),
        ("goal:\"rain", "never closed", "\""),
        ("OR agent:a", "each side", "O"),
        ("user:u1 OR \"?\"", "no letter or digit", "\"?\""),
        ("user:u1 OR ()", "missing", ")"),
        (">3", "a field must come before", ">"),
    ] {
        let (message, place) = refusal(filter);
        assert!(message.contains(says), "{filter}: {message}");
        assert_eq!(place, at, "{filter}");
    }
}

#[test]
fn huge_and_deep_filters_are_refused() {
    assert!(refusal(&"(".repeat(1000)).0.contains("32 levels"));
    assert!(refusal(&"é ".repeat(5000)).0.contains("4096 bytes"));
}

#[test]
fn any_value_survives_being_written_as_a_term() {
    let mut random = fastrand::Rng::with_seed(1);
    let alphabet: Vec<char> = "a1 \"\\*,:()-<東“”\n".chars().collect();
    for _ in 0..500 {
        let mut text = |length| (0..length).map(|_| alphabet[random.usize(..alphabet.len())]).collect::<String>();
        let (key, value, noise) = (text(3), text(4), text(12));
        assert_eq!(parsed(&term(&format!("meta.{key}"), Some(&value))), Field::Meta(key.into()).is(&value));
        if let Err(error) = parse(&noise, &AllSettings::new()) {
            assert!(error.place.end <= noise.chars().count(), "{noise}");
        }
    }
}

#[test]
fn a_list_hides_other_traces_until_they_are_sought() {
    assert_eq!(for_list(parsed("cost>1")), parsed("is:agent cost>1"));
    for filter in ["-is:agent", "id:abc", "healthz"] {
        assert_eq!(for_list(parsed(filter)), parsed(filter));
    }
}

#[test]
fn any_run_of_the_languages_words_is_read_or_refused_at_a_place_within_it() {
    let words: Vec<&str> = "outcome cost duration tokens started tool meta. score. step. has is goal id failed agent \
        : = != > >= < , ( ) - \" “ ” \\ * . $ % OR and not NOT 0 1.5 1e999 9223372036854775808 k ms d é İ 東京 \u{3000} \
        2027-01-02 T10:00:00Z 9999-12-31 -9999"
        .split(' ')
        .chain([" ", " ", ":", ">"])
        .collect();
    let (mut random, mut read) = (fastrand::Rng::with_seed(2), 0);
    for _ in 0..20_000 {
        let filter: String = (0..random.usize(1..10)).map(|_| words[random.usize(..words.len())]).collect();
        match parse(&filter, &AllSettings::new()) {
            Ok(_) => read += 1,
            Err(FilterError { place, .. }) => {
                assert!(place.start <= place.end && place.end <= filter.chars().count(), "{filter}");
            }
        }
    }
    assert!(read > 1000, "only {read} were filters");
}
