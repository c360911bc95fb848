"""Taking the user's locale from a client, which may send anything."""

import logging
import re
from zoneinfo import ZoneInfo

from langgraph_reminders._runtime.transcript.record import read
from langgraph_reminders._runtime.words.context import Locale

logger = logging.getLogger("langgraph_reminders")

_LANGUAGE = re.compile(r"\w[\w ()-]{0,39}")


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
