"""Web pages and code."""

import pytest

from tests.documents.files import lines


def test_a_web_page_gives_what_a_reader_sees():
    page = """<title>x</title><style>p{}</style><script>alert(1)</script><!-- old -->
        <h2>VPN</h2><p>Use <b>Gate</b>way, see <a href="https://example.com/vpn">the guide</a>.
        <pre>a\n  b</pre><ul><li><p>One</ul>
        <table><tr><th>Owner<td>Ana<tr><th>Team<td>IT</table>
        <table><tr><td>Menu<td><table><tr><td>Port<td>Use<tr><td>443<td>Web</table></table>"""
    assert lines("a.HTM", page) == [
        "## VPN",
        "Use Gateway, see the guide (https://example.com/vpn).",
        *("a", "  b", "- One"),
        *("Owner | Ana", "Team | IT"),
        *("Menu", "Port | Use", "443 | Web"),
    ]


def test_hidden_digits_and_choices_do_not_join_the_numbers_of_a_web_page():
    page = """<p>Price <span style="display: none">0<b>0</b></span>5</p><p>Days<input value="12"></p>
    <p><select><option>1<option selected>2</select></p><input type="password" value="hunter2">"""
    assert lines("a.html", page) == ["Price 5", "Days 12", "☐ 1 ☒ 2"]


def test_a_sloppy_web_page_loses_nothing():
    page = """<p @click="x" ["b]=2><input type=checkbox checked>\x01Tea<o:p> now</o:p><a:b:c>!</a:b:c><!-- c -->
        <table><form><tr><td>in<td>form</tr></form></table><table><td>no<td>row</table>"""
    assert lines("a.html", "<dl><dt>VPN<dd>A tunnel</dl><div>One</div>Two") == [
        "VPN",
        "A tunnel",
        "One",
        "Two",
    ]
    assert lines("a.html", page + "<font>" * 300 + "end") == ["☒ Tea now!", "in | form", "no | row", "end"]


def test_struck_out_and_raised_text_stay_marked():
    marked = "<s>90</s> 80 for 10<sup>3</sup>"
    text = lines("a.html", f"<p>{marked}<table><tr><td>Item<td>Price<tr><td>Pens<td>{marked}")
    assert (text[0], text[2]) == ("~~90~~ 80 for 10^3", "Pens | ~~90~~ 80 for 10^3")


@pytest.mark.parametrize("name", ["a.py", "Makefile", "a.txt"])
def test_code_keeps_its_layout(name):
    source = "def f():\n\tif a, b:\n\n\t\treturn '<b>'"
    assert lines(name, source.replace("\n", "\r\n")) == source.split("\n")
