//! The databases that are kept in the user's state folder.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, ErrorCode};

use super::{Caller, Place, Result, error};
use crate::sys::xdg;

pub fn folder(caller: &dyn Caller) -> Result<PathBuf> {
    let no_home = || error("HOME is not set", "needs it", Place::Command, "Set $env.HOME or $env.XDG_STATE_HOME.");
    xdg::state(|name| caller.env_folder(name)).ok_or_else(no_home)
}

/// Makes it, and its folder, for the user alone. If that fails, so does the opening.
pub fn open_database(path: &Path) -> rusqlite::Result<Connection> {
    let _ = fs::DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path));
    // Closing any handle of a file drops this process's locks on it, so only a new one is opened.
    let _ = fs::File::options().write(true).create_new(true).mode(0o600).open(path);
    Connection::open(path)
}

pub fn is_corrupt(problem: &rusqlite::Error) -> bool {
    matches!(problem.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}
