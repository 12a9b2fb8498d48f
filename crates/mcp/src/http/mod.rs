//! What MCP adds to HTTP.

pub(crate) mod events;
pub(crate) mod routing;

pub(crate) const EVENT_STREAM: &str = "text/event-stream";
pub(crate) const SESSION: &str = "mcp-session-id";
