"""Every way in which a stream can end has an outcome, and a plain message in the thread."""

import json

import aiohttp
import pytest

from tests.fakes import model as m
from tests.harness.service import CONSOLE_TOKEN
from tests.harness.waiting import until


def configure(rig):
    return f"""
    messages_per_minute = 1000
    admins = ["{rig.slack.person("admin")}"]
    api.timeout_seconds = 20
    [profiles.hasty]
    channels = ["{rig.slack.channel("hasty")}"]
    max_seconds = 1.5
    [profiles.short]
    channels = ["{rig.slack.channel("short")}"]
    max_steps = 3
    max_schedules = 0
    """


async def started(slack, model, topic, *responses):
    """A thread with one good answer behind it, and a second question that meets `responses`."""
    model.on(topic, "The first answer.", *responses)
    thread = await slack.ask(f"first question {topic}")
    await slack.answer(thread)
    await slack.reply(thread, "second question")
    return thread


BROKEN = {
    "abort": [m.Say("Half an ans"), m.Abort()],
    "no terminal event": [m.Say("Half an ans"), m.EndEarly()],
    "failed": [m.Say("Half an ans"), m.Failed()],
    "failed, blank": m.Failed("", ""),
    "nested error": [m.Say("Half"), m.ErrorEvent(then_failed=True)],
    "flat error": m.ErrorEvent("", "", nested=False),
    "500": m.HttpError(),
    "429": m.HttpError.throttled(),
    "429 until never": m.HttpError.throttled("nan"),
    "503": m.HttpError.overloaded(),
}


@pytest.mark.parametrize("ending", BROKEN.values(), ids=BROKEN)
async def test_a_passing_fault_is_tried_again_from_the_old_head(slack, model, topic, ending):
    thread = await started(slack, model, topic, ending, "The whole answer.")

    await slack.wait(thread, lambda: [each.text for each in slack.shown(thread)][1:] == ["The whole answer."])
    first, failed, again = model.asked(topic)
    assert again.previous == first.id
    assert again.items == failed.items


@pytest.mark.parametrize(
    ("endings", "words"),
    [
        ([m.Failed("", "")] * 3, "did not finish its answer"),
        ([m.HttpError.throttled()] * 5, "too busy"),
        ([m.HttpError.throttled(retry_after=3600)], "too busy"),
        ([m.HttpError.quota()], "out of credit"),
        ([m.HttpError.quota(code=None)], "out of credit"),
        ([m.ErrorEvent("project_spend_limit_exceeded")], "out of credit"),
        ([m.HttpError(401, "invalid_api_key")], "OPENAI_API_KEY"),
        ([m.HttpError(404, "model_not_found")], "does not know the model"),
        ([m.HttpError(400, "odd", param="tools[0]")], "rejected the request"),
    ],
)
async def test_a_lasting_fault_is_said_and_loses_nothing(slack, model, topic, endings, words):
    thread = await started(slack, model, topic, *endings, "Both answered.")
    await slack.says(thread, words)
    await slack.reply(thread, "third question")
    await slack.says(thread, "Both answered.")

    first, *_, last = requests = model.asked(topic)
    assert len(requests) == len(endings) + 2
    assert last.previous == first.id
    assert "second question" in last.text
    await slack.wait(thread, lambda: not slack.busy(thread))


LIMITS = {
    "OpenAI": m.ErrorEvent("rate_limit_exceeded", "Rate limit reached. Please try again in 2.5s. Visit us."),
    "Azure": m.ErrorEvent("too_many_requests", "Too many.", after_blank_failure=True, retry_after=2.5),
}


@pytest.mark.parametrize("limit", LIMITS.values(), ids=LIMITS)
async def test_a_rate_limit_inside_the_stream_is_waited_out(slack, model, topic, limit):
    model.on(topic, limit, "In time.")
    answer = await slack.answer(await slack.ask(topic))

    refused, again = model.asked(topic)
    assert again.at - refused.at >= 2.5
    assert (answer.text, answer.statuses) == ("In time.", ["The model is busy. Waiting for it"])


