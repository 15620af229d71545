"""What trial units call their columns and values."""

import re
from functools import lru_cache

from trialtool.settings.data import Unit
from trialtool.support.names import level_key, matches, words

_DATE = "(date|dt|dat|dtc)"
_UNIT = "(in)?(days?|weeks?|months?|years?|yrs?|mos?)"
_TIME = f"(time|{_UNIT}|time{_UNIT})"
_FLAG = "(status|stat|event|flag|fl|ind|indicator|yn)"
_RELAPSE = "(relapse[sd]?|recurrences?|recur|progressions?|prog|readmissions?|rel|rec)"
_COMPOSITE = "(pfs|rfs|dfs|efs|idfs)"
_ENTRY = "(entry|studyentry|rand|rando|randomi[sz](ation|ed)|enroll?(ment|ed)?|inclusion|registration)"
_CONTACT = "(last(contact|seen|follow(up)?|fu|fup|visit|news|(known)?alive|seenalive)|endoffollowup)"
_DEATH = "(death|dth|died|dead|deceased)"


def _dated(what: str) -> str:
    return f"{what}{_DATE}|{_DATE}(of)?{what}"


# Patterns for a name without case, spaces or punctuation. An earlier pattern beats a later one.
ROLES = {
    "id": (
        "usubjid",
        "id|recordid|(patient|pat|pt|subject|subj|participant)(id|no|nr|num|number|code|identifier)",
        "patient|subject|participant|pid|caseid|(trial|study)(no|number)",
    ),
    "arm": (
        "trt01p",
        "arm|(treatment|trt|study|trial|rand|randomi[sz]ed|randomi[sz]ation|allocated)(arm|group)|trtp"
        "|(randomi[sz]ed|allocated|assigned|planned)(treatment|trt)|(treatment)?allocation",
        "treatment|trt|treat|rx",
        "trt(01)?pn|armcd",
    ),
    "entry": (
        f"{_dated('(rando?|randomi[sz](ation|ed)|allocation)')}|{_dated('entry')}",
        f"{_dated(_ENTRY)}|{_ENTRY}(on)?",
    ),
    "last_contact": (f"lstalvdt|{_dated(_CONTACT)}|{_CONTACT}|{_dated('(last|fu|followup|censor(ing)?)')}",),
    "time": (
        f"(os|overallsurvival|surv|survival|fu|fup|followup){_TIME}|{_TIME}(to)?(os|{_DEATH}){_UNIT}?"
        f"|{_DEATH}{_TIME}|timeto{_DEATH}{_UNIT}|{_CONTACT}{_TIME}|{_TIME}to{_CONTACT}",
        f"{_TIME}|followup",
    ),
    "start": (f"t?start({_TIME}|{_DATE})?|time0|t0|timestart",),
    "stop": (f"t?stop({_TIME}|{_DATE})?|time1|t1|timestop|tend|end{_TIME}?",),
    "death": (f"{_dated(_DEATH)}|dod|diedon",),
    "status": (
        f"(is)?{_DEATH}{_FLAG}?|os{_FLAG}|{_FLAG}(os|{_DEATH})",
        "(vital|survival|surv|patient|fu|followup)?(status|stat)|(is)?alive",
        "state|event|outcome|(os)?(cens|censor|censored|cnsr)",
    ),
    "relapse_end": (
        f"{_DATE}?(of)?({_RELAPSE}(followup|fu)?end|endof{_RELAPSE}(followup|fu)|{_RELAPSE}(followup|fu)"
        f"|last(disease|tumou?r|{_RELAPSE})assessment)({_DATE}|{_TIME})?",
    ),
    "centre": ("(centre|center|site|hospital|institution)(id|no|number|code|name)?", "redcapdataaccessgroup"),
    "population": ("itt(fl|flag|population)?", "ittfn", "analysis(population|set|flag)"),
}
# Names that may play the role, but only if the user says so.
DOUBTFUL = {
    "id": (".*(id|no|nr|number)",),
    "entry": (f"{_dated('(start|baseline|trts|treatmentstart)')}|rfstdtc", ".*(rand|entry|enrol|incl).*"),
    "last_contact": ("eosdt|rfendt", ".*(last|contact|follow|end).*"),
    "death": (".*(death|dth|died|dead).*",),
}
_NTH = r"(\d+(st|nd|rd|th)?|first|second|third)?"
RELAPSE_TIME = (
    rf"{_NTH}({_RELAPSE}|{_COMPOSITE})\d*({_DATE}|{_TIME})?\d*"
    rf"|({_DATE}(of)?|{_TIME}(to)?){_NTH}({_RELAPSE}|{_COMPOSITE})\d*{_UNIT}?"
)
RELAPSE_FLAG = rf"{_NTH}({_RELAPSE}|{_COMPOSITE})\d*{_FLAG}?\d*|{_FLAG}({_RELAPSE}|{_COMPOSITE})\d*"
RELAPSE_WORD = ".*(relaps|recur|progress|readmi|pfs|rfs(?!tdt)|dfs).*"
RELAPSE_PARAMETER = rf"{_COMPOSITE}|ttp|ttr|(tt)?{_RELAPSE}\d*"
EVENT_TIME = f"{_TIME}to.*|.+{_TIME}"
DEATH_WORD = _DEATH
DEATH_TIME = f"{_DEATH}{_TIME}|{_TIME}to{_DEATH}{_UNIT}?"
BASELINE = ".*(birth|dob|diagnos|surg|consent|screen|baseline|prior|previous|since|export|cutoff).*|age.*"
DEATH_PARAMETER = f"os|(tt)?{_DEATH}"
COMPOSITE = f"({_TIME}(to)?)?{_COMPOSITE}.*|.*free(survival)?.*|.*ordeath.*"
PLAIN_TIME = f"(event|onset)?({_DATE}|{_TIME})"
EVENT_KIND = "event|status|(event)?(type|kind)|outcome|confirmed"
OTHER_SHEET = (
    ".*(visit|adverse|death|lab|dose|contact|follow|withdraw|toxic|conmed|vital).*"
    "|(ad)?(s?aes?|cm|ex|lb|vs|mh|ds)(csv|xpt)?"
)
ADVERSE_EVENT = (
    "ae(term|decod|bodsys|soc|llt|ser|sev|toxgr|seq|stdtc?|name|grade|(start|onset)?date)|trtemfl|s?ae"
    "|adverse(event|reaction).*|preferredterm|meddra.*|systemorganclass|ctcae.*"
)
# A column that shows a table to be of something other than relapses.
OTHER_RECORD = (
    ".*(visit|adverse|toxic|dose|serious|severity|causality|medication).*|(.*term|description|grade|test|result|value)"
    "|paramcd|domain"
)
BOOKKEEPING = f"redcap.*|enum|(gap)?{_TIME}|interval|subjid|studyid|repeatins.*|eventname"
ENTRY_EVENT = "(baseline|screen|enrol|consent|randomi).*"  # of a REDCap project
ADTTE_COLUMNS = "param.*|aval.*|cnsr|cnsdtdsc|evntdesc|src(dom|var|seq)|anl\\d*fl"
ANOTHER_ARM = r"(act)?arm(cd|n|code|name|label)?|trt\d*[pa]g?\d*n?|(treatment|trt)(code|name|label|received)"
ARM_WORDS = {
    "arm", "group", "grp", "treatment", "trt", "treat", "tx", "therapy", "allocation", "allocated", "regimen",
    "intervention", "drug", "randomised", "randomized", "randomisation", "randomization", "rand", "assignment",
    "assigned", "condition", "bras", "gruppe", "groupe", "grupo", "behandlung",
}  # fmt: skip
NOT_ARM_WORDS = {"age", "prior", "previous", "prev", "risk", "blood", "ethnic", "stage", "bmi", "weight"}
ARM_VALUE = (
    "placebo.*|control.*|(non|un)?treated|obs|observation|experimental|active|sham|soc|arm.+|usualcare"
)
NOT_AN_ARM = "screen(ing)?fail.*|scrnfail|not(assigned|randomi[sz]ed)|notassgn"
UNKNOWN_ARM = "unkn?(own)?|n[ak]|not(known|recorded|reported|available|applicable)|missing|pending|tb[cd]"
TOTAL = "(sub|grand)?totals?|sum|mean|average"
CONTROL_VALUE = "placebo.*|control.*|(non|un)treated|obs|observation|sham|soc|standard.*|usualcare"

