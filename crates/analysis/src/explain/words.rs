//! Figures and names, as they stand in sentences.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::wording::{counted, duration, grouped, one_line};

const MAX_NAME_CHARS: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = FigureUnit)]
pub enum Unit {
    Ms,
    Steps,
    Usd,
    Tokens,
    /// From 0 to 1, shown as a percentage.
    Rate,
    /// From 0 to 1.
    Score,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Ms => duration(value),
            Self::Steps => format!("{} step{}", few(value), if few(value) == "1" { "" } else { "s" }),
            Self::Usd => dollars(value),
            Self::Tokens => counted(value, "token"),
            Self::Rate => percent(value),
            Self::Score => format!("{value:.2}"),
        }
    }

    pub fn show_change(self, change: f64) -> String {
        let size = match (self, change.abs()) {
            (Self::Rate, size @ ..0.001) => format!("{:.2} points", 100.0 * size),
            (Self::Rate, size) => format!("{:.1} points", 100.0 * size),
            (Self::Steps, size @ ..0.1) => format!("{size:.2} steps"),
            (_, size) => self.show(size),
        };
        format!("{}{size}", if change < 0.0 { '-' } else { '+' })
    }
}

/// To the cent, or to two significant digits if that is finer.
fn dollars(amount: f64) -> String {
    let places = if amount > 0.0 { (1.0 - amount.log10().floor()).clamp(2.0, 8.0) } else { 2.0 };
    format!("${amount:.0$}", places as usize)
}

pub(super) fn percent(share: f64) -> String {
    match 100.0 * share {
        exact if exact == 0.0 || (9.95..99.0).contains(&exact) || exact >= 99.95 => format!("{exact:.0}%"),
        exact @ ..0.1 => format!("{exact:.2}%"),
        exact => format!("{exact:.1}%"),
    }
}

/// A count that may be a mean, with a decimal while that matters.
pub(super) fn few(count: f64) -> String {
    if count < 10.0 { format!("{count:.1}").trim_end_matches(".0").into() } else { grouped(count) }
}

/// A name that came from a sender, on one line and of bounded length.
pub(super) fn named(name: &str) -> String {
    format!("“{}”", one_line(name, MAX_NAME_CHARS))
}

/// The text around a byte offset, on one line.
pub(super) fn excerpt(text: &str, around: usize) -> String {
    const BYTES_BEFORE: usize = 40;
    const CHARS: usize = 140;
    let from = text.floor_char_boundary(around.saturating_sub(BYTES_BEFORE));
    format!("{}{}", if from > 0 { "…" } else { "" }, one_line(&text[from..], CHARS))
}
