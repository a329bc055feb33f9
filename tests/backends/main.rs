//! The local host against real back ends. Run it with `scripts/test-backends`.

mod coding_agent;
mod coding_agents;
mod conversations;
mod lending;
mod llama;
mod ollama;
#[allow(dead_code, unused_imports, reason = "each suite uses a part of it")]
#[path = "../e2e/host/rig/mod.rs"]
mod rig;
#[allow(dead_code, unused_imports, reason = "each suite uses a part of it")]
#[path = "../e2e/support/mod.rs"]
mod support;

mod safety;

/// A test of each job for each of these presets.
#[macro_export]
macro_rules! on_each {
    ($presets:tt: $($job:ident),*) => {$(
        mod $job {
            $crate::on_each!(@ $job $presets);
        }
    )*};
    (@ $job:ident [$($preset:ident)*]) => {$(
        #[test]
        fn $preset() { super::$job(stringify!($preset)) }
    )*};
}

/// More rows than the server has slots for.
fn assert_answers_rows(sandbox: &support::Sandbox) {
    let code = "let rows = [Paris Tokyo Lima Oslo] | agent insert area 'Where is it?' --as 'enum<Europe, Asia, America>' --model smol
        $rows | agent where 'it is in Europe' --model smol
        [($rows | length) ($rows | agent reduce 'How many rows are there?' --as int --model smol | describe)]";
    assert_eq!(sandbox.json(code), serde_json::json!([4, "int"]));
}

fn from_script(variable: &str) -> String {
    std::env::var(variable).expect("run this suite with scripts/test-backends")
}

/// What so small a model says changes with the date and the folder in its prompt, so its words are not judged.
fn assert_is_a_whole_run(sandbox: &support::Sandbox, answer: &str) {
    assert!(answer.contains(char::is_alphabetic), "{answer}");
    assert_eq!(sandbox.json("agent latest"), answer);
    let run = sandbox.json("agent runs | last | [$in.status ($in.input_tokens > 0) ($in.output_tokens > 0)]");
    assert_eq!(run, serde_json::json!(["ok", true, true]));
}
