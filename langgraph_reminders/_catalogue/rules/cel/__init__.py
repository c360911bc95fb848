"""The Common Expression Language, over JSON. `docs/expressions.md` lists where it departs from the specification."""
