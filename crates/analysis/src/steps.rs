//! From a task's records to its steps. Each pass reads what the ones before it wrote.

mod errors;
mod merge;
mod resends;
mod retries;
mod timing;
mod tools;
mod tree;
mod twins;
mod usage;

use wakeline_model::StepKind;

pub(crate) use self::merge::Merged;
pub(crate) use self::resends::{Heard, digest, heard};
pub(crate) use self::retries::Retry;
pub use self::timing::possible_starts;
pub(crate) use self::timing::whole_micros;
pub(crate) use self::tools::{InvalidCall, Request, without_quotes};
pub(crate) use self::tree::{Root, Standing};
pub(crate) use self::usage::add as add_counts;
use crate::{Node, Rules};

/// Names on a row are cut to this many characters.
pub(crate) const NAME_CHARS: usize = 256;

/// The steps of one task, and what is known of how they relate. Steps are named by position in `nodes`.
#[derive(Debug)]
pub(crate) struct Steps<'a> {
    /// Depth first.
    pub nodes: Vec<Node<'a>>,
    /// Every position, in the order in which the steps happened.
    pub order: Vec<usize>,
    pub root: Option<Root>,
    /// What models asked of tools, in order.
    pub requests: Vec<Request>,
    pub invalid_calls: Vec<InvalidCall>,
    pub retries: Vec<Retry>,
    /// Some steps have only the remains of their content.
    pub lost_content: bool,
}

impl<'a> Steps<'a> {
    pub(crate) fn new(records: &[Heard<'a>], rules: &Rules) -> Self {
        let mut steps = tree::grow(records);
        tools::recognise_unmarked(&mut steps.nodes);
        twins::merge(&mut steps);
        usage::count(&mut steps.nodes, rules);
        describe_calls(&mut steps.nodes);
        errors::read(&mut steps.nodes);
        tools::judge(&mut steps);
        errors::trace_origins(&mut steps.nodes);
        retries::find(&mut steps);
        steps
    }

    /// With their positions, in the order in which they happened.
    pub(crate) fn in_order(&self) -> impl DoubleEndedIterator<Item = (usize, &Node<'a>)> + Clone {
        self.order.iter().map(|&at| (at, &self.nodes[at]))
    }

    pub(crate) fn of_kind(&self, kind: StepKind) -> impl DoubleEndedIterator<Item = (usize, &Node<'a>)> + Clone {
        self.in_order().filter(move |(_, node)| node.is(kind))
    }

    pub(crate) fn root_node(&self) -> Option<&Node<'a>> {
        self.root.map(|root| &self.nodes[root.at])
    }
}

/// Fills in the columns that only a real call has.
fn describe_calls(nodes: &mut [Node]) {
    for at in 0..nodes.len() {
        let parent = nodes[at].parent.map(|parent| &nodes[parent]);
        nodes[at].inside_tool = parent.is_some_and(|parent| parent.inside_tool || parent.is(StepKind::Tool));
        let first_token_ms = nodes[at].first_token_ms();
        let Node { step, record, .. } = &mut nodes[at];
        let facts = &record.facts;
        match step.kind {
            StepKind::Tool => step.tool_name = Some(facts.tool.name.as_ref().unwrap_or(&step.name).preview(NAME_CHARS)),
            StepKind::Llm => {
                step.response_id = facts.llm.response_id.as_ref().map(|id| id.preview(NAME_CHARS));
                step.finish_reason = facts.llm.finish_reason;
                step.first_token_ms = first_token_ms;
            }
            _ => {}
        }
    }
}
