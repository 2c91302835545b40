"""Modal analysis of recordings."""

from lamella.workflows.modes.analysis import modes
from lamella.workflows.modes.result import ModalAnalysis

__all__ = ["ModalAnalysis", "modes"]
