"""Asking a helper model: within a time limit, out of the token stream, and with its usage reported."""

import asyncio
from collections.abc import Awaitable
from datetime import timedelta
from functools import cache
from typing import Annotated, Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from pydantic import AfterValidator

from langgraph_reminders import ReminderContext
from langgraph_reminders._support.arguments import WrongTypeError
from langgraph_reminders._support.steps import in_thread

TIMEOUT = timedelta(seconds=15)


_A_MODEL = "a chat model or a 'provider:name' string"


def _chat_model(model: object) -> object:
    if not (isinstance(model, str) or hasattr(model, "invoke")):
        raise WrongTypeError(_A_MODEL)
    if isinstance(model, str) and not model.strip():
        raise ValueError(_A_MODEL)
    return model


ChatModel = Annotated[Any, AfterValidator(_chat_model)]

_CONFIG = RunnableConfig(tags=["nostream", "reminder-helper"], run_name="reminder_helper")


def ask(ctx: ReminderContext, model: Any, instructions: str, text: str, timeout: timedelta) -> str | Awaitable[str]:
    """Return the helper's answer, or raise. Await it if the graph is async."""
    prompt = [SystemMessage(instructions), HumanMessage(text)]
    ctx.extend_timeout(timeout)
    if ctx.is_async:
        return _ask_async(ctx, model, prompt, timeout)
    return _text(ctx, in_thread(lambda: _resolve(model).invoke(prompt, _CONFIG)).result(timeout.total_seconds()))


async def _ask_async(ctx: ReminderContext, model: Any, prompt: list[BaseMessage], timeout: timedelta) -> str:
    async with asyncio.timeout(timeout.total_seconds()):
        resolved = await asyncio.to_thread(_resolve, model)  # Importing a provider blocks.
        return _text(ctx, await resolved.ainvoke(prompt, _CONFIG))


def _text(ctx: ReminderContext, answer: Any) -> str:
    if usage := getattr(answer, "usage_metadata", None):
        ctx.report_usage(usage)
    text = str(answer if isinstance(answer, str) else answer.text)
    if not text.strip():
        raise ValueError("The helper model's answer is blank.")
    return text


def _resolve(model: Any) -> Any:
    model = _named_model(model) if isinstance(model, str) else model
    # `astream_events` ignores the nostream tag, so the helper must have no tokens to stream.
    return model.model_copy(update={"disable_streaming": True}) if isinstance(model, BaseChatModel) else model


@cache
def _named_model(name: str) -> Any:
    from langchain.chat_models import init_chat_model

    return init_chat_model(name)
