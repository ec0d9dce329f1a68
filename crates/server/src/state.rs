//! What every route shares.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use wakeline_model::{Project, Timestamp};
use wakeline_store::{
    ClickHouseOptions, ClickHouseStore, Documents, EmbeddedStore, Folder, Probe, Reader, RuleBook, SealPolicy,
    Settings, Store, StoreError,
};

use crate::access::{Access, AccessOptions};
use crate::alerts::Alerts;
use crate::health::Health;
use crate::ingest::Gate;
use crate::ingest::strays::WaitingRoom;
use crate::limits::Limits;
use crate::redaction::RedactionRules;
use crate::turns::Turns;

const CLICKHOUSE: &str = "ClickHouse";
const MAX_HEALTH_CHECK: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct AppState {
    /// The caller's one project, to which `store` is then confined. `None` reaches them all.
    pub(crate) project: Option<Project>,
    pub access: Arc<Access>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) settings: Arc<Settings>,
    pub(crate) limits: Limits,
    pub(crate) gate: Arc<Gate>,
    pub(crate) turns: Arc<Turns>,
    pub(crate) waiting_room: Arc<WaitingRoom>,
    pub(crate) alerts: Arc<Alerts>,
    pub(crate) health: Arc<Health>,
    pub(crate) redaction: Arc<RedactionRules>,
    clickhouse: Arc<Probe>,
    /// The background work that a shutdown waits for.
    pub(crate) workers: TaskTracker,
    /// Cancelled when the server starts to drain. Streams and background work end with it.
    pub shutdown: CancellationToken,
}

impl AppState {
    /// Opens the embedded store in `path`, which is created if need be.
    pub async fn open(path: &Path, access: AccessOptions, limits: Limits) -> Result<Self, StoreError> {
        let folder = Folder::open(path)?;
        let documents = Documents::open(&folder).await?;
        Self::new(documents, access, limits, |rules| EmbeddedStore::open(folder, rules, SealPolicy::default())).await
    }

    /// Becomes one of the nodes that share these databases.
    pub async fn join(
        clickhouse: ClickHouseOptions,
        postgres: &str,
        access: AccessOptions,
        limits: Limits,
    ) -> Result<Self, StoreError> {
        Self::new(Documents::connect(postgres).await?, access, limits, |rules| ClickHouseStore::open(clickhouse, rules))
            .await
    }

    async fn new<S: Store + 'static, F: Future<Output = Result<S, StoreError>>>(
        documents: Documents,
        access: AccessOptions,
        limits: Limits,
        open_store: impl FnOnce(Arc<RuleBook>) -> F,
    ) -> Result<Self, StoreError> {
        let settings = Settings::load(documents.clone()).await?;
        Ok(Self {
            project: None,
            access: Arc::new(Access::load(documents.clone(), access).await?),
            redaction: Arc::new(RedactionRules::load(&documents).await?),
            waiting_room: Arc::new(WaitingRoom::load(&documents).await?),
            store: Arc::new(open_store(settings.rules()).await?),
            settings: Arc::new(settings),
            limits,
            gate: Arc::default(),
            turns: Arc::default(),
            alerts: Arc::default(),
            health: Arc::default(),
            clickhouse: Arc::new(Probe::new(CLICKHOUSE)),
            workers: TaskTracker::new(),
            shutdown: CancellationToken::new(),
        })
    }

    /// The state that serves the callers of one project.
    pub(crate) fn confined_to(&self, project: &Project) -> Self {
        Self {
            project: Some(project.clone()),
            store: wakeline_store::confine(self.store.clone(), project.clone()),
            ..self.clone()
        }
    }

    pub async fn close(&self) -> Result<(), StoreError> {
        self.workers.close();
        self.workers.wait().await;
        self.documents().close().await;
        self.store.close().await
    }

    pub(crate) fn documents(&self) -> &Documents {
        self.settings.documents()
    }

    /// Whether it is one of a cluster.
    pub(crate) fn is_node(&self) -> bool {
        self.documents().is_shared()
    }

    /// Fails while a node cannot reach ClickHouse.
    pub(crate) async fn check_store(&self) -> Result<(), StoreError> {
        let look = async {
            let late = |_| StoreError::Unavailable {
                service: CLICKHOUSE,
                cause: format!("no answer came within {MAX_HEALTH_CHECK:?}"),
            };
            tokio::time::timeout(MAX_HEALTH_CHECK, self.store.usage()).await.map_err(late)?.map(drop)
        };
        if self.is_node() { self.clickhouse.run(look).await } else { Ok(()) }
    }

    /// The store as it stands now.
    pub(crate) async fn read(&self) -> Result<Arc<dyn Reader>, StoreError> {
        self.store.read(Timestamp::now()).await
    }
}
