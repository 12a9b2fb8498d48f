//! The layers, and trust in the project's.

use std::fs;

use serde_json::json;

use crate::support::{Site, answer, assert_cases, assert_has, feed, text};

const POLICY: &str = "allow: [Bash(make a)]\ndeny: [Bash(make b)]\npacks: {disable: [git/clean]}\n";

fn decisions(site: &Site) -> [String; 3] {
    ["make a", "make b", "git clean -fd"].map(|command| site.claude(site.before(command)).0)
}

#[test]
fn a_project_tightens_at_once_and_loosens_when_trusted() {
    let site = Site::new();
    site.write("seamgate.yaml", POLICY);
    assert_eq!(decisions(&site), ["defer", "deny", "ask"]);
    assert_has(&site.check("make a")["notice"], "seamgate trust");
    site.succeed(&["trust"]);
    assert_eq!(decisions(&site), ["allow", "deny", "defer"]);
}

#[test]
fn the_last_good_text_outlives_its_file() {
    for (change, notice) in [(None, "is missing"), (Some("<<<<<<< HEAD\ndeny: ["), "does not load")]
    {
        let site = Site::trusting(POLICY);
        match change {
            Some(text) => site.write("seamgate.yaml", text),
            None => fs::remove_file(site.project.join("seamgate.yaml")).unwrap(),
        }
        assert_has(text(&site.run(&["hook", "claude"], site.before("ls")).stdout), notice);
        assert_eq!(text(&site.run(&["hook", "claude"], site.before("ls")).stdout), "", "told once");
        assert_eq!(decisions(&site), ["allow", "deny", "defer"]);
    }
}

#[test]
fn an_edit_takes_effect_only_where_it_tightens() {
    let site = Site::trusting(POLICY);
    site.write("seamgate.yaml", "allow: [Bash(make c)]\ndeny: [Bash(make d)]");
    assert_eq!(decisions(&site), ["defer", "deny", "ask"]);
    assert_eq!(site.claude(site.before("make c")).0, "defer");
    site.write("seamgate.yaml", POLICY);
    assert_eq!(site.claude(site.before("make d")).0, "deny");
    site.succeed(&["trust"]);
    assert_eq!(site.claude(site.before("make d")).0, "defer");
}

#[test]
fn an_untrusted_policy_cannot_be_removed_either() {
    let site = Site::new();
    site.write("seamgate.yaml", POLICY);
    site.claude(site.before("ls"));
    fs::remove_file(site.project.join("seamgate.yaml")).unwrap();
    assert_eq!(decisions(&site), ["defer", "deny", "ask"]);
    site.succeed(&["trust"]);
    assert_eq!(decisions(&site), ["defer", "defer", "ask"]);
}

#[test]
fn trust_covers_includes_and_is_not_given_back_to_an_older_text() {
    let site = Site::new();
    site.write("seamgate.yaml", "include: [{file: more.yaml, allow: true}]");
    for text in ["allow: [Bash(make a)]", "allow: []"] {
        site.write("more.yaml", text);
        site.succeed(&["trust"]);
    }
    site.write("more.yaml", "allow: [Bash(make a)]");
    assert_eq!(site.claude(site.before("make a")).0, "defer");
}

#[test]
fn worktrees_share_trust() {
    let mut site = Site::trusting(POLICY);
    site.git(&["add", "seamgate.yaml"]);
    site.git(&["commit", "-qm", "Add the policy"]);
    site.git(&["worktree", "add", "-q", "../other"]);
    site.project = site.home.join("other");
    assert_eq!(site.claude(site.before("make a")).0, "allow");
}

#[test]
fn the_root_is_fixed_when_a_run_starts() {
    let site = Site::trusting("deny: [Edit(/docs/**)]");
    let action = |cwd: &std::path::Path, command: &str| json!({"event": "before_action", "run": "r", "cwd": cwd, "tool": "Bash", "args": {"command": command}});
    let verdicts =
        site.events(&[action(&site.project, "ls"), action(&site.home, "touch project/docs/x")]);
    assert_eq!(verdicts[1]["rule"], "Edit(/docs/**)");
}

#[test]
fn each_layer_decides_alone_and_the_strictest_wins() {
    let site = Site::trusting(&format!("{POLICY}ask: [Bash(make c)]"));
    site.write(
        "../.config/seamgate/policy.yaml",
        "ask: [Bash(make a)]\nallow: [Bash(make *)]\npacks: {lock: git}",
    );
    assert_cases(&site, "ask make a\n deny make b\n ask make c\n allow make d\n ask git clean -fd");
}

#[test]
fn the_managed_layer_binds_all_below_it() {
    let site = Site::trusting(POLICY);
    let etc = site.outside("etc");
    fs::create_dir_all(etc.join("seamgate")).unwrap();
    fs::write(etc.join("seamgate/policy.yaml"), "deny: [Bash(make a)]").unwrap();
    let mounts = ["--dev-bind", "/", "/", "--bind", etc.to_str().unwrap(), "/etc"];
    let hook = [env!("CARGO_BIN_EXE_seamgate"), "hook", "claude"];
    let output = feed(site.program("bwrap", &[&mounts[..], &hook].concat()), site.before("make a"));
    assert_eq!(answer(&output).0, "deny");
}

#[test]
fn a_pack_rule_is_narrowed_by_patterns() {
    let site = Site::trusting(
        "packs: {except: {files/delete: [Delete(notes/**)], git/force-push: Bash(git push --force-with-lease *)}}",
    );
    assert_cases(
        &site,
        "defer rm notes/ideas.md\n ask rm notes/ideas.md src/wip.py
         defer git push origin topic --force-with-lease\n ask git push -f
         ask git push --force-with-lease --force\n ask git push --force-with-lease origin +main",
    );
}

#[test]
fn a_file_as_editors_save_it_means_the_same() {
    let site = Site::trusting(&format!("\u{feff}---\n\n# é\n{POLICY}").replace('\n', "\r\n"));
    assert_eq!(decisions(&site), ["allow", "deny", "defer"]);
}

#[test]
fn a_damaged_cache_is_made_again() {
    let site = Site::trusting(POLICY);
    for entry in fs::read_dir(site.state.join("cache")).unwrap() {
        let file = entry.unwrap().path();
        let mut bytes = fs::read(&file).unwrap();
        let at = bytes.windows(6).position(|own| own == b"make b").unwrap();
        bytes[at..].iter_mut().filter(|byte| **byte == b'b').for_each(|byte| *byte = b'x');
        fs::write(file, bytes).unwrap();
    }
    assert_eq!(decisions(&site), ["allow", "deny", "defer"]);
}

#[test]
fn a_project_and_home_behind_a_link_are_protected_by_both_names() {
    let mut site = Site::trusting("deny: [Read(/docs/**), Read(~/Documents)]");
    let (real, linked) = (site.home.clone(), site.outside("linked"));
    std::os::unix::fs::symlink(&real, &linked).unwrap();
    (site.home, site.project) = (linked.clone(), linked.join("project"));
    for home in [real, linked] {
        for file in ["project/docs/guide.md", "Documents/thesis.txt"] {
            let read =
                site.payload("PreToolUse", "c", "Read", &json!({"file_path": home.join(file)}));
            assert_eq!(site.claude(read.to_string()).0, "deny", "{read}");
        }
    }
}
