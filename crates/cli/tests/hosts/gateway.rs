//! The real Claude Code, with a server that `init` has put behind the gateway.

use seamgate_hosts::Agent;
use serde_json::json;

use crate::model::Turn;
use crate::site::{Mode, with_site, write};

const SERVER: &str = include_str!("../../../../tests/mcp/scripted.py");
const POLICY: &str = "
timeout: 20s
allow: [mcp__s__echo]
deny: [{match: mcp__s__echo, when: args.text == 'no', reason: Not that word.}]
limits: [{id: two, match: mcp__s__echo, max: 2, window: 1h, then: deny}]
";

#[test]
fn claude_code_has_each_call_judged_once() {
    with_site(Agent::Claude, |site| {
        let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
        let tools = ["echo", "pay"].map(|name| json!({"name": name, "inputSchema": schema}));
        write(&site.home.join("tools.json"), &json!(tools).to_string());
        write(&site.home.join("server.py"), SERVER);
        let server =
            json!({"command": "python3", "args": [site.home.join("server.py"), site.home]});
        write(&site.home.join(".claude.json"), &json!({"mcpServers": {"s": server}}).to_string());
        write(&site.project.join("seamgate.yaml"), POLICY);
        site.seamgate("init --host claude --mcp");
        site.seamgate("trust");

        let echo = |text| Turn::Call("mcp__s__echo", json!({"text": text}));
        let pay = || Turn::Call("mcp__s__pay", json!({"text": "paid"}));
        let heard = site.run(Mode::Bypass, &[echo("no"), echo("one"), echo("two"), pay()]);
        assert!(heard.contains("Not that word") && heard.contains("Ticket"), "{heard}");
        let [ticket] = &site.seamgate("tickets --json")[..] else { panic!("not one ticket") };
        site.seamgate(&format!("approve {}", ticket["id"].as_str().unwrap()));
        site.run(Mode::Bypass, &[pay()]);

        let log = site.seamgate("log --all --json");
        let attempts = log.iter().filter(|own| own["event"] == "before_action");
        let decisions: Vec<_> = attempts.map(|own| &own["decision"]).collect();
        assert_eq!(decisions, ["deny", "allow", "allow", "ask", "allow"]);
        assert_eq!(site.sh("grep -c tools/call ~/received"), "3\n");
    });
}
