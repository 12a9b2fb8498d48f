//! A `postgres://` URL, read as libpq reads it. No error and no display holds its password.

use std::{env, fmt};

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::Host;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::session::causes;
use super::tls::Settings;

/// Where Debian's server listens, for a URL without a host.
const SOCKET_FOLDER: &str = "/var/run/postgresql";

pub(crate) struct Address {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
    /// Whether it must prove who it is, though nobody asked for that.
    is_checked_unasked: bool,
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self, String> {
        let url = url.trim();
        let rest = ["postgres://", "postgresql://"].iter().find_map(|own| url.strip_prefix(own));
        let rest = rest.ok_or("its URL must start with postgres://")?;
        let (login, rest) = rest.split_at(rest.find('@').map_or(0, |at| at + 1));
        // Otherwise part of a password would be taken for the host, and be shown.
        if rest.contains('@') || login.contains("password=") {
            return Err("in its URL, an @ in a name or password must be written as %40".into());
        }
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (mut tls, mut others) = (Settings::default(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            match tls.slot(name) {
                Some(slot) => *slot = Some(percent_decode_str(value).decode_utf8_lossy().into()),
                None => others.push(pair),
            }
        }
        let url = format!("postgres://{login}{path}?{}", others.join("&"));
        let mut config: Config = url.parse().map_err(|error| causes(&error))?;
        let variable = |name| env::var(name).ok().filter(|own| !own.is_empty());
        if config.get_user().is_none_or(str::is_empty) {
            let user = variable("PGUSER").or_else(|| variable("USER"));
            config.user(user.ok_or("its URL names no user")?);
        }
        if let (None, Some(password)) = (config.get_password(), variable("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            config.host_path(SOCKET_FOLDER);
        }
        if config.get_application_name().is_none() {
            config.application_name("seamgate");
        }
        tls.mode = tls.mode.or_else(|| variable("PGSSLMODE"));
        let is_checked_unasked = tls.mode.is_none() && !is_on_this_machine(&config);
        if is_checked_unasked {
            tls.mode = Some("verify-full".into());
        }
        let (mode, tls) = tls.build()?;
        config.ssl_mode(mode);
        Ok(Self { config, tls: MakeRustlsConnect::new(tls), is_checked_unasked })
    }

    /// Why there is no connection.
    pub(super) fn explain(&self, error: &tokio_postgres::Error) -> String {
        let cause = causes(error);
        // The library tells the kinds of its errors only in words.
        if !self.is_checked_unasked || !error.to_string().contains("TLS") {
            return cause;
        }
        format!(
            "{cause}. Beyond this machine the server must prove who it is: give the URL \
             `sslrootcert=FILE` with its authority's certificate, or else choose an `sslmode`"
        )
    }
}

/// Whether no network lies between here and any of the hosts.
fn is_on_this_machine(config: &Config) -> bool {
    match config.get_hostaddrs() {
        [] => config.get_hosts().iter().all(|host| match host {
            Host::Unix(_) => true,
            Host::Tcp(name) => seamgate_http::is_loopback(name),
        }),
        addresses => addresses.iter().all(|own| seamgate_http::is_loopback(&own.to_string())),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("PostgreSQL")?;
        match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => write!(formatter, " at {name}")?,
            Some(Host::Unix(folder)) => write!(formatter, " at {}", folder.display())?,
            None => {}
        }
        self.config.get_ports().first().map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

#[test]
fn a_password_is_never_shown() {
    for url in [
        "postgres://ann:hunter2@db:5433/gate?sslmode=require",
        "postgres://ann@db/gate?password=hunter2",
        "postgres://ann:a@hunter2@db/gate",
        "postgres://db:5432/gate?user=ann&password=a@hunter2",
        "postgres://ann:hunter2/gate",
        "postgres://ann:a?hunter2=b/c@db/gate?sslmode=sometimes",
        "mysql://ann:hunter2@db/gate",
        "host=db password=hunter2",
    ] {
        let shown = Address::parse(url).map_or_else(|error| error, |own| own.to_string());
        assert!(!shown.is_empty() && !shown.contains("hunter2"), "{url}: {shown}");
    }
    let address =
        Address::parse(" postgresql://ann:p%40ss?@db:5433/gate?connect_timeout=3\r\n").unwrap();
    assert_eq!(address.config.get_password(), Some(&b"p@ss?"[..]));
    assert_eq!(address.to_string(), "PostgreSQL at db:5433");
}

#[test]
fn any_host_that_is_not_surely_this_machine_is_beyond_it() {
    let is_here = |url: &str| is_on_this_machine(&format!("postgres://ann@{url}").parse().unwrap());
    for url in ["localhost/a", "127.0.0.2/a", "[::1]/a", "/a?host=/run", "db/a?hostaddr=::1"] {
        assert!(is_here(url), "{url}");
    }
    for url in ["db/a", "10.0.0.1/a", "localhost,db/a", "localhost/a?hostaddr=10.0.0.1"] {
        assert!(!is_here(url), "{url}");
    }
}
