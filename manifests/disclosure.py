"""What is stored of an option or an address: its text if that is plainly harmless, and otherwise a hash."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from pydantic import JsonValue

from crossjudge.manifests.secrets import (
    REDACTED,
    URL,
    is_secret_name,
    looks_like_a_key,
    random_parts,
    scrub_keys,
    watch,
    watch_urls,
)
from crossjudge.manifests.text import well_formed

ENDPOINT = "endpoint"
WITHHELD = re.compile(r"\[withheld(?:, (?:scrypt (?P<salt>(?:[0-9a-f]{2})+) |sha256 )[0-9a-f]+)?\]")
# The operator has said that these are secrets, so shorter ones are watched for than among other variables.
_SHORTEST = 6
_WORD = re.compile(r"[A-Za-z][a-z]{,13}|[A-Z]{2,6}|[A-Za-z\d]{1,5}")
_NO_WORD = re.compile(r"[^aeiouy]{5}", re.IGNORECASE)
_NAMES_A_MODEL = re.compile(r"(model|embedder|reranker|tokenizer)$", re.IGNORECASE)
_MODEL = re.compile(r"[\w.:-]{1,60}(/[\w.:-]{1,60}){0,3}")
_REQUEST = re.compile(r"(?:GET|POST|PUT|PATCH|DELETE) +(/\S*)")
_PLACEHOLDER = re.compile(r"\{[a-z_.]{1,20}\}|\[[*\d]?\]")
_SCRIPT = re.compile(r"\.[a-z]{1,4}$")
_PROGRAM = re.compile(r"(\w+) (\w[\w/-]*)\.[a-z]{1,4}")
_HOST = re.compile(r"([\w.{}-]*|\[[\da-fA-F:.]+\])(:\d{1,5})?")
_PASSWORD = re.compile(r"://[^\s:/]{0,200}:(\S{1,400})@")
_PIECE = re.compile(r"""[^\s;,&"'=:]+""")
_SCHEME = re.compile(r"basic|bearer|token", re.IGNORECASE)


def public_options(
    options: Mapping[str, JsonValue],
    public: Collection[str] = (),
    earlier: Mapping[str, JsonValue] | None = None,
    salt: str | None = None,
) -> dict[str, JsonValue]:
    """As a manifest may show them. What `earlier` shows of a value that is unchanged stays as it is there.

    `public` names those to be shown as text, by a key or a dotted path.
    """

    def shown(path: tuple[str, ...], value: JsonValue, before: JsonValue) -> JsonValue:
        if isinstance(value, dict):
            was = before if isinstance(before, dict) else {}
            return {scrub_keys(key): shown((*path, key), item, was.get(key)) for key, item in value.items()}
        if isinstance(value, list):
            olds = before if isinstance(before, list) and len(before) == len(value) else [None] * len(value)
            return [
                shown((*path, *flag), item, old)
                for (flag, item), old in zip(_flagged(value), olds, strict=True)
            ]
        if value is None or isinstance(value, bool) or str(value).startswith("env:"):
            return value
        is_public = _is_public(path, public)
        if any(map(is_secret_name, path)) and not is_public:
            # With no hash: a key may change between one attempt and the next.
            return REDACTED
        # Format 1 took every name that ends in `key` for a secret's.
        if not isinstance(value, str) or before == REDACTED:
            return REDACTED if before == REDACTED else value
        if isinstance(before, str) and _stands_for(before, value):
            return before
        return _shown(path[-1], value, is_public, salt)

    return {name: shown((name,), options[name], (earlier or {}).get(name)) for name in sorted(options)}


def watch_options(options: JsonValue | Mapping[str, JsonValue], public: Collection[str] = ()) -> None:
    """Whatever of them is withheld is removed from all that a system or a server says."""
    for certain, secret in secrets_in(options, public):
        watch([secret], _SHORTEST, certain)


