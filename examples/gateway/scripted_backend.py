"""A back end on loopback that does as a test or the rehearsal says."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.server.requests.append((self.command, self.path, self.headers))
        self.server.script(self)

    do_GET = do_HEAD = do_POST = do_PUT = serve

    def read_body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def begin(self, fields, status=200):
        self.send_response(status)
        for name, value in fields:
            self.send_header(name, value)
        self.end_headers()

    def reply(self, body, fields=(), status=200):
        self.begin([*fields, ("Content-Length", len(body))], status)
        if self.command != "HEAD":
            self.wfile.write(body)

    def hang_up(self):
        self.close_connection = True

    def log_message(self, *_):
        pass


class Backend(ThreadingHTTPServer):
    """Calls `script` for each request; by default that answers with its name and the request's body."""

    request_queue_size = 128

    def __init__(self, name):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.script = self.echo = lambda exchange: exchange.reply(name + exchange.read_body())
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *details):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(*details)
