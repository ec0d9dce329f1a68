//! Which rules each project's tasks are summarised by.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wakeline_analysis::{PriceList, Rules};
use wakeline_model::{Outcome, Project, RecordSet, Summary, SummarySettings, Task, TaskKey, Timestamp};
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub struct RuleBook {
    usual: Edition,
    by_project: BTreeMap<Project, Edition>,
}

struct Edition {
    rules: Rules,
    fingerprint: u64,
}

impl RuleBook {
    /// `prices_fingerprint` is 0 for the bundled prices, and differs for each other price list.
    pub fn new<'a>(
        prices: &PriceList,
        prices_fingerprint: u64,
        projects: impl IntoIterator<Item = (&'a Project, &'a SummarySettings)>,
    ) -> Self {
        let edition = |settings: &SummarySettings| Edition {
            rules: Rules::new(settings, prices),
            fingerprint: xxh3_64_with_seed(
                serde_json::json!((env!("CARGO_PKG_VERSION"), settings)).to_string().as_bytes(),
                prices_fingerprint,
            ),
        };
        Self {
            usual: edition(&SummarySettings::default()),
            by_project: projects.into_iter().map(|(project, settings)| (project.clone(), edition(settings))).collect(),
        }
    }

    pub fn rules(&self, project: &Project) -> &Rules {
        &self.edition(project).rules
    }

    /// Stored beside summaries. When it no longer matches, as after an upgrade, they are out of date.
    pub(crate) fn fingerprint(&self, project: &Project) -> u64 {
        self.edition(project).fingerprint
    }

    /// That of most projects, and those of the others.
    pub(crate) fn fingerprints(&self) -> (u64, Vec<(Project, u64)>) {
        let own = self.by_project.iter().map(|(project, edition)| (project.clone(), edition.fingerprint));
        (self.usual.fingerprint, own.filter(|(_, own)| *own != self.usual.fingerprint).collect())
    }

    fn edition(&self, project: &Project) -> &Edition {
        self.by_project.get(project).unwrap_or(&self.usual)
    }

    /// Acknowledged records cannot be refused, so a bug that one task trips must not stop every
    /// query and every seal. Such a task gets a row that says so, and its records are kept.
    pub(crate) fn summarise(&self, key: &TaskKey, records: &RecordSet) -> Summary {
        let summarise = || wakeline_analysis::summarise(key, records, self.rules(&key.project));
        catch_unwind(AssertUnwindSafe(summarise)).unwrap_or_else(|_| {
            tracing::error!(project = ?key.project.0, task_id = ?key.task_id.0, "cannot summarise a task; please report this");
            let received = records.iter().map(|record| record.at.nanos()).max().unwrap_or_default();
            let received = Timestamp::from_nanos(received / 1000 * 1000);
            let task = Task {
                task_id: key.task_id.clone(),
                project: key.project.clone(),
                name: "Wakeline could not summarise this task".into(),
                is_agent: true,
                outcome: Outcome::Abandoned,
                started_at: received,
                last_received_at: received,
                sample_weight: 1.0,
                ..Task::default()
            };
            Summary { task, steps: Vec::new() }
        })
    }
}

impl Default for RuleBook {
    fn default() -> Self {
        Self::new(&PriceList::default(), 0, [])
    }
}
