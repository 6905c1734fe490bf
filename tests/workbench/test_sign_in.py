from playwright.sync_api import expect


def test_a_stranger_signs_in_and_comes_to_the_page_they_wanted(open_page, server, audit):
    page = open_page(signed_in=False)
    page.goto("/?archived=1")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("neither the owner's token")
    audit(page, "sign-in")
    page.get_by_label("Token").fill(server.token)
    page.keyboard.press("Enter")
    expect(page).to_have_url("/?archived=1")
    page.get_by_role("button", name="Sign out").click()
    page.goto("/")
    expect(page).to_have_url("/sign-in")
