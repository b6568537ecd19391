"""The stand-in's scripts and streams, as the real SDK sees them."""

import openai
import pytest
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from tests.fakes import model as m
from tests.harness.waiting import until

LOOSE = ("web_search_call", "computer_call")
GOTO = {"type": "function", "name": "goto", "parameters": {}, "strict": False}


async def stream(client, text, **settings):
    events = await client.responses.create(model="gpt-6.2-sol", input=text, stream=True, **settings)
    return [event async for event in events]


async def test_every_step_streams_events_of_the_sdks_types(model, client):
    store = model.library.add_store({"leave.md": "Leave is 20 days.", "wifi.md": "Ask the help desk."})
    tools = [
        {"type": "file_search", "vector_store_ids": [store]},
        {"type": "web_search"},
        {"type": "computer"},
    ]
    model.on(
        "everything",
        [
            *(m.Reasoning("Thinking it over"), m.Compaction(), m.Say("Looking.", phase="commentary")),
            *(m.FileSearch("leave"), m.SayFound(), m.WebSearch("news"), m.Refusal()),
            m.Say("See this.", cite=[m.UrlCitation("https://example.com", "Example")]),
            *(m.Computer([m.click(1, 2)], ["Careful"]), m.Function("goto", {"url": "/"})),
        ],
    )
    events = await stream(client, "everything", tools=[*tools, GOTO])

    assert [event.sequence_number for event in events] == list(range(len(events)))
    schema = TypeAdapter(ResponseStreamEvent)
    for event in events:
        # As on live servers, these two are announced without fields that the SDK's types require.
        if event.type != "response.output_item.added" or event.item.type not in LOOSE:
            schema.validate_python(event.to_dict(warnings=False))
    response = events[-1].response
    deltas = "".join(event.delta for event in events if event.type == "response.output_text.delta")
    assert deltas == response.output_text == "Looking.Leave is 20 days.See this."
    assert [event.item for event in events if event.type == "response.output_item.done"] == response.output
    assert response.output[4].content[0].annotations[0].filename == "leave.md"


async def test_a_conversation_takes_its_script_in_order_and_the_newest_marker_wins(model, client):
    model.on("alpha", m.HttpError.throttled(), "one", "two")
    model.on("beta", lambda request: f"saw {len(request.context)}")
    head, said = None, []
    for text in ("alpha", "no marker", "still none", "alpha, then beta", "again"):
        response = await client.with_options(max_retries=1).responses.create(
            model="gpt-6.2-sol", input=text, previous_response_id=head
        )
        head = response.id
        said.append(response.output_text)
    assert said == ["one", "two", m.DEFAULT_ANSWER, "saw 7", "saw 9"]
    assert [request.outcome for request in model.asked("alpha")] == ["refused", *["completed"] * 3]


@pytest.mark.parametrize(
    ("ending", "last", "stored"),
    [
        (m.Incomplete(), "response.incomplete", True),
        (m.Failed(), "response.failed", False),
        (m.ErrorEvent(nested=False), "error", False),
        (m.ErrorEvent(nested=False, then_failed=True), "response.failed", False),
        (m.EndEarly(), "response.output_text.delta", False),
    ],
)
async def test_endings_that_the_sdk_yields(model, client, ending, last, stored):
    model.on("go", [m.Say("Half", more=True), ending])
    events = await stream(client, "go")
    assert events[-1].type == last
    assert model.stored(events[0].response.id) == stored


@pytest.mark.parametrize(
    ("script", "raised"),
    [
        (["Half", m.ErrorEvent()], openai.APIError),
        (["Half", m.Abort()], openai.APIConnectionError),
        (m.HttpError.quota(), openai.RateLimitError),
        (m.HttpError.policy(), openai.PermissionDeniedError),
        (m.HttpError.too_long(), openai.BadRequestError),
        (m.HttpError.overloaded(), openai.InternalServerError),
    ],
)
async def test_endings_that_the_sdk_raises(model, client, script, raised):
    model.on("go", script)
    with pytest.raises(openai.APIError) as caught:
        await stream(client, "go")
    assert type(caught.value) is raised
    assert not model.stored(model.requests[0].id)


async def test_a_client_that_leaves_a_held_stream_is_noticed(model, client):
    wait = m.Wait()
    model.on("go", ["Half", wait, "never"])
    events = await client.responses.create(model="gpt-6.2-sol", input="go", stream=True)
    await wait.reached.wait()
    await anext(events)
    await events.close()
    await until(lambda: model.requests[0].outcome == "disconnected", timeout=10)
    assert not model.stored(model.requests[0].id)
