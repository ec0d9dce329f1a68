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
    /// The answer needs such a file.
    #[error(transparent)]
    OutOfService(#[from] crate::Damage),
    #[error("the data folder's {file} {fault}; put it back from a copy, or stop the server and run `wakeline verify`")]
    NeedsRepair { file: &'static str, fault: &'static str },
    #[error("{} is not a Wakeline data folder; choose one with --data", .0.display())]
    NoFolder(PathBuf),
    #[error("another Wakeline server is using {}; stop it, or choose another folder with --data", .0.display())]
    Locked(PathBuf),
    #[error("{} has storage format {found}, and this version of Wakeline reads format {known}; upgrade Wakeline", path.display())]
    UnknownFormat { path: PathBuf, found: String, known: u32 },
    #[error("the settings database has version {found}, and this Wakeline knows up to {known}; upgrade Wakeline")]
    NewerSettings { found: usize, known: usize },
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

/// Primary result codes of SQLite.
const SQLITE_CORRUPT: u32 = 11;
const SQLITE_FULL: u32 = 13;
const SQLITE_NOTADB: u32 = 26;

impl StoreError {
    /// The same request will succeed once there is room.
    pub fn is_disk_full(&self) -> bool {
        match self {
            Self::Io { cause, .. } => matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded),
            _ => self.sqlite_code() == Some(SQLITE_FULL),
        }
    }

    fn sqlite_code(&self) -> Option<u32> {
        let Self::Database(sqlx::Error::Database(error)) = self else { return None };
        let error = error.try_downcast_ref::<sqlx::sqlite::SqliteError>()?;
        Some(sqlx::error::DatabaseError::code(error)?.parse::<u32>().ok()? & 0xff)
    }

    /// For `map_err`: says which database of the data folder it is, if the error is that it is damaged.
    pub(crate) fn in_database<E: Into<Self>>(file: &'static str) -> impl FnOnce(E) -> Self {
        move |error| {
            let error = error.into();
            let is_damage = matches!(error, Self::Damaged(_) | Self::Database(sqlx::Error::ColumnDecode { .. }))
                || matches!(error.sqlite_code(), Some(SQLITE_CORRUPT | SQLITE_NOTADB));
            if is_damage { Self::NeedsRepair { file, fault: "is damaged" } } else { error }
        }
    }

    /// For `map_err`: says what was being done, and to which file.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause: Arc::new(cause) }
    }
}
