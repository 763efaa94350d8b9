"""What adapters/models assumes of litellm. Raise its ceiling only to a version that passes these."""

import asyncio
import sys
import threading

import pytest

from crossjudge.adapters.models.backend import ModelSettings, Request
from crossjudge.adapters.models.opening import open_backend

REQUEST = Request.of("Reply with OK.")


@pytest.fixture
def traces(server):
    """Of a plain call and of ours: each function of litellm's that ran, and whether on the loop's thread."""
    from crossjudge.adapters.models.litellm_setup import litellm

    backend, loops_thread = open_backend("openai/gpt-4o", ModelSettings()), threading.current_thread()

    def traced(call):
        ran = {}

        def note(frame, event, _):
            if event == "call" and frame.f_globals.get("__name__", "").startswith("litellm"):
                name = f"{frame.f_globals['__name__']}:{frame.f_code.co_qualname}"
                ran[name] = threading.current_thread() is loops_thread

        async def work():
            await call()
            # litellm logs in a task of its own, after it has replied.
            await asyncio.sleep(0.1)
            await backend.close()

        threading.setprofile(note)
        sys.setprofile(note)
        try:
            asyncio.run(work())
        finally:
            sys.setprofile(None)
            threading.setprofile(None)
        return ran

    ours = traced(lambda: backend.send(REQUEST))
    plain = traced(lambda: litellm.acompletion(model="openai/gpt-4o", **REQUEST.body))
    assert len(server.replies) == 2
    return plain, ours


def test_litellm_neither_prices_nor_logs_our_calls(traces):
    plain, ours = traces
    costly = {
        "litellm.utils:function_setup",
        "litellm.litellm_core_utils.litellm_logging:Logging.response_cost_calculator",
        "litellm.litellm_core_utils.litellm_logging:Logging.pre_call",
        "litellm.litellm_core_utils.litellm_logging:Logging.post_call",
        "litellm.litellm_core_utils.litellm_logging:Logging.async_success_handler",
        "litellm.litellm_core_utils.litellm_logging:get_standard_logging_object_payload",
    }
    assert (costly - plain.keys(), costly & ours.keys()) == (set(), set())


def test_each_method_that_we_turn_off_is_one_of_litellms():
    from crossjudge.adapters.models.litellm_setup import Unlogged, litellm

    assert {name for name in vars(Unlogged) if not name.startswith("_")} <= set(dir(litellm.Logging))


def test_our_request_is_built_on_the_event_loop_and_a_plain_one_in_a_thread(traces):
    assert [trace["litellm.main:completion"] for trace in traces] == [False, True]
