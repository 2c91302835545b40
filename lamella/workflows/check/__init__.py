"""Check a site: its files, its frame, what its sensors can see, and where they would see more."""

from lamella.workflows.check.checking import check_site
from lamella.workflows.check.report import SensorLayout, SiteCheck

__all__ = ["SensorLayout", "SiteCheck", "check_site"]
