"""The name under which a model file holds each kind of storable value.

A name, once released, is never changed or reused. A new kind needs only a line here.
"""

from mlimb_cli.classifiers import chain, clr, dmbrc, fitted, homer, knn, powerset
from mlimb_cli.classifiers.adjustable import Adjustable
from mlimb_cli.classifiers.averaged import Averaged
from mlimb_cli.classifiers.chain_ensembles import Chains
from mlimb_cli.classifiers.many_labels import ManyLabels
from mlimb_cli.core.storable import Storable
from mlimb_cli.data.conventions import Conventions
from mlimb_cli.decisions.curves import Curves
from mlimb_cli.decisions.rules import Aims, Cuts
from mlimb_cli.features.encoder import Encoder
from mlimb_cli.features.preparation import Preparation
from mlimb_cli.features.tails import Warp
from mlimb_cli.features.texts import Texts
from mlimb_cli.features.vocabulary import Lexicon, Vocabulary
from mlimb_cli.learners import scorers
from mlimb_cli.learners.pooling import Pooled
from mlimb_cli.learners.shortlist import Shortlist
from mlimb_cli.learners.shortlisted import Shortlisted
from mlimb_cli.learners.weighing import Weighing
from mlimb_cli.training.familiarity import TrainingRows
from mlimb_cli.training.model import Model

KINDS: dict[str, type[Storable]] = {
    "model": Model,
    "conventions": Conventions,
    "preparation": Preparation,
    "warp": Warp,
    "texts": Texts,
    "vocabulary": Vocabulary,
    "lexicon": Lexicon,
    "encoder": Encoder,
    "training rows": TrainingRows,
    # Scorers.
    "linear": scorers.Linear,
    "kernel": scorers.Kernel,
    "trees": scorers.Trees,
    "sigmoid": scorers.Sigmoid,
    "blend": scorers.WeightedSum,
    "pooled": Pooled,
    "weighing": Weighing,
    "shortlist": Shortlist,
    "shortlisted": Shortlisted,
    "mixture": scorers.Mixture,
    "chains": Chains,
    "on columns": scorers.OnColumns,
    "joined": scorers.Joined,
    "clusters": dmbrc.Clusters,
    "neighbours": knn.ByNeighbours,
    "lookup": knn.Lookup,
    # Decisions.
    "curves": Curves,
    "aims": Aims,
    "cuts": Cuts,
    # Classifiers.
    "adjustable": Adjustable,
    "thresholded": fitted.Thresholded,
    "minimax": dmbrc.Minimax,
    "many labels": ManyLabels,
    "averaged": Averaged,
    "chain": chain.Chain,
    "ranking": clr.Ranking,
    "hierarchy": homer.Hierarchy,
    "powerset": powerset.Powerset,
}
