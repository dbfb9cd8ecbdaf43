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
    "average_precision": ("average precision", False),
}

# The figures of one label that `--require LABEL:KEY` can name.
LABEL_KEYS = ("fnr", "fpr", "f1", "precision", "recall", "auc")
