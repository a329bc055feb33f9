//! End-to-end tests: the real `nu` and the real plugin, in a scratch HOME with an emptied environment.

mod capture;
mod client;
mod compat;
mod display;
mod failure;
mod hook;
mod host;
mod promises;
mod support;
