import subprocess
import sys


def test_a_keyword_system_starts_without_the_libraries_that_it_does_not_use_and_they_can_still_be_had():
    script = (
        "import sys, crossjudge.adapters.hosting.host, crossjudge.adapters.baselines.bm25;"
        "print({'asyncio', 'scipy', 'tqdm'} & sys.modules.keys());"
        "import scipy.sparse, tqdm.auto"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
