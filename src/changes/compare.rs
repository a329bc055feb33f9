//! What changed between two snapshots of one folder.

use std::collections::HashMap;
use std::time::Duration;

use super::change_set::{ChangeSet, FolderModes};
use super::path::ProjectPath;
use super::snapshot::{SeenFile, Snapshot};

/// A file's birth time can lag the clock by this much.
const CLOCK_TICK: Duration = Duration::from_millis(20);

pub struct Difference {
    pub path: ProjectPath,
    pub before: Option<SeenFile>,
    pub after: Option<SeenFile>,
}

/// In the order of their paths. `first` is the snapshot that the comparing began with, which may be `before`.
pub fn differences(first: &Snapshot, before: &Snapshot, after: &Snapshot) -> Vec<Difference> {
    let (mut earlier, mut found, mut added) = (before.files.iter().peekable(), Vec::new(), Vec::new());
    let difference = |path: &ProjectPath, before: Option<&SeenFile>, after: Option<&SeenFile>| Difference {
        path: path.clone(),
        before: before.cloned(),
        after: after.cloned(),
    };
    for (path, now) in &after.files {
        while let Some((gone, was)) = earlier.next_if(|(other, _)| *other < path) {
            found.push(difference(gone, Some(was), None));
        }
        match earlier.next_if(|(other, _)| *other == path) {
            Some((_, was)) if was.differs_from(now) => found.push(difference(path, Some(was), Some(now))),
            Some(_) => {}
            None => added.push((path, now)),
        }
    }
    found.extend(earlier.map(|(gone, was)| difference(gone, Some(was), None)));
    if added.is_empty() {
        return found;
    }
    let by_inode: HashMap<u64, &SeenFile> =
        first.files.values().chain(before.files.values()).map(|file| (file.stamp.inode, file)).collect();
    for (path, now) in added {
        let renamed = by_inode.get(&now.stamp.inode);
        if first.files.contains_key(path) || !was_there_unseen(first, path, renamed.is_some()) {
            // An ignored file is as secret under its new name. An inode alone may have been used again.
            let is_ignored = now.is_ignored || renamed.is_some_and(|was| was.is_ignored && was.blob == now.blob);
            found.push(difference(path, None, Some(&SeenFile { is_ignored, ..now.clone() })));
        }
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found
}

/// A file that was ignored, and has since been unignored or moved into sight, is not new. Undo would delete it.
pub fn was_there_unseen(before: &Snapshot, path: &ProjectPath, is_renamed: bool) -> bool {
    if before.left_out.contains(path) {
        return true;
    }
    let Ok(found) = path.under(&before.root).symlink_metadata() else { return false };
    let is_in_unseen_folder = path.folders().any(|folder| before.left_out.contains(folder));
    let born = found.created().or_else(|unknown| if is_in_unseen_folder { found.modified() } else { Err(unknown) });
    !is_renamed && born.is_ok_and(|born| born + CLOCK_TICK < before.taken)
}

pub fn note_folders(before: &Snapshot, after: &Snapshot, set: &mut ChangeSet) {
    set.made_folders = folders_only_in(after, before);
    set.removed_folders = folders_only_in(before, after);
}

fn folders_only_in(one: &Snapshot, other: &Snapshot) -> FolderModes {
    let is_in_other = |folder: &ProjectPath| other.folders.contains_key(folder) || other.left_out.contains(folder);
    one.folders
        .iter()
        .filter(|(folder, _)| !is_in_other(folder))
        .map(|(folder, mode)| (folder.clone(), *mode))
        .collect()
}
