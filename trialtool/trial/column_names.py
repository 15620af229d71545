"""What a column's name says of when it was recorded, and of whether it tells the treatment.

A pattern is matched against the whole name without case, spaces or punctuation. A set holds whole words.
"""

import re
from collections.abc import Iterable, Sequence

from trialtool.support.names import key, level_key, matches, words

_AT_ENTRY = (
    ".*(baseline|screening|history|pretreat|prerand|preop|stratum|strata|stratif"
    "|(at|before)(entry|diagnosis|rand|enrol|inclusion)).*|(prior(?!ity)|previous).*|strat[a-z]?\\d*[a-z]{0,2}"
)
_AT_ENTRY_WORDS = {"prior", "previous", "prev", "bl", "base", "hx", "family", "strat"}
_SINCE_ENTRY = (
    ".*(post|after|since|from|change)(the)?(baseline|bl$|base$|rand).*|.*baselinechange.*"
    "|.*(vs|versus|(pct|percent|percentage)of|(ratio|relative|compared)(to|with))baseline.*"
    "|.*(priorto|before)(death|cutoff).*|.*(previous|prev|prior)(visit|cycle(?!s)|scan|assessment).*"
)
# A history may run up to the day of the export.
_UNDATED_HISTORY = (
    "(treatment|trt|therapy|dos(e|ing)|drug|medication|response|visit|ae|event|relapse)s?(history|hx)"
)
_SINCE_ENTRY_WORDS = {"change", "chg", "pchg"}

# A fixed trait may carry a number, as in node4. On a measurement, a number may count the visit.
_TRAIT = (
    "age(in)?(years|yrs)?|sex|gender|(fe)?male|race|ethnic(ity)?|region|country"
    "|(centre|center|site|hospital|institution)(id|no|number|name)?"
    "|(tumou?r|disease|clinical|path|figo|ajcc|iss|tnm|[cp]?[tnm])?stage|dukes[a-d]?|extent"
    "|histo(logy|type|logical)?|(sub|cell)type|(tumou?r|histological)grade|gleason|differ(entiation)?"
    "|(log|positive|pos|n|lymph)?nodes?(bin|pos|positive)?|nodal|obstruct(ion)?|perfor(ation)?"
    "|(primary|tumou?r)(site|location|size)|meno(pause|pausal)?|smok(er|ing)|packyears|diabet(es|ic)"
    "|(log)?(er|pgr|her2|egfr|alk|kras|nras|braf|brca|msi|mgmt|hpv|pdl1)|educ(ation|lvl)|durdis|durds"
)
_MEASUREMENT = (
    "(ph|who|ecog)?(ecog|ps|performance)|karno(fsky)?|kps|height|weight|bmi|bsa|grade|size"
    "|charlson|nyha|childpugh|ipi|risk"
)
_QUALIFIER = "(group|grp|gr|band|cat|category|class|code|type|status|score|cm|mm|kg)"
_CONVENTIONAL = f"({_TRAIT}){_QUALIFIER}?\\d*[nu]?|({_MEASUREMENT}){_QUALIFIER}?"
_CENTRE = (
    "(study|trial)?(centre|center|site|hospital|clinic|inst|institution)(id|no|nr|num|number|code|name)?"
    "|redcapdataaccessgroup"
)
_ADAM_BASELINE = re.compile(r"[A-Z0-9]{2,}BL(GR?\d)?N?")

_LATER_NEWS = (
    ".*(death|deceased|vitalstat|surviv|outcome|censor|relaps|recurr|progressi?[oe]|readmi|respon[sd]|withdr[ae]w"
    "|discon|dropout|followup|offstudy|offtreat|endof|adverseevent|subsequent|salvage|postrand|postbaseline"
    "|posttreat|ontreatment|onstudy|treatmentduration|complian|adherence).*"
    "|(patient|fu)?status|event|notes?|cause|reason|complet(ed|ion).*|.*complete(d|rs?)|n?cycles.*|toxicit.*"
    # CDISC's names for disposition and exposure
    r"|dth.*|dc(decod|[st]?reas.*)|eo[st]stt|(dsrae|comp\d*|saf|eff|pprot|nact)fl|trtdur.*|visnumen"
)
_LATER_NEWS_WORDS = {
    "died", "dead", "alive", "os", "pfs", "dfs", "rfs", "efs", "fu", "ae", "aes", "sae", "saes", "bor", "cod",
    "cens", "cnsr", "recur", "cycles", "toxicity", "comment", "comments", "remark", "remarks", "eot", "eos",
    "nadir",
}  # fmt: skip
# They sound like later news, but may describe the disease with which a patient enters.
_EITHER = (
    ".*(refractory|freeinterval|platinum|predicted|expected).*|(recurrent|relapsed)disease|recurrencescore"
    "|.*relapses(in)?(the)?(last|past).*|nadircd4.*|cd4nadir|(planned|intended|scheduled|target)(n|no|number)?(of)?cycles|n?cyclesplanned"
)
_LATER_VISIT = re.compile(
    r"(month|week|wk|year)s?0*[1-9]|(day|cycle|visit)0*([2-9]|1\d)|[1-9]\d*(month|week|wk|day)s?$"
)
_NUMBERED_VISIT = re.compile(r"(month|week|wk|year)s?0*[1-9]|(day|cycle)0*([2-9]|1\d)")
_LOOKS_BACK = {"age", "loss", "last", "past", "pack", "within", "since", "over", "under", "duration"}

