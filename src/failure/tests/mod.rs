//! Tests of the module as a whole.

mod classes;
mod failing_tests;
mod fixes;
mod log;
mod properties;
mod recorded;
mod secrets;

use super::{Diagnosis, Execution, diagnose};

fn run<'a>(command: &'a str, exit_code: i64, output: &'a str) -> Execution<'a> {
    Execution { command, exit_code, output: output.as_bytes(), ..Execution::default() }
}

fn diagnosis(command: &str, exit_code: i64, output: &str) -> Diagnosis {
    diagnose(&run(command, exit_code, output))
}

fn data(file: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/data/failures/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
