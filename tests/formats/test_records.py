"""Stored records let by the calls that they did under their release: what was stale or dropped stays unknown."""

import pytest

from tests.formats.programs import load, releases_with
from tests.formats.write import REQUIREMENTS, renewed_under


@pytest.mark.parametrize("name", REQUIREMENTS)
@pytest.mark.parametrize("release", releases_with("records"))
def test_a_rule_reads_stored_records(release, name):
    stored = load(release, "records")
    assert renewed_under(REQUIREMENTS[name], stored) == stored["renewed"][name]
