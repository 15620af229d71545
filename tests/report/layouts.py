"""For each caption in a report, the table laid out again from the JSON alone, as rows of {heading: value}."""

import math
import re
from itertools import pairwise

from .meeting import squeezed

ALL = "All patients"
NUMBER = r"-?[\d,]+(?:\.\d+)?"
KINDS = {
    "any": "Any event",
    "serious": "Serious event",
    "related": "Related event",
    "severe": "Grade 3 to 5 event",
    "fatal": "Fatal event",
    "stopped_treatment": "Event that stopped treatment",
}


def shows(text, value):
    """Whether a cell's text is the value, to the digits that it has."""
    if value is None or isinstance(value, str):
        return text == squeezed(value or "")
    if isinstance(value, list):
        parts = re.fullmatch(rf"({NUMBER})\(({NUMBER})to({NUMBER})\)", text)
        return bool(parts) and all(map(shows, parts.groups(), value))
    if text == "<0.0001":
        return 0 <= value < 0.0001
    if text in ("<0.1%", ">99.9%"):
        return 0 <= (value if text[0] == "<" else 1 - value) < 0.001
    if not (number := re.fullmatch(f"({NUMBER})(%?)", text)):
        return False
    half_a_digit = 0.5 / 10 ** len(number[1].partition(".")[2])
    return (
        abs(float(number[1].replace(",", "")) - (100 * value if number[2] else value)) <= half_a_digit + 1e-9
    )


# Reading the JSON.


def groups(values):
    return {arm["name"]: arm for arm in values["arms"]} | {ALL: values}


def endpoint_of(values, is_pfs):
    """Of an arm or a comparison. A caption that comes a second time is of progression-free survival."""
    return values["pfs"] if is_pfs else values


def name_of(comparison):
    return f"{comparison['arm']} against {comparison['control']}"


def comparison_named(values, name):
    [found] = [each for each in values["comparisons"] if name_of(each) == name]
    return found


def subjects(values):
    """Each monitored endpoint of each comparison, by its label."""
    found = {}
    for each in values["comparisons"] or [values]:
        name = name_of(each) if values["comparisons"] else ALL
        if pfs := each["pfs"]["monitoring"]:
            found[f"{name}, progression-free survival"] = pfs
            found[f"{name}, overall survival"] = each["monitoring"]
        else:
            found[name] = each["monitoring"]
    return found


def subject_named(values, name):
    [found] = [each for label, each in subjects(values).items() if (name or "") in label]
    return found


def events_title(name):
    return "Events" if "progression" in (name or "") else "Deaths"


def ratio(estimate):
    return [math.exp(each) for each in (estimate["log_hr"], *estimate["interval"])]


def ratio_cells(estimate):
    return dict(zip(("Hazard ratio", "Lower 95%", "Upper 95%"), ratio(estimate), strict=True))


def cox_cells(estimate, p):
    return ratio_cells(estimate) | {"Wald p": p, "Log HR": estimate["log_hr"], "SE": estimate["se"]}


def forest(estimates):
    return [{"": label, "Estimate (95% CI)": ratio(each)} for label, each in estimates]


def by_group(rows, columns):
    return [{"": label} | {name: get(each) for name, each in columns.items()} for label, get in rows.items()]


def look_names(monitoring):
    statuses = {"current": "this look"}
    return [
        f"{'Final' if look['final'] else number} ({statuses.get(look['status'], look['status'])})"
        for number, look in enumerate(monitoring["looks"], 1)
    ]


def exp(value):
    return None if value is None else math.exp(value)


# The tables.

LAYOUTS = {}


def table(caption):
    """The function is given the JSON, the groups of this pattern and, if it asks, whether the caption is a `repeat`."""
    return lambda function: LAYOUTS.setdefault(caption, function)


