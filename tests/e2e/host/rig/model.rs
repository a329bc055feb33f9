//! A scripted OpenAI-style server.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

use crate::support::{PATIENCE, wait_until};

pub struct Model {
    pub url: String,
    shared: Arc<Shared>,
}

struct Shared {
    script: Box<dyn Fn(&mut Exchange) + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    released: Mutex<bool>,
    release: Condvar,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub head: String,
    pub body: Value,
}

/// One request, and the connection to answer it on.
pub struct Exchange {
    pub request: Request,
    /// Counts from 0.
    pub number: usize,
    stream: Box<dyn Write>,
    shared: Arc<Shared>,
}

impl Model {
    pub fn start(script: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        Self::serve(url, move || listener.accept().unwrap().0, script)
    }

    pub fn on_socket(path: &Path, script: impl Fn(&mut Exchange) + Send + Sync + 'static) -> Self {
        let listener = UnixListener::bind(path).unwrap();
        Self::serve(format!("unix:{}", path.display()), move || listener.accept().unwrap().0, script)
    }

    /// Answers `re: PROMPT`. A prompt that starts with `hold` gets its first half, and the rest after `release`.
    pub fn echo() -> Self {
        Self::start(Exchange::echo)
    }

    fn serve<S: Read + Write + Send + 'static>(
        url: String,
        accept: impl Fn() -> S + Send + 'static,
        script: impl Fn(&mut Exchange) + Send + Sync + 'static,
    ) -> Self {
        let (requests, released, release) = Default::default();
        let shared = Arc::new(Shared { script: Box::new(script), requests, released, release });
        let model = Self { url, shared: shared.clone() };
        std::thread::spawn(move || {
            loop {
                let (stream, shared) = (accept(), shared.clone());
                std::thread::spawn(move || Exchange::handle(stream, shared));
            }
        });
        model
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    pub fn prompts(&self) -> Vec<String> {
        self.requests().iter().map(Request::prompt).collect()
    }

    #[track_caller]
    pub fn wait_for_requests(&self, count: usize) {
        wait_until("the model has its requests", || self.shared.requests.lock().unwrap().len() >= count);
    }

    /// Lets every `Exchange::hold` return, now and later.
    pub fn release(&self) {
        *self.shared.released.lock().unwrap() = true;
        self.shared.release.notify_all();
    }
}

impl Request {
    pub fn messages(&self) -> Vec<String> {
        let show = |message: &Value| {
            format!("{}: {}", message["role"].as_str().unwrap(), message["content"].as_str().unwrap())
        };
        self.body["messages"].as_array().unwrap().iter().map(show).collect()
    }

    pub fn prompt(&self) -> String {
        self.messages().pop().unwrap().strip_prefix("user: ").unwrap().to_owned()
    }
}

impl Exchange {
    fn handle(stream: impl Read + Write + 'static, shared: Arc<Shared>) -> Option<()> {
        let mut reader = BufReader::new(stream);
        let mut head = String::new();
        while reader.read_line(&mut head).ok()? > 2 {}
        if head.starts_with("GET") {
            let models = json!({"data": [{"id": "tiny"}, {"id": "large"}]});
            return reader
                .into_inner()
                .write_all(format!("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{models}").as_bytes())
                .ok();
        }
        let length =
            head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?;
        let mut body = vec![0; length];
        reader.read_exact(&mut body).ok()?;
        let request = Request { head, body: serde_json::from_slice(&body).unwrap() };
        let mut requests = shared.requests.lock().unwrap();
        let number = requests.len();
        requests.push(request.clone());
        drop(requests);
        (shared.script)(&mut Self { request, number, stream: Box::new(reader.into_inner()), shared: shared.clone() });
        Some(())
    }

    /// False once the host has hung up.
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        self.stream.write_all(bytes.as_ref()).is_ok()
    }

    pub fn begin(&mut self) {
        self.write("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n");
    }

    pub fn event(&mut self, data: Value) -> bool {
        self.write(format!("data: {data}\n\n"))
    }

    pub fn delta(&mut self, text: &str) -> bool {
        self.event(json!({"choices": [{"delta": {"content": text}}]}))
    }

    pub fn end(&mut self) {
        self.event(json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}));
        self.event(json!({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}));
        self.write("data: [DONE]\n\n");
    }

    pub fn say(&mut self, text: &str) {
        self.begin();
        self.delta(text);
        self.end();
    }

    pub fn refuse(&mut self, status: u16, headers: &str, message: &str) {
        let body = json!({"error": {"message": message}});
        self.write(format!("HTTP/1.1 {status} No\r\nConnection: close\r\n{headers}\r\n{body}"));
    }

    pub fn hold(&self) {
        let released = self.shared.released.lock().unwrap();
        drop(self.shared.release.wait_timeout_while(released, PATIENCE * 2, |released| !*released));
    }

    pub fn echo(&mut self) {
        let prompt = self.request.prompt();
        self.begin();
        self.delta("re: ");
        if prompt.starts_with("hold") {
            self.hold();
        }
        self.delta(&prompt);
        self.end();
    }
}
