"""The ticks and labels of a chart's value axis."""

import math
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

from explorer.common.text import format_single_line
from explorer.presentation import formatting

_MAX_VALUE_STEPS = 3
_SECONDS_BY_UNIT = {"d": 86_400, "h": 3_600, "min": 60, "s": 1, "ms": 0.001}


class ValueTick(NamedTuple):
    value: float
    label: str


def list_count_ticks(max_count: float) -> list[ValueTick]:
    def format_count(count: Decimal) -> str:
        for size, suffix in ((10**6, "M"), (10**3, "k")):
            if count >= size:
                return f"{float(count) / size:g}{suffix}"
        return f"{count:.0f}"

    return _list_ticks(max(max_count, 2), 1, format_count)


def list_cost_ticks(max_cost: float, currency: str) -> list[ValueTick]:
    def format_cost(cost: Decimal) -> str:
        text = formatting.format_money(cost, format_single_line(currency, 5), exact=True)
        return text.replace(".00", "") if cost == int(cost) else text

    return _list_ticks(max_cost or 1, 1, format_cost)


def list_duration_ticks(max_seconds: float) -> list[ValueTick]:
    units = (unit for unit, seconds in _SECONDS_BY_UNIT.items() if max_seconds >= 2 * seconds)
    unit = next(units, "ms")
    size = _SECONDS_BY_UNIT[unit]
    return _list_ticks(
        max(max_seconds, 2 * size), size, lambda value: f"{float(value):g} {unit}" if value else "0"
    )


def _list_ticks(
    maximum: float, unit: float, format_value: Callable[[Decimal], str]
) -> list[ValueTick]:
    """Returns ticks from 0 to at least `maximum`, each 1, 2 or 5 times a power of ten `unit`s."""
    min_step = Decimal(maximum / unit) / _MAX_VALUE_STEPS
    steps = (Decimal(factor).scaleb(min_step.adjusted()) for factor in (1, 2, 5, 10))
    step = next(step for step in steps if step >= min_step)
    values = (index * step for index in range(math.ceil(maximum / unit / float(step)) + 1))
    return [ValueTick(float(value) * unit, format_value(value)) for value in values]
