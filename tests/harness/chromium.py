"""The sandbox's own Chromium, with the same fonts and scrollbars, and none of its confinement."""

import shlex
import tempfile
from contextlib import asynccontextmanager
from os import defpath, environ
from pathlib import Path

from playwright.async_api import async_playwright

from sandbox.launcher import IDLE_FEATURES, find_chromium

# Those features are two thirds of what a page costs. A second flag would replace Playwright's list.
_START = """#!/bin/sh
for flag; do case $flag in --disable-features=*) disabled=$flag ;; esac; done
exec {chromium} "$@" "$disabled,{features}"
"""


@asynccontextmanager
async def plain_browser():
    async with async_playwright() as playwright:
        chromium = shlex.quote(str(find_chromium(environ.get("SAYSO_CHROMIUM"), playwright)))
        with tempfile.TemporaryDirectory() as home:
            start = Path(home, "start")
            start.write_text(_START.format(chromium=chromium, features=IDLE_FEATURES), encoding="utf-8")
            start.chmod(0o700)
            async with await playwright.chromium.launch(
                executable_path=start,
                args=[
                    "--disable-gpu",
                    "--disable-software-rasterizer",
                    "--disable-smooth-scrolling",
                    # Chromium's own calls home have nowhere to go.
                    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                ],
                env={"PATH": defpath, "HOME": home, "LANG": "C.UTF-8"},
                ignore_default_args=["--hide-scrollbars"],
            ) as browser:
                yield browser
