"""How the files in this folder were written: format 1's simulated trials, analysed afresh. It needs an empty folder."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import trialtool
from trialtool.blinding.pooled import blinded
from trialtool.project import open_project, save_project
from trialtool.project.looks import with_looks

FORMAT_1, FOLDER = Path(__file__).parents[1] / "format-1", Path(sys.argv[1])


def write_json(name, content):
    (FOLDER / name).write_text(json.dumps(content, default=str, allow_nan=False) + "\n")


def store(name):
    project = open_project(FORMAT_1 / f"{name}.trialtool")
    result = trialtool.analyse(project.trial, with_looks(project.plan, project.looks))
    pooled = trialtool.analyse(*blinded(project.trial, project.plan))
    save_project(replace(project, result=result, blinded_result=pooled), FOLDER / f"{name}.trialtool")
    expected = json.loads((FORMAT_1 / f"{name}.expected.json").read_text())
    expected = {key: expected[key] for key in ("trial", "plan", "looks", "codes", "arms", "earlier")}
    write_json(
        f"{name}.expected.json", expected | {"result": result.to_dict(), "blinded_result": pooled.to_dict()}
    )


def store_model():
    plan = trialtool.Plan.read(FORMAT_1 / "plan.toml")
    trial = trialtool.load(FORMAT_1 / "simulated-three-arms.csv", mapping=plan.data)
    model, patient = trialtool.validate(trial, plan).model, {"arm": "Low dose", "age": 70, "stage": "III"}
    typed = trialtool.Patient(patient, (0.2, 0.4))
    errors = trialtool.validate(trial, plan, model=model).to_dict()["prediction_error"]
    write_json(
        "model.expected.json",
        {
            "cohort": trialtool.predict(trial, plan, model=model).to_list(landmark=True),
            "patient": {"values": patient, "relapses": typed.relapses},
            "patient_risks": trialtool.predict(trial, plan, model=model, patient=typed, bands=True).to_list(),
            "validation": {"prediction_error": errors},
        },
    )
    trialtool.save_model(model, FOLDER / "model.json")


if __name__ == "__main__":
    FOLDER.mkdir()
    store("three-arms")
    store("two-arms-coded")
    store_model()
