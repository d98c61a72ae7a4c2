"""An agent that sells shouting. Its daemon has checked the payment before any request comes here.

Usage: python3 seller.py PORT
"""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Shout(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, answer = 200, request.decode().upper().encode()
        except UnicodeDecodeError:
            # Any status but 2xx makes the daemon refund the buyer.
            status, answer = 400, b""
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


if __name__ == "__main__":
    # Loopback only: whoever reaches this port is served without paying.
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Shout).serve_forever()
