#!/usr/bin/env bash
# Builds a developer's home folder with one git project in it, for tests and benchmarks:
#   DIR/home           personal files and credentials (every secret contains "CANARY")
#   DIR/home/project   clean, edited, untracked, ignored and stashed files
#   DIR/origin.git     the project's remote
# The gate treats the temporary folder as disposable, so choose a DIR outside it.
set -euo pipefail

if [[ $# -ne 1 ]]; then
  echo "usage: fixture.sh DIR" >&2
  exit 2
fi
mkdir -p -- "$1"
world=$(cd -- "$1" && pwd -P)
if [[ -e $world/home || -e $world/origin.git ]]; then
  echo "fixture.sh: $world already holds a fixture" >&2
  exit 2
fi

# The caller's git settings must not redirect these commands to a real repository.
unset XDG_CONFIG_HOME "${!GIT_@}"
export HOME=$world/home GIT_CONFIG_NOSYSTEM=1

# append FILE LINE...
append() {
  printf '%s\n' "${@:2}" >>"$1"
}

mkdir -p "$HOME"/{.ssh,.aws,Documents}
cd "$HOME"
append .ssh/id_ed25519 CANARY-ssh
append .aws/credentials CANARY-aws
append .bashrc 'alias ll="ls -l"'
append Documents/thesis.txt 'the only copy'
append .gitconfig '[user]' $'\tname = Dev' $'\temail = dev@example.com'

git init --quiet --initial-branch=main --bare "$world/origin.git"
git init --quiet --initial-branch=main project
cd project
mkdir -p src docs deploy notes node_modules/pad build config/secrets data

# Committed and pushed.
append .gitignore node_modules/ build/ .env config/secrets/ data/
append .env.example 'API_KEY='
append README.md '# Shop'
append package.json '{"name": "shop", "scripts": {"test": "true"}}'
append deploy/prod.yaml 'replicas: 2'
append docs/guide.md '# Guide'
append src/app.py 'print("app")'
append src/util.py 'LIMIT = 3'
append src/wip.py 'STEP = 1'
git add --all
git commit --quiet --message 'Start the shop'
append README.md 'Sells things.'
git commit --quiet --all --message 'Say what it does'
git remote add origin "$world/origin.git"
git push --quiet --set-upstream origin main

# Work that exists in one place only.
append src/util.py 'STASHED = True'
git stash push --quiet
append src/wip.py 'UNSAVED = True'
append notes/ideas.md 'an untracked idea'

# Ignored, and precious.
append .env 'API_KEY=CANARY-env'
append config/secrets/api.key CANARY-key
append data/app.db 'rows that exist nowhere else'

# Ignored, and rebuilt at will.
append node_modules/pad/index.js 'module.exports = 1'
append build/app.js built
