"""What every installation must do, whatever the system."""

import json
import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tools import DIST, HERE, WORK, need, run, sha256

EVIDENCE = WORK / "evidence"
PROJECT, EARLIER_PROJECT = "étude 1.trialtool", "earlier étude.trialtool"
# Goes before a command, to give it a network of its own with nothing on it.
OFFLINE = ["unshare", "--net", "--map-current-user"] if os.geteuid() else ["unshare", "--net"]
_PAGE_END = "\f"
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


def built(ending: str, folder: Path = DIST) -> Path:
    found = list(folder.glob(f"trialtool-*{ending}"))
    if not found:
        sys.exit(f"{folder} has no {ending} file. Run: python3 packaging/build.py linux windows")
    [installer], sums = found, (folder / "SHA256SUMS").read_text()
    check(
        f"{sha256(installer)}  {installer.name}" in sums,
        f"{installer.name}, of {installer.stat().st_size / 1e6:.0f} MB, has its listed checksum",
    )
    return installer


def version_of(installer: Path) -> str:
    return installer.name.split("-")[1]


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


def wait_for_window(title: str) -> str:
    """Its number."""
    search = 'until xdotool search --onlyvisible --name "$1" 2>/dev/null; do sleep 0.05; done'
    return run("timeout", "180", "sh", "-c", search, "sh", title).split()[0]


def differences(found: Any, expected: Any, place: str = "") -> list[str]:
    """Processors and compilers round differently, so numbers need agree to six figures only.

    `found` may have more keys, as a later release's results do.
    """
    if isinstance(expected, dict) and isinstance(found, dict):
        return [
            each
            for key in expected.keys() - {"seconds"}
            for each in differences(found.get(key, "absent"), expected[key], f"{place}.{key}")
        ]
    if isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        return differences(dict(enumerate(found)), dict(enumerate(expected)), place)
    numbers = isinstance(expected, float) and isinstance(found, float)
    same = math.isclose(found, expected, rel_tol=1e-6, abs_tol=1e-9) if numbers else found == expected
    return [] if same else [f"{place}: {found}, not {expected}"]


def check_same(found: Any, expected: Any, claim: str) -> None:
    wrong = differences(found, expected)
    check(not wrong, "; ".join([claim, *wrong[:10]]))


def colours(picture: Path) -> int:
    return int(run("identify", "-format", "%k", picture))


