"""Has a service write its console's route table to routes.json, and add a route that states no role."""

import json
from pathlib import Path

from aiohttp import web

from adapters.console.roles import role_of
from sayso import servers


async def forgotten(_):
    return web.Response(text="Open")


async def write_table(console):
    routes = (each for each in console.router.routes() if each.handler is not forgotten)
    table = [(each.method, each.resource.canonical, role_of(each)) for each in routes]
    Path("routes.json").write_text(json.dumps(table))


def prepare():
    def private_app(*parts, build=servers.private_app):
        console = build(*parts)
        console.router.add_get("/forgotten", forgotten)
        console.on_startup.append(write_table)
        return console

    servers.private_app = private_app
