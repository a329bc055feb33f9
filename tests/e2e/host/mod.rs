//! The local host and its back ends.
