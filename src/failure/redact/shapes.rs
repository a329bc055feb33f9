//! The shapes of tokens that their issuers mark.

use Body::{Capitals, Hex, Mixed, NotWords};

pub struct TokenShape {
    #[cfg_attr(not(test), expect(dead_code, reason = "it is for readers and tests"))]
    pub issuer: &'static str,
    /// Any one of these, separated by `|`. A mark that ends with a space, `/` or `=` is not itself hidden.
    pub marks: &'static str,
    /// The least number of characters before the mark. With none, the mark starts a word.
    pub before: usize,
    /// The least number of characters after the mark.
    pub after: usize,
    /// What those characters may be, besides letters and digits.
    pub punctuation: &'static str,
    pub body: Body,
}

/// What tells a token from a name that happens to have its mark. The commoner the mark, the stricter this is.
#[derive(Clone, Copy)]
pub enum Body {
    NotWords,
    /// It has small letters, capitals and digits, in no order.
    Mixed,
    Hex,
    /// Capitals and digits only.
    Capitals,
}

const BASE64: &str = "+/=";
const URL_SAFE: &str = "-_";
const DOTTED: &str = "-_.=";

const fn prefix(
    issuer: &'static str,
    marks: &'static str,
    after: usize,
    punctuation: &'static str,
    body: Body,
) -> TokenShape {
    TokenShape { issuer, marks, before: 0, after, punctuation, body }
}

impl TokenShape {
    const fn behind(self, before: usize) -> Self {
        Self { before, ..self }
    }
}

