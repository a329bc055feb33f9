use std::fs::File;

use super::project::{ScratchProject, listed, name};
use crate::changes::blobs::BlobStore;
use crate::changes::rewrite::Rewrite;
use crate::changes::undo::UndoNotes;
use crate::changes::{ChangeOrigin, ChangeSet};

#[test]
fn every_byte_comes_back_and_the_undo_can_be_undone() {
    let project = ScratchProject::repository(
        "seq 5 > edited; printf '\\0\\1' > binary; echo x > script; ln -s edited link; echo f > was-file
         mkdir -p was-folder/deep private; echo d > was-folder/deep/d; echo p > private/p; chmod 700 private; mkdir empty",
    );
    project
        .sh("echo staged >> edited; git add edited; echo unstaged >> edited; echo u > untracked; chmod 600 untracked");
    let before = project.tree();
    let set = project.run(
        "echo agent > edited; printf '\\0\\2' > binary; chmod +x script; ln -sf binary link; rm -r untracked private
         rm was-file; mkdir was-file; touch was-file/inner; rm -r was-folder; ln -s /nowhere was-folder
         mkdir -p new/deep; touch new/deep/n empty/e ./-rf ':(glob)*' 'line\nbreak' \"$(printf 'caf\\351')\"",
    );
    let after = project.tree();
    assert!(project.undo(&set).iter().all(|result| result.starts_with("Written") || result.starts_with("Removed")));
    assert_eq!(project.tree(), before);
    project.undo(&project.last());
    assert_eq!(project.tree(), after);
}

#[test]
fn no_setting_filter_or_hook_of_the_users_has_a_say() {
    let mut project = ScratchProject::repository("printf 'a\\r\\nb\\n$Id: x $\\n' > mixed.txt");
    project.sh(
        "echo '* text=auto eol=lf ident filter=spy diff=spy merge=spy' | tee .gitattributes > ~/attributes
         printf '#!/bin/sh\\ntouch ~/ran\\n' > ~/spy; chmod +x ~/spy; mkdir ~/hooks
         for hook in post-index-change reference-transaction; do cp ~/spy ~/hooks/$hook; done
         for name in filter.spy.clean filter.spy.smudge diff.external core.fsmonitor; do git config --global $name ~/spy; done
         git config --global core.hooksPath ~/hooks; git config --global core.attributesFile ~/attributes
         git config --global core.autocrlf true; git config --global diff.noprefix true; git config --global color.ui always",
    );
    let mut env = project.env.clone();
    env.insert("GIT_INDEX_FILE".to_owned(), project.root.join(".git/index").display().to_string());
    env.insert("GIT_DIR".to_owned(), project.root.join(".git").display().to_string());
    project.git = crate::changes::UserGit::find(&env).unwrap();
    let before = project.tree();
    let set = project.run("echo agent > mixed.txt");
    let patch =
        crate::changes::patch::diffs(&project.store, &project.git, &Vec::from_iter(&set.files)).unwrap().concat();
    assert!(String::from_utf8(patch).unwrap().contains("--- a/mixed.txt\n+++ b/mixed.txt\n@@ -1,3 +1 @@\n-a\r\n"));
    project.undo(&set);
    assert_eq!(project.tree(), before);
    assert!(!project.home.join("ran").exists());
}