@table("Hazard ratio for death")
def summary_forest(values):
    titles = {"parametric": "parametric", "neighbours": "nearest-neighbour"}
    return forest(
        (f"{name_of(each)}, {titles.get(method, method)}", estimate)
        for each in values["comparisons"]
        for method, estimate in {"observed": each["observed"], **each["imputed"]}.items()
    )


@table("Patients and events")
def counts(values):
    keys = {
        "Patients": "patients",
        "Deaths": "deaths",
        "Relapses": "relapses",
        "Patients who relapsed": "relapsed",
        "Alive after relapse": "alive_after_relapse",
        "Alive, no relapse": "alive_without_relapse",
        "Patient-years": "patient_years",
    }
    total = "All" if values["comparisons"] else ALL
    return [
        {"Arm": total if name == ALL else name} | {title: each[key] for title, key in keys.items()}
        for name, each in groups(values).items()
    ]


@table("Follow-up")
def follow_up(values):
    rows = {
        "Median follow-up, years": lambda each: each["follow_up"]["median"],
        "Longest follow-up, years": lambda each: each["follow_up"]["longest"],
        "Deaths for each 100 patient-years": lambda each: 100 * each["follow_up"]["deaths_a_year"],
    }
    return by_group(rows, groups(values))


@table("When living patients were last known to be alive")
def last_contacts(values):
    rows = {
        "Within 3 months of the cut-off": lambda each: each["follow_up"]["last_contact"]["within_3_months"],
        "3 to 12 months before": lambda each: each["follow_up"]["last_contact"]["3_to_12_months"],
        "Over 12 months before": lambda each: each["follow_up"]["last_contact"]["over_12_months"],
    }
    return by_group(rows, groups(values))


@table("Lost to follow-up")
def lost(values):
    return by_group({"Recorded as lost or withdrawn": lambda each: each["follow_up"]["lost"]}, groups(values))


@table("New since the last look, cut off on (.*)")
def news(values, since):
    assert values["conduct"][ALL]["new"]["since"] == since
    rows = {
        "Patients randomised": lambda each: each["new"]["patients"],
        "Deaths": lambda each: each["new"]["deaths"],
        "Serious events": lambda each: each["new"]["serious_events"],
    }
    return by_group(rows, values["conduct"])


@table("Exposure")
def exposure(values):
    found = {name: each["exposure"] for name, each in values["conduct"].items()}
    reached = [months for months, count in found[ALL]["at_least"].items() if count][-3:]
    return [
        {"Treatment received": name, "Treated": each["patients"], "Patient-years": each["patient_years"]}
        | {f"{key.title()}, months": each[key] for key in ("mean", "median", "shortest", "longest")}
        | {f"At least {key} {'month' if key == '1' else 'months'}": each["at_least"][key] for key in reached}
        for name, each in found.items()
    ]


@table("How current the data are")
def currency(values):
    keys = {
        "In follow-up": "patients",
        "Median, days": "median",
        "90th centile, days": "ninetieth_centile",
        "Seen within 90 days": "recent_share",
    }
    return [
        {"Arm": name} | {title: each["currency"][key] for title, key in keys.items()}
        for name, each in values["conduct"].items()
    ]


@table("Categories")
def categories(values):
    def row(label, counts):
        cells = {"Characteristic": label}
        for name, each in counts.items():
            cells |= {f"{name}, n": each["patients"], ("%", name): each.get("share")}
        return cells

    return [row("Patients", groups(values))] + [
        row(f"{name}: {level}", counts)
        for name, column in values["baseline"].items()
        for level, counts in column.get("levels", {}).items()
    ]


@table("Measurements")
def measurements(values):
    titles = "Recorded", "Blank", "Mean", "SD", "Median", "Lower quartile", "Upper quartile"
    return [
        {"Measurement": "" if position else name}
        | ({"Arm": group} if values["comparisons"] else {})
        | {title: each[title.lower().replace(" ", "_")] for title in titles}
        for name, column in values["baseline"].items()
        for position, (group, each) in enumerate(column.get("measurement", {}).items())
    ]


