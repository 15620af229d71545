"""What every installation must do, whatever the system."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools import DIST, HERE, WORK, emptied, need, run, sha256

EVIDENCE = WORK / "evidence"
LATER_VERSION = "99.0"
DROPPED_LATER = "help/install.md"  # the later version lacks it, so an upgrade must remove it
missed_targets: list[str] = []


def check(holds: object, claim: str) -> None:
    if not holds:
        sys.exit(f"FAIL  {claim}")
    print(f"ok    {claim}", flush=True)


def timed(what: str, seconds: float, limit: float = math.inf) -> None:
    """A missed target fails the run at its end."""
    print(f"time  {what}: {seconds:.1f} s (load average {os.getloadavg()[0]:.1f})", flush=True)
    if seconds > limit:
        missed_targets.append(f"{what} took {seconds:.1f} s, against {limit:g} s")


def built(ending: str) -> Path:
    found = list(DIST.glob(f"trialtool-*{ending}"))
    if not found:
        sys.exit(f"{DIST} has no {ending} file. Run: python3 packaging/build.py linux windows")
    [installer], sums = found, (DIST / "SHA256SUMS").read_text()
    megabytes = installer.stat().st_size / 1e6
    check(megabytes < 250, f"{installer.name} is {megabytes:.0f} MB")
    check(f"{sha256(installer)}  {installer.name}" in sums, "its checksum is listed")
    return installer


@contextmanager
def screen() -> Iterator[None]:
    """A virtual screen of the tests' own, named by $DISPLAY."""
    need({"Xvfb": "xvfb", "xdotool": "xdotool", "convert": "imagemagick"})
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1400x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        os.environ["DISPLAY"] = f":{server.stdout.readline().strip()}"
        try:
            yield
        finally:
            server.terminate()


def differences(found: Any, expected: Any, place: str = "") -> list[str]:
    """Processors and compilers round differently, so numbers need agree to six figures only."""
    if isinstance(expected, dict) and isinstance(found, dict) and found.keys() == expected.keys():
        keys = expected.keys() - {"seconds"}
        return [each for key in keys for each in differences(found[key], expected[key], f"{place}.{key}")]
    if isinstance(expected, list) and isinstance(found, list):
        return differences(dict(enumerate(found)), dict(enumerate(expected)), place)
    numbers = isinstance(expected, float) and isinstance(found, float)
    same = math.isclose(found, expected, rel_tol=1e-6, abs_tol=1e-9) if numbers else found == expected
    return [] if same else [f"{place}: {found}, not {expected}"]


