//! The relay and `setup`.
