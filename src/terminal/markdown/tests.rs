use proptest::prelude::*;

use super::Markdown;
use crate::terminal::output::Style;
use crate::testing::seeded;
use crate::text::{scrub, width};

fn render(text: &str, columns: usize, colour: bool) -> String {
    let mut markdown = Markdown::new(columns, colour);
    markdown.push(text) + &markdown.finish()
}

fn plain(text: &str) -> String {
    render(text, 80, false)
}

#[test]
fn markers_become_styles() {
    assert_eq!(plain("# Title\n\n\n- **a** *b* `c` ~~d~~\n> quote\n"), "Title\n\n• a b c d\n│ quote\n");
    assert_eq!(plain("**bold *both***, [docs](https://e.org)"), "bold both, docs (https://e.org)\n");
    assert_eq!(render("a **b** c", 80, true), "a \x1b[0;1mb\x1b[0m c\n");
}

#[test]
fn markers_without_a_partner_stay() {
    for text in [
        "2 * 3 * 4",
        "a*b*c",
        "rm *.o *.a",
        "src/**/*.rs",
        "snake_case_name __init__",
        "a[0](x) [x] ~/x C:\\new",
        "`open",
    ] {
        assert_eq!(plain(text), format!("{text}\n"));
    }
}

#[test]
fn what_may_be_code_or_mathematics_is_shown_as_written() {
    for text in [
        "(a+b)*(c+d)*(e+f)",
        "COUNT(*) or SUM(*)",
        "^.*foo.*$",
        "(a)**2 + (b)**2 and α*β*γ and 长*宽*高",
        "f(*args, **kwargs) and g(*a)*",
        "char *a = b, char* c",
        r#"find -name "*test*" -o *spec*.rb"#,
        "**/target/** and **/*.rs, src/**",
        r"C:\me\_build\*.log",
        r"\\nas\share and \[0-9\] and a\|b and -name \*.rs -o \*.md",
        r"$\hat{x}_{i} + \hat{y}_{j}$ and $a *b* c$ too",
        "$$\na\n- b\n* c *d*\n$$",
        "\\[\n- b\n\\]",
        "@@ -1 +1 @@\n- old\n+ new\n---",
        "+ 1",
        "* * * * * backup\n* * * * *",
        ">>> 1\n>= 2\n>> log",
        "  ~~~~^^^\n*",
        "[&](int x) m[i][j](k.l) [a-z](.*) [x](y)",
        "`foo' or `bar'",
        "_private_name and _x, y_1",
    ] {
        assert_eq!(plain(text), format!("{text}\n"));
    }
}

