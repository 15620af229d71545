from dataclasses import replace
from datetime import date
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from trialtool import Plan, analyse, load
from trialtool.analysis import analyse_observed
from trialtool.blinding.presentation import present
from trialtool.report.catalogue import SECTIONS
from trialtool.report.render.text import section_text
from trialtool.simulation.generator import date_after, simulate_trial
from trialtool.simulation.scenarios import scenario
from trialtool.trial.cut import cut
from trialtool.trial.trial import Covariate

STATUS = """id,arm,entry_date,last_contact_date,status
1,A,2020-01-01,2020-01-10,Lost to follow-up
2,B,2020-01-01,2020-01-20,Dead
3,A,2020-01-01,2020-01-25,LTFU
4,B,2020-01-01,2020-01-31,Alive"""
ADTTE = """USUBJID,TRTP,PARAMCD,STARTDT,ADT,CNSR,EVNTDESC
1,A,OS,2020-01-01,2020-01-10,2,Lost to follow-up
2,B,OS,2020-01-01,2020-01-20,0,Death
3,A,OS,2020-01-01,2020-01-25,3,Withdrew consent
4,B,OS,2020-01-01,2020-01-31,1,Alive"""


def text(result, key):
    return " ".join(section_text(SECTIONS[key].build(present(result))).split())


@pytest.mark.parametrize("file", [STATUS, ADTTE])
def test_a_patient_is_lost_only_once_their_last_contact_has_passed(file):
    trial = load(pd.read_csv(StringIO(file)))
    latest, earlier = cut(trial), cut(trial, date(2020, 1, 22))
    assert (list(latest.ids[latest.lost]), list(earlier.ids[earlier.lost])) == (["1", "3"], ["1"])
    assert cut(trial, date(2020, 1, 5)).lost is None


def test_leaving_the_study_counts_from_its_own_date():
    adsl = pd.DataFrame(
        {
            "USUBJID": [1, 2, 3, 4],
            "TRT01P": list("ABAB"),
            "RANDDT": "2020-01-01",
            "EOSSTT": ["DISCONTINUED", "DISCONTINUED", "DISCONTINUED", "ONGOING"],
            "DCSREAS": ["LOST TO FOLLOW-UP", "DEATH", "WITHDRAWAL BY SUBJECT", None],
            "EOSDT": ["2020-01-15", "2020-01-20", "2020-01-30", None],
        }
    )
    adtte = pd.read_csv(StringIO(ADTTE)).drop(columns=["EVNTDESC", "TRTP"])
    trial = load(adsl, adtte, mapping={"study_reason": "DCSREAS"})
    latest, earlier = cut(trial), cut(trial, date(2020, 1, 27))
    assert (list(latest.ids[latest.lost]), list(earlier.ids[earlier.lost])) == (["1", "3"], ["1"])


def test_recent_losses_reach_the_report_and_the_forecast():
    """A third of the living were last seen two months ago, which by itself is no loss."""
    trial, cutoff = simulate_trial(scenario("cancer benefit", patients=300, dropout=0), 1), date_after(6)
    watched = (np.datetime64(cutoff) - trial.entry).astype(float) + 1
    lost = (trial.follow_up > watched) & (watched > 100) & (np.arange(300) % 3 == 0)
    kept = ~lost[trial.relapse_patient]
    trial = replace(
        trial,
        follow_up=np.where(lost, watched - 60, trial.follow_up),
        died=trial.died & ~lost,
        relapse_patient=trial.relapse_patient[kept],
        relapse_day=trial.relapse_day[kept],
    )
    # The target needs a few of the lost to die.
    monitoring = {"target_deaths": int(305 - lost.sum()), "forecast_draws": 100}
    plan = Plan.from_dict(
        {"control": "Control", "cutoff": cutoff, "imputation": {"methods": []}, "monitoring": monitoring}
    )
    assert "Nobody drops out" in text(analyse(trial, plan), "methods")

    result = analyse(replace(trial, lost=lost), plan)
    assert result.monitoring.assumptions.dropout.value == pytest.approx(lost.sum() / result.cohort.time.sum())
    assert f"recorded as lost or withdrawn ({lost.sum()})" in text(result, "methods")
    assert f"record {lost.sum()} patients as lost" in text(result, "summary")
    result = analyse(replace(trial, lost=lost), plan.changed({"monitoring.dropout_rate": 0}))
    [progress] = result.monitoring.by_contrast.values()
    assert progress.forecast.chance_reached == 0


def test_an_arm_that_is_left_out_still_counts_among_those_who_entered(make_trial):
    trial = make_trial(range(1, 10), [1, 0, 1] * 3, [0] * 9)
    trial = replace(trial, arm=Covariate(np.arange(9) // 3.0, ("A", "B", "C")))
    result = analyse_observed(trial, Plan(control="A", arms=("B",)))
    assert "9 patients had entered. This analysis is of the 6 in the arms compared, with 4 deaths" in text(
        result, "summary"
    )
    assert (result.to_dict()["patients"], result.to_dict()["patients_left_out"]) == (6, 3)
