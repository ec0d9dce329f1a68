//! Conditions on tasks and steps.

use wakeline_model::Text;
use wakeline_model::search::Search;

use super::Field;

/// True or false, never unknown: a test of a null is false, and its negation is true.
#[derive(Clone, Debug, PartialEq)]
pub enum Predicate {
    All(Vec<Predicate>),
    Any(Vec<Predicate>),
    Not(Box<Predicate>),
    /// It is not null, nor an empty list.
    Present(Field),
    /// A text that is not a number counts as null.
    Compare(Field, Comparison, f64),
    OneOf(Field, Vec<Text>),
    /// In any letter case, with `*` for any run of characters.
    Like(Field, Text),
    /// The task's content has these words.
    Contains(Search),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Comparison {
    Below,
    AtMost,
    Equal,
    AtLeast,
    Above,
}

impl Predicate {
    pub const TRUE: Self = Self::All(Vec::new());

    pub fn all(predicates: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = Vec::new();
        for predicate in predicates {
            match predicate {
                Self::All(inner) => parts.extend(inner),
                other => parts.push(other),
            }
        }
        <[Self; 1]>::try_from(parts).map_or_else(Self::All, |[only]| only)
    }

    pub fn any(predicates: impl IntoIterator<Item = Self>) -> Self {
        <[Self; 1]>::try_from(Vec::from_iter(predicates)).map_or_else(Self::Any, |[only]| only)
    }

    /// An empty search is no condition.
    pub fn contains(search: Search) -> Self {
        if search.is_empty() { Self::TRUE } else { Self::Contains(search) }
    }

    /// The task has a step that meets `predicate`.
    pub fn has_step(predicate: Self) -> Self {
        Field::steps_where(predicate).above(0.0)
    }

    /// The simple conditions that it is made of.
    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::leaves).collect(),
            Self::Not(inner) => inner.leaves(),
            leaf => vec![leaf],
        }
    }

    /// Whether testing it may mean reading the content of tasks.
    pub fn has_phrase(&self) -> bool {
        self.leaves().iter().any(|leaf| matches!(leaf, Self::Contains(search) if search.has_phrase()))
    }

    /// The field that a simple condition tests.
    pub fn field(&self) -> Option<&Field> {
        match self {
            Self::Present(field) | Self::Compare(field, ..) | Self::OneOf(field, _) | Self::Like(field, _) => {
                Some(field)
            }
            _ => None,
        }
    }
}

impl Default for Predicate {
    fn default() -> Self {
        Self::TRUE
    }
}

impl std::ops::Not for Predicate {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}

impl Field {
    pub fn is(self, text: &str) -> Predicate {
        Predicate::OneOf(self, vec![text.into()])
    }

    pub fn is_true(self) -> Predicate {
        self.above(0.0)
    }

    pub fn is_present(self) -> Predicate {
        Predicate::Present(self)
    }

    pub fn above(self, number: f64) -> Predicate {
        self.compare(Comparison::Above, number)
    }

    pub fn compare(self, comparison: Comparison, number: f64) -> Predicate {
        Predicate::Compare(self, comparison, number)
    }
}
