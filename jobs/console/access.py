"""Who may use the server: on loopback whoever addresses it as such, and elsewhere whoever has the token."""

import hmac
import ipaddress
import re
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from flask import Flask, Response, abort, redirect, request
from werkzeug import Response as AnyResponse

_OWN_REQUEST = "X-Wakeline"
"""A browser lets another site send a header only if the server agrees, which this one never does."""
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "strict-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def guard(app: Flask, token: str | None) -> None:
    @app.before_request
    def check() -> AnyResponse | None:
        if token is None:
            # Another site can point a name of its own at loopback, but the browser then sends that name.
            if not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
                abort(403, "Address the console as 127.0.0.1 or localhost. Any other name needs WAKELINE_TOKEN.")
        else:
            if not any(hmac.compare_digest(offered.encode(), token.encode()) for offered in _offered_tokens()):
                abort(401, "Open the console once with /?token=... at the end of its address.")
            if "token" in request.args:
                return _remembering(token, redirect("."))
        if request.path != "/" and _OWN_REQUEST not in request.headers:
            abort(403, "Only the console's own page may ask this.")
        return None

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        # A proxy need not say that it speaks TLS. The page's own requests do, by their origin.
        if token and response.status_code == 200 and _came_by_tls():
            _remembering(token, response)
        return response


def _cookie_name() -> str:
    return f"wakeline-{urlsplit(f'//{request.host}').port}"


def _offered_tokens() -> list[str]:
    """People paste a token into the address as it is, where `+`, `&` and `%` would mean something else."""
    if "token" not in request.args:
        return [request.cookies.get(_cookie_name(), "")]
    pasted = request.query_string.decode(errors="replace").partition("token=")[2]
    return [request.args["token"], pasted, unquote(pasted)]


def _came_by_tls() -> bool:
    said = (request.headers.get(name, "").lower() for name in ("X-Forwarded-Proto", "Forwarded", "Origin"))
    return any(re.search(r'^https\b|\bproto="?https', each) for each in said)


def _remembering(token: str, response: AnyResponse) -> AnyResponse:
    response.set_cookie(_cookie_name(), token, httponly=True, samesite="Lax", secure=_came_by_tls())
    return response
