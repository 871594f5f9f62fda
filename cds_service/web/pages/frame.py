"""What every page has round it: templates, static files, security headers and the error pages."""

from pathlib import Path
from typing import Any

from flask import Blueprint, Response, render_template, request, send_file, send_from_directory, url_for
from werkzeug.exceptions import HTTPException

from cds_service.presentation import drawing, wording
from cds_service.store.launches import LaunchEndedError
from cds_service.web.pages import icons, typed_values
from cds_service.web.site import Site
from cds_service.web.smart.handle import HANDLE, Handle
from mappers.dates import Span

_STATIC = Path(__file__).with_name("static")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'"
)


def page(template: str, status: int = 200, **context: Any) -> Response:
    return Response(render_template(f"pages/{template}.html", **context), status)


def wants_page() -> bool:
    """Browsers name HTML outright, where API clients accept anything."""
    return "text/html" in request.accept_mimetypes.values()


def error_page(error: HTTPException) -> Response:
    titles = {403: "Not available", 404: "Page not found", 502: "The EHR could not be read"}
    status = error.code or 500
    title, handle = titles.get(status, "This could not be done"), request.args.get(HANDLE)
    overview = handle and url_for("pages.overview", s=handle)
    return page("notice", status, title=title, message=error.description, overview=overview, fault=status >= 500)


def blueprint(site: Site) -> Blueprint:
    frame = Blueprint("frame", __name__, template_folder="templates")
    shared = {"wording": wording, "icons": icons, "draw": drawing.draw, "day": Span.day, "limits": typed_values}
    frame.record_once(lambda state: state.app.jinja_env.globals.update(shared, sandbox=site.mode == "sandbox"))
    frame.add_app_template_filter(wording.sentence)

    @frame.get("/assets/<name>")
    def asset(name: str) -> Response:
        return send_file(drawing.STYLESHEET) if name == drawing.STYLESHEET.name else send_from_directory(_STATIC, name)

    @frame.app_errorhandler(LaunchEndedError)
    def expired(error: LaunchEndedError) -> Response:
        message = "Open oncocds again from the patient’s chart. Facts that were already stored are kept."
        way_back = Handle.parse(request.args.get(HANDLE, "")).sign_in_again(site)
        return page("notice", 403, title="This session has expired", message=message, way_back=way_back)

    @frame.after_app_request
    def protect(response: Response) -> Response:
        headers = response.headers
        if response.mimetype == "text/html":
            headers.setdefault("Content-Security-Policy", f"{_POLICY}; frame-ancestors {_frame_ancestors(site)}")
            headers.setdefault("Cache-Control", "no-store")
            headers.setdefault("Referrer-Policy", "no-referrer")
        return response

    return frame


def _frame_ancestors(site: Site) -> str:
    """A launch may be framed by its own EHR alone, and a page that belongs to no launch by any of the site's."""
    own = Handle.parse(request.args.get(HANDLE, "")).tenant(site)
    ehrs = [own.ehr] if own else site.config.ehr
    return " ".join(dict.fromkeys(at for ehr in ehrs if ehr.smart for at in ehr.smart.frame_ancestors)) or "'none'"
