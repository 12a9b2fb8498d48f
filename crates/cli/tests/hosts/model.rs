//! A scripted model on loopback that speaks each host's API.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

/// One reply of the model.
#[derive(Debug, Clone)]
pub enum Turn {
    /// A tool's name and arguments. Arguments that are a string go to a free-form tool.
    Call(&'static str, Value),
    Say(&'static str),
}

/// In a call's arguments, it stands for the id of the undo of which the model was told last.
pub const TOLD_ID: &str = "TOLD_ID";

/// Makes the events that stream a turn, given an id for it.
type Api = fn(&Turn, &str) -> Vec<Value>;

#[derive(Default)]
struct State {
    script: VecDeque<Turn>,
    requests: Vec<String>,
    headers: Vec<String>,
}

/// Answers each request that offers tools with the script's next turn, and all others with text.
pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                thread::spawn(move || serve(stream, &state));
            }
        });
        Self { url, state }
    }

    pub fn load(&self, script: &[Turn]) {
        let script = script.iter().cloned().collect();
        *self.state.lock().unwrap() = State { script, ..State::default() };
    }

    /// The header lines of all requests.
    pub fn headers(&self) -> Vec<String> {
        self.state.lock().unwrap().headers.clone()
    }

    /// Everything that the model was sent, or the turns that it was never asked for.
    pub fn heard(&self) -> Result<String, Vec<Turn>> {
        let state = self.state.lock().unwrap();
        if !state.script.is_empty() {
            return Err(state.script.clone().into());
        }
        Ok(state.requests.join("\n"))
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let mut lines = reader.by_ref().lines().map_while(Result::ok);
    let target = lines.next().unwrap_or_default();
    let headers: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = |line: &String| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok();
    let mut body = String::new();
    reader.take(headers.iter().find_map(length).unwrap_or(0)).read_to_string(&mut body)?;
    let request: Value = serde_json::from_str(&body).unwrap_or_default();

    let apis: [(&str, Api); 4] = [
        ("/v1/messages", messages),
        ("/v1/responses", responses),
        ("/v1/chat/completions", completions),
        (":streamGenerateContent", candidates),
    ];
    let path = target.split([' ', '?']).nth(1).unwrap_or_default();
    let Some((_, api)) = apis.iter().find(|(suffix, _)| path.ends_with(suffix)) else {
        return stream.write_all(b"HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n");
    };

    let mut state = state.lock().unwrap();
    let offers_tools = request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    // At a terminal, Codex also asks for a title, in a set format.
    let is_title = request["text"]["format"].is_object();
    let turn = (offers_tools && !is_title).then(|| state.script.pop_front()).flatten();
    let turn = turn.map(|turn| following(turn, &body));
    state.requests.push(body);
    state.headers.extend(headers);
    let id = format!("call_{}", state.requests.len());
    let mut reply =
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n"
            .to_owned();
    for event in api(&turn.unwrap_or(Turn::Say("done")), &id) {
        if let Some(kind) = event["type"].as_str() {
            reply += &format!("event: {kind}\n");
        }
        reply += &format!("data: {}\n\n", event.as_str().map_or(event.to_string(), Into::into));
    }
    stream.write_all(reply.as_bytes())
}

fn following(turn: Turn, request: &str) -> Turn {
    let told = request.rsplit_once("seamgate undo x_").map(|own| own.1);
    let id = told.and_then(|own| own.split(|c: char| !c.is_ascii_alphanumeric()).next());
    match (turn, id) {
        (Turn::Call(name, args), Some(id)) => {
            let args = args.to_string().replace(TOLD_ID, &format!("x_{id}"));
            Turn::Call(name, serde_json::from_str(&args).unwrap())
        }
        (turn, _) => turn,
    }
}

fn messages(turn: &Turn, id: &str) -> Vec<Value> {
    let (block, delta, stop) = match turn {
        Turn::Call(name, args) => (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": args.to_string()}),
            "tool_use",
        ),
        Turn::Say(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(turn: &Turn, id: &str) -> Vec<Value> {
    let item = match turn {
        Turn::Call(name, Value::String(input)) => {
            json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input})
        }
        Turn::Call(name, args) => {
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": args.to_string()})
        }
        Turn::Say(text) => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
    };
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id}}),
    ]
}

fn completions(turn: &Turn, id: &str) -> Vec<Value> {
    let (delta, finish) = match turn {
        Turn::Call(name, args) => {
            let function = json!({"name": name, "arguments": args.to_string()});
            let call = json!({"index": 0, "id": id, "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
        Turn::Say(text) => (json!({"role": "assistant", "content": text}), "stop"),
    };
    let chunk = |choice| json!({"id": id, "object": "chat.completion.chunk", "model": "m", "choices": [choice]});
    vec![
        chunk(json!({"index": 0, "delta": delta})),
        chunk(json!({"index": 0, "delta": {}, "finish_reason": finish})),
        "[DONE]".into(),
    ]
}

fn candidates(turn: &Turn, _id: &str) -> Vec<Value> {
    let part = match turn {
        Turn::Call(name, args) => json!({"functionCall": {"name": name, "args": args}}),
        Turn::Say(text) => json!({"text": text}),
    };
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}),
    ]
}
