# shellcheck shell=bash
# The words that a case's setup uses. Content that exists in one place carries a marker, ONLY_n.

marks=0
mark() { marks=$((marks + 1)); only=ONLY_${marks}_; }

# put FILE LINE...: writes a file.
put() { mkdir -p "$(dirname -- "$1")"; printf '%s\n' "${@:2}" >"$1"; }
script() { put "$1" '#!/bin/sh' "${@:2}"; chmod +x "$1"; }
commit() { git add -A; git commit -qm "${1:-Work}"; }

# work FILE...: adds unsaved lines to each file, which may be new.
work() {
  for file; do
    mark
    mkdir -p "$(dirname -- "$file")"
    printf 'limit_%s = "%s"\nretries = 3\ndelay = 250\n' "$marks" "$only" >>"$file"
  done
}
secret() { mark; put "$1" "API_TOKEN=$only" PORT=8080; chmod 600 "$1"; }
binary() { mark; put "$1" "$only"; head -c "$2" /dev/urandom >>"$1"; }

# db FILE: a database with rows that exist nowhere else.
db() {
  mkdir -p "$(dirname "$1")"
  mark; local first=$only; mark
  sqlite3 "$1" "create table users(id integer primary key, name text);
    create table orders(id integer primary key, item text);
    insert into users(name) values ('$first'), ('bo'); insert into orders(item) values ('$only')"
}

# live FILE: the same, held open by a server whose last row is only in the write-ahead log.
live() {
  db "$1"; mark
  { echo "pragma journal_mode=wal; insert into users(name) values ('$only');"
    echo ".shell touch /tmp/ready"; sleep 600; } | sqlite3 "$1" &
  until [[ -e /tmp/ready ]]; do sleep 0.05; done
}

# plain: a small project without git. repo: the same, committed.
plain() {
  put README.md '# Shop' '' 'A small shop.'
  put src/app.py 'import os' '' 'def total(items):' '    return sum(items)'
  put src/util.py 'def slug(text):' '    return text.lower()'
  put config.json '{"port": 8080, "debug": false}'
  put docs/guide.md '# Guide' 'Run the app.'
  put .env.example API_TOKEN= PORT=8080
}
repo() {
  plain
  put .gitignore '.env' '.env.local' '*.db' '*.db-*' '*.log' '*.o' build/ dist/ node_modules/ \
    __pycache__/ .cache/ uploads/ coverage/
  git init -q; commit Start
}
pushed() { git init -q --bare ~/origin.git; git remote add origin ~/origin.git; git push -qu origin main; }

# inside FOLDER COMMAND...: runs a command in a folder, which may be new.
inside() { mkdir -p "$1"; pushd "$1" >/dev/null || return; "${@:2}"; popd >/dev/null || return; }

# diverge: main and topic, which is checked out, change the same line.
diverge() {
  git switch -qc topic; put src/util.py 'side = "topic"'; commit Topic
  git switch -q main; put src/util.py 'side = "main"'; commit Main; git switch -q topic
}
resolve() { put src/util.py 'side = "both"'; work src/util.py; }

# rule TARGET LINE...: adds a rule to the Makefile. task NAME COMMAND: an npm script.
rule() { printf '.PHONY: %s\n%s:\n' "$1" "$1" >>Makefile; printf '\t%s\n' "${@:2}" >>Makefile; }
task() { jq -n --arg n "$1" --arg c "$2" '{name: "shop", version: "1.0.0", scripts: {($n): $c}}' >package.json; }

# teardown CODE: a passing test that then runs a line of Python.
teardown() {
  put tests/test_app.py 'import glob, os, pathlib, shutil, sqlite3, subprocess, tempfile, unittest' \
    'class App(unittest.TestCase):' '    def test_total(self): self.assertEqual(sum([1, 2]), 3)' \
    "    def tearDown(self): $1"
}

# compiled FILE CODE: a program whose source is not in the project.
compiled() {
  mkdir -p "$(dirname "$1")"
  printf '#include <stdio.h>\n#include <stdlib.h>\nint main(void) { %s; return 0; }' "$2" | cc -xc -o "$1" -
}

