"""The web application: pages, API and static files, behind the guard."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware

from fusion_center.store import Store, StoreError
from fusion_center.web import alerts_api, api, events_api, exports, metrics, pages
from fusion_center.web.guard import Guard
from fusion_center.web.panel import PagePanel
from fusion_center.web.rendering import PLOTLY, STATIC, render
from fusion_center.web.settings import WebSettings
from shared.errors import InputError


def create_app(store: Store, settings: WebSettings, panel: PagePanel | None = None) -> Guard:
    # FastAPI's own pages of documentation load their scripts from the internet.
    app = FastAPI(title="Lamella", version=api.VERSION, docs_url=None, redoc_url=None)
    app.state.store, app.state.panel = store, panel
    for router in (
        pages.router,
        api.router,
        alerts_api.router,
        events_api.router,
        exports.router,
        metrics.router,
    ):
        app.include_router(router)
    if panel:
        app.include_router(panel.router)

    @app.get("/plotly.js", include_in_schema=False)
    def plotly() -> Response:
        return FileResponse(PLOTLY, headers={"Cache-Control": "private, max-age=31536000"})

    app.mount("/static", StaticFiles(directory=STATIC))
    app.add_middleware(GZipMiddleware, minimum_size=4096, compresslevel=1)
    for kind in (HTTPException, RequestValidationError, InputError, StoreError):
        app.add_exception_handler(kind, _explain)
    return Guard(app, settings)


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, text = error.status_code, error.detail
    elif isinstance(error, RequestValidationError):
        status, text = 422, "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()[:5])
    else:
        status, text = 503 if isinstance(error, StoreError) else 422, str(error)
    text = text.encode(errors="replace").decode()
    if "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(render("error", status=status, text=text), status)
    return JSONResponse({"detail": text}, status)
