"""The report's plots. Each takes a diagnosis and a Matplotlib axis, and returns the axis."""

from labelwise.report.plots import calibration, coverage, loss_by_label, precision_recall

__all__ = ["calibration", "coverage", "loss_by_label", "precision_recall"]
