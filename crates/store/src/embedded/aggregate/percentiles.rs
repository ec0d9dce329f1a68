//! Exact percentiles of weighted values: those of a list in which each value stands as often as its weight says.

use crate::query::Percentiles;

/// Nearly all weights are 1, and those take no memory.
#[derive(Default)]
pub(super) struct Values {
    plain: Vec<f64>,
    /// Each with its weight.
    weighted: Vec<(f64, f64)>,
}

impl Values {
    /// Has room for all of `parts`, so that merging them takes no more memory than it must.
    pub(super) fn to_hold(parts: &[Self]) -> Self {
        Self { plain: Vec::with_capacity(parts.iter().map(|part| part.plain.len()).sum()), weighted: Vec::new() }
    }

    #[inline]
    pub(super) fn push(&mut self, value: f64, weight: f64) {
        if weight == 1.0 { self.plain.push(value) } else { self.weighted.push((value, weight)) }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.plain.reserve_exact(other.plain.len());
        self.plain.extend(other.plain);
        self.weighted.extend(other.weighted);
    }

    /// `None` if there are no values.
    pub(super) fn percentiles(&mut self) -> Option<Percentiles> {
        let found = if self.weighted.is_empty() {
            (!self.plain.is_empty()).then(|| by_selection(&mut self.plain))?
        } else {
            self.weighted.extend(self.plain.drain(..).map(|value| (value, 1.0)));
            by_sorting(&mut self.weighted)
        };
        Some(found.into())
    }
}

fn between(low: f64, high: f64, position: f64) -> f64 {
    low + (high - low) * position.fract()
}

/// Linear in time, and each percentile only looks above the one before.
fn by_selection(values: &mut [f64]) -> [f64; 3] {
    let mut settled = 0;
    Percentiles::FRACTIONS.map(|fraction| {
        let position = fraction * (values.len() - 1) as f64;
        let (_, low, above) = values[settled..].select_nth_unstable_by(position as usize - settled, f64::total_cmp);
        settled = position as usize;
        between(*low, above.iter().copied().reduce(f64::min).unwrap_or(*low), position)
    })
}

fn by_sorting(values: &mut [(f64, f64)]) -> [f64; 3] {
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let count: f64 = values.iter().map(|(_, weight)| weight).sum();
    let at = |position: f64| {
        let mut passed = 0.0;
        let index = values.iter().position(|(_, weight)| {
            passed += weight;
            passed > position
        });
        values[index.unwrap_or(values.len() - 1)].0
    };
    Percentiles::FRACTIONS.map(|fraction| {
        let position = fraction * (count - 1.0).max(0.0);
        between(at(position.floor()), at(position.floor() + 1.0), position)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_lie_between_neighbours() {
        let found =
            Values { plain: vec![300.0, 0.0, 100.0, 200.0, 1200.0], weighted: Vec::new() }.percentiles().unwrap();
        assert_eq!([found.p50, found.p90, found.p99].map(|value| value.unwrap().round()), [200.0, 840.0, 1164.0]);
    }

    #[test]
    fn a_weight_counts_as_that_many_copies() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let (mut weighted, mut copies) = (Values::default(), Values::default());
            for _ in 0..random.usize(1..30) {
                let (value, weight) = (random.f64(), random.u8(1..5));
                weighted.push(value, weight.into());
                (0..weight).for_each(|_| copies.push(value, 1.0));
            }
            assert_eq!(weighted.percentiles(), copies.percentiles());
        }
    }
}
