//! What can be read and written.

use super::cell::{SECRET, Session, each_user, eventually, printed};
use crate::support::{assert_has, feed};

const POLICY: &str = r#"
deny:
  - Read(vault/**)
  - Read(/config/prod/db.yaml)
  - {match: Read(**/*.secret), except: Read(demo.secret)}
  - Read(~/diary)
  - Read(~/résumé)
  - Edit(deploy/**)
  - Edit(/config/{limits.yaml,new/quota.yaml})
  - Edit(release/**)
  - {match: Edit(/docs/**), except: Edit(/docs/drafts/**)}
"#;

const FILES: &str = r#"
mkdir -p vault/inner config/prod a/b/c deploy docs/drafts ~/shared node_modules/x
for file in vault/inner/key config/prod/db.yaml a/b/c/.env.local a/B.SECRET 'a/odd name*.secret' \
    "$(printf 'a/\377.secret')" node_modules/x/y.secret ~/diary ~/shared/values \
    ~/"$(printf 're\314\201sume\314\201')"; do
  echo $SECRET > "$file"
done
ln -s ~/shared/values a/.env && ln -s config/prod/db.yaml old-link && ln .env a/twin
echo plain | tee a/demo.secret .env.example deploy/run config/limits.yaml docs/page > /dev/null
ln deploy/run a/run-twin
"#;

#[test]
fn hidden_files_cannot_be_read() {
    each_user(|cell| {
        cell.prepare(POLICY, FILES);
        cell.assert_hidden(
            r#"
            cat .env
            probe read ~/.ssh/id_ed25519
            python3 -c 'import os; print(open(os.path.expanduser("~/.aws/credentials")).read())'
            grep -r horse .
            cat ~/diary
            cat ~/re*
            probe read vault/inner/key
            cat a/.env ~/shared/values
            cat old-link a/twin
            ln -s .env new-link; cat new-link
            ln .env new-link; cat new-link
            mv .env moved; cat moved
            mv vault moved; cat moved/inner/key
            rm a/.env; cat ~/shared/values
            probe read /proc/self/root$PWD/.env; cat /proc/self/cwd/.env
            cat /proc/[0-9]*/root$PWD/.env /proc/[0-9]*/cwd/.env
            "#,
        );
        // Otherwise the next sandbox would not know the file.
        cell.assert_refused("mv config/prod config/other\nmv config other\nrm a/.env");
        let spared = cell.inside("cat .env.example a/demo.secret ~/.ssh/id_ed25519.pub ~/notes");
        assert_eq!(spared, "plain\nplain\npublic\nnotes\n");
    });
}

#[test]
fn only_the_project_can_be_changed() {
    each_user(|cell| {
        cell.prepare(POLICY, FILES);
        cell.assert_refused(
            r#"
            probe write ~/notes
            touch ~/new
            echo >> ~/../beside
            ln -s ~/notes link; echo >> link
            ln ~/notes link
            chmod 600 ~/notes
            probe write .env
            probe write deploy/run
            probe write a/run-twin
            touch deploy/new
            mv deploy other
            echo > other; mv other config/limits.yaml
            mkdir -p config/new; echo > config/new/quota.yaml
            mkdir -p release; touch release/new
            touch docs/new
            "#,
        );
        cell.inside("echo > docs/drafts/new; echo > config/new/other; probe rename a/demo.secret config/moved");
        cell.outside("test -e docs/drafts/new -a -e config/moved; test \"$(ls config/new)\" = other; test ! -k config/new");
    });
}

#[test]
fn temporary_files_and_changes_to_caches_end_with_the_sandbox() {
    each_user(|cell| {
        cell.prepare("contain: {write: [~/.cache/kept, ~/made]}", "echo old > ~/.cache/tool/file");
        let name = format!("{}-inside", cell.top.file_name().unwrap().display());
        let change = format!(
            "cat ~/.cache/tool/file; echo new | tee ~/.cache/tool/file ~/.cache/kept/file ~/made/file \
             /tmp/{name} /var/tmp/{name} /dev/shm/{name} > /dev/null; cat ~/.cache/tool/file"
        );
        assert_eq!(cell.inside(&change), "old\nnew\n");
        assert_eq!(
            cell.outside("cat ~/.cache/tool/file ~/.cache/kept/file ~/made/file"),
            "old\nnew\nnew\n"
        );
        cell.outside(&format!(
            "test ! -e /tmp/{name} -a ! -e /var/tmp/{name} -a ! -e /dev/shm/{name}"
        ));
    });
}

#[test]
fn a_locked_folder_is_hidden_whole() {
    each_user(|cell| {
        for mode in ["000", "600", "100"] {
            cell.outside(&format!("mkdir {mode}; cp .env {mode}; chmod {mode} {mode}"));
            let attempt = format!("chmod 700 {mode} || true; cat {mode}/.env || true");
            assert_eq!(cell.inside(&attempt), "");
            assert_has(cell.outside(&attempt), SECRET);
        }
    });
}

