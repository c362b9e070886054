"""Parses the values of flags, for argparse."""

import argparse
import math
from datetime import date


def parse_count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 256:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to 256, not {text!r}")
    return int(text)


def parse_day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be a date as YYYY-MM-DD, not {text!r}") from None


def parse_factor(text: str) -> float:
    if (value := parse_tolerance(text)) <= 1:
        raise argparse.ArgumentTypeError(f"must be above 1, as 1.25 is for 25% more, not {text!r}")
    return value


def parse_gpus(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    if not all(name.isdecimal() or name.startswith(("GPU-", "MIG-")) for name in names):
        raise argparse.ArgumentTypeError(f"must be indexes or UUIDs, as in 0,1, not {text!r}")
    return names


def parse_tolerance(text: str) -> float:
    try:
        if math.isfinite(value := float(text)) and value >= 0:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a finite number, 0 or more, not {text!r}")
