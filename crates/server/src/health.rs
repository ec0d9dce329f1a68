//! How ingest and the server are doing: for people on the ingest health page, and for Prometheus.
//!
//! A [`Visit`] gathers what one request sent and what became of it. When it ends, that is added to the
//! [`clients`] and the [`meters`], so the locks are taken once per request and never per span.

mod clients;
mod gaps;
mod meters;
mod problem;
mod prometheus;
mod protocol;
mod report;
mod sharing;
mod throttle;
mod unknown_dialect;
mod visit;

use std::io;

use parking_lot::Mutex;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wakeline_model::{Project, Timestamp};

use self::clients::{Clients, Sender, Share};
use self::meters::Meters;
use self::problem::{Kind, Problem};
use self::protocol::Protocol;
pub(crate) use self::sharing::{forget_project, share};
use self::throttle::Throttle;
pub(crate) use self::visit::{Visit, watch};
use crate::AppState;

pub(crate) fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(report::ingest_health)).routes(routes!(prometheus::prometheus_metrics))
}

/// What this process has seen.
#[derive(Default)]
pub(crate) struct Health {
    clients: Mutex<Clients>,
    warnings: Mutex<Throttle>,
    meters: Meters,
}

impl Health {
    /// A client began a TLS handshake on a port that has no TLS.
    pub(crate) fn note_tls(&self, port: u16) {
        self.note_connection(Kind::Tls, &format!("a client tried TLS on port {port}, which is plain"));
    }

    /// A probe that only connects and leaves is no problem.
    pub(crate) fn note_failed_handshake(&self, error: &io::Error) {
        if error.kind() == io::ErrorKind::InvalidData {
            self.note_connection(Kind::Handshake, &format!("a TLS handshake failed: {error}"));
        }
    }

    fn note_connection(&self, kind: Kind, message: &str) {
        let sender = Sender { protocol: Protocol::Unknown, user_agent: None };
        self.meters.count_refusal(sender.protocol, kind);
        self.add(None, &sender, Share::refusal(Problem::new(kind, message)));
    }

    fn add(&self, project: Option<Project>, sender: &Sender, share: Share) {
        let now = Timestamp::now();
        for problem in &share.problems {
            let allowed = self.warnings.lock().allow((&project, sender, problem.identity()), now);
            if let Some(suppressed) = allowed {
                tracing::warn!(
                    protocol = sender.protocol.name(),
                    client = sender.user_agent.as_deref(),
                    project = project.as_deref(),
                    reason = problem.kind.name(),
                    suppressed = (suppressed > 0).then_some(suppressed),
                    "{}. {}",
                    problem.message,
                    problem.cure,
                );
            }
        }
        self.clients.lock().add(project, sender, share, now);
    }
}
