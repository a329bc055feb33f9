//! What the hook's work-arounds assume of Nushell. When one of these fails, its work-around can change or go.

use crate::support::Sandbox;

#[test]
fn keys_sent_with_enter_wait_inside_nushell() {
    let user = Sandbox::new();
    let terminal = user.shell();
    let unseen_by_programs = "sh -c 'stty -icanon min 0; head -c 1; stty icanon' | complete | get stdout | is-empty";
    let listen = "(input listen --types [key] --timeout 1ms).code";
    terminal.enter(&format!("def look [] {{ print $'unseen (^{unseen_by_programs}), heard ({listen})' }}"));
    terminal.wait_for_prompt();
    terminal.press("look\rq");
    terminal.wait_for("unseen true, heard q");
}
