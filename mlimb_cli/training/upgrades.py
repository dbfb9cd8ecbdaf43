"""Bring an older model file's manifest up to the current format, one version at a time.

Every released model must open in every later release, and predict as it did.

- To add a kind, list it in `kinds.py`. To add a field, give it a default that means what older
  files meant. Neither needs a new version.
- To rename or remove either, or to change what it means, append a function to `UPGRADES`. That
  raises the version. At the release, add a folder of files in the new format to `tests/stored/`.
"""

from collections.abc import Callable
from typing import Any

Manifest = dict[str, Any]


def _from_format_1(manifest: Manifest) -> Manifest:
    """The model's fields were at the top, and its classifier was called its rule."""
    model = {key: manifest[key] for key in ("method", "features", "labels", "preparation")}
    # It had one column of tags at most, and told spellings apart.
    conventions = {"kind": "conventions", **manifest["conventions"], "exact_text": True}
    conventions["tags"] = [conventions["tags"]] if conventions.get("tags") else []
    model |= {"kind": "model", "classifier": manifest["rule"], "conventions": conventions}
    return {"model": model}


UPGRADES: list[Callable[[Manifest], Manifest]] = [_from_format_1]
VERSION = len(UPGRADES) + 1


def upgraded(manifest: Manifest) -> Manifest:
    """A manifest of any version from 1 to `VERSION`, as one of the last."""
    for upgrade in UPGRADES[manifest["version"] - 1 :]:
        manifest = upgrade(manifest)
    return manifest
