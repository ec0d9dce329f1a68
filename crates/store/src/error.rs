//! The ways in which a store can fail.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The caller's fault. The text names the cause and the cure.
    #[error("{0}")]
    InvalidQuery(String),
    #[error("this key or account reaches only the project {0}")]
    OtherProject(wakeline_model::Project),
    #[error("records are arriving faster than they can be stored; send them again shortly")]
    Overloaded,
    /// A database of the cluster. The same request may succeed later.
    #[error("{service} is not answering ({cause}); try again shortly")]
    Unavailable { service: &'static str, cause: String },
    #[error("the server is shutting down")]
    Closed,
    #[error("cannot {action} {}", path.display())]
    Io {
        action: &'static str,
        path: PathBuf,
        #[source]
        cause: Arc<io::Error>,
    },
    /// A segment's file is missing, is cut short, or fails a checksum.
    #[error("{} is damaged: {fault}", path.display())]
    DamagedFile { path: PathBuf, fault: &'static str },
    #[error("another Wakeline server is using {}; stop it, or choose another folder with --data", .0.display())]
    Locked(PathBuf),
    #[error("{} has storage format {found}, and this version of Wakeline reads format {known}; upgrade Wakeline", path.display())]
    UnknownFormat { path: PathBuf, found: String, known: u32 },
    #[error("the database failed")]
    Database(#[from] sqlx::Error),
    #[error(transparent)]
    Damaged(#[from] wakeline_model::codec::Damaged),
    #[error("a query failed")]
    Arrow(#[from] arrow::error::ArrowError),
    #[error("a SQL query could not read a table")]
    Sql(#[source] Box<datafusion::error::DataFusionError>),
    #[error("a worker thread failed")]
    Worker(#[from] tokio::task::JoinError),
}

impl StoreError {
    /// For `map_err`: says what was being done, and to which file.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause: Arc::new(cause) }
    }
}
