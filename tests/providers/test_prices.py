import pytest

from isaes.runtime.settings import load_settings
from isaes.sdk.errors import BadInput
from isaes.sdk.investigator import TokenUsage
from isaes.sdk.provider import ModelSettings
from tests.providers.talking import PROVIDERS

USAGE = TokenUsage(input=10_000, output=1000, cached=6000, cache_written=3000)


def cost(provider, model, **settings):
    return PROVIDERS[provider].cost(ModelSettings(model=model, **settings), USAGE)


def test_a_listed_model_has_a_cost():
    assert cost("anthropic", "claude-haiku-4-5-20251001") == pytest.approx((1000 + 600 + 3750 + 5000) / 1e6)
    for provider, model in {"openai": "gpt-5-mini", "gemini": "gemini-3.5-flash", "deepseek": "deepseek-flash"}.items():
        assert 0 < cost(provider, model) < 0.1


def test_no_price_is_guessed():
    assert cost("anthropic", "claude-haiku-4-5-ultra") is None
    assert cost("openai", "unheard-of") is None
    assert cost("openai", "gpt-5-mini", base_url="http://localhost/v1") is None
    assert cost("openai-compatible", "gpt-5-mini") is None


def test_the_operators_price_comes_first(monkeypatch):
    monkeypatch.setenv("PF_AI_PRICE", '{"input": 2, "output": 10, "cached": 0}')
    assert cost("openai", "gpt-5-mini", price=load_settings().price) == pytest.approx(0.018)
    for bad in ('{"input": -2, "output": 10}', "2,10"):
        monkeypatch.setenv("PF_AI_PRICE", bad)
        with pytest.raises(BadInput, match=r"(?i)price"):
            load_settings()
