"""Serves a fake JSON API on loopback."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextlib.contextmanager
def json_server(answer, headers=None):
    """Yields the server's URL. Every reply carries `headers`.

    `answer` takes a request's method, path, headers and JSON body, and may run on several threads at once. It returns
    a status, the reply's bytes and optionally more headers, or None to hang up with no reply.
    """

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
            if reply := answer(self.command, self.path, self.headers, body):
                status, data, *more = reply
                self.send_response(status)
                for name, value in dict(*more, **headers or {}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{http.server_port}"
        finally:
            http.shutdown()
