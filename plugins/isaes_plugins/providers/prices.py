"""List prices, from the table that the genai-prices package carries. Nothing is fetched."""

import re

from isaes.sdk.investigator import TokenUsage
from isaes.sdk.provider import ModelSettings

SNAPSHOT = r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$"


def list_cost(vendor: str, settings: ModelSettings, usage: TokenUsage) -> float | None:
    if settings.base_url:  # a gateway sets its own prices
        return None
    from genai_prices import Usage, calc_price

    model = settings.model.strip().removeprefix("models/")
    tokens = Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cached,
        cache_write_tokens=usage.cache_written,
    )
    try:
        found = calc_price(tokens, model, provider_id=vendor)
    except (LookupError, ValueError):
        return None
    # The table also matches by prefix, which would give a new model the price of an older namesake.
    if found.model.id not in (model, re.sub(SNAPSHOT, "", model)):
        return None
    return float(found.total_price) or None
