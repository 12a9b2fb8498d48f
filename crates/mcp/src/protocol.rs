//! The names and numbers of MCP.

pub(crate) const CALL_TOOL: &str = "tools/call";
pub(crate) const READ_RESOURCE: &str = "resources/read";
pub(crate) const GET_PROMPT: &str = "prompts/get";
pub(crate) const SAMPLE: &str = "sampling/createMessage";
pub(crate) const ELICIT: &str = "elicitation/create";
pub(crate) const LIST_TOOLS: &str = "tools/list";
pub(crate) const INITIALIZE: &str = "initialize";
pub(crate) const INITIALIZED: &str = "notifications/initialized";
pub(crate) const CANCELLED: &str = "notifications/cancelled";

/// The requests that get a verdict, whichever side makes them.
pub(crate) const JUDGED: [&str; 5] = [CALL_TOOL, READ_RESOURCE, GET_PROMPT, SAMPLE, ELICIT];

/// The first revision in which each request states its version.
pub(crate) const FIRST_MODERN_VERSION: &str = "2026-07-28";
pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub(crate) const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(crate) const INTERNAL_ERROR: i64 = -32603;
pub(crate) const HEADER_MISMATCH: i64 = -32020;
const MISSING_CAPABILITY: i64 = -32021;
const UNSUPPORTED_VERSION: i64 = -32022;
/// The gate's refusal; outside the range that JSON-RPC keeps for itself.
pub(crate) const REFUSED: i64 = 4030;

/// The HTTP status that the modern era gives an error.
pub(crate) fn status(code: Option<i64>) -> u16 {
    match code {
        Some(METHOD_NOT_FOUND) => 404,
        Some(PARSE_ERROR | INVALID_REQUEST | INVALID_PARAMS) => 400,
        Some(HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION) => 400,
        _ => 200,
    }
}
