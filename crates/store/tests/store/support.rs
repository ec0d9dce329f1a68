//! A store under test, and short ways to write to it and ask of it.

mod database;

use std::sync::Arc;

use serde_json::Value;
use tempfile::TempDir;
use wakeline_model::testing::{RecordBuilder, agent, at_ms, key, llm, tool};
use wakeline_model::{Batch, Score, Summary, TaskKey, TaskRecords, Timestamp};
use wakeline_store::conditions::AllSettings;
use wakeline_store::query::{Scope, Selection, TaskQuery};
use wakeline_store::sql::SqlLimits;
use wakeline_store::{
    ClickHouseStore, Documents, EmbeddedStore, EncodedBatch, Folder, Reader, RuleBook, SealPolicy, Settings, Store,
    StoreError, filter, sql,
};

pub(crate) use self::database::Database;

pub(crate) const MINUTE_MS: i64 = 60_000;

/// What can happen to a store between a write and a read. None of it may change an answer.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Upset {
    Nothing,
    Crash,
    Tidy,
    Restart,
}

impl Upset {
    /// In this order, they take data through the journal, a segment and a cold start.
    pub(crate) const ALL: [Self; 4] = [Self::Nothing, Self::Crash, Self::Tidy, Self::Restart];
}

pub(crate) struct TestStore {
    store: Option<Arc<dyn Store>>,
    pub(crate) folder: TempDir,
    pub(crate) settings: AllSettings,
    /// The time of receipt for writes, and the time of reads.
    pub(crate) now: Timestamp,
    policy: SealPolicy,
    documents: Option<Documents>,
    /// Set if the store is ClickHouse. The folder then holds only settings.
    pub(crate) database: Option<Arc<Database>>,
}

impl TestStore {
    /// Of the kind that the suite is being run on.
    pub(crate) async fn new() -> Self {
        Self::on(Database::if_configured().map(Arc::new), SealPolicy::default()).await
    }

    pub(crate) async fn embedded() -> Self {
        Self::with_policy(SealPolicy::default()).await
    }

    pub(crate) async fn with_policy(policy: SealPolicy) -> Self {
        Self::on(None, policy).await
    }

    /// Another node on the same ClickHouse.
    pub(crate) async fn another_node(&self) -> Self {
        Self::on(Some(self.database.clone().expect("WAKELINE_TEST_CLICKHOUSE is set")), self.policy).await
    }

    async fn on(database: Option<Arc<Database>>, policy: SealPolicy) -> Self {
        let mut test = Self {
            store: None,
            folder: TempDir::new().unwrap(),
            settings: AllSettings::new(),
            now: at_ms(0),
            policy,
            documents: None,
            database,
        };
        test.open().await;
        test
    }

    pub(crate) fn store(&self) -> &Arc<dyn Store> {
        self.store.as_ref().unwrap()
    }

    pub(crate) fn rules(&self) -> Arc<RuleBook> {
        let projects = self.settings.iter().map(|(project, settings)| (project, &settings.summary));
        Arc::new(RuleBook::new(&Default::default(), 0, projects))
    }

    async fn open(&mut self) {
        // A dropped store lets go of its folder once its background task has noticed.
        let folder = loop {
            match Folder::open(self.folder.path()) {
                Err(StoreError::Locked(_)) => tokio::task::yield_now().await,
                opened => break opened.unwrap(),
            }
        };
        self.documents = Some(Documents::open(&folder).await.unwrap());
        self.store = Some(match &self.database {
            Some(database) => Arc::new(ClickHouseStore::open(database.options(), self.rules()).await.unwrap()),
            None => Arc::new(EmbeddedStore::open(folder, self.rules(), self.policy).await.unwrap()),
        });
    }

    pub(crate) async fn stored_settings(&self) -> Settings {
        Settings::load(self.documents.clone().unwrap()).await.unwrap()
    }

