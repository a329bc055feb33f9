//! Ollama's own chat API. Its OpenAI one drops the start of a prompt that is over its context, and says nothing.

use serde_json::{Map, Value, json};

/// Where it listens unless it is told otherwise.
pub const PORT: u16 = 11434;
/// Its context is at least this, unless the user has made it smaller.
pub const SMALLEST_CONTEXT: usize = 4096;

/// The base of the API at `$OLLAMA_HOST`, whose form is `[scheme://]host[:port]`.
pub fn url_of(host: &str) -> String {
    let host = host.trim().trim_matches(['"', '\'']).trim_end_matches('/');
    let base = match host.rsplit_once(':') {
        _ if host.contains("://") => host.to_owned(),
        Some(("", port)) => format!("http://127.0.0.1:{port}"),
        Some((_, port)) if port.parse::<u16>().is_ok() => format!("http://{host}"),
        _ => format!("http://{host}:{PORT}"),
    };
    // It is set so to have the server listen everywhere.
    format!("{}/v1", base.replace("//0.0.0.0", "//127.0.0.1").trim_end_matches("/v1"))
}

/// An OpenAI request in Ollama's form. With no `context`, the server's own holds.
pub fn request(openai: Value, context: Option<usize>) -> Value {
    let (mut body, mut options) = (json!({"truncate": false, "shift": false}), Map::new());
    options.extend(context.map(|tokens| ("num_ctx".to_owned(), tokens.into())));
    for (field, value) in openai.as_object().cloned().into_iter().flatten() {
        match field.as_str() {
            "messages" => body["messages"] = value.as_array().into_iter().flatten().map(message).collect(),
            "model" | "stream" | "tools" | "think" | "keep_alive" | "format" => body[field] = value,
            "response_format" => body["format"] = value["json_schema"].get("schema").cloned().unwrap_or("json".into()),
            "reasoning_effort" => body["think"] = if value == "none" { false.into() } else { value },
            "max_tokens" | "max_completion_tokens" => drop(options.insert("num_predict".to_owned(), value)),
            "stop" if value.is_string() => drop(options.insert(field, json!([value]))),
            "options" => options.extend(value.as_object().cloned().unwrap_or_default()),
            "stream_options" => {}
            _ => drop(options.insert(field, value)),
        }
    }
    body["options"] = options.into();
    body
}

fn message(openai: &Value) -> Value {
    let Some(parts) = openai["content"].as_array() else {
        let mut message = openai.clone();
        for call in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
            call["function"]["arguments"] =
                serde_json::from_str(call["function"]["arguments"].as_str().unwrap_or("{}")).unwrap_or_default();
        }
        return message;
    };
    let text: String = parts.iter().filter_map(|part| part["text"].as_str()).collect();
    let images = parts.iter().filter_map(|part| Some(part["image_url"]["url"].as_str()?.split_once(',')?.1));
    json!({"role": openai["role"], "content": text, "images": Vec::from_iter(images)})
}

/// A line of Ollama's reply as a chunk of OpenAI's.
pub fn chunk(line: &Value) -> Value {
    let delta = json!({"content": line["message"]["content"], "reasoning": line["message"]["thinking"], "tool_calls": line["message"]["tool_calls"]});
    let reason =
        if line["done"] == true { line.get("done_reason").cloned().unwrap_or("stop".into()) } else { Value::Null };
    json!({
        "model": line["model"],
        "error": line["error"],
        "choices": [{"delta": delta, "finish_reason": reason}],
        "usage": {"prompt_tokens": line["prompt_eval_count"], "completion_tokens": line["eval_count"]},
    })
}

#[test]
fn the_host_variable_has_many_forms() {
    for (host, url) in [
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":8000", "http://127.0.0.1:8000/v1"),
        ("box:1", "http://box:1/v1"),
        ("[::1]", "http://[::1]:11434/v1"),
        ("https://example.org/", "https://example.org/v1"),
    ] {
        assert_eq!(url_of(host), url);
    }
}
