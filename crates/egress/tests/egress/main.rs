//! The proxy and the broker, between a client and servers on loopback.
#![cfg(test)]
#![expect(deprecated, reason = "rustls is built with one provider, which its builders then use")]

mod bed;
mod broker;
mod policy;
mod proxy;
mod wire;
