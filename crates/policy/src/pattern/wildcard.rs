//! Text patterns in which `*` stands for anything, and nothing else is special.

/// Whether `text` matches `pattern`, in time linear in `text`.
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = tail.rsplit_once('*').unwrap_or(("", tail));
    let Some(mut rest) = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(last)) else {
        return false;
    };
    middle.split('*').all(|part| rest.split_once(part).map(|(_, after)| rest = after).is_some())
}

/// Whether `host` matches a `domain:` pattern. A leading `*.` stands for any subdomains; any other
/// `*` stays within one label.
pub(crate) fn matches_domain(pattern: &str, host: &str) -> bool {
    let (any_depth, named) = pattern.strip_prefix("*.").map_or((false, pattern), |p| (true, p));
    let mut labels = host.rsplit('.');
    pattern == "*"
        || named.rsplit('.').all(|label| labels.next().is_some_and(|own| matches(label, own)))
            && labels.next().is_some() == any_depth
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_stand_for_anything() {
        assert!(matches("a*b*c", "a b/b c"));
        assert!(matches("*", ""));
        assert!(!matches("ab*ba", "aba"));
        assert!(!matches("a?c", "abc"));
    }

    #[test]
    fn domains_match_by_label() {
        assert!(matches_domain("*.example.com", "a.b.example.com"));
        assert!(!matches_domain("*.example.com", "example.com"));
        assert!(!matches_domain("example.com", "www.example.com"));
        assert!(!matches_domain("example.*", "example.evil.com"));
    }
}
