"""Reaching the model that the user named."""

import os
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable


class EvaluationError(Exception):
    """A problem that the user can fix, shown without a traceback."""


@dataclass(frozen=True)
class ModelSpec:
    """Makes the chat model when called, so that a second process can make it too."""

    name: str
    base_url: str | None
    max_tokens: int
    temperature: float

    def __call__(self) -> BaseChatModel:
        settings = {"max_tokens": self.max_tokens, "temperature": self.temperature}
        if self.base_url:
            # A key of its own, so that OPENAI_API_KEY never goes to someone else's endpoint.
            key = os.environ.get("EVAL_API_KEY") or "none"
            settings |= {"model_provider": "openai", "base_url": self.base_url, "api_key": key, "timeout": 300}
        try:
            from langchain.chat_models import init_chat_model

            return init_chat_model(self.name, **settings)
        except ImportError as error:
            raise EvaluationError(f"{error}\nSee benchmarks/evaluation/requirements.txt.") from None
        except Exception as error:  # Each provider has its own exceptions.
            raise EvaluationError(f"Can't load the model {self.name!r}: {error}") from None


def ask(model: Runnable, request: list[BaseMessage]) -> AIMessage:
    try:
        return model.invoke(request)
    except Exception as error:
        # OpenAI's client keeps the server's explanation out of the exception's text.
        detail = str(getattr(error, "body", None) or "")[:500]
        raise EvaluationError(
            f"The model call failed with {type(error).__name__}: {error} {detail}\n"
            "Check that the server is up, and check --base-url, --model and the key (EVAL_API_KEY with --base-url)."
        ) from None
