"""The gate's policy and the site config that feeds it."""

import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from sandbox.graphql import MAX_CHARS, MAX_TOKENS
from sandbox.policy import judge
from sandbox.request import MAX_BODY_BYTES, Request
from sandbox.wire import SiteRules

HR, SSO = "https://hr.test", "https://sso.test"
RULES = SiteRules(
    origins=[HR],
    deny=[{"path": "/admin/*"}, {"fields": {"role": "owner"}}, {"method": "DELETE", "path": "/teams/*"}],
    ask=[{"method": "GET", "path": "/approve"}],
    reads=[
        {"method": "post", "path": "/search*"},
        {"path": "/graphql"},
        {"path": "/users", "fields": {"action": "list", "confirm": ""}},
        {"method": "GET", "path": "/users/*/delete"},
    ],
    drop=[{"path": "/ping"}],
    login={"url": f"{HR}/login", "origins": [SSO], "renewals": [f"{HR}/acs", f"{SSO}/token"]},
)


def verdict(line, body="", kind="XHR", secrets=None, **headers):
    method, url = line.split(" ")
    headers["content-type"] = "application/json" if body[:1] in "{[" else "application/x-www-form-urlencoded"
    return judge(
        RULES,
        Request(method, url if "//" in url[:8] and url[0] != "/" else HR + url, headers, body.encode(), kind),
        secrets,
    )


@pytest.mark.parametrize(
    ("line", "body", "expected"),
    [
        *(("GET https://other.test/", "", "refused"), ("GET http://hr.test/", "", "refused")),
        *(("GET https://hr.test:444/", "", "refused"), ("GET https://hr.test.other.test/", "", "refused")),
        *(
            ("GET /admin/x", "", "denied"),
            ("GET /%41dmin/x", "", "denied"),
            ("GET //admin;a/x", "", "denied"),
        ),
        *(("GET /a/..%2Fadmin/x", "", "denied"), ("POST /search", "role=a&role=Owner", "denied")),
        *(
            ("GET /approve", "", "held"),
            ("GET /deleteUser", "", "held"),
            ("GET /x?do=revoke_key", "", "held"),
        ),
        *(("GET /x?remove=1", "", "held"), ("POST /search/delete", "", "held")),
        *(
            ("GET /x?q=delete", "", "pass"),
            ("GET /issue?@search_text=remove&@action=search", "", "pass"),
            ("GET /issue?title=remove&action_item_text=delete", "", "pass"),
            ("GET /issue?@search_text=printer&@action=remove", "", "held"),
            ("GET /x?bulkaction=Delete+selected", "", "held"),
            ("GET /x?r=user/delete", "", "held"),
            ("GET /x?actionType=delete", "", "held"),
            ("GET /x?task_name=remove&filter=delete", "", "pass"),
            ("GET /x?next=/a/delete/", "", "pass"),
            ("GET /deleted", "", "pass"),
        ),
        *(("GET /icons/delete.svg", "", "pass"), ("GET /users/7/delete", "", "pass")),
        *(("GET /users/7/keys/1/delete", "", "held"), ("POST /search/by/name", "", "read")),
        *(("POST /users/7/delete", "", "held"), ("HEAD /", "", "pass"), ("OPTIONS /", "", "pass")),
        *(("GET /x?_method=PUT", "", "held"), ("POST /search", "_method=PUT", "held")),
        *(
            ("POST /search", "q=kim", "read"),
            ("PUT /search", "", "held"),
            ("POST /search/..%2Fsave", "", "held"),
        ),
        *(("POST /users", "action=list", "read"), ("POST /users", '{"action": "list"}', "read")),
        *(
            ("POST /users", "action=list&confirm=1", "held"),
            ("POST /users?action=wipe", "action=list", "held"),
        ),
        *(("POST /users", '{"action": "wipe", "action": "list"}', "held"), ("POST /users", "", "held")),
        *(("POST /ping", "", "dropped"), ("GET /ping", "", "pass"), ("PROPFIND /", "", "held")),
        ("GET /graphql?query=mutation{wipe}", "", "held"),
    ],
)
def test_first_match_wins(line, body, expected):
    assert verdict(line, body) == expected


def test_a_beacon_is_dropped_unless_it_is_a_read():
    assert (verdict("POST /save", kind="Ping"), verdict("POST /search", kind="Ping")) == ("dropped", "read")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"query": "{ me { name } }"}, "read"),
        (
            {"query": 'query Q($a: In = {b: 1}) { mutation(s: "} mutation {") ...F } fragment F on U { id }'},
            "read",
        ),
        ({"query": "# mutation\n{ me }", "variables": {"id": 1, "query": "mutation { x }"}}, "read"),
        ([{"query": "{ a }"}, {"query": "{ b }"}], "read"),
        ({"query": "mutation { wipe }"}, "held"),
        ({"query": "query A { me } mutation B { wipe }", "operationName": "B"}, "held"),
        ({"query": '{ a(s: """ " """) } mutation { wipe }'}, "held"),
        ({"query": "{ a } #\rmutation { wipe }"}, "held"),
        ({"query": "subscription { a }"}, "held"),
        ({"query": "{ unclosed"}, "held"),
        *(
            ({"query": text}, "held")
            for text in ("{ a(b: ) }", "query { a ] ( }", "{ a; b }", "type A { b: C }", "")
        ),
        ({"query": "{" + " a" * (MAX_TOKENS - 2) + "}"}, "read"),
        ({"query": "{" + " a" * MAX_TOKENS + "}"}, "held"),
        ({"query": "{a" * 4000 + "}" * 4000}, "held"),
        ([{"query": "{ a }" + " " * 1000}] * (MAX_CHARS // 1000), "held"),
        ([{"query": "{ a }"}, {"query": "mutation { wipe }"}], "held"),
        ([{"query": "{ a }"}, {"operationName": "Wipe"}], "held"),
        ({"query": "{ a }", "extensions": {"persistedQuery": {"sha256Hash": "ab"}}}, "held"),
        ({"id": "ab"}, "held"),
    ],
)
def test_of_graphql_only_queries_are_reads(body, expected):
    assert verdict("POST /graphql", json.dumps(body)) == expected


