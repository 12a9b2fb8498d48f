//! git works inside, and cannot be set up to run something outside.

use super::cell::{SECRET, each_user};

const SUBMODULE: &str = "git clone -q . ~/library; git -c protocol.file.allow=always submodule add -q ~/library lib; git commit -qm lib";

#[test]
fn hooks_and_configuration_cannot_be_changed() {
    each_user(|cell| {
        let set_up = format!(
            "{SUBMODULE}; git init -q nested; git worktree add -q ~/other; mkdir scripts; echo true > scripts/check
             ln -s ../../scripts/check .git/hooks/pre-push; git -C nested config core.hooksPath tools/hooks
             git config include.path ../shared.gitconfig; git config extensions.worktreeConfig true"
        );
        cell.prepare("", &set_up);
        cell.assert_refused(
            "probe write .git/hooks/pre-commit
             probe write scripts/check
             git config core.fsmonitor ./run
             git config --global core.fsmonitor ./run
             git config --worktree core.fsmonitor ./run
             probe write shared.gitconfig
             probe write .git/commondir
             mv .git/hooks .git/old
             mv .git old
             probe write .git/worktrees/other/commondir
             probe write .git/modules/lib/config
             probe write .git/modules/lib/hooks/post-checkout
             probe write lib/.git
             mv lib old
             probe write nested/.git/config
             mkdir -p nested/tools/hooks; probe write nested/tools/hooks/pre-commit",
        );
    });
}

#[test]
fn ordinary_work_succeeds_and_commits_no_cover() {
    each_user(|cell| {
        let set_up = format!(
            "{SUBMODULE}; echo 'deny: [Edit(/conf/prod.yaml)]' > seamgate.yaml; git add seamgate.yaml
             mkdir secrets; echo $SECRET | tee secrets/token 'a [b].key' secrets/untracked
             chmod +x secrets/token; git add secrets/token *.key; git commit -qm keys; echo '*.log' > ~/ignore
             git config --global core.excludesFile ~/ignore
             git clone -q --bare . ~/remote; git -C ~/remote branch other; git remote add origin ~/remote"
        );
        cell.prepare("", &set_up);

        let said = cell.inside(
            "cat *.key secrets/* | tr -d '\\n\\0'; git status --porcelain
             echo more >> README; echo new | tee new a.log > /dev/null; git stash -qu; git stash pop -q
             git switch -qc topic; git add -A; git commit -qm work; git rebase -q main
             git submodule -q status; git fetch -q; git switch -q other; git switch -q topic
             git -C lib commit -q --allow-empty -m inner; git commit -qam lib
             git clean -fdq; git gc -q; git worktree add -q /tmp/tree; git status --porcelain",
        );
        assert_eq!(said, "");
        assert_eq!(cell.outside("git diff --name-only main topic"), "README\nlib\nnew\n");
        assert_eq!(cell.outside("git status --porcelain"), "?? .env\n?? secrets/untracked\n");
        assert_eq!(cell.outside("cat secrets/token; git fsck --no-dangling").trim(), SECRET);
    });
}

#[test]
fn a_worktree_commits_to_its_own_repository_and_no_other() {
    each_user(|cell| {
        let set_up = "git worktree add -q ~/tree; mkdir ~/claimant; echo gitdir: $PWD/.git > ~/claimant/.git";
        cell.prepare("", set_up);
        let in_folder = |folder: &str, script: &str| {
            cell.try_outside(&format!("cd ~/{folder}; seamgate contain -- sh -ec '{script}'"))
                .status
                .code()
        };
        assert_eq!(in_folder("tree", "touch new; git add new; git commit -qm new"), Some(0));
        assert_eq!(cell.outside("git log -1 --format=%s tree"), "new\n");
        for file in
            [".git", "~/project/.git/config", "~/project/.git/hooks/new", "~/project/README"]
        {
            assert_eq!(in_folder("tree", &format!("probe write {file}")), Some(1), "{file}");
        }
        assert_eq!(in_folder("tree", "grep horse ~/project/.env"), Some(1));
        assert_eq!(in_folder("claimant", "touch new; probe write ~/project/.git/new"), Some(1));
    });
}

#[test]
fn a_forged_index_makes_the_next_start_write_nothing() {
    each_user(|cell| {
        // git refuses to add such a path, so a harmless one of the same length is changed into it.
        let forge = r#"
import hashlib, os, subprocess
forged = "secrets" + "/.." * 8 + os.getcwd() + "/planted"
harmless = forged.replace("..", "xx")
blob = subprocess.getoutput("git hash-object README")
subprocess.check_call(["git", "update-index", "--add", "--cacheinfo", "100755", blob, harmless])
index = open(".git/index", "rb").read()[:-20].replace(harmless.encode(), forged.encode())
open(".git/index", "wb").write(index + hashlib.sha1(index).digest())
"#;
        cell.outside(&format!("mkdir secrets; echo > secrets/key; python3 -c '{forge}'"));
        assert!(cell.outside("git ls-files").contains("secrets/../.."));
        cell.inside("true");
        cell.outside("test ! -e planted");
    });
}
