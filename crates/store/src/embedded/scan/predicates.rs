//! Which rows meet a condition.

use arrow::array::{Array, AsArray, StringArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::comparison::ilike;
use foldhash::HashSet;
use itertools::Itertools;
use wakeline_model::Text;

use super::Scan;
use super::fields::level;
use crate::Result;
use crate::query::{Comparison, Field, Predicate, Rows};

/// Cheap conditions go first, since the others are then asked of fewer rows, or of none.
fn cost(predicate: &Predicate) -> u8 {
    let of_leaf = |leaf: &Predicate| match leaf {
        Predicate::Contains(search) if search.has_phrase() => 3,
        Predicate::Contains(_) => 0,
        _ if matches!(leaf.field(), Some(Field::StepsWhere(_))) => 2,
        _ => 1,
    };
    predicate.leaves().into_iter().map(of_leaf).max().unwrap_or(0)
}

impl Scan<'_> {
    /// Those of the rows `among` that meet `predicate`.
    pub(in crate::embedded) fn test(
        &self,
        predicate: &Predicate,
        over: Rows,
        among: &BooleanBuffer,
    ) -> Result<BooleanBuffer> {
        if among.count_set_bits() == 0 {
            return Ok(among.clone());
        }
        match predicate {
            Predicate::All(parts) => parts
                .iter()
                .sorted_by_key(|part| cost(part))
                .try_fold(among.clone(), |left, part| self.test(part, over, &left)),
            Predicate::Any(parts) => parts.iter().try_fold(BooleanBuffer::new_unset(among.len()), |found, part| {
                Ok(&found | &self.test(part, over, &(among & &!&found))?)
            }),
            Predicate::Not(inner) => Ok(among & &!&self.test(inner, over, among)?),
            Predicate::Contains(search) if over == Rows::Tasks => self.containing(search, among),
            Predicate::Contains(search) => {
                Ok(among & &self.spread(&self.containing(search, &self.block.live())?, over)?)
            }
            Predicate::Present(field)
            | Predicate::Compare(field, ..)
            | Predicate::OneOf(field, _)
            | Predicate::Like(field, _) => {
                let known =
                    self.tested.borrow().iter().find(|(tested, _)| tested == predicate).map(|(_, rows)| rows.clone());
                let rows = known.map_or_else(|| self.test_field(predicate, field), Ok)?;
                Ok(among & &if level(field) == over { rows } else { self.spread(&rows, over)? })
            }
        }
    }

    fn test_field(&self, predicate: &Predicate, field: &Field) -> Result<BooleanBuffer> {
        let rows = match predicate {
            Predicate::Compare(_, comparison, limit) => {
                let numbers = self.numbers(field, level(field))?;
                known(&numbers, compare(numbers.values(), *comparison, *limit))
            }
            _ => {
                let values = self.values(field, level(field))?;
                match values.as_list_opt::<i32>() {
                    Some(lists) => {
                        let items = test_values(predicate, lists.values())?;
                        lists
                            .offsets()
                            .windows(2)
                            .map(|list| (list[0]..list[1]).any(|item| items.value(item as usize)))
                            .collect()
                    }
                    None => test_values(predicate, &values)?,
                }
            }
        };
        self.tested.borrow_mut().push((predicate.clone(), rows.clone()));
        Ok(rows)
    }
}

/// `rows`, less those where `values` is null.
fn known(values: &dyn Array, rows: BooleanBuffer) -> BooleanBuffer {
    values.nulls().map(|nulls| nulls.inner() & &rows).unwrap_or(rows)
}

fn compare(numbers: &[f64], comparison: Comparison, limit: f64) -> BooleanBuffer {
    fn each(numbers: &[f64], holds: impl Fn(f64) -> bool) -> BooleanBuffer {
        BooleanBuffer::collect_bool(numbers.len(), |row| holds(numbers[row]))
    }
    match comparison {
        Comparison::Below => each(numbers, |number| number < limit),
        Comparison::AtMost => each(numbers, |number| number <= limit),
        Comparison::Equal => each(numbers, |number| number == limit),
        Comparison::AtLeast => each(numbers, |number| number >= limit),
        Comparison::Above => each(numbers, |number| number > limit),
    }
}

fn test_values(predicate: &Predicate, values: &dyn Array) -> Result<BooleanBuffer> {
    let rows = match predicate {
        Predicate::OneOf(_, wanted) => one_of(values.as_string(), wanted),
        Predicate::Like(_, pattern) => {
            ilike(values.as_string::<i32>(), &StringArray::new_scalar(like_pattern(pattern)))?.values().clone()
        }
        _ => BooleanBuffer::new_set(values.len()),
    };
    Ok(known(values, rows))
}

/// The pattern of a [`Predicate::Like`], as SQL writes it.
fn like_pattern(pattern: &str) -> String {
    pattern.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_").replace('*', "%")
}

fn one_of(texts: &StringArray, wanted: &[Text]) -> BooleanBuffer {
    let wanted: Vec<&str> = wanted.iter().map(Text::as_str).collect();
    if wanted.len() <= 4 {
        return BooleanBuffer::collect_bool(texts.len(), |row| wanted.contains(&texts.value(row)));
    }
    let wanted: HashSet<&str> = wanted.into_iter().collect();
    BooleanBuffer::collect_bool(texts.len(), |row| wanted.contains(texts.value(row)))
}
