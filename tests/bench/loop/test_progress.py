from crossjudge import bench
from crossjudge.bench.engine.progress import Forecast, Progress
from support.datasets import own_histories


def test_the_time_left_tells_a_slow_ingestion_from_quick_questions():
    """Ten histories, each ingested in 600 s and then asked 200 questions at 1 s each."""
    clock = [0]
    forecast = Forecast(lambda: clock[0])
    forecast.begin(characters=10_000)
    with forecast.ingesting():
        clock[0] += 600
        forecast.added(1000)
    assert forecast.of(Progress("Questions", 0, 2000, None), 0).seconds_left is None
    clock[0] += 5
    assert forecast.of(Progress("Questions", 5, 2000, None), 5).seconds_left == 9 * 600 + 1995


def test_a_watcher_hears_of_each_session_before_any_question_is_done(tmp_path):
    heard = []
    bench.retrieve(own_histories(tmp_path, 1), tmp_path / "run", system="none", progress=heard.append)
    assert {now.sessions for now in heard if not now.done} == {0, 1, 2, 3, 4}
    assert tuple(heard[-1]) == ("Questions", 1, 1, 0)
