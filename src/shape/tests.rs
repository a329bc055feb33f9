use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::seeded;

fn read(shape: &str, reply: &str) -> Result<Typed, String> {
    Shape::parse(shape).unwrap().read(reply).map_err(|mismatch| mismatch.to_string())
}

fn ints(values: &[i64]) -> Result<Typed, String> {
    Ok(Typed::List(values.iter().map(|n| Typed::Json(json!(n))).collect()))
}

#[test]
fn types_parse_as_nushell_writes_them() {
    for (text, canonical) in [
        (
            "table<a: int b, 'c d':list<record<e: datetime>>,>",
            "table<a: int, b: any, \"c d\": list<record<e: datetime>>>",
        ),
        (" list ", "list<any>"),
        ("record<>", "record"),
    ] {
        assert_eq!(Shape::parse(text).unwrap().to_string(), canonical);
        assert_eq!(Shape::parse(text), Shape::parse(canonical));
    }
}

#[test]
fn a_bad_type_is_located() {
    for (text, at) in [("list<strng>", 5..10), ("list<int", 8..8), ("record<a, a>", 10..11), ("int>", 3..4), ("", 0..0)]
    {
        assert_eq!(Shape::parse(text).unwrap_err().at, at, "{text}");
    }
    assert!(Shape::parse(&"list<".repeat(9999)).unwrap_err().problem.contains("nested"));
}

#[test]
fn json_is_found_in_prose_and_fences() {
    for reply in [
        "[1, 2]",
        "See [1] and [the docs]: [1, 2.0]. Done {here}.",
        "Draft:\n```json\n[9]\n```\nFinal:\n```\n[1,2]\n```",
        "<think>maybe [7, 8, 9]</think> [1,2]",
        "Example: [7, 8, 9]. My answer: [1, 2]",
        r#"{"value": [1, 2]}"#,
        r#"{"numbers": [1, 2]}"#,
    ] {
        assert_eq!(read("list<int>", reply), ints(&[1, 2]), "{reply}");
    }
}

#[test]
fn a_piece_of_a_broken_answer_does_not_pass() {
    assert!(read("list<any>", r#"[{"tags": ["a"]}, {"tags": "#).is_err());
    assert!(read("record<a: int>", r#"{"x": {"a": 1}, oops}"#).is_err());
    for reply in
        ["{'files': [], 'error': 'no'}", "[a, b] (none were [])", "- [ ] todo", "As [1] says, no.", "[1, 2, [3], 4"]
    {
        assert!(read("list<int>", reply).is_err(), "{reply}");
    }
    assert!(read("list<int>", r#"Not [] but ["a", "b"]"#).is_err());
}

#[test]
fn scalars_are_read_only_where_there_is_no_doubt() {
    assert_eq!(read("int", "The answer is **42**."), Ok(Typed::Json(json!(42))));
    assert_eq!(read("int", "There are 42 files."), Ok(Typed::Json(json!(42))));
    assert_eq!(read("filesize", "It is 5 kB."), Ok(Typed::Bytes(5000)));
    assert_eq!(read("list<int>", "There were none: []"), ints(&[]));
    assert_eq!(read("bool", "True."), Ok(Typed::Json(json!(true))));
    assert_eq!(read("float", "3"), Ok(Typed::Float(3.0)));
    assert_eq!(read("string", "Use [1] here"), Ok(Typed::Json(json!("Use [1] here"))));
    assert_eq!(read("string", r#"{"value": "a"}"#), Ok(Typed::Json(json!("a"))));
    for (shape, reply) in [
        ("int", "3 or 4"),
        ("int", "It failed: error 404"),
        ("int", "It is 5 million"),
        ("bool", "The claim `true` is wrong"),
        ("int", "1,234"),
        ("int", "2.5"),
        ("bool", "not true"),
        ("duration", "90"),
        ("filesize", "about 5 MB"),
    ] {
        assert!(read(shape, reply).is_err(), "{reply}");
    }
}

#[test]
fn units_are_converted() {
    for text in ["90min", "1hr 30min", "1.5 hours", "PT1H30M", "1h30m"] {
        assert_eq!(scalar::nanoseconds(text), Some(5_400_000_000_000), "{text}");
    }
    assert_eq!(["P1M", "9999999999wk", "sec", ""].map(scalar::nanoseconds), [None; 4]);
    assert_eq!(["1.5MB", "4 KiB", "12", "3 bytes"].map(scalar::bytes), [1_500_000, 4096, 12, 3].map(Some));
    for text in ["2024-05-01", "2024-05-01 00:00", "2024-05-01T02:00:00+02:00"] {
        assert_eq!(scalar::datetime(text).unwrap().timestamp(), 1_714_521_600, "{text}");
    }
    assert_eq!(scalar::datetime("01/02/2024"), None);
}

#[test]
fn a_mismatch_names_the_path_the_type_and_what_came() {
    let error = read("table<n: int>", r#"[{"n": 1}, {"n": "two"}]"#).unwrap_err();
    assert_eq!(error, "at $.1.n, expected int but got the string \"two\"");
    assert_eq!(read("record<n: int>", "{}").unwrap_err(), "at $.n, expected int but got no such field");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_parses_prints_back_and_reads_any_reply_without_a_panic(
        text in "(list<|record<|table<|int|duration|filesize|datetime|string|[a-c你]|[:,>' ]){1,8}",
        reply in "([\\[\\]{}\":,0-9.你µ -]|```|sec|kb|PT){0,30}",
    ) {
        match Shape::parse(&text) {
            Ok(shape) => {
                prop_assert_eq!(Shape::parse(&shape.to_string()), Ok(shape.clone()));
                let _ = shape.read(&reply);
            }
            Err(error) => prop_assert!(text.get(error.at).is_some()),
        }
    }
}

#[test]
fn choices_optional_fields_and_schemas_are_checked() {
    let read = |shape: &str, reply: &str| {
        let shape = Shape::parse(shape).unwrap();
        assert_eq!(Shape::parse(&shape.to_string()).unwrap(), shape);
        shape.read(reply).ok()
    };
    let text = |text: &str| Some(Typed::Json(text.into()));
    assert_eq!(read("enum<bug, new idea, 'a, b'>", "**New idea**."), text("new idea"));
    assert_eq!(read("enum<1, 2>", r#"{"value": 2}"#), text("2"));
    assert_eq!(read("enum<bug, idea>", "It is not a bug"), None);
    assert_eq!(
        read("record<note?: string>", "{}"),
        Some(Typed::Record(vec![("note".into(), Typed::Json(Value::Null))]))
    );
    assert_eq!(read("record<note?: string>", r#"{"note": 1}"#), None);
    assert_eq!(read(r#"{"type": "string", "maxLength": 2}"#, r#"{"value": "ab"}"#), text("ab"));
    assert_eq!(read(r#"{"type": "string", "maxLength": 2}"#, r#""abc""#), None);
    for bad in [
        "enum",
        "enum<>",
        "enum<a, a>",
        "enum<a",
        r#"{"name": "string"}"#,
        r#"{"type": "strng"}"#,
        r#"{"$ref": "https://example.org/a"}"#,
    ] {
        assert!(Shape::parse(bad).is_err(), "{bad}");
    }
}
