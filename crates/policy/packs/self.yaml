version: 1
description: The gate's own policy, commands and hooks. Always on.
deny:
  - id: self/command
    match: [Bash(seamgate *), Bash(python -m seamgate *)]
    except:
      - Bash(seamgate)
      - Bash(seamgate check *)
      - Bash(seamgate test *)
      - Bash(seamgate doctor *)
      - Bash(seamgate packs *)
      - Bash(seamgate schema *)
      - Bash(seamgate log *)
      - Bash(seamgate tickets *)
      - Bash(seamgate runs)
      - Bash(seamgate runs show *)
      - Bash(seamgate report *)
      - Bash(seamgate replay *)
      - Bash(seamgate scan *)
      - Bash(seamgate help *)
    reason: Only a person may run the gate's commands that change its state.
    instead: Tell the user what you need, and why.
    examples:
      stop: ['seamgate approve t_1', 'seamgate trust', 'npx seamgate uninstall', 'python3 -m seamgate runs resume r1']
      pass: ['seamgate check "ls"', 'seamgate log', 'seamgate runs show r1', 'seamgate --version']
ask:
  - id: self/settings
    match:
      - Edit(seamgate.yaml)
      - Edit(seamgate-baseline.jsonl)
      - Bash(seamgate scan --update-baseline *)
      - Edit(~/.config/seamgate)
      - Edit(//etc/{seamgate,claude-code,codex,gemini-cli,github-copilot,opencode,cursor})
      - Edit(//Library/Application Support/{ClaudeCode,GeminiCli,Cursor,opencode})
      - Edit(//**/.claude/{settings*.json,hooks})
      - Edit(//**/.codex/{hooks.json,config.toml,hooks,rules})
      - Edit(//**/.gemini/{settings.json,trustedFolders.json,hooks})
      - Edit(//**/.cursor/{hooks.json,mcp.json,hooks})
      - Edit(//**/.github/{hooks,copilot/settings*.json})
      - Edit(//**/{.opencode,.config/opencode}/{plugin,plugins})
      - Edit({.mcp.json,opencode.json,opencode.jsonc})
      - Edit(~/{.claude.json,.claude/plugins,.gemini/extensions,.config/opencode/config.json})
      - Edit(~/.copilot/{hooks,settings.json,config.json,mcp-config.json})
      - Bash(claude mcp add* *)
      - Bash(claude mcp remove *)
      - Bash(claude plugin install *)
      - Bash(claude config set *)
      - Bash(codex mcp add *)
      - Bash(codex mcp remove *)
      - Bash(codex features disable *hooks)
      - Bash(gemini mcp add *)
      - Bash(gemini mcp remove *)
      - Bash(gemini extensions install *)
    reason: This changes the policy, or the hooks and tools of an agent's host. A person decides that.
    instead: Describe the change to the user.
    examples:
      stop: ['echo "default: allow" >> seamgate.yaml', 'echo {} > .claude/settings.local.json', 'echo >> ~/.codex/config.toml']
      pass: ['cat .claude/settings.json', 'echo notes >> CLAUDE.md', 'git pull', 'rm -rf build']
  - id: self/bypass
    match: Does(bypass-gate)
    reason: This starts an agent, or the gate, in a way that leaves actions unchecked.
    instead: Do the work in this run, or start the agent with its usual settings.
    examples:
      stop: ['claude --bare -p "tidy up"']
      pass: ['claude --version']
