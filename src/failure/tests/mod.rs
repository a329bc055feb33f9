//! Tests of the module as a whole.

mod recorded;

use super::{Diagnosis, Run, diagnose};

fn diagnosis(command: &str, exit_code: i64, output: &str) -> Diagnosis {
    diagnose(&Run { command, exit_code, output: output.as_bytes(), ..Run::default() })
}
