//! Small files and folders.

use std::io;
use std::io::{ErrorKind, Read};
use std::path::Path;

use serde_json::Value;

use super::entry::TreeError;
use crate::abi::{MAX_CONTROL_BYTES, Name};
use crate::jsonl::{MAX_LINE_BYTES, parse_json};
use crate::sys::file::{OpenFile, OpenFolder};

/// Opens a regular file. A missing one is `None`.
pub(super) fn open(path: &Path) -> Result<Option<OpenFile>, TreeError> {
    match OpenFile::open(path) {
        Ok(opened) => Ok(Some(opened)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(TreeError::unreadable(path, error)),
    }
}

/// The text as if it had been saved with no BOM and with Unix line ends.
fn read(opened: OpenFile, limit: usize) -> io::Result<String> {
    if opened.size > limit as u64 {
        return Err(io::Error::other(format!("it is larger than {} KiB", limit >> 10)));
    }
    let mut bytes = Vec::with_capacity(opened.size as usize);
    opened.file.take(opened.size).read_to_end(&mut bytes)?;
    let text = crate::text::decode(&bytes);
    Ok(if text.contains('\r') { text.replace("\r\n", "\n") } else { text.into_owned() })
}

/// A text file of up to 16 MiB. A missing one is `None`.
pub fn text(path: &Path) -> Result<Option<String>, TreeError> {
    open(path)?
        .map(|opened| read(opened, MAX_LINE_BYTES))
        .transpose()
        .map_err(|error| TreeError::unreadable(path, error))
}

/// A control file's value. One that is unset, missing or unreadable is `None`.
pub fn control(path: &Path) -> Option<String> {
    value(OpenFile::open(path).ok()?)
}

fn value(opened: OpenFile) -> Option<String> {
    let text = read(opened, MAX_CONTROL_BYTES).ok()?;
    Some(text.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn control_json(path: &Path) -> Option<Value> {
    parse_json(&control(path)?).ok()
}

/// The size of a regular file.
pub fn size(path: &Path) -> Option<u64> {
    OpenFile::open(path).ok().map(|opened| opened.size)
}

/// As [`control`], in an open folder.
pub(super) fn control_in(folder: &OpenFolder, file: &str) -> Option<String> {
    value(folder.file(Path::new(file)).ok()?)
}

/// As [`text`], in an open folder. A missing file is empty.
pub(super) fn text_in(folder: &OpenFolder, file: &str) -> io::Result<String> {
    match folder.file(Path::new(file)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        opened => read(opened?, MAX_LINE_BYTES),
    }
}

/// A folder's entries, sorted by name. A missing folder has none, and dot files are skipped.
pub(super) fn entries(folder: &Path) -> Result<Vec<(String, std::fs::DirEntry)>, TreeError> {
    let listing = match std::fs::read_dir(folder) {
        Ok(listing) => listing,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Vec::new()),
        Err(error) => return Err(TreeError::unreadable(folder, error)),
    };
    let mut entries: Vec<_> = (listing.flatten())
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry)))
        .filter(|(name, _)| !name.starts_with('.'))
        .collect();
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

/// The subfolders that have valid names, sorted.
pub fn folders(folder: &Path) -> Result<Vec<Name>, TreeError> {
    let is_folder = |entry: &std::fs::DirEntry| {
        entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_symlink() && entry.path().is_dir())
    };
    let named = entries(folder)?.into_iter().filter(|(_, entry)| is_folder(entry));
    Ok(named.filter_map(|(name, _)| Name::new(&name).ok()).collect())
}
