use std::process::Stdio;

use crate::rig::HostProcess;
use crate::support::{Sandbox, wait_until};
use crate::{assert_is_a_whole_run, from_script};

#[test]
fn a_real_model_answers_and_obeys_a_type() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(from_script("LLAMA_SERVER"));
    command.args(["--model", &from_script("SMALL_MODEL"), "--host"]).arg(sandbox.path("llama.sock"));
    command.args("--offline --no-webui --ctx-size 1024 --parallel 1 --threads 1 --temp 0 --predict 60".split(' '));
    let _server = HostProcess(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    // The socket opens before the model has loaded, so the first send may meet a 503 and retry.
    wait_until("llama-server listens", || sandbox.path("llama.sock").exists());
    sandbox
        .nu(&format!("agent add helper --url 'unix:{}' --model smol", sandbox.path("llama.sock").display()))
        .success();

    let answer = sandbox.json("agent send helper 'What is the capital of France?' --options {stop: ['.']}");
    assert_is_a_whole_run(&sandbox, answer.as_str().unwrap());
    crate::assert_answers_rows(&sandbox);

    assert!(sandbox.error("agent send helper 'Tell a story' --new --options {max_tokens: 3}").contains("cut short"));
    let typed = "agent send helper 'Is Paris in France?' --new --as 'record<yes: bool>' | describe";
    assert_eq!(sandbox.json(typed), "record<yes: bool>");

    let overflow = sandbox.error("seq 1 900 | str join ' ' | agent send helper --new");
    assert!(overflow.contains("context size"), "{overflow}");
    sandbox.nu("agent stop").success();
}
