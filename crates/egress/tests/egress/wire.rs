//! A plain HTTP client and server, which show every byte.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// A longer wait is a hang.
const PATIENCE: Duration = Duration::from_secs(60);

/// A message's head, and then its body without framing.
pub fn message(input: &mut impl BufRead) -> String {
    let mut text = head(input);
    let lower = text.to_lowercase();
    let length = lower.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    if lower.contains("transfer-encoding: chunked") {
        while let Some(more) = chunk(input) {
            text += &more;
        }
    } else {
        input.take(length.unwrap_or(0)).read_to_string(&mut text).unwrap();
    }
    text
}

pub fn head(input: &mut impl BufRead) -> String {
    let mut text = String::new();
    while !text.ends_with("\r\n\r\n") && input.read_line(&mut text).is_ok_and(|read| read > 0) {}
    text
}

pub fn chunk(input: &mut impl BufRead) -> Option<String> {
    let mut text = String::new();
    input.read_line(&mut text).unwrap();
    let size = u64::from_str_radix(std::mem::take(&mut text).trim(), 16).unwrap();
    input.take(size).read_to_string(&mut text).unwrap();
    let mut end = String::new();
    input.read_line(&mut end).unwrap();
    assert_eq!(end, "\r\n", "a trailer was passed on");
    (size > 0).then_some(text)
}

pub struct Client(pub BufReader<TcpStream>);

impl Client {
    pub fn to(address: SocketAddr) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    /// `request` is a method and a target, and then headers, each after a `|`.
    pub fn begin(&mut self, request: &str) {
        let (line, headers) = request.split_once('|').unwrap_or((request, "accept: */*"));
        self.write(format!("{line} HTTP/1.1\r\n{}\r\n\r\n", headers.replace('|', "\r\n")));
    }

    pub fn send(&mut self, request: &str) -> String {
        self.begin(request);
        message(&mut self.0)
    }

    /// All that comes until the other side closes.
    pub fn rest(mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let outcome = self.0.read_to_end(&mut bytes).map_err(|error| error.kind());
        assert!(matches!(outcome, Ok(_) | Err(std::io::ErrorKind::ConnectionReset)), "{outcome:?}");
        bytes
    }
}

pub fn status(response: &str) -> u16 {
    response.split(' ').nth(1).unwrap().parse().unwrap()
}

pub fn ok(body: &str) -> String {
    format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}

pub struct Server {
    pub port: u16,
    connections: Arc<AtomicUsize>,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Gives each connection to `serve`.
    pub fn raw(serve: impl Fn(TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (port, serve) = (listener.local_addr().unwrap().port(), Arc::new(serve));
        let connections = Arc::<AtomicUsize>::default();
        let count = Arc::clone(&connections);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                count.fetch_add(1, Ordering::SeqCst);
                stream.set_nodelay(true).unwrap();
                let serve = Arc::clone(&serve);
                thread::spawn(move || serve(stream));
            }
        });
        Self { port, connections, requests: Arc::default() }
    }

    pub fn answering(answer: impl Fn(&str, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let seen = Arc::clone(&requests);
        let server = Self::raw(move |stream| {
            let mut input = BufReader::new(stream);
            while let Some(request) = Some(message(&mut input)).filter(|own| !own.is_empty()) {
                seen.lock().unwrap().push(request.clone());
                answer(&request, input.get_mut());
            }
        });
        Self { requests, ..server }
    }

    /// Answers with the request.
    pub fn mirror() -> Self {
        Self::answering(|request, stream| stream.write_all(ok(request).as_bytes()).unwrap())
    }

    /// Sends back each byte.
    pub fn echo() -> Self {
        Self::raw(|stream| drop(std::io::copy(&mut &stream, &mut &stream)))
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Ordering::SeqCst)
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}
