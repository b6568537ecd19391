"""Runs a program under the user, capabilities and seccomp profile of a Compose service, without an engine.

Usage, as root: `python container.py SERVICE_AS_JSON PROGRAM...`
"""

import json
import os
import sys
from errno import EPERM
from pathlib import Path

import pyseccomp as seccomp

ACTIONS = {"SCMP_ACT_ALLOW": seccomp.ALLOW, "SCMP_ACT_ERRNO": seccomp.ERRNO(EPERM)}
CLONE_NEWUSER = 0x10000000


def load(profile):
    calls = seccomp.SyscallFilter(ACTIONS[profile["defaultAction"]])
    for rule in profile["syscalls"]:
        conditions = [
            seccomp.Arg(each["index"], getattr(seccomp, each["op"].removeprefix("SCMP_CMP_")), each["value"])
            for each in rule.get("args", [])
        ]
        # An engine too skips a call that its libseccomp does not know.
        for name in rule["names"]:
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:
                calls.add_rule(ACTIONS[rule["action"]], name, *conditions)
    calls.load()


def refuse_namespaces():
    """The part of Docker's default profile that matters to a browser."""
    calls = seccomp.SyscallFilter(seccomp.ALLOW)
    for name in ("clone", "unshare"):
        calls.add_rule(
            seccomp.ERRNO(EPERM), name, seccomp.Arg(0, seccomp.MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER)
        )
    calls.load()


if __name__ == "__main__":
    service = json.loads(sys.argv[1])
    assert (service["user"], service["cap_drop"]) == ("0:0", ["ALL"])
    if profiles := [each.removeprefix("seccomp=") for each in service["security_opt"] if "seccomp=" in each]:
        load(json.loads((Path(__file__).parents[2] / profiles[0]).read_bytes()))
    else:
        refuse_namespaces()
    kept = "".join(f",+{name.lower()}" for name in service["cap_add"])
    os.execvp(
        "setpriv",
        ["setpriv", "--no-new-privs", "--inh-caps=-all", f"--bounding-set=-all{kept}", *sys.argv[2:]],
    )
