"""The stand-in refuses what the real API refuses, and records it."""

import openai
import pytest

from tests.fakes import model as m

PNG = "data:image/png;base64,AAAA"
COMPUTER = [{"type": "computer"}]
WEB = {"type": "web_search"}
HELLO = {"role": "user", "content": "hello"}
IMAGE = {"role": "user", "content": [{"type": "input_image", "image_url": PNG}]}
BREAKPOINT = {"type": "input_text", "text": "x", "prompt_cache_breakpoint": {"mode": "explicit"}}


async def ask(client, items="hello", after=None, **settings):
    head = {"previous_response_id": after.id} if after else {}
    return await client.responses.create(**{"model": "gpt-6.2-sol", "input": items} | head | settings)


async def refused(model, call, message):
    with pytest.raises(openai.APIStatusError) as caught:
        await call
    assert message in str(caught.value.body)
    assert len(model.violations) == 1
    model.violations.clear()


def shot(call_id, **fields):
    output = {"type": "computer_screenshot", "image_url": PNG}
    return {"type": "computer_call_output", "call_id": call_id, "output": output, **fields}


def only(*tools):
    return {"type": "allowed_tools", "mode": "auto", "tools": list(tools)}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"extra_headers": {"Authorization": "Bearer wrong"}}, "invalid_api_key"),
        ({"previous_response_id": "resp_never"}, "previous_response_not_found"),
        ({"input": [shot("call_never")]}, "No tool call found"),
        ({"input": [HELLO | {"id": "msg_1"}] * 2}, "Duplicate item"),
        ({"input": [IMAGE, IMAGE], "tools": COMPUTER}, "multiple image inputs"),
        ({"input": [{"type": "compaction_trigger"}, HELLO]}, "last input item"),
        ({"input": [{"role": "user", "content": [BREAKPOINT] * 5}]}, "at most 4"),
        ({"input": [{"role": "assistant", "content": [BREAKPOINT]}]}, "output_text"),
        (
            {"input": [{"type": "computer_call", "call_id": "c", "pending_safety_checks": []}]},
            "not supported",
        ),
        ({"input": [{"type": "function_call_output", "output": ""}]}, "missing_required_parameter"),
        ({"tools": [{"type": "file_search", "vector_store_ids": ["a", "b", "c"]}]}, "maximum of 2"),
        ({"tools": [{"type": "file_search", "vector_store_ids": ["vs_never"]}]}, "not found"),
        ({"tools": [{"type": "computer", "display_width": 1}]}, "unknown_parameter"),
        ({"tools": COMPUTER, "tool_choice": only(WEB)}, "not found in"),
        ({"safety_identifier": "x" * 129}, "string_above_max_length"),
        ({"reasoning": {"effort": "none"}}, "unsupported_value"),
        (
            {"input": [{"type": "configuration_update", "reasoning": {"effort": "minimal"}}]},
            "unsupported_value",
        ),
    ],
)
async def test_a_wrong_request_is_refused(model, client, settings, message):
    await refused(model, ask(client, **settings), message)


async def test_a_call_needs_its_output_and_its_safety_check(model, client):
    model.on("hello", m.Computer([m.screenshot()], ["Careful"]))
    head = await ask(client, tools=COMPUTER)
    call = head.output[0]

    def answer(*items):
        return ask(client, list(items), head, tools=COMPUTER)

    await refused(model, answer(HELLO), "No tool output found for computer call")
    await refused(model, answer(shot(call.call_id)), "unacknowledged safety check")
    await refused(model, answer(shot(call.call_id, acknowledged_safety_checks=[])), "An empty")
    echoed = [{"id": call.pending_safety_checks[0].id}]
    assert (await answer(shot(call.call_id, acknowledged_safety_checks=echoed), HELLO)).status == "completed"


async def test_errors_that_a_test_asked_for_are_no_violations(model, client):
    head = await ask(client)
    model.expire(head.id)
    with pytest.raises(openai.BadRequestError, match="Previous response with id"):
        await ask(client, after=head)
    model.on("picky")
    model.refuse_feature("allowed_tools", marker="picky")
    await ask(client, tools=[WEB], tool_choice=only(WEB))
    with pytest.raises(openai.BadRequestError, match="allowed_tools"):
        await ask(client, "picky", tools=[WEB], tool_choice=only(WEB))


