import dataclasses
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from trialtool import Plan, analyse
from trialtool.blinding.advice import coding_advice
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.pooled import blinded
from trialtool.blinding.presentation import present, with_letters
from trialtool.project.looks import amend_design, record_look, with_looks
from trialtool.report.catalogue import SECTIONS
from trialtool.report.content import Chart, DotPlot, FlowDiagram, Table
from trialtool.report.render.text import section_text
from trialtool.settings.base import Settings
from trialtool.simulation.generator import date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.survival.estimates import Estimate
from trialtool.trial.arms import ByArm, ByContrast, Contrast
from trialtool.trial.labels import Labels
from trialtool.trial.safety import AdverseEvents, Disposition
from trialtool.trial.safety_blinding import with_telling_marked
from trialtool.trial.trial import Covariate

TRIAL = simulate_trial(scenario("cancer benefit", patients=600, relapse_hr=0.4, death_hr=0.6), 1)
CODES = ArmCodes(codes={"Treated": "A", "Control": "B"})
MONITORING = {
    "target_deaths": 220,
    "design_hazard_ratio": 0.7,
    "futility_spending": "pocock",
    "harm_alpha": 0.05,
    "harm_margin": {"margin": 1.3, "plausible": 0.8},
    "forecast_draws": 200,
}
NUMBER = r"-?\d[\d,]*\.?\d*"
MONTH = r"\b(January|February|March|April|May|June|July|August|September|October|November|December)\b"


def run(trial=TRIAL, control="Control", **changes):
    model = {"covariates": ["x"], "baseline": "weibull", "relapse_effect_by_arm": True}
    values = {"control": control, "cutoff": date_after(6), "model": model, "imputation": {"methods": []}}
    return analyse(trial, Plan.from_dict(values | changes))


def with_safety(trial):
    """Some patients get the other arm's treatment, and one term and one reason name an arm."""
    random, count = np.random.default_rng(1), len(trial.ids)
    first = trial.entry.astype(float)
    given = trial.arm.values.astype(int) ^ (random.random(count) < 0.05)
    patient = np.repeat(np.arange(count), random.poisson(1 + given))
    events = AdverseEvents(
        patient,
        Labels(random.integers(4, size=len(patient)), ("Cough", "Nausea", "Rash", "Treated site pain")),
        onset=first[patient] + random.integers(60, size=len(patient)),
        end=np.full(len(patient), np.nan),
        grade=random.integers(5, size=len(patient)),
        serious=random.random(len(patient)) < 0.05,
    )
    disposition = Disposition(
        treated=random.random(count) < 0.95,
        received=Labels(given, trial.arm.levels),
        first_dose=first,
        last_dose=first + random.integers(90, size=count),
        stop_reason=Labels(random.integers(-1, 2, count), ("Wanted Treated", "Toxicity")),
    )
    trial = replace(trial, adverse_events=events, disposition=disposition)
    return with_telling_marked(trial, lambda name: "Treated" in name)


def run_everything(control="Control", seed=1):
    """All three methods, a tipping point, and monitoring with a recorded look."""
    looks = record_look(
        (), run(control=control, cutoff=date_after(5), monitoring=MONITORING | {"forecast_draws": 100})
    )
    imputation = {
        "methods": ["parametric", "mean", "neighbours"],
        "m": 30,
        "bootstraps": 20,
        "tipping_point": "arm",
    }
    plan = run(control=control).plan.changed(
        {"imputation": imputation, "monitoring": MONITORING, "seed": seed}
    )
    return analyse(with_safety(TRIAL), with_looks(plan, looks))


@pytest.fixture(scope="module")
def everything():
    return run_everything()


def contents(section):
    """Every word and number of a section, in order."""
    found = [section.lead, *section.warnings, *section.notes]
    for block in section.blocks:
        found += [block.title, block.note]
        if isinstance(block, Table):
            found += [column.title for column in block.columns] + [cell for row in block.rows for cell in row]
        elif isinstance(block, Chart):
            found += [block.x_label, block.y_label]
            found += [
                part for s in (*block.series, *block.at_risk) for part in (s.label, s.colour, *s.y[:50])
            ]
        elif isinstance(block, DotPlot):
            found += [*block.arms, *block.colours]
            found += [part for row in block.rows for part in (row.label, *row.risks, row.low, row.high)]
        elif isinstance(block, FlowDiagram):
            found += [
                text for branch in block.branches for box in branch for text in (box.heading, *box.lines)
            ]
        else:
            found += [part for row in block.rows for part in vars(row).values()]
    return found


