//! Globs as text.

/// The most globs that one pattern's braces may stand for.
const MAX_CHOICES: usize = 4096;

/// `glob` once for each choice in its braces, or `None` if there are too many.
pub fn without_braces(glob: &str) -> Option<Vec<String>> {
    let (mut done, mut pending) = (Vec::new(), vec![glob.to_owned()]);
    while let Some(glob) = pending.pop() {
        match first_group(&glob).as_deref() {
            Some(marks @ [open, .., close]) => pending.extend(marks.windows(2).map(|choice| {
                [&glob[..*open], &glob[choice[0] + 1..choice[1]], &glob[close + 1..]].concat()
            })),
            _ => done.push(glob),
        }
        if done.len() + pending.len() > MAX_CHOICES {
            return None;
        }
    }
    Some(done)
}

/// Where the first group's `{`, its own commas and its `}` are.
fn first_group(glob: &str) -> Option<Vec<usize>> {
    let (mut marks, mut depth, mut in_class) = (Vec::new(), 0, false);
    let mut bytes = glob.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'[' | b']' => in_class = byte == b'[',
            _ if in_class => {}
            b'{' => {
                marks.extend((depth == 0).then_some(at));
                depth += 1;
            }
            b',' if depth == 1 => marks.push(at),
            b'}' if depth == 1 => return Some([marks, vec![at]].concat()),
            b'}' if depth > 1 => depth -= 1,
            _ => {}
        }
    }
    None
}

#[test]
fn braces_are_spelled_out() {
    let spelled =
        |glob| without_braces(glob).map(|mut all| all.drain(..).rev().collect::<Vec<_>>());
    assert_eq!(
        spelled("{a,b/{c,}}x{1,2}").unwrap(),
        ["ax1", "ax2", "b/cx1", "b/cx2", "b/x1", "b/x2"]
    );
    assert_eq!(spelled(r"\{a,b\}[{,}]").unwrap(), [r"\{a,b\}[{,}]"]);
    assert_eq!(without_braces(&"{a,b}".repeat(40)), None);
}
