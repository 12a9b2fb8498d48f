//! Random scripts. They start only the stand-in programs `p0` to `p9`, and always end.

use fastrand::Rng;

/// In each form `C` is a list, `S` a command, `W` a word, `P` a program and `V` a variable.
const COMMANDS: &[&str] = &[
    "S && S",
    "S || S",
    "S | S",
    "{ ! S; }",
    "( C )",
    "{ C; }",
    "( ( C ) )",
    "{ S & wait; }",
    "if C; then C; fi",
    "if C; then C; elif C; then C; else C; fi",
    "for V in W W; do C; done",
    "for ((i = 0; i < 2; i++)); do P; done",
    "while read V; do C; done <<< W",
    "until P; do C; break; done",
    "case W in p1|p2) C;; p[3-5]) C;& *) C;; esac",
    "{ f() { local V=P; $1; P; }; f P; }",
    "{ V=P; $V; }",
    "{ [[ W == p[0-4] ]] && S; }",
    "{ [ -n \"$V\" ] || S; }",
    "{ cat <<here\n$(C) `P`\nhere\n}",
    "{ set -- W W; shift; $1; }",
    "{ l=(W W); ${l[1]}; }",
    "{ trap P exit; }",
    "{ echo P > f; . ./f; }",
    "{ time S; }",
    "{ exec 3<<< P; read -u3 V; }",
    "P < <(C)",
];
const SIMPLE: &[&str] = &[
    "P",
    "P W",
    "W",
    "W W",
    "V=W",
    "V=W",
    "$V",
    "V=W P",
    "eval W",
    "eval 'V=P; $V'",
    "bash -c W",
    "echo W | bash",
    "command W",
    "printf -v V %s W",
    "true",
    "false",
    "export V=W",
    "unset V",
    "P 2>&1 >/dev/null",
    "echo W",
];
const WORDS: &[&str] = &[
    "P",
    "P",
    "'P'",
    "\"P\"",
    "\\P",
    "$V",
    "\"$V\"",
    "${V:-P}",
    "${V:+P}",
    "${V:=P}",
    "$(echo W)",
    "\"$(echo W)\"",
    "`echo P`",
    "$(C; echo P)",
    "{P,P}",
    "p$((1 + 2))",
    "$'\\x70'4",
    "p\\\n5",
    "${V/p[0-4]/p7}",
    "${V%1}",
    "\"${V:-$(P)}\"",
    "$(cat <<'end'\nP\nend\n)",
];
const DEBRIS: &[&str] = &[
    ";", ";;", "&", "|", "(", ")", "((", "))", "{ ", " }", "'", "\"", "`", "\\", "\n", "$", "$(",
    "${", "<", ">", "<<", "#", " ", "=", "[", "]", " do ", " fi ", " in ", "!", "é", "\u{FFFD}",
    "~",
];

/// How many cases a property test tries: `usual`, times `SEAMGATE_TEST_SCALE` if that is set.
pub fn rounds(usual: usize) -> usize {
    usual * std::env::var("SEAMGATE_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

fn pick(forms: &[&'static str], random: &mut Rng) -> &'static str {
    forms[random.usize(..forms.len())]
}

fn fill(form: &str, depth: usize, random: &mut Rng) -> String {
    let deeper = depth.saturating_sub(1);
    let piece = |letter: char| match letter {
        'C' => fill(pick(&["S", "S; S", "S\nS"], random), depth, random),
        'S' if depth > 0 && random.bool() => fill(pick(COMMANDS, random), deeper, random),
        'S' => fill(pick(SIMPLE, random), deeper, random),
        'W' => fill(pick(if depth > 0 { WORDS } else { &WORDS[..10] }, random), deeper, random),
        'P' => format!("p{}", random.u8(..10)),
        'V' => pick(&["a", "b"], random).into(),
        other => other.into(),
    };
    form.chars().map(piece).collect()
}

pub fn script(random: &mut Rng) -> String {
    fill("a=P b=P; C; C", 3, random)
}

/// `text` with a few characters dropped or put in.
pub fn mangle(text: &str, random: &mut Rng) -> String {
    let mut text = text.to_owned();
    for _ in 0..random.usize(1..3) {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        let end = text.ceil_char_boundary(start + random.usize(..3));
        text.replace_range(start..end, if random.bool() { pick(DEBRIS, random) } else { "" });
    }
    text
}
