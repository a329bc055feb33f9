//! The bytes of files, in the store's git folder.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::disk::{self, FileStamp};
use super::error::{AtPath, Result};
use super::git::{RunGit, UserGit, ids};
use super::path::ProjectPath;
use super::store::{ChangeStore, StorePart, open_lock};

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
    ) -> Result<Vec<Option<String>>> {
        let (mut are_stored, mut total) = (Vec::new(), 0);
        let output = self.command().task("fast-import --quiet --depth=0").feed(|input| {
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
        })?;
        let tally = self.store.tally();
        if tally.exists() {
            open_lock(&tally)?.write_all(format!("{total}\n").as_bytes()).at(&tally)?;
        }
        let mut ids = ids(&output).into_iter();
        Ok(are_stored.into_iter().map(|is_stored| is_stored.then(|| ids.next()).flatten()).collect())
    }

    pub fn put_files(&self, root: &Path, files: &[(&ProjectPath, FileStamp)]) -> Result<Vec<Option<String>>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        self.put(files.iter().map(|(path, stamp)| disk::read(&path.under(root), stamp)))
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
