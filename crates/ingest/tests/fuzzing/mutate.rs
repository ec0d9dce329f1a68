//! Changes to a JSON input that leave it JSON, so that they get past the syntax and reach the meaning.

use fastrand::Rng;
use serde_json::Value as Json;

use crate::exercise::parts;

const AWKWARD: &str = r#"[null, true, 0, -1, 0.5, 1e308, -1e308, 1e-320, 999999999999, 4294967296, 9223372036854775807,
    -9223372036854775808, 18446744073709551615, "9223372036854775807", "-9223372036854775808", "1", "NaN", "", " ", ".",
    "\u0000", "é", "İ", "東京", "😀", "{", "[]", "{}", "[[]]", "\"", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z",
    "It costs $1,2e999 on 31 February 99999, 1/0 or -0% of 99999999999999999999999999.", [], [[]], [null], [{}], {}]"#;

/// `None` unless the input's body is one JSON document.
pub(crate) fn mutate_json(input: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let (parser, body) = parts(input);
    let mut document = serde_json::from_slice(body).ok()?;
    let awkward: Vec<Json> = serde_json::from_str(AWKWARD).expect("it is JSON");
    for _ in 0..random.usize(1..6) {
        change(&mut document, &awkward, random);
    }
    Some([parser, document.to_string().as_bytes()].join(&b'\n'))
}

fn change(document: &mut Json, awkward: &[Json], random: &mut Rng) {
    let other =
        if random.bool() { awkward[random.usize(..awkward.len())].clone() } else { any(document, random).clone() };
    match any(document, random) {
        Json::Array(items) if !items.is_empty() && random.bool() => {
            let at = random.usize(..items.len());
            if random.bool() { items.push(items[at].clone()) } else { drop(items.remove(at)) }
        }
        Json::Object(fields) if random.u8(..8) > 0 => fields.retain(|_, _| random.u8(..8) > 0),
        Json::String(text) if random.u8(..4) > 0 => match serde_json::from_str(text) {
            Ok(mut inner @ (Json::Array(_) | Json::Object(_))) => {
                change(&mut inner, awkward, random);
                *text = inner.to_string();
            }
            _ => {
                let at = text.floor_char_boundary(random.usize(..=text.len()));
                let end = if random.bool() { at } else { text.len() };
                text.replace_range(at..end, &other.as_str().map_or_else(|| other.to_string(), str::to_owned));
            }
        },
        value => *value = other,
    }
}

/// Any value in `document`, each as likely as the others.
fn any<'a>(document: &'a mut Json, random: &mut Rng) -> &'a mut Json {
    let mut skip = random.usize(..count(document));
    let mut ahead = vec![document];
    loop {
        match ahead.pop().expect("fewer are skipped than there are") {
            value if skip == 0 => return value,
            Json::Array(items) => ahead.extend(items),
            Json::Object(fields) => ahead.extend(fields.values_mut()),
            _ => {}
        }
        skip -= 1;
    }
}

fn count(value: &Json) -> usize {
    1 + match value {
        Json::Array(items) => items.iter().map(count).sum(),
        Json::Object(fields) => fields.values().map(count).sum(),
        _ => 0,
    }
}
