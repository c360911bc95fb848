"""Text that people paste beside a request, 200 lines of each kind."""

import inspect
import random
import zipfile

LINES = 200

_EVENTS = [
    "INFO  [http] GET /api/v2/users/{n}/orders 200 in {n}ms",
    "INFO  [auth] session {hex} refreshed for user {n}",
    "DEBUG [cache] miss for key product:{n}, loading from the database",
    "WARN  [pool] connection {n} idle for too long, closing it",
    "ERROR [worker] job {hex} failed: timeout while waiting for the payment service",
    "INFO  [mailer] queued email notification {hex}",
    "DEBUG [search] query returned {n} results from the index",
    "INFO  [storage] uploaded file report-{n}.pdf ({n} bytes)",
    "WARN  [scheduler] task image-resize is running {n} seconds late",
    "ERROR [db] could not serialize access due to concurrent update",
]


def service_log() -> str:
    """Return a made-up log, with words that skill descriptions also use."""
    rng = random.Random(0)
    return "\n".join(
        f"2025-03-14T09:{line // 60:02}:{line % 60:02}Z "
        + rng.choice(_EVENTS).format(n=rng.randrange(9999), hex=f"{rng.getrandbits(32):08x}")
        for line in range(LINES)
    )


def source_code() -> str:
    """Return real code with comments, which repeats itself far less than a log does."""
    return "\n".join(inspect.getsource(zipfile.ZipFile).splitlines()[:LINES])
