"""Check a site: its files, its frame, what its sensors can see, and where they would see more."""

from lamella.workflows.check.checking import check_site
from lamella.workflows.check.report import Checked, SensorLayout

__all__ = ["Checked", "SensorLayout", "check_site"]
