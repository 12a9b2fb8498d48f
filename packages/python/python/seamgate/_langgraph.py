"""What the LangChain adapter needs of LangGraph's running task: its pauses, and its stream."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.runtime import ExecutionInfo
from langgraph.types import interrupt

Pause = dict[str, Any]


class Task:
    """One pass through a node. With a `loop`, it is used from a thread beside that."""

    def __init__(
        self, info: ExecutionInfo | None, loop: asyncio.AbstractEventLoop | None = None
    ) -> None:
        self._info, self._loop = info, loop
        self.thread = info.thread_id if info else None

    def last_pause(self) -> Pause | None:
        """The value of the gate's interrupt, if the task was resumed from one."""
        saver, info = ensure_config()["configurable"].get(CONFIG_KEY_CHECKPOINTER), self._info
        if not saver or not info:
            return None
        graph = info.checkpoint_ns.rpartition("|")[0]
        place = {"thread_id": self.thread, "checkpoint_ns": graph}
        wanted = {"configurable": {**place, "checkpoint_id": info.checkpoint_id}}
        if self._loop:
            saved = asyncio.run_coroutine_threadsafe(saver.aget_tuple(wanted), self._loop).result()
        else:
            saved = saver.get_tuple(wanted)
        for task, channel, written in (saved and saved.pending_writes) or ():
            if (task, channel) == (info.task_id, "__interrupt__"):
                for own in written:
                    if isinstance(own.value, dict) and "ticket" in own.value:
                        return own.value
        return None


def pause_anew(pause: Pause) -> NoReturn:
    """Interrupts the task. Until then, `interrupt` returns once for each earlier resume."""
    while True:
        interrupt(pause)


@contextmanager
def unstreamed() -> Iterator[None]:
    """Keeps a model's tokens out of the graph's streams. Its node still gives the whole message."""
    config = ensure_config()
    if isinstance(manager := config.get("callbacks"), BaseCallbackManager):
        config["callbacks"] = quiet = manager.copy()
        for handler in manager.handlers:
            if hasattr(handler, "tap_output_iter"):
                quiet.remove_handler(handler)
    token = var_child_runnable_config.set(config)
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)
