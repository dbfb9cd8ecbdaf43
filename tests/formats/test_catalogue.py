"""`mlimb get`, against a server of our own on loopback."""

import hashlib
import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support import REAL, mlimb, write

import mlimb_cli as m
from mlimb_cli.formats import catalogue
from mlimb_cli.formats.catalogue import PublicFile, PublicSet

CONTENT = {"toy.arff": b"@relation toy\n" * 50, "toy.xml": b"<labels/>"}


@pytest.fixture
def mirror(monkeypatch):
    """Set its `files`, and `cut` to send only half of each."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            if (body := server.files.get(self.path.rpartition("/")[2])) is None:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if server.cut else body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.cut = dict(CONTENT), [], False
        server.settings = {
            "MLIMB_MIRROR": f"http://127.0.0.1:{server.server_port}",
            "MLIMB_CACHE": os.path.abspath("cache"),
            "no_proxy": "127.0.0.1",
        }
        for name, value in server.settings.items():
            monkeypatch.setenv(name, value)
        files = [PublicFile(n, len(c), hashlib.sha256(c).hexdigest()) for n, c in CONTENT.items()]
        monkeypatch.setattr(catalogue, "catalogue", lambda: {"toy": PublicSet("toy", files, "")})
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_files_are_fetched_once(mirror):
    for folder in ("a", "b", "b"):
        assert [Path(path).read_bytes() for path in m.get("Toy", folder)] == list(CONTENT.values())
    assert mirror.asked == ["/toy/toy.arff", "/toy/toy.xml"]


def test_a_damaged_cache_is_mended(mirror):
    m.get("toy", "a")
    write("cache/toy/toy.xml", "damaged")
    assert Path(m.get("toy", "b")[1]).read_bytes() == CONTENT["toy.xml"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda server: setattr(server, "cut", True), "cut off"),
        (lambda server: server.files.update({"toy.xml": b"other"}), "wrong checksum"),
        (lambda server: server.files.pop("toy.xml"), "answered 404"),
    ],
)
def test_a_bad_download_leaves_nothing(mirror, spoil, message):
    spoil(mirror)
    with pytest.raises(m.MlimbError, match=message):
        m.get("toy", "data")
    assert not Path("data").exists()
    assert set(os.listdir("cache/toy")) <= {"toy.arff"}


def test_no_network(mirror):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings = mirror.settings | {"MLIMB_MIRROR": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        assert "cannot be reached" in mlimb("get", "yeast", env=settings, status=1).err


def test_a_users_file_is_not_replaced(mirror):
    write("toy.xml", "mine")
    with pytest.raises(m.MlimbError, match="exists, and differs"):
        m.get("toy")
    assert sorted(os.listdir()) == ["cache", "toy.xml"]


def test_the_list_and_an_unknown_name():
    assert len(mlimb("get", "--format", "json").out.splitlines()) == 14
    assert "yeast" in mlimb("get", "yest", status=2).err


@pytest.mark.real_data
def test_the_real_files_have_the_catalogues_checksums(mirror):
    mirror.files = {path.name: path.read_bytes() for path in REAL.glob("[ye]*")}
    assert "Elisseeff" in mlimb("get", "yeast", "emotions", "-o", "d", env=mirror.settings).out
    assert len(m.load("d/yeast-train.arff")) == 1500
