//! The failing tests that a card names.

use super::{data, diagnosis};

fn failing_tests(command: &str, output: &str) -> Option<(usize, String)> {
    diagnosis(command, 1, output).failing_tests.map(|tests| (tests.count, tests.names.join(" | ")))
}

/// For the report on this line of a recorded set.
fn recorded(set: &str, line: usize) -> Option<(usize, String)> {
    let cases = data(&format!("{set}.jsonl"));
    let case: serde_json::Value = serde_json::from_str(cases.lines().nth(line - 1).unwrap()).unwrap();
    failing_tests(case["command"].as_str().unwrap(), case["output"].as_str().unwrap())
}

#[test]
fn each_runners_real_report_gives_its_names_and_count() {
    for (runner, set, line, count, names) in [
        ("AVA", "tools-6", 20, 1, "rounds cents"),
        ("Bats", "tools-1", 45, 1, "adds"),
        ("Bun", "tools-10", 112, 1, "formats price"),
        ("cargo", "tools-10", 113, 1, "rounds_up"),
        ("cargo, with no panic", "tools-9", 85, 1, "rejects"),
        ("CTest", "cases", 74, 1, "parse"),
        ("Deno", "tools-10", 119, 1, "reads fixture"),
        ("Go, a subtest", "tools-10", 17, 1, "TestSlug/spaces"),
        ("GoogleTest", "tools-3", 16, 1, "R/M.A/170, where GetParam() = 170"),
        ("Jest", "tools-11", 93, 1, "saves"),
        ("Minitest", "tools-10", 39, 1, "CartTest#test_total"),
        ("Mocha", "tools-11", 108, 1, "sums"),
        ("Node", "tools-8", 41, 1, "adds"),
        ("PHPUnit", "tools-2", 21, 1, "ATest::testA"),
        ("prove", "tools-10", 33, 1, "pads month and day"),
        ("pytest", "cases", 23, 1, "test_roundtrip[333]"),
        ("pytest, errors", "tools-10", 143, 2, "test_a | test_b"),
        ("pytest, no fixture", "tools-10", 35, 1, "test_list"),
        ("RSpec", "tools-1", 30, 1, "sum adds"),
        ("shUnit2, two failures in one test", "tools-3", 15, 1, ""),
        ("unittest", "cases", 64, 2, "test_err | test_total"),
        ("Vitest", "cases", 186, 1, "slug"),
    ] {
        assert_eq!(recorded(set, line), Some((count, names.to_owned())), "{runner}");
    }
}

#[test]
fn a_suite_that_did_not_load_is_no_failed_test() {
    assert_eq!(recorded("tools-11", 90), None);
}

#[test]
fn cargos_test_programs_are_added_up_and_only_the_first_names_kept() {
    let program = |name: &str| {
        let tests: String = (1..=7).map(|number| format!("test {name}{number} ... FAILED\n")).collect();
        format!("{tests}\ntest result: FAILED. 0 passed; 7 failed; 0 ignored\n")
    };
    let (count, names) = failing_tests("cargo test --no-fail-fast", &(program("a") + &program("b"))).unwrap();
    assert_eq!((count, names.as_str()), (14, "a1 | a2 | a3 | a4 | a5 | a6 | a7 | b1 | b2 | b3"));
}
