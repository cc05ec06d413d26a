"""What every request passes before any route sees it: host, origin, identity and size."""

import hashlib
import ipaddress
import socket
from urllib.parse import unquote, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ambiscope.server.dependencies import not_signed_in
from ambiscope.server.problems import HANDLED, problem_response
from ambiscope.store import accounts
from ambiscope.store.config import Config
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal
from ambiscope.store.tables import User

PUBLIC = ("/api/auth/", "/api/health/")
TUS_VERSION = "1.0.0"
_SAFE_METHODS = {"GET", "HEAD", "OPTIONS"}
_MAX_PUBLIC_BODY = 16 * 1024
_MAX_BODY = 128 * 1024**2

_HEADERS = {
    # The hash is that of an empty style element, which Plotly fills from its script. It draws
    # exported images through blob: and data: URLs.
    "Content-Security-Policy": "default-src 'self'; "
    "style-src 'self' 'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='; "
    "img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


def cookie_name(config: Config) -> str:
    """Browsers share cookies among the ports of a host, so each data folder has its own name."""
    return f"ambiscope_{hashlib.sha256(bytes(config.data_dir)).hexdigest()[:8]}"


def _is_our_host(config: Config, host: str) -> bool:
    """A page elsewhere can point its own name at us (DNS rebinding), but never a bare address."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        public = urlsplit(config.public_url or "").hostname
        if name not in ("localhost", socket.gethostname().lower(), public):
            ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _check_source(config: Config, request: Request, is_api: bool) -> None:
    remedy = "If this is the server's address, set AMBISCOPE_PUBLIC_URL to it."
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    if not _is_our_host(config, host):
        raise Refusal(400, "wrong_host", "The server does not answer to this name.", remedy)
    public = urlsplit((config.public_url or "").lower())
    ours = (None, f"http://{host}", f"https://{host}", f"{public.scheme}://{public.netloc}")
    from_elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if is_api and (origin not in ours or from_elsewhere):
        raise Refusal(403, "wrong_origin", "This request comes from another site.", remedy)


def sign_out_cookie(secret: str) -> str:
    """A page cannot delete the session's cookie, so it sets this one to sign out at once.

    The first request that bears it ends the session, however long the server was away.
    """
    return f"ambiscope_ended_{hashlib.sha256(secret.encode()).hexdigest()[:16]}"


def _secret(config: Config, request: Request, methods: set[str]) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    cookie = request.cookies.get(cookie_name(config))
    # Browsers name the origin of every request that changes something, and pages cannot forge it.
    if cookie and not methods <= _SAFE_METHODS and "origin" not in request.headers:
        cause = "A change that is signed by a cookie needs an Origin header."
        raise Refusal(403, "wrong_origin", cause, "Send a Bearer token instead.")
    return cookie


def _user_of(store: Store, request: Request, secret: str) -> User | None:
    link = request.app.state.link_token
    if sign_out_cookie(secret) in request.cookies:
        accounts.end_session(store, secret, link)
    return accounts.user_of_token(store, secret, link)


def _require_user(request: Request, user: User | None) -> None:
    """All tabs of a browser share one cookie, so each names the user whom it shows."""
    if user is None:
        raise not_signed_in()
    if unquote(request.headers.get("ambiscope-user", user.name)) != user.name:
        cause = "Someone else has signed in on this browser."
        raise Refusal(401, "other_user", cause, "Reload the page.")


def _as_tus_means_it(scope: Scope) -> Scope:
    """A copy, since uvicorn must still answer the method that was really sent."""
    method = Headers(scope=scope).get("x-http-method-override", scope["method"]).upper()
    return {**scope, "method": method, "path": scope["path"].removesuffix("/")}


def _limited(receive: Receive, limit: int) -> Receive:
    seen = 0

    async def counting() -> Message:
        nonlocal seen
        message = await receive()
        seen += len(message.get("body", b""))
        if seen > limit:
            raise HTTPException(413)
        return message

    return counting


class Guard:
    """All of /api needs a user unless it is in PUBLIC, so that no new route is open by mistake."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        state = scope["app"].state
        config: Config = state.store.config
        # A proxy may or may not take the prefix off.
        path: str = scope["path"]
        if config.prefix and f"{path}/".startswith(f"{config.prefix}/"):
            path = path.removeprefix(config.prefix)
        scope["root_path"], scope["path"] = config.prefix, config.prefix + path
        is_api, is_upload = path.startswith("/api/"), path.startswith("/api/uploads")
        is_public = not is_api or f"{path}/".startswith(PUBLIC)
        sent_method = scope["method"]
        if is_upload:
            scope = _as_tus_means_it(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                headers.setdefault("Cache-Control", "no-store" if is_api else "no-cache")
                if path.startswith("/assets/") and message["status"] == 200:  # named by content
                    headers["Cache-Control"] = "max-age=31536000, immutable"
                if is_upload:
                    headers["Tus-Resumable"] = TUS_VERSION
                    if message["status"] == 412:
                        headers["Tus-Version"] = TUS_VERSION
            await send(message)

        request = Request(scope)
        try:
            _check_source(config, request, is_api)
            if "\0" in path:
                raise HTTPException(404)
            user = None
            if is_api and (secret := _secret(config, request, {sent_method, request.method})):
                user = await run_in_threadpool(_user_of, state.store, request, secret)
            if not is_public:
                _require_user(request, user)
            request.state.user = user
        except HANDLED as error:
            return await problem_response(error)(scope, receive, send_with_headers)
        if not is_upload:
            receive = _limited(receive, _MAX_PUBLIC_BODY if is_public else _MAX_BODY)
        return await self._app(scope, receive, send_with_headers)
