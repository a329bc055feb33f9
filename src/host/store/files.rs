//! Private files that a reader never sees half written.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::abi::Name;
use crate::history;
use crate::host::fault::{Fault, Result};
use crate::jsonl::MAX_LINE_BYTES;
use crate::sys::file::{open_regular, swap_in};

pub fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    open_regular(path, options.mode(0o600))
}

/// A file's text, however an editor saved it.
pub fn read(path: &Path) -> Result<String> {
    let text = history::files::text(path).map_err(|problem| match problem {
        history::TreeError::Unreadable { source, .. } => source,
        other => io::Error::other(other),
    });
    text.and_then(|text| Ok(text.ok_or(ErrorKind::NotFound)?)).map_err(|error| Fault::file("read", path, &error))
}

/// A file's text with its line ends as they are.
pub fn read_verbatim(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    open(path, File::options().read(true))
        .and_then(|file| file.take(MAX_LINE_BYTES as u64).read_to_end(&mut bytes))
        .map_err(|error| Fault::file("read", path, &error))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A file that holds one value. It is empty if the file can't be read.
pub fn value(path: &Path) -> String {
    read(path).unwrap_or_default().trim().to_owned()
}

/// Writes a file that nobody reads yet.
pub fn create(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    write(path, content.as_ref()).map_err(|error| Fault::file("write", path, &error))
}

fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    open(path, File::options().write(true).create(true).truncate(true))?.write_all(content)
}

/// Replaces a file in one step.
pub fn replace(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let draft = hidden(path, "new");
    write(&draft, content.as_ref()).and_then(|()| swap_in(&draft, path)).map_err(|error| {
        let _ = fs::remove_file(&draft);
        Fault::file("write", path, &error)
    })
}

/// Sets a file that holds one value.
pub fn set(path: &Path, new: &str) -> Result<()> {
    if value(path) == new { Ok(()) } else { replace(path, format!("{new}\n")) }
}

/// Sets a state. A full disk has no room for a second file, so there the old one is overwritten.
pub fn set_state(path: &Path, state: &str) -> Result<()> {
    set(path, state).or_else(|fault| {
        let line = format!("{state}\n");
        open(path, File::options().write(true))
            .and_then(|mut file| file.write_all(line.as_bytes()).and_then(|()| file.set_len(line.len() as u64)))
            .map_err(|_| fault)
    })
}

pub fn make_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(|error| Fault::file("create", path, &error))
}

/// Makes a folder that appears with all its files, or not at all.
pub fn publish_folder(path: &Path, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let draft = hidden(path, &format!("{}.new", std::process::id()));
    let made = make_folder(&draft).and_then(|()| fill(&draft)).and_then(|()| rename(&draft, path));
    made.inspect_err(|_| drop(fs::remove_dir_all(&draft)))
}

pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(|error| Fault::file("create", to, &error))
}

/// Deletes a file or a folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let is_folder = path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
    match if is_folder { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Fault::file("delete", path, &error)),
        _ => Ok(()),
    }
}

/// The entries of a folder that are a valid name followed by `suffix`, sorted.
pub fn names(folder: &Path, suffix: &str) -> Vec<Name> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<Name> =
        entries.filter_map(|entry| Name::new(entry.file_name().to_str()?.strip_suffix(suffix)?).ok()).collect();
    names.sort();
    names
}

/// A neighbour of `path` that readers of the tree skip.
pub fn hidden(path: &Path, suffix: &str) -> PathBuf {
    path.with_file_name(format!(".{}.{suffix}", path.file_name().unwrap_or_default().display()))
}
