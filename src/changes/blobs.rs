//! The bytes of files, in the store's git folder.

use std::io;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::change_set::{AtPath, Result};
use super::disk;
use super::disk::{FileStamp, MAX_FILE_BYTES};
use super::git::{RunGit, UserGit, ids};
use super::path::ProjectPath;
use super::store::{ChangeStore, StorePart, entries, open_lock, remove, sync};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// The project still has these bytes.
    Cached,
    /// They are about to be replaced, so this copy must outlive a power cut.
    Synced,
}

/// How many bytes have been stored, for another thread to watch or to stop.
#[derive(Default)]
pub struct Progress {
    pub done: AtomicU64,
    pub total: AtomicU64,
    pub is_cancelled: AtomicBool,
}

/// A store, with the git that works on it.
#[derive(Clone, Copy)]
pub struct BlobStore<'a> {
    pub store: &'a ChangeStore,
    pub git: &'a UserGit,
}

impl BlobStore<'_> {
    pub fn folder(&self) -> PathBuf {
        self.store.part(StorePart::Git)
    }

    pub fn command(&self) -> Command {
        self.git.in_own(&self.folder())
    }

    /// Stores each content that is there, and gives the ids in the same order.
    pub fn put(
        &self,
        contents: impl Iterator<Item = io::Result<Option<Vec<u8>>>> + Send,
        durability: Durability,
    ) -> Result<Vec<Option<String>>> {
        let (mut are_stored, mut total, mut command) = (Vec::new(), 0, self.command());
        if durability == Durability::Synced {
            // Git syncs a pack, and no loose object.
            command.args(["-c", "fastimport.unpackLimit=0"]);
        }
        let output = command.task("fast-import --quiet --depth=0").feed(|input| {
            for content in contents {
                let content = content?;
                are_stored.push(content.is_some());
                if let Some(bytes) = content {
                    total += bytes.len();
                    write!(input, "blob\nmark :1\ndata {}\n", bytes.len())?;
                    input.write_all(&bytes)?;
                    input.write_all(b"\nget-mark :1\n")?;
                }
            }
            Ok(())
        });
        let output = output.inspect_err(|_| self.remove_debris())?;
        if durability == Durability::Synced {
            sync(&self.folder().join("objects/pack"))?;
        }
        let tally = self.store.tally();
        if tally.exists() {
            open_lock(&tally)?.write_all(format!("{total}\n").as_bytes()).at(&tally)?;
        }
        let mut ids = ids(&output).into_iter();
        Ok(are_stored.into_iter().map(|is_stored| is_stored.then(|| ids.next()).flatten()).collect())
    }

    /// What git leaves when the disk is full would keep it full.
    fn remove_debris(&self) {
        let is_debris = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("tmp_") || name.starts_with("fast_import_crash")
        };
        let folders = entries(&self.folder().join("objects")).into_iter().chain([self.folder()]);
        folders.flat_map(|folder| entries(&folder)).filter(is_debris).for_each(|path| drop(remove(&path)));
    }

    pub fn put_files(
        &self,
        root: &Path,
        files: &[(&ProjectPath, FileStamp)],
        durability: Durability,
        progress: &Progress,
    ) -> Result<Vec<Option<String>>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let size = |stamp: &FileStamp| if stamp.size > MAX_FILE_BYTES { 0 } else { stamp.size };
        progress.total.fetch_add(files.iter().map(|(_, stamp)| size(stamp)).sum(), Relaxed);
        let read = |(path, stamp): &(&ProjectPath, FileStamp)| {
            if progress.is_cancelled.load(Relaxed) {
                return Err(io::Error::other("it was cancelled"));
            }
            progress.done.fetch_add(size(stamp), Relaxed);
            disk::read(&path.under(root), stamp)
        };
        self.put(files.iter().map(read), durability)
    }

    pub fn reader(&self) -> Result<BlobReader> {
        let mut command = self.command();
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().at(&self.folder())?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe.into()).at(&self.folder())?;
        Ok(BlobReader { child, output: BufReader::new(output) })
    }

    /// Makes on `ours` the edits that lead from `base` to `theirs`. None if they overlap, or for a binary file.
    pub fn merge(&self, [ours, base, theirs]: [&[u8]; 3]) -> Result<Option<Vec<u8>>> {
        let drafts = self.store.part(StorePart::Drafts);
        let folder = tempfile::tempdir_in(&drafts).at(&drafts)?;
        let mut command = self.command();
        command.args(["merge-file", "--quiet", "--stdout"]);
        for (name, bytes) in [("ours", ours), ("base", base), ("theirs", theirs)] {
            let path = folder.path().join(name);
            std::fs::write(&path, bytes).at(&path)?;
            command.arg(path);
        }
        let output = command.output().at(&drafts)?;
        Ok(output.status.success().then_some(output.stdout))
    }
}

pub struct BlobReader {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl BlobReader {
    pub fn get(&mut self, blob: Option<&str>) -> io::Result<Vec<u8>> {
        let missing = || io::Error::other("its stored copy is missing");
        let request = format!("{}\n", blob.ok_or_else(missing)?);
        self.child.stdin.as_mut().ok_or_else(missing)?.write_all(request.as_bytes())?;
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let size: usize = header.split_whitespace().nth(2).and_then(|size| size.parse().ok()).ok_or_else(missing)?;
        let mut bytes = vec![0; size + 1];
        self.output.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes)
    }
}

impl Drop for BlobReader {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
