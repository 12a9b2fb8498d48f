//! Shadow mode, a dry run and a pause, under a host and at the command line.

use serde_json::json;

use crate::support::{Site, assert_cases, assert_has, gist, text};

const FORCE: &str = "git push --force origin main";

fn doctor(site: &Site) -> String {
    text(&site.run(&["doctor"], "").stdout)
}

#[test]
fn a_shadow_policy_takes_the_packs_along_only_while_it_is_trusted() {
    let site = Site::new();
    let policy = "mode: shadow\nallow: [Bash(make *)]\ndeny: [Bash(npm *)]";
    let decision = |command: &str| site.claude(site.before(command)).0;
    site.write("seamgate.yaml", policy);
    assert_eq!([FORCE, "npm i"].map(decision), ["ask", "defer"]);

    site.succeed(&["trust"]);
    assert_eq!([FORCE, "npm i", "make all"].map(decision), ["defer"; 3]);
    assert_eq!(["seamgate trust", "echo >> seamgate.yaml"].map(decision), ["deny", "ask"]);
    assert_has(doctor(&site), "actions still execute");

    site.write("seamgate.yaml", policy.replace("shadow", "enforce"));
    assert_eq!([FORCE, "npm i"].map(decision), ["ask", "deny"]);
    site.succeed(&["trust"]);
    site.write("seamgate.yaml", policy);
    assert_eq!([FORCE, "npm i"].map(decision), ["ask", "deny"]);
}

#[test]
fn a_dry_run_lets_through_only_what_is_known_to_read() {
    let site = Site::trusting(
        "mode: dry_run\ntools: {look: {tier: read}, note: {tier: reversible}, save: {tier: read, writes: [args.to]}}",
    );
    site.script("cat", "true");
    assert_cases(
        &site,
        r#"
        defer ls -la src | head -5
        defer cd src && grep -rn TODO . 2>/dev/null | sort | uniq -c
        defer cat README.md > /dev/null; echo "done $?"
        defer git status --short && git -C . --no-pager log --oneline -5 && git diff HEAD~1
        defer git branch -a; git remote -v; git stash list; git tag -l 'v*'; git config --get user.name
        defer find . -name '*.py' -exec wc -l {} +
        defer git ls-files | xargs wc -l
        defer for f in src/*; do [[ -f $f ]] && head -1 "$f"; done
        defer sed -n 1,5p README.md | awk '$1 > 2 {print $2}'
        defer timeout 5 bash -c 'date +%F'
        defer /bin/cat README.md
        defer node --version
        defer Read {"file_path": "README.md"}
        defer Grep {"pattern": "x"}
        defer WebFetch {"url": "https://example.com"}
        defer TodoWrite {"todos": []}
        allow look {"id": 1}
        ask cat .env
        deny touch new
        deny echo x > new
        deny ls; mkdir new
        deny make
        deny npm test
        deny ./cat README.md
        deny PATH=. cat README.md
        deny export PATH=.; cat README.md
        deny LD_PRELOAD=./x.so ls
        deny echo $(deploy)
        deny ls | xargs touch
        deny find . -delete
        deny find . -exec deploy {} +
        deny find . -fprint out
        deny sed -i s/a/b/ README.md
        deny sed -n 'w out' README.md
        deny sed 'e deploy' README.md
        deny awk '{print > "out"}' README.md
        deny awk 'BEGIN {system("deploy")}'
        deny awk '{print | "deploy"}' README.md
        deny awk '@include "inplace"; 1' README.md
        deny env PATH=. cat README.md
        deny sort -o out README.md
        deny sort --compress=deploy README.md
        deny sort $(cat flags) README.md
        deny uniq README.md out
        deny date -s tomorrow
        deny date 010100002030
        deny git commit -m x
        deny git push
        deny git fetch
        deny git stash
        deny git branch new
        deny git branch -D old
        deny git branch --unset-upstream
        deny git tag v1
        deny git remote add a b
        deny git reflog expire --all
        deny git config user.name x
        deny git -c core.pager=deploy log
        deny git diff --output=out
        deny GIT_EXTERNAL_DIFF=deploy git diff
        deny curl -X POST https://example.com
        deny echo x > /dev/tcp/example.com/80
        deny python3 -c 'print(1)'
        deny bash run.sh
        deny kill 1
        deny sudo ls
        deny eval "$X"
        deny Write {"file_path": "new", "content": ""}
        deny mcp__mail__send {"to": "a"}
        deny note {"id": 1}
        deny save {"to": "new"}
        "#,
    );
    assert_has(doctor(&site), "keeps its credentials");
}

#[test]
fn an_untrusted_file_cannot_call_a_tool_a_read() {
    let site = Site::new();
    site.write("../.config/seamgate/policy.yaml", "mode: dry_run");
    site.write("seamgate.yaml", "tools: {deploy: {tier: read}}");
    assert_eq!(gist(&site.check_tool("deploy", &json!({}))), "deny dry_run");
    site.succeed(&["trust"]);
    assert_eq!(gist(&site.check_tool("deploy", &json!({}))), "allow tier");
}

#[test]
fn a_pause_has_the_users_rules_watch_until_it_is_lifted() {
    let site = Site::trusting("allow: [Bash(npm *)]\ndeny: [Bash(npm publish *)]");
    let decision = |command: &str| site.claude(site.before(command)).0;
    assert_has(site.succeed(&["pause"]), "No pause");
    assert_eq!(site.run(&["pause", "--for", "25h"], "").status.code(), Some(1));
    assert_eq!(decision("npm publish"), "deny");

    assert_eq!(site.json(&["pause", "--for", "10m"]), site.json(&["pause"]));
    assert_eq!([FORCE, "npm test", "seamgate trust"].map(decision), ["defer", "allow", "deny"]);
    assert_eq!(decision("npm publish"), "defer", "the host's own prompt stays");
    let record = site.json(&["log"]).pop().unwrap();
    assert_eq!(
        (gist(&record["watched"][0]).as_str(), &record["paused"]),
        ("deny rule", &json!(true))
    );
    assert_has(doctor(&site), "a pause is on");

    site.succeed(&["pause", "--lift"]);
    assert_eq!(decision("npm publish"), "deny");
    let log = site.succeed(&["log", "--all", "--json"]);
    assert!(log.contains(r#""event":"pause""#) && log.contains(r#""event":"pause_lifted""#));
}
