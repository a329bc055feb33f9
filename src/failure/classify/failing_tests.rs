//! The names and the number of the tests that failed, from a test runner's report.

use serde::{Deserialize, Serialize};

use super::shapes::indent;

/// No more names than this are kept.
const MOST_NAMES: usize = 10;
/// Where a runner gives no count, names are counted up to this.
const MOST_COUNTED: usize = 2000;
/// A count is looked for in this many of the last lines that tell of failure.
const SUMMARY_LINES: usize = 200;

/// How runners name a failed test. `%` is the name, `#` a number and `*` any text. A report may name a test in
/// several ways, so only the first runner whose forms it has is read.
const RUNNERS: &[(&str, &[&str])] = &[
    ("cargo", &["test % - should panic ... FAILED", "test % ... FAILED", "---- % stdout ----"]),
    ("cargo-nextest", &["FAIL [*] %"]),
    ("pytest", &["FAILED *::% - *", "FAILED *::%", "ERROR *::% - *", "ERROR *::%", "*::% FAILED *"]),
    ("Go", &["--- FAIL: % (*s)"]),
    ("unittest", &["FAIL: % (*)*", "ERROR: % (*.*)*"]),
    ("TAP", &["not ok # - %", "not ok # %"]),
    ("Test::More", &["\\#   Failed test '%'"]),
    ("GoogleTest", &["[  FAILED  ] % (# ms)"]),
    ("CTest", &["# - % (Failed)"]),
    ("Vitest", &["FAIL * > %"]),
    ("Node", &["✖ % (*ms)"]),
    ("Jest", &["● %"]),
    ("Bun", &["(fail) % [*ms]", "✗ % [*ms]"]),
    ("Deno", &["% ... FAILED (*s)"]),
    ("AVA", &["✘ [fail]: %"]),
    ("Bats", &["✗ %"]),
    ("RSpec", &["rspec * \\# %"]),
    ("Minitest", &["% [*.rb:#]:"]),
    (".NET", &["Failed % [*s]"]),
    ("Gradle", &["* > % FAILED"]),
    ("Maven", &["[ERROR] % -- Time elapsed: * <<< *", "[ERROR] %  Time elapsed: * <<< *"]),
    ("Mocha, PHPUnit, JUnit and ExUnit", &["#) %"]),
];

/// Jest's headings that look like a test's.
const NO_TESTS: [&str; 2] = ["Console", "Test suite failed to run"];

/// How runners count them, where `@` is a number of failures. Tests that ended in an error are added.
const COUNTS: &[&str] = &[
    "FAILED (failures=@, errors=@*",
    "FAILED (failures=@*",
    "FAILED (errors=@*",
    "*Tests run: #, Failures: @, Errors: @*",
    "*@ failures, @ errors*",
    "*@ failed, *@ error*",
    "*@ failed*",
    "*@ tests failed*",
    "*@ test failed*",
    "@ failing",
    "*@ failure*",
    "* fail @",
    "*Failed: @*",
    "*Failures: @*",
    "*you failed @ test*",
    "@ FAILED TEST*",
];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailingTests {
    pub count: usize,
    /// The first few. A runner may give none.
    pub names: Vec<String>,
}

pub fn find(lines: &[&str]) -> Option<FailingTests> {
    // Some runners count each failed assertion or subtest, which can be more than the tests that ran.
    let ran = lines.iter().filter_map(|line| captures("Ran @ test*", line)?[0].parse().ok()).max();
    // The report of a long run is mostly passes, which are quick to rule out.
    let lines: Vec<&str> = lines.iter().copied().filter(|line| line.len() < 400 && may_tell_of_failure(line)).collect();
    let mut by_runner = RUNNERS.iter().map(|(_, forms)| names_in(&lines, forms));
    let mut names = by_runner.find(|names| !names.is_empty()).unwrap_or_default();
    let count = reported_count(&lines).unwrap_or(names.len()).min(ran.unwrap_or(usize::MAX));
    names.truncate(count.min(MOST_NAMES));
    (count > 0).then(|| FailingTests { count, names: names.into_iter().map(str::to_owned).collect() })
}

fn may_tell_of_failure(line: &str) -> bool {
    ["ail", "AIL", "ERROR", "not ok", "stdout", ") ", ".rb:"].iter().any(|sign| line.contains(sign)) || !line.is_ascii()
}

fn names_in<'a>(lines: &[&'a str], forms: &[&str]) -> Vec<&'a str> {
    let mut names: Vec<&str> = Vec::new();
    let mut last_indent = 0;
    for line in lines {
        let Some(found) = forms.iter().find_map(|form| captures(form, line.trim())) else { continue };
        let (name, indent) = (found[0], indent(line));
        // A suite is listed as failed too: after its tests and less indented, or before them as a part of their names.
        let is_suite = indent < last_indent && !line.contains("FAIL") && !line.contains(") ");
        names.retain(|earlier| !name.strip_prefix(earlier).is_some_and(|rest| rest.starts_with('/')));
        last_indent = indent;
        let is_no_test = name.contains("# TODO") || name.ends_with(':') || NO_TESTS.contains(&name);
        if !is_suite && !is_no_test && !names.contains(&name) {
            names.push(name);
        }
        if names.len() >= MOST_COUNTED {
            break;
        }
    }
    names
}

fn reported_count(lines: &[&str]) -> Option<usize> {
    let count = |line: &&str| {
        let numbers = COUNTS.iter().find_map(|form| captures(form, line.trim()))?;
        Some(numbers.into_iter().filter_map(|number| number.parse().ok()).fold(0, usize::saturating_add))
    };
    // Cargo reports on each of its test programs, and gives no total.
    if lines.iter().any(|line| line.starts_with("test result: ")) {
        let results = lines.iter().filter(|line| line.starts_with("test result: "));
        return results.filter_map(count).reduce(usize::saturating_add);
    }
    let counts_other_things =
        |line: &&&str| ["Suites", "Files", "Snapshots", "ssertions:"].iter().any(|what| line.contains(what));
    lines
        .iter()
        .rev()
        .take(SUMMARY_LINES)
        .filter(|line| !counts_other_things(line))
        .filter_map(count)
        .find(|count| *count > 0)
}

/// The texts that a form's `%` and `@` stand for, if the whole line fits it. Each is as short as it can be.
fn captures<'a>(form: &str, line: &'a str) -> Option<Vec<&'a str>> {
    let Some(sign) = form.chars().next() else { return line.is_empty().then(Vec::new) };
    let rest = &form[sign.len_utf8()..];
    let digits = line.find(|c: char| !c.is_ascii_digit()).unwrap_or(line.len());
    let ends: Vec<usize> = match sign {
        '#' | '@' => (digits > 0).then_some(digits).into_iter().collect(),
        '%' | '*' => (usize::from(sign == '%')..=line.len()).filter(|&end| line.is_char_boundary(end)).collect(),
        '\\' => return captures(&rest[1..], line.strip_prefix(&rest[..1])?),
        _ => return captures(rest, line.strip_prefix(sign)?),
    };
    ends.into_iter().find_map(|end| {
        let later = captures(rest, &line[end..])?;
        Some(matches!(sign, '%' | '@').then(|| &line[..end]).into_iter().chain(later).collect())
    })
}
