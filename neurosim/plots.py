"""Plots. Each function takes matplotlib axes as `ax`, or makes its own, and returns them."""

from neurosim.visualization.plots.energy import energy_over_time
from neurosim.visualization.plots.learning_geometry import convergence_proof, weight_space
from neurosim.visualization.plots.pixel_weights import weight_images
from neurosim.visualization.plots.predictions import confusion, decision_regions, fit
from neurosim.visualization.plots.response import response_curve
from neurosim.visualization.plots.timing import timing_diagram
from neurosim.visualization.plots.training_history import learning_curve, weights_over_time

__all__ = [
    "confusion",
    "convergence_proof",
    "decision_regions",
    "energy_over_time",
    "fit",
    "learning_curve",
    "response_curve",
    "timing_diagram",
    "weight_images",
    "weight_space",
    "weights_over_time",
]