async def test_a_rejection_names_its_parameter_and_request_for_the_admin(rig, slack, model, topic):
    model.on(topic, m.HttpError(400, None, "A quoted secret.", "invalid_request_error", "tools[7].name"))
    await slack.says(await slack.ask(topic), "rejected the request")
    request_id = model.asked(topic)[0].id.replace("resp_", "req_")
    logged = json.loads(next(line for line in rig.service.log().splitlines() if request_id in line))

    async def page():
        headers = {"Authorization": f"Bearer {CONSOLE_TOKEN}"}
        url = f"{rig.service.console_url}/admin/turns/{logged['turn']}"
        async with aiohttp.request("GET", url, headers=headers) as response:
            return await response.text()

    assert logged["param"] == "tools[7].name"
    assert f"param tools[7].name, request id {request_id}" in await page()
    assert "quoted secret" not in rig.service.log() + await page()


async def test_the_operator_hears_once_that_credit_has_run_out(slack, model, topic):
    for _ in range(2):
        await slack.says(await started(slack, model, topic, m.HttpError.quota()), "out of credit")

    assert sum("out of credit" in notice for notice in slack.notices("admin")) == 1


@pytest.mark.parametrize(
    ("reason", "words"), [("max_output_tokens", "cut short"), ("content_filter", "filter")]
)
async def test_an_incomplete_answer_is_kept_marked_and_continued(slack, model, topic, reason, words):
    thread = await started(slack, model, topic, [m.Say("```\nopen fence"), m.Incomplete(reason)], "More.")
    answer = await slack.answer(thread, 2)
    await slack.reply(thread, "go on")
    await slack.says(thread, "More.")

    assert answer.text.startswith("```\nopen fence\n```")
    assert words in answer.text
    assert model.asked(topic)[2].previous == model.asked(topic)[1].id


async def test_an_incomplete_response_with_a_call_is_no_head(slack, model, topic):
    call = m.Function("goto", {"url": "x"}, misbehave=True)
    thread = await started(slack, model, topic, [call, m.Incomplete()], "Again.")
    await slack.says(thread, "cut short")
    await slack.reply(thread, "go on")
    await slack.says(thread, "Again.")

    assert model.asked(topic)[2].previous == model.asked(topic)[0].id


@pytest.mark.parametrize(
    ("steps", "text"),
    [
        ([m.Refusal("I cannot do that.")], "I cannot do that."),
        ([m.Reasoning()], "The model gave no answer. Try asking again."),
        ([m.Keepalive(), m.Say("Slow.", phase=None)], "Slow."),
        ([m.Say(f"Sunny{m.citation_markup()} today.", size=3, pace=0.05)], "Sunny today."),
        ([m.Say("One."), m.Say("Two.")], "One.\n\nTwo."),
        ([m.Say("Let me look.", phase="commentary"), m.Say("Found.")], "Found."),
    ],
)
async def test_what_a_completed_response_shows(slack, model, topic, steps, text):
    model.on(topic, steps)
    assert (await slack.answer(await slack.ask(topic))).text == text


async def test_commentary_alone_is_a_status_and_not_the_end(slack, model, topic):
    model.on(topic, m.Say("Let me think.", phase="commentary"), "Done.")
    answer = await slack.answer(await slack.ask(topic))

    assert answer.text == "Done."
    assert "Let me think." in answer.statuses


async def test_a_search_with_no_action_gets_a_generic_status_and_sources_are_numbered_once(
    slack, model, topic
):
    a, b = "https://a.example/x", "https://b.example/y"
    cites = [m.UrlCitation(a, "A", 0, 4), m.UrlCitation(b, "B", 5, 9), m.UrlCitation(a, "A", 10, 16)]
    model.on(topic, [m.WebSearch(None), m.Say("One. Two. Three.", cite=cites, size=100)])
    answer = await slack.answer(await slack.ask(topic))

    assert answer.statuses == ["Searching the web"]
    assert answer.sources == [("A", a), ("B", b)]
    assert [word for word in answer.text.split() if word.startswith("[")] == ["[1]", "[2]", "[1]"]


async def test_an_expired_head_is_rebuilt_once_from_the_transcript(slack, model, topic):
    model.on(topic, "The first answer.", "Rebuilt.", "Chained.")
    thread = await slack.ask(f"first question {topic}")
    await slack.answer(thread)
    model.expire(model.asked(topic)[0].id)
    await slack.reply(thread, "second question")
    await slack.says(thread, "Rebuilt.")
    await slack.reply(thread, "third question")
    await slack.says(thread, "Chained.")

    *_, rebuilt, chained = model.asked(topic)
    assert rebuilt.previous is None
    assert [item["role"] for item in rebuilt.items] == ["user", "assistant", "user"]
    assert "The first answer." in rebuilt.text
    assert chained.previous == rebuilt.id


