"""tus uploads to a real server."""

import random
import socket

import pytest
from tusclient.client import TusClient

from tests.service.processes import wait_until
from tests.service.servers import TUS

CONTENT = random.Random(0).randbytes(11_000_000)


def begin(api, size=None):
    response = api.begin_upload("reads.bam", len(CONTENT) if size is None else size)
    return response.raise_for_status().headers["Location"].rpartition("/")[2]


def offset_of(api, file_id):
    return int(api.head(f"/api/uploads/{file_id}", headers=TUS).headers["Upload-Offset"])


def half_sent(server, file_id, n_bytes):
    """An open connection that has promised all of CONTENT, and sent only the start."""
    connection = socket.create_connection(("127.0.0.1", server.port))
    headers = TUS | {"Host": "127.0.0.1", "Authorization": f"Bearer {server.token}"}
    headers |= {"Upload-Offset": 0, "Content-Length": len(CONTENT)}
    lines = [f"PATCH /api/uploads/{file_id} HTTP/1.1", *(f"{k}: {v}" for k, v in headers.items())]
    connection.sendall("\r\n".join([*lines, "", ""]).encode() + CONTENT[:n_bytes])
    return connection


def resume(server, file_id):
    offset = offset_of(server.api, file_id)
    assert 0 < offset < len(CONTENT)
    server.api.send_bytes(file_id, offset, CONTENT[offset:]).raise_for_status()


def assert_whole(server, file_id):
    assert server.api.json("GET", f"/api/files/{file_id}")["complete"]
    assert server.store.folders.upload(file_id).read_bytes() == CONTENT


def test_a_stock_client_uploads_and_another_resumes(idle_server, tmp_path):
    path = tmp_path / "reads.bam"
    path.write_bytes(CONTENT)
    headers = {"Authorization": f"Bearer {idle_server.token}"}
    client = TusClient(f"{idle_server.url}/api/uploads", headers)
    with path.open("rb") as file:
        options = {"file_stream": file, "chunk_size": 3_000_000}
        first = client.uploader(metadata={"filename": "Zoë/reads.bam"}, **options)
        first.upload(stop_at=6_000_000)
        second = client.uploader(url=first.url, **options)
        assert second.offset == 6_000_000
        second.upload()
    file_id = first.url.rpartition("/")[2]
    assert_whole(idle_server, file_id)
    assert idle_server.api.json("GET", f"/api/files/{file_id}")["name"] == "Zoë/reads.bam"


def test_an_upload_resumes_after_a_cut(idle_server):
    file_id = begin(idle_server.api)
    with half_sent(idle_server, file_id, 100_000):
        offset_of(idle_server.api, file_id)
    wait_until(lambda: offset_of(idle_server.api, file_id))
    resume(idle_server, file_id)
    assert_whole(idle_server, file_id)


def test_a_stalled_request_neither_blocks_nor_spoils_the_one_that_resumes(idle_server):
    file_id = begin(idle_server.api)
    with half_sent(idle_server, file_id, 6_000_000) as stalled:
        wait_until(lambda: offset_of(idle_server.api, file_id) > 4_000_000)
        resume(idle_server, file_id)
        stalled.sendall(CONTENT[6_000_000:])
        assert stalled.recv(100).startswith(b"HTTP/1.1 409")
    assert_whole(idle_server, file_id)


def test_an_upload_resumes_after_the_server_is_killed(idle_server):
    file_id = begin(idle_server.api)
    with half_sent(idle_server, file_id, 6_000_000):
        wait_until(lambda: offset_of(idle_server.api, file_id))
        idle_server.kill()
    idle_server.start()
    resume(idle_server, file_id)
    assert_whole(idle_server, file_id)


def test_an_upload_killed_after_its_last_byte_is_finished_by_asking(idle_server):
    file_id = begin(idle_server.api)
    idle_server.store.folders.upload(file_id).write_bytes(CONTENT)
    assert offset_of(idle_server.api, file_id) == len(CONTENT)
    assert_whole(idle_server, file_id)


