use super::{diagnosis, run};
use crate::failure::{Execution, diagnose, redact};

/// Each text, with `«»` around what must be hidden.
const SAMPLES: &[&str] = &[
    "$env.TOKEN = '«abc»'; deploy",
    "$env.OPENAI_API_KEY = \"«two words»\"",
    "$env.DB_PASSWORD = «swordfish»; psql",
    "with-env {GITHUB_TOKEN: «abcdef», DEBUG: 1} { gh pr list }",
    "with-env { API_KEY: \"«abcdef»\" } { run }",
    "load-env {'AWS_SECRET_ACCESS_KEY': '«wJalr/K7MDENG+bPxRf»'}",
    "PGPASSWORD=«swordfish» psql -h db",
    "export SECRET_KEY_BASE=«0a1b2c»",
    r"login --password «correct\ horse\ battery» --user ann",
    r"PASSWORD=«a\ b» run",
    "login --api-key=«abcdef» --verbose",
    "git clone https://ann:«p@ss/w0rd»@example.com/a.git",
    "redis://:«swordfish»@cache:6379/0",
    "GET /v1/items?api_key=«abcdef»&page=2",
    "curl -H 'Authorization: Bearer «abc.def»' -u ann:«swordfish» example.com",
    "> Authorization: Basic «YW5uOnB3»",
    "> Cookie: «sid=abc; theme=dark»",
    "http get --headers [Authorization 'Bearer «a1b2c3d4e5f6g7h8»'] $url",
    "http get --headers [X-Api-Key «a1b2c3d4»] $url",
    "mysql -u root -p«swordfish» shop",
    r"mysql -p«sword\ fish» shop",
    "+ sshpass -p '«sword fish»' ssh db",
    r#"{"user": "ann", "password": "«sw\"ord»", "accessToken": "«abc»"}"#,
    r#"body: "{\"client_secret\": \"«abc»\"}""#,
    "  password: «swordfish»",
    "Server=db;Password=«swordfish»;",
    "<password>«swordfish»</password>",
    "│ GITHUB_TOKEN │ «abcdef» │",
    "//registry.example.com/:_authToken=«abcdef»",
    "invalid token: «9f8e7d6c5b4a»",
    "密钥«sk-proj-a1B2c3D4e5F6g7H8i9J0»无效",
    "请用password=«秘密の言葉»",
    "{token: «abcdef»}",
    "Uid=ann;Pwd=«swordfish»;",
    "密码：«hunter22»",
    "密码是«hunter22»，请重试",
    "curl -uann:«swordfish» --proxy-user=bob:«swordfish» --oauth2-bearer «abcdef» example.com",
    "http get -u ann -p «swordfish» $url",
    "echo «swordfish» | docker login --password-stdin",
    "'«sword fish»' | sudo -S ls",
    "cargo login «cioAbc123»",
    "gh secret set DEPLOY --body «swordfish»",
    "kubectl create secret generic a --from-literal=db=«swordfish»",
    "keytool -storepass «swordfish» -list",
    "aws configure set aws_secret_access_key «wJalrXUtnFEMI»",
    "npm config set //example.com/:_authToken «abcdef»",
    "machine example.com login ann password «swordfish»",
    "let token = '«abcdef»'; deploy",
    "CREATE USER a WITH PASSWORD '«swordfish»'; ALTER USER b IDENTIFIED BY '«swordfish»'",
    "open ann:«swordfish»@tcp(db:3306)/shop",
    "- name: DB_PASSWORD\n  value: «swordfish»",
    r#"{"name": "API_TOKEN", "value": "«abcdef»"}"#,
    "password: |\n  «swordfish»\nuser: ann",
    "client-key-data: «LS0tLS1CRUdJTg»",
    "Incorrect API key provided: «abcdef»",
    "key «AKIAIOSFODNN7EXAMPLE».",
    "-----BEGIN RSA PRIVATE KEY-----\n«MIIEow\nIBAAKC==»\n-----END RSA PRIVATE KEY-----\nerror: bad key",
    "-----BEGIN OPENSSH PRIVATE KEY-----\n«b3BlbnNz\naC1rZXk»\nerror: cut short",
    "the start was lost\n«b3BlbnNz\naC1rZXk»\n-----END PRIVATE KEY-----",
    "DB_PASSWORD='«(x9Kq2vLm»' API_TOKEN=\"«$x9Kq2vLm»\" SECRET='«{x9Kq2vLm}»'",
    "PASSWORD=«x9Kq2vLm)» run (TOKEN=«abc»)",
    "login --password «-x9Kq2vLm» --token '«$abc»'",
    "postgres://ann:«$x9Kq2vLm»@db postgres://ann:«(x9'K<q>2»@db postgres://ann:«123/x9#?»@db",
    r#"{"a":"amqp://ann:«swordfish»@mq","b":"bob@example.com"}"#,
    "mysql -p'«$x9Kq»' shop; curl -su ann:«$x9Kq2vLm» example.com",
    "Password for bob: «hunter2xyz»",
    "Password for 'https://bob@example.com': «correct horse»",
    "Paste your API key here: «abcdefgh»",
    "Enter passphrase for key '/home/ann/.ssh/id_ed25519': «sword fish»",
    "bob@example.com's password: «swordfish»",
    "AWS Secret Access Key [None]: «wJalr/K7MDENG»",
    "? Enter your token (input will not be visible) › «abcdefgh»",
    "Retype new password: «swordfish»",
    "Enter PIN: «4821»",
    "htpasswd -bc users ann «swordfish»; htpasswd -nb ann «x9Kq» > users",
    "sqlplus -s scott/«tiger»@//db:1521/shop @scripts/run.sql",
    "poetry publish -u ann -p «swordfish»; uv publish -t «abcdef»; dotnet nuget push a.nupkg -k «abcdef»",
    "poetry config pypi-token.pypi «abcdef»",
    "rabbitmqctl add_user ann «swordfish»",
    "[client]\npassword = «swordfish»",
    "  File \"a.py\", line 1, in f\n    password = '«swordfish»'",
    "token=«os.getenv('A','x9Kq2vLm')»",
    "   ╭─[Host Environment Variables:1:1]\n 1 │ \"DSN\"=\"«anything»\"\n   · ▲",
];

