"""Who died."""

from datetime import date, timedelta

import numpy as np
import pytest

import trialtool
from trialtool.importing.files.reading import read
from trialtool.importing.loading import inspect
from trialtool.importing.problems import DataError

from ..conftest import Truth
from .conftest import answered, asked, died, refused


def without_six_dates(truth):
    (table,) = truth.wide()
    lost = table.index[died(truth)][:6]
    table.loc[lost, "death_date"] = None
    return table, set(table["id"][lost])


@pytest.mark.parametrize("name", ["vital_status", "zq"])
@pytest.mark.parametrize(("dead", "alive"), [("1", "0"), ("1", "2")])
def test_a_date_of_death_filled_in_for_everyone(truth, name, dead, alive):
    (table,) = truth.wide()
    table = table.assign(death_date=table["last_contact_date"], **{name: np.where(died(truth), dead, alive)})
    truth.check(answered([table], {"status": name, "dead": [dead], "alive": [alive]}))


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("status", ["Alive", "Died of disease", "Died of other causes"]),
        ("status", [0, 1, 2]),
        ("zq", ["Well", "Cancer death", "Other death"]),
        ("cause_of_death", ["", "Cancer", "Stroke"]),
    ],
)
def test_the_dead_without_a_date_are_named(truth, name, labels):
    table, lost = without_six_dates(truth)
    table[name] = np.array(labels)[died(truth) * (1 + np.arange(80) // 2 % 2)]  # not by arm
    assert {error.patient for error in refused(table).errors} == lost


def test_a_flag_of_any_name_that_marks_more_deaths_is_asked_about(truth):
    table, lost = without_six_dates(truth)
    table["zq"] = died(truth).astype(int)
    with pytest.raises(DataError) as caught:
        answered([table], {"status": "zq", "dead": ["1"], "alive": ["0"]})
    assert {error.patient for error in caught.value.errors} == lost


def test_a_named_missing_code_hides_no_death(truth):
    table, lost = without_six_dates(truth)
    table.loc[table["id"].isin(lost), "death_date"] = "NK"
    assert {error.patient for error in refused(table, missing=["NK"]).errors} == lost
    assert trialtool.load(table, mapping={"missing": ["death_date=NK"]}).died.sum() == died(truth).sum() - 6


def test_no_direction_is_suggested_for_a_code(truth):
    (table,) = truth.durations()
    table["os_cnsr"] = 1 - table.pop("os_event")
    truth.check(answered([table], {"dead": ["0"], "alive": ["1"]}))


def test_the_values_alone_answer_for_a_date_filled_in_for_everyone(truth):
    (table,) = truth.wide()
    table = table.assign(death_date=table["last_contact_date"], vital_status=died(truth).astype(int))
    truth.check(trialtool.load(table, mapping={"dead": ["1"]}))


def test_a_code_that_no_date_explains(truth):
    table, lost = without_six_dates(truth)
    table["status"] = np.where(table["id"].isin(lost), 2, died(truth))
    with pytest.raises(DataError) as caught:
        answered([table], {"status": "status", "dead": ["1", "2"], "alive": ["0"]})
    assert {error.patient for error in caught.value.errors} == lost


def test_a_fuller_date_of_death_under_any_name(truth):
    table = without_six_dates(truth)[0].assign(zq=truth.wide()[0]["death_date"])
    truth.check(answered([table], {"death": "zq"}))


@pytest.mark.parametrize(
    ("name", "dead", "alive"),
    [("site", ["1"], ["0"]), ("etat", ["mort"], ["vivant"]), ("outcome_now", ["DOC", "DOD"], ["AWD", "NED"])],
)
def test_a_status_is_known_by_whom_it_marks(truth, name, dead, alive):
    table, lost = without_six_dates(truth)
    rng = np.random.default_rng(2)
    table[name] = np.where(died(truth), rng.choice(dead, len(table)), rng.choice(alive, len(table)))
    answer = {"status": name, "dead": dead, "alive": alive}
    assert answer in refused(table).questions[0].answers
    assert {problem.patient for problem in refused(table, **answer).errors} == lost


def test_dates_for_all_beside_a_status_in_unknown_words(truth):
    (table,) = truth.wide()
    table["death_date"] = table["last_contact_date"]
    table["etat"] = np.where(died(truth), "mort", "vivant")
    assert "'sex'" not in asked(table)
    truth.check(answered([table], {"status": "etat", "dead": ["mort"], "alive": ["vivant"]}))


def test_a_status_shows_that_many_deaths_have_no_date(truth):
    (table,) = truth.wide()
    table.loc[table.index[died(truth)][:18], "death_date"] = None
    assert "all but 18 patients" in asked(table.assign(status=died(truth).astype(int)))


def test_a_few_of_the_living_have_a_date_of_death(truth):
    (table,) = truth.wide()
    wrong = table.index[~died(truth)][:4]
    table.loc[wrong, "death_date"] = table["last_contact_date"]
    table["vs"], answer = (
        np.where(died(truth), "Dead", "Alive"),
        {"status": "vs", "dead": ["Dead"], "alive": ["Alive"]},
    )
    assert answer in refused(table).questions[0].answers
    problems = refused(table, **answer).errors
    assert {problem.patient for problem in problems} == set(table["id"][wrong])


def test_an_earlier_status_contradicts_nothing(truth):
    (table,) = truth.wide()
    early = died(truth) & np.array([row["days"] < 1400 for row in truth.rows])
    assert 0 < (died(truth) & ~early).sum() < 10
    truth.check(trialtool.load(table.assign(at_4y=np.where(early, "Dead", "Alive"))), extra=["at_4y"])


def test_the_one_answer_fit_for_blinded_staff_is_not_passed_off_as_the_only_one(truth):
    table, _ = without_six_dates(truth)
    (question,) = refused(table.assign(placebo_status=died(truth).astype(int))).questions
    assert len(question.answers) == 1
    assert "There are other answers" in question.text


def test_two_dates_of_death(truth):
    (table,) = truth.wide()
    table["registry_death_date"] = table["death_date"]
    truth.check(trialtool.load(table))
    row = table.index[died(truth)][0]
    table.loc[row, "registry_death_date"] += timedelta(40)
    assert [problem.patient for problem in refused(table).errors] == [table["id"][row]]


def marking(who, dead="1", alive="0"):
    return np.where(who, dead, alive)


@pytest.mark.parametrize("count", [2, 12])
@pytest.mark.parametrize(("dead", "alive"), [("1", "0"), ("1", "2"), ("mort", "vivant")])
def test_codes_that_mark_only_some_of_those_with_a_date(truth, count, dead, alive):
    (table,) = truth.wide()
    wrong = table.index[~died(truth)][:count]
    table.loc[wrong, "death_date"] = table["last_contact_date"]
    table["zq"], answer = (
        marking(died(truth), dead, alive),
        {"status": "zq", "dead": [dead], "alive": [alive]},
    )
    assert answer in refused(table).questions[0].answers
    assert {problem.patient for problem in refused(table, **answer).errors} == set(table["id"][wrong])


@pytest.mark.parametrize(
    ("name", "dead", "alive"),
    [("completed", "1", "0"), ("completed", "DOD", "NED"), ("off_study", "N", "Y"), ("rel", "2", "1")],
)
def test_a_name_excuses_only_the_values_that_fit_it(truth, name, dead, alive):
    table, _ = without_six_dates(truth)
    assert "all but 6 patients" in asked(table.assign(**{name: marking(died(truth), dead, alive)}))


def test_a_status_called_rel_does_not_displace_the_events_of_intervals(truth):
    (table,) = truth.start_stop()
    table["rel"] = table.groupby("id")["death"].transform("max")
    truth.check(trialtool.load(table, mapping={"unit": "days"}), extra=["rel"])


def test_the_users_word_settles_a_strong_prognostic_factor(truth):
    (table,) = truth.wide()
    table["zq"] = marking(died(truth) ^ (table.index < 3))
    assert answered([table], {"baseline": ["zq"]}).covariates["zq"].column_class == "baseline"


def test_progression_that_is_not_read_is_no_rival_status(truth):
    table = truth.patients().assign(progressed=marking(died(truth) | (np.arange(80) < 8)))
    assert trialtool.load(table, mapping={"relapses": []}).died.tolist() == died(truth).tolist()


def test_a_flag_that_is_blank_for_the_living(truth):
    (table,) = truth.wide()
    table["DTHFL"], wrong = marking(died(truth), "Y", ""), table.index[~died(truth)][:2]
    table.loc[wrong, "death_date"] = table["last_contact_date"]
    assert {problem.patient for problem in refused(table).errors} == set(table["id"][wrong])
    table["death_date"] = table["last_contact_date"]
    truth.check(answered([table], {"status": "DTHFL", "dead": ["Y"], "alive": []}))


def test_words_need_no_count_of_the_living(truth):
    (table,) = truth.wide()
    table.loc[table.index[~died(truth)][2:], "death_date"] = table["last_contact_date"]
    assert "Does 'zq' say who died?" in asked(table.assign(zq=marking(died(truth), "Dead", "Alive")))


def test_a_fatal_complication_of_some_patients_is_no_status():
    truth = Truth(200, seed=5)
    number = np.arange(200)
    rejected = marking(died(truth) & (number % 3 > 0))
    assert "Does 'zq' say who died?" in asked(truth.wide()[0].assign(zq=rejected))
    truth.check(trialtool.load(truth.wide()[0].assign(zq=np.where(number < 130, rejected, ""))), extra=["zq"])


def test_a_measurement_that_only_the_dead_have(truth):
    (table,) = truth.wide()
    table["zq"] = np.where(died(truth), np.arange(len(table)) + 0.5, np.nan)
    truth.check(trialtool.load(table), ["zq"])
    table.loc[died(truth).argmax(), "death_date"] = None
    assert [error.patient for error in refused(table).errors] == [table["id"][died(truth).argmax()]]


def test_a_cause_of_death_shows_a_status_to_be_reversed(truth):
    (table,) = truth.durations()
    table = table.assign(os_event=1 - table["os_event"], cause_of_death=np.where(died(truth), "Cancer", ""))
    assert {error.patient for error in refused(table).errors} == set(table["id"][died(truth)])


@pytest.mark.parametrize("every", [2, 3, 5])
def test_the_death_of_a_donor(truth, every):
    (table,) = truth.wide()
    table["donor_type"] = np.where(table.index % every, "Living", "Deceased")
    truth.check(trialtool.load(table), ["donor_type"])


def test_clean_columns_whose_names_fit_their_tie_to_death(truth):
    (table,) = truth.wide()
    serious, of_disease = died(truth).copy(), died(truth).copy()
    serious[np.flatnonzero(~serious)[:4]], of_disease[np.flatnonzero(of_disease)[:4]] = True, False
    end = table["death_date"].fillna(table["last_contact_date"].max())
    columns = {"sae": serious * 1, "dod": of_disease * 1, "study_end_date": end}
    truth.check(trialtool.load(table.assign(**columns)), columns)


@pytest.mark.parametrize("name", ["zq", "status"])
def test_a_date_of_death_for_all_but_two_of_the_living(truth, name):
    table, living = truth.patients(), np.flatnonzero(~died(truth))
    table.loc[living, "last_contact_date"] = [date(2023, 1, 1 + at % 28) for at in living]
    table["death_date"], table[name] = table["last_contact_date"], died(truth) * 1
    table.loc[living[:2], "death_date"] = None
    assert {"status": name, "dead": ["1"], "alive": ["0"]} in refused(table).questions[0].answers


def test_a_far_date_that_stands_for_no_death(truth):
    (table,) = truth.wide()
    table["death_date"] = table["death_date"].fillna(date(2099, 12, 31))
    assert {error.patient for error in refused(table).errors} == set(table["id"][~died(truth)])
    truth.check(trialtool.load(table, mapping={"missing": ["death_date=2099-12-31"]}))


def test_a_death_in_a_column_of_one_arm_names_no_patient_to_blinded_staff(truth):
    (table,) = truth.wide()
    controls = table["arm"] == "Placebo"
    table["zq"] = np.where(controls, np.where(died(truth), "Died", "Alive"), "")
    row = (controls & died(truth)).argmax()
    table.loc[row, "death_date"] = None
    found = inspect(read([table]))
    for problems, patient in ((found.unblinded_problems, table["id"][row]), (found.problems, "")):
        assert [(each.patient, each.setting) for each in problems if each.blocks] == [(patient, "ignore")]


def test_many_codes_in_a_small_trial_match_the_deaths_by_chance():
    truth = Truth(40)
    (table,) = truth.wide()
    codes = np.minimum(table.groupby(died(truth)).cumcount(), 13) + 14 * died(truth)
    codes[died(truth).argmin()] = 27
    truth.check(trialtool.load(table.assign(zq=[f"c{code}" for code in codes])), ["zq"])


def test_a_digit_in_the_name_excuses_only_the_earliest_deaths(truth):
    (table,) = truth.wide()
    table["zq2"] = died(truth) * 1
    row = min(np.flatnonzero(~died(truth)), key=lambda at: truth.rows[at]["days"])
    table.loc[row, "death_date"] = table["last_contact_date"][row]
    assert "Does 'zq2' say who died?" in asked(table)
