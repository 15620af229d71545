"""exp and log in plain arithmetic, good to 1e-13. LLVM vectorises these, and cannot vectorise libm's."""

import math

import numpy as np

from trialtool.support.kernels import inlined

_LN2 = math.log(2)
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD  # sqrt(1/2) as a double


@inlined
def exp(x: float) -> float:
    """exp(x) = 2^power exp(r), where r = x - power log 2 is small enough for Taylor's series to r^11.

    Zero below -300, so that no product is subnormal, and capped at 300.
    """
    capped = min(max(x, -300.0), 300.0)
    power = np.floor(capped / _LN2 + 0.5)
    r = capped - power * _LN2
    r2 = r * r
    even = 1 + r2 * (1 / 2 + r2 * (1 / 24 + r2 * (1 / 720 + r2 * (1 / 40320 + r2 * (1 / 3628800)))))
    odd = 1 + r2 * (1 / 6 + r2 * (1 / 120 + r2 * (1 / 5040 + r2 * (1 / 362880 + r2 * (1 / 39916800)))))
    two_to_the_power: float = np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64)
    value: float = (even + r * odd) * two_to_the_power
    return value if x > -300 else 0.0


@inlined
def log(x: float) -> float:
    """For x = 2^power m, log x = power log 2 + 2 artanh(s), where s = (m - 1) / (m + 1).

    The mantissa m lies between sqrt(1/2) and sqrt(2), and artanh(s) = s + s^3 / 3 + ... to s^15.
    For finite x; minus infinity unless x is positive.
    """
    bits = np.float64(x).view(np.int64)
    power = (bits - _ROOT_HALF_BITS) >> 52
    mantissa: float = np.int64(bits - (power << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    s2 = s * s
    tail = 1 / 9 + s2 * (1 / 11 + s2 * (1 / 13 + s2 * (1 / 15)))
    series = 1 + s2 * (1 / 3 + s2 * (1 / 5 + s2 * (1 / 7 + s2 * tail)))
    return 2 * s * series + float(np.int32(power)) * _LN2 if x > 0 else -math.inf
