"""The rule-based investigator: it follows up findings as a careful colleague would, with no model and no key."""
