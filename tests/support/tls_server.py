"""A web of pretend public hosts, served over real TLS on loopback, and an Egress that can reach nothing else.

async with serve_web({"https://journal.example/a.pdf": Page(pdf, "application/pdf")}) as web:
    async with open_lab(egress=web.egress) as lab: ...
"""

import asyncio
import contextlib
import socket
import ssl
import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from isaes.runtime.egress import Egress

PUBLIC_ADDRESS = "93.184.216.34"
"""What the pretend hosts resolve to. It is recorded and never dialled: every connection goes to loopback."""


@dataclass
class Page:
    content: bytes = b""
    content_type: str = "text/html"
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


class Web(httpx.AsyncBaseTransport):
    """`pages` maps a URL, with or without its query, to a Page or to a function of the request that gives one."""

    def __init__(self, pages, trusted):
        self.pages = pages
        self.addresses = {urlsplit(url).hostname: [PUBLIC_ADDRESS] for url in pages}
        self.dialled = []
        """(address, SNI name) of each connection that the guard asked for."""
        self.requests = []
        self.egress = Egress(self.resolve, self)
        self.port = None
        self._transport = httpx.AsyncHTTPTransport(verify=trusted, limits=httpx.Limits(max_keepalive_connections=0))

    async def resolve(self, host):
        if host not in self.addresses:
            raise socket.gaierror("Name or service not known")
        return self.addresses[host]

    async def handle_async_request(self, request):
        self.dialled.append((request.url.host, request.extensions["sni_hostname"]))
        request.url = request.url.copy_with(host="127.0.0.1", port=self.port)
        return await self._transport.handle_async_request(request)

    async def answer(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = httpx.Headers([tuple(line.split(": ", 1)) for line in lines])
            url = f"https://{headers['host']}{first.split()[1]}"
            self.requests.append(request := httpx.Request(first.split()[0], url, headers=headers))
            page = self.pages.get(url) or self.pages.get(url.partition("?")[0]) or Page(b"Not found", status=404)
            page = page(request) if callable(page) else page
            await asyncio.sleep(page.delay)
            sent = {"Content-Type": page.content_type, "Content-Length": len(page.content), "Connection": "close"}
            head = "".join(f"{name}: {value}\r\n" for name, value in (sent | page.headers).items())
            writer.write(f"HTTP/1.1 {page.status} Status\r\n{head}\r\n".encode() + page.content)
            await writer.drain()


@contextlib.asynccontextmanager
async def serve_web(pages):
    serving, trusted = _contexts({urlsplit(url).hostname for url in pages} or {"nowhere.example"})
    web = Web(pages, trusted)
    async with await asyncio.start_server(web.answer, "127.0.0.1", 0, ssl=serving) as server:
        web.port = server.sockets[0].getsockname()[1]
        yield web


def offline():
    """An Egress on a machine with no network."""
    return Web({}, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)).egress


def _contexts(hosts):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "ISAES tests")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host) for host in hosts]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    secret = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    serving, trusted = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "server.pem")).write_bytes(secret + certificate)
        serving.load_cert_chain(file)
    trusted.load_verify_locations(cadata=certificate.decode())
    return serving, trusted