def test_a_mutation_is_no_read_at_any_address():
    assert verdict("POST /search", '{"query": "mutation { wipe }"}') == "held"
    assert verdict("POST /search", '{"query": "gene mutation"}') == "read"
    assert verdict("POST /search", '{"query": "{ mutation { id } }"}') == "read"


@pytest.mark.parametrize(
    "document",
    [
        "mutation { wipe",
        "mutation { wipe(a: 'b') }",
        "mutation {" + " a" * MAX_TOKENS + "}",
        "#" * MAX_CHARS + "\nmutation { a }",
    ],
    ids=["unclosed", "a dialect", "many tokens", "long"],
)
def test_nor_is_a_mutation_that_does_not_parse(document):
    assert verdict("POST /search", json.dumps({"query": document})) == "held"
    assert verdict(f"GET /api?query={quote(document)}") == "held"


@pytest.mark.parametrize(
    ("line", "body", "mid_task", "signing_in"),
    [
        ("POST /acs", "SAMLResponse=a&RelayState=b", "login", "login"),
        ("POST /acs", "code=a&state=b", "login", "login"),
        ("POST /acs", "SAMLResponse=a&salary=1", "held", "held"),
        ("POST /other", "SAMLResponse=a", "held", "login"),
        (f"POST {SSO}/token", "grant_type=refresh_token&refresh_token=a", "login", "login"),
        (f"POST {SSO}/token", "grant_type=password&password=a", "denied", "login"),
        (f"POST {SSO}/profile", "name=a", "denied", "login"),
        (f"POST {SSO}/users/7/delete", "", "denied", "held"),
        ("POST /teams/7", "_method=delete", "denied", "denied"),
        ("POST /login", "user=a", "held", "login"),
        ("POST /api/session", '{"pw": "s3cret"}', "held", "login"),
        ("POST /save", "days=3", "held", "held"),
    ],
)
def test_what_counts_as_a_login(line, body, mid_task, signing_in):
    assert verdict(line, body, "Document") == mid_task
    assert verdict(line, body, "Document", ["s3cret"]) == signing_in


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    st.sampled_from(["POST", "PUT", "PATCH", "DELETE", "get", "X"]),
    st.text(),
    st.binary(),
    st.sampled_from(["XHR", "Ping", "Document"]),
)
def test_without_rules_no_write_passes(method, path, data, kind):
    assert judge(SiteRules(origins=[HR]), Request(method, f"{HR}/{path}", {}, data, kind)) in (
        "held",
        "dropped",
    )


def test_a_body_over_the_limit_is_not_read():
    entries = [{"bytes": base64.b64encode(bytes(MAX_BODY_BYTES + 3)).decode()}]
    request = {"method": "POST", "url": HR, "headers": {}, "hasPostData": True, "postDataEntries": entries}
    assert Request.paused({"request": request, "resourceType": "XHR"}, "utf-8").data is None


def test_an_origin_is_normalised():
    given = ["https://App.Example.test:443/login", "http://[::1]:8080/", "https://인사.test"]
    assert SiteRules(origins=given).origins == [
        "https://app.example.test",
        "http://[::1]:8080",
        "https://xn--vf4b97j.test",
    ]


@pytest.mark.parametrize(
    ("wrong", "accepted"),
    [
        *(
            ({"origins": [origin]}, "https://host or https://host:port")
            for origin in ("hr.test", "https://*.test", "https://a:b", "ftp://a")
        ),
        ({"reads": [{"path": "search"}]}, '"/search" or "/api/*"'),
        ({"reads": [{"path": "/search?q=*"}]}, "a query as fields"),
        ({"reads": ["/search"]}, '{ method = "POST", path = "/search" }'),
        ({"reads": [{"url": "/search"}]}, "method, path, origin, fields"),
        ({"reads": [{}]}, '{ method = "POST", path = "/search" }'),
        ({"reads": [{"method": "GET, POST"}]}, 'such as "POST"'),
        ({"deny": [{"origin": SSO}]}, f'add "{SSO}" to origins'),
        ({"login": {"url": f"{SSO}/login"}}, "origins or login.origins"),
        ({"login": {"url": "/login"}}, "https://host"),
        ({"login": {"url": HR, "steps": [{"fill": "#a"}]}}, '{ fill = "#user", value = "sayso" }'),
        ({"login": {"url": HR, "steps": [{"fill": "#a", "secret": "hunter2"}]}}, "SAYSO_SECRET_HR_PASSWORD"),
    ],
)
def test_a_wrong_key_names_the_accepted_form(wrong, accepted):
    with pytest.raises(ValidationError) as raised:
        SiteRules(**{"origins": [HR], **wrong})
    assert accepted in raised.value.errors()[0]["msg"]
    assert "hunter2" not in str(raised.value)
