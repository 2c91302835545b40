"""A site as plain files: a site.toml, and tables that can be edited in a spreadsheet."""

from shared.site_files.mistakes import Mistake, refusal
from shared.site_files.reading import Draft, read_draft, read_site
from shared.site_files.tabulating import sensors_table
from shared.site_files.writing import site_texts, write_new, write_site

__all__ = [
    "Draft",
    "Mistake",
    "read_draft",
    "read_site",
    "refusal",
    "sensors_table",
    "site_texts",
    "write_new",
    "write_site",
]
