"""Small tables as people and tools write them, each with its `expected.json`."""

import json

import pytest
from support import CASES, mlimb, result


@pytest.mark.parametrize("case", sorted((CASES.parent / "tables").iterdir()), ids=lambda c: c.name)
def test_case(case):
    expected = json.loads((case / "expected.json").read_text("utf-8"))
    (path,) = case.glob("input.*")
    if "error" in expected:
        error = mlimb("measure", path, *expected["args"], status=1).err
        assert [word for word in expected["error"] if word not in error] == []
        return
    found = result("measure", path, *expected["args"])
    assert found["rows"] == expected["rows"]
    assert {label["name"]: label["count"] for label in found["per_label"]} == expected["labels"]
    unknown = {label["name"]: label["unknown"] for label in found["per_label"] if label["unknown"]}
    assert unknown == expected.get("unknown", {})
