"""Runs a sentence encoder from a folder. An ONNX graph is arithmetic, and holds no code."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from mlimb_cli.core import parallel, progress
from mlimb_cli.core.matrices import Array, spans
from mlimb_cli.errors import InputError

TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
_GRAPHS = "onnx/model.onnx", "model.onnx"
FILES = TOKENIZER, _POOLING, *_GRAPHS

_MOST_TOKENS = 256  # Sentence encoders are trained on no more.
_MOST_LETTERS = 20 * _MOST_TOKENS
_BATCH_TOKENS = 512
_REMEDY = "Use an ONNX build of a sentence encoder, such as Xenova/all-MiniLM-L6-v2."


class OnnxEncoder:
    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        graph = next((name for name in _GRAPHS if (folder / name).is_file()), None)
        if graph is None or not (folder / TOKENIZER).is_file():
            raise InputError(f"lacks {TOKENIZER} or {_GRAPHS[0]}", _REMEDY, self._folder)
        try:
            self._load(folder, graph)
        except Exception as error:  # The libraries' errors have no common base.
            raise self._unusable(error) from None

    def _load(self, folder: Path, graph: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        pooling = (
            json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).exists() else {}
        )
        self._by_first_token = bool(pooling.get("pooling_mode_cls_token"))
        content, words = (folder / graph).read_bytes(), (folder / TOKENIZER).read_bytes()
        state = hashlib.sha256(content)
        state.update(words + bytes([self._by_first_token]))
        self.checksum = state.hexdigest()

        tokenizer = Tokenizer.from_str(words.decode())
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # We run the threads.
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])

    def _unusable(self, error: Exception) -> InputError:
        reason = str(error).partition("\n")[0][:200]
        return InputError(f"is no encoder that can be run ({reason})", _REMEDY, self._folder)

    @cached_property
    def width(self) -> int:
        return self._vectors(self._ids("a")[None]).shape[1]

    def _ids(self, text: str) -> Array:
        text = text[:_MOST_LETTERS].encode(errors="replace").decode()
        return np.array(self._tokenizer.encode(text).ids or [0], np.int32)

    def _vectors(self, ids: Array) -> Array:
        ids = ids.astype(np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        names = [output.name for output in self._session.get_outputs()]
        wanted = "sentence_embedding" if "sentence_embedding" in names else names[0]
        try:
            inputs = {own.name: given[own.name] for own in self._session.get_inputs()}
            (found,) = self._session.run([wanted], inputs)
        except Exception as error:
            raise self._unusable(error) from None
        if found.ndim == 3:
            found = found[:, 0] if self._by_first_token else found.mean(axis=1)
        return found / np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1e-12)

    def __call__(self, texts: Sequence[str]) -> Array:
        """A batch has texts of one length, so no time goes on padding and none sways another."""
        places: dict[str, int] = {}
        place = [places.setdefault(text, len(places)) for text in texts]
        ids = list(map(self._ids, places))
        lengths = np.array(list(map(len, ids)), int)
        batches = []
        for length in np.unique(lengths).tolist():
            alike = np.flatnonzero(lengths == length)
            batches += [alike[span] for span in spans(len(alike), length, _BATCH_TOKENS)]

        vectors = np.empty((len(ids), self.width), np.float32)
        found = parallel.imap(lambda rows: self._vectors(np.array([ids[i] for i in rows])), batches)
        for rows, own in zip(
            batches, progress.track(found, "Embedding", len(batches)), strict=True
        ):
            vectors[rows] = own
        return vectors[place]
