"""A pinned Python environment for each outside system, and what its process may know of the operator's."""

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from crossjudge.manifests.errors import BadInputError

FOLDER_VARIABLE = "CROSSJUDGE_SYSTEMS_DIR"
# Written last, so that an interrupted install is never taken for a whole one.
_MARK = "installed.v1"
# All that a system inherits. No provider's key is among them.
_INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LC_*", "XDG_CACHE_HOME"),
    *("LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "*_NUM_THREADS"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"),
    *("HF_HOME", "HF_ENDPOINT", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_HUB_*_TIMEOUT", "HF_HUB_DISABLE_*"),
)
_FOR_EVERY_SYSTEM = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",
    # ONNX Runtime, which several systems embed or rerank with, does not heed DO_NOT_TRACK.
    "ORT_DISABLE_TELEMETRY": "1",
    # Several vendors load the nearest .env file on import, which is where operators keep their keys.
    "PYTHON_DOTENV_DISABLED": "1",
    "PYTHONUTF8": "1",
}
_LAST_LINES = 12

Log = Callable[[str], None]


def systems_folder() -> Path:
    import platformdirs

    given = os.environ.get(FOLDER_VARIABLE)
    return (
        Path(given).expanduser().absolute()
        if given
        else platformdirs.user_data_path("crossjudge") / "systems"
    )


@dataclass(frozen=True)
class Launch:
    """The interpreter and the whole environment of a system's process."""

    python: str
    environment: dict[str, str]
    # The working folder; None keeps the operator's.
    folder: Path | None = None


@dataclass(frozen=True)
class Environment:
    """Give a System both `environment=this` and `launch=this.launch`."""

    name: str
    # A requirements file that pins every package, the indirect ones too. scripts/pin_systems.py writes it.
    pins: Path
    # The operator's variables that this system gets as well, if they are set.
    variables: tuple[str, ...] = ()
    # Variables that are always set, such as its telemetry switch. `{folder}` is the environment's folder.
    fixed: Mapping[str, str] = field(default_factory=dict, hash=False)
    # Recommended parts that are no packages, each with the Python statements that fetch it.
    downloads: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def folder(self) -> Path:
        """Named after the pins, so that an upgrade of crossjudge never changes it under a run."""
        return systems_folder() / f"{self.name}-{hashlib.sha256(self.pins.read_bytes()).hexdigest()[:10]}"

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def installed(self) -> bool:
        return (self.folder / _MARK).is_file() and self.python.exists()

    def launch(self) -> Launch:
        if not self.installed:
            remedy = f"Run `crossjudge systems install {self.name}`."
            raise BadInputError(f"system {self.name}", "it is not installed", remedy)
        patterns = (*_INHERITED, *self.variables)
        inherited = {
            name: value for name, value in os.environ.items() if any(fnmatchcase(name, p) for p in patterns)
        }
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        direct = ",".join(filter(None, (direct, "127.0.0.1,localhost")))
        fixed = {name: value.replace("{folder}", str(self.folder)) for name, value in self.fixed.items()}
        variables = inherited | _FOR_EVERY_SYSTEM | {"NO_PROXY": direct, "no_proxy": direct} | fixed
        # Not the operator's working folder: pydantic-settings would read a .env file there.
        return Launch(str(self.python), variables, self.folder)

    def install(
        self, log: Log = lambda _: None, *, again: bool = False, downloads: bool = True
    ) -> dict[str, str]:
        """Builds it unless it is there, and tries the downloads. Gives the cause for each that failed."""
        from filelock import FileLock, Timeout

        try:
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock(f"{self.folder}.lock")
            try:
                lock.acquire(timeout=0)
            except Timeout:
                log(f"Waiting for another install of {self.name}.")
                lock.acquire()
            try:
                if again or not self.installed:
                    self._build(log)
                return self._download(log) if downloads else {}
            finally:
                lock.release()
        except OSError as error:
            remedy = f"Set {FOLDER_VARIABLE} to a folder that you can write to, with room to spare."
            raise BadInputError(self.folder.parent, error.strerror or str(error), remedy) from None

    def _build(self, log: Log) -> None:
        (self.folder / _MARK).unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)
        # The pins are the whole closure, so nothing is resolved and nothing unpinned can come in.
        wanted = ("--no-deps", "--requirement", self.pins)
        steps: list[Sequence[object]]
        if uv := _find_uv():
            steps = [
                (uv, "venv", "--python", sys.executable, self.folder),
                (uv, "pip", "install", "--python", self.python, "--compile-bytecode", *wanted),
            ]
        else:
            steps = [
                (sys.executable, "-m", "venv", self.folder),
                (self.python, "-m", "pip", "install", *wanted),
            ]
        log(f"Installing {self.name} with {'uv' if uv else 'pip'} into {self.folder}")
        # pip would pass over a package that it finds on the operator's PYTHONPATH.
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        for step in steps:
            if fault := _run(step, variables, self.folder.parent):
                shutil.rmtree(self.folder, ignore_errors=True)
                remedy = "Mend that and run the same command again."
                raise BadInputError(f"system {self.name}", f"its install failed:\n{fault}", remedy)
        (self.folder / _MARK).touch()

    def _download(self, log: Log) -> dict[str, str]:
        missing = {}
        for part, statements in self.downloads.items():
            log(f"Fetching {part}")
            if fault := _run((self.python, "-c", statements), self.launch().environment, self.folder):
                missing[part] = fault.splitlines()[-1][:300]
        return missing


def _find_uv() -> str | None:
    with suppress(ImportError, FileNotFoundError):
        from uv import find_uv_bin

        return find_uv_bin()
    return shutil.which("uv")


def _run(command: Sequence[object], variables: Mapping[str, str], folder: Path) -> str | None:
    """None when it succeeded, or else its last words."""
    done = subprocess.run(
        list(map(str, command)),
        env=variables,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode == 0:
        return None
    return "\n".join(done.stdout.strip().splitlines()[-_LAST_LINES:]) or f"exit status {done.returncode}"
