use std::io::{BufReader, Read, Write};
use std::net::{Shutdown, TcpListener};
use std::sync::Arc;
use std::thread;

use rustls::{ClientConfig, ClientConnection, RootCertStore};
use seamgate::RunState;

use crate::bed::Bed;
use crate::wire::{self, Client, Server, status};

const NAMES: &str = "network: {allow: [a.test, b.test, 127.0.0.1]}\n";

#[test]
fn a_tunnel_carries_bytes_both_ways_and_is_recorded() {
    let (bed, server) = (Bed::new(NAMES), Server::echo());
    let mut client = bed.start().client();
    client.write(format!("CONNECT A.test.:{} HTTP/1.1\r\n\r\nearly", server.port));
    assert_eq!(status(&wire::head(&mut client.0)), 200);
    let sent: Vec<u8> = (0..3_000_000u32).map(|own| own as u8).collect();
    let (mut stream, expected) = (client.0.get_ref().try_clone().unwrap(), sent.clone());
    thread::spawn(move || stream.write_all(&sent).and_then(|()| stream.shutdown(Shutdown::Write)));
    assert!(client.rest() == [b"early", &expected[..]].concat());

    assert_eq!(*bed.looked_up.lock().unwrap(), ["a.test"]);
    let [attempt, effect] = &bed.records()[..] else { panic!("{:?}", bed.records()) };
    assert_eq!((&attempt["tool"], &attempt["rule"]), (&"Egress".into(), &"network.allow".into()));
    assert_eq!(attempt["args"]["address"], "127.0.0.1");
    assert_eq!(effect["execution_id"], attempt["execution_id"]);
    assert_eq!(effect["result"]["peer"], format!("127.0.0.1:{}", server.port));
}

#[test]
fn a_refused_name_is_never_looked_up_and_retries_suspend_nothing() {
    let policy = format!("{NAMES}default: allow\nruns: {{max_retries: 2, max_actions: 2}}");
    let (bed, server) = (Bed::new(&policy), Server::mirror());
    let (proxy, port) = (bed.start(), server.port);
    for attempt in 0..25 {
        let refusal = proxy.send(&format!("CONNECT c{attempt}.test:{port}"));
        let line = refusal.lines().next().unwrap();
        assert!(line.contains("403 No rule or preset lets the sandbox reach c"), "{refusal}");
        assert_eq!(status(&proxy.send(&format!("GET http://c.test:{port}/"))), 403);
    }
    assert_eq!((server.connections(), bed.looked_up.lock().unwrap().len()), (0, 0));
    assert_eq!(bed.records().iter().filter(|own| own["decision"] == "deny").count(), 50);
    for _ in 0..5 {
        assert_eq!(status(&proxy.send(&format!("GET http://a.test:{port}/"))), 200);
    }
    assert!(bed.operator.tickets(true).unwrap().is_empty());
    assert_ne!(bed.operator.runs(1).unwrap()[0].state, RunState::WaitingOnHuman);
}

#[test]
fn a_private_address_must_be_named() {
    let server = Server::mirror();
    let port = server.port;
    let reach = |policy: &str, host: &str| {
        let bed = Bed::new(policy);
        let answer = bed.start().send(&format!("GET http://{host}:{port}/"));
        assert_eq!(bed.records()[0]["decision"] == "allow", status(&answer) == 200);
        answer
    };
    let other_port = format!("network: {{allow: [a.test, '127.0.0.1:{}']}}", port - 1);
    for policy in ["allow: [WebFetch]", "network: {allow: '*'}", &other_port] {
        let refusal = reach(policy, "a.test");
        assert!(refusal.contains("a.test leads to 127.0.0.1, a private address"), "{refusal}");
        for spelling in ["127.1", "2130706433", "0x7f.0.0.1", "[::ffff:7f00:1]", "localhost"] {
            assert_eq!(status(&reach(policy, spelling)), 403, "{policy} {spelling}");
        }
    }
    assert_eq!(status(&reach("allow: [WebFetch(domain:127.0.0.1)]", "a.test")), 403);
    let denied = format!("{NAMES}deny: [WebFetch(domain:127.0.0.1)]");
    assert_eq!(status(&reach(&denied, "a.test")), 403);
    assert_eq!(server.connections(), 0);

    let by_rules = "allow: [WebFetch(domain:a.test), WebFetch(domain:127.0.0.1)]";
    let by_range = "allow: [WebFetch(domain:a.test)]\nnetwork: {allow: 127.0.0.0/8}";
    for (policy, host) in [(by_rules, "a.test"), (by_rules, "127.1"), (by_range, "a.test")] {
        assert_eq!(status(&reach(policy, host)), 200, "{policy} {host}");
    }
}

