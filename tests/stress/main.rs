//! Slow tests that try to break the local host. Run them with `scripts/test --test stress`.

mod project_kills;
#[path = "../e2e/host/rig/mod.rs"]
#[allow(dead_code, unused_imports, reason = "shared with the end-to-end tests, which use the rest")]
mod rig;
#[path = "../e2e/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "shared with the end-to-end tests, which use the rest")]
mod support;

mod containers;
mod crashes;
mod crowds;
mod disks;
mod namespace;
mod servers;
