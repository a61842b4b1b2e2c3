"""Adds the pages to the application."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from ocuscreen.access.sessions import Sessions
from ocuscreen.access.users import Users
from ocuscreen.reports.pdf import LATIN_FONTS
from ocuscreen.web import camera, case, monitoring, pictures, sign_in, worklist
from ocuscreen.web.pages import TEMPLATES

ROUTERS = [page.router for page in (sign_in, worklist, case, pictures, camera, monitoring)]


def add_pages(app: FastAPI, users: Users) -> None:
    app.state.sessions = Sessions(users)
    for router in ROUTERS:
        app.include_router(router)
    for name in TEMPLATES.list_templates():  # or the first user would wait for it
        TEMPLATES.get_template(name)
    app.mount("/fonts", StaticFiles(packages=[LATIN_FONTS]), "fonts")
    app.mount("/static", StaticFiles(packages=[("ocuscreen.web", "static")]), "static")
