use std::io::{BufReader, Write};
use std::process::Command;
use std::sync::{Arc, Mutex, mpsc};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig, ServerConnection, StreamOwned};

use crate::bed::{Bed, VALUE};
use crate::wire::{self, Server, ok, status};

const BEARER: &str = "authorization: Bearer seamgate-placeholder-TOKEN";

fn brokering(server: &Server, terms: &str) -> Bed {
    Bed::new(&format!("secrets:\n  TOKEN: {{to: 'http://127.0.0.1:{}', {terms}}}", server.port))
}

#[test]
fn the_value_reaches_its_destination_and_neither_the_agent_nor_the_store() {
    let server = Server::mirror();
    let bed = brokering(&server, "");
    let proxy = bed.start();
    assert_eq!(proxy.inside["TOKEN_URL"], format!("http://{}", proxy.address));
    let placeholder = &proxy.inside["TOKEN"];
    let basic = |password| BASE64_STANDARD.encode(format!("git:{password}"));
    let mut tunnel = proxy.client();
    assert_eq!(status(&tunnel.send(&format!("CONNECT {}", proxy.address))), 200);
    let answers = [
        proxy.send(&format!(
            "GET /a|{BEARER}|host: c.test|user-agent: {placeholder}|range: bytes=0-9"
        )),
        proxy.send(&format!("GET http://{}/a|x-api-key: {placeholder}", proxy.address)),
        tunnel.send(&format!("GET /a|authorization: Basic {}", basic(placeholder.as_str()))),
    ];
    let sent = server.requests();
    assert!(sent[0].contains(&format!("Bearer {VALUE}\r")) && sent[0].matches(VALUE).count() == 1);
    assert!(!sent[0].contains("c.test") && !sent[0].contains("range"));
    assert!(sent[1].contains(&format!("x-api-key: {VALUE}\r")) && sent[2].contains(&basic(VALUE)));
    for answer in answers {
        assert!(status(&answer) == 200 && answer.contains("**********"), "{answer}");
        assert!(!answer.contains(VALUE) && !answer.contains(&basic(VALUE)[8..24]), "{answer}");
    }
    assert_eq!(bed.records()[0]["args"]["brokered"], "TOKEN");
    let files = std::fs::read_dir(bed.path("state")).unwrap();
    let stored: Vec<u8> =
        files.flat_map(|own| std::fs::read(own.unwrap().path())).flatten().collect();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("brokered") && !stored.contains(VALUE));
}

#[test]
fn only_the_named_methods_and_paths_carry_it() {
    let server = Server::mirror();
    let bed = brokering(&server, "methods: [get, POST], paths: [/issues, /issues/*]");
    bed.write("managed.yaml", "allow: [WebFetch(domain:127.0.0.1)]");
    let proxy = bed.start();
    let paths = "/admin /issues/../admin /issues/%2e%2e/admin /issues/..%2fadmin /issues/1%2fx \
        /issues/..; /issues/%252e%252e /issues/1/x /issuesx";
    for request in paths.split(' ').map(|own| format!("GET {own}")).chain(["DELETE /issues".into()])
    {
        let refusal = proxy.send(&format!("{request}|{BEARER}"));
        assert!(status(&refusal) == 403 && refusal.contains("only for GET, POST"), "{refusal}");
    }
    assert_eq!(status(&proxy.send("GET /issues")), 401);
    assert_eq!(server.connections(), 0);

    let request = format!("POST /x/..//issues/%37?a=%2e|{BEARER}|x-http-method-override: DELETE");
    assert_eq!(status(&proxy.send(&request)), 200);
    proxy.send(&format!("GET http://127.0.0.1:{}/admin|{BEARER}", server.port));
    let [brokered, plain] = &server.requests()[..] else { panic!() };
    assert!(brokered.starts_with("POST /issues/7?a=%2e ") && !brokered.contains("DELETE"));
    assert!(plain.contains(BEARER) && !plain.contains(VALUE));
}