pub const SHAPES: &[TokenShape] = &[
    // Models
    prefix("OpenAI, Anthropic, OpenRouter", "sk-", 16, URL_SAFE, NotWords),
    prefix("xAI, Perplexity, NVIDIA", "xai-|pplx-|nvapi-", 16, URL_SAFE, NotWords),
    prefix("Hugging Face, Groq, Replicate", "hf_|api_org_|gsk_|r8_", 28, "", NotWords),
    prefix("LangSmith, Pinecone, Tavily", "lsv2_pt_|lsv2_sk_|pcsk_|tvly-", 28, URL_SAFE, NotWords),
    prefix("Amazon Bedrock", "ABSK|bedrock-api-key-", 28, BASE64, NotWords),
    // Clouds
    prefix("AWS", "AKIA|ASIA", 12, "", NotWords),
    prefix("AWS", "ABIA|ACCA|A3T", 16, "", Capitals),
    prefix("Alibaba Cloud", "LTAI", 12, "", NotWords),
    prefix("Azure", "Q~", 31, "-_.~", NotWords).behind(4),
    prefix("Azure", "JQQJ99", 20, "", NotWords).behind(30),
    prefix("Google", "AIza|GOCSPX-|ya29.", 20, "-_.", NotWords),
    prefix("Google", "1//0", 40, URL_SAFE, Mixed),
    prefix("Cloudflare", "v1.0-", 170, "-", Hex),
    prefix("DigitalOcean", "dop_v1_|doo_v1_|dor_v1_", 32, "", NotWords),
    prefix("Fly.io", "fo1_|fm1a_|fm1r_|fm2_", 40, "-_+/=", NotWords),
    prefix("Heroku", "HRKU-", 36, URL_SAFE, NotWords),
    prefix("Netlify", "nfp_", 24, URL_SAFE, NotWords),
    prefix("OpenShift", "sha256~", 43, URL_SAFE, NotWords),
    prefix("Scalingo", "tk-us-", 48, URL_SAFE, NotWords),
    prefix("Yandex Cloud", "AQVN", 35, URL_SAFE, Mixed),
    prefix("Yandex Cloud", "t1.", 88, DOTTED, Mixed),
    prefix("Defined Networking, Tailscale", "dnkey-|tskey-", 24, "-_=", NotWords),
    prefix("SettleMint", "sm_aat_|sm_pat_|sm_sat_", 16, "", NotWords),
    // Source, builds and packages
    prefix("GitHub", "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", 16, "_", NotWords),
    prefix("GitLab", "glpat-|glrt-|gldt-|glptt-|glcbt-|glft-|glffct-|glimt-", 16, "-_.", NotWords),
    prefix("GitLab", "glagent-|gloas-|glsoat-|GR1348941|_gitlab_session=", 16, "-_.", NotWords),
    prefix("Atlassian", "ATATT|ATBB|ATCTT", 24, "-_=", NotWords),
    prefix("Sourcegraph", "sgp_", 40, "_", NotWords),
    prefix("SonarQube", "squ_|sqp_|sqa_", 40, "", NotWords),
    prefix("Buildkite, CircleCI", "bkua_|CCIPAT_", 40, "_", NotWords),
    prefix("Harness", "pat.|sat.", 68, "-_.", Mixed),
    prefix("Octopus Deploy", "API-", 26, "", Capitals),
    prefix("npm, RubyGems, Clojars", "npm_|rubygems_|CLOJARS_|clojars_", 28, "", NotWords),
    prefix("PyPI, Docker Hub", "pypi-|dckr_pat_|dckr_oat_", 24, URL_SAFE, NotWords),
    prefix("NuGet", "oy2", 43, "", NotWords),
    prefix("Artifactory", "AKCp|cmVmd", 59, "", NotWords),
    // Infrastructure and vaults
    prefix("Terraform Cloud", ".atlasv1.", 60, "-_=", NotWords).behind(14),
    prefix("Pulumi, Infracost", "pul-|ico-", 32, "", NotWords),
    prefix("Vault", "hvs.|hvb.|hvr.", 24, "-_=", NotWords),
    prefix("Vault", "s.", 24, "", Mixed),
    prefix("1Password", "ops_eyJ", 40, "-_+/=", NotWords),
    prefix("1Password", "A3-", 36, "-", Capitals),
    prefix("Doppler", "dp.pt.|dp.st.|dp.sa.|dp.ct.", 40, "-_.", NotWords),
    prefix("age", "AGE-SECRET-KEY-", 24, "", NotWords),
    prefix("Authress", ".acc_|.acc-", 40, "-_.+/=", NotWords).behind(12),
    // Data and monitoring
    prefix("Databricks", "dapi", 32, "-", Hex),
    prefix("ClickHouse Cloud", "4b1d", 38, "", Mixed),
    prefix("PlanetScale", "pscale_tkn_|pscale_oauth_|pscale_pw_", 32, DOTTED, NotWords),
    prefix("Supabase", "sbp_|sb_secret_", 28, URL_SAFE, NotWords),
    prefix("Airtable", "pat", 79, ".", Mixed),
    prefix("Prefect", "pnu_|pnb_", 36, "", NotWords),
    prefix("MaxMind", "_mmk", 0, "_", NotWords).behind(36),
    prefix("Grafana", "glsa_|glc_|eyJr", 24, "_+/=", NotWords),
    prefix("Sentry", "sntrys_|sntryu_", 40, "_+/=", NotWords),
    prefix("Dynatrace", "dt0c01.", 80, ".", NotWords),
    prefix("New Relic", "NRAK-|NRII-|NRJS-", 19, "-", NotWords),
    // Messages
    prefix("Slack", "xoxb-|xoxp-|xoxa-|xoxr-|xoxs-|xoxo-|xoxe-|xoxc-|xoxe.|xapp-", 8, "-", NotWords),
    prefix("Slack", "hooks.slack.com/services/|hooks.slack.com/workflows/", 20, "-_+/", NotWords),
    prefix("Slack", "hooks.slack.com/triggers/", 20, "-_+/", NotWords),
    prefix("Discord", "discord.com/api/webhooks/|discordapp.com/api/webhooks/", 20, "-_/", NotWords),
    prefix("Microsoft Teams", "webhook.office.com/webhookb2/|outlook.office.com/webhook/", 40, "-_/@", NotWords),
    prefix("Telegram", "api.telegram.org/", 30, "-_:", NotWords),
    prefix("Telegram", ":AA", 33, URL_SAFE, Mixed).behind(8),
    prefix("Facebook", "EAA", 100, "", NotWords),
    prefix("Twilio", "SK", 32, "", Hex),
    prefix("SendGrid", "SG.", 40, DOTTED, NotWords),
    prefix("Brevo", "xkeysib-|xsmtpsib-", 64, "-", NotWords),
    prefix("Mailchimp", "-us", 1, "", Hex).behind(32),
    // Payments and shipping
    prefix("Stripe", "sk_live_|sk_test_|sk_prod_|rk_live_|rk_test_|rk_prod_|whsec_", 10, "", NotWords),
    prefix("Shopify", "shpat_|shpss_|shpca_|shppa_", 10, "", NotWords),
    prefix("Square", "EAAA|sq0atp-|sq0csp-", 22, URL_SAFE, NotWords),
    prefix("Flutterwave", "FLWSECK-|FLWSECK_TEST-|FLWPUBK_TEST-", 12, "-", NotWords),
    prefix("Duffel, Shippo", "duffel_test_|duffel_live_|shippo_test_|shippo_live_", 40, "-_=", NotWords),
    prefix("EasyPost", "EZAK|EZTK", 54, "", NotWords),
    // Other services
    prefix("Notion", "ntn_", 40, "", NotWords),
    prefix("Notion", "secret_", 43, "", Mixed),
    prefix("Linear, ReadMe, Adobe", "lin_api_|lin_oauth_|rdme_|p8e-", 24, "", NotWords),
    prefix("Postman", "PMAK-", 59, "-", NotWords),
    prefix("Figma, Frame.io, Typeform", "figd_|fio-u-|tfp_", 40, DOTTED, NotWords),
    prefix("Dropbox", "sl.", 130, DOTTED, Mixed),
    prefix("42", "s-s4t2ud-|s-s4t2af-", 64, "", NotWords),
    // Standards
    prefix("a JSON Web Token", "eyJ", 24, "-_.", NotWords),
    prefix("a JSON Web Token in Base64", "ZXlK", 40, "-_+/=", NotWords),
    prefix("HTTP authorization", "Bearer |bearer ", 12, "-_.~+/=", NotWords),
];
