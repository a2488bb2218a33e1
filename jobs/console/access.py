"""Who may use the server: on loopback whoever addresses it as such, and elsewhere whoever has the token."""

import hmac
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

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
        address = urlsplit(f"//{request.host}")
        if token is None:
            # Another site can point a name of its own at loopback, but the browser then sends that name.
            if not is_loopback(address.hostname or ""):
                abort(403, "Address the console as 127.0.0.1 or localhost. Any other name needs WAKELINE_TOKEN.")
        else:
            cookie = f"wakeline-{address.port}"
            offered = request.args.get("token", request.cookies.get(cookie, ""))
            if not hmac.compare_digest(offered.encode(), token.encode()):
                abort(401, "Open the console once with /?token=... at the end of its address.")
            if "token" in request.args:
                response = redirect(".")
                response.set_cookie(cookie, token, httponly=True, samesite="Lax")
                return response
        if request.path != "/" and _OWN_REQUEST not in request.headers:
            abort(403, "Only the console's own page may ask this.")
        return None

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
