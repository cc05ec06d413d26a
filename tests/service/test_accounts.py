"""Signing in, and what a browser's requests must show."""

import pytest

from ambiscope.store import accounts
from tests.service.servers import PASSWORD, Api


def browser(server):
    api = Api(server.url)
    api.headers["Origin"] = server.url
    return api


def log_in(api, name, password=PASSWORD):
    return api.post("/api/auth/login", json={"name": name, "password": password})


def test_the_printed_link_is_swapped_for_a_cookie_that_scripts_cannot_read(idle_server):
    assert idle_server.link in idle_server.log.read_text()
    page = browser(idle_server)
    assert page.post("/api/auth/link", json={"token": "wröng"}).status_code == 401
    cookie = page.post("/api/auth/link", json={"token": idle_server.token}).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and idle_server.token not in cookie
    assert page.get("/api/runs").status_code == 200
    page.post("/api/auth/logout")
    assert page.get("/api/runs", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401


def test_what_was_got_with_a_link_ends_with_the_link(store, user):
    _, secret = accounts.issue_token(store, user, "session", "", "old link")
    assert accounts.user_of_token(store, secret, "old link").id == user.id
    for link in ("new link", None):
        assert accounts.user_of_token(store, secret, link) is None
    assert accounts.user_of_token(store, "", None) is None


def test_a_session_expires(store, user):
    store.config = store.config.model_copy(update={"session_days": 1e-12})
    _, secret = accounts.issue_token(store, user, "session", "", "link")
    assert accounts.user_of_token(store, secret, "link") is None


def test_an_account_from_the_command_line_with_its_tokens(idle_server):
    assert idle_server.cli("user", "add", "Maria", stdin=f"{PASSWORD}\n").returncode == 0
    assert accounts.find_user(idle_server.store, "maria").password_hash.startswith("$argon2id$")
    page = browser(idle_server)
    assert log_in(page, "MARIA").json()["user"] == "maria"
    revoked, kept = (page.json("POST", "/api/account/tokens", {"name": n}) for n in "ab")
    assert kept["token"] not in page.get("/api/account/tokens").text
    page.json("DELETE", f"/api/account/tokens/{revoked['id']}")

    def statuses():
        clients = (
            Api(idle_server.url, revoked["token"]),
            Api(idle_server.url, kept["token"]),
            page,
        )
        return [client.get("/api/runs").status_code for client in clients]

    assert statuses() == [401, 200, 200]
    assert idle_server.cli("user", "disable", "maria").returncode == 0
    assert statuses() == [401, 401, 401]
    assert log_in(page, "maria").status_code == 401
    logged = idle_server.log.read_text()
    assert PASSWORD not in logged and kept["token"] not in logged


def test_a_new_password_signs_out_other_browsers(idle_server, new_user):
    name, here, there = new_user().user, browser(idle_server), browser(idle_server)
    log_in(here, name), log_in(there, name)
    change = {"old": PASSWORD, "new": "short"}
    assert here.put("/api/account/password", json=change).json()["code"] == "short_password"
    here.json("PUT", "/api/account/password", change | {"new": "a longer one"})
    assert [page.get("/api/runs").status_code for page in (here, there)] == [200, 401]
    assert log_in(there, name, "a longer one").status_code == 200


def test_failed_logins_are_throttled_for_that_name_only(idle_server, new_user):
    name, page = new_user().user, browser(idle_server)
    assert [log_in(page, name, "guess").status_code for _ in range(6)] == [401] * 5 + [429]
    assert log_in(page, name).status_code == 429
    assert log_in(page, new_user().user).status_code == 200


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Host": "elsewhere.example", "Origin": "http://elsewhere.example"}, "wrong_host"),
        ({"Origin": "http://elsewhere.example"}, "wrong_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "wrong_origin"),
        ({"Origin": "null"}, "wrong_origin"),
        ({"Sec-Fetch-Site": "same-site"}, "wrong_origin"),
        ({}, "wrong_origin"),
    ],
)
def test_a_cookie_changes_nothing_for_another_site(idle_server, headers, code):
    page = browser(idle_server)
    page.json("POST", "/api/auth/link", {"token": idle_server.token})
    before = page.json("GET", "/api/runs")
    cookie = {"Cookie": "; ".join(f"{name}={value}" for name, value in page.cookies.items())}
    assert (
        Api(idle_server.url).post("/api/runs/demo", headers=cookie | headers).json()["code"] == code
    )
    assert len(page.json("GET", "/api/runs")) == len(before)


def test_responses_carry_a_policy_and_strangers_cannot_send_much(idle_server):
    stranger = Api(idle_server.url)
    for path in ("/", "/api/runs"):
        policy = stranger.get(path).headers["Content-Security-Policy"]
        assert "default-src 'self'" in policy and "unsafe" not in policy
    assert log_in(stranger, "maria", "x" * 20_000).status_code == 413


def test_a_method_override_does_not_get_round_the_check_of_the_origin(idle_server, new_user):
    owner, page = new_user(), Api(idle_server.url)
    file_id = owner.upload(b"genotypes", "a.vcf")
    log_in(page, owner.user)
    url, delete = f"/api/uploads/{file_id}", {"X-HTTP-Method-Override": "DELETE"}
    elsewhere = {"Origin": "http://elsewhere.example"}
    refused = [
        page.get(url, headers=delete),
        page.post(url, headers=delete | elsewhere),
        page.delete(url, headers={"X-HTTP-Method-Override": "HEAD"}),
    ]
    assert [response.json()["code"] for response in refused] == ["wrong_origin"] * 3
    assert owner.get(f"/api/files/{file_id}", headers=delete).json()["id"] == file_id


def test_a_page_that_shows_another_user_is_refused(idle_server):
    page = browser(idle_server)
    log_in(page, idle_server.add_user("zoë").user)
    for shown, status in (("maria", 401), ("zo%C3%AB", 201)):
        page.headers["Ambiscope-User"] = shown
        assert page.post("/api/account/tokens", json={"name": shown}).status_code == status
    assert len(page.json("GET", "/api/account/tokens")) == 2  # one came with the account
