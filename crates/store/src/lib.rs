//! Wakeline's tables, the queries over them, and the store that answers those.
//!
//! Everything above this crate speaks to a [`Store`] and its [`Reader`]. The metrics and the filter
//! language are written once, in terms of [`query`], and know nothing of how a store keeps its data.

pub mod backup;
mod batch;
mod clickhouse;
pub mod conditions;
mod confined;
mod damage;
mod documents;
mod embedded;
mod error;
pub mod filter;
mod folder;
mod interface;
pub mod metrics;
mod placement;
mod probe;
pub mod query;
pub mod retention;
mod rules;
mod settings;
pub mod sql;
pub mod table;
mod tls;

pub use batch::EncodedBatch;
pub use clickhouse::{ClickHouseOptions, ClickHouseStore};
pub use confined::confine;
pub use damage::Damage;
pub use documents::{Changes, Documents, Kind, Lease, Mirror, Mirrored};
pub use embedded::{EmbeddedStore, Fault, Inspection, SealPolicy};
pub use error::{Result, StoreError};
pub use folder::Folder;
pub use interface::{Erase, Reader, Store, Usage};
pub use probe::Probe;
pub use rules::RuleBook;
pub use settings::Settings;
pub use tls::install_tls_provider;
