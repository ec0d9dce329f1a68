//! An answer that states what has to come from somewhere, and came from nothing that the task saw.

use itertools::Itertools;
use wakeline_model::{FindingKind, StepKind, Task};

use super::Report;
use crate::grounding::{self, Claim};
use crate::steps::Steps;
use crate::task::Dialogue;
use crate::wording::{listed, one_line};

const QUOTED: usize = 3;

pub(super) fn report(report: &mut Report, task: &Task, dialogue: &Dialogue, claims: &[Claim]) {
    let Some(at) = dialogue.answered_by.filter(|_| task.unverified_claims > Some(0)) else { return };
    let unsupported = match dialogue.answer.as_ref().filter(|_| !claims.is_empty()) {
        Some(answer) => quoted(&firm(report.steps, at, &answer.text, claims)),
        None => report.steps.nodes[at].answer_remains().filter(|old| old.has_firm_claims).map(|_| "a detail".into()),
    };
    if let Some(unsupported) = unsupported {
        let message = format!("Nothing that the task was given or fetched supports {unsupported} in its answer.");
        report.add(FindingKind::UnverifiedClaim, [at], message);
    }
}

/// To say what it asked a tool for is to tell of its own work, so that is left out.
fn firm<'c>(steps: &Steps, answered_by: usize, answer: &str, claims: &'c [Claim]) -> Vec<&'c Claim> {
    let mut firm = claims.iter().filter(|claim| claim.is_firm).collect_vec();
    if !firm.is_empty() {
        let tools = steps.of_kind(StepKind::Tool).filter(|&(at, _)| at != answered_by);
        let arguments = tools.filter_map(|(_, node)| Some(node.arguments()?.to_text())).collect_vec();
        let never_asked = grounding::check(answer, &arguments.iter().map(|text| text.as_str()).collect_vec());
        firm.retain(|claim| never_asked.binary_search_by_key(&claim.start, |other| other.start).is_ok());
    }
    firm
}

fn quoted(claims: &[&Claim]) -> Option<String> {
    let texts = claims.iter().map(|claim| &claim.text).unique().map(|text| format!("“{}”", one_line(text, 60)));
    (!claims.is_empty()).then(|| listed(&texts.collect_vec(), QUOTED))
}
