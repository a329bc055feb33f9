//! A search gives exactly the rows that a filter of all rows gives, in a tree and in a program's own history.

use proptest::prelude::*;
use serde_json::json;

use super::Preset;
use crate::abi::Name;
use crate::history::{Entry, Form, Log, ProgramSource, Query, Session, Source};
use crate::jsonl::Search;

const PIECES: &str =
    "(E0308|\\]: |mis|matched|é|你好|/|\"|\\\\|\n|\r| |\x1b\\[1;31m|\x1b\\]0;t\x07|\u{202e}|image){0,8}";
const PATTERNS: [&str; 9] = [
    r"E0308\]: mismatched",
    "mismatched",
    "(?i)MISMATCHED",
    "mis matched",
    "é你好",
    r#"mis/"\\"#,
    r"\[image\]",
    "matched|你好",
    r"^mis\n",
];

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn grep_gives_the_rows_of_where(
        messages in prop::collection::vec((prop::collection::vec(PIECES, 1..3), any::<bool>()), 1..4),
        escapes_all in any::<bool>(),
    ) {
        let (folder, name) = (tempfile::tempdir().unwrap(), Name::new("s").unwrap());
        let contents = messages.iter().map(|(texts, has_image)| {
            Vec::from_iter(texts.iter().map(|text| json!({"type": "text", "text": text})).chain(has_image.then(|| json!({"type": "image"}))))
        });
        let write = |path: &str, record: &dyn Fn(usize, &[serde_json::Value]) -> serde_json::Value| {
            let log: String = contents.clone().enumerate().map(|(at, content)| format!("{}\n", record(at, &content))).collect();
            let log = if escapes_all { log.replace('é', r"\u00e9").replace('你', r"\u4f60").replace('/', r"\/") } else { log };
            std::fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(folder.path().join(path), log).unwrap();
        };
        write("s/messages.jsonl", &|_, content| json!({"role": "user", "content": content}));
        write("projects/p/s.jsonl", &|at, content| json!({"type": "user", "uuid": at.to_string(), "message": {"content": content}}));

        let ours = Session { agent: name.clone(), name: name.clone(), folder: folder.path().join("s") };
        let home = folder.path().to_owned();
        let format = Preset::named("claude").unwrap().coding().unwrap().history(&move |_| Some(home.clone())).unwrap();
        let theirs = ProgramSource::new(&name, "claude", format, false);
        let readers: [&dyn Fn(Query) -> Vec<Entry>; 2] =
            [&|query| ours.scan(query).flatten().collect(), &|query| theirs.entries(&name, query.into()).flatten().collect()];
        for read in readers {
            let all = read(Query::all(Log::Messages, Form::Text));
            for search in SEARCHES.iter() {
                let found = read(Query { search: Some(search.clone()), ..Query::all(Log::Messages, Form::Text) });
                let wanted = all.iter().filter(|entry| search.is_match(&entry.text));
                prop_assert!(found.iter().map(|entry| entry.seq).eq(wanted.map(|entry| entry.seq)), "{:?}", all);
            }
        }
    }
}

static SEARCHES: std::sync::LazyLock<[Search; 9]> =
    std::sync::LazyLock::new(|| PATTERNS.map(|pattern| Search::new(pattern).unwrap()));
