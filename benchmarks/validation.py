"""The simulation studies behind docs/validation.md, printed as its tables.

    python benchmarks/validation.py [PART ...] [--trials 1000] [--seed 1]

A figure that misses its target by more than two Monte Carlo errors is marked "short", and the exit status is 1.

The part `published` prints each figure as ours / that of the thesis's Tables 1 and 2. They differ in four ways:

- Bias and power of the late and early analyses. The thesis's deaths and true values move with the relapse ratio
  (scenarios 2 and 3), which its stated model does not allow, so its generator must differ from that model. Ours do
  not move. Its truth is the late analysis's value for every row; ours is each row's own horizon.
- Parametric deaths: 531 against its 663 in scenario 1. The model implies 530 by year 6. The thesis's count is above
  even its final 596, which suggests a longer horizon than it states. More imputed deaths would also explain its
  smaller standard errors.
- Mean: 999 deaths against its 668. By the published rule every imputed time is a death. Both versions are biased
  toward no effect, and both cover too seldom.
- Neighbours: a type I error of 0.10 against its 0.30. Both are too high, because the same few donors decide
  everyone's tail and Rubin's rules do not see it. The size of its excess is not reproduced: it does not say when a
  donor's risk is judged, or how ties are broken.
"""

import argparse
import time

from trialtool import Plan
from trialtool.jobs import Job
from trialtool.simulation.generator import Population
from trialtool.simulation.run import simulate
from trialtool.simulation.scenarios import SCENARIOS, scenario
from trialtool.simulation.study import Study

STRESSES = {
    "200 patients": {"patients": 200},
    "2:1 allocation, 5% dropout a year": {"allocation": 2, "dropout": 0.05},
    "log-normal frailty": {"frailty": "lognormal"},
    "a third of one arm's relapses unrecorded": {"unrecorded": 1 / 3},
}
# The thesis's Tables 1 and 2: bias, reported SE, empirical SE, rejections and coverage, for scenarios 1 to 6.
THESIS = {
    "late": [(.01, .082, .080, .058, .954), (.01, .084, .080, .452, .954), (.00, .083, .082, .352, .956),
             (.01, .087, .087, .318, .954), (.00, .086, .083, .204, .970), (.00, .089, .086, .416, .960)],
    "early": [(.01, .108, .105, .040, .964), (-.01, .113, .110, .316, .954), (-.02, .112, .108, .278, .954),
              (-.01, .112, .113, .262, .964), (-.02, .112, .109, .198, .940), (-.02, .118, .120, .310, .940)],
    "mean": [(.03, .080, .071, .054, .966), (.11, .081, .074, .084, .758), (.09, .081, .076, .082, .828),
             (.09, .084, .071, .038, .838), (.07, .083, .071, .044, .898), (.10, .083, .073, .068, .806)],
    "parametric": [(.00, .101, .096, .032, .970), (.01, .105, .102, .304, .946), (-.01, .105, .098, .256, .968),
                   (.01, .103, .095, .216, .962), (-.01, .102, .091, .186, .968), (.00, .107, .104, .288, .960)],
    "neighbours": [(.02, .100, .178, .298, .732), (.01, .103, .196, .456, .682), (.02, .102, .183, .394, .730),
                   (.01, .104, .186, .378, .738), (.00, .103, .176, .322, .766), (.00, .108, .198, .416, .716)],
}  # fmt: skip
shortfalls = []


def run(name, design=None, trials=None, **plan):
    population = Population.of(scenario(name, **design or {}))
    study = Study.of(population, Plan.from_dict({"seed": options.seed, **plan}), trials or options.trials)
    return simulate(study, Job(threads=options.threads))


def shown(figure, at_least=-9, at_most=9):
    short = not at_least - 2 * figure.error <= figure.value <= at_most + 2 * figure.error
    shortfalls.append(short)
    return f"{figure.value:z.3f} ({figure.error:.3f})" + " **short**" * short


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    row(*cells)
    row(*["---"] * len(cells))