    /// Looks inside compressed records too.
    pub(crate) fn any_file_holds(&self, text: &str) -> bool {
        if let Some(database) = &self.database {
            return database.holds(text);
        }
        let folders =
            ["", "journal", "segments"].map(|folder| std::fs::read_dir(self.folder.path().join(folder)).unwrap());
        folders.into_iter().flatten().filter_map(|file| std::fs::read(file.unwrap().path()).ok()).any(|mut bytes| {
            let mut unpacked = Vec::new();
            if zstd::stream::copy_decode(&bytes[..], &mut unpacked).is_ok() {
                bytes = unpacked;
            }
            bytes.windows(text.len()).any(|window| window == text.as_bytes())
        })
    }

    pub(crate) async fn suffer(&mut self, upset: Upset) {
        match upset {
            Upset::Nothing => return,
            Upset::Tidy => {
                self.store().tidy().await.unwrap();
                return self.database.iter().for_each(|database| database.merge_parts());
            }
            Upset::Restart => self.store().close().await.unwrap(),
            Upset::Crash => {}
        }
        self.store = None;
        self.open().await;
    }

    pub(crate) async fn append(&self, batch: Batch) {
        self.store().append(EncodedBatch::new(batch, self.now)).await.unwrap();
    }

    pub(crate) async fn send(&self, task_id: &str, records: impl IntoIterator<Item = RecordBuilder>) {
        self.append(batch(key(task_id), records)).await;
    }

    pub(crate) async fn score(&self, score: Score) {
        self.append(Batch { scores: vec![score], ..Batch::default() }).await;
    }

    pub(crate) async fn read(&self) -> Arc<dyn Reader> {
        self.store().read(self.now).await.unwrap()
    }

    pub(crate) async fn summary(&self, task_id: &str) -> Summary {
        self.read().await.summary(&key(task_id)).await.unwrap().unwrap()
    }

    pub(crate) fn selection(&self, text: &str) -> Selection {
        Selection { filter: filter::parse(text, &self.settings).unwrap(), ..Selection::default() }
    }

    /// The ids of the tasks that meet a filter, sorted and joined by spaces.
    pub(crate) async fn ids(&self, filter: &str) -> String {
        let page = self.read().await.tasks(TaskQuery::newest(self.selection(filter), 1000)).await.unwrap();
        let mut ids: Vec<&str> = page.tasks.iter().map(|task| &*task.task_id).collect();
        ids.sort_unstable();
        ids.join(" ")
    }

    pub(crate) async fn sql(&self, statement: &str) -> Value {
        let answer =
            sql::run(self.read().await, Scope::AllButDemo, statement.into(), SqlLimits::default()).await.unwrap();
        serde_json::from_str(answer.rows.get()).unwrap()
    }
}

pub(crate) fn batch(key: TaskKey, records: impl IntoIterator<Item = RecordBuilder>) -> Batch {
    let records = records.into_iter().map(RecordBuilder::build).collect();
    Batch { tasks: vec![TaskRecords { key, records }], scores: Vec::new() }
}

/// An agent that calls a model, a tool and the model again, from `start` for `duration` milliseconds.
pub(crate) fn small_task(start: i64, duration: i64) -> Vec<RecordBuilder> {
    let call = |id, at| llm(id).parent("root").span_ms(start + at, start + at + 1).model("gpt-4o").tokens(100, 10);
    vec![
        agent("root").span_ms(start, start + duration).input("Is it raining in Zürich?").output("It is dry."),
        call("plan", 0),
        tool("weather").parent("root").span_ms(start + 1, start + 2).output("dry"),
        call("answer", 2),
    ]
}

/// A score on a task, whose id is its name.
pub(crate) fn score(task_id: &str, name: &str, value: f64) -> Score {
    Score {
        score_id: format!("{task_id} {name}").into(),
        task_id: Some(task_id.into()),
        name: name.into(),
        value: Some(value),
        source: "api".into(),
        ..Score::default()
    }
}
