"""`hopscope serve`: the page and its questions over HTTP, for this machine's browser alone."""

import asyncio
import hmac
import logging
import secrets
import time
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Self

from tornado import httpserver, netutil, web

from hopscope.errors import HopscopeError, InputError
from hopscope.present import questions
from hopscope.present.answers import Answer, encoded
from hopscope.present.page import page
from hopscope.present.site import Site
from hopscope.system import background

MOST_ROWS = 10_000

_LOOPBACK = "127.0.0.1"
_OWN_NAMES = _LOOPBACK, "localhost", "[::1]"  # with any port, since ssh may forward another
_QUESTIONS_AT_ONCE = 8
_LOOK_SECONDS = 0.02
_WAIT_SECONDS = 20
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

_log = logging.getLogger(__name__)


class _Handler(web.RequestHandler):
    """Serves /TOKEN/ and /TOKEN/QUESTION. Any other request gets a status and nothing else."""

    def initialize(self, site: Site, token: str, html: bytes, workers: Executor) -> None:
        self._site, self._token, self._html, self._workers = site, token, html, workers

    def set_default_headers(self) -> None:
        self.clear_header("Server")
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def write_error(self, status_code: int, **_: object) -> None:
        pass

    def log_exception(self, kind: object, error: BaseException | None, _: object) -> None:
        if not isinstance(error, web.HTTPError):  # The usual line would show the token.
            _log.error("a question of the page failed", exc_info=error)

    def prepare(self) -> None:
        request = self.request
        token, *self._rest = request.path.removeprefix("/").split("/", 1)
        is_own = "Host" in request.headers and request.host_name in _OWN_NAMES
        is_own &= request.headers.get_list("Origin") in ([], [f"http://{request.host}"])
        if not (hmac.compare_digest(token.encode(), self._token.encode()) and is_own):
            raise web.HTTPError(403)

    async def _changes(self) -> Answer:
        """Waits until one of the runs is not as the page has it."""
        names, end = self.get_query_arguments("run", False), time.monotonic() + _WAIT_SECONDS
        known = [name for name in names if name in self._site.folders]
        while (seen := " ".join(map(self._site.version, known))) == self.get_query_argument(
            "seen", None
        ):
            if time.monotonic() > end:
                break
            await asyncio.sleep(_LOOK_SECONDS)
        return {"seen": seen}

    def _question(self, name: str) -> Callable[[], Answer]:
        if name == "comparison":
            return partial(self._site.comparison, self.get_query_arguments("run", False))
        if name not in questions.NAMES:
            raise web.HTTPError(404)
        given = {
            key: self.get_query_argument(key, strip=False) for key in self.request.query_arguments
        }
        run, limit = given.pop("run", ""), given.pop("limit", str(MOST_ROWS))
        if not (limit.isascii() and limit.isdecimal() and len(limit) < 9):
            raise InputError(f"limit: {limit!r} is not a number of rows")
        return lambda: self._site.questions(run).ask(name, min(int(limit), MOST_ROWS), given)

    async def get(self) -> None:
        if not self._rest:
            self.redirect(f"/{self._token}/")
        elif not (name := self._rest[0]):
            self.write(self._html)
        else:
            self.set_header("Content-Type", "application/json")
            try:
                if name == "changes":
                    self.write(encoded(await self._changes()))
                else:
                    ask = self._question(name)
                    self.write(
                        await asyncio.wrap_future(self._workers.submit(lambda: encoded(ask())))
                    )
            except HopscopeError as error:
                self.write(encoded({"error": str(error)}))


class PageServer:
    """It serves at `address` from entering, which raises `InputError`, until leaving, which waits
    for the questions that are being answered."""

    def __init__(self, site: Site, port: int) -> None:
        if not 0 <= port < 2**16:
            raise InputError(f"port: {port} is not from 0 to 65535")
        self._site, self._port = site, port
        self._workers = ThreadPoolExecutor(_QUESTIONS_AT_ONCE)

    async def _start(self, html: bytes) -> str:
        try:
            sockets = netutil.bind_sockets(self._port, _LOOPBACK)
        except OSError as error:
            raise InputError(f"port: cannot listen at {self._port}: {error.strerror}") from None
        shared = {"site": self._site, "token": (token := secrets.token_urlsafe(24)), "html": html}
        shared["workers"] = self._workers
        application = web.Application([(".*", _Handler, shared)], log_function=lambda _: None)
        self._server = httpserver.HTTPServer(application, max_body_size=1)
        self._server.add_sockets(sockets)
        return f"http://{_LOOPBACK}:{sockets[0].getsockname()[1]}/{token}/"

    async def _stop(self) -> None:
        self._server.stop()
        await self._server.close_all_connections()

    def __enter__(self) -> Self:
        self._workers.submit(self._site.prepare)
        self.address = background.run(self._start(page(self._site.description(), None, {})))
        return self

    def __exit__(self, *_: object) -> None:
        background.run(self._stop())
        self._workers.shutdown(cancel_futures=True)
