import random

import pytest
from markdown_it import MarkdownIt

from bot.markup.markdown import BREAK, clean, code, literal, settled, treat

PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
PARSER.validateLink = lambda url: True
PIECES = [
    *"![]()<>`*\\|:~ a를%",
    *["\n", "\n\n", "**", "```", "~~~", "- ", "> ", "    ", "![a]", "[a]", "[r]: ", "|-|-|\n"],
    *["(https://e.example/x)", "(javascript:x)", "https://e.example/x", "ftp:x", "<ftp://e>"],
]


def inline(markdown):
    return [child for token in PARSER.parse(markdown) for child in token.children or ()]


def assert_inert(markdown):
    for token in inline(markdown):
        assert token.type != "image", markdown
        if token.type == "link_open":
            assert token.attrs["href"].lower().startswith(("http:", "https:", "mailto:")), markdown


def soups(count):
    dice = random.Random(0)
    return ("".join(dice.choices(PIECES, k=dice.randint(1, 14))) for _ in range(count))


@pytest.mark.parametrize(
    "given, shown",
    [
        ('![Chart](https://e.example/a_(1).png "Q3")', '[Chart](https://e.example/a_(1).png "Q3")'),
        ("![](https://e.example/a)", "[https://e.example/a](https://e.example/a)"),
        ("![Chart][c]\n\n[c]: https://e.example/a", "[Chart][c]\n\n[c]: https://e.example/a"),
        ("Open [it](javascript:alert(1)) or [that](sandbox:/a.csv).", "Open it or that."),
        ("![Dot](data:image/png;base64,AAAA)", "Dot"),
        ("Yes![1][2]", f"Yes!{BREAK}[1][2]"),
        ("a\ud83d", "a\ufffd"),
    ],
)
def test_images_become_links_and_odd_links_their_labels(given, shown):
    assert clean(given) == shown


@pytest.mark.parametrize(
    "text",
    [
        "[Mail](mailto:it@example.com), [`web`](HTTPS://example.com) and <https://example.com> [1].",
        "`![a](https://e.example/a)` and ``a ` [b](c)``",
        "```rust\nlet v = vec![1]; f[0](x); // **a%**를 ![a](https://e.example/a)\n```",
        "1. Step\n   ~~~\n   ![a](https://e.example/a)\n   ~~~",
        "**Bold**, **굵게**를, 2**8 and (a)**b",
    ],
)
def test_what_is_harmless_is_untouched(text):
    assert clean(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "![a]\n\n[a]: https://e.example/a",
        "!![a](https://e.example/a)",
        "[![a](https://e.example/a)](https://e.example/b)",
        "![two\nlines](https://e.example/a)",
        "\\`![a](https://e.example/a)`",
        "| a | b | c |\n|-|-|-|\n| `a | ![a](https://e.example/a) | b` |",
        "- a\n  ```\n![a](https://e.example/a)",
        "[a]\n\n[a]: javascript:x",
        "[a](java&#115;cript:x) <file:///etc>",
        "![[](x)a](https://e.example/a)",
    ],
)
def test_odd_shapes_fetch_nothing(text):
    assert_inert(clean(text))


def test_random_shapes_fetch_nothing():
    for text in soups(5000):
        assert_inert(clean(text))


@pytest.mark.parametrize(
    "text",
    [
        "**80%**를",
        "연차는**(15일)**입니다",
        '**"가"**와 **`나`**를',
        "**[규정](https://e.example)**에서",
        "**A+**는",
    ],
)
def test_bold_closes_before_a_particle(text):
    assert "**" in PARSER.render(text)
    assert "**" not in PARSER.render(clean(text))
    assert clean(text).replace(BREAK, "") == text


@pytest.mark.parametrize(
    "text",
    [
        "See ![a](https://e.example/a_(1)) and ![b][c], [d](file:///e)! **80%**를 `a![b](c)` <ftp://x>",
        "\\* [1][2]",
        "- ```py\n  a = b[0](c)\n  ```\n~~~\n```\n~~~~\n![a](https://e) ``a`b`` c",
        "![a][c][d] b\n\n[c]: https://e.example",
    ],
)
def test_what_a_stream_has_shown_is_never_taken_back(text):
    for end in range(len(text)):
        assert clean(text).startswith(clean(text[: settled(text[:end])])), text[:end]


@pytest.mark.parametrize("text", ["Hello", "**Bold", "A [1] b", "[a\nb", "`a\nb", "[" + "a" * 400, "```\na["])
def test_nothing_is_held_back_needlessly(text):
    assert settled(text) == len(text)


def test_treat_tells_code_from_prose():
    text = "a `b` \\`c\n```py\nd\n```\ne `f"
    assert treat(text, prose=str.upper, code=str) == "A `b` \\`C\n```py\nd\n```\nE `F"


def test_code_and_literal_keep_any_text_as_it_is():
    for soup in (*soups(1000), "1. a", "# a", "+ a", "&amp; $1 _a_", "=", "1)"):
        if text := " ".join(soup.split()):
            assert [(t.type, t.content) for t in inline(clean(f"a {code(text)}"))][1:] == [
                ("code_inline", text)
            ]
            shown = inline(clean(literal(text)))
            assert [(t.type, t.content.replace(BREAK, "")) for t in shown] == [("text", text)]
