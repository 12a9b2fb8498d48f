//! The copies stay within their limits, and what is not kept is never passed off as kept.

use super::{PATIENT, STATE, UNSEEN, id_in};
use crate::support::{Site, assert_has, eventually, feed, text};

fn keeping(settings: &str) -> Site {
    Site::trusting(&format!("{PATIENT}keep: {settings}"))
}

#[test]
fn reading_keeps_nothing_and_neither_does_keep_false() {
    let site = Site::trusting(PATIENT);
    for command in ["ls -l", "git status", "grep -r app src"] {
        site.bash(command).begin().end();
    }
    assert_eq!(site.sh("find \"$SEAMGATE_HOME\" -name vault.db"), "");
    site.trust(&format!("{PATIENT}keep: false"));
    assert_eq!(site.unforeseen("rm .env"), "");
    assert_eq!(site.sh("find \"$SEAMGATE_HOME\" -name vault.db"), "");
}

#[test]
fn declined_asks_about_one_folder_share_one_copy() {
    let site = Site::trusting(PATIENT);
    site.sh("head -c 3000000 /dev/urandom > notes/recording");
    assert_eq!(site.bash("rm -r notes").propose().0, "ask");
    let first = site.kept_bytes();
    (0..22).for_each(|_| assert_eq!(site.bash("rm -r notes").propose().0, "ask"));
    assert!(
        first > 3_000_000 && site.kept_bytes() < first + 500_000,
        "{first}, {}",
        site.kept_bytes()
    );
}

#[test]
fn at_the_cap_the_oldest_go_first() {
    let site = keeping("{max_total: 8MB}");
    let renew = "sha1sum data/model >> ../sums; head -c 700000 /dev/urandom > data/model";
    site.sh("echo first > data/model");
    let mut oldest = None;
    for _ in 0..20 {
        site.unforeseen(renew);
        oldest.get_or_insert_with(|| site.json(&["undo"])[0]["execution_id"].take());
        assert!(site.kept_bytes() <= 8 << 20, "{}", site.kept_bytes());
    }
    site.fail(&["undo", oldest.unwrap().as_str().unwrap()]);
    for back in 1..=2 {
        site.succeed(&["undo", "--last"]);
        site.sh(&format!("tail -{back} ../sums | head -1 | sha1sum -c"));
    }
}

#[test]
fn what_is_too_large_or_skipped_is_said_to_be_beyond_an_undo() {
    let site = keeping("{max_file: 1MB, skip: [datasets/**]}");
    site.write("data/large.bin", vec![7; 2 << 20]);
    site.write("datasets/rows.csv", "a,b\n");
    let told = site.unforeseen("rm -r data datasets");
    assert_has(&told, "No copy could be kept of data/large.bin");
    let undone = site.fail(&["undo", id_in(&told)]);
    for part in
        ["large.bin: no copy was kept", "rows.csv: no copy was kept", "is not wholly undone"]
    {
        assert_has(&undone, part);
    }
    assert_has(site.read("data/app.db"), "rows");
}

#[test]
fn a_copy_lasts_as_long_as_the_policy_says() {
    let site = keeping("{for: 1s}");
    let told = site.unforeseen("rm .env");
    eventually(|| site.json(&["undo"]).is_empty().then_some(()));
    site.fail(&["undo", id_in(&told)]);
    assert_eq!(site.sh("grep -rl CANARY \"$SEAMGATE_HOME/kept\" || true"), "");
}

#[test]
fn a_kill_while_keeping_leaves_no_litter_and_no_damage() {
    let site = Site::trusting(PATIENT);
    site.sh("for n in $(seq 40); do head -c 200000 /dev/urandom > notes/$n; done");
    for wait in [5, 20, 40, 80, 160] {
        let mut hook = site.command(&["hook", "claude"]).spawn().unwrap();
        serde_json::to_writer(hook.stdin.take().unwrap(), &site.bash(UNSEEN).payload).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(wait));
        hook.kill().and_then(|()| hook.wait()).unwrap();
    }
    let before = site.sh(STATE);
    site.succeed(&["undo", id_in(&site.unforeseen("rm -r notes"))]);
    assert_eq!(site.sh(STATE), before);
    let others = "cd \"$SEAMGATE_HOME/kept\"; find . -type f ! -path './seen/*' ! -path '*/clones/*' \
        ! -name 'vault.db*' ! -name roster ! -name glance";
    assert_eq!(site.sh(others), "");
}

#[test]
fn a_damaged_vault_is_replaced() {
    let site = Site::trusting(PATIENT);
    site.unforeseen("echo one > file");
    site.sh("cd \"$SEAMGATE_HOME\"/kept; for db in */vault.db; do rm -f $db-*; yes | head -c 9000 > $db; done");
    site.unforeseen("echo two > file");
    site.succeed(&["undo", id_in(&site.unforeseen("rm .env"))]);
    assert_has(site.read(".env"), "CANARY");
}

#[test]
fn what_has_no_copy_is_moved_back_and_its_archive_is_not_removed() {
    let site = keeping("{max_file: 1MB, skip: [datasets/**]}");
    site.write("datasets/rows.csv", "a,b\n");
    site.write("data/dump.sql", vec![b'a'; 2 << 20]);
    assert_eq!(site.unforeseen("mv datasets renamed"), "");
    site.succeed(&["undo", "--last"]);
    assert_eq!(site.read("datasets/rows.csv"), "a,b\n");
    site.unforeseen("gzip data/dump.sql");
    assert_has(site.fail(&["undo", "--last"]), "dump.sql.gz: it is not removed");
    site.sh("gunzip data/dump.sql.gz");
}

#[test]
fn the_copies_leave_room_on_a_small_disk() {
    let site = Site::new();
    site.write("../.config/seamgate/policy.yaml", PATIENT);
    site.sh("head -c 60000000 /dev/urandom > data/large.bin; mkdir \"$SEAMGATE_HOME\"");
    let mut sandbox =
        site.program("bwrap", &["--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev"]);
    let script = r#"for call in "$1" "$1"; do echo "$call" | "$0" hook claude; done; df --output=avail "$SEAMGATE_HOME""#;
    sandbox.args(["--size", "50000000", "--tmpfs"]).arg(&site.state).args(["sh", "-ec", script]);
    sandbox.arg(env!("CARGO_BIN_EXE_seamgate")).arg(site.bash(UNSEEN).payload.to_string());
    let said = text(&feed(sandbox, "").stdout);
    assert!(
        said.lines().last().unwrap().trim().parse::<u64>().is_ok_and(|free| free > 16_000),
        "{said}"
    );
}
