"""The names of the metrics, apart from their code so that help needs no NumPy."""

# Each metric's key, its title, and whether lower is better.
METRICS = {
    "psi": ("psi, largest |FNR - FPR|", True),
    "psi_noise": ("psi expected by chance", True),
    "mean_risk": ("mean risk, max(FNR, FPR)", True),
    "hamming": ("Hamming loss", True),
    "subset01": ("subset 0/1 loss", True),
    "f1": ("F1, by row", False),
    "worst_risk": ("worst risk", True),
    "accuracy": ("accuracy (Jaccard)", False),
    "precision": ("precision", False),
    "recall": ("recall", False),
    "micro_f1": ("micro F1", False),
    "macro_f1": ("macro F1", False),
    "macro_auc": ("macro AUC", False),
    "average_precision": ("average precision, by label", False),
    "ranking_precision": ("papers' average precision", False),
    "ranking_loss": ("ranking loss", True),
    "coverage": ("coverage", True),
    "one_error": ("one-error", True),
    "precision_at_1": ("precision at 1", False),
    "precision_at_3": ("precision at 3", False),
    "precision_at_5": ("precision at 5", False),
    "micro_auc": ("micro AUC", False),
    "balanced_accuracy": ("balanced accuracy", False),
    "gmean": ("G-mean", False),
    "mcc": ("MCC", False),
}
RANKING_KEYS = [key for key in METRICS if key != "psi_noise"]  # What methods can be ranked by.

# The macro F1 of a label that no row has and none is given: left out, scikit-learn's, Mulan's.
EMPTY_LABELS = ("skip", "zero", "one")

# The figures of one label that `--require LABEL:KEY` can name.
LABEL_KEYS = ("fnr", "fpr", "f1", "precision", "recall", "auc")
