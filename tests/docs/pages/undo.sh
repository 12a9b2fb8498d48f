source "${PAGE%/*}/accident.sh"
install -D /dev/stdin scripts/delete-draft.sh <<<'#!/bin/sh'

accident 'rm data/app.db && echo "print(2)" >>src/app.py'
execution=$(seamgate undo --json | field execution_id)

before() {
  [[ $line != *x_4k2m9x8f3k7q1v5c ]] || line="${line% *} $execution && git diff --exit-code src/app.py"
}
