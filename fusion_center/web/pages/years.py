"""A structure's years side by side."""

from fastapi import APIRouter, Request, Response

from fusion_center.web import lookup, parameters
from fusion_center.web.pages.common import rendered
from fusion_center.web.parameters import Slug, TheStore
from fusion_center.web.years import YearsView, years_of

router = APIRouter()

FRESH_S, KEPT = 600.0, 16
_views: dict[object, YearsView] = {}


@router.get("/structures/{structure}/years")
def years(request: Request, store: TheStore, structure: Slug) -> Response:
    with store.read() as db:
        state = parameters.structure_named(db, structure)
        # An open page asks again every two seconds, and this reads years of windows.
        bundle, newest_s = lookup.bundle_of(state), lookup.recent(db, state).until_s
        key = state.bundle_path, bundle and bundle.manifest.revision, newest_s // FRESH_S
        if (view := _views.get(key)) is None:
            if len(_views) >= KEPT:
                _views.clear()
            view = _views[key] = years_of(db, state)
        return rendered(request, db, "years", state=state, years=view)
