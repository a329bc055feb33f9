mod checkouts;
mod project;
mod snapshots;
mod undoing;
