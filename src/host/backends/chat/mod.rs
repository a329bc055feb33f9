//! The chat back end: any server that speaks OpenAI's chat completions.

mod backend;
mod context;
mod endpoint;
mod ollama;
mod refusal;
mod reply;
mod server;
mod sse;
mod think;
mod throttle;
mod tools;

pub use backend::ChatBackend;
pub use endpoint::{Endpoint, NETWORK_VARIABLES};