_TREATMENT = (
    ".*(crossover|crossedover|xover|unblind|studydrug|studymed|druglevel|drugconc).*|.*(?<!en)(?<!over)(?<!pre)dos(e|age|ing).*"
    "|.*predose(conc|level|plasma|serum).*"
    r"|(act|actual)?arm(cd|n|code|name|label)?|trt\d*[pa]g?\d*n?|trt(code|name|label)|treatment(code|name|label)"
    "|(treatment|trt|study|trial|rand|randomi[sz]ed|randomi[sz]ation|allocated)(arm|group)|(treatment)?allocation"
    "|(randomi[sz]ed|allocated|assigned|planned|actual|received)(treatment|trt|drug)|astreated"
    "|(treatment|trt|drug|arm)(received|given|taken|actual)|(kit|batch|lot|pack)(id|no|num|number|code)\\d*|avgdd"
)
_TREATMENT_WORDS = {
    "kit", "kits", "batch", "lot", "vial", "vials", "bottle", "placebo", "pk", "cmax", "trough",
}  # fmt: skip
_KIT_THE_GENE = "ckit.*|kit(mut|exon|genotype|expression).*"
_ARM_IF_NO_OTHER = "treatment|trt|treat|rx"

# Words of arms' names that real baseline columns use too.
_COMMON_WORDS = {
    "active", "alone", "and", "arm", "best", "care", "cohort", "combination", "combined", "comparator", "control",
    "controls", "conventional", "daily", "day", "days", "delayed", "dose", "drug", "early", "experimental",
    "false", "first", "for", "group", "high", "immediate", "intensive", "intermediate", "intervention", "late",
    "line", "long", "low", "medium", "mid", "month", "months", "negative", "new", "non", "none", "normal", "not",
    "obs", "observation", "old", "once", "one", "only", "open", "other", "per", "plus", "positive", "reference",
    "second", "short", "standard", "study", "supportive", "test", "the", "then", "therapy", "three", "treated",
    "treatment", "true", "twice", "two", "untreated", "usual", "week", "weekly", "weeks", "with", "without",
    "year", "years", "yes", "iii",
}  # fmt: skip
_LONG_WORD = 6  # letters, from which a word is recognised inside another, as in QUAXMABFL


def names_baseline(name: str) -> bool:
    """Baseline by the trade's conventions, or said to be from before entry."""
    if _says_since_entry(name) or matches(_UNDATED_HISTORY, name):
        return False
    return _says_at_entry(name) or matches(_CONVENTIONAL, name)


def names_centre(name: str) -> bool:
    return matches(_CENTRE, name)


def names_later_news(name: str) -> bool:
    """Named like an outcome, or anything else that is learnt after entry."""
    if _says_since_entry(name):
        return True
    if _says_at_entry(name) or matches(_EITHER, name):
        return False
    if _LATER_VISIT.search(key(name)) and not words(name) & _LOOKS_BACK:
        return True
    return matches(_LATER_NEWS, name) or bool(words(name) & _LATER_NEWS_WORDS)


def names_treatment(name: str, has_arm: bool) -> bool:
    """Named like a dose, a kit, a crossover or the treatment received."""
    if not has_arm and matches(_ARM_IF_NO_OTHER, name):
        return True
    if matches(_KIT_THE_GENE, name):
        return False
    return matches(_TREATMENT, name) or bool(words(name) & _TREATMENT_WORDS)


def _says_at_entry(name: str) -> bool:
    return matches(_AT_ENTRY, name) or bool(words(name) & _AT_ENTRY_WORDS or _ADAM_BASELINE.fullmatch(name))


def _says_since_entry(name: str) -> bool:
    parts = words(name)
    if parts & {"baseline", "bl", "base"} and _NUMBERED_VISIT.search(key(name)) and not parts & _LOOKS_BACK:
        return True  # it sets a later visit against baseline
    return matches(_SINCE_ENTRY, name) or bool(parts & _SINCE_ENTRY_WORDS and parts & {"baseline", "bl"})


class ArmWords:
    """Recognises "placebo", a word that tells one arm from another, and an arm's whole name."""

    def __init__(self, arms: Sequence[str]) -> None:
        by_arm = [words(arm.casefold()) for arm in arms]
        in_every_arm = set.intersection(*by_arm) if len(by_arm) > 1 else set()
        distinctive = (
            {word for each in by_arm for word in each if len(word) > 2} - in_every_arm - _COMMON_WORDS
        )
        self._words = sorted(distinctive | {"placebo"})
        # Stages and grades are also called A, 1 or III.
        self._names = {level_key(arm) for arm in arms if len(arm) > 3}

    def word_among(self, texts: Iterable[str]) -> bool:
        text = "\n".join(texts).casefold()
        return any(
            len(word) >= _LONG_WORD or re.search(rf"(?<![^\W\d_]){word}(?![^\W\d_])", text)
            for word in self._words
            if word in text
        )

    def found_among(self, texts: Iterable[str]) -> bool:
        """A distinctive word, or a whole name however common, such as Control."""
        texts = list(texts)
        if self.word_among(texts):
            return True
        initials = {name[0] for name in self._names}  # spares most of a long column the slower comparison
        return any(level_key(text) in self._names for text in texts if text[:1].casefold() in initials)

    def found_in(self, text: str) -> bool:
        return self.found_among([text])
