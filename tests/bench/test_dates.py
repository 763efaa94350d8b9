from datetime import datetime

import pytest

from crossjudge.bench.files.dates import parse_time


@pytest.mark.parametrize(
    "text",
    [
        "2023/05/30 (Tue) 13:18",
        "1:18 pm on 30 May, 2023",
        "2023-05-30T15:18:00+02:00",
        "30/05/2023 13:18",
        "5/30/23 1:18 PM",
        "30.05.2023 13:18",
        "Tuesday, May 30th, 2023 13:18",
        "Tue May 30 2023 15:18:00 GMT+0200",
        "2023-05-30 08:18 UTC-5",
        "2023\u5e745\u670830\u65e5 \u4e0b\u53481:18",
        "2023\ub144 5\uc6d4 30\uc77c 13\uc2dc 18\ubd84",
        "Tue May 30 2023 15:18:00 GMT+0200 (Central European Summer Time)",
        1685452680,
        "1685452680000",
    ],
)
def test_spellings_of_one_time(text):
    assert parse_time(text) == datetime(2023, 5, 30, 13, 18)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2024", "day first or month first"),
        ("25/03/04", "could be year first"),
        ("May 2023", "lacks"),
        ("soon", "not a date"),
        ("", "not a date"),
    ],
)
def test_nothing_is_guessed(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(text)
