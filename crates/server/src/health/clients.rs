//! What each client has sent, in bounded memory.
//!
//! Each list has its own limit and forgets what it heard of longest ago, so a client that invents user
//! agents or errors pushes out nothing of another project.

use std::collections::HashMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;
use wakeline_model::{Project, Text, Timestamp};

use super::problem::Problem;
use super::protocol::Protocol;

const MAX_PROJECTS: usize = 200;
const MAX_CLIENTS_PER_PROJECT: usize = 32;
const MAX_PROBLEMS_PER_CLIENT: usize = 8;
const MAX_SERVICES_PER_CLIENT: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[schema(as = IngestSender)]
pub(super) struct Sender {
    pub protocol: Protocol,
    pub user_agent: Option<Text>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = IngestCounts)]
pub(super) struct Counts {
    pub requests: u64,
    /// Requests of which nothing was stored.
    pub refused: u64,
    /// Spans, updates and log records that were stored.
    pub spans: u64,
    pub scores: u64,
    /// Records and scores that were left out of a request.
    pub rejected: u64,
    /// Of the stored requests, once decompressed.
    pub bytes: u64,
}

/// One project's part of one request.
#[derive(Default)]
pub(super) struct Share {
    pub counts: Counts,
    pub service: Option<Text>,
    pub problems: Vec<Problem>,
}

impl Share {
    pub(super) fn refusal(problem: Problem) -> Self {
        Self { counts: Counts { requests: 1, refused: 1, ..Counts::default() }, service: None, problems: vec![problem] }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = IngestClient)]
pub(super) struct Client {
    /// Null for requests that came with no project's key and had no one project's records.
    pub project: Option<Project>,
    #[serde(flatten)]
    sender: Sender,
    /// The latest few `service.name`s.
    services: Vec<Text>,
    #[serde(flatten)]
    counts: Counts,
    pub last_seen_at: Timestamp,
    /// The latest last.
    problems: Vec<Problem>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Clients {
    pub since: Timestamp,
    /// Within a project, the client that was heard from last is last.
    #[serde(serialize_with = "as_pairs", deserialize_with = "from_pairs")]
    by_project: ByProject,
}

type ByProject = HashMap<Option<Project>, Vec<Client>>;

/// No key of a JSON object can be null.
fn as_pairs<S: Serializer>(clients: &ByProject, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(clients)
}

fn from_pairs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ByProject, D::Error> {
    Vec::<(Option<Project>, Vec<Client>)>::deserialize(deserializer).map(ByProject::from_iter)
}

impl Default for Clients {
    fn default() -> Self {
        Self { since: Timestamp::now(), by_project: ByProject::new() }
    }
}

impl Clients {
    pub(super) fn add(&mut self, project: Option<Project>, sender: &Sender, share: Share, now: Timestamp) {
        let Share { counts, service, problems } = share;
        let services = Vec::from_iter(service);
        self.add_client(Client { project, sender: sender.clone(), services, counts, last_seen_at: now, problems });
    }

    pub(super) fn merge(&mut self, newer: Self) {
        self.since = self.since.min(newer.since);
        newer.by_project.into_values().flatten().for_each(|client| self.add_client(client));
    }

    fn add_client(&mut self, news: Client) {
        let Client { project, sender, services, counts, last_seen_at, problems } = news;
        let all = &mut self.by_project;
        if all.len() >= MAX_PROJECTS && !all.contains_key(&project) {
            let quietest = all.iter().min_by_key(|(_, clients)| clients.last().map(|client| client.last_seen_at));
            if let Some(quietest) = quietest.map(|(project, _)| project.clone()) {
                all.remove(&quietest);
            }
        }
        let clients = all.entry(project.clone()).or_default();
        let known = take(clients, MAX_CLIENTS_PER_PROJECT, |client| client.sender == sender);
        let mut client = known.unwrap_or_else(|| {
            let counts = Counts::default();
            Client { project, sender, services: Vec::new(), counts, last_seen_at, problems: Vec::new() }
        });
        client.last_seen_at = client.last_seen_at.max(last_seen_at);
        client.counts += counts;
        for service in services {
            take(&mut client.services, MAX_SERVICES_PER_CLIENT, |known| *known == service);
            client.services.push(service);
        }
        for problem in problems {
            let identity = problem.identity();
            let earlier = take(&mut client.problems, MAX_PROBLEMS_PER_CLIENT, |known| known.identity() == identity);
            client.problems.push(Problem { count: problem.count + earlier.map_or(0, |known| known.count), ..problem });
        }
        clients.push(client);
    }

    pub(super) fn forget(&mut self, project: &Project) {
        self.by_project.remove(&Some(project.clone()));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_project.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Client> {
        self.by_project.values().flatten()
    }
}

/// Leaves room for one more: by taking out the item that is sought, or else by dropping the first of a full list.
fn take<T>(list: &mut Vec<T>, limit: usize, is_sought: impl Fn(&T) -> bool) -> Option<T> {
    let found = list.iter().position(is_sought).map(|place| list.remove(place));
    if list.len() >= limit {
        list.remove(0);
    }
    found
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.requests += more.requests;
        self.refused += more.refused;
        self.spans += more.spans;
        self.scores += more.scores;
        self.rejected += more.rejected;
        self.bytes += more.bytes;
    }
}

#[cfg(test)]
mod tests {
    use wakeline_model::testing::at_ms;

    use super::super::problem::Kind;
    use super::*;

    fn add(clients: &mut Clients, project: &str, user_agent: &str, message: &str) {
        let sender = Sender { protocol: Protocol::OtlpHttp, user_agent: Some(user_agent.into()) };
        let share = Share { problems: vec![Problem::new(Kind::Malformed, message)], ..Share::default() };
        clients.add(Some(project.into()), &sender, share, at_ms(0));
    }

    #[test]
    fn a_noisy_project_stays_within_its_own_limits() {
        let mut clients = Clients::default();
        add(&mut clients, "quiet", "sdk", "bad");
        for round in 1..200 {
            add(&mut clients, "noisy", &round.to_string(), "bad");
            add(&mut clients, "noisy", "sdk", &"x".repeat(round));
        }
        assert_eq!(clients.iter().count(), 1 + MAX_CLIENTS_PER_PROJECT);
        assert_eq!(clients.iter().map(|client| client.problems.len()).max(), Some(MAX_PROBLEMS_PER_CLIENT));
    }

    #[test]
    fn invented_projects_are_bounded() {
        let mut clients = Clients::default();
        (0..3 * MAX_PROJECTS).for_each(|project| add(&mut clients, &project.to_string(), "sdk", "bad"));
        assert_eq!(clients.iter().count(), MAX_PROJECTS);
    }

    #[test]
    fn problems_that_differ_in_a_number_are_one() {
        let mut clients = Clients::default();
        add(&mut clients, "shop", "sdk", "cut off at byte 7");
        add(&mut clients, "shop", "sdk", "cut off at byte 512");
        let problems: Vec<_> =
            clients.iter().flat_map(|client| &client.problems).map(|p| (&*p.message, p.count)).collect();
        assert_eq!(problems, [("cut off at byte 512", 2)]);
    }
}
