"""Steps that several tests of the page take."""

import secrets

from playwright.sync_api import expect

from tests.service.servers import PASSWORD

TWO_CLICKS = "button => { button.click(); button.click(); }"


def button(page, name):
    return page.get_by_role("button", name=name, exact=isinstance(name, str))


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def heading(page):
    return page.get_by_role("heading", level=1)


def go(page, name):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name).click()


def choose_files(page, *files):
    with page.expect_file_chooser() as chooser:
        button(page, "Choose files").click()
    chooser.value.set_files(list(files))


def choose_folder(page, folder):
    with page.expect_file_chooser() as chooser:
        button(page, "Choose a folder").click()
    chooser.value.set_files(folder)


def drop(page, *paths):
    """A drag from the desktop, as the browser itself reports one."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": data})
    session.detach()


def limit_uploads(devtools, bytes_per_second):
    speeds = {"downloadThroughput": -1, "uploadThroughput": bytes_per_second}
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", {"offline": False, "latency": 0} | speeds)


def roles_on_screen(page):
    """The role of each input, by its name."""
    rows = page.get_by_role("list", name="Inputs").get_by_role("listitem")
    expect(rows.first).to_be_visible()
    return {
        row.locator("strong").inner_text(): row.get_by_role("combobox").input_value()
        for row in rows.all()
    }


def started_run(page):
    """The id of the run that the page moves on to."""
    page.wait_for_url("**/#/runs/*")
    return page.url.partition("#/runs/")[2][:16]


def sign_in(page, url, name, password=PASSWORD):
    page.goto(url)
    enter_password(page, name, password)


def enter_password(page, name, password=PASSWORD):
    page.get_by_label("User name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


class Account:
    """A new user, who has nothing yet: a page that is signed in, and an API client."""

    def __init__(self, server, page, **options):
        self.name = f"user-{secrets.token_hex(3)}"
        self.api, self.page = server.add_user(self.name, **options), page
        sign_in(page, server.url, self.name)
        expect(button(page, "Sign out")).to_be_visible()
