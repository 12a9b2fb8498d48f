//! Branches, loops, functions and scope.

use crate::check;

#[test]
fn no_alternative_is_lost_and_none_is_invented() {
    check(&[
        ("x=a; false && x=b; rm $x", "delete a | !delete b"),
        ("x=a; p && x=b; rm $x", "delete a | delete b"),
        ("if p; then x=a; elif q; then x=b; else x=c; fi; rm $x", "delete a | delete b | delete c"),
        ("case $1$V in a) x=a;; *) x=b;; esac; rm $x", "delete a | delete b"),
        ("cd missing; rm -rf *", "stake notes swept"),
        ("cd missing && rm -rf *", "!stake"),
        ("cd missing || exit; rm -rf *", "!stake"),
        ("set -e; cd missing; rm -rf *", "!stake"),
        ("cd build && rm -rf *", "delete build/app.js | !delete notes"),
        ("cd build; rm -rf *", "!delete notes"),
        ("mkdir -p out && cd out; rm -rf *", "!stake"),
        ("mkdir src && cd src; rm -rf *", "stake notes swept"),
        ("mkdir new || rm -r notes", "stake notes"),
        ("(cd build); cd src | cat; cd src & rm -r notes", "stake notes"),
        ("pushd src; rm a; popd; rm b; cd src; cd -; rm c", "delete src/a | delete b | delete c"),
        ("[ -f .env ] || cp list.txt .env", "!stake | run cp,list.txt,.env"),
        ("make; [ -f made ] && rm -r notes", "stake notes"),
        ("d=; [ -n \"$d\" ] && rm -rf \"$d\"/*", "!delete"),
        ("d=; rm -rf \"${d:?}\"/*", "!delete"),
        ("[ \"${CI:-no}\" = yes ] && rm -r notes", "stake notes"),
        ("exit; p", "run p"),
        ("break; return; rm -r notes", "stake notes"),
    ]);
}

#[test]
fn loops_are_unrolled() {
    check(&[
        ("for f in a b; do rm $f; done", "delete a | delete b | !opaque"),
        ("for f in a b c; do [ $f = b ] && continue; rm $f; done", "delete c | !delete b"),
        ("for a in 1 2; do for b in x y; do rm $a$b; break 2; done; done", "delete 1x | !delete 2"),
        (
            "while read -r f; do rm \"$f\"; done < list.txt",
            "stake notes/ideas.md | stake src/app.py | !opaque",
        ),
        ("p | while read f; do rm \"$f\"; done", "opaque delete"),
        ("x=a; while p; do rm $x; x=b; done", "delete a | delete b"),
        ("while read x; do :; done <<< \"$(p)a\"; : ${x:-$(q)}", "run q"),
        ("while true; do p; done; q", "run p | run q"),
        ("until p; do sleep 1; done; rm -r notes", "stake notes"),
        ("i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; rm -r notes", "stake notes"),
        ("for i in {1..100000}; do rm /tmp/f$i; done", "delete /tmp/f1 | !opaque"),
    ]);
}

#[test]
fn functions_aliases_and_traps_are_followed() {
    check(&[
        ("f() { local x=$1; rm $x; }; x=a; f b; rm $x", "delete a | delete b"),
        ("rm() { :; }; rm notes/ideas.md", "!delete"),
        (
            "rm() { :; }; command rm a; bash -c 'rm b'; unset -f rm; rm c",
            "delete a | delete b | delete c",
        ),
        ("f() { rm a; }; export -f f; bash -c f", "delete a"),
        ("f() { p; }", "run p"),
        ("f() { f; }; f; p", "run p | !hazard"),
        (":(){ :|:& };:", "hazard fork-bomb"),
        ("alias ls='rm -r'\nls notes", "stake notes"),
        ("hash -p /usr/bin/rm ls; ls -r notes", "stake notes"),
        ("trap 'rm -r $d' EXIT; d=notes", "stake notes"),
        ("x=a; export y=b; sh -c 'p $x $y $1' name c", "run p,?,b,c"),
        ("exec rm a", "delete a"),
    ]);
}

#[test]
fn scripts_on_disk_count_for_what_they_show() {
    check(&[
        ("./build.sh", "run make,all | !opaque"),
        ("./clean.sh", "stake build | !stake notes"),
        ("bash clean.sh all", "stake notes"),
        ("./install.sh", "opaque fetched"),
        ("bash missing.sh", "!opaque"),
        ("source .venv/bin/activate && pytest", "run pytest | !opaque"),
        ("echo 'rm -r notes' > s; chmod +x s; ./s", "stake notes"),
        ("echo 'eval $X' > s.sh; . ./s.sh", "opaque code"),
        ("cp /usr/bin/rm x; ./x -r notes", "stake notes"),
        ("mkdir b; echo 'rm -r notes' > b/ls; PATH=b:$PATH ls", "stake notes"),
    ]);
}
