//! Tokens that their issuer marks with a prefix.

use std::ops::Range;

use super::scan::{occurrences, run_length};

/// Prefixes, the least number of characters after them, and the punctuation that those may include.
pub const FORMATS: &[(&[&str], usize, &str)] = &[
    // OpenAI, Anthropic, OpenRouter and others; xAI, Perplexity, NVIDIA
    (&["sk-", "xai-", "pplx-", "nvapi-"], 16, "-_"),
    // GitHub, GitLab
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], 16, "_"),
    (&["glpat-", "glrt-", "gldt-", "glptt-"], 16, "-_."),
    // AWS, Google, Alibaba, DigitalOcean
    (&["AKIA", "ASIA", "LTAI"], 12, ""),
    (&["AIza", "GOCSPX-", "ya29."], 20, "-_."),
    (&["dop_v1_", "doo_v1_"], 32, ""),
    // Slack, Discord
    (&["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xapp-"], 10, "-"),
    (&["hooks.slack.com/services/", "discord.com/api/webhooks/"], 20, "-_/"),
    // Telegram
    (&["api.telegram.org/"], 30, "-_:"),
    // Stripe, Shopify, SendGrid
    (&["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_", "shpat_", "shpss_"], 10, ""),
    (&["SG."], 40, "-_."),
    // Package registries and model hosts
    (&["npm_", "hf_", "gsk_", "r8_", "rubygems_"], 28, ""),
    (&["pypi-", "dckr_pat_"], 24, "-_"),
    // Vault, age, Tailscale, Netlify, Pulumi, Linear, Grafana, Atlassian
    (&["hvs.", "hvb.", "AGE-SECRET-KEY-", "tskey-", "nfp_", "pul-", "lin_api_", "glsa_", "ATATT"], 24, "-_="),
    // JSON Web Tokens
    (&["eyJ"], 24, "-_."),
    // HTTP authorization
    (&["Bearer ", "bearer "], 12, "-_.~+/="),
];

pub fn find(text: &str, ranges: &mut Vec<Range<usize>>) {
    for &(prefixes, min_length, punctuation) in FORMATS {
        for prefix in prefixes {
            let mut done = 0;
            for start in occurrences(text, prefix) {
                if start < done || !starts_word(&text[..start]) {
                    continue;
                }
                let rest = &text[start + prefix.len()..];
                let length = run_length(rest, |b| b.is_ascii_alphanumeric() || punctuation.as_bytes().contains(&b));
                let body = rest[..length].trim_end_matches('.');
                done = start + prefix.len() + body.len();
                if body.len() >= min_length && !is_words(body) {
                    ranges.push(if prefix.ends_with([' ', '/']) { start + prefix.len() } else { start }..done);
                }
            }
        }
    }
}

/// `task-` does not hold `sk-`, but `\nsk-` in JSON and `%3Dsk-` in a URL do.
fn starts_word(before: &str) -> bool {
    match before.as_bytes() {
        [.., b'\\', _] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

/// Like the end of `sk-hynix-memory-report-2024` or `Bearer authentication`.
fn is_words(body: &str) -> bool {
    body.split(['-', '_', '.']).all(|part| {
        let is_word = part.len() <= 15 && part.bytes().skip(1).all(|b| b.is_ascii_lowercase());
        is_word || part.len() <= 4
    })
}
