//! An edit as a unified diff. Agents often send only a fragment, which the file itself gives a place.

use std::path::Path;
use std::time::Duration;

use super::protocol::updates::CallContent;
use crate::host::store::files;

#[derive(Clone, Copy)]
pub struct EditPlace<'a> {
    pub cwd: &'a Path,
    /// The file has the new text by now.
    pub is_applied: bool,
    pub replaces_all: bool,
}

pub fn unified_diff(edit: &CallContent, place: EditPlace) -> String {
    let (path, new) = (edit.path.as_str(), edit.new_text.as_str());
    let file = files::read(&place.cwd.join(path)).ok();
    let (Some(old), Some(file)) = (edit.old_text.as_deref(), &file) else {
        // A write that replaces a file is sent as if it made one.
        return between(edit.old_text.as_deref().or(file.as_deref().filter(|_| !place.is_applied)), new, path);
    };
    let (present, absent) = if place.is_applied { (new, old) } else { (old, new) };
    let is_found = file == present
        || !present.is_empty()
            && match file.matches(present).count() {
                0 => false,
                1 => true,
                _ => place.replaces_all && !place.is_applied,
            };
    if !is_found {
        let unnumbered = |line| if str::starts_with(line, "@@ ") { "@@\n" } else { line };
        return between(Some(old), new, path).split_inclusive('\n').map(unnumbered).collect();
    }
    let other = file.replace(present, absent);
    if place.is_applied { between(Some(&other), file, path) } else { between(Some(file), &other, path) }
}

fn between(old: Option<&str>, new: &str, path: &str) -> String {
    // Past the deadline the diff is longer than it need be, but still right.
    similar::TextDiff::configure()
        .timeout(Duration::from_millis(200))
        .diff_lines(old.unwrap_or_default(), new)
        .unified_diff()
        .header(if old.is_some() { path } else { "/dev/null" }, path)
        .to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn diff(file: Option<&str>, old: Option<&str>, new: &str, is_applied: bool) -> String {
        let folder = tempfile::tempdir().unwrap();
        file.iter().for_each(|text| std::fs::write(folder.path().join("a"), text).unwrap());
        let edit = serde_json::from_value(json!({"path": "a", "oldText": old, "newText": new})).unwrap();
        unified_diff(&edit, EditPlace { cwd: folder.path(), is_applied, replaces_all: false })
    }

    #[test]
    fn a_fragment_gets_its_real_line_numbers() {
        let file: String = (1..=60).map(|number| format!("line {number}.\n")).collect();
        let before = diff(Some(&file), Some("line 40."), "forty", false);
        assert!(before.contains("@@ -37,7 +37,7 @@"), "{before}");
        assert_eq!(diff(Some(&file.replace("line 40.", "forty")), Some("line 40."), "forty", true), before);
    }

    #[test]
    fn a_fragment_with_no_sure_place_gets_no_numbers() {
        assert_eq!(diff(Some("x\nx\n"), Some("x\n"), "y\n", false), "--- a\n+++ a\n@@\n-x\n+y\n");
    }

    #[test]
    fn a_write_shows_what_it_replaces() {
        assert_eq!(diff(None, None, "x\n", false), "--- /dev/null\n+++ a\n@@ -0,0 +1 @@\n+x\n");
        assert_eq!(diff(Some("w\n"), None, "x\n", false), "--- a\n+++ a\n@@ -1 +1 @@\n-w\n+x\n");
    }
}
