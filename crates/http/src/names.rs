//! Looking names up.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::{Once, OnceLock};

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

static LOOKUP_SET_UP: OnceLock<fn()> = OnceLock::new();

/// Has `set_up` run before the first name is looked up, and never in a process that looks up none.
pub fn before_first_lookup(set_up: fn()) {
    LOOKUP_SET_UP.get_or_init(|| set_up);
}

/// To be called before a name is looked up.
pub fn prepare_lookups() {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| LOOKUP_SET_UP.get().into_iter().for_each(|set_up| set_up()));
}

/// The system's addresses for `name`, however long it takes to find them.
pub fn look_up(name: &str, port: u16) -> io::Result<std::vec::IntoIter<SocketAddr>> {
    prepare_lookups();
    (name, port).to_socket_addrs()
}

/// `ureq` resolves before every request, even on a kept connection, and starts a thread for it.
#[derive(Debug)]
pub(crate) enum Names {
    Later,
    Now,
}

impl Resolver for Names {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        mut timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        match self {
            Self::Later => return Ok(self.empty()),
            Self::Now if host.parse::<IpAddr>().is_ok() => timeout = NextTimeout::default(),
            Self::Now => prepare_lookups(),
        }
        DefaultResolver::default().resolve(uri, config, timeout)
    }
}
