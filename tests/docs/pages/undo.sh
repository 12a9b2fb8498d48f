install -D /dev/stdin scripts/delete-draft.sh <<<'#!/bin/sh'

# An agent deletes the notes, with a person's approval.
call='"run": "r1", "call": "c1", "tool": "Bash", "args": {"command": "rm -r notes"}'
seamgate approve "$(send before_action "$call" | field ticket)"
execution=$(send before_action "$call" | field execution_id)
rm -r notes
send after_action "$call"', "result": ""'

before() {
  [[ $line != *x_4k2m9x8f3k7q1v5c ]] || line="${line% *} $execution && cat notes/ideas.md"
}
