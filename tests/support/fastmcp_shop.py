"""A server made with the MCP SDK. Run as a script, it speaks over its standard streams."""

import uuid

from mcp.server.fastmcp import Context, FastMCP
from mcp.types import ToolAnnotations
from pydantic import BaseModel


class Consent(BaseModel):
    given: bool


def shop(**options):
    server = FastMCP("shop", log_level="CRITICAL", **options)

    @server.tool()
    def pay(order: str, idempotency_key: str = "") -> dict:
        return {"id": idempotency_key or str(uuid.uuid4())}

    @server.tool(annotations=ToolAnnotations(readOnlyHint=True))
    def price(order: str) -> int:
        return 42

    @server.tool()
    async def confirm(order: str, context: Context) -> str:
        return (await context.elicit(f"Pay for {order}?", Consent)).action

    return server


if __name__ == "__main__":
    shop().run()
