//! The plugin against the real `cortexfs` crate. Run it with `scripts/test-conformance`.

mod client;
mod official_client;
#[allow(dead_code, unused_imports, reason = "each suite uses a part of it")]
#[path = "../e2e/host/rig/mod.rs"]
mod rig;
mod runtime;
#[allow(dead_code, unused_imports, reason = "each suite uses a part of it")]
#[path = "../e2e/support/mod.rs"]
mod support;
