mod checkouts;
pub mod project;
mod snapshots;
mod undoing;
