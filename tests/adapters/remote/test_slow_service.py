"""A service whose queue outlasts `--system-timeout`, or the run itself."""

import shutil
import signal
import subprocess
import tempfile
import threading
import uuid

import pytest

from crossjudge import bench
from crossjudge.manifests import BadInputError, IncompleteError
from support.command import COMMAND
from support.datasets import write_json
from support.loopback import Loopback

pytestmark = pytest.mark.slow
FACTS = {"kayak": "orange", "bicycle": "purple", "tent": "yellow"}
CONFIG = """
system = "slow"
[systems.slow]
system = "http"
[systems.slow.options]
url = "{url}"
open = {{ request = "POST /stores", keep = {{ store = "id" }} }}
add = {{ request = "POST /{{store}}/add", body = {{ text = "{{text}}" }}, ids = "id"{job} }}
settle = {{ request = "GET /{{store}}/status{of_the_job}", until = "done", every = 0.01 }}
search = {{ request = "POST /{{store}}/search", body = {{ q = "{{query}}" }}, text = "text", sources = "id" }}
close = {{ request = "DELETE /{{store}}" }}
"""


class Queueing(Loopback):
    """It processes the first `capacity` turns of each store, and leaves the others queued."""

    def __init__(self):
        super().__init__()
        self.stores, self.capacity, self.added, self.found = {}, 0, [], []
        self.reported_a_queue, self.in_an_add, self.adds_go_on = (threading.Event() for _ in range(3))
        self.adds_go_on.set()

    def answer(self, request):
        _, name, *rest = request.path.split("/")
        if name == "stores":
            self.stores[name := uuid.uuid4().hex] = []
            return {"id": name}
        store = self.stores.get(name, [])
        match rest:
            case ["add"]:
                self.stores.setdefault(name, store).append({"id": len(store), "text": request.body["text"]})
                self.added.append(request.body["text"])
                goes_on = self.adds_go_on
                self.in_an_add.set()
                goes_on.wait(60)
                return store[-1]
            case ["status", job] if int(job) >= len(store):
                return 404, {}
            case ["status", *job]:
                if not (done := (int(job[0]) + 1 if job else len(store)) <= self.capacity):
                    self.reported_a_queue.set()
                return {"done": done}
            case ["search"]:
                self.found.append(len(store))
                return [
                    item for item in store[: self.capacity] if item["text"].split()[1] in request.body["q"]
                ]
        self.stores.pop(name, None)
        return {}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return folder


@pytest.fixture
def service():
    with Queueing() as running:
        yield running


@pytest.fixture(params=[False, True], ids=["one queue", "a job for each add"])
def config(request, service, tmp_path):
    jobs = {"job": ', job = "id"', "of_the_job": "/{job}"} if request.param else {"job": "", "of_the_job": ""}
    (file := tmp_path / "slow.toml").write_text(CONFIG.format(url=service.url, **jobs))
    return file


one_config = pytest.mark.parametrize("config", [False], indirect=True)


def dataset(folder, histories=1, checkpoints=False):
    sessions = [
        {
            "id": thing,
            "time": f"2025-03-0{day} 09:00",
            "turns": [{"id": colour, "text": f"My {thing} is {colour}."}],
        }
        for day, (thing, colour) in enumerate(FACTS.items(), 1)
    ]
    questions = [
        {"question": f"What colour is my {thing}?", "answer": colour, "evidence": [colour]}
        | ({"after": thing} if checkpoints else {})
        for thing, colour in FACTS.items()
    ]
    rows = [{"id": f"h{number}", "sessions": sessions, "questions": questions} for number in range(histories)]
    return write_json(folder / "own.json", rows)


def run(file, config, **options):
    return bench.run(file, file.parent / "out", config=config, **{"system_timeout": 0.5} | options)


def stops(file, config, **options):
    with pytest.raises(IncompleteError) as stop:
        run(file, config, **options)
    assert not stop.value.manifest.usage.failures
    return stop.value


def assert_all_right(manifest, service, times_sent=1):
    assert manifest.results.overall.judges["builtin/facts"].accuracy == 100
    assert manifest.model_dump(by_alias=True)["retrieval"]["turn"]["recall@1"] == 1
    assert len(service.added) == len(FACTS) * times_sent and service.stores == {}


def test_a_queued_history_is_pending_and_a_resume_waits_for_the_same_store(
    service, config, tmp_path, scratch
):
    file = dataset(tmp_path)
    for _ in ("begun", "resumed too soon"):
        stop = stops(file, config)
        assert stop.manifest.pending == 3 and "queued" in str(stop) and "keeps 1 store" in str(stop)
        # As a restart of the machine would.
        for folder in scratch.glob("crossjudge-store-*"):
            shutil.rmtree(folder)
    service.capacity = 3
    assert_all_right(manifest := run(file, config), service)
    assert "ingest" not in manifest.usage.stages, "the rest of a wait is no time of an ingestion"
    assert not list(scratch.glob("crossjudge-store-*"))