#[test]
fn secrets_are_hidden_whole() {
    let wrong: Vec<String> = SAMPLES
        .iter()
        .filter_map(|sample| {
            let expected = sample.split(['«', '»']).step_by(2).collect::<Vec<_>>().join("[REDACTED]");
            let redacted = redact(&sample.replace(['«', '»'], ""));
            (redacted != expected || redact(&redacted) != expected)
                .then(|| format!("{sample} => {}", redact(&redacted)))
        })
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_long_secret_is_hidden_to_its_end() {
    let secret = "a1".repeat(3000);
    assert_eq!(redact(&format!("token: '{secret}' TOKEN={secret} end")), "token: '[REDACTED]' TOKEN=[REDACTED] end");
}

#[test]
fn lookalikes_are_kept() {
    let changed: Vec<String> = [
        "sk-hynix and sk-hynix-memory-report-2024, task-a1B2c3D4e5F6g7H8i9J0",
        "npm_package_version=1.2.3 npm_config_user_agent",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 550e8400-e29b-41d4-a716-446655440000",
        "cat: /etc/passwd: Permission denied",
        "SyntaxError: Unexpected token '}'; unexpected token: identifier",
        "KeyError: 'database_url'",
        "password authentication failed for user \"ann\"",
        "error: GITHUB_TOKEN is not set",
        "deploy.sh: line 3: API_TOKEN: unbound variable",
        "TOKEN=$env.CI_TOKEN run --password-file /run/pw --max-tokens 100 --password-stdin",
        "let token = lexer.next_token();",
        "fn login(password: &str, api_key: String) {",
        "PWD=/home/ann SSH_AUTH_SOCK=/run/agent.1",
        "http://localhost:8080/users/ann@example.com git@example.com:a/b.git",
        "docker run -p 8080:80 -u 1000:1000 web; mkdir -p a; ssh -p 22 db",
        "tests/test_auth.py::test_token PASSED",
        "--- PASS: TestLogin2 (0.00s)",
        "src/token.rs:12:5: error",
        "[sudo] password for ann:",
        "run cargo login first, or open 'key.txt' | docker login --password-stdin",
        "the login with password failed",
        "  File \"a.py\", line 3, in login\n    connect(user=name, password=pasword)",
        "api_key = os.getenv(\"OPENAI_API_KEY\"); const token = proces.env.TOKEN; password: process.env.DB_PASSWORD",
        "4 |     let password = pasword;",
        "Error: API_KEY: NotPresent",
        "could not read token: EOF",
        "fatal: could not read Password for 'https://example.com': No such device or address",
        "Enter file in which to save the key (/home/ann/.ssh/id_ed25519): /tmp/key",
        "Unexpected token at line 3: else",
        "Public key: abcdef\nToken name: deploy\nPassword: su: Authentication failure",
        "postgres://ann:$DB_PASSWORD@db postgres://ann:($env.PW)@db postgres://ann:${PW}@db",
        "htpasswd -c users ann; sqlplus / as sysdba; sqlplus /nolog @scripts/run.sql",
        "at s.decodeBase64RequestHeaders (4b1d02d0ae598e95dc970b74767f19372d61af89fceb02d0ae598e95dc970b7)",
        "usage: age --passphrase [-a] --token=TOKEN\n  --passphrase    Encrypt with it",
    ]
    .into_iter()
    .filter(|text| redact(text) != *text)
    .map(redact)
    .collect();
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
fn a_secret_from_the_command_or_the_environment_is_hidden_where_nothing_marks_it() {
    assert_eq!(crate::failure::redact("hunter2\n[sudo] password for ann: "), "[REDACTED]\n[sudo] password for ann: ");
    let environment = [("CI_TOKEN".into(), "opaque-value".into()), ("EDITOR".into(), "helix-editor".into())];
    let run = run("login --password Tr0ub4dor", 1, "error: Tr0ub4dor, opaque-value and helix-editor were refused");
    let found = diagnose(&Execution { environment: &environment, ..run });
    assert_eq!(found.excerpt, "error: [REDACTED], [REDACTED] and helix-editor were refused");
    assert_eq!(found.reason, found.excerpt);
}

#[test]
fn a_variables_secret_is_hidden_whatever_it_starts_with() {
    let excerpt = |name: &str, value: &str, echoed: &str| {
        let (environment, output) = ([(name.into(), value.into())], format!("refused {echoed}"));
        diagnose(&Execution { environment: &environment, ..run("deploy", 1, &output) }).excerpt
    };
    for value in ["/K7MDENG/bPxRfiCY+x9Kq", "~x9Kq2vLm", "$x9Kq2vLm", "(x9Kq2vLm)", "/swordfish"] {
        assert_eq!(excerpt("AWS_SECRET_ACCESS_KEY", value, value), "refused [REDACTED]");
    }
    assert_eq!(excerpt("DATABASE_URL", "postgres://ann:x9Kq2vLm@db", "x9Kq2vLm"), "refused [REDACTED]");
    for path in ["/home/ann/key.json", "~/.ssh/id_ed25519", "/run/secrets/db"] {
        assert_eq!(excerpt("GOOGLE_APPLICATION_CREDENTIALS", path, path), format!("refused {path}"));
    }
}

#[test]
fn colour_inside_a_secret_does_not_hide_it_from_redaction() {
    let found = diagnosis("run", 1, "bad \x1b[31mghp_\x1b[0ma1B2c3D4e5F6g7H8i9J0k1L2");
    assert_eq!(found.excerpt, "bad [REDACTED]");
}

#[test]
fn a_password_is_hidden_when_its_program_is_mistyped() {
    for command in ["crul -u me:madeupTT20 x", "msyql -uroot -pmadeupTT20"] {
        let diagnosis = crate::failure::diagnose(&super::run(command, 1, command));
        assert!(!format!("{diagnosis:?}").contains("madeupTT20"), "{diagnosis:?}");
    }
}
