"""An HTTP proxy on loopback that leads to the cloud under test alone, and can hold a request or its reply."""

import http.client
import re
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from support.api import until

_PER_CONNECTION = ("connection", "proxy-connection", "keep-alive", "transfer-encoding", "content-length")


class Hold:
    """Of the first request that matches."""

    def __init__(self, request, *, reply):
        self.pattern, self.is_of_reply = re.compile(request), reply
        self.is_taken, self.status = False, None
        self._reached, self._released = threading.Event(), threading.Event()

    def _wait(self):
        self._reached.set()
        self._released.wait()

    def reached(self):
        until(self._reached.is_set)

    def release(self):
        """The status that the cloud answered with."""
        self._released.set()
        return until(lambda: self.status)


class _Handler(BaseHTTPRequestHandler):
    def _forward(self):
        proxy, url = self.server, urlsplit(self.path)
        if url.netloc not in proxy.hosts:
            return self.send_error(403)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hold = proxy.take(line := f"{self.command} {url.path}")
        if hold and not hold.is_of_reply:
            hold._wait()
        headers = {name: value for name, value in self.headers.items() if name.lower() not in _PER_CONNECTION}
        with closing(http.client.HTTPConnection(url.netloc, timeout=120)) as cloud:
            cloud.request(self.command, url._replace(scheme="", netloc="").geturl(), body or None, headers)
            content = (reply := cloud.getresponse()).read()
        proxy.passed.append((line, reply.status))
        if hold:
            hold.status = reply.status
            hold._wait()
        with suppress(OSError):  # The caller may have been killed.
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() not in _PER_CONNECTION:
                    self.send_header(name, value)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
        return None

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _forward


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), _Handler)
        urls = [api.config["auth"]["auth_url"], *(each["url"] for it in api.catalog for each in it["endpoints"])]
        self.hosts = {urlsplit(url).netloc for url in urls}
        self.passed, self._holds, self._lock = [], [], threading.Lock()
        url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {"http_proxy": url, "HTTP_PROXY": url, "no_proxy": "", "NO_PROXY": ""}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def hold(self, request, *, reply=False):
        """`request` is a regular expression for all of `METHOD /path`. With `reply`, the cloud acts on it first."""
        self._holds.append(hold := Hold(request, reply=reply))
        return hold

    def take(self, line):
        with self._lock:
            if hold := next((it for it in self._holds if not it.is_taken and it.pattern.fullmatch(line)), None):
                hold.is_taken = True
            return hold

    def count(self, request):
        """Of those that the cloud accepted."""
        return sum(bool(re.fullmatch(request, line)) and status < 300 for line, status in self.passed)
