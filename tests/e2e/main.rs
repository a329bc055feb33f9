//! End-to-end tests: the real `nu` and the real plugin, in a scratch HOME with an emptied environment.

mod ask;
mod capture;
mod claude_history;
mod client;
mod compat;
mod display;
mod failure;
mod histories;
mod hook;
mod host;
mod promises;
mod support;
mod usage;
