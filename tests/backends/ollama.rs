use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use crate::rig::{HostProcess, assert_mentions};
use crate::support::{Outcome, Sandbox, wait_until};
use crate::{assert_is_a_whole_run, from_script};

const TEMPLATE: &str =
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n";

#[test]
fn ollama_answers_and_never_drops_part_of_a_prompt() {
    let mut sandbox = Sandbox::new();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    sandbox.set_env("OLLAMA_HOST", &address);
    // A smaller context than its default is quicker to fill.
    sandbox.set_env("OLLAMA_CONTEXT_LENGTH", "1024");
    sandbox.set_env("OLLAMA_NO_CLOUD", "1");
    let ollama = from_script("OLLAMA");
    let _server =
        HostProcess(sandbox.command(&ollama).arg("serve").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until("Ollama listens", || TcpStream::connect(&address).is_ok());
    let parameters = "PARAMETER temperature 0\nPARAMETER stop .\nPARAMETER num_thread 1";
    sandbox.write(
        "work/Modelfile",
        format!("FROM {}\nTEMPLATE \"\"\"{TEMPLATE}\"\"\"\n{parameters}\n", from_script("SMALL_MODEL")),
    );
    Outcome::of(sandbox.command(&ollama).args(["create", "smol"])).success();

    sandbox.nu("agent add ollama").success();
    assert_mentions(&sandbox.error("agent send 'Are you there?'"), &["smol:latest", "--model"]);
    let answer = sandbox.nu("agent send 'What is the capital of France?' --model smol");

    assert_is_a_whole_run(&sandbox, answer.success().trim_end());
    crate::assert_answers_rows(&sandbox);
    let log = |lines: usize| {
        format!(
            "1..{lines} | each {{ 'one more line of a long log' }} | str join \"\\n\" | agent send 'Sum this up' --model smol --new --options {{max_tokens: 1}}"
        )
    };
    assert_mentions(&sandbox.error(&log(170)), &["cut short"]);
    assert!(sandbox.json("(agent runs | last).input_tokens").as_i64() > Some(1300));
    // The model itself takes 8,192 tokens.
    assert_mentions(&sandbox.error(&log(1400)), &["context"]);
    sandbox.nu("agent stop").success();
    // Its model runs in a process of its own.
    Outcome::of(sandbox.command(&ollama).args(["stop", "smol"])).success();
}
