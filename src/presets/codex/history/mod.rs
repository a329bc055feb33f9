//! Codex: a rollout file for each thread, under `sessions/<year>/<month>/<day>`.

mod lines;
mod outputs;
mod sessions;

pub use sessions::open;
