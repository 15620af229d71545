"""What trial units call the columns and values of treatment, disposition and adverse events."""

import re
from dataclasses import dataclass

from trialtool.importing.vocabulary import ROLES, meaning
from trialtool.support.names import matches


@dataclass(frozen=True)
class SafetyRole:
    description: str
    patterns: tuple[str, ...]  # an earlier one beats a later
    is_date: bool = False


def _dated(what: str) -> str:
    return f"{what}(date|dt|dat|dtc)?|date(of)?{what}"


_AE, _YN = "(s?ae|adverseevent|event)?", "(fl|flag|yn)?"
_TREATMENT = "(treatment|trt|drug)"
_STOP = "(stop(ped|ping)?|end(ed|ing)?|discontinu(ed|ing|ation))"
_EXIT = "(studyexit|offstudy|leftstudy|leavingstudy|endofstudy|study(end|discontinuation)|withdrawal|eos)"
_OFF = f"({_TREATMENT}{_STOP}|{_STOP}(of)?{_TREATMENT}|off{_TREATMENT}|eot)"

DISPOSITION_ROLES = {
    "treatment_received": SafetyRole(
        "the treatment received",
        (
            "trt01a",
            f"actarm|trta|astreated|({_TREATMENT}|arm)(received|given|actual)|(actual|received)({_TREATMENT}|arm)",
        ),
    ),
    "treated": SafetyRole(
        "whether the patient was treated", ("saffl|safety(population|set|flag)", "treated|dosed")
    ),
    "first_dose": SafetyRole(
        "the date of the first dose", ("trtsdt", _dated(f"(firstdose|{_TREATMENT}start)"), "rfxstdtc"), True
    ),
    "last_dose": SafetyRole(
        "the date of the last dose", ("trtedt", _dated("lastdose"), _dated(_OFF), "rfxendtc"), True
    ),
    "treatment_status": SafetyRole("whether treatment goes on", (f"eotstt|({_TREATMENT}|eot)status",)),
    "treatment_reason": SafetyRole(
        "the reason for stopping treatment", ("dctreas", f"{_OFF}reason|reason(for)?{_OFF}")
    ),
    "study_status": SafetyRole("whether the patient is still in the study", ("eosstt|(study|eos)status",)),
    "study_reason": SafetyRole(
        "the reason for leaving the study",
        ("dcsreas|dcreascd", "dcdecod", f"{_EXIT}reason|reason(for)?({_EXIT}|leaving)"),
    ),
    "study_end": SafetyRole("the date of leaving the study", (_dated(_EXIT), "rfendt"), True),
    "death_cause": SafetyRole("the cause of death", ("dthcaus|causeofdeath|deathcause|cod", "dthcgr1")),
}
EVENT_ROLES = {
    "ae_id": SafetyRole("the id of the patient with the event", ROLES["id"]),
    "ae_term": SafetyRole(
        "the event's term",
        (
            f"aedecod|{_AE}(meddra|ctcae)?(preferredterm|pt)|(meddra|ctcae)term",
            f"{_AE}term",
            "s?ae(name)?|adverse(event|reaction)(name)?|toxicity",
        ),
    ),
    "ae_organ_class": SafetyRole(
        "the organ class", ("aebodsys", f"{_AE}(meddra)?(soc|(system)?organclass|bodysystem)")
    ),
    "ae_onset": SafetyRole(
        "the date of onset", ("astdt", f"aestdtc?|{_dated(f'{_AE}(onset|start)')}", f"{_AE}date"), True
    ),
    "ae_end": SafetyRole(
        "the event's end", ("aendt", f"aeendtc?|{_dated(f'{_AE}(end|stop|resolution|resolved)')}"), True
    ),
    "ae_grade": SafetyRole(
        "the grade or severity",
        ("atoxgr", f"aetoxgr|{_AE}(ctcae|ctc|tox|toxicity|max)?grade", "asev", f"aesev|{_AE}severity"),
    ),
    "ae_serious": SafetyRole(
        "whether the event is serious", (f"aeser|{_AE}(is)?serious(ness)?{_YN}", f"sae{_YN}")
    ),
    "ae_related": SafetyRole(
        "whether the event is related",
        ("arel", f"aerel|{_AE}(related(ness)?|relationship|causality|attribution).*"),
    ),
    "ae_fatal": SafetyRole("whether the event was fatal", (f"aeout|{_AE}outcome", f"aesdth|{_AE}fatal{_YN}")),
    "ae_stopped": SafetyRole(
        "whether the event stopped treatment",
        (
            f"aeacn|{_AE}action(taken)?",
            f"{_AE}({_STOP}{_TREATMENT}|{_TREATMENT}(stopped|discontinued)|ledtodiscontinuation){_YN}",
        ),
    ),
    "ae_emergent": SafetyRole(
        "whether the event is treatment-emergent", (f"trtemfl|teae{_YN}|{_AE}(treatment)?emergent{_YN}",)
    ),
}
ONSET_DAY = f"a(e)?stdy|{_AE}(onset|start)(study|rel(ative)?)?(days?|dy)?|(study)?days?((of|to)onset)?"
EVENT_SHEET = ".*(adverse|toxicit).*|(ad)?(s|te)?aes?(log|form)?(csv|tsv|txt|xpt|sas7bdat)?"
SAFETY_PARAMETER = ".*(adverse|dermatologic|toxicit).*"  # an ADTTE parameter that is no relapse
# In an arm's name, such as Liver resection, these say where the harms will be and name no treatment.
BODY_WORD = (
    "abdominal|aortic|arterial|bladder|blood|bone|bowel|brain|breast|cardiac|cerebral|chest|coronary|eye|gastric|"
    "heart|hepatic|hip|kidney|knee|liver|lung|lymph|marrow|neck|nerve|node|oral|pelvic|pulmonary|rectal|renal|"
    "respiratory|skin|spinal|subcutaneous|thyroid|urinary|vascular|venous"
)
UNKNOWN = "unk(nown)?|uk|nk|not(known|done|graded|assessed|reported|recorded)|missing|ongoing|continuing|"
UNCODED = ".*(un|not(yet)?)coded.*"
UNTREATED = "(not|never|un)(treated|dosed)|notreatment|none|nottrt"
ONGOING = "ongoing|on(treatment|study)|continuing|active|infollowup"


