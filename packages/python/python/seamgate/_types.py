"""The JSON objects that the gate hands back."""

from typing import Any, Literal, TypedDict

Tier = Literal["read", "reversible", "irreversible", "outbound"]
Ending = Literal["returned", "failed", "not_run", "unknown"]


class Fault(TypedDict):
    """Why the gate could not evaluate."""

    kind: str
    message: str


class Refusal(TypedDict):
    """An action of a run that did not go ahead."""

    step: int
    tool: str
    rule: str
    ticket: str | None


class Action(TypedDict):
    """The call that a ticket is about."""

    tool: str
    version: str | None
    args: dict[str, Any]
    cwd: str | None
    actor: str | None
    environment: str | None


class TicketDecision(TypedDict):
    """One person's answer to a ticket."""

    decision: Literal["approved", "rejected", "withdrawn"]
    by: str
    at: str
    note: str | None


class Ticket(TypedDict):
    """An action that waits for a person, or that a person has decided."""

    id: str
    run: str
    step: int
    action: Action
    rule: str
    input: str | None
    reason: str
    loss: list[str]
    loss_count: int
    has_unlisted_loss: bool
    approvers: list[str]
    status: Literal["open", "approved", "rejected", "spent", "expired", "closed"]
    prompt: str | None
    decisions: list[TicketDecision]
    decided_by: str | None
    decided_at: str | None
    note: str | None
    opened_at: str
    expires_at: str
