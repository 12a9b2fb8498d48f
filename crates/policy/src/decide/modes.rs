//! What `shadow`, `dry_run` and a pause change in a decision.

use super::{Judgement, Opinion, Role, reading};
use crate::{Action, Code, Contract, Decision, Fault, Layer, Level, Policy, Seam, Tier, Tool};

impl Layer {
    /// Whether it puts what lies beneath it, such as the packs, into shadow. That takes trust, and
    /// ends as soon as the file no longer says so.
    pub(crate) fn shades(&self, layers: &[Self]) -> bool {
        self.is_trusted() && self.shadow && layers.iter().all(|own| own.shadow || !own.edits(self))
    }
}

impl Policy {
    /// Whether a trusted layer is in shadow mode.
    pub fn is_shadow(&self) -> bool {
        self.layers.iter().any(|layer| layer.shades(&self.layers))
    }

    /// Whether only reads may go through.
    pub fn is_dry_run(&self) -> bool {
        self.layers.iter().any(|layer| layer.dry_run)
    }

    /// Whether the action is known to change nothing.
    pub fn only_reads(&self, action: &Action<'_>) -> bool {
        let tier = self.layers.last().map(|packs| self.believed_tier(action.called(), packs));
        tier.is_some_and(|tier| tier.is_ok_and(|tier| reading::is_read(action, tier)))
    }

    /// Whether the contracts that come with tools only watch. They stand in the project's layer.
    pub(super) fn shades_declared(&self) -> bool {
        self.is_shadow() && self.layers.iter().all(|own| own.level != Level::Project || own.shadow)
    }

    /// Whether shadow mode leaves nothing that would refuse a repeated or altered call of `tool`.
    pub fn only_watches(&self, tool: Tool<'_>) -> bool {
        let is_silent = |layer: &Layer| matches!(layer.contract(tool.name), Ok(None));
        self.shades_declared() && self.layers.iter().all(|layer| layer.shadow || is_silent(layer))
    }

    /// Refuses what is no read in a dry run, and lets a policy that only watches ask nothing.
    pub(super) fn judge_modes(
        &self,
        action: &Action<'_>,
        judgement: &mut Judgement<'_>,
    ) -> Result<(), Fault> {
        if (judgement.is_paused || self.is_shadow()) && !action.hosted {
            let speaks = |own: &Opinion<'_>| own.counts() || own.role == Role::Shadow;
            let say = |decision, role| Opinion {
                decision,
                role,
                level: Level::Project,
                ..Opinion::default()
            };
            if !judgement.opinions.iter().any(speaks) {
                judgement.opinions.push(say(Decision::Ask, Role::Shadow));
            }
            judgement.opinions.push(say(Decision::Allow, Role::Advisory));
        }
        for layer in self.layers.iter().filter(|layer| layer.dry_run) {
            if !reading::is_read(action, self.believed_tier(action.called(), layer)?) {
                let why = "This is a dry run, in which only reads go through. \
                    This action was not carried out, and nothing has changed.";
                judgement.opinions.push(Opinion {
                    decision: Decision::Deny,
                    code: Code::DryRun,
                    level: layer.level,
                    detail: Some(why.to_owned()),
                    ..Opinion::default()
                });
                break;
            }
        }
        Ok(())
    }

    /// The tool's tier, unless only another layer, which is not trusted, calls it a read.
    fn believed_tier(&self, tool: Tool<'_>, judge: &Layer) -> Result<Option<Tier>, Fault> {
        let tier = self.tier(tool)?;
        let reads = |own: Option<&Contract>| own.is_some_and(|own| own.tier == Some(Tier::Read));
        let mut is_believed = tier != Some(Tier::Read) || reads(tool.declared);
        for layer in self.trusted().chain([judge]) {
            is_believed |= reads(layer.contract(tool.name)?);
        }
        Ok(tier.filter(|_| is_believed))
    }
}

impl Judgement<'_> {
    /// Whether a pause could change what happens. Only then is one looked for.
    pub(super) fn could_stop(&self, action: &Action<'_>) -> bool {
        let is_unallowed =
            action.seam == Seam::BeforeAction && !action.hosted && self.winner().is_none();
        self.decision() >= Decision::Ask
            || is_unallowed
            || self.charges.iter().any(|charge| !charge.is_watched)
            || self.checks.iter().any(|due| due.role == Role::Enforced)
    }

    /// What a pause lets through was not meant to skip a host's own prompt.
    pub(super) fn unbind_allows(&mut self) {
        let allows = self.opinions.iter_mut().filter(|own| own.decision == Decision::Allow);
        allows.filter(|own| own.role == Role::Enforced).for_each(|own| own.role = Role::Advisory);
    }
}