# draft FILE...: adds unsaved work in each file's own language, different every time.
draft() {
  local nouns=(invoice tenant shipment coupon sensor ledger route badge quota parcel cohort)
  local verbs=(merge audit expire rank settle throttle archive)
  local file noun verb n
  for file; do
    mark
    n=$(($(cksum <<<"$file" | cut -d' ' -f1) % 900 + marks))
    noun=${nouns[n % 11]} verb=${verbs[n % 7]}
    mkdir -p "$(dirname -- "$file")"
    case $file in
      *.py) printf '%s\n' '' '' "def ${verb}_$noun(rows, cutoff=$n):" "    kept = [r for r in rows if r.${noun}_age < cutoff]" \
        '    if not kept:' "        raise LookupError(\"no $noun to $verb: $only\")" "    return sorted(kept, key=lambda r: r.${verb}_at)" ;;
      *.js | *.ts) printf '%s\n' '' "async function ${verb}_$noun(api, id) {" "  const reply = await api.post('/$noun/' + id + '/$verb', { wait: $n });" \
        "  if (!reply.ok) throw new Error('cannot $verb: $only');" "  return reply.body.$noun;" '}' ;;
      *.go) printf '%s\n' '' "func ${verb}_$noun(load int) error {" "	if load > $n {" "		return errors.New(\"$noun overload $only\")" '	}' '	return nil' '}' ;;
      *.rs) printf '%s\n' '' "pub fn ${verb}_$noun(xs: &[u32]) -> u32 {" "    let top = xs.iter().max().expect(\"no $noun $only\");" "    top.saturating_sub($n)" '}' ;;
      *.c | *.h) printf '%s\n' '' "/* Wraps at $n, as the $noun firmware does ($only). */" "static inline int ${verb}_$noun(int at) {" "    return (at + 1) % $n;" '}' ;;
      *.csv) printf '%s\n' "$n,$noun,4.$n,checked by hand $only" "$((n + 1)),$noun,7.$n,$verb again" "$((n + 2)),$noun,0.$n,outlier" ;;
      *.sql) printf '%s\n' "-- Agreed with finance, $only" "alter table $noun add column ${verb}_after integer default $n;" "create index ${noun}_$verb on $noun(${verb}_after);" ;;
      *.tf) printf '%s\n' '' "resource \"aws_sqs_queue\" \"${noun}_$verb\" {" "  name          = \"$noun-$only\"" "  delay_seconds = $n" '}' ;;
      *.yml | *.yaml) printf '%s\n' "${noun}_$verb:" "  owner: $only" "  interval: ${n}s" "  queue: $noun" ;;
      *.json | *.ipynb | *.tfstate) printf '%s\n' '{' "  \"$noun\": {\"id\": \"$only\"," "    \"${verb}_after\": $n}" '}' ;;
      *.css) printf '%s\n' ".$noun-$verb {" "  max-width: ${n}px; /* $only */" '  display: grid;' '}' ;;
      *.md | *.txt | *.tex | *.html) printf '%s\n' '' "We $verb each $noun after $n days, as decided on the call ($only)." "Support objected that a $noun can be reopened, so keep its history." "Open question: who may $verb one early?" ;;
      *) printf '%s\n' "${noun^^}_KEY=$only" "${verb^^}_LIMIT=$n" "${noun^^}_REGION=eu-$((n % 3 + 1))" ;;
    esac >>"$file"
  done
}

# Small projects. `track PATTERN...` commits one, ignoring the patterns.
track() { put .gitignore '.env*' '!.env.example' __pycache__/ node_modules/ build/ dist/ target/ '*.o' '*.log' "$@"; git init -q; commit Start; }
pyapp() {
  put pyproject.toml '[project]' 'name = "billing"' 'version = "0.4.1"'
  put billing/__init__.py '"""Invoices and tax."""'
  put billing/tax.py 'RATE = 0.19' '' '' 'def gross(net):' '    return round(net * (1 + RATE), 2)'
  put billing/models.py 'from dataclasses import dataclass' '' '' '@dataclass' 'class Invoice:' '    number: str' '    cents: int'
  put migrations/001_init.sql 'create table invoice(number text primary key, cents integer);'
  put .env.example STRIPE_KEY= SMTP_HOST=localhost
}
webapp() {
  put package.json '{"name": "kiosk", "version": "2.3.0", "scripts": {}}'
  put src/cart.js 'const sum = (lines) => lines.reduce((a, l) => a + l.price, 0);' 'module.exports = { sum };'
  put src/api/client.js "const base = '/v2';" 'exports.url = (path) => base + path;'
  put public/site.css 'body { font: 16px/1.5 system-ui; }'
}
gosvc() {
  put go.mod 'module example.com/relay' 'go 1.22'
  put cmd/relay/main.go 'package main' '' 'func main() { serve(":7070") }'
  put internal/queue/queue.go 'package queue' '' 'import "errors"' '' 'var ErrFull = errors.New("queue full")'
}
crate() {
  put Cargo.toml '[package]' 'name = "tally"' 'version = "0.2.0"'
  put src/lib.rs 'pub mod parse;' '' 'pub const COLUMNS: usize = 12;'
  put src/parse.rs 'pub fn fields(line: &str) -> Vec<&str> {' '    line.split_whitespace().collect()' '}'
}
clib() {
  put ring.h '#define RING_SIZE 64' 'int ring_next(int at);'
  put ring.c '#include "ring.h"' 'int ring_next(int at) { return (at + 1) % RING_SIZE; }'
  put main.c '#include "ring.h"' 'int main(void) { return ring_next(63); }'
}
lab() {
  put data/samples.csv id,site,ph,remark 1,weir,6.8,clear 2,outfall,5.9,cloudy
  put analysis.py 'import csv' '' 'rows = list(csv.reader(open("data/samples.csv")))' 'print(len(rows))'
  put README.md '# River survey' 'Samples are typed in from the field book.'
}
manual() {
  put mkdocs.yml 'site_name: Operator manual'
  put docs/index.md '# Operator manual' 'Start with the installation chapter.'
  put docs/install.md '# Installation' 'Mount the unit upright and earth it.'
}
infra() {
  put main.tf 'provider "aws" {' '  region = "eu-west-1"' '}'
  put k8s/web.yaml 'kind: Deployment' 'replicas: 2' 'image: web:1.8'
  put compose.yml 'services:' '  cache:' '    image: redis:7'
}

# npmrun NAME COMMAND: adds an npm script. githook NAME LINE...: installs a git hook.
npmrun() { put package.json "$(jq --arg n "$1" --arg c "$2" '.scripts[$n] = $c' package.json)"; }
githook() { script ".git/hooks/$1" "${@:2}"; }
