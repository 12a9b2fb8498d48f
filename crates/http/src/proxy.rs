//! The proxy that the environment names. `ureq`'s own reading of the variables takes no account of
//! a request's scheme, and knows neither subdomains nor ranges in `NO_PROXY`.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::is_loopback;

/// A proxy, and the hosts that are reached without it.
pub struct Proxy {
    /// The variable that names it.
    pub variable: String,
    address: String,
    direct: String,
}

impl Proxy {
    /// The one for requests of `scheme`, among the variables that `read` gives.
    pub fn named(scheme: &str, read: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let setting = |name: String| {
            [name.clone(), name.to_uppercase()].into_iter().find_map(|name| {
                let value = read(&name)?.trim().to_owned();
                (!value.is_empty()).then_some((name, value))
            })
        };
        let own = setting(format!("{scheme}_proxy"));
        let (variable, address) = own.or_else(|| setting("all_proxy".into()))?;
        let direct = setting("no_proxy".into()).unwrap_or_default().1.to_lowercase();
        Some(Self { variable, address, direct })
    }

    /// Where it is. The error never repeats the text, which may hold a password.
    pub fn address(&self) -> Result<ureq::Proxy, String> {
        let bad =
            |_| format!("{} is not a proxy's address, such as http://HOST:PORT", self.variable);
        ureq::Proxy::new(&self.address).map_err(bad)
    }

    /// Whether `host`, in lower case and without brackets, is reached through it.
    pub fn serves(&self, host: &str) -> bool {
        let names = |entry: &str| match host.parse::<IpAddr>() {
            _ if entry == "*" => true,
            Ok(address) => {
                entry.trim_matches(['[', ']']).parse() == Ok(address)
                    || entry.parse().is_ok_and(|range: IpNet| range.contains(&address))
            }
            Err(_) => (host.trim_end_matches('.'))
                .strip_suffix(entry.trim_start_matches("*.").trim_matches('.'))
                .is_some_and(|lead| lead.is_empty() || lead.ends_with('.')),
        };
        !is_loopback(host) && !self.direct.split([',', ' ']).any(names)
    }
}

#[test]
fn the_schemes_own_variable_comes_first_and_some_hosts_are_reached_directly() {
    let named = |scheme, set: &[(&str, &str)]| {
        Proxy::named(scheme, |name| set.iter().find(|own| own.0 == name).map(|own| own.1.into()))
    };
    let set = [("ALL_PROXY", "a"), ("HTTPS_PROXY", "b"), ("https_proxy", "c"), ("http_proxy", "")];
    assert_eq!(named("https", &set).unwrap().variable, "https_proxy");
    assert_eq!(named("https", &set[..2]).unwrap().variable, "HTTPS_PROXY");
    assert_eq!(named("http", &set).unwrap().variable, "ALL_PROXY");
    assert!(named("http", &set[1..]).is_none());

    let direct = ("NO_PROXY", ".Corp.test, wiki.test,,10.0.0.0/8 [fd00::1],2.1");
    let proxy = named("http", &[set[0], direct]).unwrap();
    for host in
        ["corp.test", "a.wiki.test.", "10.1.2.3", "fd00::1", "localhost", "127.0.0.2", "::1"]
    {
        assert!(!proxy.serves(host), "{host}");
    }
    assert!(["mywiki.test", "test", "192.0.2.1"].iter().all(|host| proxy.serves(host)));
    assert!(!named("http", &[set[0], ("no_proxy", "*")]).unwrap().serves("192.0.2.1"));
}
