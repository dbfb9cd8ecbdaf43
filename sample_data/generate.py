"""Write the synthetic sample data: `python sample_data/generate.py [FOLDER]`."""

import csv
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from mlimb_cli import Dataset, as_dataset, save
from mlimb_cli.data.schema import Attribute

NOTICE = " Synthetic data from sample_data/generate.py. It describes nothing real."


def titled(data: Dataset, relation: str) -> Dataset:
    return replace(data, schema=replace(data.schema, relation=relation, comments=(NOTICE,)))


def machines(rows: int = 900) -> Dataset:
    """Sensor readings, and faults that depend on them through noise, from common to rare."""
    rng = np.random.default_rng(1)
    load, wear, damp, speed = rng.standard_normal((4, rows))
    shift = rng.integers(3, size=rows)
    signals = {
        "temperature": 60 + 8 * load + 2 * wear,
        "vibration": 4 + wear + 0.3 * speed,
        "pressure": 210 + 15 * load - 6 * damp,
        "humidity": 45 + 9 * damp,
        "rpm": 1500 + 180 * speed,
        "current": 12 + 1.5 * load + 0.8 * speed,
        "noise": 70 + 3 * wear + 2 * speed,
    }
    readings = [s + 0.2 * s.std() * rng.standard_normal(rows) for s in signals.values()]
    x = np.column_stack([*np.round(readings, 2), shift])
    x[rng.random(rows) < 0.02, 3] = np.nan
    faults = {
        "overheating": (load + 0.4 * wear, 0.40),
        "worn_bearing": (wear + 0.3 * speed, 0.28),
        "leak": (damp - 0.5 * load, 0.16),
        "misalignment": (0.8 * speed**2 + 0.5 * wear, 0.09),
        "corrosion": (damp + wear + 0.7 * (shift == 2), 0.05),
        "short_circuit": (load + damp + speed, 0.03),
    }
    risks = [(cause + 0.6 * rng.standard_normal(rows), share) for cause, share in faults.values()]
    y = np.column_stack([risk > np.quantile(risk, 1 - share) for risk, share in risks])
    data = as_dataset(x, y, feature_names=[*signals, "shift"], label_names=list(faults))
    attributes = list(data.schema.attributes)
    attributes[len(signals)] = Attribute("shift", "nominal", ("early", "late", "night"))
    return titled(
        replace(data, schema=replace(data.schema, attributes=tuple(attributes))), "machines"
    )


def tickets(rows: int = 800, words: int = 200) -> Dataset:
    """Bags of words, in which each topic makes a few words more likely."""
    rng = np.random.default_rng(2)
    topics = {
        "billing": 0.42,
        "login": 0.30,
        "shipping": 0.18,
        "refund": 0.11,
        "bug": 0.07,
        "privacy": 0.04,
        "outage": 0.03,
        "legal": 0.02,
    }
    y = rng.random((rows, len(topics))) < list(topics.values())
    cues = 0.3 * (rng.random((len(topics), words)) < 0.06)
    x = rng.random((rows, words)) < 0.3 / np.sqrt(np.arange(1, words + 1)) + y @ cues
    names = [f"word{j:03}" for j in range(words)]
    return titled(
        as_dataset(csr_array(x), y, feature_names=names, label_names=list(topics)), "tickets"
    )


def posts(rows: int = 600) -> list[list[str]]:
    """A gardening forum's posts, put together from phrases. A topic is not always spoken of."""
    rng = np.random.default_rng(3)
    topics = {
        "watering": (0.40, "the soil dries out,how often should I water,soggy roots,it is wilting"),
        "pests": (0.28, "aphids on the buds,slugs come at night,holes in the leaves,tiny beetles"),
        "pruning": (0.17, "when to cut it back,a dead branch,too tall and leggy,blunt shears"),
        "compost": (0.10, "the heap smells,kitchen scraps,well-rotted manure,too much mulch"),
        "frost": (0.06, "a cold night is forecast,frozen shoots,fleece for winter,ice on the pots"),
        "seeds": (0.03, "nothing has germinated,when to sow,seedlings keel over,last year's seed"),
    }
    plants = [
        "rose",
        "tomato",
        "apple tree",
        "basil",
        "fern",
        "dahlia",
        "fig",
        "lavender",
        "bean",
        "hedge",
    ]
    openings = ["Help with my", "A question about my", "Worried about the", "New to this: my"]
    asides = [
        "any advice",
        "first year here",
        "it faces south",
        "photo below",
        "thanks all",
        "in a pot",
    ]
    table = [["post_id", "text", "topics"]]
    for number in range(1, rows + 1):
        own = [name for name, (share, _) in topics.items() if rng.random() < share]
        spoken = [name for name in topics if rng.random() < (0.9 if name in own else 0.03)]
        phrases = [rng.choice(topics[name][1].split(",")) for name in spoken]
        phrases = rng.permutation([*phrases, *rng.choice(asides, 2, replace=False)])
        text = f"{rng.choice(openings)} {rng.choice(plants)}: {', '.join(phrases)}."
        table.append([f"p{number:04}", text, "|".join(own)])
    return table


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    save(machines(), folder / "machines.arff", to="mulan")
    save(tickets(), folder / "tickets.arff", to="meka")
    with open(folder / "posts.csv", "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(posts())
