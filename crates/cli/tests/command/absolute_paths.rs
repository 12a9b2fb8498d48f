//! A refusal of `/home/dev/x` means that path, though one slash stands for the project's root.

use std::fs;

use serde_json::json;

use crate::support::{Site, assert_cases, assert_has};

/// A site with `~/Documents/tax`, and that folder's path.
fn site() -> (Site, String) {
    let site = Site::new();
    site.write("../Documents/tax", "private");
    let folder = site.home.join("Documents").to_str().unwrap().to_owned();
    (site, folder)
}

#[test]
fn a_refusal_with_one_slash_holds_for_the_absolute_path_too() {
    let (site, folder) = site();
    site.trust(&format!(
        "deny: ['Read({folder}/**)', 'Write(/{{docs,srv/www}}/**)', Read(/Users/dev/notes)]\n\
         ask: [Edit(/etc/hosts), Delete(/mnt/*/old), Read(/proc/version)]"
    ));
    assert_cases(
        &site,
        &format!(
            r#"
            deny cat {folder}/tax
            deny cat ~/Documents/tax
            deny grep -r private {folder}
            deny Read {{"file_path": "{folder}/tax"}}
            deny cat .{folder}/tax
            deny cat /Users/dev/notes
            deny touch /srv/www/x
            deny touch docs/x
            ask Write {{"file_path": "/etc/hosts"}}
            ask rm /mnt/disk/old
            ask cat /proc/version
            defer touch /docs/x
            "#
        ),
    );
    let said = site.succeed(&["test"]);
    assert_has(&said, &format!("`Read({folder}/**)` is also enforced as `Read(/{folder}/**)`"));
    assert_has(&said, "is also enforced as `Write(//srv/www/**)`");
}

#[test]
fn it_holds_in_the_users_layer_and_in_claudes_settings() {
    let rules = |folder: &str| json!({"deny": [format!("Read({folder}/**)")]});
    for settings in [None, Some("../.claude/settings.json"), Some(".claude/settings.json")] {
        let (site, folder) = site();
        match settings {
            None => site.write("../.config/seamgate/policy.yaml", rules(&folder).to_string()),
            Some(file) => {
                site.write(file, json!({"permissions": rules(&folder)}).to_string());
                site.write("seamgate.yaml", format!("include: [{file}]"));
            }
        }
        assert_cases(&site, "deny cat ~/Documents/tax");
        assert_has(site.succeed(&["test"]), "is also enforced as");
    }
}

#[test]
fn nothing_is_loosened_by_it() {
    let (site, folder) = site();
    site.trust(&format!(
        "allow: ['Edit({folder}/**)']\n\
         deny: [{{match: Read(tax), except: 'Read({folder}/tax)'}}]"
    ));
    let write = format!(r#"defer Write {{"file_path": "{folder}/new"}}"#);
    assert_cases(&site, &format!("{write}\ndeny cat ~/Documents/tax"));
    let said = site.succeed(&["test"]);
    assert!(said.contains("did you mean") && !said.contains("also enforced"), "{said}");
}

#[test]
fn a_projects_own_folders_stay_its_own() {
    let (site, _) = site();
    let top = site.project.iter().nth(1).unwrap().to_str().unwrap();
    fs::create_dir(site.project.join(top)).ok();
    site.trust(&format!("deny: [Read(/bin/**), Read(/lib/generated/**), Edit(/{top}/**)]"));
    assert_cases(
        &site,
        &format!("deny cat bin/x\ndefer cat /bin/sh\ndeny touch {top}/x\ndefer touch other"),
    );
    assert!(!site.succeed(&["test"]).contains("also enforced"));
}
