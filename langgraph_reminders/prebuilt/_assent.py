"""Telling a request from a reply that asks for nothing new.

Neither length nor position can do that: "Go ahead" and "Cancel it" are alike in both. So this goes by phrases,
and whatever it doesn't know is a request. To miss assent costs little, and to miss "Stop" costs a lot.
"""

# ruff: noqa: RUF001 (the Russian words are meant to be Cyrillic)

import re
from unicodedata import normalize

_YES = """
    yes, yeah, yep, yup, sure, sure thing, of course, certainly, absolutely, correct, ja, oui, bien sûr, sí, sì, claro,
    certo, sim, tak, evet, да, конечно, نعم, हाँ, 是, 是的, 对, 对的, 對, 当然, はい, 네, 예
"""
_COURTESY = """
    y, ok, okay, alright, all right, right, fine, good, great, perfect, cool, nice, awesome, exactly, agreed, approved,
    lgtm, understood, got it, confirm, confirmed, i confirm, i agree, sounds, looks, that sounds, that looks, that's,
    that is, that works, to me, for me, please, do, do it, do that, let's do it, go ahead, go for it,
    continue, proceed, and, thanks, thank you, thx, many thanks, so much, very much, a lot, again,
    for your help, for the help, i appreciate it, cheers, 👍, 👌, ✅, 🙏,
    bitte, gerne, genau, danke, danke schön, vielen dank, weiter, graag, bedankt, dank je,
    d'accord, parfait, s'il vous plaît, s'il te plaît, merci, merci beaucoup, vas-y, allez-y,
    si, vale, de acuerdo, perfecto, adelante, por favor, gracias, muchas gracias, obrigado, obrigada,
    va bene, perfetto, per favore, grazie, grazie mille, proszę, dziękuję, tamam, lütfen, teşekkürler,
    хорошо, ладно, давай, пожалуйста, спасибо, شكرا, धन्यवाद, 好, 好的, 可以, 没问题, 确认, 请, 继续, 谢谢, 謝謝, 多谢,
    お願いします, 了解, ありがとう, ありがとうございます, 좋아요, 감사합니다
"""
_ONWARD = "go on, carry on, keep going"  # These set no new goal, but tell the agent not to stop, so they are passed on.
_SHORT = 120


def _any_of(phrases: str) -> str:
    longest_first = sorted((phrase.strip() for phrase in phrases.split(",")), key=len, reverse=True)
    return f"(?:{'|'.join(map(re.escape, longest_first))})(?![a-z])"


_ASSENT = re.compile(rf"(?:{_any_of(f'{_YES},{_COURTESY}')}\W*+)++")
_ANSWER = re.compile(rf"{_any_of(f'{_YES},{_ONWARD}')}\s*(?:please\b|[,.!、。،—–]|$)[^?]*")


def is_assent(text: str) -> bool:
    """Return whether a message only agrees or thanks, as "Yes, please" does."""
    return _is_short_match(_ASSENT, text)


def is_request(text: str) -> bool:
    """Return whether a message is neither assent, nor a short answer that opens with it: "Sure, my ID is 42"."""
    return not (is_assent(text) or _is_short_match(_ANSWER, text))


def _is_short_match(pattern: re.Pattern[str], text: str) -> bool:
    return len(text) <= _SHORT and bool(pattern.fullmatch(normalize("NFKC", text).lower().replace("’", "'").strip()))
