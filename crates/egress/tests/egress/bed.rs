//! A proxy on a scratch project, whose names lead only to loopback.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{fs, io, thread};

use rustls::ClientConfig;
use seamgate::{Filter, Gate, Operator, Options};
use seamgate_egress::{Egress, Outside, Session};
use serde_json::Value;
use tempfile::TempDir;

use crate::wire::Client;

pub const VALUE: &str = "real-Value-7f3a9c51e2";

pub struct Bed {
    pub gate: Arc<Gate>,
    pub operator: Operator,
    pub variables: BTreeMap<String, String>,
    pub tls: Option<Arc<ClientConfig>>,
    pub looked_up: Arc<Mutex<Vec<String>>>,
    folder: TempDir,
}

pub struct Proxy {
    pub address: SocketAddr,
    /// The variables that the agent would get.
    pub inside: BTreeMap<String, String>,
}

impl Bed {
    /// With `policy` as the user's.
    pub fn new(policy: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().canonicalize().unwrap().join(name);
        fs::create_dir_all(path("project/.git")).unwrap();
        let options = Options {
            policy: None,
            cwd: path("project"),
            home: path("home"),
            user_policies: vec![path("user.yaml")],
            managed_policy: path("managed.yaml"),
            ..Options::isolated("", path("state"))
        };
        let bed = Self {
            gate: Arc::new(Gate::new(options.clone())),
            operator: Operator::new(options),
            variables: [("TOKEN".into(), VALUE.into())].into(),
            tls: None,
            looked_up: Arc::default(),
            folder,
        };
        bed.write("user.yaml", &format!("timeout: 20s\n{policy}"));
        bed
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn egress(&self) -> Result<Egress, seamgate::Fault> {
        let looked_up = Arc::clone(&self.looked_up);
        let resolver = Box::new(move |name: &str| {
            looked_up.lock().unwrap().push(name.to_owned());
            match name.starts_with("unknown") {
                true => Err(io::Error::other("no such name")),
                false => Ok(vec![Ipv4Addr::LOCALHOST.into()]),
            }
        });
        let outside =
            Outside { variables: self.variables.clone(), resolver, tls: self.tls.clone() };
        let cwd = self.path("project").to_string_lossy().into_owned();
        let session = Session { run: "sandbox".into(), cwd, ..Session::default() };
        Egress::within(Arc::clone(&self.gate), session, outside)
    }

    pub fn start(&self) -> Proxy {
        self.start_forwarding(None)
    }

    pub fn start_forwarding(&self, forwarded: Option<TcpListener>) -> Proxy {
        let (egress, listener) =
            (self.egress().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        let address = listener.local_addr().unwrap();
        let inside = egress.variables(address).into_iter().collect();
        thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let adopt = |listener: TcpListener| {
                listener.set_nonblocking(true).unwrap();
                tokio::net::TcpListener::from_std(listener).unwrap()
            };
            runtime.unwrap().block_on(async {
                egress.serve(adopt(listener), forwarded.into_iter().map(adopt).collect()).await;
            });
        });
        Proxy { address, inside }
    }

    pub fn records(&self) -> Vec<Value> {
        let mut records = Vec::new();
        let visit = |record: seamgate::Record| {
            records.push(serde_json::from_str(&record.body).unwrap());
            ControlFlow::Continue(())
        };
        self.operator.records(&Filter::default(), visit).unwrap();
        records
    }
}

impl Proxy {
    pub fn client(&self) -> Client {
        Client::to(self.address)
    }

    pub fn send(&self, request: &str) -> String {
        self.client().send(request)
    }
}
