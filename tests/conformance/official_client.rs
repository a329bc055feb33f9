//! CortexFS's own `ctx`, against the local host.

use crate::rig::{Model, Rig};
use crate::runtime::program;
use crate::support::Outcome;

#[test]
fn ctx_sends_and_reads_history_and_children() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let _host = rig.start_host(&[]);
    let ctx =
        |arguments: &[&str]| Outcome::of(rig.command(program("ctx")).arg("agent").args(arguments)).success().to_owned();

    assert_eq!(ctx(&["send", "helper", "from ctx"]).trim(), "re: from ctx");
    assert_eq!(rig.json("agent messages helper | get text"), serde_json::json!(["from ctx", "re: from ctx"]));
    assert!(ctx(&["history", "helper"]).contains("re: from ctx"));

    let child = rig.json("agent spawn helper task | agent wait | get 0.name");
    let children = ctx(&["children", "helper"]);
    assert!(children.contains(child.as_str().unwrap()) && children.contains("done"), "{children}");
}