def secrets_in(
    value: JsonValue | Mapping[str, JsonValue], public: Collection[str] = (), path: tuple[str, ...] = ()
) -> Iterator[tuple[bool, str]]:
    """Each withheld value and each piece that could be a secret by itself, after whether it is called one."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from secrets_in(item, public, (*path, key))
    elif isinstance(value, list):
        for flag, item in _flagged(value):
            yield from secrets_in(item, public, (*path, *flag))
    elif not isinstance(value, bool | None):
        text, is_variable = str(value), str(value).startswith("env:")
        text = os.environ.get(text.removeprefix("env:"), "") if is_variable else text
        watch_urls(text)
        if is_variable or (any(map(is_secret_name, path)) and not _is_public(path, public)):
            yield from ((True, each) for each in (text, text.rpartition(" ")[2]))
            yield from _pieces(text)
        elif isinstance(value, str) and not (_is_public(path, public) or _is_harmless(path[-1], text)):
            yield from _pieces(text)


def looks_secret(text: str) -> bool:
    """For text that format 1 stored, which withheld less."""
    words = _PIECE.findall(text := WITHHELD.sub("", text).replace(REDACTED, ""))
    return (
        looks_like_a_key(text)
        or (any(map(is_secret_name, words[:-1])) and not text.startswith("env:"))
        or bool(_PASSWORD.search(text))
    )


def is_withheld(stored: JsonValue) -> bool:
    """In whole or in part."""
    return REDACTED in (text := json.dumps(stored)) or bool(WITHHELD.search(text))


def fingerprints(stored: JsonValue) -> set[str]:
    return {mark.group() for mark in WITHHELD.finditer(json.dumps(stored)) if "," in mark.group()}


def public_url(url: str) -> str:
    """For a message: without its login and query, and without a path that could hold a token."""
    watch_urls(url)
    return _shown_url(url, False, None)


def public_endpoint(url: str, public: Collection[str]) -> str:
    watch_options({ENDPOINT: url}, public)
    return _shown_url(url, ENDPOINT in public, os.urandom(8).hex())


def is_same_endpoint(stored: str | None, url: str | None) -> bool:
    return stored == url if stored is None or url is None else _stands_for(stored, url)


def _is_public(path: tuple[str, ...], public: Collection[str]) -> bool:
    return any(".".join(path[:end]) in public for end in range(1, len(path) + 1))


def _flagged(items: list[JsonValue]) -> Iterator[tuple[tuple[str, ...], JsonValue]]:
    """Each item of a command, with the flag that stands before it."""
    for before, item in zip([None, *items], items, strict=False):
        yield (before,) if isinstance(before, str) and re.fullmatch(r"-[\w-]+", before) else (), item


def _shown(name: str, text: str, is_public: bool, salt: str | None) -> str:
    text, salt = well_formed(text), salt or os.urandom(8).hex()
    if URL.fullmatch(text) and _split(text):
        return _shown_url(text, is_public, salt)
    if is_public or _is_harmless(name, text):
        return scrub_keys(
            URL.sub(
                lambda url: _shown_url(url.group(), True, salt) if _split(url.group()) else url.group(), text
            )
        )
    return _withheld(text, salt)


def _shown_url(url: str, is_public: bool, salt: str | None) -> str:
    """A login and a key in the query are always left out, and may change."""
    if (parts := _split(url)) is None:
        return _withheld(url, salt)
    site = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if parts.netloc else ""
    query = "&".join(f"{name}={value}" for name, value in parse_qsl(parts.query) if not is_secret_name(name))
    if is_public:
        return scrub_keys(f"{site}{parts.path}{'?' * bool(query)}{query}")
    if looks_like_a_key(site):
        return f"{parts.scheme}://{_withheld(f'{site}{parts.path}?{query}', salt)}"
    if not _is_plain_path(parts.path):
        return f"{site}/{_withheld(f'{parts.path}?{query}', salt)}"
    return f"{site}{parts.path}" + (f"?{_withheld(query, salt)}" if query else "")


def _stands_for(stored: str, text: str) -> bool:
    """Whether this release or an earlier one, with or without `--public`, stores `text` so."""
    if (mark := WITHHELD.search(stored)) and mark["salt"]:
        return stored in (_withheld(well_formed(text), mark["salt"]), _shown_url(text, False, mark["salt"]))
    return stored in (text, _as_in_format_1(text), _shown("", text, True, None))


def _as_in_format_1(text: str) -> str:
    def bare(url: re.Match[str]) -> str:
        with suppress(ValueError):
            parts = urlsplit(url.group())
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        return REDACTED

    text = URL.sub(bare, text)
    for part in (part for part in random_parts(text) if "-" not in part):
        text = text.replace(part, f"[withheld, sha256 {hashlib.sha256(part.encode()).hexdigest()[:8]}]")
    return text


@cache
def _withheld(text: str, salt: str | None) -> str:
    """Salted and slow, so that a short secret cannot be found by trying every one."""
    if salt is None:
        return "[withheld]"
    digest = hashlib.scrypt(well_formed(text).encode(), salt=bytes.fromhex(salt), n=2**14, r=8, p=1, dklen=8)
    return f"[withheld, scrypt {salt} {digest.hex()}]"


def _is_harmless(name: str, text: str) -> bool:
    """A word or two, a short list of such, a model's name or a plain route."""
    if _NAMES_A_MODEL.search(name) and _MODEL.fullmatch(text):
        return not looks_like_a_key(text)
    if request := _REQUEST.fullmatch(text):
        return _is_plain_path(request[1])
    if program := _PROGRAM.fullmatch(text):
        return _is_plain(program[1], 1) and _is_plain_path(program[2])
    items = text.split(",")
    return len(items) <= 6 and all(_is_plain(_SCRIPT.sub("", item), 2) for item in items)


