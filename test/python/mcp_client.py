"""Calls one tool with the official Python client, approves what it is asked, and prints what happened.

Usage: python mcp_client.py (legacy|auto) TOOL ARGUMENTS (URL | COMMAND...)
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitRequestParams, ElicitResult


async def main(mode: str, name: str, arguments: str, target: str, *args: str) -> None:
    asked: list[str] = []

    async def approve(context: object, params: ElicitRequestParams) -> ElicitResult:
        asked.append(params.message)
        return ElicitResult(action="accept", content={})

    headers = {"Authorization": f"Bearer {os.environ.get('ESTRIBO_TOKEN')}"}
    async with httpx2.AsyncClient(headers=headers, timeout=None) as http:
        server = (
            streamable_http_client(target, http_client=http)
            if target.startswith("http://")
            else StdioServerParameters(command=target, args=list(args))
        )
        async with Client(server, mode=mode, elicitation_callback=approve) as client:
            await client.list_tools()  # so that the client holds the result to the output schema
            result = await client.call_tool(name, json.loads(arguments))
            report = {"version": client.protocol_version, "asked": asked, "output": result.structured_content}
            print(json.dumps(report | {"result": result.model_dump(mode="json")}))


asyncio.run(main(*sys.argv[1:]))
