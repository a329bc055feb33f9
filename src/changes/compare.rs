//! What changed between two snapshots of one folder.

use std::collections::HashSet;
use std::time::Duration;

use super::change_set::{ChangeSet, FileChange, FolderModes};
use super::path::ProjectPath;
use super::snapshot::{SeenFile, Snapshot};

/// A file's birth time can lag the clock by this much.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// Fills in the files and folders of `set`.
pub fn compare(before: &Snapshot, after: &Snapshot, mut set: ChangeSet) -> ChangeSet {
    let (mut earlier, mut added) = (before.files.iter().peekable(), Vec::new());
    let change = |path: &ProjectPath, before: Option<&SeenFile>, after: Option<&SeenFile>| FileChange {
        path: path.clone(),
        before: before.map(SeenFile::version),
        after: after.map(SeenFile::version),
    };
    for (path, now) in &after.files {
        while let Some((gone, was)) = earlier.next_if(|(other, _)| *other < path) {
            set.files.push(change(gone, Some(was), None));
        }
        match earlier.next_if(|(other, _)| *other == path) {
            Some((_, was)) if differs(was, now) => set.files.push(change(path, Some(was), Some(now))),
            Some(_) => {}
            None => added.push((path, now)),
        }
    }
    set.files.extend(earlier.map(|(gone, was)| change(gone, Some(was), None)));
    if !added.is_empty() {
        let inodes: HashSet<u64> = before.files.values().map(|file| file.stamp.inode).collect();
        added.retain(|(path, file)| !was_there_unseen(before, path, inodes.contains(&file.stamp.inode)));
        set.files.extend(added.into_iter().map(|(path, now)| change(path, None, Some(now))));
        set.files.sort_by(|a, b| a.path.cmp(&b.path));
    }
    set.made_folders = folders_only_in(after, before);
    set.removed_folders = folders_only_in(before, after);
    set
}

fn differs(was: &SeenFile, now: &SeenFile) -> bool {
    match (&was.blob, &now.blob) {
        (Some(old), Some(new)) => {
            old != new || (was.stamp.kind, was.stamp.permissions) != (now.stamp.kind, now.stamp.permissions)
        }
        _ => was.stamp != now.stamp,
    }
}

/// A file that was ignored, and has since been unignored or moved into sight, is not new. Undo would delete it.
fn was_there_unseen(before: &Snapshot, path: &ProjectPath, is_renamed: bool) -> bool {
    if before.left_out.contains(path) {
        return true;
    }
    let Ok(found) = path.under(&before.root).symlink_metadata() else { return false };
    let is_in_unseen_folder = path.folders().any(|folder| before.left_out.contains(folder));
    let born = found.created().or_else(|unknown| if is_in_unseen_folder { found.modified() } else { Err(unknown) });
    !is_renamed && born.is_ok_and(|born| born + CLOCK_TICK < before.taken)
}

fn folders_only_in(one: &Snapshot, other: &Snapshot) -> FolderModes {
    let is_in_other = |folder: &ProjectPath| other.folders.contains_key(folder) || other.left_out.contains(folder);
    one.folders
        .iter()
        .filter(|(folder, _)| !is_in_other(folder))
        .map(|(folder, mode)| (folder.clone(), *mode))
        .collect()
}
