"""Who may use the page: only a browser that was given the printed address."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from matlens.tables.reading.limits import LIMITS

HOST = "127.0.0.1"
# A form's own lines come with an upload.
_MOST_BYTES = LIMITS["bytes"] + 10_000
_HEADERS = {
    # Vue compiles its templates in the browser. Nothing may be fetched from elsewhere.
    "content-security-policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data:; "
    "frame-ancestors 'self'; form-action 'none'; base-uri 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_REFUSAL = "This page is private. Open the whole address that `matlens app` printed as it started."


class Guard:
    """Stands before every request and socket of ``inner``, which listens on ``port``."""

    def __init__(self, inner: ASGIApp, port: int) -> None:
        self._inner, self._host = inner, f"{HOST}:{port}"
        self.origin, self.secret = f"http://{self._host}", secrets.token_urlsafe(24)
        # A browser keeps one jar of cookies for all of a host's ports.
        self._cookie = f"matlens-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._inner(scope, receive, send)
        request = HTTPConnection(scope)
        if not self._admits(request):
            if scope["type"] == "websocket":
                # Closing before the handshake answers 403.
                return await send({"type": "websocket.close"})
            return await PlainTextResponse(_REFUSAL, 403)(scope, receive, send)
        size = int(request.headers.get("content-length", 0))
        if size > _MOST_BYTES or "transfer-encoding" in request.headers:
            refusal = f"An upload must state its size, of at most {LIMITS['bytes']:,} bytes."
            return await PlainTextResponse(refusal, 413)(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                if "secret" in request.query_params:
                    cookie = f"{self._cookie}={self.secret}; Path=/; HttpOnly; SameSite=Strict"
                    headers.append("set-cookie", cookie)
            await send(message)

        return await self._inner(scope, receive, send_with_headers)

    def _admits(self, request: HTTPConnection) -> bool:
        headers = request.headers
        if headers.get("host") != self._host or headers.get("origin", self.origin) != self.origin:
            return False
        given = request.query_params.get("secret")
        # A page on another port counts as the same site, so its pictures and frames bring the
        # cookie, and name no origin.
        if given is None and headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
            given = request.cookies.get(self._cookie)
        return secrets.compare_digest((given or "").encode(), self.secret.encode())
