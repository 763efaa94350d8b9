"""Real headless Chromium, watched for any error or request."""

import os
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        yield browser
        browser.close()


@contextmanager
def opened(browser, file, width=1280, address="", **options):
    """The page, which must raise no error, open no dialog and ask for nothing but itself."""
    with _watched(browser, lambda url: url == file.as_uri(), width, offline=True, **options) as page:
        page.goto(file.as_uri() + address)
        yield page


@contextmanager
def visited(browser, root, width=1280, **options):
    """A site's first page. As for `opened`, but it may ask for anything under that address."""
    with _watched(browser, lambda url: url.startswith(root), width, **options) as page:
        page.goto(root)
        yield page


@contextmanager
def served(folder):
    """The address of a folder on loopback. It lies below the root, as a site often does."""

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return super().translate_path(path.removeprefix("/site") if path.startswith("/site/") else "/-")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/site/"
        finally:
            server.shutdown()


@contextmanager
def _watched(browser, may_ask_for, width, **options):
    context = browser.new_context(viewport={"width": width, "height": 900}, **options)
    page, troubles = context.new_page(), []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
    page.on(
        "request", lambda request: may_ask_for(request.url.partition("#")[0]) or troubles.append(request.url)
    )
    yield page
    context.close()
    assert troubles == []