@table("Characteristics at entry")
def baseline_figure(values):
    return [
        {"": f"{name}: {level}"}
        | {"Patients": " / ".join(f"{counts[arm['name']]['share']:.1%}" for arm in values["arms"])}
        for name in ("sex", "stage")
        for level, counts in values["baseline"][name]["levels"].items()
    ]


def analyses(values):
    """Each row's name, its comparison and its estimate."""
    titles = {"parametric": "Parametric imputation", "neighbours": "Nearest-neighbour imputation"}
    for each in values["comparisons"]:
        opening = f"{each['arm']}: " if len(values["comparisons"]) > 1 else ""
        yield f"{opening}Observed data", each, each["observed"]
        for method, estimate in each["imputed"].items():
            yield opening + titles[method], each, estimate


@table("Hazard ratio for death, .*")
def effect_forest(values):
    return forest((name, estimate) for name, _, estimate in analyses(values))


@table("Hazard ratios, .*")
def hazard_ratios(values):
    rows = []
    for name, each, estimate in analyses(values):
        seen = sum(groups(values)[each[side]]["deaths"] for side in ("arm", "control"))
        cells = cox_cells(estimate, estimate["p"] if estimate is each["observed"] else None)
        more = {"Deaths": estimate.get("deaths", seen), "Horizon, years": estimate.get("horizon")}
        rows.append({"Analysis": name} | cells | more)
    return rows


@table("Two readings of follow-up")
def readings(values):
    [each] = values["comparisons"]
    observed, presumed = each["observed"], each["contact_lag"]["presumed_alive"]
    return [
        {"Comparison": name_of(each), "The living are": name}
        | ratio_cells(estimate)
        | {"Log-rank z": z, "p": math.erfc(abs(z) / math.sqrt(2))}
        for name, estimate, z in (
            ("Censored at last contact", observed, observed["logrank_z"]),
            ("Alive at the cut-off", presumed, presumed["z"]),
        )
    ]


@table("Augmented log-rank test")
def augmented(values, repeat):
    events = "events" if repeat else "deaths"
    return [
        {"Comparison": name}
        | ratio_cells(test)
        | {"z": test["z"], "p": test["p"], "Variance, of log-rank's": test["variance_ratio"]}
        | {f"Worth, more {events}": test["worth"]["events"], "Worth, more months": test["worth"]["months"]}
        for name, test in (
            (name_of(each), endpoint_of(each, repeat)["augmented"]) for each in values["comparisons"]
        )
    ]


@table("Median (progression-free )?survival, in years")
def medians(values, is_pfs):
    keys = {"Median": "estimate", "Lower 95%": "lower", "Upper 95%": "upper"}
    return [
        {"Arm": arm["name"], "Patients": arm["patients"]}
        | ({"Events": arm["pfs"]["events"]} if is_pfs else {"Deaths": arm["deaths"]})
        | {
            title: (arm["pfs"] if is_pfs else arm)["median"][key] or "not reached"
            for title, key in keys.items()
        }
        for arm in values["arms"]
    ]


@table("(?!Observed)([^:,]* against [^:,]*)")
def subgroups(values, name, repeat):
    found = endpoint_of(comparison_named(values, name), repeat)["subgroups"]
    levels = [
        (f"{column}: {level}", each)
        for column, factor in found["factors"].items()
        for level, each in factor["levels"].items()
    ]
    return forest([(ALL, found["all"]), *levels])


@table("Hazard ratios for relapse or death")
def pfs_ratios(values):
    return [
        {"Comparison": name} | cox_cells(pfs["observed"], pfs["observed"]["p"]) | {"Events": pfs["events"]}
        for name, pfs in ((name_of(each), each["pfs"]) for each in values["comparisons"])
    ]


@table("Amendments")
def amendments(values):
    keys = {"Change": "change", "Reason": "reason", "Made on": "made", "After the look of": "look"}
    return [{title: each[key] for title, key in keys.items()} for each in values["amendments"]]


