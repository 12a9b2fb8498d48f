//! What only the store can tell, recorded as what would have happened.

use super::Settlement;
use super::repeats::Repeat;
use crate::judge::pause;
use crate::vocabulary::wording::{Objection, plain};
use crate::vocabulary::{Code, Decision, Level, Match, Role};

impl Settlement<'_> {
    pub(super) fn watch(&mut self, objection: &Objection, layer: Level) {
        let Objection { rule, decision, code, input, why, .. } = objection;
        let input = Some(plain(input.as_ref().unwrap_or(why)));
        let (rule, decision, code) = (rule.clone(), *decision, *code);
        let watched = Match { rule, decision, code, layer, role: Role::Shadow, input };
        if !self.remarks.watched.contains(&watched) {
            self.remarks.watched.push(watched);
        }
    }

    /// Looks for a pause where the policy had no need to.
    pub(super) fn is_paused(&mut self) -> bool {
        self.remarks.paused =
            self.remarks.paused || pause::covers(self.setting.options, self.event);
        self.remarks.paused
    }

    /// In shadow mode a repeat goes ahead, unless a resumed run is to get its earlier result.
    pub(super) fn unless_watched(&mut self, repeat: Repeat) -> Repeat {
        let (decision, code) = match &repeat {
            Repeat::None => return repeat,
            Repeat::Refused(verdict, _) if verdict.replayed && self.event.durable => return repeat,
            _ if !self.situation.policy.only_watches(self.event.called()) => return repeat,
            Repeat::Refused(..) => (Decision::Deny, Code::Duplicate),
            Repeat::Doubtful(..) => (Decision::Ask, Code::UnknownOutcome),
        };
        let (rule, why) = (format!("tools.{}", self.event.tool()), "It repeats an earlier call.");
        self.watch(&Objection::new(decision, code, &rule, why.into()), Level::Project);
        Repeat::None
    }
}
