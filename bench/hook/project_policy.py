"""A project policy of 100 rules, with the mix of patterns that a team's settings gather."""

import json

# A command that only this policy stops, which shows that it is in force.
PROBE = "pnpm publish"

ALLOWED_COMMANDS = {
    "git": ["status", "diff", "log", "show", "add", "branch", "fetch", "blame"],
    "pnpm": ["test", "lint", "build", "install", "typecheck", "format"],
    "npm run": ["test", "lint", "build", "dev"],
    "cargo": ["test", "check", "build", "clippy", "fmt"],
    "go": ["test", "vet", "build"],
    "python -m": ["pytest", "mypy", "ruff", "unittest"],
    "docker": ["ps", "logs", "images", "compose ps"],
    "kubectl": ["get", "describe", "logs"],
    "gh": ["pr view", "pr list", "pr diff", "issue view", "run list"],
}
ALLOWED_PROGRAMS = ["ls", "cat", "grep", "rg", "find", "wc", "pytest", "mkdir", "sed -n", "nl"]
ASKED_COMMANDS = {
    "git": ["commit", "push", "rebase", "tag"],
    "docker": ["push", "run", "system prune"],
    "kubectl": ["apply", "rollout", "scale"],
    "gh": ["pr merge", "release create"],
    "terraform": ["apply", "import"],
}
DENIED_COMMANDS = {
    "git push": ["--force", "origin master"],
    "pnpm": ["publish"],
    "npm": ["publish"],
    "cargo": ["publish"],
    "kubectl": ["delete"],
    "terraform": ["destroy"],
    "gh": ["repo delete"],
}
RULE_COUNT = 100

Rule = str | dict[str, str]


def commands(table: dict[str, list[str]]) -> list[str]:
    return [f"Bash({program} {verb} *)" for program, verbs in table.items() for verb in verbs]


def patterns(tool: str, *operands: str) -> list[str]:
    return [f"{tool}({operand})" for operand in operands]


def policy_text() -> str:
    rules: dict[str, list[Rule]] = {
        "allow": [
            *commands(ALLOWED_COMMANDS),
            *(f"Bash({program} *)" for program in ALLOWED_PROGRAMS),
            "Read(*)",
            *patterns("Edit", "src/**", "tests/**", "docs/**"),
            *patterns("WebFetch", "domain:docs.example.com", "domain:api.example.com"),
            "mcp__tracker__search",
            {"match": "mcp__billing__refund", "when": "args.amount <= 50"},
        ],
        "ask": [
            *commands(ASKED_COMMANDS),
            *patterns("Edit", "deploy/**", ".github/**", "migrations/**", "**/*.tf", "*.lock"),
            "Delete(docs/**)",
            {"match": "mcp__billing__refund", "when": "args.amount > 50"},
            {"match": "Bash(psql *)", "when": "args.command.contains('prod')"},
        ],
        "deny": [
            *commands(DENIED_COMMANDS),
            {"match": "Read(.env*)", "except": "Read(.env.example)"},
            *patterns("Read", "config/secrets/**", "**/*.pem", "~/.ssh/**", "~/.aws/**"),
            *patterns("Edit", "vendor/**", "LICENSE"),
            "Bash(sudo *)",
            "WebFetch(domain:paste.example.com)",
            "mcp__tracker__delete_project",
        ],
    }
    assert sum(map(len, rules.values())) == RULE_COUNT
    lines = ["version: 1"]
    for name, entries in rules.items():
        lines += [f"{name}:", *(f"  - {json.dumps(entry)}" for entry in entries)]
    return "\n".join(lines) + "\n"
