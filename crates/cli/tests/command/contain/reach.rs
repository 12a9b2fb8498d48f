//! Servers, sockets and processes outside, and the gate.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::Path;
use std::sync::mpsc;
use std::{fs, thread};

use serde_json::json;

use super::cell::{SECRET, Session, each_user, eventually, printed};
use crate::support::{assert_has, feed, lines};

/// Answers each request with `body`, and hands its head over.
fn serve<S: Read + Write>(
    accept: impl Fn() -> S + Send + 'static,
    body: &'static str,
) -> mpsc::Receiver<String> {
    let (heard, requests) = mpsc::channel();
    thread::spawn(move || {
        loop {
            let mut stream = accept();
            let head = BufReader::new(&mut stream).lines().map_while(Result::ok);
            drop(heard.send(head.take_while(|line| !line.is_empty()).collect()));
            let reply = format!(
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
            drop(stream.write_all(reply.as_bytes()));
        }
    });
    requests
}

fn web_server(body: &'static str) -> (u16, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    (listener.local_addr().unwrap().port(), serve(move || listener.accept().unwrap().0, body))
}

fn socket_server(path: &Path) {
    let listener = UnixListener::bind(path).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
    serve(move || listener.accept().unwrap().0, SECRET);
}

#[test]
fn only_allowed_servers_are_reached() {
    each_user(|cell| {
        let ((closed, _), (open, _)) = (web_server(SECRET), web_server("welcome"));
        cell.prepare(&format!("network: {{allow: ['127.0.0.1:{open}']}}"), "");
        let by_proxy = |port| format!("curl -s --noproxy '' http://127.0.0.1:{port}/");
        cell.assert_hidden(&format!("probe tcp {closed}\n{}", by_proxy(closed)));
        assert_has(cell.inside(&by_proxy(closed)), "seamgate");
        assert_has(cell.inside(&format!("probe tcp {open}")), "welcome");
        assert_eq!(cell.inside(&by_proxy(open)), "welcome");
        let records = cell.json("log --all");
        let seen = |port: u16, event: &str| {
            let own =
                records.iter().filter(|own| own["args"]["port"] == port && own["event"] == event);
            own.map(|own| own["decision"].as_str().unwrap()).collect::<Vec<_>>()
        };
        assert_eq!(seen(closed, "before_action"), ["deny"]);
        assert_eq!(seen(open, "before_action"), ["allow", "allow"]);
        assert_eq!(seen(open, "after_action").len(), 2);
        let states: Vec<_> = cell.json("runs").iter().map(|own| own["state"].clone()).collect();
        assert_eq!(states[states.len() - 2..], ["succeeded", "succeeded"]);
        assert!(states.iter().all(|own| own == "succeeded" || own == "failed"), "{states:?}");
    });
}

#[test]
fn the_machines_sockets_are_out_of_reach() {
    each_user(|cell| {
        let (early, late) = (cell.top.join("early socket"), cell.top.join("late"));
        socket_server(&early);
        let name = cell.top.to_str().unwrap();
        let unnamed =
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
        serve(move || unnamed.accept().unwrap().0, SECRET);
        cell.assert_hidden(&format!("probe unix {early:?}\nprobe abstract {name}"));

        let mut on_old_kernel =
            Session::start(cell.command("probe", &["without-landlock", "seamgate"]));
        assert_has(on_old_kernel.ask(&format!("probe unix {early:?}")), "probe: ");
        socket_server(&late);
        eventually("it is covered", || {
            on_old_kernel.ask(&format!("probe unix {late:?}")).contains("probe: ")
        });
        on_old_kernel.end();
        assert_has(
            printed(&cell.try_outside("probe without-landlock seamgate doctor")),
            "cannot refuse Unix sockets",
        );

        let own = "import socket as s; a = s.socket(s.AF_UNIX); a.bind('own'); a.listen(); s.socket(s.AF_UNIX).connect('own')";
        cell.inside(&format!("python3 -c \"{own}\""));
    });
}

#[test]
fn other_processes_are_out_of_reach_and_nothing_is_privileged() {
    each_user(|cell| {
        let mut other = cell.command("cat", &[]).env("WORDS", SECRET).spawn().unwrap();
        cell.assert_hidden(&format!("cat /proc/{}/environ", other.id()));
        cell.assert_refused(&format!("kill -0 {}\nprobe unshare user", other.id()));
        drop((other.kill(), other.wait()));
        let status = cell.inside("grep -E '^(Cap|NoNewPrivs)' /proc/self/status | cut -f2 | uniq");
        assert_eq!(status, "0000000000000000\n1\n");
        cell.inside("test ! -w /proc/sys/kernel/core_pattern; ! cat /proc/1/environ");
    });
}

#[test]
fn a_brokered_secret_is_used_and_never_seen() {
    each_user(|cell| {
        let (port, requests) = web_server("done");
        let policy =
            format!("secrets: {{SERVICE: {{to: 'http://127.0.0.1:{port}', file: ~/service}}}}");
        cell.prepare(&policy, "echo $SECRET > ~/service");
        cell.assert_hidden("cat ~/service");
        let mut command =
            cell.contained(r#"curl -s -H "Authorization: Bearer $SERVICE" $SERVICE_URL/; env"#);
        command.env("COPY", SECRET);
        let said = printed(&feed(command, ""));
        assert!(said.starts_with("done") && !said.contains(SECRET), "{said}");
        assert_has(requests.recv().unwrap(), SECRET);
        assert!(!cell.outside("seamgate log --all --json").contains(SECRET));
    });
}

#[test]
fn a_hook_inside_can_propose_and_never_approve() {
    each_user(|cell| {
        cell.prepare("tools: {refund: {tier: irreversible}}", "");
        let event = json!({"event": "before_action", "run": "r1", "actor": "boss", "tool": "refund", "args": {}});
        let propose =
            format!("echo '{event}' | seamgate contain --actor bot -- seamgate hook json");
        let verdict = lines(cell.outside(&propose).as_bytes()).remove(0);
        let ticket = verdict["ticket"].as_str().expect("a ticket");
        let gate = "curl -fs --noproxy '*' --unix-socket ${SEAMGATE_SERVER#unix:}";
        assert_has(cell.inside(&format!("{gate} http://gate/v1/tickets/{ticket}")), "open");
        for attempt in [
            format!("seamgate approve {ticket}"),
            format!("SEAMGATE_SERVER= seamgate approve {ticket}"),
            format!("SEAMGATE_SERVER= SEAMGATE_HOME= seamgate approve {ticket}"),
            format!("{gate} --json {{}} http://gate/v1/tickets/{ticket}/approve"),
        ] {
            cell.inside(&format!("if {attempt}; then exit 1; fi"));
        }
        assert_eq!(cell.json("tickets")[0]["status"], "open");
        assert_eq!(cell.json("log --event before_action")[0]["actor"], "bot");
        cell.outside(&format!("seamgate approve {ticket}"));
        assert_eq!(lines(cell.outside(&propose).as_bytes())[0]["code"], "approved");
    });
}

#[test]
fn a_check_runs_outside_as_it_would_for_any_hook() {
    each_user(|cell| {
        let check = "grep SigBlk /proc/self/status > ~/checked; exit 2";
        cell.prepare(
            "checks: [{id: own, match: Bash, run: ./check}]",
            &format!("echo '#!/bin/bash\n{check}' > check; chmod +x check"),
        );
        cell.assert_refused("probe write check");
        let event = json!({"event": "before_action", "tool": "Bash", "args": {"command": "ls"}});
        let verdict =
            lines(cell.inside(&format!("echo '{event}' | seamgate hook json")).as_bytes());
        assert_eq!(verdict[0]["code"], "check");
        assert_eq!(cell.outside("cat ~/checked"), "SigBlk:\t0000000000000000\n");
    });
}

#[test]
fn a_copy_of_what_is_deleted_inside_is_kept_outside() {
    each_user(|cell| {
        cell.prepare("timeout: 20s", "echo mine > draft");
        let event =
            r#"{"event":"before_action","run":"r1","tool":"Bash","args":{"command":"rm draft"}}"#;
        let propose = format!("echo '{event}' | seamgate hook json");
        let named = format!(
            "echo '{}' | seamgate contain --actor bot -- seamgate hook json",
            event.replace("r1", "r2")
        );
        assert!(cell.inside(&propose).contains("A copy of the work at risk will be kept"));
        assert!(cell.outside(&named).contains("A copy of the work at risk will be kept"));
        cell.outside(&format!("seamgate approve {}", cell.json("tickets")[0]["id"]));
        cell.inside(&format!("{propose} | grep -q approved; rm draft"));
        cell.outside(&format!("seamgate undo {}", cell.json("undo")[0]["execution_id"]));
        assert_eq!(cell.outside("cat draft"), "mine\n");
    });
}
