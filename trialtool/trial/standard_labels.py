"""What CDISC's common baseline columns mean, for a file that carries no labels."""

import re

_LABELS = {
    "AGE": "Age",
    "AGEGR": "Age group",
    "AGEU": "Unit of age",
    "SEX": "Sex",
    "RACE": "Race",
    "RACEGR": "Race group",
    "ETHNIC": "Ethnicity",
    "COUNTRY": "Country",
    "REGION": "Region",
    "SITEID": "Site",
    "SITEGR": "Site group",
    "ECOG": "ECOG performance status",
    "ECOGBL": "ECOG performance status",
    "HEIGHTBL": "Height",
    "WEIGHTBL": "Weight",
    "BMIBL": "Body mass index",
    "BSABL": "Body surface area",
}


def standard_label(name: str) -> str:
    """Empty for any other name. A grouping may be numbered, as REGION1 is."""
    return _LABELS.get(re.sub(r"(?<=GR)\d$|(?<=REGION)\d$", "", name), "")
