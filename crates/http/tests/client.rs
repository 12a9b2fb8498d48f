//! The client, against a server that misbehaves on request.
#![allow(clippy::unwrap_used, reason = "a test")]

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::thread;
use std::time::{Duration, Instant};

use seamgate_http::{Client, Headers, Line, Unanswered, Url};

/// Does what the header `x` says. Its usual answer is the number of the connection.
fn converse(stream: impl Read + Write, number: usize) -> io::Result<()> {
    let mut input = BufReader::new(stream);
    loop {
        let lines = input.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|own| !own.is_empty()).collect();
        let mut say = |text: &str| input.get_mut().write_all(format!("HTTP/1.1 {text}").as_bytes());
        match head.iter().find_map(|own| own.strip_prefix("x: ")) {
            None | Some("close") => return Ok(()),
            Some("refuse") => return say("413 X\r\ncontent-length: 2\r\n\r\nno"),
            Some("short") => return say("200 X\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n"),
            Some("move") => say("307 X\r\nlocation: /\r\ncontent-length: 0\r\n\r\n")?,
            Some("hang") => say("200 X\r\ncontent-length: 9\r\n\r\n")?,
            Some("drip") => {
                say("200 X\r\ncontent-length: 900000\r\n\r\n")?;
                loop {
                    input.get_mut().write_all(b"a")?;
                    thread::sleep(Duration::from_millis(10));
                }
            }
            Some(_) => say(&format!("200 X\r\ncontent-length: 2\r\n\r\n#{number}"))?,
        }
    }
}

fn serve<S: Read + Write + Send + 'static>(accept: impl Fn() -> S + Send + 'static) {
    thread::spawn(move || {
        for number in 0..10 {
            let stream = accept();
            thread::spawn(move || converse(stream, number));
        }
    });
}

fn on_both(test: impl Fn(Client)) {
    let folder = tempfile::tempdir().unwrap();
    let unix = UnixListener::bind(folder.path().join("s")).unwrap();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", tcp.local_addr().unwrap());
    serve(move || unix.accept().unwrap().0);
    serve(move || tcp.accept().unwrap().0);
    for url in [Url::unix(folder.path().join("s")), address.parse().unwrap()] {
        test(Client::new(url, Headers::default()).unwrap());
    }
}

fn order(word: &str) -> Headers {
    Headers::default().with("x", word)
}

#[test]
fn an_exchange_is_bounded_and_a_failure_says_whether_it_was_sent() {
    on_both(|client| {
        let fetch = |word, body: &str, millis, most| {
            let deadline = Instant::now() + Duration::from_millis(millis);
            match client.fetch("POST", "", order(word), body, deadline, most) {
                Ok(reply) => reply.status.to_string(),
                Err(Unanswered::Unsent(error)) => format!("unsent: {error}"),
                Err(Unanswered::Broken(error)) => format!("broken: {error}"),
            }
        };
        assert_eq!(fetch("ping", "", 60_000, 2), "200");
        assert_eq!(fetch("ping", "", 60_000, 1), "broken: the answer is larger than 1 bytes");
        assert_eq!(fetch("move", "", 60_000, 2), "307");
        assert_eq!(fetch("refuse", &"a".repeat(16 << 20), 60_000, 2), "413");
        assert_eq!(fetch("close", "", 60_000, 2), "broken: the connection closed early");
        assert_eq!(fetch("short", "", 60_000, 2), "broken: the connection closed early");
        assert!(fetch("a\r\nb: c", "", 60_000, 2).starts_with("unsent: the header \"x\""));
        assert!(fetch("ping", "", 0, 2).starts_with("unsent"));
        assert!(fetch("drip", "", 200, 1 << 20).ends_with("it did not answer in time"));
        assert!(fetch("hang", "", 200, 1 << 20).ends_with("it did not answer in time"));
    });
}

#[test]
fn a_connection_is_kept_until_closed_and_a_line_cuts_only_its_own_request() {
    on_both(|client| {
        let send = |word, line: &Line| client.send("GET", order(word), "", line, None);
        let ping = |line: &Line| send("ping", line).unwrap().body.whole(2).unwrap();
        let (first, second, started) = (Line::default(), Line::default(), Instant::now());
        assert_eq!(ping(&first), b"#0");
        first.cut();
        // One that has been idle for two seconds is rightly given up.
        assert!(ping(&second) == b"#0" || started.elapsed() >= Duration::from_secs(2));
        let kept = ping(&second);
        client.close();
        assert_ne!(ping(&second), kept);

        let mut waiting = send("hang", &second).unwrap();
        let cutter = second.clone();
        thread::spawn(move || cutter.cut());
        assert!(waiting.body.whole(9).is_err());
        assert!(matches!(send("ping", &second), Err(Unanswered::Unsent(_))));
    });
}
