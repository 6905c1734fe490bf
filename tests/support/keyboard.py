"""Working a page with the keyboard alone."""

import pytest
from playwright.sync_api import expect

MOST_TABS = 120
# A live region may replace the control on the way to it, so it is found afresh after each Tab.
HAS_FOCUS = "found => found.includes(document.activeElement)"


def tab_to(control):
    """Reaches the control with Tab alone, and returns the keyboard."""
    expect(control).to_be_visible()
    control.page.wait_for_load_state()
    for _ in range(MOST_TABS):
        if control.evaluate_all(HAS_FOCUS):
            return control.page.keyboard
        control.page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {control}.")


def press(scope, name, role="button"):
    """Presses a button or follows a link, and waits for the page that answers."""
    keyboard = tab_to(control := scope.get_by_role(role, name=name, exact=True).first)
    with control.page.expect_navigation():
        keyboard.press("Enter")
