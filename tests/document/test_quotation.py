import random

import pytest

from isaes.document.quotation import Missing, Span, find_quotation

TEXT = (
    "The diﬀusion coef-\nficient — a “self-\nconsistent” one — is 2.45 × 10⁻⁹ m² s⁻¹ in water.\n"
    "The offset of -0.75 eV was unstable over 10³ steps and 12 500 samples, so x − y ≠ 0 is atypical here."
)


@pytest.mark.parametrize(
    "quote",
    [
        'The diffusion coefficient - a "self-consistent" one',
        "is 2.45×10^-9 m2 s−1 in water.",
        "−0.75 eV was unstable over 10^3 steps",
        "so x-y ≠ 0 is atypical",
    ],
)
def test_typesetting_may_differ(quote):
    assert isinstance(find_quotation(quote, TEXT), Span)


@pytest.mark.parametrize(
    "quote",
    [
        "0.75 eV was unstable",
        "75 eV was unstable",
        "The offset of 0.75 eV",
        "The offset of -0.7",
        "The offset of -0",
        "The offset of -0. 75 eV",
        "stable over 10³ steps",
        "unstable over 103 steps",
        "was unstable over 10",
        "one — is 2.45 × 10",
        'consistent" one - is 2.45',
        "500 samples, so x",
        "so x − y = 0 is atypical",
        "so xy ≠ 0 is atypical",
        "0 is a typical here",
        "ficient — a “self-consistent”",
        "in water",
    ],
)
def test_meaning_may_not(quote):
    assert isinstance(find_quotation(quote, TEXT), Missing)


def test_offsets_are_into_the_text_and_within_what_was_read():
    start, end = find_quotation("diffusion coefficient", TEXT)
    assert TEXT[start:end] == "diﬀusion coef-\nficient"
    assert isinstance(find_quotation("diffusion coefficient", TEXT, start + 1), Missing)
    assert isinstance(find_quotation("75 eV was unstable", TEXT, TEXT.index("75")), Missing)


def test_a_refusal_shows_the_nearest_passage():
    assert "-0.75 eV" in find_quotation("The offset of -0.57 eV was unstable", TEXT).nearest


def test_any_run_of_words_is_found_and_no_changed_digit_is():
    chance = random.Random(1)
    words = [word for _ in range(200) for word in (f"{chance.uniform(-99, 99):.3f}", chance.choice(["eV", "bar"]))]
    text = "".join(word + chance.choice(" \n") for word in words)
    for first in range(0, 390, 3):
        quote = " ".join(words[first : first + 6])
        start, end = find_quotation(quote, text)
        assert text[start:end].split() == quote.split()
        at = chance.choice([index for index, each in enumerate(quote) if each.isdigit()])
        assert isinstance(find_quotation(f"{quote[:at]}{(int(quote[at]) + 1) % 10}{quote[at + 1 :]}", text), Missing)
