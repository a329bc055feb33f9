use super::shell_with;
use crate::support::Sandbox;

#[test]
fn help_and_completion_leave_out_what_is_internal() {
    let sandbox = Sandbox::new();
    for code in ["agent --help", "agent send --help", "agent messages --help"] {
        for outcome in [sandbox.nu(code), sandbox.nu_without_module(code)] {
            let help = outcome.success();
            assert!(help.contains("agent") && help.contains("Usage"), "{help}");
            assert!(!["agent hook", "internal", "from-module"].iter().any(|word| help.contains(word)), "{help}");
        }
    }
    let shell = shell_with(&sandbox, "");
    shell.press("agent\t");
    let screen = shell.wait_for("agent add");
    assert!(!screen.contains("internal") && !screen.contains("agent hook"), "{screen}");
}

#[test]
fn status_leaves_out_its_empty_rows_only_on_the_screen() {
    let sandbox = Sandbox::with_tree();
    let shell = shell_with(&sandbox, "");
    let empty = sandbox.json("agent status coder | items {|name, value| if $value == null { $name } } | compact");
    let screen = shell.run("agent status coder");
    assert!(screen.contains("│ model"), "{screen}");
    assert_ne!(empty, serde_json::json!([]));
    for name in empty.as_array().unwrap() {
        assert!(!screen.contains(&format!("│ {} ", name.as_str().unwrap())), "{screen}");
    }
}