def test_a_history_in_stages_goes_on_at_its_checkpoint_and_shows_no_later_session(service, config, tmp_path):
    file, service.capacity = dataset(tmp_path, checkpoints=True), 1
    assert stops(file, config).manifest.pending == 2
    service.capacity = 3
    assert_all_right(run(file, config), service)
    # The second search is the resume's own, for a text that the store must still hold.
    assert service.found == [1, 2, 2, 3]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_is_stopped_in_the_wait_sends_nothing_again(service, config, tmp_path, number):
    file = dataset(tmp_path)
    with subprocess.Popen([*COMMAND, "run", file, "--config", config, "--out", tmp_path / "out"]) as process:
        assert service.reported_a_queue.wait(120)
        process.send_signal(number)
    service.capacity = 3
    assert_all_right(run(file, config, system_timeout=600), service)


@one_config
def test_a_store_whose_last_add_is_in_doubt_is_removed_and_filled_anew(service, config, tmp_path):
    file, service.capacity = dataset(tmp_path, checkpoints=True), 0
    with subprocess.Popen([*COMMAND, "run", file, "--config", config, "--out", tmp_path / "out"]) as process:
        assert service.reported_a_queue.wait(120)
        service.adds_go_on.clear()
        service.in_an_add.clear()
        service.capacity = 3
        assert service.in_an_add.wait(120)
        process.kill()
    # The killed run's system outlives it for a moment, and a reply in that time would settle the doubt.
    held, service.adds_go_on = service.adds_go_on, threading.Event()
    service.adds_go_on.set()
    resumed = run(file, config, system_timeout=600)
    held.set()
    assert resumed.results.overall.judges["builtin/facts"].accuracy == 100
    assert (len(service.added), service.found, service.stores) == (2 + 3, [1, 2, 3], {})


def test_a_service_that_has_forgotten_the_store_is_sent_it_again_and_not_scored_empty(
    service, config, tmp_path
):
    stops(file := dataset(tmp_path), config)
    service.stores, service.capacity = {}, 3
    assert_all_right(run(file, config), service, times_sent=2)


@one_config
def test_fail_pending_ends_a_queue_that_never_does_and_removes_the_store(service, config, tmp_path):
    stops(file := dataset(tmp_path), config)
    manifest = run(file, config, fail_pending=True)
    assert (manifest.complete, manifest.usage.failures) == (True, {"left-pending": 3})
    assert (len(service.added), service.stores) == (3, {})


@one_config
def test_other_options_do_not_take_the_folder_from_a_queued_store(service, config, tmp_path):
    stops(file := dataset(tmp_path), config)
    with pytest.raises(BadInputError, match="topK"):
        run(file, config, top_k=3)
    assert len(service.added) == 3


@one_config
def test_a_pilot_leaves_no_store_since_nothing_can_resume_it(service, config, tmp_path):
    with pytest.raises(IncompleteError, match="queued"):
        bench.plan(dataset(tmp_path), config=config, pilot=1, system_timeout=0.5)
    assert (len(service.added), service.stores) == (3, {})


@one_config
def test_every_history_is_sent_only_once_the_queue_has_been_seen_to_end(service, config, tmp_path):
    file = dataset(tmp_path, histories=9)
    stops(file, config)
    assert len(service.stores) < 5
    ready, answer = set(service.stores), service.answer
    service.capacity = 3
    service.answer = lambda request: (
        {"done": False}
        if "status" in request.path and request.path.split("/")[1] not in ready
        else answer(request)
    )
    assert stops(file, config).manifest.pending == 3 * (9 - len(ready))
    assert len(service.added) == 27


@one_config
def test_a_service_that_stops_answering_has_said_nothing_of_a_queue_and_fails(service, config, tmp_path):
    service.adds_go_on.clear()
    manifest = run(dataset(tmp_path), config)
    service.adds_go_on.set()
    assert (manifest.usage.failures, service.stores) == ({"system-timed-out": 3}, {})


@one_config
def test_a_worker_reopens_the_store_that_another_left(service, config, tmp_path):
    stops(file := dataset(tmp_path), config, workers=1)
    service.capacity = 3
    assert_all_right(run(file, config, workers=1), service)


def test_a_resume_knows_each_part_of_a_session_by_its_own_receipt(service, config, tmp_path):
    config.write_text(config.read_text().replace('ids = "id"', 'ids = "id", each = "session", max_words = 3'))
    options = {"config": config, "system_timeout": 1}
    with pytest.raises(IncompleteError, match="queued"):
        bench.retrieve(dataset(tmp_path), tmp_path / "out", **options)
    service.capacity = 4
    with pytest.raises(IncompleteError, match="queued"):
        bench.retrieve(dataset(tmp_path), tmp_path / "out", **options)
    service.capacity = 6
    assert bench.retrieve(dataset(tmp_path), tmp_path / "out", **options).complete
    said = [piece for thing, colour in FACTS.items() for piece in (f"My {thing}", f"is {colour}.")]
    assert [text.partition(": ")[2] for text in service.added] == said
