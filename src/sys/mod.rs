//! The XDG folders, and everything that depends on the operating system.
//!
//! Linux and macOS run the same code, except for `linux.rs` and `macos.rs`, which have the same functions.

pub use os::{NAME, prepare_process};
pub mod family;
pub mod file;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod os;
#[cfg(any(target_os = "macos", test))]
mod procargs;
pub mod process;
pub mod pty;
pub mod raw_terminal;
pub mod socket;
pub mod terminal;
pub mod xdg;
