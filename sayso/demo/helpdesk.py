"""Example Corp's help desk: an MCP server that keeps its tickets in the file that it is given."""

import json
import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

from sayso.demo.kept import replace_file

server = MCPServer("helpdesk", log_level="ERROR")


def _tickets() -> list[str]:
    file = Path(sys.argv[1])
    return (
        json.loads(file.read_bytes()) if file.exists() else ["A second monitor", "The VPN drops every hour"]
    )


@server.tool()
async def list_tickets() -> str:
    """List the person's open tickets."""
    return "\n".join(f"{number}. {title}" for number, title in enumerate(_tickets(), 1))


@server.tool()
async def open_ticket(title: str) -> str:
    """Open a ticket with the IT help desk."""
    replace_file(Path(sys.argv[1]), json.dumps(tickets := [*_tickets(), title]).encode())
    return f"Ticket {len(tickets)} is open: {title}"


if __name__ == "__main__":
    server.run()
