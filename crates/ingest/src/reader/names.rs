//! The attribute names of one request, each matched against the dialects once.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use wakeline_model::Text;

use super::flattened::Slot;
use super::{Field, Packing};
use crate::dialect::DIALECTS;
use crate::intake::Intake;
use crate::usage::Count;

pub(super) struct Name {
    pub text: Text,
    pub field: Field,
    /// What follows the prefix that matched.
    pub rest: Text,
    /// One bit, at the position in [`DIALECTS`] of the dialect that has the name.
    pub dialect: u64,
}

#[derive(Default)]
pub(super) struct Names {
    names: Vec<Name>,
    positions: HashTable<(Box<[u8]>, usize)>,
    hasher: RandomState,
}

impl Names {
    /// A sender can put an id in every name. This ends the positions that were found before.
    pub(super) fn forget_if_many(&mut self) {
        const MAX_NAMES: usize = 100_000;
        if self.names.len() > MAX_NAMES {
            *self = Self::default();
        }
    }

    pub(super) fn find(&mut self, sent: &[u8], intake: &mut Intake) -> usize {
        let hash = self.hasher.hash_one(sent);
        if let Some((_, at)) = self.positions.find(hash, |(known, _)| **known == *sent) {
            return *at;
        }
        let at = self.names.len();
        self.names.push(VOCABULARY.name(intake.text(sent)));
        self.positions.insert_unique(hash, (sent.into(), at), |(known, _)| self.hasher.hash_one(&**known));
        at
    }
}

impl std::ops::Index<usize> for Names {
    type Output = Name;

    fn index(&self, at: usize) -> &Name {
        &self.names[at]
    }
}

/// Every name and prefix that a dialect knows, with its meaning and its dialect's bit.
struct Vocabulary(HashMap<&'static str, (Field, u64)>);

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let entries = DIALECTS.iter().enumerate().flat_map(|(position, dialect)| {
        dialect.attributes.iter().map(move |&(name, field)| (name, (field, 1 << position)))
    });
    Vocabulary(entries.collect())
});

/// No dialect has a longer prefix.
const MAX_PREFIX_BYTES: usize = 64;

impl Vocabulary {
    /// The whole name decides, else its longest known prefix. An unknown name is one of the user's own.
    fn name(&self, text: Text) -> Name {
        if let Some((&known, &(field, dialect))) = self.0.get_key_value(text.as_str()) {
            let text = Text::from_static(known);
            return Name { rest: text.clone(), text, field, dialect };
        }
        let mut dots = memchr::memrchr_iter(b'.', &text.as_bytes()[..text.len().min(MAX_PREFIX_BYTES)]);
        let Some((&(field, dialect), rest)) = dots.find_map(|dot| Some((self.0.get(&text[..=dot])?, &text[dot + 1..])))
        else {
            return Name { rest: text.clone(), text, field: Field::Label(Packing::Plain), dialect: 0 };
        };
        let field = match field {
            Field::Counts => Count::named(rest).map_or(Field::Unused, Field::Count),
            Field::FlattenedMessages(side) => Slot::at(side, rest).map_or(Field::Unused, Field::MessagePiece),
            other => other,
        };
        Name { rest: rest.into(), text, field, dialect }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_belongs_to_two_dialects() {
        let mut names: Vec<_> = DIALECTS.iter().flat_map(|dialect| dialect.attributes).map(|(name, _)| name).collect();
        names.sort_unstable();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
    }
}
