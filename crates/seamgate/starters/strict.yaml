# Everything that this file does not name is refused. The built-in packs (`seamgate packs`) apply too.
# After a change: `seamgate test` checks this file, and `seamgate trust` accepts it.
version: 1
default: deny

allow:
  - Read(/**)
  - Edit(/**)
  # TodoWrite also stands for each host's other housekeeping tools, such as TaskCreate and ToolSearch.
  - match: [Agent, AskUserQuestion, EnterPlanMode, ExitPlanMode, TodoWrite]
  - match: [Bash(git status *), Bash(git diff *), Bash(git log *), Bash(git show *), Bash(git add *)]
  - match: [Bash(ls *), Bash(cat *), Bash(grep *), Bash(head *), Bash(tail *), Bash(wc *), Bash(pwd)]
  # Add the project's own commands, for example: Bash(npm test *)
ask:
  - Bash(git commit *)
  - Bash(git push *)
deny:
  - Bash(git push --force *)
  - {match: Read(.env*), except: "Read(.env*.{example,sample,template,dist})"}

tests:
  - {command: git status, expect: allow}
  - {tool: TaskCreate, expect: allow}
  - {command: git commit -m wip, expect: ask}
  - {command: git push -f origin main, expect: deny}
  - {command: cat .env, expect: deny}
  - {command: curl https://example.com, expect: deny}
