"""A loopback relay that can go down, which is how a restart of the server behind it looks to its clients."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


def _carry(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    _hang_up(target)


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


class _Handler(BaseRequestHandler):
    def handle(self):
        self.server.clients.append(self.request)
        if self.server.up:
            with socket.create_connection(self.server.behind) as far:
                for end in (far, self.request):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=_carry, args=(far, self.request), daemon=True).start()
                _carry(self.request, far)


class Relay(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, host, port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.behind, self.port, self.clients, self.up = (host, port), self.server_address[1], [], True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.go_down()
        self.shutdown()
        self.server_close()

    def go_down(self):
        self.up = False
        for client in list(self.clients):
            _hang_up(client)

    def come_back(self):
        self.up = True
