"""ClickHouse's HTTP interface in front of chdb, which is ClickHouse's engine as a library and opens no port.

It has as much of the interface as a client with no sessions needs. For tests only: it listens on loopback and accepts
any credentials.
"""

import argparse
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from chdb.state.sqlitelike import Connection

# Parameters that are for the HTTP layer. As in the real server, all others are settings.
NOT_SETTINGS = {
    "query",
    "database",
    "default_format",
    "user",
    "password",
    "query_id",
    "wait_end_of_query",
    "buffer_size",
}

# Where chdb's defaults differ from the server's.
SERVER_DEFAULTS = {"implicit_select": "0"}

INSERT_OF_BODY = re.compile(r"(\s*INSERT\s.*)\sFORMAT\s+(\w+)\s*", re.IGNORECASE | re.DOTALL)
EXCEPTION = re.compile(r"Code: (\d+)\..*", re.DOTALL)
EXCEPTION_NAME = re.compile(r"\(([A-Z_]+)\)\s*$")

BAD_REQUESTS = (
    "SYNTAX_ERROR",
    "CANNOT_PARSE_",
    "INCORRECT_DATA",
    "TYPE_MISMATCH",
    "BAD_ARGUMENTS",
    "TOO_DEEP_",
    "TOO_BIG_AST",
)


def quoted(text: str, quote: str) -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote


def status_of(exception: str) -> HTTPStatus:
    match = EXCEPTION_NAME.search(exception)
    name = match[1] if match else ""
    if name.startswith(BAD_REQUESTS):
        return HTTPStatus.BAD_REQUEST
    if name.startswith("UNKNOWN_"):
        return HTTPStatus.NOT_FOUND
    return HTTPStatus.INTERNAL_SERVER_ERROR


class Engine:
    """One data folder, on which queries run side by side."""

    def __init__(self, data: Path) -> None:
        self.path = str(data.resolve())
        # The engine, with its background merges, lives for as long as one connection does.
        self.anchor = Connection(self.path)

    @contextmanager
    def session(self, parameters: dict[str, str]) -> Iterator[Connection]:
        """A connection for one query, so that neither its settings nor its database reach another."""
        settings = SERVER_DEFAULTS | {
            name: value
            for name, value in parameters.items()
            if name not in NOT_SETTINGS and not name.startswith("param_")
        }
        with closing(Connection(self.path)) as connection:
            if database := parameters.get("database"):
                connection.query("USE " + quoted(database, "`"))
            connection.query(
                "SET " + ", ".join(quoted(name, "`") + " = " + quoted(value, "'") for name, value in settings.items())
            )
            yield connection

    def run(self, parameters: dict[str, str], body: bytes) -> bytes:
        query = parameters.get("query", "")
        with self.session(parameters) as connection:
            if insert := INSERT_OF_BODY.fullmatch(query):
                with connection.send_insert(insert[1], insert[2]) as inserter:
                    inserter.append(body)
                    inserter.finish()
                return b""
            statement = f"{query}\n{body.decode()}" if query else body.decode()
            values = {
                name.removeprefix("param_"): value for name, value in parameters.items() if name.startswith("param_")
            }
            answer: bytes = connection.query(
                statement, parameters.get("default_format", "TabSeparated"), params=values
            ).bytes()
            return answer


class Front(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, port: int, engine: Engine) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.engine = engine

    def handle_error(self, request: object, client_address: object) -> None:
        # Tests kill their clients.
        if not isinstance(sys.exception(), ConnectionError):
            sys.excepthook(*sys.exc_info())


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Front

    def do_GET(self) -> None:
        if self.path in ("/", "/ping"):
            self.answer(HTTPStatus.OK, b"Ok.\n")
        else:
            self.run_query(b"", readonly="2")

    def do_POST(self) -> None:
        if "Content-Length" not in self.headers or "Content-Encoding" in self.headers:
            self.close_connection = True
            self.answer(
                HTTPStatus.NOT_IMPLEMENTED, b"This front takes only uncompressed bodies with a Content-Length.\n"
            )
            return
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        # A sender that died midway must not have half of its statement run.
        if len(body) == length:
            self.run_query(body)

    def run_query(self, body: bytes, **settings: str) -> None:
        parameters = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        try:
            result = self.server.engine.run(parameters | settings, body)
        except (RuntimeError, UnicodeError) as error:
            # chdb may put words of its own before the engine's.
            found = EXCEPTION.search(str(error))
            exception, code = found.group(0, 1) if found else (f"Code: 1002. DB::Exception: {error}", "1002")
            self.answer(status_of(exception), f"{exception}\n".encode(), code)
        else:
            self.answer(HTTPStatus.OK, result)

    def answer(self, status: HTTPStatus, body: bytes, exception_code: str | None = None) -> None:
        self.send_response_only(status)
        if exception_code:
            self.send_header("X-ClickHouse-Exception-Code", exception_code)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Serves chdb over HTTP until standard input closes or SIGTERM arrives."
    )
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds the databases")
    parser.add_argument("--port", type=int, default=0, help="the port on loopback; 0 takes any that is free")
    arguments = parser.parse_args()

    front = Front(arguments.port, Engine(arguments.data))
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_DFL)
    threading.Thread(target=front.serve_forever, daemon=True).start()
    print(f"http://127.0.0.1:{front.server_port}", flush=True)
    sys.stdin.buffer.read()
    # An orderly exit would wait for running queries and merges. What was inserted is in its files already.
    os._exit(0)


if __name__ == "__main__":
    main()
