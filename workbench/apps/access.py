"""Who may talk to the server: a browser on loopback that has been shown the launch's token."""

import hmac
import secrets
from typing import Any
from urllib.parse import urlsplit

from tornado.web import RequestHandler

_OWN_NAMES = ("127.0.0.1", "localhost", "[::1]")


class _Refusal(RequestHandler):
    def initialize(self, reason: str) -> None:
        self._reason_text = reason

    def prepare(self) -> None:
        self.set_status(403)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(self._reason_text)


class _Admission(RequestHandler):
    """Moves the token from the address bar into a cookie, which the page's websocket sends as well."""

    def initialize(self, cookie: str, token: str) -> None:
        self._cookie, self._token = cookie, token

    def get(self) -> None:
        self.set_cookie(self._cookie, self._token, httponly=True, samesite="Lax")
        self.redirect("/")


def guard(application: Any) -> str:
    """Put every route of a Tornado application behind a new token, and return it."""
    # Cookies are shared between a host's ports, so each launch names its own.
    token, cookie, find_handler = secrets.token_hex(24), f"workbench-{secrets.token_hex(4)}", application.find_handler

    def matches(given: bytes) -> bool:
        return hmac.compare_digest(given, token.encode())

    def checked(request: Any, **options: Any) -> Any:
        # A page on another site can reach loopback by pointing its own name at it; its Host header gives it away.
        # A page on another port of this machine would be sent the cookie; its Origin header gives it away.
        if (
            request.host_name not in _OWN_NAMES
            or urlsplit(request.headers.get("Origin", f"//{request.host}")).netloc != request.host
        ):
            return application.get_handler_delegate(
                request, _Refusal, {"reason": "This server answers only to its own page, on loopback."}
            )
        if any(map(matches, request.query_arguments.get("token", ()))):
            return application.get_handler_delegate(request, _Admission, {"cookie": cookie, "token": token})
        if cookie in request.cookies and matches(request.cookies[cookie].value.encode()):
            return find_handler(request, **options)
        return application.get_handler_delegate(
            request, _Refusal, {"reason": "Open the whole URL that Warp Workbench printed, with its token."}
        )

    application.find_handler = checked
    return token
