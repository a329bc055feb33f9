use super::project::{ScratchProject, listed, name, results};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use crate::changes::checkout::{apply, create, cwd, discard, freeze, remove_old, work};
use crate::changes::{ChangeOrigin, ChangeSet, Recorded};

fn checkout(project: &ScratchProject, child: &str) -> PathBuf {
    freeze(&project.store, &project.env, &project.root, &name(child)).unwrap();
    create(&project.store, &project.env, &name(child), &name(child)).unwrap()
}

#[test]
fn a_checkout_is_the_project_as_it_was_with_the_ignored_files_that_it_names() {
    let project = ScratchProject::repository(
        "mkdir src; echo a > src/a; echo g > gone; printf '.env\\nbuild\\n' > .gitignore; echo .env > .worktreeinclude",
    );
    project.sh("echo mine >> src/a; rm gone; echo u > untracked; echo s > .env; mkdir build; touch build/o");
    freeze(&project.store, &project.env, &project.root.join("src"), &name("batch")).unwrap();
    project.sh("echo later > untracked");
    let before = project.tree();
    let inside = create(&project.store, &project.env, &name("batch"), &name("child")).unwrap();
    assert_eq!(cwd(&project.store, &name("child")), Some(inside.clone()));
    assert_eq!(project.sh_in(&inside, "cat a ../.env ../untracked; ls .."), "a\nmine\ns\nu\nsrc\nuntracked\n");
    assert_eq!(project.sh_in(&inside, "git status --porcelain; git remote"), " D gone\n M src/a\n?? untracked\n");
    project.sh_in(&inside, "git commit -qam child; git checkout -qb other; echo x > a; git stash -q");
    assert_eq!(project.tree(), before);
}

#[test]
fn a_childs_work_is_merged_by_undos_rules_and_can_be_undone() {
    let project = ScratchProject::folder("seq 9 > apart; seq 9 > overlap; mkdir old; touch old/o");
    freeze(&project.store, &project.env, &project.root, &name("batch")).unwrap();
    let inside = create(&project.store, &project.env, &name("batch"), &name("child")).unwrap();
    project.sh_in(&inside, "seq 2 9 > apart; seq 2 9 > overlap; rm -r old; mkdir new; touch new/n");
    project.sh("seq 10 > apart; echo mine > overlap");
    let before = project.tree();
    let done = work(&project.store, &project.git, &name("child")).unwrap().unwrap();
    assert_eq!(listed(&done), ["modified apart", "added new/n", "deleted old/o", "modified overlap"]);
    let applied = apply(
        &project.git,
        &Recorded::new(project.store.clone(), done).whole(),
        ChangeSet::empty(name("apply-1"), ChangeOrigin::Apply, name("default"), project.root.clone()),
    )
    .unwrap();
    assert_eq!(results(&applied.files), ["Merged apart", "Written new/n", "Removed old/o", "Conflict overlap"]);
    assert_eq!(project.sh("ls; wc -l < apart; cat overlap").replace(' ', ""), "apart\nnew\noverlap\n9\nmine\n");
    discard(&project.store, &name("child")).unwrap();
    assert!(!inside.exists() && cwd(&project.store, &name("child")).is_none());
    project.undo(&project.set(&applied.id));
    assert_eq!(project.tree(), before);
}

#[test]
fn git_has_the_users_identity_branches_remotes_filters_and_index() {
    let project = ScratchProject::repository(
        "git checkout -qb main; git config filter.hide.clean 'tr a-z A-Z'; git config filter.hide.smudge 'tr A-Z a-z'
        echo 'secret filter=hide' > .gitattributes; echo plain > secret",
    );
    project.sh(
        "printf '[user]\\nname = Work\\nemail = \"w\\\\\"@example.org\"\\n' > ~/work; git config --global includeIf.gitdir:~/project/.path ~/work
        git clone -q --bare . ../up.git; git remote add origin ../up.git; git fetch -q origin; git remote set-head origin main
        git commit -q --allow-empty -m ahead; git switch -qc topic; echo t > t; git add t; git commit -qm t; echo s > staged; git add staged
        mkdir -p .git/hooks; printf '#!/bin/sh\\necho hook' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
    );
    let (inside, before) = (checkout(&project, "child"), project.tree());
    let survey = "git status --porcelain; git branch -a -v; git diff --stat main; git config user.email; git ls-remote origin; git hook run pre-commit 2>&1";
    let theirs = project.sh_in(&inside, survey);
    assert_eq!(project.tree(), before);
    assert_eq!(theirs, project.sh(survey));
    let before = project.tree();
    project.sh_in(
        &inside,
        "git commit -qm child; git branch -f main; git config user.name Other; git gc -q; git fetch -q",
    );
    assert_eq!(project.tree(), before);
}

#[test]
fn sparse_checkouts_partial_clones_and_submodules_work() {
    let project = ScratchProject::folder(
        "git init -q ~/lib; (cd ~/lib; echo l > l; git add .; git commit -qm l); git config --global protocol.file.allow always
        git init -q ~/up; (cd ~/up; mkdir in out; echo 1 > in/a; echo o > out/o; git submodule -q add ~/lib lib; git submodule -q add ~/lib unused
        git add .; git commit -qm 1; echo 2 > in/a; git commit -qam 2; git config uploadpack.allowFilter true)
        git clone -q --filter=blob:none --sparse file://$HOME/up .; git sparse-checkout set in; git submodule -q update --init lib",
    );
    let (inside, before) = (checkout(&project, "child"), project.tree());
    let survey = "git status --porcelain; git log -p -- in; git sparse-checkout list; git -C lib log --oneline; git submodule status; ls";
    let theirs = project.sh_in(&inside, survey);
    project.sh_in(&inside, "cd lib; echo m > l; git commit -qam m");
    assert_eq!(project.tree(), before);
    assert_eq!(theirs, project.sh(survey));
}

#[test]
fn a_link_into_the_project_leads_into_the_checkout() {
    let project = ScratchProject::repository(
        "mkdir data; echo mine > data/a; ln -s $PWD/data absolute; ln -s data relative; ln -s /usr far",
    );
    let inside = checkout(&project, "child");
    assert_eq!(
        project.sh_in(&inside, "git status --porcelain; echo theirs > absolute/a; readlink relative far"),
        "data\n/usr\n"
    );
    assert_eq!(project.sh("cat data/a"), "mine\n");
    assert_eq!(listed(&work(&project.store, &project.git, &name("child")).unwrap().unwrap()), ["modified data/a"]);
}

#[test]
fn only_a_checkout_with_nothing_to_lose_ages_out() {
    let project = ScratchProject::repository(
        "echo a > a; printf '.env\\nout\\n' > .gitignore; echo .env > .worktreeinclude; echo 1 > .env",
    );
    let children = [
        ("untouched", "true", false),
        ("output", "mkdir out; echo o > out/o", false),
        ("changed", "echo b > a", true),
        ("included", "echo 2 > .env", true),
        ("committed", "git switch -qc side; echo b > a; git commit -qam side; git switch -q -", true),
        ("stashed", "echo b > a; git stash -q", true),
    ];
    let places = children.map(|(child, script, _)| {
        let inside = checkout(&project, child);
        project.sh_in(&inside, script);
        inside
    });
    let after = |days: u64| {
        remove_old(&project.store, &project.git, SystemTime::now() + Duration::from_secs(days * 24 * 3600)).unwrap();
        places.clone().map(|place| place.exists())
    };
    assert_eq!(after(13), [true; 6]);
    assert_eq!(after(60), children.map(|(.., stays)| stays));
}
