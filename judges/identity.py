"""Telling, as far as names allow, when two names are one model or one family."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from crossjudge.adapters.models.backend import BUILTIN


@dataclass(frozen=True)
class ModelNames:
    """What one format version knows of how models are named. Each value is a regular expression."""

    # By family, how its models' names start.
    families: Mapping[str, str]
    # What gateways put before a name, and what they and snapshots add at its end.
    prefix: str
    suffix: str

    def identity(self, name: str) -> str:
        """The same for an alias, a dated snapshot, and the same model behind another gateway."""
        if name.startswith(BUILTIN):
            return name
        model = re.sub(self.prefix, "", name.lower().rstrip("/").rpartition("/")[2])
        while (shorter := re.sub(self.suffix, "", model)) != model:
            model = shorter
        return re.sub(r"[._:\s]", "-", model).removeprefix("meta-")

    def family(self, name: str) -> str | None:
        identity = self.identity(name)
        return next((family for family, start in self.families.items() if re.match(start, identity)), None)

    def behind(self, name: str, served: str | None) -> str:
        """The provider's own word unmasks an alias, where it names a model of a known family."""
        return self.identity(served if served and self.family(served) else name)
