"""Array types."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from trialtool.support.stored import AsArray, AsTexts

Floats = Annotated[NDArray[np.float64], AsArray("float64")]
Ints = Annotated[NDArray[np.int64], AsArray("int64")]
Bools = Annotated[NDArray[np.bool_], AsArray("bool")]
Dates = Annotated[NDArray[np.datetime64], AsArray("datetime64")]
Texts = Annotated[NDArray[np.object_], AsTexts()]
