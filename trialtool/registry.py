"""The models, imputation methods and endpoints. A new one is a file of its own and a line here."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from trialtool.support.entries import Entry

if TYPE_CHECKING:
    from trialtool.imputation.method import Method
    from trialtool.models.protocol import OutcomeModel
    from trialtool.trial.cut import Cohort
    from trialtool.trial.endpoints import Endpoint

FRAILTY, ILLNESS_DEATH = "frailty", "illness-death"
MODELS: "dict[str, Entry[type[OutcomeModel]]]" = {
    ILLNESS_DEATH: Entry("Illness-death", "trialtool.models.illness_death.outcome:IllnessDeathModel"),
    FRAILTY: Entry("Joint frailty", "trialtool.models.frailty.outcome:FrailtyModel"),
}
METHODS: "dict[str, Entry[type[Method]]]" = {
    "parametric": Entry("Parametric", "trialtool.imputation.methods.parametric:Parametric"),
    "mean": Entry("Mean", "trialtool.imputation.methods.mean:Mean"),
    "neighbours": Entry("Nearest-neighbour", "trialtool.imputation.methods.neighbours:Neighbours"),
}
# Each gives None for a cohort that lacks it.
ENDPOINTS: "dict[str, Entry[Callable[[Cohort], Endpoint | None]]]" = {
    "os": Entry("Overall survival", "trialtool.trial.endpoints:overall_survival"),
    "pfs": Entry("Progression-free survival", "trialtool.trial.endpoints:progression_free_survival"),
}