PLANNED_ARM = "trt(01)?pn?|(rand|randomi[sz](ed|ation)|allocated|assigned|planned).*|(treatment)?allocation"
ACTUAL_ARM = r"trt\d*ag?\d*n?|actarm.*|.*(actual|received|given|taken|astreated|crossover|current).*"
LEFT = (
    ".*(withdr|discon|drop(ped)?out|off(study|trial|treat|trt|protocol)|endof(study|trial|treat)|exit|lost|reason).*"
    "|(study|trial|treatment)end.*|eo[st](stt|status|flag|fl|date|dt)?|dc(decod|[st]?reas.*)|disposition|ltfu"
)
STAYED = r".*(complet|on(study|trial|treat|trt)|ongoing).*|comp\d*fl|active|in(study|trial|followup)"
DISPOSITION = f"{LEFT}|{STAYED}"
SOME_DEATHS = (
    ".*(cause|specific|related|cancer|tumou?r|ofdisease|cardi|hospital|discharg|operat|autops|early|toxic|fatal|place).*"
    "|(cv|icu|dss|b?css|[bp]?csm|nrm|trm|cod|dod)(death|dth|died|mortality|event|status|flag|fl)?"
)
SOMEONE_ELSE = ".*(donor|mother|father|parent|sibling|spouse|partner).*"
NO_CONTACT = (
    f"{DISPOSITION}|.*(birth|next|duedate|datedue|visitdue|planned|expect|schedul).*"
    "|.*(cutoff|export|entered|updated|modified).*"
)
OTHER_POPULATION = "(fas|rand|mitt)f[ln]|randomi[sz]ed|itt(pop|set)|(in|included?(in)?)(itt|analysis)"
SURVIVAL_TIME = f"(os|overallsurvival|surv|survival){_TIME}"
ANOTHER_DEATH_DATE = r".*(deathdate|dateofdeath)\d*"
ABOUT_A_RELAPSE = rf"(event|{_RELAPSE})?\d*(type|kind|confirmed|adjudicated)\d*"
KIND_OF_RELAPSE = f".+{_RELAPSE}{_DATE}?"  # such as distant_recurrence_date
RELAPSE_COUNT = f"(n|num|no|number|total|any|had)(of)?{_RELAPSE}|{_RELAPSE}(count|n)"
SAYS_WHO_RELAPSED = f"{RELAPSE_FLAG}|{RELAPSE_COUNT}|progressed|recurred"
# In a table of relapses, a column that describes each one and does not say what kind of event it is.
RELAPSE_SITE = (
    ".*(local|distant|regional|lateral|liver|lung|bone|brain|node|nodal|marrow|cns|periton|skin).*|other|both"
)
RELAPSE_DETAIL = (
    ".*(site|location|organ|method|size|seq|number|count|instance|severity|grade|centre|center).*"
    f"|n|no|nr|enum|studyid|arm|sex|.*(note|comment|remark)s?|{RELAPSE_WORD}(type|kind)"
)
OTHER_EVENT = "(toxicity|adverseevent|s?ae|visit|withdrawal)s?|(second|new)(primary|malignan|cancer).*"

