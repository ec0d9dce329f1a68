//! Declares how the model's structs and enums are stored and rewritten.

/// Stores the fields of a struct in the order given.
macro_rules! codec_struct {
    ($name:ident { $($field:tt),* }) => {
        impl $crate::codec::Codec for $name {
            #[inline]
            fn encode<'a>(&'a self, to: &mut $crate::codec::Encoder<'a>) {
                let has = [$($crate::codec::Field::stored(&self.$field).is_some()),*];
                to.tag(has.iter().rfold(0, |mask, &has| mask << 1 | u64::from(has)));
                $(if let Some(stored) = $crate::codec::Field::stored(&self.$field) {
                    $crate::codec::Codec::encode(stored, to);
                })*
            }

            #[inline]
            fn decode(from: &mut $crate::codec::Decoder) -> Result<Self, $crate::codec::Damaged> {
                let mut mask = from.tag()?;
                let decoded = Self { $($field: from.field(&mut mask)?),* };
                if mask == 0 { Ok(decoded) } else { Err($crate::codec::Damaged) }
            }

            #[inline]
            fn blank() -> Option<Self> {
                Some(Self { $($field: $crate::codec::Field::from_stored(None)?),* })
            }

            #[inline]
            fn is_blank(&self) -> bool {
                $($crate::codec::Field::stored(&self.$field).is_none())&&*
            }
        }

        impl $crate::codec::Rewrite for $name {
            fn rewrite(&mut self, with: &mut $crate::codec::Rewriter) {
                $(if !$crate::codec::is_id(stringify!($field)) {
                    $crate::codec::Rewrite::rewrite(&mut self.$field, with);
                })*
            }
        }
    };
}

/// Stores a plain enum as its position. List the variants in the order of their declaration.
macro_rules! codec_enum {
    ($name:ident { $($variant:ident),* }) => {
        impl $crate::codec::Codec for $name {
            fn encode<'a>(&'a self, to: &mut $crate::codec::Encoder<'a>) {
                match self {
                    $(Self::$variant)|* => to.tag(*self as u64),
                }
            }

            fn decode(from: &mut $crate::codec::Decoder) -> Result<Self, $crate::codec::Damaged> {
                [$(Self::$variant),*].get(from.tag()? as usize).copied().ok_or($crate::codec::Damaged)
            }
        }

        $crate::codec::never_rewritten!($name);
    };
}

/// Stores an enum whose variants each hold one value, behind the tags given.
macro_rules! codec_variants {
    ($name:ident { $($tag:literal => $variant:ident),* }) => {
        impl $crate::codec::Codec for $name {
            fn encode<'a>(&'a self, to: &mut $crate::codec::Encoder<'a>) {
                match self {
                    $(Self::$variant(inner) => {
                        to.tag($tag);
                        $crate::codec::Codec::encode(inner, to);
                    })*
                }
            }

            fn decode(from: &mut $crate::codec::Decoder) -> Result<Self, $crate::codec::Damaged> {
                match from.tag()? {
                    $($tag => $crate::codec::Codec::decode(from).map(Self::$variant),)*
                    _ => Err($crate::codec::Damaged),
                }
            }
        }

        impl $crate::codec::Rewrite for $name {
            fn rewrite(&mut self, with: &mut $crate::codec::Rewriter) {
                match self {
                    $(Self::$variant(inner) => $crate::codec::Rewrite::rewrite(inner, with),)*
                }
            }
        }
    };
}

pub(crate) use {codec_enum, codec_struct, codec_variants};
