"""The model file can grow, and says so when a file is from a later release."""

import json
import zipfile
from dataclasses import dataclass, replace

import numpy as np
import pytest
from support import FORMAT_1, generated, same, saved, trained, write

from mlimb_cli import MlimbError, load_model
from mlimb_cli.classifiers.fitted import Thresholded
from mlimb_cli.core.storable import Storable, Vector
from mlimb_cli.training import model_file, upgrades
from mlimb_cli.training.kinds import KINDS
from mlimb_cli.training.model_file import read_model


@dataclass(frozen=True, eq=False)
class Grown(Thresholded):
    """What a later release might make of a stored class."""

    margin: float = 0.0
    rule: str = "fixed"
    names: tuple[str, ...] = ()
    curve: Vector | None = None


def grown_model(**fields):
    model = trained(generated(), "br")
    old = model.classifier
    return replace(model, classifier=Grown(old.scorer, old.thresholds, **fields))


def test_format_1_opens_after_a_class_gains_fields(monkeypatch):
    x = np.ones((2, len(load_model(FORMAT_1 / "br.mlimb").feature_names)))
    before = read_model(str(FORMAT_1 / "br.mlimb")).predict(x)[1]
    monkeypatch.setitem(KINDS, "thresholded", Grown)
    for path in FORMAT_1.glob("*.mlimb"):
        read_model(str(path))
    model = read_model(str(FORMAT_1 / "br.mlimb"))
    assert (model.classifier.margin, model.classifier.rule) == (0.0, "fixed")
    same(model.predict(x)[1], before)


def test_new_fields_survive_the_file(monkeypatch):
    monkeypatch.setitem(KINDS, "thresholded", Grown)
    model = grown_model(margin=0.25, rule="0.npy", names=("é", ""), curve=np.arange(3.0))
    again = read_model(write("m", saved(model))).classifier
    assert (again.margin, again.rule, again.names) == (0.25, "0.npy", ("é", ""))
    assert again.curve.tolist() == [0, 1, 2]


def test_an_older_release_refuses_only_a_file_that_uses_what_is_new(monkeypatch):
    with monkeypatch.context() as later:
        later.setitem(KINDS, "thresholded", Grown)
        write("plain", saved(grown_model()))
        write("field", saved(grown_model(rule="f1")))
    with monkeypatch.context() as later:
        later.setitem(KINDS, "grown", Grown)
        write("kind", saved(grown_model()))
    assert type(read_model("plain").classifier) is Thresholded
    with pytest.raises(MlimbError, match=r"uses 'thresholded.rule'.*Upgrade"):
        read_model("field")
    with pytest.raises(MlimbError, match=r"uses 'grown'.*Upgrade"):
        read_model("kind")


def test_a_later_format_names_its_release():
    manifest = {"format": "mlimb model", "version": 99, "written_by": "mlimb 9.1"}
    with zipfile.ZipFile("m", "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
    with pytest.raises(MlimbError, match=r"mlimb 9\.1.*format 99.*Upgrade"):
        read_model("m")


def test_upgrades_run_in_a_chain(monkeypatch):
    def shouted(manifest):
        return {"model": manifest["model"] | {"method": manifest["model"]["method"].upper()}}

    write("m", saved(trained(generated(), "lp")))
    monkeypatch.setattr(upgrades, "UPGRADES", [*upgrades.UPGRADES, shouted])
    monkeypatch.setattr(model_file, "VERSION", upgrades.VERSION + 1)
    assert read_model("m").method == "LP"
    assert read_model(str(FORMAT_1 / "br.mlimb")).method.startswith("BR")


def test_every_storable_class_has_a_kind():
    def descendants(cls):
        return [d for child in cls.__subclasses__() for d in (child, *descendants(child))]

    ours = [cls for cls in descendants(Storable) if cls.__module__.startswith("mlimb_cli")]
    ours = [cls for cls in ours if not cls.__module__.endswith(".outside")]  # They hold code.
    assert {cls for cls in ours if hasattr(cls, "__dataclass_fields__")} == set(KINDS.values())
