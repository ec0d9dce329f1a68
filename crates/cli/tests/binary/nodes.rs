//! What nodes share through PostgreSQL, and the work that one of them does for all.

mod access;
mod documents;
mod jobs;
mod settings;
mod starting;

use crate::harness::{Server, eventually};

/// How often `node` has taken up `job`.
fn turns_at(node: &Server, job: &str) -> usize {
    node.log().matches(&format!("now runs the {job}\n")).count()
}

/// The node that runs `job`, and the other.
fn by_lease(nodes: [Server; 2], job: &str) -> [Server; 2] {
    let holder = eventually("a node to take the lease", || nodes.iter().position(|node| turns_at(node, job) > 0));
    let [first, second] = nodes;
    if holder == 0 { [first, second] } else { [second, first] }
}

/// Has every node do `work` at the same time. It is told which of them it is.
fn at_once(nodes: &[Server], work: impl Fn(usize, &Server) + Sync) {
    std::thread::scope(|scope| {
        for (number, node) in nodes.iter().enumerate() {
            let work = &work;
            scope.spawn(move || work(number, node));
        }
    });
}