_NEGATIONS = {"no", "not", "non", "without", "free", "before"}
_MEANINGS = {
    "yes": "yes|y|true|t|checked",
    "no": "no|n|false|f|unchecked",
    "dead": "dead|died|death|deceased",
    "alive": "alive|living|censored|losttofollowup|ltfu",
    "relapse": f"{_RELAPSE}|progressed|recurred",
}


def is_role_name(name: str) -> bool:
    return matches(_ANY_ROLE, name)


_ANY_ROLE = "|".join([*(pattern for role in ROLES.values() for pattern in role), RELAPSE_TIME, PLAIN_TIME])


def names_a_date(name: str) -> bool:
    return bool(words(name) & {"date", "dt"}) or matches(".*(date|dt|dtc)|dateof.*", name)


def named_unit(name: str) -> Unit | None:
    units: dict[Unit, str] = {
        "days": "days?",
        "weeks": "weeks?",
        "months": "months?|mos",
        "years": "years?|yrs?",
    }
    return next((unit for unit, word in units.items() if matches(f".*({word})(to.*)?\\d*", name)), None)


@lru_cache(1 << 12)
def meaning(value: str) -> str:
    """One spelling for all the ways of writing yes, no, dead, alive and relapse."""
    plain = re.sub(r"(?<=\d)[.,]0*$", "", value)
    digits = {"1": "yes", "0": "no"}
    if plain in digits:
        return digits[plain]
    return next((name for name, pattern in _MEANINGS.items() if matches(pattern, plain)), level_key(plain))


def says_dead(value: str) -> bool:
    """Such as "Died of disease" or "Cancer death", but not "Progression or death"."""
    parts = words(value)
    if parts & {"or", "free"} or not parts & {"dead", "died", "death", "deceased"}:
        return False
    return matches("(dead|died|deceased|death(?!no)).*", value) or not parts & _NEGATIONS


def says_alive(value: str) -> bool:
    return meaning(value) == "alive" or matches("(alive|living).*", value)


def says_something(value: str) -> bool:
    """Of a flag, a count or a cause: anything but no."""
    return meaning(value) not in ("no", "none", "-", "notapplicable", "unknown") and not says_alive(value)


def says_relapse(value: str) -> bool:
    """Such as "Local recurrence" or "Progressive disease", but not "New therapy without progression"."""
    named = matches(".*(relaps|recur|progress|metasta|newlesion|readmi).*|pd", value)
    return named and not says_dead(value) and not words(value) & _NEGATIONS