#[test]
fn each_request_on_a_connection_goes_only_where_it_was_judged() {
    let (bed, first, second) = (Bed::new(NAMES), Server::mirror(), Server::mirror());
    let mut client = bed.start().client();
    let (one, two) = (first.port, second.port);
    let headers = "host: c.test|proxy-authorization: x|connection: x-own|x-own: 1|x-kept: 1";
    assert_eq!(status(&client.send(&format!("GET http://a.test:{one}/p?q=1|{headers}"))), 200);
    let expected = [&*format!("host: a.test:{one}"), "x-kept: 1", "GET /p?q=1 HTTP/1.1", ""];
    assert_eq!(first.requests()[0].lines().count(), 4, "{:?}", first.requests());
    assert!(first.requests()[0].lines().all(|line| expected.contains(&line)));

    client.begin(&format!("POST http://a.test:{one}/|transfer-encoding: chunked"));
    client.write("2\r\nup\r\n4\r\nload\r\n0\r\n\r\n");
    assert!(wire::message(&mut client.0).ends_with("upload"));
    assert_eq!(status(&client.send(&format!("GET http://c.test:{one}/"))), 403);
    assert_eq!(status(&client.send(&format!("GET /|host: a.test:{one}"))), 401);
    assert_eq!(status(&client.send(&format!("GET http://b.test:{two}/"))), 200);
    assert_eq!((first.requests().len(), second.requests().len()), (2, 1));
}

#[test]
fn a_handshake_for_another_host_is_judged() {
    let (bed, server) = (Bed::new(NAMES), Server::echo());
    let proxy = bed.start();
    let roots = RootCertStore::empty();
    let config =
        Arc::new(ClientConfig::builder().with_root_certificates(roots).with_no_client_auth());
    for (name, passes) in [("a.test", true), ("b.test", true), ("c.test", false)] {
        let mut hello = Vec::new();
        let tls = ClientConnection::new(Arc::clone(&config), name.try_into().unwrap());
        tls.unwrap().write_tls(&mut hello).unwrap();
        let mut client = proxy.client();
        assert_eq!(status(&client.send(&format!("CONNECT a.test:{}", server.port))), 200);
        hello.chunks(40).for_each(|piece| client.write(piece));
        drop(client.0.get_ref().shutdown(Shutdown::Write));
        assert_eq!(client.rest(), if passes { hello } else { Vec::new() }, "{name}");
    }
    let last = bed.records().pop().unwrap();
    assert_eq!((&last["args"]["host"], &last["decision"]), (&"c.test".into(), &"deny".into()));
}

#[test]
fn an_ask_opens_one_ticket_and_many_cannot_flood_the_queue() {
    let bed = Bed::new("ask: ['WebFetch(domain:*.test)']\nnetwork: {allow: 127.0.0.1}");
    let (proxy, server) = (bed.start(), Server::mirror());
    let connect = |name: &str| proxy.send(&format!("CONNECT {name}.test:{}", server.port));
    assert!(connect("a").contains("Ticket t_") && connect("a").contains("Ticket t_"));
    let [ticket] = &bed.operator.tickets(false).unwrap()[..] else { panic!() };
    thread::scope(|scope| {
        for name in 0..40 {
            scope.spawn(move || assert_eq!(status(&connect(&format!("n{name}"))), 403));
        }
    });
    assert_eq!(bed.operator.tickets(false).unwrap().len(), 20);
    assert!(connect("late").contains("Too many connections") && connect("a").contains(&ticket.id));
    assert!(bed.looked_up.lock().unwrap().is_empty());

    bed.operator.approve(&ticket.id, "dana", None).unwrap();
    assert_eq!([connect("a"), connect("a")].map(|own| status(&own)), [200, 403]);
}

#[test]
fn limits_and_halts_apply_and_a_halt_ends_open_tunnels() {
    let limit = "limits: [{id: twice, match: WebFetch(domain:b.test), max: 2}]";
    let (bed, server) = (Bed::new(&format!("{NAMES}{limit}")), Server::echo());
    let (proxy, port) = (bed.start(), server.port);
    let connect = |name| status(&proxy.send(&format!("CONNECT {name}.test:{port}")));
    assert_eq!(["b", "b", "b", "a"].map(connect), [200, 200, 403, 200]);
    let mut open = proxy.client();
    assert_eq!(status(&open.send(&format!("CONNECT a.test:{port}"))), 200);
    bed.operator.halt(None, "dana", None).unwrap();
    assert_eq!(connect("a"), 403);
    assert!(open.rest().is_empty());
}

