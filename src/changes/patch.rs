//! Change sets as counts of lines, and as diffs that `git apply` takes.

use super::blobs::BlobStore;
use super::change_set::{AtPath, FileChange, FileVersion, Result, rounds};
use super::git::{RunGit, UserGit, ids};
use super::store::{ChangeStore, StorePart};
use crate::abi::ChangedFile;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineCounts {
    pub added: u64,
    pub removed: u64,
}

/// For each file, in order. None for one that is binary, or was not kept.
pub fn counts(store: &ChangeStore, git: &UserGit, files: &[&FileChange]) -> Result<Vec<Option<LineCounts>>> {
    let blobs = BlobStore { store, git };
    let _held = store.hold()?;
    // Two trees that name each file by its position let one diff count the files of any number of runs.
    let mut listing = String::new();
    for side in [before, after] {
        for (position, file) in files.iter().enumerate().filter(|(_, file)| file.is_kept()) {
            listing.extend(side(file).map(|(_, blob)| format!("100644 blob {blob}\t{position}\n")));
        }
        listing.push('\n');
    }
    let trees = ids(&blobs.command().task("mktree --batch").feed(|input| input.write_all(listing.as_bytes()))?);
    let mut command = blobs.command();
    let output =
        trees.iter().fold(command.task("diff-tree --numstat --no-renames"), |task, tree| task.arg(tree)).read()?;
    let mut counts: Vec<_> = files.iter().map(|file| file.is_kept().then(LineCounts::default)).collect();
    for line in String::from_utf8_lossy(&output).lines() {
        let numbers: Vec<Option<u64>> = line.split('\t').map(|field| field.parse().ok()).collect();
        if let [added, removed, Some(position)] = numbers[..]
            && let Some(slot) = counts.get_mut(position as usize)
        {
            *slot = added.zip(removed).map(|(added, removed)| LineCounts { added, removed });
        }
    }
    Ok(counts)
}

/// Each file with its counts, in order.
pub fn summaries(store: &ChangeStore, git: &UserGit, files: &[&FileChange]) -> Result<Vec<ChangedFile>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let summary = |(file, counts): (&FileChange, Option<LineCounts>)| ChangedFile {
        path: file.path.to_string(),
        status: file.status().to_owned(),
        added: counts.map(|counts| counts.added),
        removed: counts.map(|counts| counts.removed),
        by: Some(file.by.as_str().to_owned()),
    };
    Ok(files.iter().copied().zip(counts(store, git, files)?).map(summary).collect())
}

/// For each file of one change set, in order. It is empty for an ignored file, which may hold secrets, and for a
/// change that git has no way to write.
pub fn diffs(store: &ChangeStore, git: &UserGit, files: &[&FileChange]) -> Result<Vec<Vec<u8>>> {
    let (blobs, mut diffs) = (BlobStore { store, git }, vec![Vec::new(); files.len()]);
    let _held = store.hold()?;
    let is_shown = |file: &FileChange| file.is_kept() && !file.is_ignored && before(file) != after(file);
    for mut round in rounds(files.iter().copied()) {
        round.retain(|position| is_shown(files[*position]));
        let shown: Vec<&FileChange> = round.iter().map(|position| files[*position]).collect();
        let (old, new) = (tree(blobs, &shown, before)?, tree(blobs, &shown, after)?);
        let patch = blobs.command().task("diff-tree -r --patch --binary --no-renames").arg(old).arg(new).read()?;
        // Git gives the files in the order of their paths, which is theirs here.
        round.into_iter().zip(sections(&patch)).for_each(|(position, section)| diffs[position] = section);
    }
    Ok(diffs)
}

/// A file's mode and blob as git has them, on one side of a change.
type ChangeSide = fn(&FileChange) -> Option<(&'static str, &str)>;

fn before(file: &FileChange) -> Option<(&'static str, &str)> {
    in_git(file.before.as_ref()?)
}

fn after(file: &FileChange) -> Option<(&'static str, &str)> {
    in_git(file.after.as_ref()?)
}

fn in_git(version: &FileVersion) -> Option<(&'static str, &str)> {
    let mode = match (version.is_link, version.permissions & 0o100) {
        (true, _) => "120000",
        (false, 0) => "100644",
        (false, _) => "100755",
    };
    Some((mode, version.blob.as_deref()?))
}

fn tree(blobs: BlobStore, files: &[&FileChange], side: ChangeSide) -> Result<String> {
    let drafts = blobs.store.part(StorePart::Drafts);
    let folder = tempfile::tempdir_in(&drafts).at(&drafts)?;
    let git = || {
        let mut command = blobs.command();
        command.env("GIT_INDEX_FILE", folder.path().join("index"));
        command
    };
    git().task("update-index -z --index-info").feed(|input| {
        files.iter().filter_map(|file| Some((file.path.bytes(), side(file)?))).try_for_each(|(path, (mode, blob))| {
            input.write_all(&[format!("{mode} {blob}\t").as_bytes(), path, b"\0"].concat())
        })
    })?;
    Ok(ids(&git().task("write-tree").read()?).concat())
}

/// Splits a patch by file. A file that became a symlink has two parts under the same heading.
fn sections(patch: &[u8]) -> Vec<Vec<u8>> {
    let (mut sections, mut heading): (Vec<Vec<u8>>, &[u8]) = (Vec::new(), b"");
    for line in patch.split_inclusive(|byte| *byte == b'\n') {
        if line.starts_with(b"diff --git ") && line != heading {
            heading = line;
            sections.push(Vec::new());
        }
        if let Some(section) = sections.last_mut() {
            section.extend(line);
        }
    }
    sections
}