async def test_a_changed_prefix_loses_the_cache_and_the_reasoning(model, client):
    model.on("hello", [m.Reasoning(), "Hi"])
    rules = "Be kind. " * 600
    head = await ask(client, instructions=rules)
    options = {"prompt_cache_options": {"comparison_response_id": head.id}}

    same = await ask(client, after=head, instructions=rules, **options)
    assert same.usage.input_tokens_details.cached_tokens == head.usage.input_tokens
    assert (same.prompt_cache_diagnostics.type, same.input_transformations) == ("cache_hit", [])

    model.fixed_prefix = False
    changed = await ask(client, after=head, instructions=rules, tools=[WEB], **options)
    assert changed.usage.input_tokens_details.cached_tokens == 0
    assert changed.prompt_cache_diagnostics.reason == "tools_changed"
    assert [each.reason for each in changed.input_transformations] == ["prefix_mismatch"]

    model.fixed_prefix = True
    await ask(client, after=head, instructions=rules, safety_identifier="someone else")
    assert model.violations.pop() == "The prefix changed within a chain: safety_identifier."


async def test_items_change_what_is_in_force_until_a_compaction_on_demand(model, client):
    model.on("hello", m.WebSearch("a"), m.WebSearch("b", misbehave=True), m.WebSearch("c"))
    added = {"type": "additional_tools", "role": "developer", "tools": [WEB, *COMPUTER]}
    head = await ask(
        client, [added, {"type": "configuration_update", "reasoning": {"effort": "high"}}, HELLO]
    )
    head = await ask(client, after=head, tool_choice=only(*COMPUTER))
    head = await ask(client, [{"type": "compaction_trigger"}], head)
    assert model.violations == []
    await ask(client, after=head)

    assert [(list(request.tools), request.effort) for request in model.requests] == [
        (["web_search", "computer"], "high"),
        (["computer"], "high"),
        ([], None),
        ([], None),
    ]
    assert model.violations.pop().startswith("The script calls web_search")


async def test_a_search_sees_only_its_stores_and_its_filter(model, client):
    model.library.add_store({"other.md": "The secret is walnut."})
    store = await client.vector_stores.create(name="docs")
    for team, secret in (("it", "acorn"), ("hr", "pecan")):
        file = await client.files.create(
            file=("a.md", f"The secret is {secret}.".encode()), purpose="assistants"
        )
        await client.vector_stores.files.create_and_poll(
            file.id, vector_store_id=store.id, attributes={"team": team}
        )
    model.on("hello", [m.FileSearch("secret"), m.SayFound()])
    rule = {"type": "eq", "key": "team", "value": "it"}
    response = await ask(
        client, tools=[{"type": "file_search", "vector_store_ids": [store.id], "filters": rule}]
    )
    assert response.output_text == "The secret is acorn."


async def test_indexing_can_fail_and_lists_come_in_pages(model, client):
    store = await client.vector_stores.create(name="docs")
    uploads = [("a.md", b"a"), ("b.md", b"b"), ("c.txt", "휴가".encode("cp949")), ("d.csv", b"d")]
    *ids, table = [(await client.files.create(file=file, purpose="assistants")).id for file in uploads]
    model.library.failing["b.md"] = "server_error"

    for file_id in ids:
        await client.vector_stores.files.create(store.id, file_id=file_id)
    counts = (await client.vector_stores.retrieve(store.id)).file_counts
    assert (counts.completed, counts.failed) == (1, 2)
    await refused(model, client.vector_stores.files.create(store.id, file_id=table), "unsupported_file")
    many = {str(number): number for number in range(17)}
    await refused(model, client.vector_stores.files.create(store.id, file_id=ids[0], attributes=many), "16")

    await client.vector_stores.files.delete(ids[0], vector_store_id=store.id)
    listed = [file.last_error.code async for file in client.vector_stores.files.list(store.id, limit=1)]
    assert listed == ["unsupported_file", "server_error"]
