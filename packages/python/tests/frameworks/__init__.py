"""One scripted agent for each framework, all with the same two functions.

`start(args)` has the model call the refund tool. `resume(amount)` wakes the state that the first
pause saved, with the amount in it changed if one is given. Both return what the model then read
of the call, or `PAUSED`.

`chat(gate, prompts, show, streams)` is one conversation. For each prompt the model refunds `SMALL`,
and replies with all that it has read since. Whatever the framework gives out for the user goes to
`show`.
"""

from seamgate import Gate

PAUSED = "paused"
SMALL = {"order_id": "A-1", "amount": 5}


def open_gate():
    return Gate("seamgate.yaml", actor="support-bot")