def report(result, codes):
    """For each text or cell of a whole report: its words with the numbers taken out, and those numbers."""
    shown, words, numbers = present(result, codes), [], []
    for key, entry in SECTIONS.items():
        for item in contents(entry.build(shown)) if key != "audit" else ():
            if isinstance(item, str):
                words.append(re.sub(f"{NUMBER}|{MONTH}", "#", item))
                numbers.append([float(each.replace(",", "")) for each in re.findall(NUMBER, item)])
            elif item is not None:
                words.append("#")
                numbers.append([item.toordinal() if isinstance(item, date) else item])
    return words, numbers


def test_swapping_the_control_arm_changes_nothing_in_a_coded_report_but_noise(everything):
    """Noise is what another seed changes. A number that no seed changes must stay as it is."""
    by_seed = [report(everything, CODES), *(report(run_everything(seed=seed), CODES) for seed in range(2, 8))]
    swapped, exact, noisy = run_everything(control="Treated"), 0, 0
    words, numbers = report(swapped, CODES)
    assert len(words) == len(by_seed[0][0])
    for place, (text, values) in enumerate(zip(words, numbers, strict=True)):
        assert text in {each[place] for each, _ in by_seed}
        alike = np.array([others[place] for each, others in by_seed if each[place] == text], float)
        for value, seen in zip(values, alike.T, strict=True):
            if len(alike) < len(by_seed):  # a sentence that noise rewords
                continue
            if np.ptp(seen) == 0 and text == "#":
                assert value == pytest.approx(seen[0], rel=1e-3, abs=1e-5)
                exact += 1
            else:  # a rounded number may move by its last digit
                assert abs(value - seen.mean()) <= 4 * np.ptp(seen) + 0.011, text
                noisy += 1
    assert exact > 1000 and noisy > 500
    audits = [SECTIONS["audit"].build(present(each, CODES)).blocks[:2] for each in (everything, swapped)]
    assert audits[0] == audits[1]


def test_a_coded_report_has_one_direction_and_both_readings(everything):
    """Treated is A and does better, so B against A has a ratio above 1 and a z below 0."""
    named = everything.to_dict()["comparisons"][0]
    z, boundary = named["monitoring"]["z"], named["monitoring"]["efficacy_boundary"]
    harm = named["monitoring"]["harm_boundary"]
    assert z > boundary and named["observed"]["log_hr"] < 0
    shown = present(everything, CODES)
    monitoring = SECTIONS["monitoring"].build(shown)
    assert monitoring.lead.split("\n")[0].endswith(
        f"If Arm A is the experimental arm, the efficacy boundary is crossed "
        f"(efficacy needs a z of {-boundary:.2f} or less). "
        f"If Arm B is the experimental arm, the harm boundary is crossed (harm is a z of {harm:.2f} or less). "
        f"The futility boundary was crossed at look 1, on {date_after(5)}."
    )
    assert monitoring.alerts == (
        "Efficacy boundary crossed, if Arm A is the experimental arm.",
        "Harm boundary crossed, if Arm B is the experimental arm.",
    )
    tables = [block for block in monitoring.blocks if isinstance(block, Table)]
    if_a, scales, stopped, if_b, _, intervals, chances, *_ = (table.rows for table in tables)
    assert scales[0][5] == pytest.approx(1 / named["monitoring"]["efficacy_hazard_ratio"])
    assert stopped[0][2] == pytest.approx(1 / named["monitoring"]["after_stopping"]["upper"])
    assert (if_a[1][4:6], if_b[1][4:6]) == ((-z, -boundary), (-z, boundary))
    assert intervals[1][1] == pytest.approx(np.exp(-named["observed"]["log_hr"]))
    own = *named["monitoring"]["conditional_power"].values(), named["monitoring"]["predictive_probability"]
    assert [row[1] for row in chances] == [">99.9%" if each > 0.9995 else each for each in own]
    assert all(row[2] == "<0.1%" or row[2] < 0.01 for row in chances)
    text = " ".join(str(item) for entry in SECTIONS.values() for item in contents(entry.build(shown)))
    assert "Arm A against" not in text and f"z = {-z:.2f}" in text and f"z = {z:.2f}" not in text
    assert not re.search(r"\bcode|\bcontrol", text, re.IGNORECASE)


