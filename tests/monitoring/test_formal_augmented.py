"""The augmented test as the formal one. Boundaries are by scipy's bivariate normal, and powers by closed forms."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import multivariate_normal, norm

from trialtool import InputError, Plan, analyse
from trialtool.blinding.codes import ArmCodes
from trialtool.blinding.presentation import present
from trialtool.project.looks import amend_design, record_look, with_looks
from trialtool.report.catalogue import SECTIONS
from trialtool.report.content import Table
from trialtool.report.render.text import section_text
from trialtool.report.sections.harm_margin import harm_margin_tables
from trialtool.simulation.generator import date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.trial.trial import Covariate

TARGET = 200
# No effect, but most patients of high risk are put in the control arm: the two tests then differ widely.
_DRAWN = simulate_trial(scenario("cancer null", patients=700, covariate_hr=3, relapses="first"), 4)
_X = _DRAWN.covariates["x"].values
TRIAL = replace(
    _DRAWN,
    arm=replace(_DRAWN.arm, values=(_X + np.random.default_rng(1).normal(0, 3, 700) < 0).astype(float)),
    covariates={"x": Covariate(_X), "y": Covariate(np.random.default_rng(2).normal(size=700))},
)


def plan_at(year, **changes):
    plan = {
        "control": "Control",
        "cutoff": date_after(year),
        "model": {"covariates": ["x"]},
        "test": {"formal": "augmented"},
        "imputation": {"methods": []},
        "monitoring": {
            "target_deaths": TARGET,
            "spending": "pocock",
            "forecast_draws": 100,
            "target_patients": 700,
        },
    }
    return Plan.from_dict(plan).changed(changes)


def comparison(plan, looks=()):
    return analyse(TRIAL, with_looks(plan, looks)).to_dict()["comparisons"][0]


@pytest.fixture(scope="module")
def first_look():
    return record_look((), analyse(TRIAL, plan_at(4)))


def test_it_gives_the_z_the_boundary_the_repeated_interval_and_the_conditional_power(first_look):
    earlier, found = comparison(plan_at(4)), comparison(plan_at(6), first_look)
    now, test = found["monitoring"], found["augmented"]
    assert now["z"] == test["z"] and found["observed"]["logrank_chi2"] ** 0.5 - test["z"] > 1
    deaths = earlier["monitoring"]["deaths"], now["deaths"]
    information = np.divide(deaths, [earlier["augmented"]["variance_ratio"], test["variance_ratio"]])
    spent = 0.025 * np.log1p((np.e - 1) * np.array(deaths) / TARGET)
    correlation = np.sqrt(information[0] / information[1])
    both = multivariate_normal(cov=[[1, correlation], [correlation, 1]], seed=1, abseps=1e-9, releps=1e-9)
    boundary = brentq(lambda bound: 1 - both.cdf([norm.isf(spent[0]), bound]) - spent[1], 1.5, 4)
    assert now["efficacy_boundary"] == pytest.approx(boundary, abs=2e-4)
    margin = np.array([-1, 1]) * boundary * test["se"]
    assert now["repeated_interval"] == pytest.approx(np.exp(test["log_hr"] + margin), rel=1e-4)
    to_come, final = TARGET - deaths[1], now["looks"][-1]["efficacy_boundary"]
    needed = final * np.sqrt(information[1] + to_come) - test["z"] * np.sqrt(information[1])
    assert now["conditional_power"]["null"] == pytest.approx(norm.sf(needed / np.sqrt(to_come)), rel=1e-3)


@pytest.mark.parametrize("formal", ["logrank", "augmented"])
def test_just_short_of_the_target_the_forecast_is_of_the_formal_test_as_it_stands(formal):
    now = comparison(plan_at(7))
    plan = plan_at(7, **{"test.formal": formal, "monitoring.target_deaths": now["monitoring"]["deaths"] + 2})
    [progress] = analyse(TRIAL, plan).monitoring.by_contrast.values()
    source = now["augmented" if formal == "augmented" else "observed"]
    z = source["z"] if formal == "augmented" else source["logrank_chi2"] ** 0.5
    assert abs(now["augmented"]["log_hr"] - now["observed"]["log_hr"]) > 0.15
    assert progress.forecast.final_z[2] == pytest.approx(z, abs=0.2)
    assert np.log(progress.forecast.final_hazard_ratio[2]) == pytest.approx(source["log_hr"], abs=0.04)


@pytest.mark.parametrize(
    "change",
    [
        {"test.formal": "logrank"},
        {"test.covariates": ["x", "y"]},
        {"model.covariates": ["y"]},
        {"test.relapses": False},
    ],
)
def test_the_first_recorded_look_fixes_it_covariates_included(first_look, change):
    plan = plan_at(6, **change)
    with pytest.raises(InputError, match=r"design has changed.*test\."):
        comparison(plan, first_look)
    assert (
        len(
            comparison(plan, amend_design(first_look, plan, "The charter was revised."))["monitoring"][
                "looks"
            ]
        )
        == 3
    )


def test_as_support_it_may_change_but_it_cannot_become_formal_unnoticed():
    support = {"test.formal": "logrank"}
    looks = record_look((), analyse(TRIAL, plan_at(4, **support)))
    assert comparison(plan_at(6, **support, **{"test.covariates": ["y"]}), looks)["augmented"]
    with pytest.raises(InputError, match=r"test\.formal from its default to augmented"):
        comparison(plan_at(6), looks)
    with pytest.raises(InputError, match="made with the log-rank test"):  # as release 0.1.0 recorded them
        comparison(plan_at(6), [look.changed({"design": None}) for look in looks])


def test_it_refuses_more_terms_than_the_deaths_can_carry():
    assert comparison(plan_at(1.5, **{"test.formal": "logrank"}))["monitoring"]["deaths"] in range(1, 12)
    with pytest.raises(
        InputError, match=r"cannot be the formal one at this look\. With 3 terms it needs at least 12 deaths"
    ):
        comparison(plan_at(1.5))


def test_the_reports_say_which_test_is_formal_and_keep_one_direction():
    result = analyse(TRIAL, plan_at(6))
    z = result.to_dict()["comparisons"][0]["augmented"]["z"]
    for codes, shown_z in ((None, z), (ArmCodes(codes={"Treated": "A", "Control": "B"}), -z)):
        shown = present(result, codes)
        text = " ".join(section_text(SECTIONS["monitoring"].build(shown)).split())
        assert f"augmented log-rank z = {shown_z:.2f}" in text and "formal test is the augmented" in text
        assert "Log-rank z" not in text and "Cox's estimate" not in text
        assert "It is the formal test." in str(SECTIONS["effect"].build(shown).blocks)


def test_the_harm_margin_stays_on_cox_s_estimate():
    margin = {"monitoring.harm_margin": {"margin": 1.3, "plausible": 0.6}}
    looks = record_look((), analyse(TRIAL, plan_at(4, **margin)))
    augmented = analyse(TRIAL, with_looks(plan_at(6, **margin), looks))
    plain_margin = margin | {"test.formal": "logrank"}
    plain_looks = record_look((), analyse(TRIAL, plan_at(4, **plain_margin)))
    plain = analyse(TRIAL, with_looks(plan_at(6, **plain_margin), plain_looks))
    first, second = (each.to_dict()["comparisons"][0]["monitoring"] for each in (augmented, plain))
    assert abs(first["log_hr"] - second["log_hr"]) > 0.1
    assert first["harm_margin"] == second["harm_margin"]
    assert f"(Cox's hazard ratio {np.exp(second['log_hr']):.3f};" in words_of("monitoring", augmented)
    for codes in (None, ArmCodes(codes={"Control": "B", "Treated": "A"})):
        assert harm_margin_tables(present(augmented, codes)) == harm_margin_tables(present(plain, codes))


def words_of(name, result):
    return " ".join(section_text(SECTIONS[name].build(present(result, None))).split())


def test_the_first_page_gives_the_formal_estimate_and_no_chance_is_said_to_be_from_deaths_alone():
    result = analyse(TRIAL, plan_at(6))
    ratio = np.exp(result.to_dict()["comparisons"][0]["augmented"]["log_hr"])
    assert f"hazard ratio for death is {ratio:.2f}" in words_of("summary", result)
    forest = SECTIONS["summary"].build(present(result, None)).blocks[-1]
    assert forest.rows[0].estimate == pytest.approx(ratio)
    assert "Predictive probability, augmented test alone" in words_of("monitoring", result)
    support = analyse(TRIAL, plan_at(6, **{"test.formal": "logrank"}))
    assert "augmented" not in words_of("summary", support)
    assert "Predictive probability, deaths alone" in words_of("monitoring", support)


def test_it_is_formal_for_pfs_only_where_pfs_is_monitored():
    before, denial, after = words_of("pfs", analyse(TRIAL, plan_at(6))).partition(
        "It is not the formal test."
    )
    assert denial and "formal" not in before + after
    monitored = analyse(TRIAL, plan_at(6, **{"monitoring.pfs": {"target_events": 450}}))
    assert "the formal test is the augmented" in SECTIONS["pfs"].build(present(monitored, None)).lead


@pytest.mark.parametrize("control", ["Control", "Treated"])
def test_the_formal_estimate_leads_wherever_the_effect_is_given_and_turns_with_the_codes(control):
    plan = plan_at(5, **{"monitoring.pfs": {"target_events": 600}, "control": control})
    result = analyse(TRIAL, plan)
    found = result.to_dict()["comparisons"][0]
    letters = ArmCodes(codes={"Control": "A", "Treated": "B"})
    for codes, sign in ((None, 1), (letters, 1 if control == "Control" else -1)):
        sections = {
            key: SECTIONS[key].build(present(result, codes)) for key in ("effect", "pfs", "monitoring")
        }
        for key, each in (("effect", found), ("pfs", found["pfs"])):
            formal, cox = (np.exp(sign * each[name]["log_hr"]) for name in ("augmented", "observed"))
            ratios = re.findall(r"(\d\.\d\d)\W+95%", sections[key].lead)
            assert ratios[:2] == [f"{formal:.2f}", f"{cox:.2f}"] and ratios[0] != ratios[1]
            tables = [block for block in sections[key].blocks if isinstance(block, Table)]
            first = next(table for table in tables if table.columns[1].title == "Hazard ratio")
            assert first.rows[0][1] == pytest.approx(formal) and not first.is_detail
        formal = pytest.approx(np.exp(sign * found["augmented"]["log_hr"]))
        assert sections["effect"].blocks[0].rows[0].estimate == formal
        charts = [block for block in sections["monitoring"].blocks if "final hazard ratio" in block.title]
        assert charts[-1].guides[0].value == formal
