"""What a plain question asks for, as far as its wording shows."""

import re

WHEN = re.compile(r"(?:^|, )when\b|\b(?:what|which) (?:date|day|month|year)\b")
NUMBER = re.compile(r"\bhow (?:many|much|long|old|often|far)\b")
COUNT = re.compile(r"\b(?:how many|number of)\b")
UNIT = re.compile(r"\bhow many (minute|hour|day|week|month|year)s\b")
NAME = re.compile(r"\b(?:who|where|which|name|called)\b")
CHOICE = re.compile(r"[,:] ([^,:]{1,150}),? or ([^,:]{1,150})\?$")
SEVERAL = re.compile(r"^(?:what|which) (?:are|were|(?:\w+ ){0,3}?(?!has |does |was )\w{2,}[^\Wsui]s) |^who\b")
