"""What the ledger keeps about the user: where their messages are, when those came, and their locale."""

import logging
import re
from zoneinfo import ZoneInfo

from langgraph_reminders._runtime.ledger.schema import Request, User
from langgraph_reminders._runtime.transcript.fold import own_text
from langgraph_reminders._runtime.transcript.history import GONE, History
from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.words.details import Locale
from langgraph_reminders._support.fingerprint import storable_text

logger = logging.getLogger("langgraph_reminders")

_EXCERPT = 500
_LANGUAGE = re.compile(r"\w[\w ()-]{0,39}")


def note_request(user: User, history: History, index: int) -> None:
    user.previous_request = user.request["place"] if user.request else None
    user.request = _request(history, index)
    user.first_request = user.first_request or _request(history, index)


def reread_requests(user: User, history: History, *, deleted: bool, has_summary: bool) -> None:
    """An excerpt stands in for a message after a summary. It must not outlive a redaction, or a deletion."""
    is_cleared = not user.request or history.locate(user.request["place"]) is None
    summary_stands = has_summary and not is_cleared
    for request in filter(None, (user.first_request, user.request)):
        was_summarised = request["place"]["index"] == GONE
        if (index := history.locate(request["place"])) is not None:
            request["place"]["index"] = index
            request["excerpt"] = _request(history, index)["excerpt"]
        else:
            request["place"]["index"] = GONE  # So that it is searched for only once.
            if deleted and not (was_summarised and summary_stands):
                request["excerpt"] = ""
    if user.previous_request:
        index = history.locate(user.previous_request)
        user.previous_request = None if index is None else history.place(index)


def _request(history: History, index: int) -> Request:
    return Request(place=history.place(index), excerpt=storable_text(own_text(history[index])[:_EXCERPT]))


def note_locale(user: User, given: object) -> None:
    """Take the locale from a client, which may send anything."""
    if given:
        locale = read_locale(given)
        if locale.language:
            user.language = storable_text(locale.language)
        if locale.time_zone:
            user.time_zone = storable_text(locale.time_zone)


def read_locale(given: object) -> Locale:
    """Return what is sound in a mapping, an object or a bare language tag. The rest is logged and ignored."""
    language = given if isinstance(given, str) else read(given, "language")
    zone = read(given, "time_zone") or read(given, "timeZone")
    if language and not (isinstance(language, str) and _LANGUAGE.fullmatch(language)):
        logger.warning("Ignoring the locale's language %.60r: expected a tag such as 'pt-BR'.", language)
        language = None
    if zone and not (isinstance(zone, str) and _is_zone(zone)):
        logger.warning("Ignoring the locale's time zone %.60r: expected a name such as 'Asia/Tokyo'.", zone)
        zone = None
    return Locale(language or None, zone or None)


def _is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except Exception:  # What it raises for a bad name depends on the name and the platform.
        return False
    return True
