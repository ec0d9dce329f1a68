//! Reads whole columns of a row group, or a few whole rows, from a segment's Parquet files.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection, RowSelectionPolicy,
};
use parquet::file::metadata::PageIndexPolicy;
use wakeline_model::codec::Damaged;

use super::Cache;
use crate::query::Rows;
use crate::{Result, StoreError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum FileKind {
    Rows(Rows),
    Records,
    Words,
}

impl FileKind {
    pub(super) const ALL: [Self; 5] =
        [Self::Rows(Rows::Tasks), Self::Rows(Rows::Steps), Self::Rows(Rows::Models), Self::Records, Self::Words];

    pub(super) fn path(self, folder: &Path, segment_id: u64) -> PathBuf {
        let name = match self {
            Self::Rows(Rows::Tasks) => "tasks.parquet",
            Self::Rows(Rows::Steps) => "steps.parquet",
            Self::Rows(Rows::Models) => "models.parquet",
            Self::Records => "records.zst",
            Self::Words => "words.parquet",
        };
        folder.join(format!("{segment_id:010}.{name}"))
    }
}

/// No file is held open, so the number of segments is not bound by the limit on descriptors.
pub(super) struct Files {
    folder: PathBuf,
    segment_id: u64,
    cache: Arc<Cache>,
}

type Reader = ParquetRecordBatchReaderBuilder<File>;

impl Files {
    pub(super) fn new(folder: PathBuf, segment_id: u64, cache: Arc<Cache>) -> Self {
        Self { folder, segment_id, cache }
    }

    pub(super) fn path(&self, kind: FileKind) -> PathBuf {
        kind.path(&self.folder, self.segment_id)
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn cache(&self) -> &Cache {
        &self.cache
    }

    pub(super) fn metadata(&self, kind: FileKind) -> Result<ArrowReaderMetadata> {
        self.cache.metadata((self.segment_id, kind), || {
            let (file, path) = self.open(kind)?;
            let options = ArrowReaderOptions::new().with_offset_index_policy(PageIndexPolicy::Optional);
            ArrowReaderMetadata::load(&file, options).map_err(StoreError::parquet(&path))
        })
    }

    pub(super) fn column(&self, kind: FileKind, group: usize, column: usize) -> Result<ArrayRef> {
        self.cache.column((self.segment_id, kind, group, column), || {
            let batch = self.read(kind, group, |reader, _| {
                let only = ProjectionMask::roots(reader.parquet_schema(), [column]);
                reader.with_projection(only)
            })?;
            let (_, mut columns, _) = batch.ok_or(Damaged)?.into_parts();
            let mut array = columns.pop().ok_or(Damaged)?;
            array.shrink_to_fit();
            Ok(array)
        })
    }

    /// Decodes only the pages that hold `ranges`, which are ascending. `None` if they are empty.
    pub(super) fn rows(&self, kind: FileKind, group: usize, ranges: Vec<Range<usize>>) -> Result<Option<RecordBatch>> {
        let count = ranges.iter().map(Range::len).sum();
        if count == 0 {
            return Ok(None);
        }
        self.read(kind, group, |reader, rows| {
            let selection = RowSelection::from_consecutive_ranges(ranges.into_iter(), rows);
            reader
                .with_row_selection(selection)
                .with_row_selection_policy(RowSelectionPolicy::Selectors)
                .with_batch_size(count)
        })
    }

    /// `narrow` is given a reader of the whole row group, and its number of rows.
    fn read(
        &self,
        kind: FileKind,
        group: usize,
        narrow: impl FnOnce(Reader, usize) -> Reader,
    ) -> Result<Option<RecordBatch>> {
        let (metadata, (file, path)) = (self.metadata(kind)?, self.open(kind)?);
        let rows = metadata.metadata().row_groups().get(group).ok_or(Damaged)?.num_rows() as usize;
        let whole = Reader::new_with_metadata(file, metadata).with_row_groups(vec![group]).with_batch_size(rows);
        let mut batches = narrow(whole, rows).build().map_err(StoreError::parquet(&path))?;
        batches.next().transpose().map_err(StoreError::parquet(&path))
    }

    fn open(&self, kind: FileKind) -> Result<(File, PathBuf)> {
        let path = self.path(kind);
        Ok((File::open(&path).map_err(StoreError::io("open", &path))?, path))
    }
}