def _is_plain_path(path: str) -> bool:
    return len(segments := path.split("/")) <= 8 and all(_is_plain(segment, 2) for segment in segments)


def _is_plain(text: str, most_words: int) -> bool:
    words = [*filter(None, re.split(r"[ ._@-]|(?<=\W):|:(?= )", _PLACEHOLDER.sub(" ", text[:100])))]
    if len(text) > 40 or len(words) > most_words or sum(map(str.isdigit, text)) > 4:
        return False
    is_credential = len(words) > 1 and (_SCHEME.fullmatch(words[0]) or is_secret_name(words[0]))
    return not is_credential and all(
        _WORD.fullmatch(w) and not (len(w) > 7 and _NO_WORD.search(w)) for w in words
    )


def _pieces(text: str) -> Iterator[tuple[bool, str]]:
    """Of a value that is not harmless. Its plain words and its paths on this machine are no secrets."""
    for url in filter(None, map(_split, URL.findall(text))):
        parts = [*url.path.split("/"), *(value for _, value in parse_qsl(url.query)), url.fragment]
        parts = [part for part in parts if not _is_plain(part, 2)] + random_parts(url.netloc)
        yield from ((True, each) for part in parts for each in (part, unquote(part)))
    rest = URL.sub(lambda url: " " if _split(url.group()) else url.group(), text)
    yield from ((True, password) for password in _PASSWORD.findall(rest))
    words = _PIECE.findall(rest)
    for before, word in zip(["", *words], words, strict=False):
        is_announced = is_secret_name(before) or bool(_SCHEME.fullmatch(before))
        if is_announced or not (_is_plain(word, 2) or is_secret_name(word) or _is_a_path(word)):
            yield is_announced, word
    if rest == text and not any(map(_is_a_path, words)):
        yield False, text


def _is_a_path(word: str) -> bool:
    return "/" in word and os.path.exists(os.path.dirname(os.path.expanduser(word)).rstrip("/"))  # noqa: PTH110, PTH111, PTH120 (these never raise)


def _split(url: str) -> SplitResult | None:
    """None for what only begins as a URL: a connection string, or one whose password holds a `/` or a `#`."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    after = f"{parts.path}{parts.query}{parts.fragment}"
    return parts if _HOST.fullmatch(parts.netloc.rpartition("@")[2]) and "@" not in after else None
