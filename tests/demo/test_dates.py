from datetime import date

import pytest

from sayso.demo.dates import days_in

FRIDAY = date(2026, 12, 25)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("from 2027-03-01 to 2027-03-05", "2027-03-01", "2027-03-05"),
        ("on 2027/3/1", "2027-03-01", "2027-03-01"),
        ("March 3-5", "2027-03-03", "2027-03-05"),
        ("3rd to 5th of March 2028", "2028-03-03", "2028-03-05"),
        ("Dec 28 to Jan 2", "2026-12-28", "2027-01-02"),
        ("Dec 28 to Jan 2, 2027", "2026-12-28", "2027-01-02"),
        ("March 30 to April 2, 2028", "2028-03-30", "2028-04-02"),
        ("March 30, 2028 to April 2", "2028-03-30", "2028-04-02"),
        ("30 March to 2 April", "2027-03-30", "2027-04-02"),
        ("March 30 to 2 April", "2027-03-30", "2027-04-02"),
        ("Monday 4 January", "2027-01-04", "2027-01-04"),
        ("for 3 days from 4 March", "2027-03-04", "2027-03-08"),
        ("tomorrow", "2026-12-26", "2026-12-26"),
        ("next Thursday and Friday", "2026-12-31", "2027-01-01"),
        ("next week", "2026-12-28", "2027-01-01"),
        ("Tuesday next week", "2026-12-29", "2026-12-29"),
    ],
)
def test_days_are_read_as_people_write_them(text, first, last):
    assert days_in(f"File leave {text}, please", FRIDAY) == (
        date.fromisoformat(first),
        date.fromisoformat(last),
    )


def test_a_text_without_days_gives_none():
    assert days_in("I may take some leave", FRIDAY) is None


@pytest.mark.parametrize("text", ["2027-02-30", "31 April", "2027-13-01"])
def test_a_day_that_does_not_exist_is_refused(text):
    with pytest.raises(ValueError, match=r"range|must be"):
        days_in(text, FRIDAY)
