//! Words to a line, and the check that every such line must pass.

use serde_json::{Value, json};

use crate::host::rig::{Model, Rig, assert_mentions};
use crate::support::{Sandbox, data};

/// It answers with the line that follows `say: ` in the request, however often it is asked.
fn parrot() -> Model {
    Model::start(|exchange| {
        let prompt = exchange.request.prompt();
        let (_, request) = prompt.rsplit_once("say: ").unwrap_or(("", "ls | first 5"));
        exchange.say(&format!("It does that.\n```nu\n{}\n```", request.split("\n\nYour last answer").next().unwrap()));
    })
}

#[test]
fn the_model_is_told_of_this_shell_and_of_columns_but_never_of_a_row() {
    let rig = Rig::chat(&parrot());
    let code = "# Ship to staging\n@example Quickly { deploy --fast }\ndef deploy [--fast] {}; [[planet mass]; [secretville 3]] | agent ask deploy the heaviest --dry-run";
    let prompt = json!(rig.nu(code).success());
    assert_mentions(
        prompt.as_str().unwrap(),
        &[
            rig.json("(version).version").as_str().unwrap(),
            "deploy --fast Ship to staging > deploy --fast",
            "sort-by",
            "planet: string, mass: int",
        ],
    );
    assert!(!prompt.as_str().unwrap().contains("secretville"));
}

#[test]
fn a_line_that_fails_goes_back_twice_and_then_is_an_error() {
    let model = parrot();
    let rig = Rig::chat(&model);
    assert_mentions(&rig.error("[[a]; [1]] | agent ask 'say: sort-by b'"), &["sort-by b", "no column `b`"]);
    assert_eq!(model.prompts().len(), 3);
    assert_mentions(&model.prompts()[1], &["It was refused", "There are: a"]);
    assert_eq!(rig.json("[[a]; [1]] | agent ask 'say: sort-by a'"), "sort-by a");
}

#[test]
fn the_line_goes_on_the_command_line_and_is_never_run() {
    let rig = Rig::chat(&parrot());
    let kept = rig.write("work/kept", "");
    let terminal = rig.shell();
    terminal.enter("agent ask say: rm kept");
    assert_mentions(&terminal.wait_for("nu> rm kept"), &["It does that.", "deletes"]);
    terminal.press("\x15");
    terminal.enter("1; ls | agent ask say: sort-by size");
    terminal.wait("the whole pipeline", |screen| screen.ends_with("nu> ls | sort-by size"));
    terminal.press("\x15five files\x1be");
    terminal.wait("the new line", |screen| screen.ends_with("nu> ls | first 5"));
    terminal.press("\x15say: frobnicate\x1be");
    terminal.wait("the old line", |screen| {
        screen.contains("no program on PATH") && screen.ends_with("nu> say: frobnicate")
    });
    assert!(kept.exists());
}

#[test]
fn the_key_leaves_the_words_and_the_explanation_on_the_screen() {
    let rig = Rig::chat(&parrot());
    let terminal = rig.shell();
    terminal.press("say: ls\x1be");
    terminal.wait("the line", |screen| screen.ends_with("nu> say: ls\nIt does that.\nnu> ls"));
    // The cursor is in the first of several rows.
    terminal.press(&format!("\x15{}say: rm kept\x01\x1be", "please ".repeat(50)));
    let screen = terminal.wait("the line", |screen| screen.ends_with("nu> rm kept"));
    assert_mentions(&screen, &["say: rm kept", "It does that. Careful"]);
}

#[test]
fn keys_typed_before_the_line_could_be_seen_never_run_it() {
    let rig = Rig::chat(&parrot());
    let kept = rig.write("work/kept", "");
    let terminal = rig.shell();
    terminal.press("agent ask say: rm kept\r\r");
    terminal.wait("the line", |screen| screen.ends_with("nu> rm kept"));
    terminal.press("\x15say: rm ./kept\x1be\r");
    terminal.wait("the line", |screen| screen.ends_with("nu> rm ./kept"));
    terminal.press("\x15agent ask say: rm kept\r 'a' + 'b'\r");
    assert_mentions(&terminal.wait_for("\nab"), &["only shown: rm kept"]);
    assert!(kept.exists());
}

/// The lines that the check stops, and how many it was given.
fn stopped(sandbox: &Sandbox, lines: &str) -> (Vec<Value>, usize) {
    let rows = sandbox.json(&format!("{lines} | agent-internal check")).as_array().unwrap().clone();
    (rows.iter().filter(|row| row["problems"] != json!([])).cloned().collect(), rows.len())
}

#[test]
fn the_check_stops_wrong_and_stale_lines() {
    let (stopped, count) = stopped(&Sandbox::new(), &format!("open '{}' | lines", data("wrong-lines.txt").display()));
    assert!(stopped.len() * 100 >= count * 90, "{} of {count}", stopped.len());
    assert_mentions(&json!(stopped).to_string(), &["`filter` is deprecated", "`get --ignore-errors` is deprecated"]);
}

#[test]
fn the_check_passes_nushells_own_examples() {
    // Some name a file that is not there, and so don't parse.
    let current = "scope commands | where type in [built-in keyword] and ('Command' not-in $it.deprecation_info.type) and category != removed";
    let examples = format!("{current} | get examples | flatten | get example | uniq");
    let (sandbox, mut all_stopped, mut count) = (Sandbox::new(), Vec::new(), 0);
    // All at once, they would take so long on a busy machine that the shell would count as hung.
    for part in 0..6 {
        let (stopped, checked) =
            stopped(&sandbox, &format!("{examples} | skip {part} | every 6 | where {{ nu-check }}"));
        all_stopped.extend(stopped);
        count += checked;
    }
    assert!(count > 1000 && all_stopped.len() * 100 <= count, "{} of {count}: {all_stopped:#?}", all_stopped.len());
}

#[test]
fn the_columns_that_the_check_knows_are_this_nushells() {
    let sandbox = Sandbox::new();
    sandbox.write("work/file", "");
    let lines = "[[ls {ls}] ['ls -l' {ls -l}] [ps {ps}] ['ps -l' {ps -l}] [du {du}]] | each {|it| $'($it.0) | select (do $it.1 | columns | str join \" \")' }";
    assert_eq!(stopped(&sandbox, lines), (Vec::new(), 5));
}
