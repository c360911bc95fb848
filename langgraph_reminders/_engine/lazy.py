"""Fields that are computed when read."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

T = TypeVar("T")


def lazy(compute: Callable[[Any], T]) -> T:
    """Like `cached_property`, but the value goes in `self._cache`, which several objects can share.

    It is typed as the value itself, so that it can implement a plain attribute of a base class.
    """
    name = compute.__name__

    def get(self: Any) -> Any:
        cache = self._cache
        if name not in cache:
            cache[name] = compute(self)
        return cache[name]

    return cast(T, property(get))


def computed(compute: Callable[[Any], T]) -> T:
    """A `property`, typed as `lazy` is."""
    return cast(T, property(compute))
