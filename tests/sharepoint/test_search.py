"""What the model gets of SharePoint, and for whom."""

import itertools
import json
import re

import pytest
from pydantic import ValidationError
from reportlab.platypus import PageBreak

from bot.config import Config
from bot.documents import attachments
from bot.values import Thread
from storage.reports import report
from tests.core.scene import ANA, BEN, THREAD
from tests.documents.files import paragraph, pdf, workbook
from tests.fakes import model as m
from tests.fakes.graph import HOST
from tests.sharepoint.conftest import link_in

_numbers = itertools.count(1000)


def search(query, page="1", base="hr"):
    return m.Function("search_sharepoint", {"base": base, "query": query, "page": page})


def read(document, part="1"):
    return m.Function("read_sharepoint", {"base": "hr", "document": document, "part": part})


async def results(scene, *calls, by=ANA, thread=None):
    """What the calls return, by default in a direct message."""
    scene.model.on(marker := f"question-{next(_numbers)}", *calls, "Done.")
    before = len(scene.model.requests)
    thread = thread or Thread(id=f"console:direct:{by.id}", channel=by.id, kind="direct")
    await scene.say(marker, by=by, thread=thread)
    items = [item for request in scene.model.requests[before:] for item in request.body["input"]]
    outputs = {
        item["call_id"]: item["output"] for item in items if item.get("type") == "function_call_output"
    }
    # A chain that is not stored is sent whole, with the outputs of earlier turns.
    return [*outputs.values()][len(outputs) - len(calls) :]


async def test_each_person_finds_and_reads_only_what_microsoft_lets_them(scene, graph):
    graph.add("sites/hr/Docs/Leave.txt", "Leave & pay: 25 days.")
    pay = graph.add("sites/hr/Docs/Salaries.xlsx", workbook([["Who", "Pay"], ["Cy", 91000]]), {"Ana"})
    graph.add("sites/hr/Docs/Bands.txt", "Pay bands", {"Ana"})

    found, sheet = await results(scene, search("pay"), read(pay))
    assert "> Leave & pay: 25 days.…" in found and "Bands.txt" in found and "91000" in sheet
    found, refused, unknown = await results(scene, search("pay"), read(pay), read("b!drive/x"), by=BEN)
    assert "Leave.txt" in found and "Bands" not in found and refused == unknown

    graph.documents[pay.partition("/")[2]].readers = set()
    assert await results(scene, read(pay)) == [unknown]


async def test_nothing_outside_the_base_is_shown_or_read(scene, graph):
    await graph.start(path="sites/hr/Shared Documents/휴가")
    inside = graph.add("sites/HR/Shared Documents/휴가/규정.txt", "merger 연차 15일")
    others = [
        graph.add(f"sites/hr/Shared Documents/{each}/Secret.txt", "merger") for each in ("휴가2", "Board")
    ]
    kql = search(f'merger") OR path:"{HOST}" NOT (x*')

    found, broad, text, *refused = await results(
        scene,
        search("Merger 연차?"),
        search("merger"),
        read(inside),
        *map(read, [*others, "../../me/messages"]),
    )
    assert "규정.txt" in found and "연차 15일" in text
    assert all("no such file" in each for each in refused) and "Secret" not in broad
    assert await results(scene, kql, search("*"), search("x", base="it")) == [
        "Nothing was found.",
        "Not run: the query has no words.",
        "Not run: there is no such base. Your instructions list them.",
    ]


async def test_results_and_long_files_come_in_pages(scene, graph):
    documents = [graph.add(f"sites/hr/{n}.txt", f"policy {'word ' * 5000} ending") for n in range(12)]

    first, second = await results(scene, search("policy", "x"), search("policy", "2"))
    assert re.findall(r"document (\S+),", first + second) == documents
    assert "Page 2 has more" in first and "has more" not in second
    start, end, past = await results(scene, *(read(documents[0], page) for page in "123"))
    assert "part 1 of 2" in start and "ending" not in start and "ending" in end and "last part is 2" in past


