"""A real HTTP server on loopback that stands for a notification service. apprise reaches it as json://."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "hunter2"


class Phone:
    def __init__(self, lab):
        self.got, self.tries = [], 0
        self.status = lambda text: 200
        phone = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["message"]
                phone.tries += 1
                if (status := phone.status(text)) == 200:
                    phone.got.append(text)
                if status:  # otherwise it hangs up
                    self.send_response(status)
                    self.end_headers()
                    self.wfile.write(self.path.encode())

            def log_message(self, *_):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        lab.cleanups.callback(server.server_close)
        lab.cleanups.callback(server.shutdown)
        self.url = f"json://127.0.0.1:{server.server_port}/{SECRET}"
