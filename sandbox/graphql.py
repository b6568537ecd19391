"""Tells a GraphQL query from anything else that is sent to the same address."""

import re

from sandbox.request import Request

_TOKEN = re.compile(r'"""(?:\\"""|(?!""").)*+"""|"(?:\\.|[^"\\\r\n])*+"|#[^\r\n]*|\w+|[^\s,]', re.DOTALL)
_QUERY_FIELD = re.compile(r"(\[\d+\]\.)?query")
_PERSISTED = re.compile(r"persisted|(^|\.)(id|doc_?id|documentid|queryid|operations)$", re.IGNORECASE)


def _definitions(document: str) -> list[str] | None:
    """The first word of each definition. None when the text is not built like a GraphQL document."""
    starts: list[str] = []
    depth, between = 0, True
    for match in _TOKEN.finditer(document):
        token = match[0]
        if token == '"':
            return None
        if token.startswith("#"):
            continue
        if between:
            starts.append(token)
        depth += (token in ("{", "(", "[")) - (token in ("}", ")", "]"))
        between = depth == 0 and token == "}"
        if depth < 0:
            return None
    return starts if starts and between else None


def _documents(request: Request) -> list[str]:
    fields = [*(request.query or []), *(request.body.fields or [])]
    documents = [value for name, value in fields if _QUERY_FIELD.fullmatch(name)]
    if request.body.fields is None and request.body.text:
        documents.append(request.body.text)
    return documents


def mutates(request: Request) -> bool:
    return any("mutation" in (_definitions(text) or []) for text in _documents(request) if "mutation" in text)


def may_write(request: Request) -> bool:
    """At a GraphQL address, all but plain queries may write. Elsewhere, what is plainly GraphQL may."""
    names = [name for name, _ in request.fields or [] if not re.match(r"(\[\d+\]\.)?variables\b", name)]
    where = f"{request.path} {request.headers.get('content-type', '')}".lower()
    if "graphql" not in where and "/gql" not in where:
        return mutates(request) or any("persistedQuery" in name for name in names)
    documents = _documents(request)
    batch = {name.partition(".")[0] for name, _ in request.fields or [] if name.startswith("[")}
    if len(documents) < max(len(batch), 1) or any(map(_PERSISTED.search, names)):
        return True
    return not all(set(_definitions(text) or ["?"]) <= {"{", "query", "fragment"} for text in documents)