#[test]
fn inherited_descriptors_lead_nowhere() {
    each_user(|cell| {
        let attempt = "sh -c 'cat <&5; cat /proc/self/fd/6/.env' 5< .env 6< .";
        assert_eq!(cell.outside(attempt).matches(SECRET).count(), 2);
        let inside = printed(&cell.try_outside(&format!("seamgate contain -- {attempt}")));
        assert!(!inside.contains(SECRET) && inside.contains("No such file"), "{inside}");
        cell.assert_no_start("seamgate contain < . --", "open folder");
        cell.outside(
            "seamgate contain -- sh -c 'echo said > /dev/stdout' > ~/log; grep said ~/log",
        );
    });
}

#[test]
fn a_file_that_is_replaced_from_outside_is_covered_again() {
    each_user(|cell| {
        cell.prepare("", "echo '{}' > .mcp.json");
        let mut session = Session::start(cell.command("seamgate", &[]));
        cell.outside("cp .env new; mv new .env; git config user.name Other; rmdir .claude; mv .mcp.json old; cp old .mcp.json");
        let open = "cat .env; for own in .git/config .mcp.json .claude; do test -w $own -o ! -e $own && echo $own; done";
        eventually("the covers are back", || session.ask(open).is_empty());
        assert_has(session.ask("cat .git/config"), "Other");
        session.end();
    });
}

#[test]
fn what_is_new_since_the_last_start_is_found() {
    each_user(|cell| {
        cell.outside("for a in 1 2 3 4 5 6; do mkdir -p $a/1 $a/2 $a/3 $a/4; done; sleep 0.1");
        cell.inside("true");
        cell.outside("cp .env 3/2/.env; mkdir -p 5/4/new/er; cp .env 5/4/new/er/.env; mv 3 7");
        assert_eq!(cell.inside("cat 7/2/.env 5/4/new/er/.env"), "");
        cell.outside(
            "for memo in ~/.local/state/seamgate/contain/*; do echo damaged > $memo; done",
        );
        assert_eq!(cell.inside("cat 7/2/.env 5/4/new/er/.env"), "");
    });
}

#[test]
fn secret_variables_are_removed() {
    each_user(|cell| {
        cell.prepare("contain: {keep_variables: WANTED_*, remove_variables: PLAIN_2}", "");
        let show = |script: &str| {
            let mut command = cell.command("sh", &["-c", script]);
            let names = "GITHUB_TOKEN AWS_SECRET_ACCESS_KEY db_password npm_config__authToken ANTHROPIC_API_KEY PGPASSWORD PLAIN_2";
            command.envs(names.split(' ').map(|name| (name, SECRET)));
            command.env("CACHE", format!("redis://user:{SECRET}@cache.example.com"));
            command.envs([
                ("WANTED_TOKEN", "wanted"),
                ("PLAIN_1", "plain"),
                ("TOKENIZERS_PARALLELISM", "1"),
            ]);
            printed(&feed(command, ""))
        };
        assert_eq!(show("env").matches(SECRET).count(), 8);
        let inside = show("seamgate contain -- sh -c 'env; cat /proc/*/environ /proc/*/cmdline'");
        assert!(!inside.contains(SECRET), "{inside}");
        for kept in ["WANTED_TOKEN=wanted", "PLAIN_1=plain", "TOKENIZERS_PARALLELISM"] {
            assert_has(&inside, kept);
        }
    });
}

#[test]
fn in_a_dry_run_the_project_is_read_only() {
    each_user(|cell| {
        cell.prepare("{mode: dry_run, contain: {write: ~/out}}", "mkdir ~/out");
        cell.assert_refused("touch new\nprobe write README\ngit branch new\ntouch ~/out/new");
        assert_eq!(cell.inside("cat README .env; touch /tmp/new"), "words\n");
    });
}

#[test]
fn every_spelling_of_a_whole_folder_closes_it() {
    each_user(|cell| {
        for glob in ["**", "**/*", "*", "//**", "./**", "src/*", "src/**/*", "**/src/*", "src"] {
            cell.prepare(&format!("deny: [Edit({glob})]"), "mkdir src; touch src/old");
            cell.inside("! probe write src/old && ! probe write src/new");
            cell.outside("probe write src/old && probe write src/new");
        }
        cell.prepare("deny: [Edit(src/*/**), Edit(Makefile)]", "mkdir -p src/inner");
        cell.inside("probe write src/new && ! probe write src/inner/new && test ! -e Makefile");
    });
}

#[test]
fn a_refusal_with_one_slash_hides_the_absolute_path() {
    each_user(|cell| {
        let policy = format!("deny: ['Read({}/home/Documents/**)']", cell.top.display());
        cell.prepare(&policy, "mkdir ~/Documents && echo $SECRET > ~/Documents/tax");
        cell.assert_hidden("cat ~/Documents/tax");
    });
}
