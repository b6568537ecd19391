"""Which ids are one person."""

from types import SimpleNamespace

import pytest

from bot.config import Config
from bot.people import People
from bot.reply.pacer import Pacer
from bot.reply.platforms import Platforms


def people(emails, **config):
    async def email(person_id, seen_in):
        return emails.get(person_id, "")

    platforms = [SimpleNamespace(name=name, email=email) for name in ("slack", "teams", "console")]
    return People(Config.model_validate(config), Platforms(platforms, Pacer()))


@pytest.mark.parametrize(
    ("slack", "teams", "config", "same"),
    [
        ("ana@a.example", "Ana@A.example", {}, True),
        ("ana@a.example", "ben@a.example", {}, False),
        ("ana@a.example", "", {}, None),
        ("", "", {}, None),
        ("app", "", {}, False),
        ("ana+chat@a.example", "ana@a.example", {}, None),
        ("private@b.example", "ana@a.example", {}, None),
        ("ben@b.example", "ana@a.example", {"email_domains": ["A.example", "b.example"]}, False),
        ("ana@b.example", "ana@a.example", {"email_domains": ["a.example", "b.example"]}, None),
        ("kim@a.example", "ana@a.example", {"people": {"ana": ["slack:A", "teams:A"]}}, True),
        ("", "", {"people": {"ana": ["slack:A"], "ben": ["teams:A"]}}, False),
        ("", "", {"people": {"ana": ["slack:A", "teams:B"]}}, False),
        ("", "", {"people": {"ana": ["slack:A"]}}, None),
        ("ana@a.example", "ana@a.example", {"people": {"ana": ["slack:A"], "kim": ["teams:A"]}}, True),
        ("", "ana@a.example", {"people": {"Ana@a.example": ["slack:A"]}}, True),
    ],
)
async def test_two_ids_are_one_person_two_or_it_is_unknown(slack, teams, config, same):
    known = people({"slack:A": slack, "teams:A": teams}, **config)

    assert [await known.same("slack:A", "teams:A"), await known.same("teams:A", "slack:A")] == [same] * 2


async def test_a_person_s_ids_and_email():
    emails = {"slack:A": "Ana@a.example", "teams:A": "ana@a.example", "teams:B": "ben@a.example"}
    known = people(emails, people={"ana": ["slack:A", "console:admin"]})

    assert await known.ids_of("slack:A", ["teams:A", "teams:B"]) == {"slack:A", "teams:A", "console:admin"}
    assert [await known.email("slack:A"), await known.email("console:you")] == ["ana@a.example", None]


async def test_the_console_may_know_a_person_by_the_email_of_their_other_id():
    emails = {"slack:A": "kim@a.example", "teams:A": "ana@a.example"}
    emails |= {f"console:{name}@a.example": f"{name}@a.example" for name in ("ana", "ben")}
    known = people(emails, people={"ana": ["slack:A", "teams:A"]})

    assert await known.same("console:ana@a.example", "slack:A") is True
    assert await known.same("console:ben@a.example", "slack:A") is False


async def test_an_entra_id_in_capitals_is_the_same_person():
    entra = "0b1f6c1e-52a7-4c0e-9d53-6a1d2f7e8c90"
    known = people({}, people={"ana": ["slack:A", f"teams:{entra.upper()}", "console:Ana@A.example"]})

    assert await known.same("slack:A", f"teams:{entra}") is True
    assert await known.same("slack:A", "console:ana@a.example") is True


def test_an_id_is_one_person_s():
    with pytest.raises(ValueError, match=r"people\.ana: slack:A is in people\.ben too"):
        people({}, people={"ana": ["slack:A"], "ben": ["slack:A"]})


async def test_whoever_signs_in_to_the_console_may_hold_its_token_too():
    emails = {"console:ana@a.example": "ana@a.example"}

    assert await people(emails).same("console:you", "console:admin") is False
    assert await people(emails).same("console:ana@a.example", "console:admin") is None
    for name, same in ("ana@a.example", True), ("ops@a.example", False):
        known = people(emails, people={name: ["console:admin"]})
        assert await known.same("console:ana@a.example", "console:admin") is same
