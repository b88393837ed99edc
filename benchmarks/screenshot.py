"""Photographs the console of the demo just after a camera is broken: the graph above, and the floor plan below."""

import io
import os
import re
import subprocess
import sys
import tempfile

from browser import chromium
from PIL import Image

with tempfile.TemporaryDirectory() as home, chromium() as browser:
    command = [sys.executable, "-m", "peis", "demo"]
    demo = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"PEIS_HOME": home})
    try:
        url = next(found[0] for line in demo.stdout if (found := re.search(r"http://\S+", line)))
        graph, floor = (browser.new_page(viewport={"width": 1280, "height": height}) for height in (600, 790))
        graph.goto(url)
        floor.goto(url.replace("/?", "/floor?"))
        next(line for line in demo.stdout if "50% clean" in line)
        link = graph.locator('.edge:not(.dropped)[data-link$="ceiling-tracker/frames"]')
        camera = link.get_attribute("data-link", timeout=60_000).partition("/")[0]
        floor.locator(".camera", has_text=camera).get_by_text("Break").click()
        graph.locator(f'.node.stopped[data-name="{camera}"]').wait_for()
        floor.locator(".news", has_text="stopped by hand").wait_for()
        bottom = Image.open(io.BytesIO(floor.screenshot()))
        graph.wait_for_timeout(2500)  # for the new link's rate
        top = Image.open(io.BytesIO(graph.screenshot()))
    finally:
        demo.terminate()
        demo.communicate()

sheet = Image.new("RGB", (1280, 1390))
sheet.paste(top)
sheet.paste(bottom, (0, 600))
sheet.quantize(256).save(sys.argv[1], optimize=True)
