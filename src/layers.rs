//! Guards the direction of imports.

use std::path::Path;

/// A module may import only those before it.
const ORDER: [&str; 22] = [
    "sys",
    "text",
    "parallel",
    "jsonl",
    "abi",
    "cost",
    "project",
    "shape",
    "lend",
    "failure",
    "suggestion",
    "debug_log",
    "history",
    "presets",
    "changes",
    "client",
    "capture",
    "host",
    "setup",
    "app",
    "terminal",
    "plugin",
];

fn sources(path: &Path) -> Vec<String> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => std::fs::read_to_string(path.with_extension("rs")).into_iter().collect(),
    }
}

#[test]
fn no_import_runs_upward_and_app_draws_nothing() {
    let import = regex::Regex::new(r"crate::(?:\{([^}]*)\}|(\w+))").unwrap();
    for (level, module) in ORDER.iter().enumerate() {
        let source = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module)).concat();
        assert!(!source.is_empty(), "{module}");
        for found in import.captures_iter(&source) {
            for used in found.get(1).or(found.get(2)).unwrap().as_str().split(", ") {
                assert!(!ORDER[level + 1..].contains(&used), "{module} imports {used}");
            }
        }
        assert!(*module == "plugin" || !source.contains("nu_protocol"), "{module} knows Nushell");
        assert!(
            *module != "app"
                || !["print!", "println!", "stdout()", "stderr()"].iter().any(|call| source.contains(call))
        );
    }
}
