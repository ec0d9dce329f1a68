//! Tests that drive the real binary from outside. They are one program, since each would link the whole server.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod access;
mod alerts;
mod api;
mod awkward;
mod cluster;
mod data;
mod demo;
mod faults;
mod files;
mod harness;
mod health;
mod judges;
mod limits;
mod nodes;
mod otlp;
mod recordings;
mod redaction;
mod sdk;
mod spans;
mod terminal;
mod updates;
mod why;
