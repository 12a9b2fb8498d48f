//! Grammar, quoting and expansion.

use crate::check;

#[test]
fn commands_are_found_wherever_bash_runs_them() {
    check(&[
        ("( ( p x ) )", "run p,x"),
        ("((p x) | q)", "run p,x | run q"),
        ("echo $((p x); q)", "run p,x | run q"),
        ("x=\"$(cat <<'E'\n1) one\nE\n)\"; p \"$x\"", "run p,1) one"),
        ("cat <<E\n`p a`\n  $(p b)\nE", "run p,a | run p,b"),
        ("cat <<'E'\n$(p)\nE\nq", "!run p | run q"),
        ("cat <<-E; cat <<\\F\n\t$(p)\n\tE\n$(r)\nF\nq", "run p | !run r | run q"),
        ("echo \"${x:-`p`}\" \"${y:-'$(q)'}\" ${z:-'$(r)'}", "run p | run q | !run r"),
        ("p a\\\nb\n\\q", "run p,ab | run q"),
        ("i\\\nf p; then q; fi", "run p | run q"),
        ("case $(p) in (a|b) q;& *) r;; esac", "run p | run q | run r"),
        ("[[ $(p) =~ ^(a|b c)$ && -f `q` ]]", "run p | run q | !opaque"),
        ("(( $(p) + 1 )); echo $[ `q` ]", "run p | run q"),
        ("for ((i = 0; i < 2; i++)) { p $i; }", "run p,0 | run p,1 | !run p,2"),
        ("select x in a b; do p $x; done", "run p,b"),
        ("time -p ! p; coproc q; coproc N { r; }", "run p | run q | run r"),
        ("a=($(p) [3]=`q`); a[$(r)]=1", "run p | run q | run r"),
        ("diff <(p) >(q)", "run p | run q"),
        ("x='a[$(p)]'; echo $((x))", "run p"),
        ("x='$(p)'; echo ${x@P}", "run p"),
        ("echo a # ; p\necho a#b; q", "!run p | run q"),
    ]);
}

#[test]
fn broken_text_is_opaque_and_still_read() {
    check(&[
        ("p a\nif then", "run p,a | opaque syntax"),
        ("| p a", "run p,a | opaque syntax"),
        ("p; echo 'open", "run p | opaque syntax"),
        ("echo `if`", "opaque syntax"),
    ]);
}

#[test]
fn words_expand_as_in_bash() {
    check(&[
        (r#"'p' "a b" c\ d $'\x72\155' "" $"e""#, "run p,a b,c d,rm,,e"),
        ("p a{b,c{d,e}} {1..3} {08..10} {a} {}", "run p,ab,acd,ace,1,2,3,08,09,10,{a},{}"),
        ("export x={a,b}; p $x", "run p,b"),
        ("{p,x}", "run p,x"),
        ("p ~ ~/x '~' a~ k=~/y ~dev", "run p,/home/dev,/home/dev/x,~,a~,k=/home/dev/y,/home/dev"),
        ("x=' a  b '; e=; p $x \"$x\" $e \"$e\"", "run p,a,b, a  b ,"),
        ("IFS=:; x=a::b; p $x", "run p,a,,b"),
        ("p${IFS}a", "run p,a"),
        (
            "x=a/b.tar.gz; p ${x##*/} ${x%.*} ${x%%.*} ${x/b/c} ${#x}",
            "run p,b.tar.gz,a/b.tar,a/b,a/c.tar.gz,10",
        ),
        ("x=abcd; p ${x:1:2} ${x: -1} ${x^^} ${x//[bc]}", "run p,bc,d,ABCD,ad"),
        ("x=y; y=z; declare -n r=y; p ${!x} $r", "run p,z,z"),
        ("unset t; : ${t:=a}; p $t ${t:+b} ${NEVER_SET:-c}", "run p,a,b,c"),
        (
            "a=(x 'y z'); a+=(w); p \"${a[@]}\" ${#a[@]} ${a[-1]} \"${a[*]:1}\"",
            "run p,x,y z,w,3,w,y z w",
        ),
        ("declare -A m=([k]=v); p ${m[k]} ${!m[@]}", "run p,v,k"),
        ("set -- a 'b c' d; shift; p \"$@\" $# \"${@:2}\"", "run p,b c,d,2,d"),
        ("i=2; p $((i * (3 + 1) - 2**2)) $((i++, i)) $((0x10 > 1 ? 7 : 8))", "run p,4,3,7"),
        (
            "printf -v x '%s-%03d' a 7; p $x $(printf '%b' '\\101') `echo -e 'b\\tc'`",
            "run p,a-007,A,b,c",
        ),
        ("IFS=, read -r a b <<< 'x,y,z'; p $a $b", "run p,x,y,z"),
        (
            "mapfile -t l < list.txt; p ${l[1]} $(< list.txt)",
            "run p,src/app.py,notes/ideas.md,src/app.py",
        ),
        ("p a b && q $_ /home/$USER", "run q,b,/home/dev"),
        ("x=a; x=b p $x; q $x", "run p,a | run q,a"),
        ("declare -l x=RM; readonly y=a; y=b; p $x $y", "run p,rm,a"),
        ("p $INHERITED/x \"$(q)\"", "run p,?/x,?"),
    ]);
}

#[test]
fn globs_match_the_files_that_will_be_there() {
    check(&[
        ("p *.txt s?c/[a-c]* no*match '*.txt'", "run p,list.txt,src/app.py,no*match,*.txt"),
        ("p .e*; q *env", "run p,.env,.env.example | run q,*env"),
        ("shopt -s dotglob nullglob; p *env no*match", "run p,.env,.venv"),
        ("shopt -s globstar; p src/**/*.py", "run p,src/app.py,src/deep/util.py"),
        ("p src/!(*.py) src/*/", "run p,src/deep,src/deep/"),
        ("set -f; p *.txt", "run p,*.txt"),
        ("echo > new.txt; rm list.txt; p *.txt", "run p,new.txt"),
        ("cat .e${x}nv", "read .env"),
    ]);
}
