//! Every rule of redaction, each beside a text that it must hide and one that it must keep.

use std::ops::Range;

use Effect::{Find, Hide, Keep};

use super::named::{Joint, NamedValue};
use super::values::{
    is_complaint, is_identifier, is_placeholder, looks_random, starts_with_a_reference, starts_with_an_expression,
};
use super::{arguments, named, names, prompts, scan, tokens, urls};

#[cfg_attr(not(test), expect(dead_code, reason = "the name and the samples are for readers and tests"))]
struct SecretRule {
    name: &'static str,
    /// `«»` stand around what must be hidden.
    hides: &'static str,
    keeps: &'static str,
    effect: Effect,
}

enum Effect {
    /// Gives the places of one kind of secret.
    Find(fn(&str, &mut Vec<Range<usize>>)),
    /// These two judge a value whose name may be a secret's. The first that applies decides. With none, it is kept.
    Hide(fn(&NamedValue) -> bool),
    Keep(fn(&NamedValue) -> bool),
}

const RULES: &[SecretRule] = &[
    SecretRule {
        name: "a private key block",
        hides: "-----BEGIN EC PRIVATE KEY-----\n«MHcCAQ»\n-----END EC PRIVATE KEY-----",
        keeps: "-----BEGIN PUBLIC KEY-----\nMFkwEw\n-----END PUBLIC KEY-----",
        effect: Find(tokens::find_private_keys),
    },
    SecretRule {
        name: "a token that its issuer marks",
        hides: "refused «sk-a1B2c3D4e5F6g7H8i9J0»",
        keeps: "sk-hynix-memory-report-2024",
        effect: Find(tokens::find),
    },
    SecretRule {
        name: "a password in a URL",
        hides: "postgres://ann:«p@ss/w0rd»@db.example/shop",
        keeps: "http://localhost:8080/users/ann@example.com",
        effect: Find(urls::find),
    },
    SecretRule {
        name: "a password in the address of a Go database driver",
        hides: "ann:«swordfish»@tcp(db:3306)/shop",
        keeps: "ann@tcp(db:3306)/shop",
        effect: Find(urls::find_in_go_addresses),
    },
    SecretRule {
        name: "a program's password argument",
        hides: "mysql -p«swordfish» shop",
        keeps: "mkdir -pv shop",
        effect: Find(arguments::find),
    },
    SecretRule {
        name: "a secret that is piped to a program",
        hides: "echo «swordfish» | docker login --password-stdin",
        keeps: "open 'key.txt' | docker login --password-stdin",
        effect: Find(arguments::find_piped),
    },
    SecretRule {
        name: "the answer to a question",
        hides: "Password for bob: «hunter2xyz»",
        keeps: "[sudo] password for bob: Sorry, try again.",
        effect: Find(prompts::find),
    },
    SecretRule {
        name: "the variables in one of Nushell's diagnostics",
        hides: "╭─[Host Environment Variables:1:1]\n 1 │ \"DSN\"=\"«anything»\"",
        keeps: "╭─[entry #1:1:1]\n 1 │ \"DSN\"=\"anything\"",
        effect: Find(names::find_in_a_dump),
    },
    SecretRule {
        name: "a value after a label in another script, or of several words",
        hides: "密码：«hunter22»",
        keeps: "密码错误",
        effect: Find(scan::find),
    },
    SecretRule {
        name: "a password of several words in a settings file",
        hides: "db:\n  password: «correct horse battery»\n  user: ann",
        keeps: "password: too short\npassword: authentication failed",
        effect: Find(names::find_phrases),
    },
    SecretRule {
        name: "a message about a file",
        hides: "/run/passwd=«swordfish»",
        keeps: "cat: /etc/passwd: Unreadable",
        effect: Keep(|it| it.joint != Joint::Tight && it.before.ends_with('/')),
    },
    SecretRule {
        name: "a test runner's verdict",
        hides: "with-env {PASS: «swordfish»} { run }",
        keeps: "--- PASS: TestLogin2 (0.00s)",
        effect: Keep(|it| {
            it.name == "PASS"
                && !it.after_name.trim_start().starts_with('=')
                && !it.before.trim_end().ends_with(['{', ','])
        }),
    },
    SecretRule {
        name: "a mask, or a blank in a template",
        hides: "PASSWORD='«<x9Kq2vLm>»'",
        keeps: "PASSWORD=***** TOKEN='<your token>' SECRET=null",
        effect: Keep(|it| is_placeholder(it.value)),
    },
    SecretRule {
        name: "a shell's reference to where the secret is kept",
        hides: "PASSWORD='«$ecret»' TOKEN=«$x9Kq2vLm» SECRET=«(x9Kq2vLm»",
        keeps: "TOKEN=$env.CI_TOKEN PASSWORD=(open secret.txt) SECRET=\"$(pass show db)\"",
        effect: Keep(|it| !it.is_literal && starts_with_a_reference(it.from_value)),
    },
    SecretRule {
        name: "a call or a lookup in source code",
        hides: "token=«abc[def]»",
        keeps: "connect(token=os.environ['APP_TOKEN'])",
        effect: Keep(|it| !it.is_quoted && starts_with_an_expression(it.from_value)),
    },
    SecretRule {
        name: "a variable in source code",
        hides: "db.password = «swordfish»",
        keeps: "self.password = pasword",
        effect: Keep(|it| !it.is_quoted && is_identifier(it.value) && it.is_in_source_code()),
    },
    SecretRule {
        name: "a field or an argument that is passed on",
        hides: "Config(password=«swordfish»)",
        keeps: "login(password=password, token=args.token)",
        effect: Keep(|it| {
            let is_a_field = it.value.rsplit_once('.').is_some_and(|(_, field)| names::strength(field).is_some());
            let is_passed_on = it.value == it.name && it.after_value.starts_with([',', ')']);
            !it.is_quoted && is_identifier(it.value) && (is_a_field || is_passed_on)
        }),
    },
    SecretRule {
        name: "the name of an error",
        hides: "API_KEY=«NotPresent»",
        keeps: "missing API_KEY: NotPresent",
        effect: Keep(|it| {
            let is_one_name = it.value.trim_end_matches(['.', ':']).bytes().all(|b| b.is_ascii_alphabetic());
            let is_reported = it.is_in_a_sentence() || it.before.ends_with(": ") || it.is_variable();
            it.after_name.starts_with(':') && !it.is_quoted && is_reported && is_one_name && is_complaint(it.value)
        }),
    },
    SecretRule {
        name: "a complaint about a field",
        hides: r#"{"password": "«correct horse»"}"#,
        keeps: r#"{"password": "must not be blank"}"#,
        effect: Keep(|it| {
            let is_a_field = it.after_name.trim_start_matches(['\\', '"', '\'']).starts_with(':');
            let is_a_sentence = it.value.contains(' ') && !it.value.split(' ').any(looks_random);
            is_a_field && is_a_sentence && is_complaint(it.value)
        }),
    },
    SecretRule {
        name: "the next flag",
        hides: "login --password=«-swordfish»",
        keeps: "login --password --verbose",
        effect: Keep(|it| {
            !it.is_quoted
                && !looks_random(it.value)
                && it.value.trim_start_matches('[').starts_with('-')
                && !it.after_name.starts_with('=')
        }),
    },
    SecretRule {
        name: "a help text",
        hides: "--password=«PASSWORD1»",
        keeps: "--password=PASSWORD\n--passphrase    Encrypt with it",
        effect: Keep(|it| {
            let Some(flag) = it.name.strip_prefix("--").filter(|_| !it.is_quoted) else { return false };
            it.value == flag.to_ascii_uppercase().replace('-', "_")
                || (it.is_prose() && it.after_name.starts_with("  "))
        }),
    },
    SecretRule {
        name: "a Cookie header",
        hides: "Cookie: «sid=abc; theme=dark»",
        keeps: "bad cookie: too large",
        effect: Hide(|it| it.lowercase_name.ends_with("cookie") && it.joint == Joint::Loose && it.value.contains('=')),
    },
    SecretRule {
        name: "an Authorization header",
        hides: "Authorization: Basic «abc» was sent",
        keeps: "authorization failed",
        effect: Hide(|it| it.has_scheme),
    },
    SecretRule {
        name: "a setting of a tool, or a line of .netrc",
        hides: "npm config set _authToken «abcdef»",
        keeps: "run npm config set _authToken to fix this",
        effect: Hide(|it| {
            let words: Vec<&str> = it.before.rsplitn(5, ' ').collect();
            let is_set = matches!(words[..], [_, "set", "config" | "configure", ..] | ["", _, "login", _, _]);
            is_set && it.joint == Joint::Space && it.is_strong() && !it.is_prose()
        }),
    },
    SecretRule {
        name: "a string after the word password, as in SQL",
        hides: "CREATE USER a WITH PASSWORD '«swordfish»'",
        keeps: "Unexpected token 'else'",
        effect: Hide(|it| it.is_quoted && it.lowercase_name.ends_with("password")),
    },
    SecretRule {
        name: "a string in a variable called token or secret",
        hides: "let token = '«abcdef»'",
        keeps: "let token = '{'",
        effect: Hide(|it| {
            let is_assigned = it.is_quoted && it.after_name.starts_with(" =");
            is_assigned && matches!(it.lowercase_name.as_str(), "token" | "secret") && it.value.len() >= 6
        }),
    },
    SecretRule {
        name: "a random word after a name and a space",
        hides: "[X-Api-Key «a1b2c3d4»]",
        keeps: "GITHUB_TOKEN is not set, and key ed25519-2024-backup-host is missing",
        effect: Hide(|it| {
            let is_distinct = it.is_quoted || (it.value.len() >= 16 && it.lowercase_name != "key");
            let is_likely = it.is_strong() || (is_distinct && !it.value.starts_with(['/', '~']));
            it.joint == Joint::Space && is_likely && looks_random(it.value)
        }),
    },
    SecretRule {
        name: "a sentence that mentions a flag",
        hides: "login --password «swordfish» now",
        keeps: "use the --password option instead",
        effect: Keep(|it| {
            it.joint == Joint::Tight && !it.after_name.starts_with('=') && it.is_prose() && it.before.ends_with("the ")
        }),
    },
    SecretRule {
        name: "a message about a secret",
        hides: "DB_PASSWORD = «swordfish» is wrong",
        keeps: "API_TOKEN: parameter null or not set\nPassword: su: Authentication failure",
        effect: Keep(|it| {
            let is_assigned = it.is_variable() && !it.after_name.starts_with(':');
            let rest_of_line = it.after_value.lines().next().unwrap_or_default();
            let is_a_programs_name =
                it.value.strip_suffix(':').is_some_and(is_identifier) && is_complaint(rest_of_line);
            let is_cookie = it.lowercase_name.ends_with("cookie") && !it.is_quoted;
            it.joint == Joint::Loose && (is_cookie || is_a_programs_name || (it.is_prose() && !is_assigned))
        }),
    },
    SecretRule {
        name: "a type",
        hides: "password: «x9(Kq2vLm»",
        keeps: "fn login(password: &str, api_key: Option<String>, secret: Some(name))",
        effect: Keep(|it| {
            let is_generic = it.value.split_once(['(', '<']).is_some_and(|(name, _)| is_identifier(name));
            !it.is_quoted && it.joint == Joint::Loose && (is_generic || it.value == "&str") && !looks_random(it.value)
        }),
    },
    SecretRule {
        name: "a value with a secret's name",
        hides: "PGPASSWORD=«swordfish» psql",
        keeps: "PASSWORD_FILE=/run/db psql",
        effect: Hide(|it| it.joint != Joint::Space && it.is_strong()),
    },
    SecretRule {
        name: "a random value with a name that ordinary messages have too",
        hides: "invalid token: «9f8e7d6c5b4a»",
        keeps: "unexpected token: identifier",
        effect: Hide(|it| it.joint != Joint::Space && it.is_hinted()),
    },
];