async def test_a_rebuild_that_fails_too_does_not_loop(slack, model, topic):
    lost = m.HttpError(400, "previous_response_not_found")
    thread = await started(slack, model, topic, lambda _: lost)
    await slack.says(thread, "rejected the request")

    assert len(model.asked(topic)) == 3


async def test_an_overflowing_context_restarts_from_a_summary(slack, model, topic):
    thread = await started(
        slack, model, topic, m.HttpError.too_long(), f"They spoke of {topic}.", "Fits now."
    )

    assert (await slack.answer(thread, 2)).text == "Fits now."
    _, _, summary, restarted = model.asked(topic)
    assert "The first answer." in summary.text
    assert restarted.previous is None
    assert "They spoke of" in restarted.text
    assert "first question" not in restarted.text
    assert "second question" in restarted.text


@pytest.mark.parametrize(
    ("ending", "words"), [(m.HttpError.too_long(), "too long"), (m.Failed("invalid_prompt"), "refused this")]
)
async def test_a_message_that_can_never_be_sent_does_not_block_its_thread(slack, model, topic, ending, words):
    model.on(topic, ending, "Better.")
    thread = await slack.ask(f"poison {topic}")
    await slack.says(thread, words)
    await slack.reply(thread, f"milk {topic}")
    await slack.says(thread, "Better.")

    assert "poison" not in model.asked(topic)[1].context_text


@pytest.mark.parametrize(
    "ending", [m.HttpError.policy(), [m.Say("I will"), m.Failed("misalignment_policy_violation")]]
)
async def test_after_a_policy_stop_nothing_is_retried_or_rebuilt(slack, model, topic, ending):
    thread = await started(slack, model, topic, ending, "A fresh start.")
    await slack.says(thread, "safety policy")
    await slack.reply(thread, "try anyway")
    await slack.wait(thread, lambda: slack.text(thread).count("safety policy") == 2)
    assert len(model.asked(topic)) == 2
    assert any(thread.id in notice for notice in slack.notices("admin"))

    await slack.reply(thread, "new")
    await slack.reply(thread, f"hello {topic}")
    await slack.says(thread, "A fresh start.")
    assert "question" not in model.asked(topic)[2].context_text


async def test_a_policy_stop_on_a_side_request_halts_the_thread_too(slack, model, topic):
    thread = await started(slack, model, topic, m.HttpError.too_long(), m.HttpError.policy())
    await slack.says(thread, "safety policy")

    assert len(model.asked(topic)) == 3


async def test_an_effort_that_the_model_lacks_switches_no_feature_off(slack, model, topic):
    lacking = m.HttpError(
        400, "unsupported_value", type="invalid_request_error", param="input[0].reasoning.effort"
    )
    model.on(topic, "First.", lacking, "Rebuilt.", "Quick.")
    thread = await slack.ask(topic)
    for text in ("think", "hard one", "quick", "easy one"):
        await slack.reply(thread, text)
    await slack.says(thread, "Quick.")

    assert model.asked(topic)[-1].items[0]["type"] == "configuration_update"


async def test_a_response_that_never_ends_meets_the_turns_deadline(slack, model, topic):
    model.on(topic, [m.Say("So far", more=True), m.Keepalive(), m.Wait()])
    answer = await slack.answer(await slack.ask(topic, channel="hasty"))

    assert "took too long" in answer.text
    await until(lambda: model.asked(topic)[0].outcome == "disconnected")


async def test_near_the_step_cap_the_model_is_told_to_wrap_up_for_one_request(slack, model, topic):
    call = m.Function("nonsense", misbehave=True)
    model.on(topic, call, call, "This much is done.", "Going on.")
    thread = await slack.ask(topic, channel="short")
    assert "reached its limit" in (await slack.answer(thread)).text
    await slack.reply(thread, "continue")
    await slack.says(thread, "Going on.")

    _, second, last, after = model.asked(topic)
    assert "no tool named nonsense" in second.text
    assert last.tools == {}
    assert last.items[-2]["content"][-1]["prompt_cache_breakpoint"] == {"mode": "explicit"}
    assert "For your next response only" in last.items[-1]["content"][0]["text"]
    assert list(after.tools) == ["web_search"]
