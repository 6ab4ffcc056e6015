"""Proxies on loopback: nginx in front of servers, and the kinds that stand between a client and the network."""

import select
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from tests.support.needs import need
from tests.support.servers import eventually, listening, listens

NGINX_CONF = Path(__file__).parents[2] / "deploy/nginx.conf"


@contextmanager
def nginx(folder, port, replica_ports, prefix=""):
    """Run the shipped configuration with other addresses and without TLS. With a prefix, it strips that path."""
    program = need(shutil.which("nginx") or shutil.which("/usr/sbin/nginx"), "nginx")
    site = NGINX_CONF.read_text().replace("443 ssl", f"127.0.0.1:{port}").replace("ssl_certificate", "#")
    for number, replica in enumerate(replica_ports, 11):
        site = site.replace(f"10.0.0.{number}:8750", f"127.0.0.1:{replica} fail_timeout=1s")
    assert "10.0.0." not in site
    if prefix:
        stripping = f"location {prefix}/ {{ rewrite ^{prefix}(/.*) $1 break;"
        site = site.replace("location / {", f"location / {{ return 404; }} {stripping}")
    temporary = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = "daemon off; master_process off; pid pid; events {}"
    (folder / "nginx.conf").write_text(f"{main} http {{ {temporary}\n{site.replace('/var/log/nginx/', '')} }}")
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            eventually(lambda: listens(port))
            yield
        finally:
            process.terminate()


def _relay(client, port):
    with socket.create_connection(("127.0.0.1", port)) as server, suppress(OSError):
        while data := (ready := select.select([client, server], [], [])[0][0]).recv(65_536):
            (server if ready is client else client).sendall(data)


@contextmanager
def tunnel_to(port):
    """Yield the port of an HTTP proxy, and what it was asked. Whatever host is named, it connects to the given port."""
    asked = []

    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append((self.path, self.headers["Proxy-Authorization"]))
            self.send_response(200)
            self.end_headers()
            _relay(self.connection, port)

    with listening(Proxy) as proxy:
        yield proxy.server_port, asked


@contextmanager
def socks_to(port):
    """Yield the port of a SOCKS5 proxy. Whatever host is named, it connects to the given port."""

    class Proxy(BaseHTTPRequestHandler):
        def handle(self):
            for reply in (b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6)):  # no login is needed; connected
                self.connection.recv(512)
                self.connection.sendall(reply)
            _relay(self.connection, port)

    with listening(Proxy) as proxy:
        yield proxy.server_port
