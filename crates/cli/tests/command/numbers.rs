//! Any double is judged, however a language prints it.

use serde_json::{Value, json};

use crate::support::{Site, assert_has, feed, gist, lines, text};

const POLICY: &str = "
default: allow
deny:
  - {id: large, match: move, when: args.x > 578.8281860351562}
  - {id: negative, match: move, when: args.x < 0}
";

/// Prints each seeded value in its shortest form, and with 17 digits.
const PYTHON: &str = r#"
import math, random, struct
random.seed(19)
single = lambda x: struct.unpack("f", struct.pack("f", x))[0]
for _ in range(300):
    bits = random.randbytes(8)
    for x in single(random.uniform(0, 2000)), *struct.unpack("d", bits), *struct.unpack("ff", bits):
        if math.isfinite(x):
            print(repr(x), "%.16e" % x)
"#;

fn verdicts(site: &Site, numbers: &[&str]) -> Vec<Value> {
    let event = |(run, number)| {
        let start = json!({"event": "before_action", "run": format!("r{run}"), "tool": "move"});
        format!("{},\"args\":{{\"x\":{number}}}}}\n", start.to_string().trim_end_matches('}'))
    };
    let input: String = numbers.iter().enumerate().map(event).collect();
    let verdicts = lines(&site.run(&["hook", "json"], input).stdout);
    assert_eq!(verdicts.len(), numbers.len());
    verdicts
}

#[test]
fn doubles_as_languages_print_them_get_the_right_verdict() {
    let site = Site::trusting(POLICY);
    let printed = text(&feed(site.program("python3", &["-c", PYTHON]), "").stdout);
    let mut numbers: Vec<&str> = printed.split_whitespace().collect();
    assert!(numbers.len() > 2000);
    numbers.extend(["578.8281860351562", "578.8281860351563", "578.82818603515625", "-1e-30"]);
    // As Java 17 prints them.
    numbers.extend(["4.9E-324", "1.00074601779990832E17", "-2.1491927973711505E25"]);
    for (number, verdict) in numbers.iter().zip(verdicts(&site, &numbers)) {
        let expected = match number.parse::<f64>().unwrap() {
            x if x > f64::from(578.8282_f32) => json!("large"),
            x if x < 0.0 => json!("negative"),
            _ => json!("allow"),
        };
        let got = if verdict["decision"] == "deny" { "rule" } else { "decision" };
        assert_eq!(verdict[got], expected, "{number}: {verdict}");
    }
}

#[test]
fn a_number_that_would_be_judged_as_another_is_refused() {
    let site = Site::trusting(POLICY);
    let numbers = [
        "500.00000000000000001",
        "500.00000000000001",
        "9007199254740993.0",
        "18446744073709551617",
        "0.29999999999999998",
        "1e-999",
    ];
    for verdict in verdicts(&site, &numbers) {
        assert_eq!(gist(&verdict), "deny fault");
        assert_has(&verdict["reason"], "cannot be held exactly");
    }
}

#[test]
fn a_verdict_shows_the_number_as_it_was_sent() {
    let site = Site::trusting("deny: [{match: move, when: args.x * 2 > 1000}]");
    let numbers = ["578.8281860351562", "1.5e300"];
    for (number, verdict) in numbers.iter().zip(verdicts(&site, &numbers)) {
        assert_eq!(verdict["input"], format!("x = {number}"));
    }
}
