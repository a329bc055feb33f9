//! The plugin against the real `cortexfs` crate. Run it with `scripts/test-conformance`.

mod client;
mod runtime;
#[allow(dead_code, unused_imports, reason = "each suite uses a part of it")]
#[path = "../e2e/support/mod.rs"]
mod support;
