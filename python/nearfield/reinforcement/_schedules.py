"""Decay schedules for the exploration rate and the learning rate."""

from typing import NamedTuple

from .._validation import check_number


class Decay(NamedTuple):
    """A schedule whose value after n visits is max(floor, start * (1 + n / scale) ** -power).

    As `epsilon`, n counts the visits to a state, and a positive `power` up to 1 with no `floor` is
    GLIE: greedy in the limit with infinite exploration. As `learning_rate`, n counts the updates
    of a value, and a `power` above 0.5 and up to 1 converges. `Decay()` is 1, 1/2, 1/3, ..., which
    computes the sample mean.

    Parameters
    ----------
    start : float, default=1.0
        The initial value, from 0 to 1.
    power : float, default=1.0
        The decay exponent. 0 makes the schedule constant.
    scale : float, default=1.0
        The divisor of the visit count. A larger value delays the decay.
    floor : float, default=0.0
        The minimum value, from 0 to 1.

    Attributes
    ----------
    start, power, scale, floor : float
        The parameters, read-only.
    """

    start: float = 1.0
    power: float = 1.0
    scale: float = 1.0
    floor: float = 0.0


def validate_decay(name: str, value: float | Decay) -> Decay:
    """Return `value` as a validated Decay. A number becomes a constant schedule."""
    start, power, scale, floor = value if isinstance(value, Decay) else Decay(value, 0)
    return Decay(
        check_number(name, start, 0, 1),
        check_number(f"{name}.power", power, 0),
        check_number(f"{name}.scale", scale, 1e-9),
        check_number(f"{name}.floor", floor, 0, 1),
    )
