"""What a `local/` judge is asked: a prompt for its kind of model, decided yes or no from the logits."""

from crossjudge.adapters.models.backend import Request
from crossjudge.adapters.models.local.language import YES_OR_NO
from crossjudge.adapters.models.local.language_models import Kind, kind_of
from crossjudge.judges.item import Item
from crossjudge.judges.templates import Templates


def local_request(judge: str, item: Item, templates: Templates) -> Request:
    kind = kind_of(judge)
    parts = [{"part": "premise"}, {"part": "hypothesis"}] if kind is Kind.ENTAILMENT else [{}]
    texts = [templates.render(f"judge-local-{kind}.j2", **vars(item), **part) for part in parts]
    return Request({"messages": [{"role": "user", "content": text} for text in texts], YES_OR_NO: True})
