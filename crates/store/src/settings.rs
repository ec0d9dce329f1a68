//! Projects' settings and the price list, kept in the settings database and mirrored in memory.

use std::sync::Arc;

use parking_lot::Mutex;
use wakeline_analysis::PriceList;
use wakeline_model::{Project, ProjectSettings};
use xxhash_rust::xxh3::xxh3_64;

use crate::conditions::AllSettings;
use crate::{Changes, Documents, Kind, Mirror, Mirrored, Result, RuleBook, Store, StoreError};

const PROJECTS: Kind = "project";
const DISK_BUDGET: Kind = "disk_budget";
const PRICE_FILE: Kind = "prices";

pub struct Settings {
    documents: Documents,
    current: Mirror<Current>,
    /// The rules that the store has.
    in_force: Mutex<Arc<RuleBook>>,
}

#[derive(Default)]
struct Current {
    projects: Arc<AllSettings>,
    prices: Prices,
    rules: Arc<RuleBook>,
}

#[derive(Clone, Default)]
struct Prices {
    list: PriceList,
    /// 0 for the bundled list.
    fingerprint: u64,
}

impl Prices {
    async fn read(json: String) -> Result<Self> {
        let fingerprint = xxh3_64(json.as_bytes());
        let read = move || PriceList::from_json(&json).map_err(|error| StoreError::InvalidQuery(error.to_string()));
        Ok(Self { list: tokio::task::spawn_blocking(read).await??, fingerprint })
    }
}

impl Mirrored for Current {
    const KINDS: &'static [Kind] = &[PROJECTS, PRICE_FILE];

    async fn reload(&self, documents: &Documents) -> Result<Self> {
        let prices = match documents.get::<String>(PRICE_FILE, "").await? {
            None => Prices::default(),
            Some(json) if xxh3_64(json.as_bytes()) == self.prices.fingerprint => self.prices.clone(),
            Some(json) => Prices::read(json).await?,
        };
        let stored = documents.list::<ProjectSettings>(PROJECTS).await?;
        let projects: AllSettings = stored.into_iter().map(|(name, own)| (name.as_str().into(), own)).collect();
        let summaries = projects.iter().map(|(project, settings)| (project, &settings.summary));
        let rules = Arc::new(RuleBook::new(&prices.list, prices.fingerprint, summaries));
        Ok(Self { projects: Arc::new(projects), prices, rules })
    }
}

impl Settings {
    /// The store is then opened with [`Self::rules`].
    pub async fn load(documents: Documents) -> Result<Self> {
        let current = Mirror::<Current>::load(documents.clone()).await?;
        let in_force = Mutex::new(current.get().rules.clone());
        Ok(Self { documents, current, in_force })
    }

    /// Takes up every change that was made before the call, on any node. If one bears on summaries, `store` starts
    /// to redo them.
    pub async fn catch_up(&self, store: &dyn Store) -> Result<()> {
        self.documents.poll().await?;
        self.current.refresh().await?;
        let mut in_force = self.in_force.lock();
        let rules = self.rules();
        if !Arc::ptr_eq(&*in_force, &rules) {
            store.set_rules(rules.clone());
            *in_force = rules;
        }
        Ok(())
    }

    pub fn documents(&self) -> &Documents {
        &self.documents
    }

    pub fn all(&self) -> Arc<AllSettings> {
        self.current.get().projects.clone()
    }

    /// The defaults, if the project has set nothing.
    pub fn of(&self, project: &Project) -> ProjectSettings {
        self.current.get().projects.get(project).cloned().unwrap_or_default()
    }

    pub fn rules(&self) -> Arc<RuleBook> {
        self.current.get().rules.clone()
    }

    /// The most that the store may take on disk, in bytes.
    pub async fn disk_budget(&self) -> Result<Option<u64>> {
        Ok(self.documents.get(DISK_BUDGET, "").await?.flatten())
    }

    pub async fn set_disk_budget(&self, bytes: Option<u64>) -> Result<()> {
        self.documents.put(DISK_BUDGET, "", &bytes).await
    }

    pub fn has_price_file(&self) -> bool {
        self.current.get().prices.fingerprint != 0
    }

    pub async fn set(&self, project: &Project, settings: ProjectSettings, store: &dyn Store) -> Result<()> {
        settings.check().map_err(StoreError::InvalidQuery)?;
        self.documents.put(PROJECTS, project, &settings).await?;
        self.catch_up(store).await
    }

    /// A project that has settings keeps them.
    pub async fn create(&self, project: &Project, settings: ProjectSettings, store: &dyn Store) -> Result<()> {
        let create = |stored: &mut Option<ProjectSettings>| {
            stored.get_or_insert_with(|| settings.clone());
        };
        self.documents.update(PROJECTS, project, create).await?;
        self.catch_up(store).await
    }

    pub async fn remove(&self, project: &Project, store: &dyn Store) -> Result<()> {
        self.documents.delete(PROJECTS, project).await?;
        self.catch_up(store).await
    }

    /// Replaces the bundled prices with a `genai-prices` data file, or goes back to them.
    pub async fn set_price_file(&self, json: Option<String>, store: &dyn Store) -> Result<()> {
        if let Some(json) = json {
            Prices::read(json.clone()).await?;
            self.documents.put(PRICE_FILE, "", &json).await?;
        } else {
            self.documents.delete(PRICE_FILE, "").await?;
        }
        self.catch_up(store).await
    }

    /// Of the projects' settings and the disk budget.
    pub fn changes(&self) -> Changes {
        self.documents.changes(&[PROJECTS, DISK_BUDGET])
    }
}