/// The place of each secret. They may overlap.
pub fn secrets(text: &str) -> Vec<Range<usize>> {
    secrets_by(text, RULES.iter())
}

fn secrets_by<'r>(text: &str, rules: impl Iterator<Item = &'r SecretRule> + Clone) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for rule in rules.clone() {
        if let Find(find) = rule.effect {
            find(text, &mut ranges);
        }
    }
    let is_secret = |value: &NamedValue| {
        let verdict = rules.clone().find_map(|rule| match rule.effect {
            Find(_) => None,
            Hide(applies) => applies(value).then_some(true),
            Keep(applies) => applies(value).then_some(false),
        });
        verdict.unwrap_or(false)
    };
    named::find(text, is_secret, &mut ranges);
    ranges.retain(|range| !range.is_empty() && !text[range.start..].starts_with(super::scan::PLACEHOLDER));
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked<'r>(sample: &str, rules: impl Iterator<Item = &'r SecretRule> + Clone) -> String {
        let mut text = sample.replace(['«', '»'], "");
        let mut ranges = secrets_by(&text, rules);
        ranges.sort_by_key(|range| std::cmp::Reverse(range.start));
        ranges.dedup();
        for range in ranges {
            text.replace_range(range.clone(), &format!("«{}»", &text[range]));
        }
        text
    }

    #[test]
    fn each_rule_hides_one_sample_and_keeps_the_other() {
        let samples = RULES.iter().flat_map(|rule| [rule.hides, rule.keeps]);
        let results = samples.map(|sample| (sample, marked(sample, RULES.iter())));
        let wrong: Vec<_> = results.filter(|(sample, result)| sample != result).collect();
        assert!(wrong.is_empty(), "{wrong:#?}");
    }

    #[test]
    fn each_rule_is_needed_for_its_samples() {
        let is_idle = |rule: &&SecretRule| {
            let others = RULES.iter().filter(|other| other.name != rule.name);
            [rule.hides, rule.keeps].iter().all(|sample| marked(sample, others.clone()) == *sample)
        };
        assert_eq!(RULES.iter().filter(is_idle).map(|rule| rule.name).collect::<Vec<_>>(), [""; 0]);
    }
}