def crossed(look):
    return "none" if look["verdict"] == "continue" else look["verdict"]


@table("Looks(?:: (.*))?")
def looks(values, name):
    monitoring, rows = subject_named(values, name), []
    every = monitoring["looks"]
    kinds = [kind for kind in ("efficacy", "futility", "harm") if every[-1][f"{kind}_boundary"] is not None]
    for title, look in zip(look_names(monitoring), every, strict=True):
        rows.append(
            {"Look": title, "Cut-off": look["cutoff"], events_title(name): look["events"]}
            | {"Information": look["information_fraction"], "Log-rank z": look["z"]}
            | {f"{kind.title()} boundary": look[f"{kind}_boundary"] for kind in kinds}
            | {"One-sided p to cross": look["nominal_p"], "Alpha spent": look["alpha_spent"] or "none"}
            | {"Crossed": crossed(look)}
        )
    return rows


@table("Estimate after stopping(?:: (.*))?")
def after_stopping(values, name):
    monitoring = subject_named(values, name)
    keys = {"Hazard ratio": "hazard_ratio", "Lower": "lower", "Upper": "upper", "One-sided p": "p"}
    cells = {title: monitoring["after_stopping"][key] for title, key in keys.items()}
    return [{"Stopping at": look_names(monitoring)[monitoring["deciding_look"] - 1]} | cells]


@table(r"Repeated ([\d.]+)% confidence intervals(?:: (.*))?")
def repeated_intervals(values, level, name):
    monitoring = subject_named(values, name)
    assert shows(f"{level}%", 1 - 2 * monitoring["alpha"])
    return [
        {"Look": title, "Hazard ratio": exp(look["log_hr"])}
        | dict(zip(("Lower", "Upper"), look["repeated_interval"], strict=True))
        for title, look in zip(look_names(monitoring), monitoring["looks"], strict=True)
        if look["log_hr"] is not None
    ]


@table("Chance of crossing from here on(?:: (.*))?")
def chances(values, name):
    monitoring = subject_named(values, name)
    power = monitoring["conditional_power"]
    rows = {
        "Conditional power, design effect": "not set" if power["design"] is None else power["design"],
        "Conditional power, current trend": power["trend"],
        "Conditional power, no effect": power["null"],
        f"Predictive probability, {events_title(name).lower()} alone": power["averaged"],
        "Predictive probability, joint model": monitoring["predictive_probability"],
    }
    return [{"Measure": title, "Chance": value} for title, value in rows.items() if value is not None]


@table("Ruling out harm on survival: (.*)")
def harm_margin(values, name):
    monitoring = comparison_named(values, name)["monitoring"]
    return [
        {"Look": title, "Deaths": look["deaths"], "Hazard ratio": exp(look["log_hr"])}
        | {"Threshold": look["threshold"], "False-positive chance": look["false_positive"]}
        | {"Power": look["power"], "Met": {True: "yes", False: "no", None: ""}[look["excluded"]]}
        for title, look in zip(look_names(monitoring), monitoring["harm_margin"]["looks"], strict=True)
    ]


@table("When the target is reached")
def target_dates(values):
    found, rows = subjects(values), []
    events = "Events" if any("progression" in label for label in found) else "Deaths"
    titles = {"5%": "5% chance by", "25%": "25% by", "50%": "50% by", "75%": "75% by", "95%": "95% by"}
    for label, each in found.items():
        forecasts = [(label, each["target_events"], each["target_date"])]
        if look := each["next_look"]:
            forecasts.insert(0, (f"{label}: next look", look["events"], look["date"]))
        rows += [
            {"": name, events: each["events"], "Target": target}
            | {title: dates[level] or "not reached" for level, title in titles.items()}
            for name, target, dates in forecasts
        ]
    return rows


