//! A shell in a pid namespace of its own, where the leaders of its parent's session and group have no id.

use crate::namespace::unshare;
use crate::support::{Outcome, PLUGIN, Sandbox, Terminal};

#[test]
fn a_relayed_shell_in_a_container_shows_a_card_and_ends_with_its_own_code() {
    let sandbox = Sandbox::new();
    let Some(mut command) = unshare(&sandbox, &["--pid", "--kill-child", "--mount-proc"]) else { return };
    sandbox.write("home/.config/nushell/config.nu", Terminal::PLAIN_PROMPT);
    Outcome::of(sandbox.command(PLUGIN).arg("setup")).success();
    command.args(["sh", "-c", "nu; echo \"ended with $?\""]);
    let terminal = Terminal::spawn(command, 50, 80);
    terminal.wait_for_prompt();
    terminal.run("print $'relayed: ($env.NU_AGENT.start_mark != '')'");
    terminal.wait_for("relayed: true");
    terminal.enter("sh -c 'echo x: Permission denied; exit 1'");
    terminal.wait_for("╯");
    terminal.press("exit 7\r");
    terminal.wait_for("ended with 7");
}