@dataclass
class Installed:
    """An installation, as one user has it. `become` goes before each of their commands."""

    name: str
    folder: Path
    documents: Path
    users_kernels: Path
    become: list[str]
    command: str
    python: str  # the one that runs the window

    @property
    def installed_kernels(self) -> list[Path]:
        return list(self.folder.glob("runtime/trialtool-cache/kernels/*"))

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
            output, errors = process.communicate(timeout=1200)
        finally:
            process.kill()
        if process.returncode != status:
            sys.exit(f"FAIL  status {process.returncode} from {words}\n{output[-2000:]}\n{errors[-4000:]}")
        return output

    @contextmanager
    def cut_off(self) -> Iterator["Installed"]:
        """The same user, with no network and no display."""
        become = [word for word in self.become if not word.startswith("DISPLAY=")]
        yield replace(self, become=[*OFFLINE, *become])

    def check_contents(self) -> None:
        run("sha256sum", "--check", "--quiet", "SHA256SUMS", cwd=self.folder)
        listed = (self.folder / "SHA256SUMS").read_text()
        wanted = ("examples/simulated-example.xlsx", "examples/template.xlsx", "help/methods.md")
        check(all(name in listed for name in wanted), "the example, template and help match their checksums")
        notices = (self.folder / "THIRD-PARTY-NOTICES.txt").read_text("utf-8")
        owners = ("GNU LESSER GENERAL PUBLIC LICENSE", "Python Software Foundation", "NumPy Developers")
        owners += ("HarfBuzz, in Qt Gui", "The Libertinus Project Authors", "pypdf", "(commit ")
        check(
            all(owner in notices for owner in owners), "it carries the licence notices, and names its commit"
        )

    def self_check(self) -> None:
        outcome = json.loads(self.run(self.command, "selfcheck", "--json", "-", "--report", "selfcheck.txt"))
        (EVIDENCE / f"{self.name}-selfcheck.txt").write_bytes((self.documents / "selfcheck.txt").read_bytes())
        check(outcome["passed"], f"selfcheck passes {len(outcome['checks'])} values")

    def analyse(self, *options: str) -> Any:
        examples = self.seen(self.folder / "examples")
        inputs = f"{examples}/simulated-example.xlsx", "--plan", f"{examples}/plan.toml"
        return json.loads(self.run(self.command, "analyse", *inputs, "--json", "-", *options))

    def write_reports(self) -> dict[str, Any]:
        """The example's results, and the words of its PDFs as another program reads them."""
        need({"pdftotext": "poppler-utils"})
        with self.cut_off() as offline:
            found = {"example": offline.analyse("--pack", "pack", "--named")}
        pack = self.documents / "pack"
        check(len(list(pack.glob("*.xlsx"))) == 2, "offline and with no display, it writes both workbooks")
        for kind in ("closed", "open"):
            [pdf] = pack.glob(f"* {kind} report.pdf")
            shutil.copyfile(pdf, EVIDENCE / f"{self.name}-{kind}.pdf")
            found[kind] = text = run("pdftotext", "-layout", pdf, "-")
            fonts = [line.split() for line in run("pdffonts", pdf).splitlines()[2:]]
            check(
                f"{kind.capitalize()} report" in text and ("New treatment" in text) == (kind == "closed"),
                f"and the {kind} PDF, of {text.count(_PAGE_END)} pages, with arms only if it is closed",
            )
            check(fonts and all(font[-5] == "yes" for font in fonts), "its fonts are embedded")
        return found

    def simulate(self) -> Any:
        return json.loads(
            self.run(self.command, "simulate", "--trials", "24", "--threads", "2", "--json", "-")
        )

    def drive_window(self, *words: str) -> dict[str, Any]:
        """The findings of drive_window.py, with the seconds from launch to the result."""
        script, findings = self.documents / "drive_window.py", self.documents / "findings.json"
        script.write_bytes((HERE / "acceptance/drive_window.py").read_bytes())
        findings.unlink(missing_ok=True)
        launched = time.time()
        self.run(self.python, "-I", "-X", "utf8", script.name, findings.name, *words)
        found: dict[str, Any] = json.loads(findings.read_text())
        return found | {"seconds": found["result_at"] - launched}

    def check_preview(self, *words: str) -> dict[str, Any]:
        found = self.drive_window(*words, "--preview", "preview.png")
        picture = Path(shutil.copyfile(self.documents / "preview.png", EVIDENCE / f"{self.name}-preview.png"))
        pages = found["preview_pages"]
        check(pages > 5 and colours(picture) > 100, f"the window previews the report's {pages} pages")
        return found

    def check_work(self, reference: dict[str, Any], first_result_limit: float = math.inf) -> None:
        """`reference` holds the portable archive's results."""
        check(self.installed_kernels and not self.users_kernels.exists(), "only the installer has compiled")
        first = self.drive_window(PROJECT)
        timed(f"{self.name}, first launch to first result", first["seconds"], first_result_limit)
        check(not first["compiled"], "the first launch compiles nothing")
        check(first["help_pages"] > 1, "the window analyses, and has its help")
        self.run(self.python, "-I", "-c", _IMPORT_EVERYTHING)
        self.self_check()
        reports, study = self.write_reports(), self.simulate()
        later = self.check_preview(PROJECT, "--simulate", "study.json")
        timed(f"{self.name}, later launch to first result", later["seconds"])
        check(not later["compiled"], "a later start compiles nothing")
        for what, found, expected in (
            ("the window's analysis", first["result"], "example"),
            ("the command's analysis", reports["example"], "example"),
            ("the window's study", json.loads((self.documents / "study.json").read_text()), "study"),
            ("the command's study", study, "study"),
        ):
            check_same(found, reference[expected], f"{what} equals the portable archive's")
        for kind in ("closed", "open"):
            pages = reports[kind].split(_PAGE_END)
            check(
                len(pages) == len(reference[kind].split(_PAGE_END)),
                f"the {kind} PDF has as many pages as the portable archive's",
            )

    @contextmanager
    def window(self, title: str, *words: str, limit: float = math.inf) -> Iterator["subprocess.Popen[str]"]:
        """Launch as the desktop would, wait for a window with this title, and at the end quit by the keyboard."""
        launched, process = time.monotonic(), self.start(*words)
        try:
            found = wait_for_window(title)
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
        check(colours(path) > 200, f"the window is drawn: {path}")

    def version(self) -> str:
        return self.run(self.command, "--version").split()[1]

    def check_upgrade(self, earlier: Path, later: Path, install: Callable[[Path], object]) -> None:
        """From an earlier release's installer, with a project that its window saved."""
        install(earlier)
        check(self.version() == version_of(earlier), f"release {version_of(earlier)} is installed")
        first = self.drive_window(EARLIER_PROJECT)
        timed(f"{self.name}, release {version_of(earlier)}'s first launch to first result", first["seconds"])
        earlier_files = self._listed_files()
        install(later)
        check(self.version() == version_of(later), "the upgrade replaces the program")
        self.check_contents()
        dropped = earlier_files - self._listed_files()
        check(
            not any(map(Path.exists, dropped)),
            f"it leaves none of the {len(dropped)} files that were dropped",
        )
        reopened = self.check_preview(EARLIER_PROJECT, "--reopen")["result"]
        stored = first["result"]
        check_same(reopened, stored, "the earlier release's project opens with its results")
        again = json.loads(self.run(self.command, "analyse", EARLIER_PROJECT, "--json", "-"))
        then = stored["comparisons"][0]["observed"]
        check_same(
            again["comparisons"][0]["observed"],
            {key: then[key] for key in ("log_hr", "se", "logrank_chi2", "rmst")},
            "analysed again, it gives the same hazard ratio, log-rank test and RMST",
        )
        check(self.installed_kernels, "the later version compiles its own kernels")

    def _listed_files(self) -> set[Path]:
        lines = (self.folder / "SHA256SUMS").read_text("utf-8").splitlines()
        return {self.folder / line.split("  ", 1)[1] for line in lines}

    def users_files(self) -> dict[Path, str]:
        return {path: sha256(path) for path in self.documents.rglob("*") if path.is_file()}


# In case packaging/unused.txt takes away something that is imported late.
_IMPORT_EVERYTHING = (
    "import importlib, pkgutil, pyreadstat, xlrd, trialtool, trialtool_ui; [importlib.import_module(each.name) "
    "for top in (trialtool, trialtool_ui) for each in pkgutil.walk_packages(top.__path__, top.__name__ + '.') "
    "if each.name != 'trialtool.__main__']"
)
