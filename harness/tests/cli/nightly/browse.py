"""Uses the two reports that page.rs makes, by mouse and by keyboard."""

import os
import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

small, large, hostile = sys.argv[1:]
WRONG = "reference:fault=dropped-tail/sin"


def filters_and_search(page, rows):
    expect(page.locator("h1")).to_have_text("tensorcert: ✗ 4 failed, 5 passed, 0 skipped")
    expect(rows).to_have_count(9)
    expect(rows.nth(3)).to_contain_text("✗ mismatch")
    page.get_by_label("Outcome").select_option("pass")
    expect(rows).to_have_count(5)
    page.get_by_label("Search").fill("WAVE float64")
    expect(rows).to_have_count(1)
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("button", name="sin: the last elements are wrong").click()
    expect(rows).to_have_count(3)
    page.get_by_label("Map of").select_option(WRONG)
    expect(page.locator("#map tbody tr")).to_have_text(["sin✗ 2/2✗ 1/1", "add✓ 1"])
    page.get_by_role("button", name="sin in float64: 1 failed").click()
    expect(rows).to_have_count(1)


def opens_a_failure(page, rows):
    rows.get_by_role("button").click()
    expect(page.locator("#details-title")).to_have_text("b::wave[dtype=float64]")
    expect(page.locator("#model")).to_have_text("return x.sin()")
    expect(page.locator("#worst tbody tr").first).to_contain_text("[4, 6")
    assert {mark.get_attribute("y") for mark in page.locator("#error-map rect").all()} == {"4"}
    counts = page.locator("#histogram td:nth-child(2), #histogram td:nth-child(3)").all_inner_texts()
    assert sum(map(int, counts)) == 5 * 67, counts
    expect(page.locator("#rerun")).to_contain_text("--case='b::wave[dtype=float64]'")
    page.keyboard.press("Escape")


def by_keyboard(page, rows):
    page.get_by_label("Map of").focus()
    for key in ("Tab", "ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(rows).to_have_text([f"✓ pass{WRONG}b::sum"])
    page.get_by_role("button", name="Clear").press("Enter")
    page.keyboard.press("/")
    page.keyboard.type("times")
    for key in ["Tab"] * 7 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#details-title")).to_have_text("a::times[n=1]")


def text_stays_text(page, rows):
    expect(page.locator("#message")).to_have_text(hostile)
    page.keyboard.press("Escape")
    page.get_by_label("Search").fill("hostile")
    rows.first.get_by_role("button").click()
    expect(page.locator("#details-title")).to_have_text(f"b::hostile[text={hostile}]")
    expect(page.locator("#model")).to_have_text(f"return x.sin() # {hostile}")
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    assert page.title().startswith("tensorcert")


def holds_one_page_of_many(page, rows):
    expect(page.locator("#count")).to_contain_text("100,000 of 100,000")
    page.get_by_role("button", name="Show more").click()
    expect(rows).to_have_count(200)
    page.get_by_label("Search").fill("n=99999]")
    expect(rows).to_have_count(1)


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which(os.environ.get("CHROMIUM", "chromium")))
    page = browser.new_context(offline=True).new_page()
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    pages = {
        small: [filters_and_search, opens_a_failure, by_keyboard, text_stays_text],
        large: [holds_one_page_of_many],
    }
    for path, steps in pages.items():
        page.goto(Path(path).as_uri())
        for step in steps:
            step(page, page.locator("#results tbody tr"))
    assert not errors and requests == [Path(path).as_uri() for path in pages], (errors, requests)
