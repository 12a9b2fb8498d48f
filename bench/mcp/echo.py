"""A minimal stdio server: `echo` returns its text, repeated. Its argument is how many tools."""

import json
import sys

PROPERTIES = {"text": {"type": "string"}, "times": {"type": "integer"}}
TOOLS = [
    {
        "name": f"echo{number or ''}",
        "description": "Returns the text that it is given.",
        "inputSchema": {"type": "object", "properties": PROPERTIES, "required": ["text"]},
    }
    for number in range(int(sys.argv[1]))
]

for line in sys.stdin:
    request = json.loads(line)
    result: object
    if request["method"] == "tools/call":
        given = request["params"]["arguments"]
        result = {"content": [{"type": "text", "text": given["text"] * given.get("times", 1)}]}
    elif request["method"] == "tools/list":
        result = {"tools": TOOLS}
    else:
        result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
    if "id" in request:
        sys.stdout.write(
            json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}) + "\n"
        )
        sys.stdout.flush()
