//! The `checks` and `reactions` keys.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use seamgate_effects::path;
use serde::Deserialize;

use super::Source;
use super::any_case::is_word;
use super::file::{Mode, PolicyFile, RuleEntry};
use super::problem::{Problem, suggest};
use super::rules::Compiler;
use super::syntax::{At, Either, Position, Texts};
use crate::layer::List;
use crate::{
    Check, Decision, Given, Layer, MAX_CHECK_TIMEOUT, Occasion, Period, Program, Reaction,
    Receiver, Seam, Target,
};

const CHECK_TIMEOUT: Period = Period::seconds(5);
const REACTION_TIMEOUT: Period = Period::seconds(10);
const MAX_REACTION_TIMEOUT: Period = Period::seconds(600);
/// How many checks, and how many reactions, one layer may have.
const MAX_ENTRIES: usize = 64;
/// The header fields that frame or sign a request.
const OWN_HEADERS: &str = "host content-length transfer-encoding connection webhook-id \
    webhook-timestamp webhook-signature";

/// An outside judge. It can ask or refuse, and never allow.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CheckEntry {
    /// Its name in verdicts and the log.
    id: Option<At<String>>,
    /// before_action unless set; or after_action, prompt, step_end or subagent_end.
    at: Option<Seam>,
    /// The patterns of what it is asked about; everything, unless set.
    #[serde(rename = "match")]
    patterns: Texts,
    /// The patterns of what it passes over.
    except: Texts,
    /// A CEL condition that must hold.
    when: Option<At<String>>,
    /// A command that answers as a Claude Code hook.
    run: Option<Texts>,
    /// A document in OPA's Data API.
    url: Option<Text>,
    /// Header fields for the `url`.
    headers: BTreeMap<String, Text>,
    /// How the `url` answers; as OPA, unless set.
    format: Option<CheckFormat>,
    /// How long it may take: 5s unless set, and at most 30s.
    timeout: Option<Period>,
    /// What happens when it fails: deny, ask or allow. The policy's `on_error`, unless set.
    on_error: Option<Decision>,
    /// Why, for the agent, where the check does not say.
    reason: Option<String>,
    /// The safer way, for the agent.
    instead: Option<String>,
    /// The groups or people who may approve when it asks.
    approvers: Texts,
    /// Whether it is enforced.
    mode: Option<Mode>,
}

/// How a check's URL answers.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum CheckFormat {
    /// As OPA's Data API.
    Opa,
    /// As a Claude Code HTTP hook.
    Claude,
}

/// Something to tell of events. It never holds up a verdict.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ReactionEntry {
    /// Its name. With one, messages that wait follow an edit of the reaction.
    id: Option<String>,
    /// Any seams, ticket_opened, ticket_approved, ticket_rejected, ticket_withdrawn or run_suspended.
    at: Texts,
    /// The patterns of the actions that it is about; all, unless set.
    #[serde(rename = "match")]
    patterns: Texts,
    /// The patterns of what it passes over.
    except: Texts,
    /// A CEL condition that must hold.
    when: Option<At<String>>,
    /// Only for verdicts with one of these decisions.
    decision: Texts,
    /// Only for verdicts by one of these rules, `*` standing for any text.
    rule: Texts,
    /// A command, which gets JSON on its standard input.
    run: Option<Texts>,
    /// A URL, which gets a signed POST.
    url: Option<Text>,
    /// Header fields for the `url`.
    headers: BTreeMap<String, Text>,
    /// What is sent; slack for a URL at hooks.slack.com, and otherwise json, unless set.
    format: Option<ReactionFormat>,
    /// Where the secret that signs is kept.
    secret: Option<Text>,
    /// How long one attempt may take: 10s unless set, and at most 10m.
    timeout: Option<Period>,
}

/// What a reaction sends.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ReactionFormat {
    /// The record.
    Json,
    /// A message for Slack, or a chat that takes the same.
    Slack,
}

/// Text, or where it is kept.
pub(crate) type Text = At<Either<Elsewhere>>;

/// Where a secret is kept.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Elsewhere {
    /// In this environment variable.
    env: Option<String>,
    /// In this file, relative to the policy.
    file: Option<String>,
}

/// Where an entry is written.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a> {
    pub source: &'a Source,
    pub position: Position,
    pub home: &'a str,
}

