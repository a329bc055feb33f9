//! Runs the examples in the client's help. Those of the host and the hook are run with their tests.

use crate::support::Sandbox;

const COMMANDS: &str = "[list status sessions messages history events latest pack tools children runs calls send chat resume cancel doctor]";

#[test]
fn every_command_has_an_example() {
    let bare = "scope commands | where name =~ '^agent( |$)' and ($it.examples | is-empty) | get name";
    assert_eq!(Sandbox::new().json(bare), serde_json::json!([]));
}

#[test]
fn the_examples_run() {
    let sandbox = Sandbox::with_tree();
    let _server = sandbox.serve("coder", |peer| peer.answer(r#"[{"theme": "tests", "commits": 1}]"#));
    sandbox.write("work/notes.txt", "a");
    sandbox
        .nu("git init -q; git add .; git -c user.name=test -c user.email=test@example.org commit -qm first")
        .success();
    let code = format!(
        "let names = {COMMANDS} | each {{ 'agent ' + $in }} | append agent
        scope commands | where name in $names | get examples | flatten | get example | uniq"
    );
    let examples = sandbox.json(&code);
    let examples: Vec<&str> = examples.as_array().unwrap().iter().map(|example| example.as_str().unwrap()).collect();
    assert!(examples.len() > 30);
    // A bare chat needs a terminal, and has its own test.
    for example in examples.into_iter().filter(|example| *example != "agent chat coder") {
        sandbox.json(example);
    }
}
