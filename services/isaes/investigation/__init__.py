"""The investigation loop with its journal, budgets, tools and claims."""