@table("Recorded looks at an arm no longer analysed: (.*), overall survival")
def dropped_arm(values, name):
    [arm] = [each for each in values["dropped_arms"] if each["name"] == name]
    return [
        {"Cut-off": look["cutoff"], "Deaths": look["events"], "Hazard ratio": exp(look["log_hr"])}
        | {"z": look["z"], "Crossed": crossed(look)}
        for look in arm["looks"]["os"]
    ]


def difference(row, arm):
    return [100 * row["risk_difference"][arm][key] for key in ("estimate", "lower", "upper")]


@table("Benefit and harm: (.*)")
def benefit_and_harm(values, name):
    each = comparison_named(values, name)
    rows = {
        f"{event} by {found['months']} months": [100 * x for x in (found["difference"], *found["interval"])]
        for event, found in (("Death", each["landmark"]), ("Relapse or death", each["pfs"]["landmark"]))
    }
    for kind in ("serious", "severe", "fatal", "stopped_treatment"):
        rows[KINDS[kind]] = difference(values["safety"]["kinds"][kind], each["arm"])
    return [{"": label, "Difference (95% CI)": numbers} for label, numbers in rows.items()]


def risks(values, patients):
    return {arm: count / values["safety"]["overview"][arm]["treated"] for arm, count in patients.items()}


def common_terms(values):
    return [
        each for each in values["safety"]["terms"] if max(risks(values, each["patients"]).values()) >= 0.05
    ]


@table("Common events(?:: (.*))?")
def common_events(values, name):
    if name is None:
        return [
            {"": each["term"], "Patients": risks(values, each["patients"])[ALL]}
            for each in common_terms(values)
        ]
    arm = comparison_named(values, name)["arm"]
    rows = [{"": each["term"], "Difference (95% CI)": difference(each, arm)} for each in common_terms(values)]
    return sorted(rows, key=lambda row: -row["Difference (95% CI)"][0])


def patients_row(values, first, label, counts, with_shares=True):
    cells = {first: label}
    for arm, share in risks(values, counts).items():
        titles = ("Patients", "%") if arm == ALL else (f"{arm}, patients", f"{arm}, %")
        cells |= dict(zip(titles, (counts[arm], share if with_shares else None), strict=True))
    return cells


@table("Overview")
def overview(values):
    def row(label, key):
        counts = {arm: each[key] for arm, each in values["safety"]["overview"].items()}
        return patients_row(values, "", label, counts, with_shares=key in KINDS)

    kinds = (row(label, kind) for kind, label in KINDS.items())
    return [row("Treated patients", "treated"), *kinds, row("Number of events", "events")]


@table("(Events|Serious events) by organ class and term")
def terms(values, which):
    kind, found, shown = "any", values["safety"], common_terms(values)
    if which != "Events":
        kind, found, shown = "serious", found["serious"], found["serious"]["terms"]
    rows = [("Any term", values["safety"]["kinds"][kind])]
    for each in found["organ_classes"]:
        rows.append((each["organ_class"], each))
        rows += [(term["term"], term) for term in shown if term["organ_class"] == each["organ_class"]]
    return [patients_row(values, "Organ class and term", label, each["patients"]) for label, each in rows]


@table("The observed and imputed hazard ratios, (.*)")
def periods(values, name):
    each = comparison_named(values, name)
    found, [imputed] = each["still_to_come"], each["imputed"].values()
    rows = {
        f"Observed, up to {found['split']:.1f} years": found["early"],
        f"Observed, after {found['split']:.1f} years": found["late"],
        "Observed, in all": each["observed"],
        f"Imputed, to {imputed['horizon']:.1f} years": imputed,
    }
    return forest(rows.items())


# The appendices' tables.


@table("Accrual")
def accrual(values):
    rows = {
        f"Entered in {year}": lambda each, year=year: each["entered"].get(year, 0)
        for year in values["entered"]
    }
    return by_group(rows | {"In all": lambda each: each["patients"]}, groups(values))


