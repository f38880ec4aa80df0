"""Putting a conversation's messages in the order of their turn numbers or times."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from ..utils.errors import InputError

_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,'\s]\d{3})+")
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}")
_TIME_OF_DAY = re.compile(r"\d{1,2}:[\d:.]+\s*(?:[ap]\.?m\.?)?", re.IGNORECASE)
_DATE = re.compile(rf"{_DAY_AND_MONTH.pattern}|(?:19|20)\d\d")
_DAY = 86_400


def day_first_readings(values: Sequence[str]) -> list[bool]:
    """The ways to read a date like 01/02/2024 that the whole column allows."""
    dates = [found for value in values if (found := _DAY_AND_MONTH.search(value))]
    if any(int(date[1]) > 12 for date in dates):
        return [True]
    return [False, True] if dates and all(int(date[2]) <= 12 for date in dates) else [False]


def order_of(values: Sequence[str], readings: Sequence[bool]) -> list[int]:
    """The positions of `values`, earliest first."""
    orders = [_order(values, day_first) for day_first in readings]
    as_written = list(range(len(values)))
    if as_written in orders:
        return as_written
    if orders[0] != orders[-1]:
        raise InputError(
            f"dates such as {next(filter(None, values))!r} give a different order with the day or "
            "the month first. Write them as 2024-01-31, or pass --order-column none."
        )
    return orders[0]


def time_of(value: str, readings: Sequence[bool]) -> int:
    """In seconds since 1970, or 0 for a turn's number, a time with no date, or anything else.

    >>> time_of("1970-01-02", [False]), time_of("1700000000000", [False]), time_of("3", [False])
    (86400, 1700000000, 0)
    """
    if _NUMBER.fullmatch(value):
        number = float(value.replace(",", "."))
        return next((int(number / unit) for unit in (1, 1e3, 1e6) if 1e9 < number / unit < 4e9), 0)
    with suppress(InputError, ValueError, OverflowError):
        if _DATE.search(value) and 0 < (seconds := _key(value, readings[0])) < 4e9:
            return int(seconds)
    return 0


def _order(values: Sequence[str], day_first: bool) -> list[int]:
    keys: list[float] = []
    for value in values:  # a message without a value stays after the one above it
        keys.append(_key(value, day_first) if value else keys[-1] if keys else float("-inf"))
    if keys != sorted(keys) and all(map(_TIME_OF_DAY.fullmatch, values)):
        latest = max(keys)  # a chat may run past midnight
        keys = [key + _DAY * (latest - key > _DAY / 2) for key in keys]
    positions = list(range(len(keys)))
    if keys[0] > keys[-1] and keys == sorted(keys, reverse=True):
        return positions[::-1]  # newest first, ties too
    return sorted(positions, key=keys.__getitem__)


def _key(value: str, day_first: bool) -> float:
    if _THOUSANDS.fullmatch(value):
        return float(re.sub(r"\D", "", value))
    if _NUMBER.fullmatch(value):
        return float(value.replace(",", "."))
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        moment = _parse_time(value, day_first)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _parse_time(value: str, day_first: bool) -> datetime:
    plain = " ".join(re.sub("[年月]", "-", value).replace("日", " ").split())
    try:
        with warnings.catch_warnings(action="ignore"):  # about zone names, which do not vary
            return parser.parse(plain, dayfirst=day_first and bool(_DAY_AND_MONTH.search(plain)))
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"cannot order messages by {value!r}, which is neither a number nor a time. "
            "Name another column with --order-column, or `none` to keep the file's order."
        ) from error