#[test]
fn nothing_leaves_on_a_fault_or_bad_input() {
    let faulty = "on_error: allow\nask: [{match: Egress, when: args.missing > 1}]";
    let (bed, server) = (Bed::new(&format!("{NAMES}{faulty}")), Server::mirror());
    let (proxy, port) = (bed.start(), server.port);
    let refusal = proxy.send(&format!("CONNECT a.test:{port}"));
    assert!(status(&refusal) == 403 && refusal.contains("could not evaluate"), "{refusal}");
    for request in ["CONNECT /", "CONNECT a.test:0", "GET ftp://a.test/", "GET http://c@a.test/"] {
        assert_eq!(status(&proxy.send(request)), 400, "{request}");
    }
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..300 {
        let mut request =
            format!("GET http://c.test:{port}/a HTTP/1.1\r\nhost: c\r\n\r\n").into_bytes();
        let position = random.usize(..request.len());
        request[position] = random.u8(..);
        let mut client = proxy.client();
        client.write(request);
        drop(client.0.get_ref().shutdown(Shutdown::Write));
        assert!(!client.rest().starts_with(b"HTTP/1.1 2"));
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn a_name_without_an_address_is_reported_or_left_to_the_machines_proxy() {
    let mut bed = Bed::new("network: {allow: [unknown.test, a.test, 127.0.0.1]}");
    let refusal = bed.start().send("CONNECT unknown.test:443");
    assert!(status(&refusal) == 502 && refusal.contains("no such name"), "{refusal}");
    assert!(bed.records()[1]["error"].to_string().contains("no such name"));

    let onward = Server::raw(|stream| {
        let head = wire::head(&mut BufReader::new(&stream));
        write!(&stream, "HTTP/1.1 200 OK\r\n\r\n{head}").unwrap();
    });
    bed.variables.insert("HTTPS_PROXY".into(), format!("http://me:pw@127.0.0.1:{}", onward.port));
    let (proxy, near) = (bed.start(), Server::echo());
    let mut client = proxy.client();
    assert_eq!(status(&client.send("CONNECT unknown.test:443")), 200);
    let heard = wire::head(&mut client.0);
    assert!(heard.starts_with("CONNECT unknown.test:443 ") && heard.contains("Basic bWU6cHc="));
    assert_eq!(status(&proxy.send("CONNECT unknown.other.test:443")), 403);
    assert_eq!(status(&proxy.send(&format!("CONNECT a.test:{}", near.port))), 200);
    assert_eq!(onward.connections(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_named_port_of_loopback_is_forwarded() {
    let server = Server::echo();
    let bed = Bed::new(&format!("network: {{allow: '127.0.0.1:{}'}}", server.port));
    assert_eq!(bed.egress().unwrap().forwarded_ports(), [server.port]);
    // Another address stands for the sandbox's own loopback.
    let inside = TcpListener::bind(("127.0.0.2", server.port)).unwrap();
    let address = inside.local_addr().unwrap();
    assert!(bed.start_forwarding(Some(inside)).inside["no_proxy"].contains("127.0.0.1"));
    let (mut client, mut answer) = (Client::to(address), [0; 4]);
    client.write("ping");
    client.0.read_exact(&mut answer).unwrap();
    assert_eq!(&answer, b"ping");

    bed.write("user.yaml", "allow: [WebFetch(domain:127.0.0.1)]\ndeny: [Egress]");
    assert!(Client::to(address).rest().is_empty());
    assert_eq!((server.connections(), &*bed.start().inside["NO_PROXY"]), (1, ""));
}

#[test]
fn requests_in_a_tunnel_to_port_80_are_judged_one_by_one() {
    let bed = Bed::new(&format!("{NAMES}deny: [{{match: Egress, when: args.method == 'GET'}}]"));
    let mut client = bed.start().client();
    assert_eq!(status(&client.send("CONNECT a.test:80")), 200);
    assert_eq!(status(&client.send("GET /x|host: b.test")), 403);
    assert_eq!(bed.records().pop().unwrap()["args"]["url"], "http://a.test/x");
    assert_eq!(status(&client.send("CONNECT b.test:80")), 400);
}
