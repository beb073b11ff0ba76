"""Keys, tokens, origins and hosts."""

import random
import time

import pytest
from websockets.exceptions import InvalidStatus

from diarist_service.settings import Settings
from tests.serving import END, bearer, converse, refusal, serving
from tests.support import command, speech, wav

OURS, THEIRS = "first-key-3b9f1c7a5e", 'second\'a "key"-8d2e6f4b0a'
APP = "https://app.example.com"
CLIP = wav(speech(2))


def handshake(server, query="", **options):
    try:
        return converse(server, query, END, **options)[1]
    except InvalidStatus as error:
        return error.response.status_code


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    settings = {"DIARIST_API_KEYS": f"{OURS}, {THEIRS}", "DIARIST_TOKEN_SECONDS": 3}
    with serving(tmp_path_factory.mktemp("keyed"), **settings) as running:
        yield running
    written = running.log.read_bytes() + (running.data / "diarist.db").read_bytes()
    assert not any(secret.encode() in written for secret in (OURS, THEIRS, "token=", "Traceback"))


def test_it_will_not_listen_beyond_loopback_unguarded(tmp_path):
    refused = command("serve", "--host", "0.0.0.0", DIARIST_DATA_DIR=tmp_path)
    assert refused.returncode == 1
    assert "DIARIST_API_KEYS" in refused.stderr


@pytest.mark.parametrize(
    "key", ["Xk9-a", "a" * 32, "password" * 3, "0123456789abcdef", f"{OURS},short", " , "]
)
def test_a_key_that_could_be_guessed_is_refused_on_a_network_address(tmp_path, key):
    refused = command("serve", "--host=0.0.0.0", DIARIST_API_KEYS=key, DIARIST_DATA_DIR=tmp_path)
    assert (refused.returncode, "api_keys" in refused.stderr.lower()) == (1, True)
    assert OURS not in refused.stderr


def test_random_keys_of_the_least_length_are_not_taken_for_guessable():
    keys = [random.Random(seed).randbytes(8).hex() for seed in range(2000)]
    Settings(host="0.0.0.0", api_keys=",".join(keys)).check_guarded()


@pytest.mark.parametrize(
    "headers",
    [{}, bearer("wrong"), bearer("a"), bearer("second"), bearer(OURS[:-1]), {"X-API-Key": b"\xe9"}],
)
def test_all_but_the_public_pages_need_a_key(keyed, headers):
    spec, tried = keyed.get("/openapi.json").json(), 0
    for path, methods in spec["paths"].items():
        for method in methods:
            if path != "/health" and "schemas" not in path:
                reply = keyed.request(method, path, headers=headers)
                assert reply.status_code == 401, path
                tried += 1
    assert tried >= 13
    assert keyed.get("/health").json()["needs_key"]


def test_a_stream_takes_a_key_in_a_header_but_never_in_its_address(keyed):
    assert handshake(keyed, additional_headers=bearer(OURS)) == 1000
    assert handshake(keyed) == handshake(keyed, f"token={OURS}") == 401


def test_a_token_opens_streams_and_uploads_for_a_while_and_nothing_else(keyed):
    token = keyed.post("/v1/tokens", headers=bearer(THEIRS)).json()["token"]
    assert handshake(keyed, f"token={token}", origin=APP) == 1000
    assert handshake(keyed, f"token=A{token}") == 401
    for method, path in (("POST", "/v1/tokens"), ("GET", "/v1/jobs"), ("GET", "/metrics")):
        assert refusal(keyed.request(method, path, headers=bearer(token))) == (403, "forbidden")
    assert keyed.post("/v1/diarize", content=CLIP, headers=bearer(token)).is_success
    time.sleep(4)
    assert "expired" in keyed.post("/v1/diarize", headers=bearer(token)).json()["message"]


def test_a_key_sees_only_its_own_jobs(keyed):
    path = keyed.post("/v1/jobs", content=CLIP, headers=bearer(OURS)).headers["Location"]
    for method, tail in (("GET", ""), ("GET", "/result"), ("POST", "/cancel"), ("DELETE", "")):
        assert keyed.request(method, path + tail, headers=bearer(THEIRS)).status_code == 404
    assert keyed.get("/v1/jobs", headers=bearer(THEIRS)).json() == {"jobs": []}
    assert len(keyed.get("/v1/jobs", headers={"X-API-Key": OURS}).json()["jobs"]) == 1


@pytest.mark.parametrize("origin", [APP, "null", "http://127.0.0.1:1", "http://localhost.example"])
def test_another_origins_page_cannot_use_a_keyless_service(server, origin):
    assert handshake(server, origin=origin) == 403
    reply = server.post("/v1/jobs", content=CLIP, headers={"Origin": origin})
    assert refusal(reply) == (403, "forbidden")
    assert handshake(server, origin=server.http) == 1000


def test_a_name_that_was_pointed_at_this_machine_is_refused(server):
    def status(host):
        return server.get(
            "/v1/jobs", headers={"Host": host, "Origin": f"http://{host}"}
        ).status_code

    assert {status(host) for host in ("rebound.example", "127.0.0.1.example", "[")} == {403}
    assert {status(host) for host in ("localhost:8000", "[::1]:8000")} == {200}


def test_an_operator_can_allow_origins_and_leave_callers_to_a_proxy(tmp_path):
    settings = {"DIARIST_ALLOWED_ORIGINS": f'["{APP}/"]', "DIARIST_PROXY_AUTHENTICATES": "true"}
    with serving(tmp_path, **settings) as server:
        asking = {"Origin": APP, "Access-Control-Request-Method": "DELETE", "Host": "api.example"}
        reply = server.options("/v1/jobs/1", headers=asking)
        assert reply.headers["Access-Control-Allow-Origin"] == APP
        assert handshake(server, origin=APP) == 1000
        assert handshake(server, origin="https://other.example.com") == 403
