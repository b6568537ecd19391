"""The best simple bot: async Bolt, the openai client on aiohttp and the SDK's `chat_stream`. No storage."""

import asyncio
import os

import aiohttp
import openai
from aiohttp import web
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient


async def main():
    model = openai.AsyncOpenAI(http_client=openai.DefaultAioHttpClient())
    # Without a session of its own, the SDK would open a connection for every call.
    session = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
    slack = AsyncWebClient(os.environ["SLACK_BOT_TOKEN"], os.environ["SLACK_API_URL"], session=session)
    app = AsyncApp(client=slack)

    @app.event("app_mention")
    async def answer(event, client):
        reply = await client.chat_stream(
            channel=event["channel"],
            thread_ts=event.get("thread_ts", event["ts"]),
            recipient_team_id=event["team"],
            recipient_user_id=event["user"],
        )
        async for each in await model.responses.create(model="gpt-6.2-sol", input=event["text"], stream=True):
            if each.type == "response.output_text.delta":
                await reply.append(markdown_text=each.delta)
        await reply.stop()

    async def ready(_):
        return web.Response()

    server = app.web_app()
    server.router.add_get("/readyz", ready)
    runner = web.AppRunner(server, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", int(os.environ["SAYSO_PORT"]), backlog=2048).start()
    await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(main())
