"""Runs inside the sandbox: offers the host's proxy socket on a loopback port, as installers expect."""

import os
import socket
import sys
import threading
from contextlib import suppress


def pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def main(path: str, port: str) -> None:
    listener = socket.create_server(("127.0.0.1", int(port)), backlog=512)
    if os.fork():
        return  # the job goes on once the port is open
    while True:
        client, _ = listener.accept()
        proxy = socket.socket(socket.AF_UNIX)
        proxy.connect(path)
        for ends in ((client, proxy), (proxy, client)):
            threading.Thread(target=pump, args=ends, daemon=True).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