@table("Relapses and deaths")
def relapses_and_deaths(values):
    rows = {
        "Patients with no relapse": lambda each: each["patients_by_relapses"][0],
        "Patients with 1 relapse": lambda each: each["patients_by_relapses"][1],
        "Patients with 2 relapses": lambda each: each["patients_by_relapses"][2],
        "Patients with 3 or more": lambda each: sum(each["patients_by_relapses"][3:]),
        "Deaths after a relapse": lambda each: each["deaths_after_relapse"],
        "Deaths with no relapse before": lambda each: each["deaths"] - each["deaths_after_relapse"],
    }
    return by_group(rows, groups(values))


@table("Accrual by site")
def sites(values):
    keys = {"Site": "name", "Patients": "patients", "First entry": "first_entry", "Last entry": "last_entry"}
    return [{title: each[key] for title, key in keys.items()} for each in values["conduct"][ALL]["sites"]]


@table("Reasons for (stopping treatment|leaving the study)")
def reasons(values, what):
    key = "stop_reasons" if what == "stopping treatment" else "leave_reasons"
    return [
        {"": reason} | {name: each[key].get(reason, 0) for name, each in values["conduct"].items()}
        for reason in values["conduct"][ALL][key]
    ]


@table("Log-rank test")
def logrank(values, repeat):
    keys = {
        "Chi-square": "logrank_chi2",
        "Log-rank p": "logrank_p",
        "Proportional hazards p": "proportional_hazards_p",
    }
    return [
        {"Comparison": name_of(each)}
        | {title: endpoint_of(each, repeat)["observed"][key] for title, key in keys.items()}
        for each in values["comparisons"]
    ]


@table("Rates of (progression-free )?survival")
def milestones(values, is_pfs):
    keys = {"At risk": "at_risk", "Rate": "estimate", "Lower 95%": "lower", "Upper 95%": "upper"}
    rows = [
        {"At": f"{each['time']:g} year{'' if each['time'] == 1 else 's'}", "Arm": arm["name"]}
        | {title: each[key] for title, key in keys.items()}
        for arm in values["arms"]
        for each in endpoint_of(arm, is_pfs)["milestones"]
    ]
    return sorted(rows, key=lambda row: row["At"])


@table(r"Restricted mean survival time \(RMST\), in years")
def restricted_means(values, repeat):
    rows = []
    for name, each, estimate in analyses(values):
        is_observed = estimate is each["observed"]
        if repeat and not is_observed:
            continue
        gap, arms = estimate["rmst"], estimate.get("arms")
        if is_observed:
            gap = endpoint_of(each, repeat)["observed"]["rmst"]
            arms = {arm["name"]: endpoint_of(arm, repeat) for arm in values["arms"]}
        own, control = (arms[each[side]]["rmst"]["estimate"] for side in ("arm", "control"))
        rows.append(
            {"Analysis": name, "Up to, years": gap["time"]}
            | {"Arm" if values["comparisons"][1:] else each["arm"]: own, each["control"]: control}
            | {
                "Difference": gap["difference"],
                "Lower 95%": gap["interval"][0],
                "Upper 95%": gap["interval"][1],
            }
            | {"SE": gap["se"], "p": gap["p"] if is_observed else None}
        )
    return rows


def imputed_analyses(values):
    return [(name, each, found) for name, each, found in analyses(values) if found is not each["observed"]]


@table("Deaths up to the horizon")
def imputed_deaths(values):
    rows = {
        arm: {"Method": name.split(": ")[-1], "Arm": arm, "Horizon, years": found["horizon"]}
        | {"Observed": each["observed_deaths"], "Imputed": each["imputed_deaths"]}
        | {"Total": each["observed_deaths"] + each["imputed_deaths"]}
        for name, _, found in imputed_analyses(values)
        for arm, each in found["arms"].items()
    }
    return list(rows.values())


