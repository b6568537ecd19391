"""Tells a GraphQL query from anything else that is sent to the same address."""

import re

from sandbox.request import Request

MAX_TOKENS = 15_000
MAX_CHARS = 200_000
"""Of all the documents of one request. They are parsed on the loop that every browser shares."""

_QUERY_FIELD = re.compile(r"(\[\d+\]\.)?query")
_PERSISTED = re.compile(r"persisted|(^|\.)(id|doc_?id|documentid|queryid|operations)$", re.IGNORECASE)


def _kinds(documents: list[str]) -> set[str] | None:
    """What the documents define, such as "query" or "mutation". None if one does not parse."""
    # Slow to import, and most sites never need it.
    from graphql import GraphQLError, OperationDefinitionNode, parse

    if sum(map(len, documents)) > MAX_CHARS:
        return None
    try:
        trees = [parse(text, no_location=True, max_lexical_tokens=MAX_TOKENS) for text in documents]
    except GraphQLError:
        return None
    return {
        node.operation.value if isinstance(node, OperationDefinitionNode) else node.kind
        for tree in trees
        for node in tree.definitions
    }


def _documents(request: Request) -> list[str]:
    fields = [*(request.query or []), *(request.body.fields or [])]
    documents = [value for name, value in fields if _QUERY_FIELD.fullmatch(name)]
    if request.body.fields is None and request.body.text:
        documents.append(request.body.text)
    return documents


def mutates(request: Request) -> bool:
    """Whether a request has a mutation. One that only looks so and does not parse counts: a server may take it."""
    suspects = [
        text
        for text in _documents(request)
        if (word := re.search(r"\bmutation\b", text)) and "{" in text[word.end() :]
    ]
    return bool(suspects) and "mutation" in (_kinds(suspects) or {"mutation"})


def may_write(request: Request) -> bool:
    """Whether it may write by GraphQL: all but plain queries at a GraphQL address, elsewhere only clear cases."""
    names = [name for name, _ in request.fields or [] if not re.match(r"(\[\d+\]\.)?variables\b", name)]
    where = f"{request.path} {request.headers.get('content-type', '')}".lower()
    if "graphql" not in where and "/gql" not in where:
        return mutates(request) or any("persistedQuery" in name for name in names)
    documents = _documents(request)
    batch = {name.partition(".")[0] for name, _ in request.fields or [] if name.startswith("[")}
    if len(documents) < max(len(batch), 1) or any(map(_PERSISTED.search, names)):
        return True
    kinds = _kinds(documents)
    return kinds is None or not kinds <= {"query", "fragment_definition"}
