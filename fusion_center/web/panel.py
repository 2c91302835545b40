"""How a program that serves the pages itself, as the demo does, adds to them. A hub adds nothing."""

from typing import Protocol

from fastapi import APIRouter
from markupsafe import Markup


class PagePanel(Protocol):
    router: APIRouter

    def html(self, page: str) -> Markup:
        """What to show on a page, which is named as its template is."""
