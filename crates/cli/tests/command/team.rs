//! A team's server, and the machines that join it.

use std::io::{BufRead, BufReader};
use std::process::Child;
use std::time::{Duration, Instant};

use seamgate_http::{Client, Headers, JSON};
use serde_json::Value;

use crate::support::{Site, assert_has, lines, text};

fn serve(site: &Site, address: &str) -> (Child, String) {
    let serve = ["serve", "--listen", address, "--policy", "team.yaml", "--json"];
    let mut process = site.command(&serve).spawn().unwrap();
    let mut first = String::new();
    BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut first).unwrap();
    (process, lines(first.as_bytes())[0]["url"].as_str().unwrap().to_owned())
}

/// An address on loopback that is this test's alone, so that its port is still free after a stop.
fn own_address() -> String {
    let [_, high, middle, low] = std::process::id().to_be_bytes();
    let own = format!("127.{}.{middle}.{low}", high + 1);
    if cfg!(target_os = "linux") { own } else { "127.0.0.1".into() }
}

/// A server with a home and a store of its own.
pub struct Team {
    pub site: Site,
    process: Child,
    pub url: String,
}

impl Team {
    pub fn start(policy: &str) -> Self {
        let site = Site::new();
        site.write("team.yaml", policy);
        let (process, url) = serve(&site, &format!("{}:0", own_address()));
        Self { site, process, url }
    }

    /// Starts it again, at the same address.
    pub fn restart(&mut self) {
        self.process = serve(&self.site, self.url.trim_start_matches("http://")).0;
    }

    pub fn signal(&self, name: &str) {
        let id = self.process.id().to_string();
        assert!(self.site.program("kill", &[name, &id]).status().unwrap().success());
    }

    pub fn token(&self, role: &str, name: &str) -> String {
        self.site.succeed(&["token", "create", role, name]).trim().to_owned()
    }

    /// Another machine, connected as `name`.
    pub fn join(&self, role: &str, name: &str) -> Site {
        let site = Site::new();
        let connected = site.run(&["connect", &self.url], self.token(role, name) + "\r\n");
        assert_has(text(&connected.stdout), name);
        site
    }

    /// The verdict for a caller that is not seamgate's own.
    pub fn post(&self, token: &str, event: &Value) -> Value {
        let bearer = Headers::default().with("authorization", format!("Bearer {token}"));
        let client = Client::new(self.url.parse().unwrap(), bearer).unwrap();
        let (headers, body) = (Headers::default().with("content-type", JSON), event.to_string());
        let deadline = Instant::now() + Duration::from_secs(60);
        lines(&client.fetch("POST", "/v1/events", headers, &body, deadline, 1 << 20).unwrap().body)
            .remove(0)
    }

    pub fn stop(&mut self) {
        drop(self.process.kill());
        self.process.wait().unwrap();
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.stop();
    }
}
