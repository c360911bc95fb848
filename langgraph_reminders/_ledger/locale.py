"""Taking the user's locale from a client, which may send anything."""

import logging
import re
from collections.abc import Mapping
from zoneinfo import ZoneInfo

from langgraph_reminders._ledger.schema import Section, plain

logger = logging.getLogger("langgraph_reminders")

_LANGUAGE = re.compile(r"\w[\w ()-]{0,39}")


def remember_locale(section: Section, locale: object) -> None:
    """Keep what is sound in a mapping, an object or a bare language tag. The rest is logged and ignored."""
    if locale is None:
        return
    if isinstance(locale, str):
        locale = {"language": locale}
    language, zone = _field(locale, "language"), _field(locale, "time_zone") or _field(locale, "timeZone")
    if isinstance(language, str) and _LANGUAGE.fullmatch(language):
        section["language"] = plain(language)
    elif language:
        logger.warning("Ignoring the locale's language %.60r: expected a tag such as 'pt-BR'.", language)
    if isinstance(zone, str) and _is_zone(zone):
        section["time_zone"] = plain(zone)
    elif zone:
        logger.warning("Ignoring the locale's time zone %.60r: expected a name such as 'Asia/Tokyo'.", zone)


def _field(locale: object, name: str) -> object:
    return locale.get(name) if isinstance(locale, Mapping) else getattr(locale, name, None)


def _is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except Exception:  # What it raises for a bad name depends on the name and the platform.
        return False
    return True