#[test]
fn real_emphasis_works_in_any_script() {
    for (text, shown) in [
        ("(*very*), *two words*. _so_! ***all***", "(very), two words. so! all"),
        ("**Note:** **`a*b`**, **/etc/hosts**/**b** \"**c**\"", "Note: a*b, /etc/hosts/b \"c\""),
        ("**Price:** $5 or **$10** and *more*", "Price: $5 or $10 and more"),
        ("*a **b** c* and **see [it](a.md)**", "a b c and see it (a.md)"),
        ("это *важно* и **жирно**, «*да*»", "это важно и жирно, «да»"),
        ("这是**重要**的，这是*重点*内容，API**文档**v2", "这是重要的，这是重点内容，API文档v2"),
        ("**중요**합니다 นี่**สำคัญ**มาก و**مهم**", "중요합니다 นี่สำคัญมาก ومهم"),
        (r"\*not emphasis\* `C:\`", r"*not emphasis* C:\"),
        ("$$\nx\n$$\n- *a*", "$$\nx\n$$\n• a"),
    ] {
        assert_eq!(plain(text), format!("{shown}\n"));
    }
}

#[test]
fn a_bar_that_is_text_stays_in_its_cell() {
    let table = |row: &str| plain(&format!("| a | b |\n|-|-|\n{row}"));
    assert!(table("| `ls | length` | n |").ends_with("\nls | length │ n\n"));
    assert!(table("| ` | ` |").ends_with("\n` │ `\n"));
    assert!(table("| x || y | n |").ends_with("\n| x || y | n |\n"));
}

#[test]
fn a_word_is_shown_before_it_ends() {
    assert_eq!(Markdown::new(80, false).push("Hello wor"), "Hello wor");
}

#[test]
fn prose_wraps_under_its_marker_and_by_cells() {
    assert_eq!(render("1. one two three four", 12, false), "1. one two\n   three\n   four\n");
    assert_eq!(render("你好世界🦀你好", 7, false), "你好世\n界🦀你\n好\n");
}

#[test]
fn code_is_kept_exactly() {
    let code = format!("  let **x** = \"{}\";\n\n\n# no heading\n``\n", "word ".repeat(30));
    assert_eq!(render(&format!("```rust\n{code}```\nafter"), 20, false), format!("{code}after\n"));
    assert_eq!(plain("- step\n  ```\n  ls\n  ```"), "• step\nls\n");
}

#[test]
fn code_is_code_in_a_list_a_quote_or_an_indent() {
    let code = r"rm *a* \* b c d e f g h i j k l";
    assert_eq!(render(&format!("- ```sh\n  {code}\n  ```\n*x*"), 20, false), format!("•\n{code}\nx\n"));
    assert_eq!(render(&format!("> ```\n> {code}\n*x*"), 20, false), format!("{code}\nx\n"));
    assert_eq!(render(&format!("Run:\n\n    {code}\n*x*"), 20, false), format!("Run:\n\n    {code}\nx\n"));
    assert_eq!(plain("1. a\n\n    *b*\n    - *c*"), "1. a\n\n    b\n    • c\n");
}

#[test]
fn code_is_coloured_by_its_language() {
    let coloured = |language: &str, code: &str| render(&format!("```{language}\n{code}\n```"), 80, true);
    for (language, code, piece, style) in [
        ("rust", "let s = 1;", "let", Style::MAGENTA),
        ("Rust", "/* a\nb */", "b */", Style::DIM),
        ("py", "x = 'a'", "'a'", Style::GREEN),
        ("shell", "ls # all", "# all", Style::DIM),
        ("diff", "-old\n+new", "-old", Style::RED),
        ("nu", "ls | where size > 1kb", "where", Style::BOLD),
        ("nu", "let a = r#'x\ny'# | lines", "y'#", Style::GREEN),
        ("nushell", r#"print "a\" # b""#, r#""a\" # b""#, Style::GREEN),
        ("no-such-language", "let s = 1;", "let s = 1;", Style::CYAN),
    ] {
        let shown = coloured(language, code);
        assert!(shown.contains(&format!("{}{piece}\x1b", style.sequence())), "{language}: {shown:?}");
        assert_eq!(scrub(shown), format!("{code}\n"));
    }
}

#[test]
fn coloured_code_comes_a_line_at_a_time_and_a_huge_line_as_it_arrives() {
    let mut markdown = Markdown::new(80, true);
    assert_eq!(scrub(markdown.push("```nu\nls\npw")), "ls\n");
    let huge = "d".repeat(3000);
    assert_eq!(scrub(markdown.push(&huge)), format!("pw{huge}"));
}

#[test]
fn a_fence_shows_what_it_says_beyond_its_language() {
    assert_eq!(plain("```src/main.rs\nx\n```"), "src/main.rs\nx\n");
    assert_eq!(plain("```c++\nx\n```"), "x\n");
}

#[test]
fn tables_are_aligned_or_stacked() {
    let table = "| a | name |\n|---|:-:|\n| 你好 | `x\\|y` |\n";
    assert_eq!(plain(table), "a    │ name\n─────┼─────\n你好 │ x|y\n");
    assert_eq!(render(table, 10, false), "a: 你好\nname: x|y\n");
}

fn documents() -> impl Strategy<Value = String> {
    let marks = [
        "**", "*", "_", "`", "```", "\n", "\n\n", "    ", "\t", " ", "# ", "- ", "1. ", "> ", "|", "|-|\n", "[", "](",
        ")", "\\",
    ];
    let controls = ["\x1b[2J", "\x1b]52;c;", "\x1b", "\x07", "\r", "\u{9b}", "\0", "你", "🦀"];
    let fixed = prop::sample::select([marks.as_slice(), &controls].concat()).prop_map(str::to_owned);
    prop::collection::vec(prop_oneof![3 => fixed, 2 => "[a-z]{1,9}", 1 => "\\PC{1,3}"], 0..60)
        .prop_map(|parts| parts.concat())
}

/// Arithmetic, calls, patterns, paths and formulas, as they are written without backticks.
fn notation() -> impl Strategy<Value = String> {
    let name = "[a-z]{1,4}|[α-ω]|[0-9]{1,2}";
    let expression = name.prop_recursive(3, 12, 2, |part| {
        let operator =
            prop::sample::select(["*", "**", " * ", " ** ", "+", "_", "^", "~", "/", ".*", "*/", "\\"].as_slice());
        prop_oneof![
            4 => (part.clone(), operator, part.clone()).prop_map(|(a, operator, b)| format!("{a}{operator}{b}")),
            2 => part.clone().prop_map(|inner| format!("({inner})")),
            1 => part.clone().prop_map(|inner| format!("m[{inner}]")),
            1 => part.prop_map(|inner| format!("\\hat{{{inner}}}_{{i}}")),
        ]
    });
    prop_oneof![
        4 => expression,
        1 => r"[A-Z]{3}\((\*|\*[a-z]{1,4}|\*\*[a-z]{1,4})\)",
        1 => r"\^?(\.\*|\\[*.\[\]_]|[a-z]{1,3}){1,3}\.\*\$?",
        1 => r"(C:|\\)(\\[_a-z][a-z]{0,4}){1,3}(\\\*\.log)?",
        1 => r"([a-z]{1,3}/|\*\*/){0,2}\*\.[a-z]{2}",
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_chunking_gives_the_same_output(text in documents(), step in 1..9usize, columns in 0..100usize) {
        let mut markdown = Markdown::new(columns, true);
        let chars: Vec<char> = text.chars().collect();
        let pieces: String = chars.chunks(step).map(|piece| markdown.push(&String::from_iter(piece))).collect();
        prop_assert_eq!(pieces + &markdown.finish(), render(&text, columns, true));
    }

    #[test]
    fn notation_keeps_every_character(
        parts in prop::collection::vec(notation(), 1..5),
        place in prop::sample::select(["so @ holds", "- a @", "> a @.", "## a @", "**so** @ `is`", "|a|\n|-|\n| @ |"].as_slice()),
    ) {
        let text = parts.join(" or ");
        let shown = render(&place.replace('@', &text), 10_000, false);
        prop_assert!(shown.contains(&text), "{shown}");
    }

    #[test]
    fn nothing_but_markers_and_a_fences_language_is_ever_dropped(text in documents(), columns in 0..100usize) {
        let shown = render(&text, columns, false);
        let text = scrub(text.as_str());
        let fenceless = text.lines().filter(|line| !line.contains("```"));
        // A stacked table repeats its headings, so characters are counted and not followed in order.
        let mut left: Vec<char> = shown.chars().collect();
        for c in fenceless.flat_map(str::chars).filter(|c| !c.is_whitespace() && !"*_~`#->|[]()\\:".contains(*c)) {
            let at = left.iter().position(|other| *other == c);
            prop_assert!(at.is_some(), "{c:?} is missing from {shown:?}");
            left.swap_remove(at.unwrap());
        }
    }

    #[test]
    fn no_control_character_gets_through(text in documents()) {
        prop_assert!(!plain(&text).contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
    }

    #[test]
    fn coloured_code_can_be_copied(language in "nu|json", code in "([a-z\"'#r$\\\\{|:é ]{1,12}\n){1,6}") {
        let shown = render(&format!("```{language}\n{code}```"), 10, true);
        prop_assert_eq!(scrub(shown), code);
    }

    #[test]
    fn words_fit_and_none_is_lost(text in "([a-z]{1,9} |[你好🦀]{1,4} ){0,60}", columns in 10..100usize) {
        let shown = render(&text, columns, false);
        prop_assert!(shown.lines().all(|line| width(line) <= columns));
        prop_assert_eq!(shown.replace([' ', '\n'], ""), text.replace(' ', ""));
    }
}