@pytest.mark.parametrize(
    "rules",
    [
        {
            "noninferiority_margin": 1.3,
            "futility_hazard_ratios": [1.1],
            "pfs": {"target_events": 420, "share": 0.999999},
        },
        {"futility_power": 0.2, "pfs": {"target_events": 330, "spending": "haybittle-peto"}},
        {"sides": 2, "final": True, "pfs": {"target_events": 450, "share": 0, "later_looks": [430]}},
    ],
    ids=["margin", "survival waits for alpha", "two-sided"],
)
def test_swapping_the_control_changes_no_verdict_under_a_whole_charter(rules):
    """With alpha passed on in one reading alone, an estimate after stopping, and an amendment that names the arms."""

    def monitored(control):
        charter = {"target_deaths": 220, "forecast_draws": 100} | rules
        first = run(control=control, cutoff=date_after(4), monitoring=charter | {"final": False})
        plan = first.plan.changed({"monitoring": charter | {"spending": "pocock"}, "cutoff": date_after(6)})
        looks = amend_design(record_look((), first), plan, "Treated recruits faster than control")
        shown = present(analyse(TRIAL, with_looks(plan, looks)), CODES)
        assert not re.search("treated|control", " ".join(texts_in(shown)), re.IGNORECASE)
        section = SECTIONS["monitoring"].build(shown)
        simulated = ("forecast", "Forecast", "When the target")
        exact = [block for block in section.blocks if not any(word in block.title for word in simulated)]
        for position, block in enumerate(exact):
            if isinstance(block, Table):
                exact[position] = replace(
                    block, rows=[row for row in block.rows if "joint model" not in row[0]]
                )
        lead = [line for line in section.lead.split("\n") if not re.search("expected in|forecast", line)]
        return [*section.alerts, *contents(replace(section, lead=" ".join(lead), blocks=exact))]

    true, swapped = monitored("Control"), monitored("Treated")
    text = " ".join(map(str, true))
    assert "alpha passed on" in text and "Estimate after stopping" in text and "[arm] recruits" in text
    for one, other in zip(true, swapped, strict=True):
        assert one == (pytest.approx(other, rel=1e-4, abs=1e-6) if isinstance(one, float) else other)


def texts_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, Settings):
        yield from texts_in(value.to_dict())
    elif dataclasses.is_dataclass(value):
        yield from texts_in(vars(value))
    elif isinstance(value, Mapping):
        yield from texts_in(tuple(value.items()))
    elif isinstance(value, tuple | list):
        for each in value:
            yield from texts_in(each)


def test_no_arm_s_name_is_left_anywhere_in_a_coded_presentation(everything):
    """So a section cannot show one, and a new field that holds one fails here."""
    titled = replace(everything, plan=everything.plan.changed({"report.title": "Treated or Control"}))
    assert {"Treated", "Control"} <= set(texts_in(present(titled)))
    assert not re.search("Treated|Control", " ".join(texts_in(present(titled, CODES))))


def test_the_treatment_received_takes_its_letter_and_never_reaches_a_blinded_run(everything):
    named, coded = present(everything).safety.safety, present(everything, CODES).safety.safety
    assert list(coded.received) == ["Arm A", "Arm B"]
    assert (coded.received["Arm A"] == named.received["Treated"]).all()
    assert coded.events.term.names == ("Cough", "Nausea", "Rash", "Withheld term 1")
    trial, _ = blinded(with_safety(TRIAL), everything.plan)
    assert trial.disposition.received is None and not re.search("Treated|Control", " ".join(texts_in(trial)))


def test_a_result_of_any_shape_follows_its_arms():
    @dataclasses.dataclass(frozen=True)
    class New:
        counts: dict
        gaps: tuple

    new = New(
        {"serious": ByArm({"Control": 3, "Treated": 8})},
        (ByContrast("Control", {"Treated": Estimate(5, 2)}),),
    )
    coded = with_letters(new, ("Control", "Treated"), CODES)
    assert list(coded.counts["serious"].items()) == [("Arm A", 8), ("Arm B", 3)]
    assert dict(coded.gaps[0]) == {Contrast("Arm B", "Arm A"): Estimate(-5, 2)}


