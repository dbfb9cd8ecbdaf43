"""The sentence encoder that `--embed` names: finding it, and knowing it again.

Only a name that the user typed is ever downloaded, never one from a model file.
"""

import os
import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, fields, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mlimb_cli.core import progress
from mlimb_cli.core.matrices import Array
from mlimb_cli.core.storable import Storable, require
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.texts import Embedding
from mlimb_cli.errors import InputError, MlimbError, missing_extra, shown
from mlimb_cli.features.onnx_encoder import FILES, TOKENIZER, OnnxEncoder

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def require_the_extra() -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        raise missing_extra("--embed", "embed")


def _downloaded(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with nullcontext() if progress.listener else disable_progress_bars():
            return Path(snapshot_download(name, revision=revision, allow_patterns=list(FILES)))
    except Exception as error:  # Its errors are those of whichever HTTP library it has.
        raise MlimbError(
            f"{shown(name)} could not be fetched from Hugging Face ({type(error).__name__})",
            "Check the name and the network, or give --embed a folder that holds the encoder.",
        ) from None


def _cached(name: str, revision: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    if not _HUB_NAME.fullmatch(name):
        return None
    found = try_to_load_from_cache(name, TOKENIZER, revision=revision)
    return Path(found).parent if isinstance(found, str) else None


@dataclass(frozen=True, eq=False)
class Encoder(Storable):
    """Called with columns of texts, it gives each row a vector of length 1."""

    name: str  # On Hugging Face, or a folder.
    revision: str  # Its commit there; empty for a folder.
    checksum: str
    width: int

    @classmethod
    def named(cls, name: str, revision: str | None = None) -> "Encoder":
        """From a folder, or else from Hugging Face."""
        require_the_extra()
        if os.path.isdir(name):
            name = os.path.abspath(name)
            opened, revision = OnnxEncoder(Path(name)), ""
        elif _HUB_NAME.fullmatch(name) and not os.path.isdir(os.path.dirname(name)):
            folder = _downloaded(name, revision)
            opened, revision = OnnxEncoder(folder), folder.name
        else:
            raise InputError(
                f"--embed {shown(name)} is no folder",
                "Give a folder, or a name on Hugging Face such as Xenova/all-MiniLM-L6-v2.",
            )
        encoder = cls(name, revision, opened.checksum, opened.width)
        vars(encoder)["_opened"] = opened
        return encoder

    def found_at(self, name: str) -> "Encoder":
        """The same encoder, where the user says that it is."""
        other = self.named(name, self.revision if name == self.name and self.revision else None)
        self._refuse_another(other.checksum, name)
        return other

    def _refuse_another(self, checksum: str, place: str) -> None:
        if checksum != self.checksum:
            needed = "its files as they were then" if place == self.name else str(self)
            raise InputError(
                f"{shown(place, 200)} is not the encoder that the model was trained with",
                f"It needs {needed}. Give --embed a copy of that one, or train again.",
            )

    @cached_property
    def _opened(self) -> OnnxEncoder:
        require_the_extra()
        folder = _cached(self.name, self.revision) if self.revision else Path(self.name)
        if folder is None or not folder.is_dir():
            raise InputError(
                f"the model needs the encoder {self}, which is not on this machine",
                "Give --embed that name to download it, or a folder that holds it.",
            )
        opened = OnnxEncoder(folder)
        self._refuse_another(opened.checksum, str(folder))
        return opened

    def open(self) -> None:
        """Fail now, and not in the midst of the rows, if it is not to be had."""
        self._opened  # noqa: B018

    def __call__(self, columns: Sequence[Array]) -> Array:
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return self._opened(["\n".join(filter(None, row)) for row in rows])

    def check(self, inputs: int) -> int:
        require(self.width > 0, re.fullmatch("[0-9a-f]*", self.revision))
        return self.width

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __str__(self) -> str:
        revision = f"revision {self.revision[:12]}, " if self.revision else ""
        return f"{shown(self.name, 200)} ({revision}checksum {self.checksum[:12]})"


def with_embedding(data: Dataset, name: str) -> Dataset:
    """With every row's texts embedded by the encoder of that name."""
    if not data.schema.text_names:
        raise InputError("has no text to embed", "Name a column with --text.", data.name)
    encoder = Encoder.named(name)
    texts = [data.source.text(column) for column in data.schema.text_columns]
    return replace(data, embedding=Embedding(encoder, encoder(texts)))
