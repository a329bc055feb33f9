use std::fs::File;
use std::time::{Duration, SystemTime};

use super::project::{ScratchProject, listed, name, tree_of};
use crate::changes::patch::{LineCounts, counts, diffs};
use crate::changes::store::StorePart;
use crate::changes::sweep::sweep;
use crate::changes::{CallWindow, ChangeStore, ChangesError, UserGit, settle};

#[test]
fn paths_are_from_the_root_and_ignored_files_are_marked() {
    let project = ScratchProject::repository(
        "mkdir src; echo a > src/a; echo b > b; echo '*.log' > .gitignore; echo t > kept.log; git add -f kept.log
         echo '*.tmp' >> .git/info/exclude; git config --global core.excludesFile ~/ignore; echo '*.swp' > ~/ignore",
    );
    let set = project
        .run_in(&project.root.join("src"), "echo A > a; rm ../b; touch new x.log x.tmp x.swp; echo u > ../kept.log");
    let (ignored, others): (Vec<_>, Vec<_>) =
        set.files.iter().map(|file| (file.path.to_string(), file.is_ignored)).partition(|(_, is)| *is);
    assert_eq!(Vec::from_iter(others.into_iter().map(|(path, _)| path)), ["b", "kept.log", "src/a", "src/new"]);
    assert_eq!(ignored.len(), 3);
}

#[test]
fn ignored_folders_large_ignored_files_and_build_output_are_left_out() {
    let project = ScratchProject::repository(
        "printf 'target\\n*.o\\n*.gen\\n*.db\\nsecrets.yml\\n' > .gitignore; mkdir -p target config/deep",
    );
    let set = project.run(
        "touch target/a main.o; for n in $(seq 9); do touch $n.gen; done; head -c 2000000 /dev/zero > big.db; echo s > config/deep/secrets.yml
        mkdir cache; echo '*' > cache/.gitignore; touch cache/c",
    );
    assert_eq!(listed(&set), ["added config/deep/secrets.yml"]);
    assert_eq!(diffs(&project.store, &project.git, &[&set.files[0]]).unwrap(), [b""]);
}