async def test_a_citation_names_the_page_or_section_and_a_search_without_one_is_a_missing_answer(
    scene, graph
):
    def cite(request):
        return " ".join(re.findall(r"(\[S\w+\]) .*\n> (?:Ten|Two)", request.context_text))

    rules = graph.add("sites/hr/Rules.md", "## Korea\n### Leave\nTen days.\n## Japan\n### Leave\nSix days.")
    paged = graph.add("sites/hr/Pay.pdf", pdf(paragraph("One"), PageBreak(), paragraph("Two")))
    await graph.start(in_channels=True)
    await scene.ask(read(rules), read(paged), cite)
    await results(scene, search("parking"))

    (sources,), _ = await scene.sql("SELECT sources FROM turns ORDER BY id")
    cited = json.loads(sources)
    assert [each["title"] for each in cited] == ["Rules.md › Korea › Leave", "Pay.pdf › p. 2"]
    assert cited[1]["url"].endswith("#page=2")
    assert await scene.sql("SELECT turn_id FROM question_marks") == [(2,)]


async def test_a_file_that_cannot_be_read_is_named_in_the_thread(scene, graph, monkeypatch):
    monkeypatch.setattr(attachments, "MAX_FILE_BYTES", 1000)
    big, gone = graph.add("sites/hr/Big.txt", "x" * 2000), graph.add("sites/hr/Locked.txt", "x")
    graph.faults["download"] = [(403, None)]

    assert all("could not be read" in each for each in await results(scene, read(big), read(gone)))
    assert "Big.txt" in scene.text and "Locked.txt" in scene.text and "http_403" in scene.text
    assert graph.calls.count("content") == 1


async def test_a_channel_s_question_moves_to_a_direct_message(scene, graph):
    def script(request):
        return "Done." if "Bands.txt" in str(request.items) else search("pay")

    graph.add("sites/hr/Bands.txt", "Pay bands", {"Ana"})

    scene.model.default = script
    await scene.say("What are the pay bands?")
    assert "I answer in your direct messages" in scene.text and graph.calls == ["search"]
    assert "Bands.txt" in scene.model.requests[-1].context_text
    # The answer cites nothing, so the question counts once, and as not settled.
    (missing,) = await scene.bot.store.questions.unsettled(0, 10)
    totals = (await report(scene.bot.store.database, [0, 2**40])).whole
    assert (missing.text, totals.questions, totals.settled) == ("What are the pay bands?", 1, 0)
    await results(scene, by=BEN, thread=THREAD)
    assert "Bands" not in scene.model.requests[-1].context_text


async def test_in_channels_answers_there_but_for_nobody_else_and_only_while_connected(scene, graph):
    await graph.start(in_channels=True)
    graph.add("sites/hr/Bands.txt", "Pay bands", {"Ana"})

    for who in BEN, ANA:
        assert "Bands.txt" in (await results(scene, search("pay"), thread=THREAD))[0]
        assert "web_search" not in scene.model.requests[-1].tools
        if who is ANA:
            await graph.accounts.disconnect("hr", ANA.id)
        await results(scene, by=who, thread=THREAD)
        assert "Bands" not in scene.model.requests[-1].context_text


async def test_throttling_is_waited_out_or_told(scene, graph):
    graph.add("sites/hr/Leave.txt", "leave")
    graph.faults["search"] = [(429, 1), (503, 0)]
    assert "Leave.txt" in (await results(scene, search("leave")))[0]

    graph.faults["search"] = [(429, 120)]
    assert all("throttled" in each for each in await results(scene, search("leave"), search("leave")))
    assert scene.text.count("I cannot reach `hr`") == 1
    assert "Leave.txt" in (await results(scene, search("leave"), by=BEN))[0]


async def test_a_refused_token_is_renewed_and_a_revoked_one_asks_for_a_sign_in(scene, graph):
    graph.access.clear()
    assert await results(scene, search("leave")) == ["Nothing was found."]
    assert graph.calls == ["search", "token", "search"]

    graph.access.clear()
    graph.refresh.clear()
    await results(scene, search("leave"))
    assert link_in(scene.text)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"sharepoint": f"{HOST}/:f:/s/hr/Eabc"}, "sharing link"),
        ({"sharepoint": f'{HOST}/sites/hr" OR "a'}, "address of a site"),
        ({"oauth": {}}, "needs an oauth table"),
        ({"path": "handbook"}, "give either"),
        ({"graph_url": "http://graph.example"}, "only https"),
        ({}, "has that name too"),
    ],
)
def test_a_wrong_table_names_its_fault(keys, said):
    oauth = {"issuer": "https://login.example/t/v2.0", "client_id": "c", "client_secret_env": "S"}
    base = {"sharepoint": f"{HOST}/sites/hr", "oauth": oauth} | keys
    with pytest.raises(ValidationError, match=said):
        Config.model_validate({"knowledge": {"hr": base}, "mcp": {"hr": {"url": "https://mcp.example"}}})
