//! What is generated from the code is committed as the code now generates it.

use std::fs;

use crate::support::{Site, assert_has, repository};

#[test]
fn the_schema_the_packs_page_and_the_openapi_file_are_current() {
    let site = Site::new();
    for (file, args) in [
        ("seamgate.schema.json", &["schema"][..]),
        ("docs/packs.md", &["packs", "--markdown"]),
        ("docs/openapi.json", &["serve", "--openapi"]),
    ] {
        let committed = fs::read_to_string(repository().join(file)).unwrap();
        assert!(committed == site.succeed(args), "run: seamgate {} > {file}", args.join(" "));
    }
}

#[test]
fn every_command_has_help_with_an_example() {
    let site = Site::new();
    let help = site.succeed(&["--help"]);
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed
        .filter_map(|line| line.split_whitespace().next())
        .filter(|own| *own != "help")
        .collect();
    assert!(commands.contains(&"check"));
    for command in commands {
        assert_has(site.succeed(&[command, "--help"]), "Example");
    }
}

#[test]
fn the_policies_in_the_manual_load_and_pass_their_tests() {
    let site = Site::new();
    site.write(".claude/settings.json", "{}");
    for page in
        ["README.md", "docs/policy.md", "docs/approvals.md", "docs/checks.md", "docs/reactions.md"]
    {
        let text = fs::read_to_string(repository().join(page)).unwrap();
        let policies: Vec<_> =
            text.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
        assert!(!policies.is_empty(), "{page}");
        for policy in policies {
            site.write("seamgate.yaml", policy);
            site.succeed(&["test"]);
        }
    }
}
