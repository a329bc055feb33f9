//! Seeded, so that a failure repeats. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for a longer or a different run.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::fixes::FakeFacts;
use super::run;
use crate::failure::screen::is_hidden;
use crate::failure::{Disposition, Execution, Record, diagnose, local_fix, prompt, proposed_fixes};

fn config() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

/// Pieces that mean something to one of the parsers, separated by `¦`.
const FRAGMENTS: &str = "\n¦\r\n¦\r¦ ¦ ¦\t¦\x08¦\x1b[¦\x1b[2A¦\x1b[K¦\x1b[999C¦\x1b[J¦\x1b]0;¦\x07¦\x1b7¦\x1b8¦\x1b[?1049h¦\
    \x1b[?1049l¦é¦密¦İ¦🦀¦\u{202e}¦\"¦'¦`¦\\¦=¦:¦@¦/¦-¦--¦$¦$(¦(¦)¦{¦}¦|¦||¦&&¦;¦#¦>¦2>&1¦^¦^C¦token¦PASSWORD¦Authorization: ¦\
    Cookie: ¦://¦sk-¦mysql -p¦curl -u ¦-----BEGIN PRIVATE KEY-----¦-----END PRIVATE KEY-----¦PRIVATE KEY¦----¦\
    Host Environment Variables¦\"=\"¦error: ¦Error: nu::parser::x\n  × ¦Command `gti` not found¦gti¦git¦export ¦X=¦$HOME¦\
    sudo ¦sh -c ¦<<¦<¦&¦r#'¦'#¦agent bash ¦–¦“¦”¦..¦cd ¦[¦]¦for ¦did you mean ¦run ¦[y/N]¦```nu\n¦\n```\n¦a1¦密码¦│";

fn tricky_text(max_fragments: usize) -> impl Strategy<Value = String> {
    vec(select(FRAGMENTS.split('¦').collect::<Vec<_>>()), 0..max_fragments).prop_map(|parts| parts.concat())
}

/// The words of lines that mix the two shells.
const HABITS: &str = "if ¦for f in ¦while ¦; then ¦; do ¦; else ¦ elif ¦; fi¦; done¦[ -f ¦[[ ¦ ]¦ -gt ¦! ¦ && ¦ || ¦ | ¦|&¦; ¦ \\\n¦\\;¦\
    (¦)¦((¦))¦{ ¦ }¦{}¦{|f| ¦$(¦$((¦${¦%¦:-¦++¦$f¦$HOME¦$'¦`¦\"¦'¦é¦ ¦f¦f=¦let f = ¦ls¦mkdir -p¦where ¦git ¦print ¦ > ¦ >&2¦ 2>&1¦ <<< ¦*¦/¦.";

fn mixed_line() -> impl Strategy<Value = String> {
    vec(select(HABITS.split('¦').collect::<Vec<_>>()), 0..16).prop_map(|parts| parts.concat())
}

fn terminal_bytes() -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        4 => tricky_text(30).prop_map(String::into_bytes),
        1 => vec(any::<u8>(), 0..40),
        1 => (tricky_text(6), 1..300_usize).prop_map(|(text, count)| {
            (0..count).flat_map(|n| format!("{text}{n}").into_bytes()).collect()
        }),
    ];
    vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

/// A secret, and a text that holds it.
fn planted_secret() -> impl Strategy<Value = (String, String)> {
    let places = "ghp_§¦sk-ant-api03-§¦xoxb-§¦AIza§¦eyJ§.e30.x¦API_TOKEN=§¦$env.DB_PASSWORD = '§'¦with-env {SECRET: \"a §\"} {}¦\
        --password §¦--password a\\ §¦\"apiKey\": \"§\"¦Authorization: Bearer §¦postgres://ann:§@db/shop¦?access_token=§&a=1¦\
        -----BEGIN EC PRIVATE KEY-----\r\nAAAA\r\n§\r\n-----END EC PRIVATE KEY-----";
    (select(places.split('¦').collect::<Vec<_>>()), "[A-Z][0-9][A-Za-z0-9]{22,40}")
        .prop_map(|(place, secret)| (place.replace('§', &secret), secret))
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_planted_secret_survives(
        (planted, secret) in planted_secret(),
        before in "([a-z:=\"'密🦀 ]{0,30}[ 密\n])?",
        after in "([ 密\n][a-z:=\"'密🦀 ]{0,30})?",
        // Long lines and long logs put a cut near the secret.
        padding in prop_oneof![Just(0), 150..260_usize],
        other_lines in prop_oneof![3 => Just(0), 1 => 0..400_usize],
    ) {
        let text = format!("{}{before}{planted}{after}{}", "- ".repeat(padding), " -".repeat(padding));
        let log: String = (0..other_lines).map(|n| format!("step {n} of the job is done\r\n")).collect();
        let output = format!("{log}error: {text}\r\n{log}");
        for run in [run("job", 1, &output), run(&text, 1, "")] {
            let record = Record::new(&run, &diagnose(&run), Disposition::Card);
            let shown = format!("{record:?}{}", prompt(&record));
            prop_assert!(!shown.contains(&secret[..10]) && !shown.contains(&secret[secret.len() - 10..]), "{shown}");
        }
    }

    /// A `String` is valid UTF-8, so a cut inside a character would show as a panic.
    #[test]
    fn any_output_gives_a_printable_excerpt_within_8_kb(output in terminal_bytes(), exit_code in -20..260_i64) {
        let found = diagnose(&Execution { command: "job", exit_code, output: &output, ..Execution::default() });
        prop_assert!(found.excerpt.len() <= 8000);
        prop_assert!(!found.excerpt.contains(|c| is_hidden(c) && c != '\n' && c != '\t'));
        prop_assert!(!found.reason.is_empty() && !found.reason.contains(is_hidden));
    }

    #[test]
    fn any_fix_is_printable_and_only_bash_has_several_lines(
        command in prop_oneof![tricky_text(12), mixed_line()],
        output in tricky_text(25),
    ) {
        let run = run(&command, 1, &output);
        let facts = FakeFacts::default();
        let mut fixes = Vec::from_iter(local_fix(&run, &diagnose(&run), &facts));
        fixes.extend(proposed_fixes(&format!("```nu\n{command}\n```\n{output}"), "job", &[], &facts));
        for fix in fixes {
            let fix = if fix.contains("agent bash") { fix.replace(['\n', '\t'], " ") } else { fix };
            prop_assert!(!fix.is_empty() && !fix.contains(is_hidden) && !fix.contains("[REDACTED]"), "{fix:?}");
        }
    }
}
