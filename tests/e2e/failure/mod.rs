//! Failure analysis, as a user meets it.

mod classify;
