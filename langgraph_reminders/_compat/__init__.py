"""All that leans on another library's private names or on its English sentences.

Each fact has a test in `tests/compat`, which fails by name when a release changes it. If one does move, a run
goes on without the extra that it served.
"""
