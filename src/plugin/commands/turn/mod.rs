//! What the commands that hold a turn share: its flags, its input and the forms of its reply.

mod approve_if;
pub mod flags;
pub mod input;
pub mod output;
