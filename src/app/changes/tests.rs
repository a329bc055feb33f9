//! Two agents and a user write to one project in any order, with undos and redos between.

use std::collections::BTreeSet;
use std::time::Duration;

use proptest::prelude::*;

use super::{ChangesRequest, redo, undo};
use crate::abi::Name;
use crate::app::fake_caller::FakeCaller;
use crate::changes::tests::project::ScratchProject;
use crate::changes::{CallWindow, FileResult, Recording};

const FILES: [&str; 4] = ["a", "b", "new/c", ".env"];

#[derive(Clone, Debug)]
enum Act {
    User { file: usize, at_top: bool },
    Agent { agent: usize, file: usize, at_top: bool, names_it: bool },
    End { agent: usize },
    Undo,
    Redo,
}

fn acts() -> impl Strategy<Value = Vec<Act>> {
    let act = prop_oneof![
        3 => (0..FILES.len(), any::<bool>()).prop_map(|(file, at_top)| Act::User { file, at_top }),
        5 => (0..2usize, 0..FILES.len(), any::<[bool; 2]>())
            .prop_map(|(agent, file, [at_top, names_it])| Act::Agent { agent, file, at_top, names_it }),
        2 => (0..2usize).prop_map(|agent| Act::End { agent }),
        2 => Just(Act::Undo),
        1 => Just(Act::Redo),
    ];
    prop::collection::vec(act, 4..14)
}

struct Scene {
    project: ScratchProject,
    caller: FakeCaller,
    runs: [Option<(Name, Recording)>; 2],
    calls: Vec<CallWindow>,
    users_lines: BTreeSet<String>,
}

impl Scene {
    fn new() -> Self {
        let project = ScratchProject::repository("seq 9 > a; seq 9 > b; echo .env > .gitignore; seq 9 > .env");
        let caller = FakeCaller { env: project.env.clone(), cwd: project.root.clone(), ..FakeCaller::default() };
        Self { project, caller, runs: [None, None], calls: Vec::new(), users_lines: BTreeSet::new() }
    }

    fn script(file: usize, at_top: bool, line: &str) -> String {
        let add = if at_top {
            format!("(echo {line}; cat $f) > ~/draft; cat ~/draft > $f")
        } else {
            format!("echo {line} >> $f")
        };
        format!("f={}; mkdir -p $(dirname $f); touch $f; {add}", FILES[file])
    }

    /// As the host does between two writes. File times come from a clock that ticks.
    fn look(&mut self) {
        std::thread::sleep(Duration::from_millis(25));
        self.runs.iter_mut().flatten().for_each(|(_, recording)| _ = recording.look(self.calls.clone(), &[]).unwrap());
    }

    fn end(&mut self, agent: usize) {
        self.runs[agent]
            .take()
            .into_iter()
            .for_each(|(_, recording)| drop(recording.finish(self.calls.clone(), &[]).unwrap()));
    }

    fn perform(&mut self, number: usize, act: &Act) {
        match *act {
            Act::User { file, at_top } => {
                self.project.sh(&Self::script(file, at_top, &format!("user-{number}")));
                self.users_lines.insert(format!("user-{number}"));
            }
            Act::Agent { agent, file, at_top, names_it } => {
                let (run, _) = self.runs[agent].get_or_insert_with(|| self.project.begin(&self.project.root));
                let call = self.project.command(
                    run,
                    &self.project.root,
                    &Self::script(file, at_top, &format!("agent-{number}")),
                );
                self.calls.push(CallWindow {
                    number,
                    names: if names_it { call.names.clone() } else { [].into() },
                    ..call
                });
            }
            Act::End { agent } => self.end(agent),
            Act::Undo | Act::Redo => {
                (0..2).for_each(|agent| self.end(agent));
                let request = ChangesRequest::default();
                drop(if matches!(act, Act::Undo) {
                    undo(&self.caller, &request, false)
                } else {
                    redo(&self.caller, &request)
                });
            }
        }
        self.look();
    }

    fn lines(&self) -> BTreeSet<String> {
        let text = FILES.map(|file| std::fs::read_to_string(self.project.root.join(file)).unwrap_or_default());
        text.iter().flat_map(|text| text.lines()).map(str::to_owned).collect()
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded_with(20))]

    #[test]
    fn no_undo_takes_what_the_user_wrote_and_redo_brings_back_the_rest(acts in acts(), is_forced in any::<bool>()) {
        let mut scene = Scene::new();
        for (number, act) in acts.iter().enumerate() {
            scene.perform(number, act);
            prop_assert!(scene.lines().is_superset(&scene.users_lines), "after act {number}");
        }
        (0..2).for_each(|agent| scene.end(agent));
        let (before, request, mut undos) = (scene.project.sh("cat a b .env new/c || true"), ChangesRequest::default(), 0);
        while undo(&scene.caller, &request, is_forced).is_ok() {
            undos += 1;
            prop_assert!(undos <= acts.len() * 2 && (is_forced || scene.lines().is_superset(&scene.users_lines)));
        }
        for _ in 0..undos {
            let files = redo(&scene.caller, &request).unwrap();
            prop_assert!(files.iter().all(|file| !matches!(file.outcome.result, FileResult::Conflict(_))));
        }
        prop_assert_eq!(scene.project.sh("cat a b .env new/c || true"), before);
    }
}
