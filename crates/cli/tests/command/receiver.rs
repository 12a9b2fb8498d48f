//! An HTTP server on the loopback address that keeps what it is sent.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

use crate::support::eventually;

#[derive(Debug, Clone)]
pub struct Request {
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Receiver {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Receiver {
    /// `answer` gets each request with its number from 0. With `None` the request is left hanging.
    pub fn answering(
        answer: impl Fn(&Request, usize) -> Option<(u16, String)> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (requests, answer) = (Arc::<Mutex<Vec<Request>>>::default(), Arc::new(answer));
        let kept = Arc::clone(&requests);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (kept, answer) = (Arc::clone(&kept), Arc::clone(&answer));
                thread::spawn(move || {
                    let request = read(&stream);
                    let mut kept = kept.lock().unwrap();
                    let number = kept.len();
                    kept.push(request.clone());
                    drop(kept);
                    match answer(&request, number) {
                        Some((status, body)) => {
                            let length = body.len();
                            write!(
                                stream,
                                "HTTP/1.1 {status} X\r\ncontent-length: {length}\r\n\r\n{body}"
                            )
                            .ok()
                        }
                        None => stream.read(&mut [0]).ok().map(drop),
                    }
                });
            }
        });
        Self { url, requests }
    }

    pub fn new() -> Self {
        Self::answering(|_, _| Some((200, String::new())))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The requests, once there are at least `count`.
    #[track_caller]
    pub fn awaited(&self, count: usize) -> Vec<Request> {
        eventually(|| Some(self.requests()).filter(|own| own.len() >= count))
    }
}

fn read(stream: &TcpStream) -> Request {
    let mut input = BufReader::new(stream);
    let mut lines = input.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let path = lines.next().unwrap().split(' ').nth(1).unwrap().to_owned();
    let field = |line: String| line.split_once(": ").map(|own| (own.0.into(), own.1.into()));
    let headers: BTreeMap<String, String> = lines.filter_map(field).collect();
    let mut body = String::new();
    input.take(headers["content-length"].parse().unwrap()).read_to_string(&mut body).unwrap();
    Request { path, headers, body }
}
