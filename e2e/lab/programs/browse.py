"""Uses a page of sqltime's by keyboard, in headless Chromium, and prints what it saw as JSON.

Arguments: the page, a word to search for, and the start of the screenshots' paths.
"""

import json
import shutil
import sys

from playwright.sync_api import Page, sync_playwright


def rows(page: Page) -> list[list[str]]:
    return page.locator("table.list").first.evaluate(
        "t => [...t.tBodies[0].rows].map(r => [...r.cells].map(c => c.textContent))"
    )


def use(page: Page, word: str, shots: str) -> dict[str, object]:
    seen: dict[str, object] = {"text": page.inner_text("body"), "rows": rows(page)}
    seen["charts"] = page.locator("main canvas").count()
    page.screenshot(path=shots + "-light.png", full_page=True)
    page.locator("table.list th button").nth(1).press("Enter")
    page.keyboard.press("Enter")
    seen["ascending"] = rows(page)
    page.locator("input").first.press_sequentially(word)
    seen["found"] = rows(page)
    page.locator("#theme").press("Enter")
    page.locator("table.list td button").first.press("Enter")
    page.locator("dialog .chart").press("ArrowRight")
    seen["detail"] = page.inner_text("dialog")
    seen["waterfalls"] = page.locator("dialog .example").count()
    page.screenshot(path=shots + "-dark.png")
    page.keyboard.press("Escape")
    seen["closed"] = not page.locator("dialog").is_visible()
    seen["foreign"] = page.locator("img, svg, iframe, a").count()
    return seen


def main(path: str, word: str, shots: str) -> None:
    errors: list[str] = []
    requests: list[str] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda dialog: errors.append(dialog.message))
        page.on("request", lambda request: requests.append(request.url))
        page.goto("file://" + path)
        try:
            seen = use(page, word, shots)
        finally:
            print(*errors, sep="\n", file=sys.stderr)
    json.dump(seen | {"errors": errors, "requests": requests}, sys.stdout)


main(*sys.argv[1:])
