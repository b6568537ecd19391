"""What passes between the service and a worker: two lengths, some JSON, then bytes."""

import json
import struct
from typing import Any

LENGTHS = struct.Struct("!II")


def preamble(header: dict[str, Any], body: bytes) -> bytes:
    encoded = json.dumps(header).encode()
    return LENGTHS.pack(len(encoded), len(body)) + encoded
