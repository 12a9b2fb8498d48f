//! The hosts that agents and package managers need.

use crate::pattern::wildcard;

const MODELS: &str = "models";
const PACKAGES: &str = "packages";
/// The names that stand for several presets.
pub(crate) const GROUPS: [&str; 2] = [MODELS, PACKAGES];

/// Hosts that may be reached over HTTPS.
pub(crate) struct Preset {
    pub name: &'static str,
    pub group: &'static str,
    hosts: &'static str,
}

const fn preset(group: &'static str, name: &'static str, hosts: &'static str) -> Preset {
    Preset { name, group, hosts }
}

pub(crate) const PRESETS: [Preset; 14] = [
    preset(MODELS, "claude", "api.anthropic.com claude.ai platform.claude.com"),
    preset(MODELS, "codex", "api.openai.com auth.openai.com chatgpt.com"),
    preset(
        MODELS,
        "gemini",
        "generativelanguage.googleapis.com cloudcode-pa.googleapis.com oauth2.googleapis.com",
    ),
    preset(MODELS, "copilot", "*.githubcopilot.com api.github.com"),
    preset(MODELS, "cursor", "*.cursor.sh"),
    preset(
        MODELS,
        "opencode",
        "opencode.ai models.dev api.anthropic.com api.openai.com generativelanguage.googleapis.com",
    ),
    preset(PACKAGES, "npm", "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com"),
    preset(PACKAGES, "pypi", "pypi.org files.pythonhosted.org"),
    preset(PACKAGES, "cargo", "index.crates.io static.crates.io static.rust-lang.org"),
    preset(PACKAGES, "go", "proxy.golang.org sum.golang.org"),
    preset(
        PACKAGES,
        "maven",
        "repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org",
    ),
    preset(PACKAGES, "rubygems", "rubygems.org index.rubygems.org"),
    preset(PACKAGES, "nuget", "api.nuget.org"),
    preset("", "github", "github.com *.github.com *.githubusercontent.com"),
];

impl Preset {
    pub(crate) fn admits(&self, host: &str, port: u16) -> bool {
        port == 443 && self.hosts.split(' ').any(|own| wildcard::matches_domain(own, host))
    }

    /// Whether it is the model of the contained `program`.
    pub(crate) fn serves(&self, program: &str) -> bool {
        self.group == MODELS && self.name == program.strip_suffix("-agent").unwrap_or(program)
    }

    /// Whether it holds where no layer lists presets.
    pub(crate) fn is_default(&self, program: &str) -> bool {
        self.group == PACKAGES || self.serves(program)
    }
}

#[test]
fn the_manual_lists_each_preset_with_its_hosts() {
    let manual = std::fs::read_to_string("../../docs/network.md").unwrap();
    for Preset { name, hosts, .. } in PRESETS {
        let row = format!("| `{name}` | `{}` |", hosts.replace(' ', "`, `"));
        assert!(manual.contains(&row), "{row}");
    }
}
