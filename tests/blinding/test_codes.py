"""Drawing the letters, and taking the arms' names out of text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trialtool.blinding.codes import ArmCodes, redacted


def test_codes_are_random_and_then_kept():
    draws = [ArmCodes().covering(["Drug", "Placebo"]) for _ in range(60)]
    assert {codes.letter("Drug") for codes in draws} == {"A", "B"}
    assert draws[0].covering(["PLACEBO", "Drug", "New"]).codes == draws[0].codes | {"New": "C"}


@given(st.lists(st.text("ABCab1 ", min_size=1, max_size=3), min_size=1, max_size=30, unique_by=str.casefold))
def test_every_arm_gets_its_own_letter_which_is_no_arm_s_name(arms):
    letters = set(ArmCodes().covering(arms).codes.values())
    assert len(letters) == len(arms)
    assert not letters & {arm.strip().upper() for arm in arms}


def test_names_are_taken_out_of_titles_as_whole_words():
    codes = ArmCodes(codes={"Obs": "A", "New drug": "B"})
    assert redacted("new_drug_v_OBS observed.xlsx", codes) == "[arm]_v_[arm] observed.xlsx"
    assert redacted("NewDrugVsObs2025 jobs", codes) == "[arm]Vs[arm]2025 jobs"


@pytest.mark.parametrize(
    ("arms", "text", "shown"),
    [
        (("Placebo + chemo", "Xanomab 200 mg + chemo"), "xanomab_chemo_2025.csv", "[arm]_chemo_2025.csv"),
        (("Obs", "Lev 50 mg"), "LevData lev2 level", "[arm]Data [arm]2 level"),
        (("Surgery", "mFOLFOX6 and surgery"), "mFOLFOX.csv", "[arm].csv"),
        (("Control", "MK-3475 200 mg"), "mk3475_200.csv", "[arm]_200.csv"),
        (("Xanomab (XN-12) low", "Xanomab (XN-12) high"), "xanomab_xn12.csv", "xanomab_xn12.csv"),
    ],
)
def test_a_part_of_a_name_is_taken_out_unless_every_arm_has_it(arms, text, shown):
    assert redacted(text, ArmCodes().covering(arms)) == shown