def test_a_result_with_one_reading_alone_is_left_out_of_a_coded_report(everything):
    """As results stored in format 1 have."""
    [(contrast, progress)] = everything.monitoring.by_contrast.items()
    progress = replace(progress, forecast=replace(progress.forecast, success_reversed=None))
    one_sided = replace(
        everything,
        tipping=ByContrast(
            "Control", {"Treated": replace(everything.tipping[contrast], varying_reference=None)}
        ),
        monitoring=replace(everything.monitoring, by_contrast=ByContrast("Control", {"Treated": progress})),
    )
    assert "by the joint model" not in " ".join(report(one_sided, CODES)[0])
    for phrase in ("Tipping point", "Predictive probability, joint model"):
        assert phrase in " ".join(report(one_sided, None)[0])
        assert phrase in " ".join(report(everything, CODES)[0])
        assert phrase not in " ".join(report(one_sided, CODES)[0])


def test_with_three_arms_the_order_of_the_names_does_not_show():
    arm = np.where(TRIAL.arm.values == 0, 0, 1 + np.arange(600) % 2).astype(float)
    (words, numbers), (other_words, other_numbers) = (
        report(
            run(replace(TRIAL, arm=Covariate(arm, names)), monitoring={"target_deaths": 50}),
            ArmCodes(codes=dict(zip(names, "BCA", strict=True))),
        )
        for names in [("Control", "x", "y"), ("Control", "y", "x")]
    )
    assert words == other_words and np.concatenate(numbers) == pytest.approx(
        np.concatenate(other_numbers), rel=1e-3, abs=1e-5
    )
    assert "Arm A against Arm B" in " ".join(words) and "control" not in " ".join(words)


def test_the_statistician_is_told_what_defeats_the_code_and_the_reader_is_not():
    unequal = run(simulate_trial(scenario("thesis 2", patients=300, allocation=2)))
    designed = replace(
        unequal, plan=unequal.plan.changed({"monitoring": {"target_deaths": 200, "allocation": 2}})
    )
    named, coded = (
        section_text(SECTIONS["audit"].build(present(designed, codes))) for codes in (None, CODES)
    )
    assert "allocation" in named and "allocation" not in coded
    three = run(replace(TRIAL, arm=Covariate(np.arange(600) % 3.0, ("Control", "x", "y"))))
    assert coding_advice(run()) == ()
    assert ["allocation" in each for each in coding_advice(unequal)] == [True]
    assert ["control" in each for each in coding_advice(three)] == [True]
    assert not re.search(r"allocation|\bcode", " ".join(report(unequal, CODES)[0]))


def test_an_arm_that_opens_after_the_cut_off_changes_nothing_in_the_open_report():
    cutoff = date_after(4)
    late = (TRIAL.entry > np.datetime64(cutoff)) & (np.arange(600) % 3 == 0)
    with_third = replace(
        TRIAL, arm=Covariate(np.where(late, 2.0, TRIAL.arm.values), (*TRIAL.arm.levels, "Third"))
    )
    plan = Plan.from_dict({"control": "Control", "cutoff": cutoff, "monitoring": MONITORING})

    def monitoring(trial, plan):
        return section_text(SECTIONS["monitoring"].build(present(analyse(*blinded(trial, plan)))))

    assert "of 220 deaths" in monitoring(TRIAL, plan)
    assert monitoring(with_third, plan) == monitoring(TRIAL, plan)
    assert "of 330 deaths" in monitoring(with_third, plan.changed({"cutoff": date_after(6)}))


def test_the_methods_name_every_covariate_of_the_joint_model():
    age = Covariate(np.random.default_rng(1).normal(60, 8, 600))
    result = run(replace(TRIAL, covariates={**TRIAL.covariates, "age": age}), adjust=["age"])
    assert list(result.to_dict()["model"]["relapse"]) == ["arm=Treated", "x", "age"]
    methods = dict(SECTIONS["methods"].build(present(result)).blocks[0].rows)
    assert methods["Joint model"].endswith("Its covariates are: the arm, x, age.")
