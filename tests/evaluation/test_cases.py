"""A file of cases as people save it, and what a check takes for a match."""

import unicodedata

import pytest

from bot.config import Config
from bot.draft import Source
from sayso.evaluation.cases import Case, read_cases
from sayso.evaluation.trial import for_trial
from sayso.evaluation.verdicts import is_named, says
from sayso.settings import SetupError

CONFIG = Config.model_validate({"profiles": {"hr": {}}})
QUESTION = "연차는 며칠이고, 남은 휴가는 언제까지 쓸 수 있나요?"
CASES = [
    Case(question=QUESTION, profile="hr", must_say=["25", "1,200"], must_cite=["leave.md"]),
    Case(question='Is "VPN"\nneeded?', profile="default"),
]
TOML = f"""[[case]]
question = "{QUESTION}"
profile = "hr"
must_say = [25, "1,200"]
must_cite = "leave.md"
note = "Ask Ana"

[[case]]
question = "Is \\"VPN\\"\\nneeded?"
"""
CSV = f'''question,profile,must_say,must_cite
"{QUESTION}",hr,"25|1,200",leave.md
"Is ""VPN""\nneeded?",,,
'''
EXCEL = f"""sep=;
Questions for HR;;;;
;;;;
 Question ;Must say;Must-say;MUST CITE;Profile;Note;
{QUESTION};25;1,200; leave.md ;hr;Ask Ana;
;;;;
"Is ""VPN""\nneeded?"
"""


def read(folder, name, data):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return read_cases(folder / name, CONFIG, "default")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.toml", TOML),
        ("a.csv", CSV),
        ("a.csv", CSV.replace("|", ", ")),
        ("A.CSV", EXCEL),
        ("a.txt", EXCEL.removeprefix("sep=;\n").replace(";", "\t")),
    ],
    ids=["toml", "csv", "commas in a cell", "excel", "tabs"],
)
def test_every_form_gives_the_same_cases(tmp_path, name, text, encoding):
    data = text.replace("\n", "\r\n").encode(encoding)
    cases, notices = read(tmp_path, name, data)
    assert cases == CASES
    assert [notice.split()[-1] for notice in notices] == ["CP949"] * (encoding == "cp949")


def test_a_column_of_one_s_own_is_named_and_a_code_fence_is_no_case(tmp_path):
    assert read(tmp_path, "a.csv", "```csv\nquestion,Owner\nHi,Ana\nHi,Ben\n```") == (
        [Case(question="Hi", profile="default")] * 2,
        [f"{tmp_path / 'a.csv'}: 'owner' is no check, and is ignored"],
    )


def test_a_mac_s_syllables_are_put_together(tmp_path):
    assert read(tmp_path, "a.csv", unicodedata.normalize("NFD", CSV))[0] == CASES


@pytest.mark.parametrize(
    ("name", "data", "fault"),
    [
        (
            "a.csv",
            "question,must not sya\nHi,x",
            "line 1: 'must_not_sya': no such column; did you mean must_not_say?",
        ),
        ("a.csv", "question,must say\nHi,x\nWell, when?,y", "line 3: 'y' is under no heading"),
        ("a.csv", 'question,must say\n"Hi,x\nWhen?,y', "line 2: a quoted cell does not end"),
        ("a.csv", "question,must say\n\n,x\n,y", "line 3: question: Field required\n.*line 4: question"),
        ("a.csv", "question,profile\nHi,it", "line 2: there is no profile 'it'; defined: hr, default"),
        ("a.csv", "question,must use\nHi,search", "no tool 'search'; accepted: file_search"),
        ("a.csv", "Hi,x", 'no column is headed "question"'),
        ("a.csv", "question\n", "it has no case"),
        ("a.xlsx", b"PK\x03\x04" + bytes(range(256)) + bytes(100), "save it as CSV or TOML"),
        ("a.toml", '[[case]]\nquestion = "Hi"\nmust = "x"', "case 1: 'must': no such key"),
        (
            "a.toml",
            '[[case]]\nquestion = "Hi"\nmust_say = ""',
            "case 1: must_say: String should have at least",
        ),
        ("a.toml", '[[cases]]\nquestion = "Hi"', r"cases: start each case with the line \[\[case"),
        ("a.toml", "[[case]]\nquestion = “Hi”", "line 2, column 12"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, name, data, fault):
    with pytest.raises(SetupError, match=fault):
        read(tmp_path, name, data)


@pytest.mark.parametrize(
    ("answer", "words", "found"),
    [
        ("You get **25**\u00a0Days.", "25 days", True),
        ("You get 25 days.", "5 days", False),
        ("It is 2.5 days, or 1,250.", "5 days", False),
        ("It is 1,250.", "1", False),
        ("It is US$1,250.", "$1,250", True),
        ("It is so. [1]", "1", False),
        ("I know nothing.", "no", False),
        ("I don\u2019t know.", "don't", True),
        ("연차는 25일입니다.", "25일", True),
        ("VPN을 켜세요.", "vpn", True),
    ],
)
def test_what_an_answer_says(answer, words, found):
    assert says(answer, words) is found


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("sick leave.md", True),
        ("HR\\Sick Leave.md", True),
        ("being ill", True),
        ("leave.md", False),
        ("ill", False),
    ],
)
def test_what_names_a_source(name, found):
    passage = Source(title="Being ill › Notes", place="Notes", document="book/hr/sick leave.md")
    assert is_named(passage, name) is found
    assert (
        is_named(Source(title="Being ill", url="https://wiki.example/?p=hr/sick%20leave.md"), name) is found
    )


def test_a_run_sends_nothing_on_a_socket_and_takes_no_fall_back():
    site = {"origins": ["https://lab.example"], "sockets": [{"path": "/kernel"}]}
    config = Config.model_validate({"sites": {"lab": site}, "profiles": {"default": {"fallback": "other"}}})
    assert config.sites["lab"].rules.sockets[0].send

    tried = for_trial(config)
    assert (tried.sites["lab"].rules.sockets[0].send, tried.profiles["default"].fallback) == (False, None)
