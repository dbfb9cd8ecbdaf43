"""The measures in words."""

import math

from mlimb_cli.measures.summary import CVIR_LIMIT, MEAN_IR_LIMIT, Measures

FEW_POSITIVES = 10  # With fewer, a label's false negative rate is mostly chance.
_HIGH_SCUMBLE = 0.1  # Above it, Charte et al. (2019) find that resampling rarely helps.


def verdict(m: Measures) -> str:
    if math.isnan(m.cvir):
        return "No verdict: fewer than two labels have positives."

    def side(name: str, value: float, limit: float) -> str:
        return f"{name} {value:.2f} is {'above' if value > limit else 'not above'} {limit}"

    reasons = side("MeanIR", m.mean_ir, MEAN_IR_LIMIT), side("CVIR", m.cvir, CVIR_LIMIT)
    return f"{'Imbalanced' if m.imbalanced else 'Not imbalanced'}: {' and '.join(reasons)}."


def advice(m: Measures) -> str:
    """The one thing most worth knowing before choosing a treatment."""
    few = sum(label.count < FEW_POSITIVES for label in m.per_label)
    if math.isnan(m.mean_ir):
        return "No row has a label, so there is nothing to resample or learn."
    if m.labelsets == m.rows > 1:
        return "Every labelset is unique, so LP-ROS and LP-RUS can do nothing; try ML-ROS."
    if not m.imbalanced:
        return "Labels are about equally common, so resampling has little to do; try DMBRC."
    if m.scumble > _HIGH_SCUMBLE:
        return "SCUMBLE is high: copying rare labels copies common ones too, so try DMBRC."
    if 4 * few > m.labels:
        return f"Many labels have under {FEW_POSITIVES} positives; try `--model br --threshold f1`."
    return "SCUMBLE is low, so ML-ROS or MLSMOTE may help; `mlimb compare` will tell."
