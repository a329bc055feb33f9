use std::path::PathBuf;
use std::time::Duration;

use reqwest::{Certificate, Client, NoProxy, Proxy, RequestBuilder, Url};

use super::refusal::cause;
use crate::abi::extension::Env;
use crate::host::fault::{Fault, Result};

/// The shell's variables that say how to reach a server, beside the one with the key.
pub const NETWORK_VARIABLES: [&str; 10] = [
    "OLLAMA_HOST",
    "https_proxy",
    "HTTPS_PROXY",
    "http_proxy",
    "HTTP_PROXY",
    "all_proxy",
    "ALL_PROXY",
    "no_proxy",
    "NO_PROXY",
    "SSL_CERT_FILE",
];

/// What a request takes from the shell's variables. They are secret, so it has no `Debug`.
pub struct Credentials {
    pub key: Option<String>,
    pub headers: Vec<(String, String)>,
}

/// Where chat completions are asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub url: Url,
    socket: Option<PathBuf>,
}

impl Endpoint {
    /// Reads `http(s)://HOST/BASE`, `unix:/PATH` or `unix:/PATH:/BASE`.
    pub fn parse(text: &str) -> Result<Self> {
        let bad = |problem: &str| {
            Fault::invalid(format!("bad URL: {problem}"))
                .help("Give the API's base, such as http://localhost:11434/v1 or unix:/run/llama.sock")
        };
        let (socket, address) = match text.strip_prefix("unix:") {
            Some(rest) => {
                let rest = rest.strip_prefix("//").unwrap_or(rest);
                let (path, base) = rest.split_once(":/").unwrap_or((rest, "v1"));
                (Some(PathBuf::from(path)), format!("http://localhost/{base}"))
            }
            None => (None, text.to_owned()),
        };
        if socket.as_ref().is_some_and(|path| !path.is_absolute()) {
            return Err(bad("a socket's path must be absolute"));
        }
        if !["http://", "https://"].iter().any(|scheme| address.to_ascii_lowercase().starts_with(scheme)) {
            return Err(bad("it must start with http://, https:// or unix:"));
        }
        let mut url = Url::parse(&address).map_err(|error| bad(&error.to_string()))?;
        let is_secret = |name: &str| ["key", "token", "secret"].iter().any(|word| name.to_lowercase().ends_with(word));
        if !url.username().is_empty() || url.password().is_some() || url.query_pairs().any(|pair| is_secret(&pair.0)) {
            return Err(Fault::invalid("the URL holds a credential, and URLs are stored")
                .help("Put the key in an environment variable, and name that with --key-env."));
        }
        let base = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        url.set_path(&format!("{base}/chat/completions"));
        Ok(Self { url, socket })
    }

    pub fn models_url(&self) -> Url {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/models", self.url.path().trim_end_matches("/chat/completions")));
        url
    }

    /// A path of Ollama's own API, which lies beside `/v1`.
    pub fn beside_base(&self, path: &str) -> Option<Url> {
        let mut url = self.url.clone();
        url.set_path(&format!("{}/{path}", self.url.path().strip_suffix("/v1/chat/completions")?));
        Some(url)
    }

    /// Puts the key where this server looks for it.
    pub fn with_credentials(&self, request: RequestBuilder, credentials: &Credentials) -> RequestBuilder {
        let request = credentials.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        match credentials.key.as_deref() {
            None => request,
            // Azure takes a key in this header, and only a sign-in token, which is a JWT, as a bearer.
            Some(key) if self.url.path().contains("/openai/deployments/") && !key.starts_with("eyJ") => {
                request.header("api-key", key)
            }
            // Only its chat completions take a bearer. Its list of models does not.
            Some(key) if self.url.host_str() == Some("api.anthropic.com") => {
                request.bearer_auth(key).header("x-api-key", key).header("anthropic-version", "2023-06-01")
            }
            Some(key) => request.bearer_auth(key),
        }
    }

    fn is_local(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default();
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
    }

    /// A client that talks to this server alone, by the route that `env` gives.
    pub fn client(&self, env: &Env) -> Result<Client> {
        let secure = self.url.scheme() == "https";
        let variable = |name: &str| {
            [name, &name.to_uppercase()].iter().find_map(|name| env.get(*name)).filter(|value| !value.is_empty())
        };
        let mut builder = Client::builder()
            .user_agent(concat!("nu_plugin_agent/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .connect_timeout(Duration::from_secs(15))
            .tls_built_in_root_certs(secure)
            .pool_idle_timeout(Duration::from_secs(30))
            // Without TLS a new connection costs next to nothing, and a reused one can stall on delayed ACKs.
            .pool_max_idle_per_host(if secure { crate::abi::extension::MAX_JOBS } else { 0 });
        let proxy = variable(if secure { "https_proxy" } else { "http_proxy" }).or_else(|| variable("all_proxy"));
        if let Some(socket) = &self.socket {
            builder = builder.unix_socket(socket.clone());
        } else if let Some(proxy) = proxy.filter(|_| !self.is_local()) {
            let proxy = Proxy::all(proxy).map_err(|_| Fault::invalid("the shell's proxy variable is not a URL"))?;
            builder = builder.proxy(proxy.no_proxy(variable("no_proxy").and_then(|list| NoProxy::from_string(list))));
        }
        if let Some(path) = env.get("SSL_CERT_FILE").filter(|path| secure && !path.is_empty()) {
            let bundle = crate::host::store::files::read(path.as_ref())?;
            let certificates = Certificate::from_pem_bundle(bundle.as_bytes())
                .map_err(|_| Fault::invalid(format!("SSL_CERT_FILE ({path}) is not a PEM bundle")))?;
            builder = certificates.into_iter().fold(builder, |builder, root| builder.add_root_certificate(root));
        }
        builder.build().map_err(|error| Fault::new("EIO", format!("can't set up HTTP: {}", cause(&error))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_completions_path() {
        for (text, url, socket) in [
            ("http://localhost:11434/v1/", "http://localhost:11434/v1/chat/completions", None),
            (
                "https://a.test/v1/chat/completions?api-version=1",
                "https://a.test/v1/chat/completions?api-version=1",
                None,
            ),
            ("unix:/run/a.sock", "http://localhost/v1/chat/completions", Some("/run/a.sock")),
            ("unix:///run/a.sock:/api/v2", "http://localhost/api/v2/chat/completions", Some("/run/a.sock")),
        ] {
            let endpoint = Endpoint::parse(text).unwrap();
            assert_eq!((endpoint.url.as_str(), endpoint.socket), (url, socket.map(PathBuf::from)));
        }
    }

    #[test]
    fn refuses_what_is_no_address_or_holds_a_secret() {
        for text in
            ["localhost:8080", "ftp://a.test", "unix:a.sock", "http://", "http://u:p@a.test", "http://a.test?api_key=1"]
        {
            assert!(Endpoint::parse(text).is_err(), "{text}");
        }
    }
}
