//! The suite that every store must pass. It knows a store only through `Store` and `Reader`.
//! It runs on ClickHouse if `WAKELINE_TEST_CLICKHOUSE` gives its URL, and else on the embedded store.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod any_order;
mod clickhouse;
mod embedded;
mod erasing;
mod lists;
mod metrics;
mod records;
mod scores;
mod sql;
mod support;
