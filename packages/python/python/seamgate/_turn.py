"""What lies between an agent's calls: the user's prompt, the ends of steps, and the reply."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from . import _native
from ._calls import Link, ending_of
from ._errors import Denied, GateError, NeedsApproval, is_outage, passing, stopped
from ._native import Verdict
from ._values import simpler

# Starts the text that sends a model back, which reaches it in the user's place.
OWN_WORDS = "[seamgate] "


@dataclass(frozen=True, slots=True)
class Turn:
    """An adapter's reports on one run. They block, and raise `Stopped` if a rule objects.

    The native gate leaves out those that the program makes itself.
    """

    link: Link
    run: _native.Run
    # Its prompt is then a model's words, and its steps are part of the tool's.
    is_in_tool: bool

    def prompt(self, said: Sequence[str]) -> Verdict | None:
        return self._report("prompt", text="\n".join(said)) if said else None

    def step_end(self, id: str | None) -> str | None:
        """Ends the step whose last call has this `id`. Gives the text that sends the model back."""
        try:
            self.judge_step(id)
        except Denied as denial:
            return sent_back(denial)
        return None

    def judge_step(self, id: str | None) -> Verdict | None:
        return self._report("step_end", id=id)

    def draft(self, output: object) -> None:
        """Judges what is about to be shown as the reply. That is recorded only if it is stopped."""
        self._report("draft", text=_text(output))

    def objection(self, text: str) -> str | None:
        """Why `text` could not be the reply, if so. Nothing is recorded."""
        if self.is_in_tool or not self.may_stop_reply():
            return None
        verdict = self.link.native.report(self.run, {"report": "preview", "text": text})
        return None if verdict is None or verdict.passes else str(stopped(verdict))

    def outage(self) -> Verdict | None:
        """The refusal that a call would get because the gate cannot answer, if it cannot."""
        verdict = self.link.native.report(self.run, {"report": "preview", "text": ""})
        if verdict is None or not is_outage(verdict):
            return None
        return Verdict({**verdict.to_dict(), "decision": "deny"})

    def reply(self, output: object) -> None:
        self._report("inner_reply" if self.is_in_tool else "reply", text=_text(output))

    def fail(self, error: BaseException) -> None:
        if not self.is_in_tool and not isinstance(error, NeedsApproval):
            self.link.native.report(self.run, {"report": "failure", "error": ending_of(error)[1]})

    def pause(self) -> None:
        """So that leaving a `with` block does not end the run. It never blocks."""
        self.link.native.report(self.run, {"report": "pause"})

    def judges(self, *seams: str) -> list[str]:
        """Those of `seams` at which the policy is known to have a say in this turn."""
        judged = [] if self.is_in_tool else self.link.native.judged_seams() or []
        return [seam for seam in seams if seam in judged]

    def may_stop_reply(self) -> bool:
        """Whether no part of the reply may be shown before its verdict."""
        judged = [] if self.is_in_tool else self.link.native.judged_seams()
        return judged is None or "run_end" in judged

    def _report(self, report: str, **fields: object) -> Verdict | None:
        if self.is_in_tool and report != "inner_reply":
            return None
        verdict = self.link.native.report(self.run, {"report": report, **fields})
        return None if verdict is None else passing(verdict)


def sent_back(denial: Denied) -> str:
    return OWN_WORDS + str(denial)


def unenforceable(seams: Sequence[str], why: str, instead: str) -> GateError:
    """The refusal of a policy whose rules at `seams` would have no effect."""
    rules = f"seamgate cannot enforce the policy's rules at {', '.join(seams)}"
    return GateError(f"{rules}: {why}. {instead}", "policy")


def _text(output: object) -> str:
    """A reply as its rules see it. A structured one is JSON."""
    if output is None or isinstance(output, str):
        return output or ""
    try:
        return json.dumps(output, ensure_ascii=False, default=simpler)
    except (TypeError, ValueError):
        return str(output)
