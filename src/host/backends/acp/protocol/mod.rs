//! The ACP messages that the host reads and writes.
//!
//! Agents leave out fields that the schema requires, and add kinds that it lacks. So every field of what they send has
//! a default, and one of the wrong type costs only itself.

pub mod requests;
pub mod updates;
