"""A column's class. Each column is planted with a known origin, in a simulated trial."""

from dataclasses import replace

import numpy as np
import pytest

from trialtool import InputError, Plan
from trialtool.blinding.pooled import blinded
from trialtool.settings.data import DataMapping
from trialtool.trial.columns import classified, with_class, with_classes_kept, with_confirmed
from trialtool.trial.cut import cut
from trialtool.trial.trial import Covariate, Trial

ARMS = ("Placebo + chemo", "Quaxmab 200 mg + chemo")
BLANK = np.nan


class Simulated:
    """Entry over three years, and a hazard that rises with `risk`."""

    def __init__(self, size=400, seed=1, arms=ARMS, shares=None, effect=1.0):
        self.rng = rng = np.random.default_rng(seed)
        self.size, self.arm = size, rng.choice(len(arms), size, p=shares)
        self.active, self.risk = self.arm > 0, rng.normal(size=size)
        self.entry_day = rng.integers(0, 1100, size)
        death = np.ceil(rng.exponential(900 * np.exp(0.4 * self.active - effect * self.risk)))
        self.days = np.minimum(death, 1200 - self.entry_day)
        self.died = death == self.days
        relapse = np.ceil(rng.exponential(700 * np.exp(-effect * self.risk)))
        self.relapsed = relapse < self.days
        self.trial = Trial(
            "Simulated",
            np.array([f"P{number}" for number in range(size)], object),
            Covariate(self.arm.astype(float), arms),
            np.datetime64("2020-01-01") + self.entry_day,
            self.days,
            self.died,
            np.flatnonzero(self.relapsed),
            relapse[self.relapsed],
        )

    def coin(self, chance=0.5):
        return self.rng.random(self.size) < chance

    def noise(self):
        return self.rng.normal(size=self.size)

    def having(self, columns, **changes):
        return replace(
            self.trial, covariates={name: column(each) for name, each in columns.items()}, **changes
        )

    def class_of(self, name, values=None, **changes):
        trial = self.having({name: self.noise() if values is None else values}, **changes)
        return classified(trial, None).covariates[name].column_class


def column(values):
    if values.dtype.kind != "U":
        return Covariate(values.astype(float))
    levels, codes = np.unique(values, return_inverse=True)
    return Covariate(codes.astype(float), tuple(levels.tolist()))


FOLLOWS_THE_ARM = {
    "an amount that is 0 in one arm": lambda s: s.active * s.days * 3.0,
    "an amount that is blank in one arm": lambda s: np.where(s.active, s.noise(), BLANK),
    "a rare flag of one arm": lambda s: ~s.active & s.coin(0.12),
    "a rare flag with blanks for no": lambda s: np.where(s.active & s.coin(0.12), 1, BLANK),
    "the arm, with a few crossed over": lambda s: s.active ^ s.coin(0.04),
    "numbers in a range for each arm": lambda s: s.size * s.arm + s.rng.permutation(s.size),
    "many small batches": lambda s: np.char.add(
        "B", (2 * s.rng.integers(60, size=s.size) + s.arm).astype(str)
    ),
    "a level that the drug shifts": lambda s: s.noise() + 2.5 * s.active,
}
FOLLOWS_THE_OUTCOME = {
    "filled in for the dead": lambda s: np.where(s.died, s.rng.integers(3, size=s.size), BLANK),
    "filled in for a few of the dead": lambda s: np.where(s.died & s.coin(0.2), 1, BLANK),
    "filled in for the living": lambda s: np.where(s.died, BLANK, s.noise()),
    "a level for the living": lambda s: np.where(s.died, np.where(s.coin(), "a", "b"), "none"),
    "a flag for most of the dead": lambda s: s.died & s.coin(0.8),
    "filled in at relapse": lambda s: np.where(s.relapsed, s.noise(), BLANK),
    "a count of relapses": lambda s: s.relapsed * s.rng.integers(1, 4, s.size),
    "a count of visits": lambda s: s.days // 30 + s.coin(),
    "measured at six months": lambda s: np.where((s.days > 180) & s.coin(0.9), s.noise(), BLANK),
}
TRULY_BASELINE = {
    "the prognostic factor": lambda s: s.risk,
    "its worst tenth": lambda s: s.risk > 1.28,
    "its quartile": lambda s: np.array(list("ABCD"))[np.digitize(s.risk, [-0.67, 0, 0.67])],
    "a rare flag": lambda s: s.coin(0.03),
    "a coin": lambda s: s.coin(),
    "one of 30 places": lambda s: s.rng.integers(30, size=s.size),
    "often blank": lambda s: np.where(s.coin(0.4), BLANK, s.noise()),
    "the day of entry": lambda s: s.entry_day,
    "collected only from the second year": lambda s: np.where(s.entry_day > 365, s.noise(), BLANK),
    "awaited for the latest entrants": lambda s: np.where(s.entry_day < 950, s.noise(), BLANK),
}


