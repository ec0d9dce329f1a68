//! What one term of a filter means.

use itertools::Itertools;
use wakeline_model::Timestamp;
use wakeline_model::search::Search;

use super::syntax::{Atom, Operator, Term};
use super::{Fault, vocabulary};
use crate::conditions::{self, AllSettings};
use crate::query::{Comparison, Field, FieldType, Predicate};
use crate::table::{Column, StepColumn, TaskColumn, micros};

pub(super) fn search(words: &Atom) -> Result<Predicate, Fault> {
    let mut search = Search::default();
    search.require(&words.text);
    let no_words = || words.fault("a search finds words, and this has no letter or digit");
    (!search.is_empty()).then_some(Predicate::Contains(search)).ok_or_else(no_words)
}

pub(super) fn meaning(term: &Term, settings: &AllSettings) -> Result<Predicate, Fault> {
    let comparison = if let Operator::Compare(comparison) = term.operator { comparison } else { Comparison::Equal };
    let each = term.values.iter().map(|value| one_value(&term.field, comparison, value, settings));
    let any = Predicate::any(each.collect::<Result<Vec<_>, _>>()?.into_iter().coalesce(as_one));
    Ok(if term.operator == Operator::IsNot { !any } else { any })
}

/// Joins two values of one term, so that a long list is looked up and not tested value by value.
#[expect(clippy::result_large_err, reason = "it is the shape that `coalesce` asks for")]
fn as_one(a: Predicate, b: Predicate) -> Result<Predicate, (Predicate, Predicate)> {
    use Predicate::{Compare, OneOf};
    match (a, b) {
        (OneOf(field, some), OneOf(same, more)) if field == same => Ok(OneOf(field, [some, more].concat())),
        (Compare(Field::StepsWhere(a), ..), Compare(Field::StepsWhere(b), ..)) => {
            as_one(*a, *b).map(Predicate::has_step).map_err(|(a, b)| (Predicate::has_step(a), Predicate::has_step(b)))
        }
        apart => Err(apart),
    }
}

fn one_value(name: &Atom, comparison: Comparison, value: &Atom, settings: &AllSettings) -> Result<Predicate, Fault> {
    let field = |name: &Atom| vocabulary::field(&name.text, settings).map_err(|message| name.fault(message));
    let test = |field: Field| test(field, name, comparison, value);
    Ok(match (name.text.as_str(), comparison) {
        ("has", Comparison::Equal) => match field(value)? {
            Field::Score(score) => Field::ScoreNames.is(&score),
            field => field.is_present(),
        },
        ("is", Comparison::Equal) => vocabulary::state(&value.text).ok_or_else(|| {
            value.fault(format!("`is:` takes an outcome, or one of {}", vocabulary::STATES.join(", ")))
        })?,
        ("failed_tool", _) => Predicate::all([
            Field::from(TaskColumn::ToolErrors).above(0.0),
            Predicate::has_step(Predicate::all([conditions::step_failed(), test(StepColumn::ToolName.into())?])),
        ]),
        (dotted, _) if let Some(column) = dotted.strip_prefix("step.") => {
            Predicate::has_step(test(vocabulary::step_field(column).map_err(|message| name.fault(message))?)?)
        }
        _ => match (field(name)?, value.text.to_lowercase().parse()) {
            (Field::Task(TaskColumn::FindingKinds), Ok(kind)) if comparison == Comparison::Equal => {
                conditions::has_finding(kind, settings)
            }
            (field, _) => test(field)?,
        },
    })
}

fn test(field: Field, name: &Atom, comparison: Comparison, value: &Atom) -> Result<Predicate, Fault> {
    let text = value.text.as_str();
    if value.is_pattern && text == "*" {
        return Ok(field.is_present());
    }
    let takes = |what: &str| value.fault(format!("`{}` takes {what}, not `{text}`", name.text));
    let is_equality = comparison == Comparison::Equal;
    let number = match field.field_type() {
        FieldType::Text | FieldType::Texts if is_equality => {
            return test_text(field, value).map_err(|what| takes(&what));
        }
        FieldType::Text if matches!(field, Field::Meta(_)) => number(text).ok_or_else(|| takes("a number"))?,
        FieldType::Text | FieldType::Texts | FieldType::Structure => {
            return Err(name.fault(format!("`{0}` is text, so it has no order; write `{0}:{text}`", name.text)));
        }
        FieldType::Flag => match text.to_lowercase().as_str() {
            "true" | "yes" => 1.0,
            "false" | "no" => 0.0,
            _ => return Err(takes("`true` or `false`")),
        },
        FieldType::Time => {
            let instant = text.parse::<Timestamp>().map_err(|_| takes("a time, such as 2027-01-02T15:00:00Z"))?;
            micros(instant) as f64
        }
        FieldType::Number if is_duration(&field) => {
            milliseconds(text).ok_or_else(|| takes("a duration, such as 500ms, 45s or 2m"))?
        }
        FieldType::Number => match (number(text), &field) {
            (Some(number), _) => number,
            (None, Field::Score(score)) if is_equality => {
                return test_text(Field::ScoreLabel(score.clone()), value).map_err(|what| takes(&what));
            }
            (None, _) => return Err(takes("a number")),
        },
    };
    Ok(field.compare(comparison, number))
}

/// The error says what the field takes.
fn test_text(field: Field, value: &Atom) -> Result<Predicate, String> {
    let choices = vocabulary::choices(&field);
    let is_prose = matches!(field, Field::Task(TaskColumn::Goal | TaskColumn::Answer) | Field::Step(StepColumn::Error));
    if value.is_pattern {
        Ok(Predicate::Like(field, value.text.as_str().into()))
    } else if is_prose {
        Ok(Predicate::Like(field, format!("*{}*", value.text).into()))
    } else if choices.is_empty() {
        Ok(field.is(&value.text))
    } else {
        let choice = choices.iter().find(|choice| choice.eq_ignore_ascii_case(&value.text));
        choice.map(|choice| field.is(choice)).ok_or_else(|| format!("one of {}", choices.join(", ")))
    }
}

fn is_duration(field: &Field) -> bool {
    match field {
        Field::Task(column) => column.name().ends_with("_ms"),
        Field::Step(column) => column.name().ends_with("_ms"),
        _ => false,
    }
}

/// Reads `0.5`, `$0.5`, `20k` and `1.5M`.
fn number(text: &str) -> Option<f64> {
    scaled(text.trim_start_matches('$'), &[("k", 1e3), ("K", 1e3), ("M", 1e6)])
}

/// A bare number is milliseconds.
fn milliseconds(text: &str) -> Option<f64> {
    scaled(text, &[("ms", 1.0), ("s", 1e3), ("min", 60e3), ("m", 60e3), ("h", 3600e3)])
}

fn scaled(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let with_unit = units.iter().find_map(|&(unit, scale)| Some((text.strip_suffix(unit)?, scale)));
    let (digits, scale) = with_unit.unwrap_or((text, 1.0));
    digits.parse::<f64>().ok().map(|number| number * scale).filter(|number| number.is_finite())
}
