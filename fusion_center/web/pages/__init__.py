"""The pages. Each is rendered whole; `static/live.js` fetches it again and patches in what has changed."""

from fastapi import APIRouter, Depends, Request

from fusion_center.store import hub_health
from fusion_center.web.pages import events, gateways, overview, structure, years
from fusion_center.web.parameters import TheStore


def _check_hub(request: Request, store: TheStore) -> None:
    request.state.health = hub_health(store)


router = APIRouter(include_in_schema=False, dependencies=[Depends(_check_hub)])
for _module in (overview, structure, gateways, events, years):
    router.include_router(_module.router)