#[test]
fn later_edits_are_merged_and_conflicts_are_left_alone() {
    let project = ScratchProject::folder(
        "for f in apart overlap removed deleted same; do seq 9 > $f; done; printf '\\0a' > binary",
    );
    let set = project.run("for f in apart overlap removed same; do seq 2 9 > $f; done; rm deleted; echo a > added; printf '\\0b' > binary");
    project.sh("echo mine >> apart; chmod +x apart; (echo mine; seq 3 9) > overlap; rm removed; echo mine > deleted
         echo mine >> added; seq 9 > same; printf c >> binary");
    let mut expected = project.tree();
    expected.get_mut(std::path::Path::new("apart")).unwrap().1.splice(..0, *b"1\n");
    assert_eq!(
        project.undo(&set),
        [
            "Conflict added",
            "Merged apart",
            "Conflict binary",
            "Conflict deleted",
            "Conflict overlap",
            "Conflict removed",
            "Unchanged same"
        ]
    );
    assert_eq!(project.tree(), expected);
    assert!(project.undo(&set).contains(&"Unchanged apart".to_owned()));
}

#[test]
fn nothing_is_written_through_a_symlink_or_over_a_folder_with_files() {
    let project =
        ScratchProject::repository("mkdir src ~/outside; echo a > src/a; echo f > f; echo '*.log' > .gitignore");
    let set = project.run("rm src/a f; echo n > src/n; mkdir f; touch f/x.log");
    project.sh("mv src/n ~/outside; rmdir src; ln -s ~/outside src");
    assert_eq!(project.undo(&set), ["Conflict f", "Held f/x.log", "Conflict src/a", "Unchanged src/n"]);
    assert_eq!(project.sh("ls ~/outside; ls f"), "n\nx.log\n");
}

#[test]
fn a_file_too_large_to_keep_is_listed_and_left_alone() {
    let project = ScratchProject::folder("");
    File::create(project.root.join("big")).unwrap().set_len(60_000_000).unwrap();
    let set = project.run("echo more >> big; mv big moved; touch small");
    assert_eq!(project.undo(&set), ["Conflict big", "Conflict moved", "Removed small"]);
}

#[test]
fn several_runs_are_undone_newest_first_as_one_undo() {
    let project = ScratchProject::folder("echo 0 > a");
    let sets = [project.run("echo 1 > a; touch b"), project.run("echo 2 > a; rm b")];
    assert_eq!(project.undo_all(&sets), ["Written a", "Removed b"]);
    assert_eq!(project.sh("ls; cat a"), "a\n0\n");
    assert_eq!(listed(&project.last()), ["modified a"]);
    let notes = UndoNotes::of(&project.store, &name("default"));
    assert!(notes.text().contains("\n- a\n- b\n"));
    notes.mark_told();
    assert_eq!(UndoNotes::of(&project.store, &name("default")).text(), "");
}

#[test]
fn an_undo_that_was_cut_short_is_finished_by_the_next_and_undone_with_it() {
    let project = ScratchProject::folder("echo 0 > a; echo 0 > b");
    let set = project.run("echo 1 > a; echo 1 > b");
    let blobs = BlobStore { store: &project.store, git: &project.git };
    let killed = ChangeSet::empty(name("undo-1"), ChangeOrigin::Undo, set.session.clone(), set.root.clone());
    Rewrite::begin(blobs, killed).unwrap().make(&[set.files[0].reversed()], &[].into(), &[].into()).unwrap();
    assert_eq!(project.undo(&project.last()), ["Unchanged a", "Written b"]);
    project.undo(&project.last());
    assert_eq!(project.sh("cat a b"), "1\n1\n");
}

#[test]
fn a_file_keeps_its_other_names_and_its_owner() {
    let project = ScratchProject::folder(
        "echo 0 > a; ln a b; ln a ~/far; echo 0 > theirs; echo 0 > gone; chown 1234:1234 theirs gone || true",
    );
    let survey = "ls -ln --time-style=+ . ~/far; cat a b ~/far theirs";
    let before = project.sh(survey);
    let set = project.run("echo 1 > a; echo 1 > new; mv new theirs; rm gone");
    assert!(project.undo(&set).iter().all(|result| result.starts_with("Written")));
    assert_eq!(project.sh(survey), before);
}

#[test]
fn a_file_that_outgrew_the_limit_is_set_aside_and_a_redo_brings_it_back() {
    let project = ScratchProject::folder("echo small > log");
    assert_eq!(project.undo(&project.run("truncate -s 60000000 log")), ["SetAside log"]);
    assert_eq!(project.sh("ls; cat log"), "log\nsmall\n");
    assert_eq!(project.undo(&project.last()), ["Written log"]);
    assert_eq!(project.root.join("log").metadata().unwrap().len(), 60_000_000);
}

/// A large file takes long enough to empty for looks to fall there.
#[test]
fn a_look_in_the_middle_of_a_write_does_not_give_its_start_to_the_author_before() {
    let project = ScratchProject::repository("echo first > data");
    let (run, mut recording) = project.begin(&project.root);
    project.sh("head -c 20000000 /dev/zero > data; sleep 0.05");
    recording.look(Vec::new(), &[]).unwrap();
    let before = project.tree();
    let call = std::thread::scope(|scope| {
        let command = scope.spawn(|| project.command(&run, &project.root, "sleep 0.05; echo agent > data"));
        while !command.is_finished() {
            recording.look(Vec::new(), &[]).unwrap();
        }
        command.join().unwrap()
    });
    recording.finish(vec![call], &[]).unwrap();
    project.undo(&project.set(&run));
    assert!(project.tree() == before);
}