@table("Pooling")
def pooling(values):
    return [
        {"Method": name, "Of": "Log HR"}
        | {"Variance": f"Bootstrap ({found['bootstraps']})" if found["bootstraps"] else "Rubin"}
        | {"Data sets": found["m"], "Degrees of freedom": found["df"] or "infinite"}
        | {"Missing information": found["missing_information"]}
        | {"Monte Carlo error, of SE": found["monte_carlo_error"] / found["se"]}
        | {"SE, of observed SE": found["se"] / each["observed"]["se"]}
        for name, each, found in imputed_analyses(values)
    ]


@table("Patients and (deaths|events) in each subgroup: (.*)")
def subgroup_counts(values, events, name):
    comparison, rows = comparison_named(values, name), []
    for column, factor in endpoint_of(comparison, events == "events")["subgroups"]["factors"].items():
        for position, (level, each) in enumerate(factor["levels"].items()):
            row = {"Subgroup": f"{column}: {level}"}
            for arm in (comparison["arm"], comparison["control"]):
                row |= {f"{arm}, patients": each["patients"][arm], f"{arm}, {events}": each["events"][arm]}
            rows.append(row | {"Interaction p": None if position else factor["interaction_p"]})
    return rows


@table("Events and censoring")
def pfs_outcomes(values):
    keys = {
        "Event: relapse": "relapse",
        "Event: death": "death",
        "Of those deaths, over 6 months after relapse follow-up stopped": "death_after_gap",
        "Censored, alive": "censored_alive",
    }
    rows = {
        title: {arm["name"]: arm["pfs"]["outcomes"][key] for arm in values["arms"]}
        for title, key in keys.items()
    }
    return [{"": title} | counts | {ALL: sum(counts.values())} for title, counts in rows.items()]


@table("Boundaries as z, p and hazard ratio(?:: (.*))?")
def scales(values, name):
    monitoring, rows = subject_named(values, name), []
    for title, look in zip(look_names(monitoring), monitoring["looks"], strict=True):
        if look["status"] not in ("current", "planned"):
            continue
        for kind, each in look["boundaries"].items():
            is_needless = monitoring["verdict"] == "efficacy" or each == look["boundaries"].get("efficacy")
            if (kind == "futility" and look["final"]) or (kind == "efficacy_with_all_alpha" and is_needless):
                continue
            p = math.erfc((-each["z"] if kind == "harm" else each["z"]) / math.sqrt(2)) / 2
            rows.append(
                {
                    "Look": title,
                    "Boundary": kind.replace("_with_all_alpha", ", if alpha is passed").capitalize(),
                }
                | {events_title(name): look["events"], "z": each["z"], "One-sided p": p}
                | {"Hazard ratio": each["hazard_ratio"]}
            )
    return rows


def named_terms(values, every):
    return [(each["term"], each) for each in (values["safety"]["terms"] if every else common_terms(values))]


@table("Worst grade( for every term)?")
def worst_grades(values, every):
    return [
        {"Term": label}
        | ({"Arm": arm} if values["comparisons"] else {})
        | {f"Grade {grade}": grades[grade] for grade in "12345"}
        | {"Not graded": grades["blank"]}
        for label, each in [("Any term", values["safety"]["kinds"]["any"]), *named_terms(values, every)]
        for arm, grades in each["worst_grade"].items()
    ]


@table("Rates( for every term)?")
def event_rates(values, every):
    years = {arm: each["patient_years"] for arm, each in values["safety"]["overview"].items()}

    def row(label, pair):
        cells = {"": label}
        for arm in years:
            titles = ("Events", "Rate") if arm == ALL else (f"{arm}, events", f"{arm}, rate")
            cells |= dict(zip(titles, pair(arm), strict=True))
        return cells

    kinds = [(label, values["safety"]["kinds"][kind]) for kind, label in KINDS.items()]
    return [row("Patient-years of exposure", lambda arm: (None, years[arm]))] + [
        row(label, lambda arm, events=each["events"]: (events[arm], 100 * events[arm] / years[arm]))
        for label, each in kinds + named_terms(values, every)
    ]


