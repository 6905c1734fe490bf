"""Nothing here opens a socket but to a loopback server of its own: other diallers only record."""

import asyncio
import gzip

import httpx
import pytest

from isaes.runtime.egress import Egress, NotFetched, Refused, is_public
from tests.support.tls_server import PUBLIC_ADDRESS, Page, serve_web

PAPER = "https://journal.example/paper"


def recording(*answers, location=None):
    """An Egress whose resolver gives `answers` in turn, and the requests that it would have sent."""
    dialled, answers = [], list(answers)

    async def resolve(host):
        return answers.pop(0)

    def dial(request):
        dialled.append(request)
        return httpx.Response(302, headers={"location": location}) if location else httpx.Response(200, content=b"ok")

    return Egress(resolve, httpx.MockTransport(dial)), dialled


def fetch_from(pages, url=PAPER, **options):
    async def run():
        async with serve_web(pages) as web:
            web.addresses["impostor.example"] = [PUBLIC_ADDRESS]
            return await web.egress.fetch(url, **options), web

    return asyncio.run(run())


REFUSED = {
    "https": ["http://journal.example/", "ftp://journal.example/"],
    "credentials": ["https://me:secret@journal.example/", "https://journal.example@other.example/"],
    "port": ["https://journal.example:8443/"],
    "host_name": [
        f"https://{host}/"
        for host in ("127.0.0.1", "127.1", "0x7f.1", "2130706433", "0x7f000001", "[::1]", "localhost")
    ],
    "allowlist": ["https://notjournal.example/", "https://journal.example.other.example/"],
    "url": ["https://0177.0.0.1/", "https://journal.example:port/"],
}


@pytest.mark.parametrize(("rule", "url"), [(rule, url) for rule, urls in REFUSED.items() for url in urls])
def test_a_refused_url_is_never_dialled_directly_or_after_a_redirect(rule, url):
    for first, expected in ((url, 0), (PAPER, 1)):
        egress, dialled = recording([PUBLIC_ADDRESS], location=url)
        with pytest.raises(Refused, match=f"the {rule} rule"):
            asyncio.run(egress.fetch(first, ["journal.example"]))
        assert len(dialled) == expected


def test_addresses_are_judged_by_what_they_carry():
    plain = ["127.0.0.1", "10.0.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1", "192.0.0.9", "127.1"]
    carried = ["::ffff:10.0.0.1", "64:ff9b::a00:1", "64:ff9b:1::1", "2002:a00:1::", "::10.0.0.1", "2001::1"]
    assert not [each for each in (*plain, *carried, "::", "::1", "fe80::1", "fd00::1", "ff0e::1") if is_public(each)]
    assert all(map(is_public, [PUBLIC_ADDRESS, f"64:ff9b::{PUBLIC_ADDRESS}", "2606:2800:220:1::1"]))


@pytest.mark.parametrize("answers", [[[PUBLIC_ADDRESS, "10.0.0.1"]], [[PUBLIC_ADDRESS], ["10.0.0.1"]]])
def test_every_address_is_vetted_on_every_hop(answers):
    egress, dialled = recording(*answers, location="/again")
    with pytest.raises(Refused, match="public_address"):
        asyncio.run(egress.fetch(PAPER))
    assert [each.url.host for each in dialled] == [PUBLIC_ADDRESS] * (len(answers) - 1)


def test_the_transport_holds_any_client_to_the_guard():
    egress, dialled = recording(["2606:2800:220:1::1"], ["10.0.0.1"])

    async def post_twice():
        async with httpx.AsyncClient(transport=egress.transport(), trust_env=False) as client:
            assert (await client.post(PAPER, content=b"question")).url == PAPER
            with pytest.raises(Refused, match="public_address"):
                await client.post(PAPER)

    asyncio.run(post_twice())
    (sent,) = dialled
    assert (sent.url.host, sent.headers["host"], sent.content) == ("2606:2800:220:1::1", "journal.example", b"question")


def test_a_redirect_gets_its_own_sni_and_no_credential_or_cookie(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    copy = "https://files.journal.example/a.pdf"
    pages = {
        PAPER: Page(status=301, headers={"Location": copy, "Set-Cookie": "a=b; Domain=journal.example"}),
        copy: Page(gzip.compress(b"%PDF"), "application/pdf", headers={"Content-Encoding": "gzip"}),
    }
    fetched, web = fetch_from(pages, allowlist=["journal.example"], headers={"Authorization": "key"})
    assert (fetched.content, fetched.final_url, fetched.content_type) == (b"%PDF", copy, "application/pdf")
    assert web.dialled == [(PUBLIC_ADDRESS, "journal.example"), (PUBLIC_ADDRESS, "files.journal.example")]
    assert not {"authorization", "cookie"} & set(web.requests[1].headers)


def test_the_certificate_must_be_that_of_the_name():
    with pytest.raises(NotFetched, match="certificate"):
        fetch_from({PAPER: Page()}, "https://impostor.example/")


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (Page(bytes(10_001)), "size rule"),
        (Page(gzip.compress(bytes(5_000_000)), headers={"Content-Encoding": "gzip"}), "size rule"),
        (Page(gzip.compress(b"paper")[:-4], headers={"Content-Encoding": "gzip"}), "cut short"),
        (Page(b"half", headers={"Content-Length": 8}), "download failed"),
        (Page(status=302, headers={"Location": PAPER}), "redirects rule"),
    ],
)
def test_too_much_or_too_little_content_is_not_returned(page, message):
    with pytest.raises(NotFetched, match=message) as caught:
        fetch_from({PAPER: page}, max_bytes=10_000)
    assert caught.value.downloaded <= 10_000


def test_the_deadline_covers_all_hops_together():
    with pytest.raises(NotFetched, match="deadline"):
        fetch_from({PAPER: Page(status=302, headers={"Location": PAPER}, delay=0.1)}, seconds=0.25)
