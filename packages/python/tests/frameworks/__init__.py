"""One scripted agent for each framework, all with the same two functions.

`start(args)` has the model call the refund tool. `resume(amount)` wakes the state that the first
pause saved, with the amount in it changed if one is given. Both return what the model then read
of the call, or `PAUSED`.
"""

from seamgate import Gate

PAUSED = "paused"


def open_gate():
    return Gate("seamgate.yaml", actor="support-bot")
