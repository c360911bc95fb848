"""A thread that was summarised under any release keeps what its reminders knew, also through the next summary."""

import pytest

from tests.formats.long_runs import go_on, names_told
from tests.formats.programs import as_sent, load, releases_with


@pytest.mark.parametrize("name", ["summarised_agent", "deep_agent"])
@pytest.mark.parametrize("release", releases_with("deep_agent"))
def test_a_summarised_thread_goes_on(release, name, tmp_path):
    stored = load(release, name)
    requests = go_on(name, release, tmp_path, stored)

    # 0.1.0 put a rule into deepagents' summary for the request alone, and never stored that.
    if (release, name) != ("0.1.0", "deep_agent"):
        # The system prompt is the framework's, and changes with its version.
        assert as_sent(requests[0])[1:] == stored["last_request"][1:]
    *before_summary, after_summary = stored["sequel"]
    # Up to 0.2.0, `post_compaction` came a call late in deepagents.
    assert list(map(names_told, requests)) == [*before_summary, sorted({*after_summary, "summarised"})]
    assert [str(as_sent(request)).count("Never drop a table.") for request in requests] == [1] * 5
    if release >= "0.2.0":
        assert "Don't touch the archive." in requests[-1][-1].text
