"""A model's price: the operator's own, or the list price in litellm's map."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from crossjudge.adapters.models.backend import FREE, CacheUse, ModelSettings, OffPeak, Price

_LONG_CONTEXT = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
_ON_THE_OPERATORS_MACHINE = ("ollama", "ollama_chat", "llamafile", "lm_studio")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def price_of(settings: ModelSettings, provider: str, listed: Mapping[str, Any]) -> Price | None:
    """Returns the model's price, or None if it is unknown. `listed` is its entry in litellm's map."""
    if (rate := settings.input_price) is not None and settings.output_price is not None:
        given = {CacheUse.READ: settings.cache_read_price, CacheUse.WRITTEN: settings.cache_write_price}
        cache = {use: price / rate for use, price in given.items() if rate and price is not None}
        # Whoever charges another price may give another discount than the map's.
        return Price(rate / 1e6, settings.output_price / 1e6, cache, likely_cache=_read_cache_rates(listed))
    if provider in _ON_THE_OPERATORS_MACHINE and "cloud" not in str(listed.get("key")):
        return FREE
    price, off_peak = _read_price(listed), listed.get("off_peak_pricing")
    if price and off_peak and (lower := _read_price({**listed, **off_peak})):
        return replace(price, off_peak=OffPeak(lower, partial(_is_off_peak, off_peak)))
    return price


def _read_price(listed: Mapping[str, Any]) -> Price | None:
    cache = _read_cache_rates(listed)
    if ranges := [
        each
        for each in listed.get("tiered_pricing") or ()
        if {"range", "input_cost_per_token"} <= each.keys()
    ]:
        tiers = {int(each["range"][0]): _read_rates(each) for each in ranges}
        return replace(tiers[min(tiers)], cache=_read_cache_rates(ranges[0]) | cache, tiers=tiers)
    # litellm lists some models that it knows nothing about at $0.
    if not listed.get("input_cost_per_token"):
        return None
    found = filter(None, (_LONG_CONTEXT.fullmatch(key) for key in listed if listed[key]))
    tiers = {int(tier[2]) * 1000: _read_rates(listed, tier[1]) for tier in found}
    return replace(_read_rates(listed), cache=cache, tiers=tiers)


def _read_rates(listed: Mapping[str, Any], tier: str = "") -> Price:
    output = listed.get(f"output_cost_per_token{tier}") or listed.get("output_cost_per_token") or 0
    return Price(listed[f"input_cost_per_token{tier}"], output)


def _read_cache_rates(listed: Mapping[str, Any]) -> dict[CacheUse, float]:
    rate = listed.get("input_cost_per_token")
    return {use: listed[use] / rate for use in CacheUse if rate and listed.get(use)}


def _is_off_peak(pricing: Mapping[str, Any], time: datetime) -> bool:
    """Reads litellm's `OffPeakPricing`: hours in UTC for every day, and windows for some days of the week."""
    time = time.astimezone(UTC)
    clock, weekday = f"{time:%H:%M}", time.isoweekday()
    with suppress(ZoneInfoNotFoundError):
        weekday = time.astimezone(ZoneInfo(pricing.get("weekday_timezone", "UTC"))).isoweekday()
    for window in (pricing, *pricing.get("windows", ())):
        days = {str(day).lower()[:3] for day in window.get("weekdays") or [weekday]}
        hours = window.get("hours_utc") or ()
        for span in [hours] if isinstance(hours, str) else hours:
            start, end = span.split("-")
            # A span may pass midnight, and one that ends as it starts is the whole day.
            is_within = start <= clock < end if start < end else not end <= clock < start
            if is_within and days & {str(weekday), _WEEKDAYS[weekday - 1]}:
                return True
    return False