@dataclass(frozen=True)
class EventFlag:
    """A column that comes down to yes or no. Where its name is not a flag's, 1 and 0 may be any code."""

    yes: str
    no: str
    not_a_flag: str = ""
    blank_is_yes: bool = False

    def verdict(self, value: str, column: str) -> bool | None:
        """None where the value does not say."""
        if matches(UNKNOWN, value):
            return self.blank_is_yes
        for pattern, answer in ((self.no, False), (self.yes, True)):
            if matches(pattern, value):
                return answer
        if re.match(r"\d", value) and matches(self.not_a_flag, column):
            return None
        return {"yes": True, "no": False}.get(meaning(value))


EVENT_FLAGS = {
    "ae_serious": EventFlag("serious|sae", "no[nt]serious"),
    "ae_related": EventFlag(
        "(related|possibl[ey]|probabl[ey]|definite(ly)?|certain(ly)?|(very)?likely|suspected|reasonable).*",
        "(not|un)(related|likely|suspected|applicable).*|none|remote.*|doubtful|(probably|definitely)(not|un).*|noreasonable.*",
        ".*(rel|relationship|relatedness|causality|attribution)",
        blank_is_yes=True,
    ),
    "ae_fatal": EventFlag(
        "fatal|death.*|died",
        ".*(recover|resolv|sequelae|improv|persist|worsen|unchanged).*|no[nt]fatal",
        "aeout|.*outcome",
    ),
    "ae_stopped": EventFlag(
        ".*(withdrawn|discontinu|stopped).*",
        "none|noaction.*|.*(not|nochange|unchanged|reduc|increas|interrupt|delay|held|temporar|modif).*",
        "aeacn|.*action(taken)?",
    ),
    "ae_emergent": EventFlag("(treatment)?emergent", "no[nt](treatment)?emergent"),
}
_SEVERITIES = ("mild", "moderate", "severe", "lifethreatening", "fatal|death")


def grade_of(value: str) -> int | None:
    """From 1 to 5, or None."""
    if found := re.fullmatch(r"(?:grade|gr?)? ?([1-5])(?:\.0+|\W+[a-z].*)?", value, re.IGNORECASE):
        return int(found[1])
    return next((grade for grade, word in enumerate(_SEVERITIES, 1) if matches(word, value)), None)
