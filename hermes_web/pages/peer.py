"""Which local user is at the other end of a connection. Only Linux tells."""

import socket
import sys
from contextlib import suppress
from pathlib import Path

_ESTABLISHED = "01"


def user_id(address: str, port: str, server_port: str) -> str:
    """Empty if the peer is on another computer or cannot be found."""
    with suppress(OSError, ValueError):
        client, server = f"{_as_kernel_writes(address)}:{int(port):04X}", f":{int(server_port):04X}"
        # The table can skip a row while it changes, so a miss is tried again.
        for table in ("tcp", "tcp6", "tcp", "tcp6"):
            with suppress(FileNotFoundError), Path("/proc/net", table).open(encoding="ascii") as rows:
                for fields in (row.split() for row in rows if client in row):
                    if (
                        fields[1].endswith(client)
                        and fields[2].endswith(server)
                        and fields[3] == _ESTABLISHED
                    ):
                        return fields[7]
    return ""


def _as_kernel_writes(address: str) -> str:
    packed = socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)
    words = (int.from_bytes(packed[i : i + 4], sys.byteorder) for i in range(0, len(packed), 4))
    return "".join(f"{word:08X}" for word in words)
