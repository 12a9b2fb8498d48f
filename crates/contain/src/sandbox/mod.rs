//! The kernel's side: namespaces, mounts, filters, and the first process inside.

pub mod bubblewrap;
pub mod channel;
pub mod init;
pub mod mounts;
pub mod restrict;
pub mod signals;
pub mod sys;
pub mod terminal;

/// The sandbox's own read-only folder, as it is seen inside.
pub const STAGE: &str = "/dev/seamgate";
/// Where hooks, gateways and packages inside reach the gate.
pub const GATE_SOCKET: &str = "/dev/seamgate/gate";
/// The proxy's usual port on the sandbox's loopback.
pub const PROXY_PORT: u16 = 3128;
