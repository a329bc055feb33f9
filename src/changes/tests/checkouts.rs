use super::project::{ScratchProject, listed, name, results};
use crate::changes::checkout::{apply, create, cwd, discard, freeze, work};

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
    let applied = apply(&project.store, &project.git, &done, &name("default")).unwrap();
    assert_eq!(results(&applied.files), ["Merged apart", "Written new/n", "Removed old/o", "Conflict overlap"]);
    assert_eq!(project.sh("ls; wc -l < apart; cat overlap").replace(' ', ""), "apart\nnew\noverlap\n9\nmine\n");
    discard(&project.store, &name("child")).unwrap();
    assert!(!inside.exists() && cwd(&project.store, &name("child")).is_none());
    project.undo(&project.set(&applied.id));
    assert_eq!(project.tree(), before);
}
