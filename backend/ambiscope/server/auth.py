"""Signing in and out: a link's token or a password is swapped for an HttpOnly cookie."""

import secrets

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from ambiscope.server.dependencies import TheStore
from ambiscope.server.fields import Body, Name
from ambiscope.server.guard import cookie_name, sign_out_cookie
from ambiscope.store import accounts
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal
from ambiscope.store.tables import User

router = APIRouter(prefix="/auth", tags=["auth"])


class SessionView(BaseModel):
    user: str | None  # None until signed in
    has_password: bool  # the user of the link has none
    sign_out_cookie: str | None  # a cookie of this name ends the session at its next request
    passwords: bool  # whether this server has accounts
    link: bool  # whether it takes the token of a link


class PasswordLogin(Body):
    name: Name
    password: str = Field(max_length=1000)


class LinkLogin(Body):
    token: str = Field(max_length=1000)


def client_address(request: Request) -> str:
    return request.client.host if request.client else ""


def _view(request: Request, store: Store, user: User | None, secret: str | None) -> SessionView:
    return SessionView(
        user=user.name if user else None,
        has_password=bool(user and user.password_hash),
        sign_out_cookie=sign_out_cookie(secret) if user and secret else None,
        passwords=store.config.accounts or accounts.has_passwords(store),
        link=request.app.state.link_token is not None,
    )


def start_session(request: Request, response: Response, store: Store, user: User) -> SessionView:
    config = store.config
    _, secret = accounts.issue_token(store, user, "session", "", request.app.state.link_token)
    response.set_cookie(
        cookie_name(config),
        secret,
        max_age=int(config.session_days * 86400),
        path=f"{config.prefix}/",
        secure=(config.public_url or "").startswith("https:") or request.url.scheme == "https",
        httponly=True,
        samesite="strict",
    )
    return _view(request, store, user, secret)


@router.get("/session")
def get_session(request: Request, store: TheStore) -> SessionView:
    """Who is signed in, and how one can sign in here."""
    secret = request.cookies.get(cookie_name(store.config))
    return _view(request, store, request.state.user, secret)


@router.post("/link")
def sign_in_with_link(
    body: LinkLogin, request: Request, response: Response, store: TheStore
) -> SessionView:
    link = request.app.state.link_token
    if not (link and secrets.compare_digest(body.token.encode(), link.encode())):
        remedy = "Open the link that the server printed when it started."
        raise Refusal(401, "wrong_token", "This token is not the server's.", remedy)
    return start_session(request, response, store, accounts.link_user(store))


@router.post("/login")
def sign_in(
    body: PasswordLogin, request: Request, response: Response, store: TheStore
) -> SessionView:
    user = accounts.log_in(store, body.name, body.password, client_address(request))
    return start_session(request, response, store, user)


@router.post("/logout", status_code=204)
def sign_out(request: Request, response: Response, store: TheStore) -> None:
    name = cookie_name(store.config)
    if secret := request.cookies.get(name):
        accounts.end_session(store, secret, request.app.state.link_token)
    response.delete_cookie(name, path=f"{store.config.prefix}/")