#[test]
fn a_file_that_the_index_spells_otherwise_is_recorded() {
    let project = ScratchProject::repository("mkdir Src; echo a > Src/m.py");
    project.sh("git config core.ignorecase true; mv Src src");
    let set = project.run("echo b > src/m.py");
    assert_eq!((listed(&set), project.undo(&set)), (vec!["modified src/m.py".into()], vec!["Written src/m.py".into()]));
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen_and_a_touch_is_not() {
    let project = ScratchProject::folder("echo 1 > a; echo 1 > b; cp -p a ~/was; sleep 0.05");
    assert_eq!(listed(&project.run("echo 2 > a; touch -r ~/was a; touch b")), ["modified a"]);
}

#[test]
fn a_file_that_becomes_ignored_or_unignored_is_neither_deleted_nor_added() {
    let project = ScratchProject::repository("printf '.env\\nbuild\\nkey\\n' > .gitignore");
    project.sh("echo secret > .env; echo k > key; mkdir build; echo o > build/old; echo n > notes; sleep 0.05");
    let set = project.run("echo notes > .gitignore; echo more >> notes; sed s/s/S/ .env > e; mv e .env; mv key moved");
    assert_eq!(listed(&set), ["modified .env", "modified .gitignore", "deleted key", "added moved", "modified notes"]);
    assert_eq!(project.undo(&set), ["Held .env", "Written .gitignore", "Held key", "Held moved", "Written notes"]);
}

#[test]
fn submodules_and_nested_repositories_are_part_of_the_project() {
    let project = ScratchProject::repository(
        "git init -q ~/lib; (cd ~/lib; echo l > l; echo out > .gitignore; git add .; git commit -qm l)
         git -c protocol.file.allow=always submodule -q add ~/lib lib",
    );
    project.sh("git init -q nested; echo n > nested/n");
    let before = project.tree();
    let set = project.run("echo L > lib/l; rm nested/n; touch nested/m");
    assert_eq!(listed(&set), ["modified lib/l", "added nested/m", "deleted nested/n"]);
    project.undo(&set);
    assert_eq!(project.tree(), before);
    assert_eq!(listed(&project.run("touch lib/out lib/new")), ["added lib/new", "added lib/out"]);
}

#[test]
fn a_folder_that_the_repository_ignores_is_a_project_of_its_own() {
    let project = ScratchProject::repository("echo scratch > .gitignore; mkdir scratch");
    assert_eq!(listed(&project.run_in(&project.root.join("scratch"), "touch a")), ["added a"]);
}

#[test]
fn the_local_root_is_no_part_of_a_project_that_holds_it() {
    let mut project = ScratchProject::folder("echo a > a");
    project.store = ChangeStore::new(&project.root.join("data/ctx"), &name("coder"));
    assert_eq!(listed(&project.run("echo b > a; touch data/ctx/log")), ["modified a"]);
}

#[test]
fn a_large_folder_or_no_git_is_refused() {
    let project = ScratchProject::folder("");
    for index in 0..11 {
        File::create(project.root.join(index.to_string())).unwrap().set_len(50_000_000).unwrap();
    }
    let refused = project.try_begin(&project.root);
    assert!(refused.err().unwrap().to_string().ends_with("holds more than 500 MB"));
    assert!(matches!(UserGit::find(&[("PATH".to_owned(), "/nowhere".to_owned())].into()), Err(ChangesError::NoGit)));
}

#[test]
fn what_changed_after_a_run_lost_its_host_is_held() {
    let project = ScratchProject::folder("echo a > a; echo b > b; echo c > c");
    let (run, mut recording) = project.begin(&project.root);
    let call = project.command(&run, &project.root, "echo A > a; echo B > b; sleep 0.03");
    recording.look(vec![CallWindow { end: None, ..call }], &[]).unwrap();
    assert_eq!(settle(&project.store, &project.git).unwrap().len(), 1);
    drop(recording);
    project.sh("sleep 0.03; echo mine >> a; rm c");
    while !settle(&project.store, &project.git).unwrap().is_empty() {}
    let set = project.set(&run);
    assert_eq!(project.undo(&set), ["Held a", "Written b", "Held c"]);
    assert!(
        String::from_utf8(diffs(&project.store, &project.git, &[&set.files[0]]).unwrap().concat())
            .unwrap()
            .contains("\n-a\n")
    );
}

#[test]
fn git_applies_the_diff_and_agrees_with_the_counts() {
    let project = ScratchProject::repository(
        "seq 9 > text; printf 'a\\0b' > binary; echo x > mode; echo x > to-link; printf 'caf\\351\\r\\nend' > latin; echo g > gone",
    );
    project.sh("cp -a . ~/copy");
    let set = project.run(
        "seq 3 12 > text; printf 'c\\0d' > binary; chmod +x mode; rm to-link gone; ln -s text to-link; touch empty
         printf 'caf\\350\\r\\nend' > latin; echo 'diff --git a/x b/x' > 'odd \"name\"\n\u{e9}'; chmod 600 text",
    );
    let patches = diffs(&project.store, &project.git, &Vec::from_iter(&set.files)).unwrap();
    assert!(patches.iter().all(|patch| patch.starts_with(b"diff --git ")));
    std::fs::write(project.home.join("patch"), patches.concat()).unwrap();
    project.sh("cd ~/copy; git apply ../patch; chmod 600 text; rm -rf .git ../project/.git");
    assert_eq!(tree_of(&project.home.join("copy")), project.tree());

    let counted = counts(&project.store, &project.git, &set.files.iter().collect::<Vec<_>>()).unwrap();
    let of = |path: &str| counted[set.files.iter().position(|file| file.path.text() == path).unwrap()];
    let lines = |added, removed| Some(LineCounts { added, removed });
    assert_eq!(
        ["text", "binary", "mode", "gone", "empty"].map(of),
        [lines(3, 2), None, lines(0, 0), lines(0, 1), lines(0, 0)]
    );

    for script in ["touch only-added", "rm only-added"] {
        let set = project.run(script);
        assert_eq!(counts(&project.store, &project.git, &[&set.files[0]]).unwrap(), [lines(0, 0)]);
    }
}

#[test]
fn a_sweep_drops_what_is_too_old_or_too_much_and_keeps_the_rest_whole() {
    let project = ScratchProject::folder("echo first-version > a");
    project.run("echo second > a");
    let last = project.run("echo third > a");
    let stored =
        || project.sh_in(&project.store.part(StorePart::Git), "git --bare cat-file --batch-all-objects --batch");
    let sweep_at = |time, bytes| {
        // Another test's new process can hold the lock for an instant.
        let _ = std::fs::remove_file(project.store.tally());
        while !project.store.tally().exists() {
            sweep(&project.store, &project.git, time, bytes).unwrap();
        }
    };
    assert!(stored().contains("first-version"));
    sweep_at(SystemTime::now(), 20);
    assert_eq!(project.store.sets().len(), 1);
    assert!(!stored().contains("first-version"));
    assert_eq!(project.undo(&last), ["Written a"]);
    assert_eq!(project.sh("cat a"), "second\n");

    sweep_at(SystemTime::now() + Duration::from_secs(15 * 24 * 3600), 1000);
    assert_eq!((project.store.sets().len(), stored()), (0, String::new()));
    assert_eq!(listed(&project.run("echo again > a")), ["modified a"]);
}

#[test]
fn the_store_is_private() {
    let project = ScratchProject::folder("for n in $(seq 120); do echo $n > $n; done");
    project.run("echo new > 1");
    let open: Vec<_> =
        tree_of(&project.home.join(".local")).into_iter().filter(|(_, (mode, _))| mode & 0o077 != 0).collect();
    assert_eq!(open.iter().map(|(path, _)| path).collect::<Vec<_>>(), Vec::<&std::path::PathBuf>::new());
}
