"""Mulan's public data sets: what there is, and fetching it. None of the data ships with mlimb."""

import csv
import filecmp
import os
import shutil
from collections.abc import Sequence
from importlib.resources import files
from typing import NamedTuple

from mlimb_cli.core import progress
from mlimb_cli.errors import MlimbError, OutputError, UsageError, shown
from mlimb_cli.formats.streams import Outputs, make_folder

MIRROR, CACHE = "MLIMB_MIRROR", "MLIMB_CACHE"  # Environment variables.
_ADDRESS = (
    "https://raw.githubusercontent.com/tsoumakas/mulan/"
    "43f6389095ad71984264db4387a8074b22bc7d4a/data/multi-label"
)
_RETRIES = 1
_PATIENCE = 30  # Seconds without a byte.

_CITATIONS = {
    "bibtex": "Katakis, Tsoumakas and Vlahavas (2008). Multilabel text classification for "
    "automated tag suggestion. ECML/PKDD Discovery Challenge",
    "birds": "Briggs et al. (2013). The 9th annual MLSP competition: new methods for acoustic "
    "classification of multiple simultaneous bird species in a noisy environment. IEEE MLSP",
    "cal500": "Turnbull, Barrington, Torres and Lanckriet (2008). Semantic annotation and "
    "retrieval of music and sound effects. IEEE Transactions on Audio, Speech and Language "
    "Processing 16(2)",
    "corel5k": "Duygulu, Barnard, de Freitas and Forsyth (2002). Object recognition as machine "
    "translation: learning a lexicon for a fixed image vocabulary. ECCV",
    "delicious": "Tsoumakas, Katakis and Vlahavas (2008). Effective and efficient multilabel "
    "classification in domains with large number of labels. ECML/PKDD workshop MMD",
    "emotions": "Trohidis, Tsoumakas, Kalliris and Vlahavas (2008). Multilabel classification of "
    "music into emotions. ISMIR",
    "enron": "The UC Berkeley Enron Email Analysis Project, as distributed with MEKA",
    "flags": "Goncalves, Plastino and Freitas (2013). A genetic algorithm for optimizing the label "
    "ordering in multi-label classifier chains. IEEE ICTAI",
    "foodtruck": "Rivolli, Parker and de Carvalho (2017). Food truck recommendation using "
    "multi-label classification. Portuguese Conference on Artificial Intelligence",
    "genbase": "Diplaris, Tsoumakas, Mitkas and Vlahavas (2005). Protein classification with "
    "multiple algorithms. Panhellenic Conference on Informatics",
    "medical": "Pestian et al. (2007). A shared task involving multi-label classification of "
    "clinical free text. BioNLP",
    "scene": "Boutell, Luo, Shen and Brown (2004). Learning multi-label scene classification. "
    "Pattern Recognition 37(9)",
    "tmc2007": "Srivastava and Zane-Ulman (2005). Discovering recurring anomalies in text reports "
    "regarding complex space systems. IEEE Aerospace Conference",
    "yeast": "Elisseeff and Weston (2001). A kernel method for multi-labelled classification. "
    "Advances in Neural Information Processing Systems 14",
}


class PublicFile(NamedTuple):
    name: str
    size: int
    sha256: str


class PublicSet(NamedTuple):
    name: str
    files: list[PublicFile]
    citation: str


def catalogue() -> dict[str, PublicSet]:
    sets: dict[str, PublicSet] = {}
    for row in csv.DictReader(files(__package__).joinpath("catalogue.csv").read_text().split()):
        own = sets.setdefault(row["name"], PublicSet(row["name"], [], _CITATIONS[row["name"]]))
        own.files.append(PublicFile(row["file"], int(row["bytes"]), row["sha256"]))
    return sets


def chosen(names: Sequence[str]) -> list[PublicSet]:
    sets = catalogue()
    for name in names:
        if name.lower() not in sets:
            raise UsageError(
                f"there is no set named {shown(name)}", f"There are {', '.join(sets)}."
            )
    return [sets[name] for name in dict.fromkeys(map(str.lower, names))]


def _cached(public: PublicSet, file: PublicFile) -> str:
    """Its path in the cache, which holds only files with the right checksum."""
    import pooch
    import requests

    address, key = os.environ.get(MIRROR) or _ADDRESS, f"{public.name}/{file.name}"
    cache = os.environ.get(CACHE) or pooch.os_cache("mlimb")
    store = pooch.create(cache, address, registry={key: file.sha256}, retry_if_failed=_RETRIES)
    pooch.get_logger().setLevel("ERROR")
    url = store.get_url(key)
    try:
        return store.fetch(key, downloader=pooch.HTTPDownloader(timeout=_PATIENCE))
    except requests.HTTPError as error:
        problem = f"the server answered {error.response.status_code}"
    except requests.exceptions.ChunkedEncodingError:
        problem = "the download was cut off"
    except requests.RequestException:
        problem = "it cannot be reached"
    except ValueError:
        problem = "what came has the wrong checksum, and was thrown away"
    except OSError as error:
        raise OutputError(f"cannot be written: {error}", f"Set {CACHE}.", str(cache)) from None
    raise MlimbError(problem, f"Try again, or set {MIRROR} to the address of a copy.", url)


def fetch(sets: Sequence[PublicSet], folder: str) -> list[list[str]]:
    """Put the sets' files in `folder`, all or none, and give each set's paths."""
    wanted, sources = [(public, file) for public in sets for file in public.files], {}
    with progress.stage("Downloading", sum(file.size for _, file in wanted)) as advance:
        for public, file in wanted:
            sources[os.path.join(folder, file.name)] = _cached(public, file)
            advance(file.size)
    make_folder(folder)
    with Outputs() as outputs:
        for path, source in sources.items():
            if not os.path.lexists(path):
                with open(source, "rb") as cached, outputs.open(path) as copy:
                    shutil.copyfileobj(cached, copy)
            elif not (os.path.isfile(path) and filecmp.cmp(source, path, shallow=False)):
                raise OutputError("exists, and differs", "Move it, or name another folder.", path)
    return [[os.path.join(folder, file.name) for file in public.files] for public in sets]
