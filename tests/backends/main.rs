//! The local host against real back ends. Run it with `scripts/test-backends`.

mod coding_agent;
mod coding_agents;
mod llama;
mod ollama;
mod qwen;
#[allow(dead_code, unused_imports, reason = "each suite uses a part of it")]
#[path = "../e2e/host/rig/mod.rs"]
mod rig;
#[allow(dead_code, unused_imports, reason = "each suite uses a part of it")]
#[path = "../e2e/support/mod.rs"]
mod support;

fn from_script(variable: &str) -> String {
    std::env::var(variable).expect("run this suite with scripts/test-backends")
}
