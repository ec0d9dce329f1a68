//! Runs an [`Aggregate`]: each thread folds its share of the blocks, and the shares are merged.

mod accumulator;
mod groups;
mod labels;
mod percentiles;

use rayon::prelude::*;

use self::accumulator::{Accumulator, Input};
use self::groups::Groups;
use super::reader::EmbeddedReader;
use super::scan::Scan;
use crate::Result;
use crate::query::{Aggregate, Aggregated, FieldType, Group, Measured, Top};
use crate::table::TaskColumn;

struct Partial {
    groups: Groups,
    /// One for each measure.
    accumulators: Vec<Accumulator>,
}

pub(super) fn run(reader: &EmbeddedReader, query: &Aggregate) -> Result<Aggregated> {
    let blocks = reader.blocks_of(&query.selection)?;
    let predicate = query.selection.predicate();
    let share = blocks.len().div_ceil(rayon::current_num_threads()).max(1);
    let shares = blocks.par_chunks(share).map(|blocks| {
        let mut partial = Partial::new(query);
        for block in blocks {
            let scan = reader.scan_block(&**block);
            if let Some(rows) = scan.select(&predicate, query.over)? {
                partial.add(query, &scan, &scan.test(&query.only, query.over, &rows)?)?;
            }
        }
        Ok(partial)
    });
    let merged = shares.collect::<Result<Vec<_>>>()?.into_iter().reduce(Partial::merge);
    let mut aggregated = merged.unwrap_or_else(|| Partial::new(query)).finish(query);

    // A task that is in several groups must count once in the total.
    if query.group_by.iter().chain(&query.split_by).any(|field| field.field_type() == FieldType::Texts) {
        aggregated.total =
            run(reader, &Aggregate { group_by: None, split_by: None, top: None, ..query.clone() })?.total;
    }
    Ok(aggregated)
}

impl Partial {
    fn new(query: &Aggregate) -> Self {
        let accumulators = query.measures.iter().map(|measure| Accumulator::new(&measure.statistic)).collect();
        Self { groups: Groups::default(), accumulators }
    }

    fn add(&mut self, query: &Aggregate, scan: &Scan, rows: &arrow::buffer::BooleanBuffer) -> Result<()> {
        let members = self.groups.assign(query, scan, rows)?;
        let weights = scan.numbers(&TaskColumn::SampleWeight.into(), query.over)?;
        for (measure, accumulator) in query.measures.iter().zip(&mut self.accumulators) {
            let counted = scan.test(&measure.when, query.over, rows)?;
            accumulator.grow(self.groups.len());
            if counted.count_set_bits() > 0 {
                let input = Input { scan, over: query.over, members: &members, weights: weights.values() };
                accumulator.add(&measure.statistic, &input, counted)?;
            }
        }
        Ok(())
    }

    fn merge(mut self, other: Self) -> Self {
        let renumbered = self.groups.merge(other.groups);
        for (into, from) in self.accumulators.iter_mut().zip(other.accumulators) {
            into.grow(self.groups.len());
            into.merge(from, &renumbered);
        }
        self
    }

    fn finish(mut self, query: &Aggregate) -> Aggregated {
        let is_grouped = query.group_by.is_some() || query.split_by.is_some() || !query.buckets.is_empty();
        let mut kept: Vec<usize> = (0..if is_grouped { self.groups.len() } else { 0 }).collect();
        match query.top {
            Some(Top { by, groups }) => {
                let ranks: Vec<f64> =
                    kept.iter().map(|&group| self.accumulators[by].value(group).number().unwrap_or(f64::MIN)).collect();
                let order = |a: &usize, b: &usize| {
                    ranks[*b].total_cmp(&ranks[*a]).then_with(|| self.groups.key(*a).cmp(&self.groups.key(*b)))
                };
                kept = itertools::Itertools::k_smallest_by(kept.into_iter(), groups, order).collect();
            }
            None => kept.sort_unstable_by_key(|&group| self.groups.key(group)),
        }
        let finish = |mut accumulator: Accumulator| {
            let values: Vec<Measured> = kept.iter().map(|&group| accumulator.value(group)).collect();
            (accumulator.total(), values.into_iter())
        };
        let (total, mut by_measure): (Vec<_>, Vec<_>) = self.accumulators.into_par_iter().map(finish).unzip();
        let group = |&group: &usize| {
            let (label, split, bucket) = self.groups.key(group);
            Group {
                label: label.map(Into::into),
                split: split.map(Into::into),
                bucket,
                values: by_measure.iter_mut().filter_map(Iterator::next).collect(),
            }
        };
        Aggregated { total, groups: kept.iter().map(group).collect() }
    }
}