@pytest.fixture
def simulated():
    return Simulated()


@pytest.mark.parametrize("size", [400, 30_000])
@pytest.mark.parametrize("kind", FOLLOWS_THE_ARM)
def test_values_that_follow_the_arm(kind, size):
    simulated = Simulated(size)
    values = FOLLOWS_THE_ARM[kind](simulated)
    assert simulated.class_of("v7", values) == "treatment-revealing"
    assert simulated.class_of("weight", values) in ("treatment-revealing", "unconfirmed")


@pytest.mark.parametrize("name", ["v7", "stage"])
@pytest.mark.parametrize("kind", FOLLOWS_THE_OUTCOME)
def test_values_that_follow_the_outcome(simulated, kind, name):
    assert simulated.class_of(name, FOLLOWS_THE_OUTCOME[kind](simulated)) == "post-entry"


def test_a_flag_that_only_the_control_lacks_among_three_arms():
    simulated = Simulated(600, arms=("A", "B", "C"))
    assert simulated.class_of("v7", simulated.active & simulated.coin(0.15)) == "treatment-revealing"


def test_a_large_file_that_alternates_the_arms():
    simulated = Simulated(20_000)
    arm = np.arange(20_000) % 2
    assert simulated.class_of("v7", arm, arm=Covariate(arm.astype(float), ARMS)) == "treatment-revealing"


@pytest.mark.parametrize("size", [8, 20, 60, 300, 2000])
def test_true_baseline_columns_stay_usable(size):
    for seed in range(12):
        shares = [(0.5, 0.5), (0.25, 0.75)][seed % 2]
        simulated = Simulated(size, seed, ("0", "1"), shares, effect=1.5)
        trial = classified(simulated.having({k: make(simulated) for k, make in TRULY_BASELINE.items()}))
        assert list(trial.usable_covariates) == list(TRULY_BASELINE)


NAMES = {
    "baseline": "age AGEGR1N Sex race ECOGBL who.PS tumour_stage histology node4 baseline_ldh prior_relapses "
    "prior_chemo STRAT1 age_at_diagnosis family_history_of_death BMIBLGR1 response_to_prior_therapy "
    "relapses_before_entry cycles_before_randomisation",
    "unconfirmed": "x albumin weight2 ecog_m6 prior_quaxmab prior_dose pack_size complete_resection state "
    "adverse_cytogenetics progesterone platinum_response weight_loss_6months studied chemo endoscopy priority "
    "KIT_mutation c_kit relapses_in_past_2_years nadir_cd4 treatment_history planned_cycles predose_ecg",
    "post-entry": "cause_of_death age_at_death best_response weight_month6 ecog_week_12 DCSREAS EOTSTT n_cycles "
    "change_from_baseline_weight stage_at_relapse worst_ae_grade subsequent_therapy comments "
    "response_vs_baseline pct_of_baseline ecog_prior_to_death previous_visit_response "
    "baseline_ratio_week12 predose_ecg_cycle3",
    "treatment-revealing": "dose CUMDOSE kit_no Batch lotnumber treatment_received TRT01A ACTARM XOVERFL "
    "crossover quaxmab_held QUAXMABFL placebo_tablets predose_conc",
}


@pytest.mark.parametrize("expected", NAMES)
def test_names(simulated, expected):
    assert {name: simulated.class_of(name) for name in NAMES[expected].split()} == dict.fromkeys(
        NAMES[expected].split(), expected
    )