@table("Every term")
def every_term(values):
    rows = []
    for each in values["safety"]["terms"]:
        row = patients_row(values, "Term", each["term"], each["patients"])
        for arm, found in each["risk_difference"].items():
            title = f"{arm}, difference" if values["comparisons"][1:] else "Difference"
            row |= {
                title: found["estimate"],
                ("Lower 95%", arm): found["lower"],
                ("Upper 95%", arm): found["upper"],
            }
        rows.append(row | {"Organ class": each["organ_class"]})
    return rows


@table("Coefficients")
def coefficients(values):
    model, rows = values["model"], []
    parts = {"relapse": "Relapse", "death": "Death"}
    if model["kind"] == "illness-death":
        parts = {
            "relapse": "First relapse",
            "death": "Death before relapse",
            "death_after_relapse": "Death after relapse",
        }
    labels = {f"arm={each['arm']}": name_of(each) for each in values["comparisons"]} | {
        "age": "age, for each unit",
        "stage=IIIA": "stage: IIIA against II",
        "stage=IIIB": "stage: IIIB against II",
        "after relapse": "After a first relapse",
        "log time to relapse": "Time to relapse, for each doubling",
    }
    for key, part in parts.items():
        for term, each in model[key].items():
            scale = math.log(2) if term == "log time to relapse" else 1
            ratios = (math.exp(scale * x) for x in (each["estimate"], *each["interval"]))
            rows.append(
                {"Part": part, "Term": labels[term]}
                | dict(zip(("Ratio", "Lower 95%", "Upper 95%"), ratios, strict=True))
                | {"Log ratio": scale * each["estimate"], "SE": scale * each["se"], "p": each["p"]}
            )
    return rows


@table("Frailty")
def frailty(values):
    model, titles, steps = values["model"], ("Estimate", "Lower 95%", "Upper 95%"), (0, -1.959964, 1.959964)
    theta = (model["theta"] * math.exp(step * model["log_theta_se"]) for step in steps)
    alpha = (model["alpha"] + step * model["alpha_se"] for step in steps)
    meanings = {
        "theta": "Variance of frailty: 0 would make all patients alike",
        "alpha": f"Twice the proneness to relapse means {2 ** model['alpha']:.2f} times the death hazard",
    }
    return [
        {"Parameter": name} | dict(zip(titles, numbers, strict=True)) | {"Meaning": meanings[name]}
        for name, numbers in (("theta", theta), ("alpha", alpha))
    ]


@table("Check of the treatment effect")
def effect_check(values):
    rows = []
    for each in values["comparisons"]:
        found = each["effect_check"]
        shifts = {"Observed hazard ratio": 0, "The model's": -found["gap"]}
        shifts |= {"Allowed from": -found["limit"], "Allowed to": found["limit"]}
        ratios = {title: math.exp(each["observed"]["log_hr"] + shift) for title, shift in shifts.items()}
        rows.append(
            {"Comparison": name_of(each)} | ratios | {"Check": "passed" if found["passed"] else "failed"}
        )
    return rows


@table("Deaths by arm, observed and implied")
def implied_deaths(values):
    return [
        {"Arm": arm["name"], "Observed": arm["deaths"], "Implied by the model": arm["implied_deaths"]}
        for arm in values["arms"]
    ]


@table("Observed against expected events")
def model_fit(values):
    titles = "Relapses", "Relapses expected", "Deaths", "Deaths expected"
    return [
        {"Arm": arm["name"], "Years since entry": f"{before['until']:.1f} to {each['until']:.1f}"}
        | {title: each[title.lower().replace(" ", "_")] for title in titles}
        | {"Fit": "poor" if each["poor"] else "within chance"}
        for arm in values["arms"]
        for before, each in pairwise([{"until": 0}, *arm["model_fit"]])
    ]
