"""A video file, and a stream from a server on loopback."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from lab import ROOT, state_is, task_is, until

RED = np.full((480, 800, 3), (0, 0, 255), np.uint8)  # as OpenCV has it


def is_red(pixels):
    return pixels.dtype == np.uint8 and tuple(pixels[9, 9] > 128) == (True, False, False)


@pytest.fixture
def video(lab):
    writer = cv2.VideoWriter(str(lab.folder / "a film.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 20, (800, 480))
    for _ in range(10):
        writer.write(RED)
    writer.release()
    return lab.folder / "a film.avi"


async def test_the_example_plays_a_file(lab, me, video, monkeypatch):
    monkeypatch.setenv("CAMERA", str(video))
    lab.spawn("up", ROOT / "configs" / "camera.yaml", "--ecology", "default")
    await task_is(me, "look", "running")
    async with me.subscribe("camera/image") as images:
        for _ in range(12):  # more than the file has
            pixels = (await anext(images)).value
            assert pixels.shape == (384, 640, 3) and is_red(pixels)


async def test_a_file_ends_and_its_projection_follows_its_scale(lab, me, video):
    settings = "{source: a film.avi, width: 400, projection: [[8, 0, 0, 4], [0, 8, 0, 2], [0, 0, 0, 1]]}"
    lab.spawn(
        "up",
        lab.write(
            "a.yaml",
            f"components:\n  c: {{use: camera, with: {settings}}}\n  d: {{use: camera, with: {{source: no.avi}}}}",
        ),
    )
    await state_is(me, "c", "done")
    assert (await me.get("c/frames")).value["projection"].tolist() == [[4, 0, 0, 2], [0, 4, 0, 1], [0, 0, 0, 1]]
    assert "there is no file" in (await state_is(me, "d", "failed"))["reason"]


async def test_a_stream_comes_back_and_keeps_its_password(lab, me):
    is_on, jpeg = threading.Event(), cv2.imencode(".jpg", RED)[1].tobytes()

    class Stream(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if is_on.is_set() else 503)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
            self.end_headers()
            with suppress(OSError):
                for _ in range(2000):
                    if is_on.is_set():
                        self.wfile.write(
                            b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
                            % (len(jpeg), jpeg)
                        )
                        time.sleep(0.02)  # its frame rate

    with ThreadingHTTPServer(("127.0.0.1", 0), Stream) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://me:hunter2@127.0.0.1:{server.server_port}/video?key=hunter3"
        up = lab.spawn("up", lab.write("a.yaml", f"components:\n  c: {{use: camera, with: {{source: '{url}'}}}}"))
        for _ in range(2):
            assert f"http://127.0.0.1:{server.server_port}" in (await state_is(me, "c", "failed"))["reason"]
            assert not await me.find("c/image")
            is_on.set()
            await until(me, "c/image", is_red)
            is_on.clear()
        server.shutdown()
    assert "hunter" not in up.output() + repr(await me.call("c/@describe"))