@dataclass
class Installed:
    """An installation, as one user has it. `become` goes before each of their commands."""

    name: str
    folder: Path
    documents: Path
    kernels: Path
    become: list[str]
    command: str
    python: str  # the one that runs the window

    def seen(self, path: Path) -> str:
        """A path as the installation knows it."""
        return str(path)

    def start(self, *words: str) -> "subprocess.Popen[str]":
        # wine's programs fail on output sent to a file, so it is piped.
        pipes: dict[str, Any] = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        return subprocess.Popen(
            [*self.become, *words], cwd=self.documents, encoding="utf-8", errors="replace", **pipes
        )

    def run(self, *words: str, status: int = 0) -> str:
        process = self.start(*words)
        try:
            output, errors = process.communicate(timeout=600)
        finally:
            process.kill()
        if process.returncode != status:
            sys.exit(f"FAIL  status {process.returncode} from {words}\n{output[-2000:]}\n{errors[-4000:]}")
        return output

    def check_contents(self) -> None:
        run("sha256sum", "--check", "--quiet", "SHA256SUMS", cwd=self.folder)
        listed = (self.folder / "SHA256SUMS").read_text()
        wanted = ("examples/simulated-example.xlsx", "examples/template.xlsx", "help/methods.md")
        check(all(name in listed for name in wanted), "the example, template and help match their checksums")
        notices = (self.folder / "THIRD-PARTY-NOTICES.txt").read_text("utf-8")
        owners = ("GNU LESSER GENERAL PUBLIC LICENSE", "Python Software Foundation", "NumPy Developers")
        check(all(owner in notices for owner in owners), "it carries the licence notices")

    def self_check(self) -> None:
        outcome = json.loads(self.run(self.command, "selfcheck", "--json", "-", "--report", "selfcheck.txt"))
        (EVIDENCE / f"{self.name}-selfcheck.txt").write_bytes((self.documents / "selfcheck.txt").read_bytes())
        check(outcome["passed"], f"selfcheck passes {len(outcome['checks'])} values")

    def analyse(self) -> Any:
        example = self.seen(self.folder / "examples")
        reports = "--report", "closed.xlsx", "--key", "key.toml", "--open-report", "open.pdf"
        words = (
            "analyse",
            f"{example}/simulated-example.xlsx",
            "--plan",
            f"{example}/plan.toml",
            "--json",
            "-",
            *reports,
        )
        result = json.loads(self.run(self.command, *words))
        check((self.documents / "closed.xlsx").exists(), "the example is analysed, and its reports written")
        check((self.documents / "open.pdf").read_bytes().startswith(b"%PDF"), "a PDF is typeset")
        return result

    def simulate(self) -> Any:
        return json.loads(
            self.run(self.command, "simulate", "--trials", "24", "--threads", "2", "--json", "-")
        )

    def drive_window(self, *extra: str) -> dict[str, Any]:
        """The findings of drive_window.py, with the seconds from launch to the result."""
        script, findings = self.documents / "drive_window.py", self.documents / "findings.json"
        script.write_bytes((HERE / "acceptance/drive_window.py").read_bytes())
        findings.unlink(missing_ok=True)
        launched = time.time()
        self.run(self.python, "-I", "-X", "utf8", script.name, findings.name, "étude 1.trialtool", *extra)
        found: dict[str, Any] = json.loads(findings.read_text())
        return found | {"seconds": found["result_at"] - launched}

    def check_work(self, reference: dict[str, Any], first_result_limit: float = math.inf) -> None:
        """`reference` holds the portable archive's results."""
        check(not self.kernels.exists(), "no kernel is compiled yet")
        first = self.drive_window()
        timed(f"{self.name}, first launch to first result", first["seconds"], first_result_limit)
        later = self.drive_window("simulate")
        timed(f"{self.name}, later launch to first result", later["seconds"])
        check(first["compiled"] and later["help_pages"] > 1, "the window analyses, and has its help")
        self.run(self.python, "-I", "-c", _IMPORT_EVERYTHING)
        self.self_check()
        for what, found, expected in (
            ("the window's analysis", first["result"], "example"),
            ("the command's analysis", self.analyse(), "example"),
            ("the window's study", json.loads((self.documents / "findings.json.study").read_text()), "study"),
            ("the command's study", self.simulate(), "study"),
        ):
            wrong = differences(found, reference[expected])
            check(not wrong, f"{what} equals the portable archive's{''.join(f'; {each}' for each in wrong)}")
        check(not self.drive_window("simulate")["compiled"], "a later start compiles nothing")

    @contextmanager
    def window(self, title: str, *words: str, limit: float = math.inf) -> Iterator["subprocess.Popen[str]"]:
        """Launch as the desktop would, wait for a window with this title, and at the end quit by the keyboard."""
        launched, process = time.monotonic(), self.start(*words)
        try:
            found = run("timeout", "90", "sh", "-c", _WAIT_FOR_WINDOW, "sh", title).split()[0]
            timed(f"{self.name}, launch to the window '{title}'", time.monotonic() - launched, limit)
            time.sleep(4)  # to draw the page
            yield process
            run("xdotool", "windowfocus", "--sync", found, "mousemove", "--window", found, "60", "500")
            run("xdotool", "click", "1", "sleep", "0.5", "key", "ctrl+q")
            errors = process.communicate(timeout=90)[1]
            check(process.returncode == 0 and "Traceback" not in errors, "the window closes cleanly")
        finally:
            process.kill()

    def screenshot(self) -> None:
        path = EVIDENCE / f"{self.name}-window.png"
        run("xdotool", "mousemove", "60", "600", "click", "1", "sleep", "0.5", "key", "ctrl+4", "sleep", "4")
        run("import", "-window", "root", path)
        check(int(run("identify", "-format", "%k", path)) > 200, f"the window is drawn: {path}")

    def later_version(self, version: str) -> Path:
        """This installation's files, as a later release might have them."""
        tree = emptied(WORK / "later") / "trialtool"
        run("cp", "-a", self.folder, tree)
        (tree / DROPPED_LATER).unlink()
        (tree / "uninstall.exe").unlink(missing_ok=True)
        [metadata] = tree.glob("runtime/**/site-packages/trialtool-*.dist-info/METADATA")
        metadata.write_text(
            metadata.read_text("utf-8").replace(f"Version: {version}", f"Version: {LATER_VERSION}"), "utf-8"
        )
        return tree

    def version(self) -> str:
        return self.run(self.command, "--version").split()[1]

    def check_upgraded(self, reference: dict[str, Any]) -> None:
        check(self.version() == LATER_VERSION, "the upgrade replaces the program")
        check(not (self.folder / DROPPED_LATER).exists(), "it leaves no file of the earlier version")
        earlier_kernels = set(self.kernels.iterdir())
        result = json.loads(self.run(self.command, "analyse", "étude 1.trialtool", "--json", "-"))
        check(not differences(result, reference["example"]), "the earlier project gives the same numbers")
        check(set(self.kernels.iterdir()) - earlier_kernels, "the later version compiles its own kernels")

    def users_files(self) -> dict[Path, str]:
        return {path: sha256(path) for path in self.documents.rglob("*") if path.is_file()}


# In case packaging/unused.txt takes away something that is imported late.
_IMPORT_EVERYTHING = (
    "import importlib, pkgutil, pyreadstat, xlrd, trialtool, trialtool_ui; [importlib.import_module(each.name) "
    "for top in (trialtool, trialtool_ui) for each in pkgutil.walk_packages(top.__path__, top.__name__ + '.') "
    "if each.name != 'trialtool.__main__']"
)
_WAIT_FOR_WINDOW = 'until xdotool search --onlyvisible --name "$1" 2>/dev/null; do sleep 0.05; done'