@pytest.mark.parametrize(
    ("headers", "content", "status"),
    [
        ({"Upload-Offset": "0"}, b"ab", 409),
        ({"Upload-Offset": "5"}, b"ab", 409),
        ({"Upload-Offset": "-1"}, b"ab", 422),
        ({}, b"0123456789", 413),
        ({}, [b"01234", b"56789"], 413),
        ({"Content-Type": "text/plain"}, b"ab", 415),
        ({"Tus-Resumable": "0.2.2"}, b"ab", 412),
        ({"Authorization": "Bearer wrong"}, b"ab", 401),
    ],
)
def test_a_refused_request_writes_nothing(idle_server, headers, content, status):
    file_id = begin(idle_server.api, 10)
    idle_server.api.send_bytes(file_id, 0, b"abc").raise_for_status()
    headers = TUS | {"Upload-Offset": "3"} | headers
    response = idle_server.api.patch(f"/api/uploads/{file_id}", content=content, headers=headers)
    assert response.status_code == status
    assert idle_server.store.folders.upload(file_id).read_bytes() == b"abc"


def test_the_size_limit_and_the_quota_refuse_before_a_byte_is_sent(new_user):
    api = new_user(quota_bytes=1000)
    assert api.begin_upload("big.bam", 10**9 + 1).json()["code"] == "upload_too_large"
    file_id = begin(api, 600)
    assert api.begin_upload("more.bam", 600).json()["code"] == "over_quota"
    assert api.json("GET", "/api/account/usage")["uploads"] == 600
    api.delete(f"/api/uploads/{file_id}").raise_for_status()
    assert api.begin_upload("more.bam", 600).status_code == 201


def test_a_run_refuses_an_unfinished_upload_and_holds_on_to_a_finished_one(idle_server, new_user):
    api = new_user()
    file_id = begin(api, 3)
    body = {"inputs": {"rna_bam": [file_id]}}
    assert api.post("/api/runs", json=body).json()["detail"].startswith("reads.bam: Its upload")
    api.send_bytes(file_id, 0, b"abc")
    run = api.json("POST", "/api/runs", body)
    assert run["progress"]["no_worker"]
    assert api.delete(f"/api/files/{file_id}").json()["code"] == "file_in_use"
    api.json("POST", f"/api/runs/{run['id']}/cancel")
    api.json("DELETE", f"/api/files/{file_id}")
    assert not idle_server.store.folders.upload(file_id).exists()
    assert api.post(f"/api/runs/{run['id']}/retry").json()["code"] == "input_deleted"


def test_room_is_made_for_all_files_of_a_run_or_for_none(new_user):
    api = new_user(quota_bytes=10**6)

    def reserve(**sizes):
        files = [{"name": name, "size": size, "fingerprint": "f"} for name, size in sizes.items()]
        return api.post("/api/files", json=files).json()

    (earlier,) = reserve(a=400_000)
    api.send_bytes(earlier["id"], 0, b"abc").raise_for_status()
    assert reserve(b=500_000, c=334_100)["detail"] == (
        "You use 400 kB of your quota of 1 MB, and this needs 834 kB more. "
        "Delete at least 235 kB of uploads or runs, or ask for a larger quota."
    )
    assert reserve(b=600_000)["code"] == "over_quota"  # it fits, but then no run could start
    assert len(api.json("GET", "/api/files")) == 1
    again, new = reserve(a=400_000, b=500_000)
    assert (again["id"], again["received"], new["received"]) == (earlier["id"], 3, 0)
    same = [{"name": "a", "size": 400_000, "fingerprint": "f"}]
    assert new_user().json("POST", "/api/files", same)[0]["id"] != earlier["id"]


def test_a_client_with_only_post_and_a_trailing_slash_is_served(idle_server):
    api = idle_server.api
    assert api.options("/api/uploads/").headers["Tus-Version"] == "1.0.0"
    url = api.post("/api/uploads/", headers=TUS | {"Upload-Length": "3"}).headers["Location"]

    def send(method, content=None, **headers):
        headers = TUS | {"X-HTTP-Method-Override": method, "Upload-Offset": "0"} | headers
        return api.post(f"{url}/", content=content, headers=headers)

    refused = send("PATCH", b"no", **{"Tus-Resumable": "0.2.2"})
    assert (refused.status_code, refused.headers["Tus-Version"]) == (412, "1.0.0")
    assert send("PATCH", b"ab").status_code == 204
    assert send("HEAD").headers["Upload-Offset"] == "2"
    assert send("DELETE").status_code == 204
    assert send("HEAD").json()["code"] == "not_found"