def test_levels_that_hold_an_arms_word(simulated):
    rare = np.arange(simulated.size) == 3
    assert simulated.class_of("v7", np.where(rare, "Held QUAXMAB", "-")) == "treatment-revealing"
    assert simulated.class_of("v7", np.where(rare, "chemo", "-")) == "unconfirmed"
    assert simulated.class_of("stage", np.where(rare, ARMS[0], "II")) == "unconfirmed"


@pytest.mark.parametrize(
    "arms", [("Control", "Treatment"), ("A", "B"), ("0", "1"), ("Low dose", "High dose"), ("Obs", "Lev")]
)
def test_plain_names_of_arms_bar_no_column(arms):
    simulated = Simulated(arms=arms)
    levels = simulated.rng.choice(["A", "B", "1", "Low", "High", "Good control"], simulated.size)
    for name in ("stage", "obstruct", "prior_treatment"):
        assert simulated.class_of(name, levels) == "baseline"
    for name in ("glycaemic_control", "hepatitis_b", "level", "treatment_naive"):
        assert simulated.class_of(name, levels) == "unconfirmed"


def test_the_centre_of_a_cluster_trial_is_usable_but_not_shown(simulated):
    place = simulated.rng.integers(10, size=simulated.size)
    assert simulated.class_of("v7", place, centre="v7") == "baseline"
    assert simulated.class_of("v7", 2 * place + simulated.arm, centre="v7") == "unconfirmed"


def test_a_class_does_not_say_that_the_drug_works(simulated):
    response = simulated.coin(np.where(simulated.active, 0.8, 0.2))
    assert simulated.class_of("response", response) == "post-entry"


@pytest.fixture
def planted(simulated):
    return classified(
        simulated.having({name: simulated.noise() for name in ("age", "x", "Cum dose", "cause")})
    )


def test_the_cut_withholds_and_says_why(planted):
    cohort = cut(planted, control=ARMS[0])
    assert {name: each.column_class for name, each in cohort.covariates.items()} == {
        "age": "baseline",
        "x": "unconfirmed",
    }
    assert cohort.withheld == {"Cum dose": "treatment-revealing", "cause": "post-entry"}
    with pytest.raises(InputError, match=r'follow the arm.*baseline = \["cum_dose"\]'):
        cohort.covariate("cum_dose")
    with pytest.raises(InputError, match="recorded after entry"):
        cohort.column_name("cause")
    with pytest.raises(InputError, match=r"Choose from: age, x\.$"):
        cohort.column_name("nothing")


def test_the_users_word_beats_the_rule(planted):
    mapping = DataMapping.from_dict({"baseline": ["cum_dose", "gone"], "post_entry": "AGE"})
    for trial in (classified(planted, mapping), with_confirmed(planted, mapping)):
        classes = [each.column_class for each in trial.covariates.values()]
        assert classes == ["post-entry", "unconfirmed", "baseline", "post-entry"]
    assert with_confirmed(planted, None) is planted
    assert with_class(mapping, "age", "baseline").to_dict() == {"baseline": ("cum_dose", "gone", "age")}
    with pytest.raises(InputError, match="in both baseline and post_entry"):
        mapping.changed({"baseline": ["age"]})


def test_only_withheld_classes_are_kept_for_the_next_transfer(simulated):
    first = classified(simulated.having({"weight": simulated.noise(), "v7": simulated.arm}))
    mapping = with_classes_kept(DataMapping(), first)
    assert mapping.to_dict() == {"treatment_revealing": ("v7",)}
    second = classified(simulated.having({"weight": simulated.arm, "v7": simulated.noise()}), mapping)
    assert second.usable_covariates == {}


def test_a_near_copy_of_the_arm_outweighs_a_conventional_name(simulated):
    """9 of each arm's 200 differ: no value is 97% in one arm, but r squared is 0.91 ** 2 = 0.83."""
    arm = np.arange(400) % 2
    values = arm ^ (np.arange(400) < 18)
    assert (
        simulated.class_of("stage", values, arm=Covariate(arm.astype(float), ARMS)) == "treatment-revealing"
    )


def test_a_blinded_run_is_not_given_the_values_of_a_withheld_column(planted):
    trial, _ = blinded(planted, Plan.from_dict({"data": {"treatment_revealing": ["x"]}}))
    assert [name for name, each in trial.covariates.items() if not np.isnan(each.values).all()] == ["age"]