pub(super) fn compile(
    layer: &mut Layer,
    compiler: &mut Compiler<'_>,
    source: &Source,
    file: &PolicyFile,
    home: &str,
) -> Result<(), Problem> {
    for At { value, position } in &file.checks {
        let written = Written { source, position: *position, home };
        written.refuse_if(layer.checks.len() == MAX_ENTRIES, "a layer has at most 64 checks")?;
        layer.checks.push(written.check(value, file.mode, compiler)?);
    }
    for At { value, position } in &file.reactions {
        let written = Written { source, position: *position, home };
        let reaction = written.reaction(value, compiler)?;
        let id = &reaction.receiver.id;
        let is_taken = id.is_some() && layer.reactions.iter().any(|own| own.receiver.id == *id);
        written.refuse_if(is_taken, "give each reaction an `id` of its own")?;
        let is_full = layer.reactions.len() == MAX_ENTRIES;
        written.refuse_if(is_full, "a layer has at most 64 reactions")?;
        layer.reactions.push(reaction);
    }
    Ok(())
}

impl Written<'_> {
    fn refuse_if(self, is_flawed: bool, message: &str) -> Result<(), Problem> {
        if is_flawed { Err(self.source.problem(self.position, message)) } else { Ok(()) }
    }

    fn check(
        self,
        entry: &CheckEntry,
        file_mode: Option<Mode>,
        compiler: &mut Compiler<'_>,
    ) -> Result<Check, Problem> {
        let at = entry.at.unwrap_or_default();
        let has_action = matches!(at, Seam::BeforeAction | Seam::AfterAction);
        self.refuse_if(
            !has_action && !matches!(at, Seam::Prompt | Seam::StepEnd | Seam::SubagentEnd),
            "nothing can be refused at this seam; put the entry under `reactions`",
        )?;
        let is_matched = !entry.patterns.0.is_empty();
        self.refuse_if(is_matched && !has_action, "this seam has no action to `match`")?;
        let defers = entry.on_error == Some(Decision::Defer);
        self.refuse_if(defers, "`on_error` is deny, ask or allow")?;
        let timeout = entry.timeout.unwrap_or(CHECK_TIMEOUT);
        self.refuse_if(
            timeout > MAX_CHECK_TIMEOUT,
            "a check's `timeout` is at most 30s, to answer before a host gives up",
        )?;
        let target = self.target(&entry.run, &entry.url, &entry.headers)?;
        let is_run = entry.run.is_some();
        let is_opa = entry.format == Some(CheckFormat::Opa);
        self.refuse_if(is_run && is_opa, "`format: opa` is for a `url`")?;
        let as_rule = RuleEntry {
            id: entry.id.clone(),
            at: entry.at,
            patterns: Some(entry.patterns.clone()),
            except: entry.except.clone(),
            when: entry.when.clone(),
            reason: entry.reason.clone(),
            instead: entry.instead.clone(),
            approvers: entry.approvers.clone(),
            mode: entry.mode,
            ..RuleEntry::default()
        };
        let mut rule = compiler.compiled(self.source, List::Ask, &as_rule, self.position)?;
        rule.shadow |= entry.mode.is_none() && file_mode == Some(Mode::Shadow);
        if entry.id.is_none() {
            rule.id = target.to_string();
        }
        let is_hook = is_run || entry.format == Some(CheckFormat::Claude);
        Ok(Check { rule, target, is_hook, timeout, on_error: entry.on_error })
    }

    fn reaction(
        self,
        entry: &ReactionEntry,
        compiler: &mut Compiler<'_>,
    ) -> Result<Reaction, Problem> {
        self.refuse_if(entry.at.0.is_empty(), "a reaction needs `at`, such as `ticket_opened`")?;
        let at = self.chosen(&entry.at, &Occasion::ALL)?;
        let has_no_action = |own: &Occasion| matches!(own, Occasion::Seam(own) if !matches!(own, Seam::BeforeAction | Seam::AfterAction));
        self.refuse_if(
            !entry.patterns.0.is_empty() && at.iter().any(has_no_action),
            "one of these seams has no action to `match`; give it a reaction of its own",
        )?;
        let seams = at.iter().filter_map(|own| match own {
            Occasion::Seam(seam) => Some(*seam),
            _ => None,
        });
        let seam = seams.min_by_key(|seam| *seam != Seam::BeforeAction).unwrap_or_default();
        let ReactionEntry { patterns, except, when, .. } = entry;
        let selector = compiler.selector(self.source, List::Flag, seam, patterns, except, when)?;
        let timeout = entry.timeout.unwrap_or(REACTION_TIMEOUT);
        self.refuse_if(timeout > MAX_REACTION_TIMEOUT, "a reaction's `timeout` is at most 10m")?;
        let target = self.target(&entry.run, &entry.url, &entry.headers)?;
        let secret = entry.secret.as_ref().map(|own| self.given(own)).transpose()?;
        self.refuse_if(secret.is_some() && entry.run.is_some(), "`secret` is for a `url`")?;
        if matches!(secret, Some(Given::Text(_))) {
            let message = "keep the secret out of the policy: write {env: NAME} or {file: PATH}";
            let problem = self.source.problem(self.position, message);
            return Err(Problem { source_line: String::new(), ..problem });
        }
        let is_chat = match entry.format {
            Some(format) => format == ReactionFormat::Slack,
            None => entry.url.is_some() && target.to_string() == "hooks.slack.com",
        };
        let (id, file) = (entry.id.clone(), self.source.path.clone());
        let decisions = [Decision::Allow, Decision::Defer, Decision::Ask, Decision::Deny];
        Ok(Reaction {
            at,
            receiver: Receiver { id, file, target, is_chat, secret, timeout },
            selector,
            decisions: self.chosen(&entry.decision, &decisions)?,
            rules: entry.rule.values(),
        })
    }

    fn chosen<T: Copy + ToString>(self, names: &Texts, all: &[T]) -> Result<Vec<T>, Problem> {
        let known: Vec<String> = all.iter().map(T::to_string).collect();
        let choose = |name: &At<String>| {
            let found = known.iter().zip(all).find(|(own, _)| is_word(own, name));
            found.map(|(_, own)| *own).ok_or_else(|| {
                let help = suggest(name, known.iter().map(String::as_str));
                self.source
                    .problem(name.position, format!("unknown value `{}`; {help}", name.value))
            })
        };
        names.0.iter().map(choose).collect()
    }

    /// What an entry's `run`, or its `url` and `headers`, name.
    pub(crate) fn target(
        self,
        run: &Option<Texts>,
        url: &Option<Text>,
        headers: &BTreeMap<String, Text>,
    ) -> Result<Target, Problem> {
        let url = match (run, url) {
            (None, Some(url)) => self.given(url)?,
            (Some(run), None) => {
                self.refuse_if(run.0.iter().all(|own| own.trim().is_empty()), "`run` is empty")?;
                self.refuse_if(!headers.is_empty(), "`headers` are for a `url`")?;
                let (written, beside) = (run.values(), self.folder().to_owned());
                return Ok(Target::Run(Program { written, beside, ..Program::default() }));
            }
            _ => return Err(self.source.problem(self.position, "give either `run` or `url`")),
        };
        if let Given::Text(text) = &url
            && let Err(cause) = seamgate_effects::url::web(text)
        {
            let message = format!("`url` is a URL or {{env: NAME}}, and this URL {cause}");
            return Err(self.source.problem(self.position, message));
        }
        let header = |(name, value): (&String, &Text)| {
            let name = name.to_ascii_lowercase();
            let is_own = OWN_HEADERS.split_whitespace().any(|own| own == name);
            self.refuse_if(is_own, &format!("seamgate sets the header `{name}` itself"))?;
            Ok((name, self.given(value)?))
        };
        Ok(Target::Url { url, headers: headers.iter().map(header).collect::<Result<_, _>>()? })
    }

    fn given(self, text: &Text) -> Result<Given, Problem> {
        match &text.value {
            Either::Short(text) => Ok(Given::Text(text.trim().to_owned())),
            Either::Long(Elsewhere { env: Some(name), file: None }) => {
                Ok(Given::Variable(name.trim_start_matches('$').to_owned()))
            }
            Either::Long(Elsewhere { env: None, file: Some(file) }) => {
                Ok(Given::File(match path::within("~", file) {
                    Some(rest) => path::join(self.home, rest),
                    None => path::join(self.folder(), file),
                }))
            }
            _ => Err(self.source.problem(text.position, "give either `env` or `file`")),
        }
    }

    fn folder(&self) -> &str {
        path::parent(&self.source.path).unwrap_or("/")
    }
}
