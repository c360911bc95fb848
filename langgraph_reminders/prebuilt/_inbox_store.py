"""Where a thread's outside events are kept in the store, and how one is known to come from the application."""

import hashlib
import hmac
import json
import re
import time
from collections.abc import Sequence
from itertools import count
from typing import Any
from uuid import uuid4

from langgraph.store.base import Item

from langgraph_reminders._migration import earlier_inbox

Address = tuple[str, ...]

_ROOT = "reminders"
_tiebreak = count()


class Mailbox:
    """The events of one thread in one namespace.

    Attributes:
        address: The store's namespace for new events. A thread's id or a label may name a person, and other users may
            be able to list the store, so it has only their digest.
    """

    def __init__(self, namespace: Sequence[str], thread_id: object, secret: str | None) -> None:
        self._namespace = tuple(namespace)
        self._thread_id = str(thread_id)
        self._secret = secret
        self._digest = hashlib.sha256(json.dumps([self._namespace, self._thread_id]).encode()).hexdigest()
        self.address: Address = (_ROOT, "inbox", self._digest)

    def addresses(self) -> list[Address]:
        """Return every place where an event for this thread may be."""
        spelt_out = earlier_inbox(self._namespace, self._thread_id)
        if self._namespace[0] == _ROOT:
            return [self.address, spelt_out]
        # The store handler that the SDK advises puts the sender's identity in front of whatever it writes.
        return [self.address, spelt_out, (_escaped(self._namespace[0]), *self.address)]

    def new_event(self, text: str) -> tuple[str, dict[str, str]]:
        """Return an event's key, which sorts by time, and its value."""
        key = f"{time.time_ns():020d}-{next(_tiebreak) % 1_000_000:06d}-{uuid4().hex[:8]}"
        # Postgres refuses NUL, and a lone surrogate can't be encoded at all.
        text = re.sub("[\0\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)
        if self._secret is None:
            return key, {"text": text}
        return key, {"text": text, "signature": self._signature(self._secret, key, text)}

    def accepts(self, item: Item) -> bool:
        """Return whether an event was signed for this very mailbox. Without a secret, any event will do."""
        if self._secret is None:
            return True
        expected = self._signature(self._secret, item.key, item.value.get("text"))
        given = str(item.value.get("signature"))
        return given.isascii() and hmac.compare_digest(given, expected)

    def _signature(self, secret: str, key: str, text: Any) -> str:
        # With the mailbox and the key in it, a copy is worthless in another thread or namespace, or as a new event.
        signed = json.dumps(["langgraph-reminders inbox", self._digest, key, text], default=repr)
        return hmac.new(secret.encode(), signed.encode(), hashlib.sha256).hexdigest()


def _escaped(label: str) -> str:
    """Stores refuse a dot in a label."""
    return label.replace("~", "~0").replace(".", "~1")
