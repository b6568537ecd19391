"""The folder and the start script of one Chromium, under bubblewrap where the host allows."""

import contextlib
import fcntl
import json
import os
import shlex
import shutil
import socket
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from sandbox.wire import Isolation

NOBODY = 65534
_PREFIX = "sayso-browser-"
_SCRIPT = "start"
_INSIDE = Path(__file__).with_name("inside.py").resolve()
_PYTHON = Path(sys.executable).resolve()
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib64", "/var/cache/fontconfig", "/sys/devices/system/cpu"),
    *("/etc/alternatives", "/etc/chromium", "/etc/chromium.d", "/etc/fonts", "/etc/ld.so.cache"),
)


@dataclass(frozen=True)
class Confinement:
    isolation: Isolation
    user: int
    sandboxed: bool
    """Whether Chromium puts its own sandbox around each page."""

    @property
    def warning(self) -> str:
        """What makes a page that breaks into Chromium more dangerous than it need be."""
        faults = {
            "without its own sandbox": not self.sandboxed,
            "as root": self.user == 0,
            "with access to every site's secrets": self.isolation == "proxy" and self.user == os.getuid(),
        }
        found = ", ".join(fault for fault, present in faults.items() if present)
        return found and f"Chromium runs {found}"


def confinements() -> list[Confinement]:
    """The ways to confine Chromium, best first."""
    users = [NOBODY, 0] if os.getuid() == 0 else [os.getuid()]
    kinds: list[tuple[Isolation, bool]] = [
        ("full", True),
        ("namespace", False),
        ("proxy", True),
        ("proxy", False),
    ]
    # Chromium refuses to use its own sandbox as root.
    return [Confinement(level, user, own) for level, own in kinds for user in users if user or not own]


class Jail:
    def __init__(self, chromium: Path, confinement: Confinement, home: Path, certificates: list[str]) -> None:
        # Not under SAYSO_HOME: the browser's user may not enter it, and a socket's path must be short.
        self.folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        with contextlib.ExitStack() as undo:
            undo.callback(shutil.rmtree, self.folder, ignore_errors=True)
            lock = os.open(self.folder, os.O_RDONLY)
            undo.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.handover = undo.enter_context(socket.socket(socket.AF_UNIX))
            self._furnish(chromium, confinement, home, certificates)
            self._undo = undo.pop_all()

    def _furnish(self, chromium: Path, confinement: Confinement, home: Path, certificates: list[str]) -> None:
        self.script = self.folder / _SCRIPT
        own = self.folder / "own"
        self.downloads = own / "downloads"
        self.env: dict[str, str | float | bool] = {
            "PATH": os.defpath,
            "HOME": str(own),
            "TMPDIR": str(own),
            "LANG": "C.UTF-8",
        }
        profile = own / "profile"
        (profile / "Default").mkdir(parents=True)
        self.downloads.mkdir()
        preferences = {
            "certificates": {"ca_certificates": certificates},
            # Nothing is fetched or connected on a guess.
            "net": {"network_prediction_options": 2},
            "plugins": {"always_open_pdf_externally": True},
        }
        (profile / "Default" / "Preferences").write_text(json.dumps(preferences), encoding="utf-8")
        own.chmod(0o700)
        self.folder.chmod(0o711)
        if confinement.user != os.getuid():
            for path in (own, *own.rglob("*")):
                os.chown(path, confinement.user, confinement.user)

        handover = self.folder / "handover"
        self.handover.bind(str(handover))
        self.handover.listen()
        self.handover.setblocking(False)
        handover.chmod(0o600)
        command = [_PYTHON, "-I", "-S", _INSIDE, handover, confinement.user, chromium]
        if confinement.isolation != "proxy":
            mounts = [*_mount("--bind", own), *_mount("--bind", handover)]
            command = [*_bubblewrap(chromium, confinement.user, home), *mounts, *command]
        start, last = shlex.join(map(str, command)), shlex.quote(f"--user-data-dir={profile}")
        self.script.write_text(f'#!/bin/sh\nexec {start} "$@" {last}\n', encoding="utf-8")
        self.script.chmod(0o700)

    def remove(self) -> None:
        self._undo.close()


def remove_abandoned() -> None:
    """Removes the folders of a sandbox that was killed. One in use is locked before it has its script."""
    for script in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_SCRIPT}"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            lock = os.open(script.parent, os.O_RDONLY | os.O_NOFOLLOW)
            stack.callback(os.close, lock)
            if os.fstat(lock).st_uid == os.getuid():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(script.parent)


def _mount(how: str, path: Path) -> list[object]:
    # Left to itself, bubblewrap makes the missing parents of a mount readable by root alone.
    return ["--dir", path.parent, how, path, path]


def _bubblewrap(chromium: Path, user: int, home: Path) -> list[object]:
    """The bubblewrap command: no network, no other process, and only the host's programs and fonts, read-only."""
    words: list[object] = [shutil.which("bwrap"), "--die-with-parent", "--new-session"]
    words += ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]
    words += ["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--tmpfs", "/tmp", "--chdir", "/"]
    if user == 0:
        # With its capabilities root could undo the mounts. Any other user loses them by itself.
        words += ["--cap-drop", "ALL"]
    shared = [*map(Path, _SYSTEM), Path(sys.base_prefix).resolve(), chromium.parent]
    for path in shared:
        words += _mount("--ro-bind-try", path)
    # An install under /usr must not show the browser its data folder or its .env.
    for private in (home.resolve(), Path.cwd()):
        if private.is_dir() and any(path in private.parents for path in shared):
            words += ["--tmpfs", private]
    return [*words, *_mount("--ro-bind", _INSIDE)]
