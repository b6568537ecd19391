"""The last step before Chromium, run as a script inside its namespaces, with the standard library only.

It opens the proxy's two ports where Chromium can reach them, hands them to the sandbox outside, and becomes
Chromium. So no relay runs beside the browser, and when the sandbox dies the browser has no network at all.
"""

import os
import socket
import sys

_DISABLE = "--disable-features="


def _become_chromium(handover: str, user: str, chromium: str, *flags: str) -> None:
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(handover)
        socket.send_fds(line, [b"."], [listener.fileno() for listener in listeners])
    web, websockets = (f"http://127.0.0.1:{listener.getsockname()[1]}" for listener in listeners)
    # Chromium prefers the `socks` entry for WebSockets, which is the only way to tell them from HTTPS.
    proxy = f"--proxy-server=http={web};https={web};socks={websockets}"
    # Of a repeated flag only the last counts, and both Playwright and the sandbox disable features.
    disabled = ",".join(flag.removeprefix(_DISABLE) for flag in flags if flag.startswith(_DISABLE))
    if int(user) != os.getuid():
        os.setgroups([])
        os.setgid(int(user))
        os.setuid(int(user))
    os.execv(chromium, [chromium, *flags, proxy, _DISABLE + disabled])


if __name__ == "__main__":
    _become_chromium(*sys.argv[1:])
