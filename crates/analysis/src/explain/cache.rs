//! Where a task's prompt stopped matching the provider's cache, and what that cost.

use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wakeline_model::{StepId, Text};

use super::Unit;
use super::prompt::{definition_text, part_text, parts};
use super::spend::cache_saving;
use super::words::{excerpt, named, percent};
use crate::findings::cache::{MIN_CACHED_TOKENS, cached, reason, successive_calls, was_lost};
use crate::wording::{counted, times};
use crate::{Node, Rules, Trace};

const MAX_BREAKS: usize = 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CacheReport {
    pub summary: String,
    /// Over all the breaks. Null if there are none, or none has a price.
    pub lost_usd: Option<f64>,
    /// The first ones, in order.
    pub breaks: Vec<CacheBreak>,
}

/// A call that paid again for the prompt of the call before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CacheBreak {
    pub step_id: StepId,
    pub previous_step_id: StepId,
    pub message: String,
    /// The earlier prompt around the first change. Null if the recorded prompts do not differ.
    pub before: Option<String>,
    /// The same place in this call's prompt.
    pub after: Option<String>,
    pub lost_tokens: u64,
    pub lost_usd: Option<f64>,
}

pub fn cache_report(trace: &Trace, rules: &Rules) -> CacheReport {
    let each = successive_calls(&trace.steps).filter_map(|(at, before)| cache_break(before, &trace.nodes()[at], rules));
    let mut breaks = each.collect_vec();
    let lost_usd = breaks.iter().filter_map(|one| one.lost_usd).reduce(|a, b| a + b);
    let task = trace.task();
    let summary = match (breaks.as_slice(), task.cache_read_tokens.zip(task.input_tokens)) {
        ([only], _) => only.message.clone(),
        ([first, ..], _) => {
            let loss = lost_usd.map(|usd| format!(", which lost about {}", Unit::Usd.show(usd))).unwrap_or_default();
            format!("The prompt cache broke {}{loss}. {}", times(breaks.len()), first.message)
        }
        ([], Some((read @ 1.., input))) => {
            format!(
                "Nothing unusual: the cache never broke, and gave {} of the input.",
                percent(read as f64 / input as f64)
            )
        }
        ([], Some(_)) if trace.lost_content() => "No call read from the prompt cache.".into(),
        ([], Some(_)) => "No call read from the prompt cache, and no change between prompts explains that.".into(),
        ([], None) => "No call reported its use of a prompt cache.".into(),
    };
    breaks.truncate(MAX_BREAKS);
    CacheReport { summary, lost_usd, breaks }
}

/// A prompt that changes on every call is never cached at all, so a change counts even with no hit before it.
fn cache_break(before: &Node, node: &Node, rules: &Rules) -> Option<CacheBreak> {
    let read = node.step.cache_read_tokens.unwrap_or(0);
    let reusable = if was_lost(before, node) { cached(before) } else { before.step.input_tokens? };
    if reusable < MIN_CACHED_TOKENS || read >= reusable / 2 {
        return None;
    }
    let change = first_change(before, node);
    if !was_lost(before, node) && (change.is_none() || node.step.cache_read_tokens.is_none()) {
        return None;
    }
    let (lost_tokens, (old, new)) = (reusable - read, change.unzip());
    let lost_usd = cache_saving(&node.step, lost_tokens, rules);
    let loss = lost_usd.map(|usd| format!(" ({})", Unit::Usd.show(usd))).unwrap_or_default();
    let quoted = old.as_deref().zip(new.as_deref()).map(|(old, new)| format!(": {} became {}", named(old), named(new)));
    let message = format!(
        "A call paid in full for {} that the cache could have given{loss}{}{}.",
        counted(lost_tokens as f64, "token"),
        reason(before, node),
        quoted.unwrap_or_default(),
    );
    let (step_id, previous_step_id) = (node.step.step_id.clone(), before.step.step_id.clone());
    Some(CacheBreak { step_id, previous_step_id, message, before: old, after: new, lost_tokens, lost_usd })
}

/// Both prompts around the first place where they differ. Providers put the tool definitions first.
fn first_change(before: &Node, node: &Node) -> Option<(String, String)> {
    let [old, new] = [before, node].map(|node| &node.facts().content);
    let tools = old.offered_tools.iter().zip_longest(&new.offered_tools);
    let tools = tools.filter(|pair| !matches!(pair, EitherOrBoth::Both(old, new) if old == new));
    let tools = tools.map(|pair| pair.map_any(definition_text, definition_text).or_default());
    let messages = parts(&old.input_messages).zip(parts(&new.input_messages)).filter(|(old, new)| old != new);
    let messages = messages.map(|((_, old), (_, new))| (part_text(old), part_text(new)));
    let (old, new): (Text, Text) = tools.chain(messages).find(|(old, new)| old != new)?;
    let same = old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count();
    Some((excerpt(&old, same), excerpt(&new, same)))
}
