//! What the commands that hold a turn share: its flags, its input and the forms of its reply.

pub mod flags;
pub mod input;
pub mod lending;
pub mod output;
