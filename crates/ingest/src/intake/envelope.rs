//! Parses JSON strings that wrap a conversation. Each LLM call resends the messages before it, so
//! every distinct element of a list is parsed once, and most repeats are recognised by one comparison.

use std::sync::Arc;

use foldhash::HashMap;
use jiter::Jiter;
use wakeline_model::{Map, Value};

use super::texts::Texts;

#[derive(Default)]
pub(super) struct Envelopes {
    elements: Vec<Element>,
    by_bytes: HashMap<Arc<[u8]>, usize>,
    /// The element that last began a list.
    first: Option<usize>,
}

struct Element {
    bytes: Arc<[u8]>,
    value: Value,
    /// The element that last came after it.
    next: Option<usize>,
}

impl Envelopes {
    /// `None` unless `json` is a whole list or object.
    pub(super) fn parse(&mut self, json: &[u8], texts: &mut Texts) -> Option<Value> {
        let mut rest = skip_space(json);
        let parsed = match rest.trim_ascii_end() {
            [b'[', .., b']'] => self.list(&mut rest, texts),
            [b'{', .., b'}'] => self.object(&mut rest, texts),
            _ => return None,
        };
        // The plain parser has the last word on anything unusual, such as half a surrogate pair.
        parsed.filter(|_| rest.is_empty()).or_else(|| texts.parse(json).ok())
    }

    fn object(&mut self, rest: &mut &[u8], texts: &mut Texts) -> Option<Value> {
        let mut entries = Vec::new();
        each_member(rest, b'}', |rest| {
            let Value::Text(key) = texts.parse(take_value(rest)?).ok()? else { return None };
            *rest = skip_space(skip_space(rest).strip_prefix(b":")?);
            let value =
                if rest.starts_with(b"[") { self.list(rest, texts) } else { texts.parse(take_value(rest)?).ok() };
            entries.push((key, value?));
            Some(())
        })?;
        Some(Value::Map(Map(entries.into())))
    }

    fn list(&mut self, rest: &mut &[u8], texts: &mut Texts) -> Option<Value> {
        let mut items = Vec::new();
        let mut previous = None;
        each_member(rest, b']', |rest| {
            let item = if rest.starts_with(b"{") {
                let at = self.element_after(previous, rest, texts)?;
                previous = Some(at);
                self.elements[at].value.clone()
            } else {
                texts.parse(take_value(rest)?).ok()?
            };
            items.push(item);
            texts.count_values(1)
        })?;
        Some(Value::List(items.into()))
    }

    /// Takes the object that `rest` starts with.
    fn element_after(&mut self, previous: Option<usize>, rest: &mut &[u8], texts: &mut Texts) -> Option<usize> {
        // An object ends itself, so text that starts with a known object holds exactly that object.
        if let Some(expected) = *self.successor(previous)
            && let Some(after) = rest.strip_prefix(&*self.elements[expected].bytes)
        {
            *rest = after;
            return Some(expected);
        }
        let bytes = take_value(rest)?;
        let at = match self.by_bytes.get(bytes) {
            Some(&at) => at,
            None => {
                let element = Element { value: texts.parse(bytes).ok()?, bytes: bytes.into(), next: None };
                self.by_bytes.insert(element.bytes.clone(), self.elements.len());
                self.elements.push(element);
                self.elements.len() - 1
            }
        };
        *self.successor(previous) = Some(at);
        Some(at)
    }

    fn successor(&mut self, of: Option<usize>) -> &mut Option<usize> {
        of.map_or(&mut self.first, |at| &mut self.elements[at].next)
    }
}

/// Steps through a list or an object, from its opening bracket to past `close`.
fn each_member(rest: &mut &[u8], close: u8, mut member: impl FnMut(&mut &[u8]) -> Option<()>) -> Option<()> {
    *rest = skip_space(rest.get(1..)?);
    if let Some(after) = rest.strip_prefix(&[close]) {
        *rest = after;
        return Some(());
    }
    loop {
        member(rest)?;
        let (&mark, after) = skip_space(rest).split_first()?;
        *rest = skip_space(after);
        if mark != b',' {
            return (mark == close).then_some(());
        }
    }
}

fn take_value<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let mut reader = Jiter::new(rest).with_allow_inf_nan();
    reader.next_skip().ok()?;
    let length = reader.current_index();
    rest.split_off(..length)
}

fn skip_space(mut json: &[u8]) -> &[u8] {
    while let [b' ' | b'\n' | b'\r' | b'\t', rest @ ..] = json {
        json = rest;
    }
    json
}