def standard_row(label, result, method, type_one, coverage=-9, bias=9, failed=9):
    each = result[method]
    measures = each.rmst_difference if method == "mean" else each.log_hr
    early = result["early"].rmst_difference if method == "mean" else result["early"].log_hr
    row(
        label + " (null)" * result.is_null, f"{measures.truth:z.3f}", shown(measures.bias, -bias, bias),
        f"{measures.reported_se.value:.3f}", f"{measures.empirical_se.value:.3f}", shown(measures.coverage, coverage),
        shown(measures.rejection, at_most=type_one if result.is_null else 9), f"{early.rejection.value:.3f}",
        shown(each.failed, at_most=failed),
    )  # fmt: skip


COLUMNS = "Truth", "Bias", "Reported SE", "Empirical SE", "Coverage", "Rejects", "Observed rejects", "Failed"


def parametric():
    header("Scenario", *COLUMNS)
    for name in SCENARIOS:
        standard_row(name, run(name), "parametric", type_one=0.06, coverage=0.94, bias=0.015, failed=0.005)


def first_relapses():
    header("Scenario", *COLUMNS)
    for name in ("thesis 1", "thesis 2", "cancer benefit", "cancer null", "cancer paradox"):
        result = run(name, {"relapses": "first"})
        standard_row(name, result, "parametric", type_one=0.06, coverage=0.94, bias=0.015, failed=0.005)


def bootstrap():
    header("Scenario", "Variance, over observed", "Rejects", "Rejects, less observed", "Coverage")
    for name in ("cancer benefit", "thesis 1", "cancer null"):
        result = run(name, imputation={"variance": "bootstrap"})
        each, null = result["parametric"].log_hr, result.is_null
        row(
            name + " (null)" * null, shown(each.variance_ratio, at_most=9 if null else 0.85),
            shown(each.rejection, at_most=0.06 if null else 9), shown(each.rejection_gain, -9 if null else 0.04),
            shown(each.coverage),
        )  # fmt: skip


def others():
    header("Method and scenario", *COLUMNS)
    for name in ("thesis 1", "thesis 2", "cancer null"):
        result = run(name, imputation={"methods": ["neighbours", "mean"]})
        standard_row(f"neighbours, {name}", result, "neighbours", type_one=0.065, coverage=0.93)
        standard_row(f"mean (RMST), {name}", result, "mean", type_one=9, coverage=0.93)


def stress():
    header("Cancer null with", *COLUMNS)
    for label, design in STRESSES.items():
        standard_row(label, run("cancer null", design), "parametric", type_one=0.065)
    by_arm = run("cancer null", {"unrecorded": 1 / 3}, model={"relapse_effect_by_arm": True})
    standard_row("the same, with a relapse effect for each arm", by_arm, "parametric", type_one=0.065)


def published():
    header(
        "Scenario",
        "Analysis",
        "Deaths",
        "Bias",
        "Reported SE",
        "Empirical SE",
        "Rejects",
        "Coverage",
        "Failed",
    )
    methods = {"methods": ["mean", "parametric", "neighbours"]}
    for index in range(6):
        result = run(
            f"thesis {index + 1}", trials=options.trials // 2, preset="published", imputation=methods
        )
        for each in result.performance:
            ours = each.log_hr
            figures = ours.bias, ours.reported_se, ours.empirical_se, ours.rejection, ours.coverage
            pairs = [
                f"{a.value:z.3f} / {b:.3f}"
                for a, b in zip(figures, THESIS[each.analysis][index], strict=True)
            ]
            row(str(index + 1), each.analysis, f"{each.deaths.value:.0f}", *pairs, f"{each.failed.value:.3f}")


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (parametric, first_relapses, bootstrap, others, stress, published)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=Job().threads)
    options = parser.parse_args()
    for name in options.parts or parts:
        print(f"\n{name}\n")
        started = time.perf_counter()
        parts[name]()
        print(f"\n{time.perf_counter() - started:.0f} s on {options.threads} processes")
    raise SystemExit(any(shortfalls))