#[test]
fn a_dry_run_adds_no_credential_that_writes() {
    let server = Server::mirror();
    for (terms, posted) in [("", 403), ("read_only: true", 200)] {
        let bed = brokering(&server, &format!("methods: [GET, POST], {terms}"));
        bed.write("project/seamgate.yaml", "mode: dry_run");
        let proxy = bed.start();
        let send = |method| status(&proxy.send(&format!("{method} /|{BEARER}")));
        assert_eq!(["GET", "POST"].map(send), [200, posted]);
    }
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn an_echo_is_masked_or_withheld_and_a_redirect_is_not_followed() {
    let elsewhere = Server::mirror();
    let other = elsewhere.port;
    let server = Server::answering(move |request, stream| {
        let port = stream.local_addr().unwrap().port();
        let moved =
            |to| format!("HTTP/1.1 307 Moved\r\nlocation: {to}\r\ncontent-length: 0\r\n\r\n");
        let single: String = VALUE.chars().map(|own| format!("1\r\n{own}\r\n")).collect();
        let chunked = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";
        let answer = match request.split(' ').nth(1).unwrap() {
            "/chunks" => format!("{chunked}{single}0\r\nx-end: {VALUE}\r\n\r\n"),
            "/head" => ok("").replace("OK", &format!("{VALUE}\r\nx-a: {VALUE}\r\n{VALUE}: 1")),
            "/packed" => ok("packed").replace("OK", "OK\r\ncontent-encoding: gzip"),
            "/coded" => chunked.replace(": ", ": gzip, ") + "6\r\npacked\r\n0\r\n\r\n",
            "/away" => moved(format!("http://127.0.0.1:{other}/?key={VALUE}")),
            _ => moved(format!("http://127.0.0.1:{port}/next")),
        };
        drop(stream.write_all(answer.as_bytes()));
    });
    let bed = brokering(&server, "");
    let proxy = bed.start();
    let stars = "*".repeat(VALUE.len());
    for (path, expected) in [
        ("chunks", format!("\r\n\r\n{stars}")),
        ("head", format!("x-a: {stars}")),
        ("packed", "502 seamgate".into()),
        ("coded", "502 seamgate".into()),
        ("away", format!("{other}/?key={stars}")),
        ("near", format!("location: http://{}/next", proxy.address)),
    ] {
        let answer = proxy.send(&format!("GET /{path}|{BEARER}|accept-encoding: gzip"));
        assert!(answer.contains(&expected) && !answer.contains("packed"), "{path}: {answer}");
        assert!(!answer.to_lowercase().contains(&VALUE.to_lowercase()), "{path}: {answer}");
    }
    assert!(server.requests().iter().all(|own| own.contains("accept-encoding: identity")));
    assert_eq!((elsewhere.connections(), server.requests().len()), (0, 6));
}

#[test]
fn an_event_arrives_before_the_next_is_sent() {
    let (go_on, wait) = mpsc::channel();
    let wait = Mutex::new(wait);
    let server = Server::answering(move |_, stream| {
        write!(stream, "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n9\r\ndata: 1\n\n\r\n")
            .unwrap();
        wait.lock().unwrap().recv().unwrap();
        write!(stream, "4\r\nreal\r\n0\r\n\r\n").unwrap();
    });
    let bed = brokering(&server, "");
    let mut client = bed.start().client();
    client.begin(&format!("GET /|{BEARER}"));
    assert_eq!(status(&wire::head(&mut client.0)), 200);
    let mut event = String::new();
    while event != "data: 1\n\n" {
        event += &wire::chunk(&mut client.0).unwrap();
    }
    go_on.send(()).unwrap();
    assert_eq!(wire::chunk(&mut client.0).unwrap(), "real");
}

#[test]
fn its_file_and_every_variable_that_holds_it_are_hidden() {
    let server = Server::mirror();
    let mut bed = Bed::new(&format!(
        "secrets:\n  KEY: {{file: key.txt, to: 'http://127.0.0.1:{}/v1/', header: X-Own, url_variable: BASE}}\n  \
        ABSENT: {{env: UNSET, to: api.test}}",
        server.port
    ));
    bed.write("key.txt", &format!("\u{feff}{VALUE}\r\n"));
    bed.variables.insert("REMOTE".into(), format!("https://me:{VALUE}@git.test"));
    bed.variables.insert("PLAIN".into(), "words".into());
    let egress = bed.egress().unwrap();
    assert_eq!(egress.hidden_variables(), ["REMOTE", "TOKEN", "UNSET"]);
    assert_eq!(egress.hidden_files(), [bed.path("key.txt").to_string_lossy()]);
    assert_eq!(egress.warnings(), ["The secret ABSENT is not offered: UNSET is not set."]);
    let proxy = bed.start();
    assert!(proxy.inside["BASE"].ends_with("/v1") && !proxy.inside.contains_key("ABSENT"));
    let send = |path| status(&proxy.send(&format!("GET {path}|x-own: {}", proxy.inside["KEY"])));
    assert_eq!(["/v1/a/b", "/v1", "/v10", "/v2/a"].map(send), [200, 200, 403, 403]);
    assert!(server.requests()[0].contains(&format!("x-own: {VALUE}\r\n")));
}

#[test]
fn over_tls_it_goes_only_to_a_server_that_proves_its_name() {
    let mut bed = Bed::new("");
    let line = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert \
        -subj /CN=a.test -addext subjectAltName=DNS:a.test -addext basicConstraints=CA:FALSE";
    let made = Command::new("openssl").args(line.split(' ')).current_dir(bed.path("")).output();
    assert!(made.unwrap().status.success());
    let certificate = CertificateDer::from_pem_file(bed.path("cert")).unwrap();
    let mut roots = RootCertStore::empty();
    roots.add(certificate.clone()).unwrap();
    bed.tls =
        Some(ClientConfig::builder().with_root_certificates(roots).with_no_client_auth().into());
    let key = PrivateKeyDer::from_pem_file(bed.path("key")).unwrap();
    let config =
        ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate], key);
    let config = Arc::new(config.unwrap());
    let server = Server::raw(move |stream| {
        let tls = ServerConnection::new(Arc::clone(&config)).unwrap();
        let mut stream = BufReader::new(StreamOwned::new(tls, stream));
        let has_value = wire::head(&mut stream).contains(VALUE);
        drop(stream.get_mut().write_all(ok(&has_value.to_string()).as_bytes()));
    });
    let named = "network: {allow: 127.0.0.1}";
    for (host, more, expected) in
        [("a.test", named, "\r\ntrue"), ("b.test", named, "certificate"), ("a.test", "", "private")]
    {
        let secret = format!("secrets: {{TOKEN: {{to: 'https://{host}:{}'}}}}", server.port);
        bed.write("user.yaml", &format!("timeout: 20s\n{secret}\n{more}"));
        let answer = bed.start().send(&format!("GET /|{BEARER}"));
        assert!(answer.contains(expected), "{answer}");
    }
}
