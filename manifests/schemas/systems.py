"""What `systems list` and `systems install` report."""

from typing import Literal

from crossjudge.manifests.schemas.base import Schema


class ListedSystem(Schema):
    name: str
    summary: str
    state: Literal["built in", "installed", "not installed"]
    # The name of each variable that it reads, and whether it is set.
    variables: dict[str, bool]
    needs: tuple[str, ...]
    supports: tuple[str, ...]
    caveat: str | None


class SystemList(Schema):
    format_version: Literal[1] = 1
    systems: tuple[ListedSystem, ...]


class Installation(Schema):
    format_version: Literal[1] = 1
    system: ListedSystem
    # None for a system that is built in.
    folder: str | None
    # The recommended parts that could not be fetched, each with the cause.
    lacking: dict[str, str]
