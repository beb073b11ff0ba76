"""The page and the browser module, in Chromium, with a recording as its microphone."""

import contextlib
import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from diarist_clients import Client
from tests.proxy import Relay
from tests.serving import serving
from tests.support import (
    DIALOGUE,
    THREE_LINES_S,
    captioner,
    dialogue,
    hiss,
    misheard,
    program,
    resampled,
    speech,
    wav,
)

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
KEY = "page-key-5c1e9a7d3b"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    captioner()
    with serving(tmp_path_factory.mktemp("page"), DIARIST_CHECKPOINT_SECONDS=2) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    talk = np.concatenate((hiss(1), dialogue(), hiss(60)))
    (path := tmp_path_factory.mktemp("audio") / "talk.wav").write_bytes(
        wav(resampled(talk, 48_000), 48_000)
    )
    microphone = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={path}"]
    with sync_playwright() as playwright:
        flags = [*QUIET, "--disable-quic", "--mute-audio", *microphone]
        yield playwright.chromium.launch(executable_path=program("chromium"), args=flags)


@pytest.fixture
def page(browser):
    with browser.new_context(permissions=["microphone"]) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        yield page
    assert not faults


def click(page, name):
    page.get_by_role("button", name=name).click()


def said(page):
    lines = page.locator("#captions p").all()
    return [[line.locator(part).text_content() for part in (".name", ".text")] for line in lines]


def open_file(page, seconds):
    upload = {"name": "talk.wav", "mimeType": "audio/wav", "buffer": wav(speech(seconds))}
    page.locator("#file").set_input_files(upload)
    expect(page.locator("#status")).to_have_text("Finished")


def test_the_microphone_is_captioned_by_speaker_across_a_lost_connection(server, page):
    with contextlib.closing(Relay(server.port)) as relay:
        page.goto(relay.http)
        click(page, "Start the microphone")
        expect(page.locator("#captions")).to_contain_text("garden")
        relay.is_down = True
        relay.cut()
        expect(page.locator("#notice")).to_contain_text("connection was lost")
        page.wait_for_timeout(1500)
        relay.is_down = False
        expect(page.locator("#captions .text :not(.interim)").last).to_contain_text("perhaps")
        expect(page.locator("#notice")).not_to_contain_text("lost")

        click(page, "Rename or remember S2")
        page.get_by_label("Name", exact=True).fill("Host")
        page.get_by_label("Remember this voice").check()
        click(page, "Save")
        expect(page.locator("#voices")).to_contain_text("Host")
        click(page, "Stop")
        expect(page.locator("#status")).to_have_text("Finished")
    assert page.locator("#speakers .name").all_text_contents() == ["S1", "Host"]
    assert misheard(said(page), DIALOGUE) < 0.2
    assert server.metrics()["diarist_checkpoints_total resumed"] == 1


def test_a_voice_is_named_by_keyboard_exported_as_text_and_known_next_time(server, page):
    page.set_viewport_size({"width": 360, "height": 720})
    page.goto(server.http)
    open_file(page, 10.5)
    page.get_by_role("button", name="Rename or remember S2").focus()
    page.keyboard.press("Enter")
    page.keyboard.type("<i>Zoë</i>")
    for key in ("Tab", "Space", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#speakers .name").last).to_be_focused()
    assert said(page)[-1][0] == "<i>Zoë</i>"
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.get_by_label("Export format").select_option("vtt")
    with page.expect_download() as download:
        click(page, "Export")
    assert "&lt;i&gt;Zoë&lt;/i&gt;: I walked" in download.value.path().read_text("utf-8")

    page.get_by_label("Export format").select_option("json")
    with page.expect_download() as download:
        click(page, "Export")
    saved = json.loads(download.value.path().read_text("utf-8"))
    assert all(saved["turns"][c["turn"] - 1]["speaker"] == c["speaker"] for c in saved["captions"])

    page.reload()
    open_file(page, THREE_LINES_S)
    expect(page.locator("#speakers .name")).to_have_text(["S1", "<i>Zoë</i>", "S2"])


def test_a_denied_microphone_and_a_bad_file_are_explained(server, page):
    page.context.clear_permissions()
    page.context.grant_permissions([])
    page.goto(server.http)
    click(page, "Start the microphone")
    expect(page.locator("#notice")).to_contain_text("microphone is blocked")
    page.locator("#file").set_input_files({"name": "a.wav", "mimeType": "x/y", "buffer": b"none"})
    expect(page.locator("#notice")).to_contain_text("Not a known audio")


def test_with_keys_the_page_asks_for_one_and_another_site_uses_a_token(server, page, tmp_path):
    with serving(tmp_path, DIARIST_API_KEYS=KEY) as keyed:
        page.goto(keyed.http)
        page.get_by_label("API key").fill(KEY)
        page.keyboard.press("Enter")
        expect(page.locator("#key-form")).to_be_hidden()
        click(page, "Play the example")
        expect(page.locator("#captions")).to_contain_text(re.compile("good morning", re.IGNORECASE))
        click(page, "Stop")
        expect(page.locator("#status")).to_have_text("Finished")

        page.goto(f"{server.http}/health")
        settings = json.dumps({"url": keyed.http, "token": Client(keyed.http, KEY).token()})
        summary = page.evaluate(f"""async () => {{
            const {{ Diarist }} = await import("{keyed.http}/web/diarist.js");
            const live = new Diarist({settings});
            await live.start(await navigator.mediaDevices.getUserMedia({{ audio: true }}));
            await new Promise((resolve) => live.on("change", resolve));
            return live.stop();
        }}""")
    assert summary["speakers"] == ["S1"]


def test_the_browser_module_stops_if_the_service_wants_audio_from_another_byte(server, page):
    def one_byte_off(route):
        far = route.connect_to_server()
        far.on_message(lambda text: route.send(text.replace('"offset":0}', '"offset":1}')))

    page.route_web_socket(re.compile("sample_rate"), one_byte_off)
    page.goto(server.http)
    click(page, "Start the microphone")
    expect(page.locator("#notice")).to_contain_text("wants audio from byte 1, not 0")
