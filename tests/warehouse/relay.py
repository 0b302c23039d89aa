"""A relay to a server on loopback, which counts the bytes that pass and can go down half-way."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


@contextmanager
def relayed(endpoint, most=float("inf")):
    """Its `address`, and the bytes that have `passed`. After `most`, every connection is cut."""

    def pump(source, target):
        with suppress(OSError):
            while (data := source.recv(2**16)) and relay.passed < most:
                relay.passed += len(data)
                target.sendall(data)
        for each in (source, target):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def handle(client, *_):
        with socket.create_connection(("127.0.0.1", int(endpoint.rpartition(":")[2]))) as server:
            threading.Thread(target=pump, args=(client, server), daemon=True).start()
            pump(server, client)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as relay:
        relay.daemon_threads, relay.passed, relay.address = True, 0, f"http://127.0.0.1:{relay.server_address[1]}"
        threading.Thread(target=relay.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
