"""Going on with a run that was begun under other versions of what ships: rules, systems or the sample."""

from collections.abc import Iterable
from pathlib import Path

from crossjudge.bench.engine.answer import keyless_answer
from crossjudge.bench.engine.ledger.local import LocalLedger
from crossjudge.manifests.errors import log
from crossjudge.manifests.migrate import migrate_spec
from crossjudge.manifests.schemas.entries import Answered, Found, Revised, first_of, question_subject
from crossjudge.manifests.schemas.spec import RunSpec
from crossjudge.manifests.text import counted

_SAMPLE = "the shipped sample"


def shipped_versions(spec: RunSpec) -> dict[str, str]:
    """Returns, by name, the version of each thing that ships and that this run uses itself."""
    versions = {model.name: model.version for model in migrate_spec(spec).models if model.version}
    has_own_hits = not spec.origin or spec.origin.cut_from
    if has_own_hits and spec.system and spec.system.bundled and spec.system.version:
        versions[spec.system.name] = spec.system.version
    elif has_own_hits and spec.system and not spec.system.source_sha256:
        versions[spec.system.name] = spec.system.adapter_version
    if has_own_hits and spec.dataset.shipped_sample:
        versions[_SAMPLE] = spec.dataset.sha256
    return versions


def changed_versions(before: RunSpec, now: RunSpec) -> dict[str, str]:
    """Returns today's version of each of those that was another `before`."""
    then = shipped_versions(before)
    return {
        name: version for name, version in shipped_versions(now).items() if then.get(name, version) != version
    }


def revision_between(before: RunSpec, now: RunSpec) -> Revised | None:
    """Returns the entry that brings a run to today's versions, or None if it has them."""
    if not (changed := changed_versions(before, now)):
        return None
    system = dataset = None
    if now.system and before.system and changed.pop(now.system.name, None):
        # Only what the system says of itself is new. Its options and its models have to be the same.
        system = migrate_spec(before).system
        system = system and system.model_copy(
            update=now.system.model_dump(by_alias=False, include={"version", "notes", "degraded"})
        )
    if changed.pop(_SAMPLE, None) and before.dataset.sample == now.dataset.sample:
        dataset = now.dataset
    return Revised(versions=changed, system=system, dataset=dataset)


def revise(ledger: LocalLedger, revision: Revised, questions: Iterable[str], folder: Path) -> None:
    """Withdraws what the earlier versions gave. A model's work stands wherever its prompt is the same."""
    assert ledger.index.spec is not None
    reader, changed = ledger.index.spec.reader, set()
    for question in questions if reader and reader.name in revision.versions else ():
        entries = ledger.index.entries(question_subject(question))
        found, answered = first_of(Found, entries), first_of(Answered, entries)
        if found and answered and answered.text != keyless_answer(found.transcript):
            changed.add(question)
    ledger.write([revision.model_copy(update={"questions": frozenset(changed)})])
    if revision.searches_afresh:
        what = _SAMPLE
        if system := revision.system:
            what = system.name if system.bundled else f"the adapter of {system.name}"
        said = "Every question is searched afresh, and is read and judged again only if its hits differ."
        log.warning("%s was begun under another version of %s. %s", folder, what, said)
    if revision.versions:
        answers = (
            f" That changes {counted(len(changed), 'answer')}, which every judge grades." if changed else ""
        )
        said = f"Their work is done afresh, from the stored hits.{answers}"
        log.warning("%s was begun under other versions of %s. %s", folder, ", ".join(revision.versions), said)
