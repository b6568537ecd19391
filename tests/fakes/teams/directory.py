"""Microsoft Graph's groups."""

import time

from aiohttp import web

from tests.fakes.teams.connector import object_id
from tests.fakes.teams.rules import Refusal, require


class Directory:
    def __init__(self, identity):
        self._identity, self._groups = identity, {}

    def group(self, name, *members):
        """Makes or replaces a group of people, and of other groups. Returns its id."""
        self._groups[object_id(name)] = [object_id(member) for member in members]
        return f"teams:{object_id(name)}"

    def _admit(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self._identity.for_graph.get(token, 0) <= time.monotonic():
            raise Refusal(401, "InvalidAuthenticationToken", earned=token in self._identity.issued)
        if "GroupMember.Read.All" not in self._identity.roles:
            raise Refusal(403, "Authorization_RequestDenied")
        require(1 <= int(request.query.get("$top", 100)) <= 999, "$top is out of range")

    def _within(self, group):
        return [each for member in self._groups.get(group, ()) for each in (member, *self._within(member))]

    async def groups(self, request):
        self._admit(request)
        return web.json_response({"value": [{"id": each} for each in self._groups][:1]})

    async def members(self, request):
        """Two to a page, as Graph may give fewer than it is asked for."""
        self._admit(request)
        if (group := request.match_info["id"].lower()) not in self._groups:
            raise Refusal(404, "Request_ResourceNotFound")
        members, start = self._within(group), int(request.query.get("$skiptoken", 0))
        page = {
            "value": [
                {"@odata.type": f"#microsoft.graph.{'group' if each in self._groups else 'user'}", "id": each}
                for each in members[start : start + 2]
            ]
        }
        if members[start + 2 :]:
            page["@odata.nextLink"] = str(request.url.update_query({"$skiptoken": start + 2}))
        return web.json_response(page)
