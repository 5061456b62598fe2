"""The page's speeds in a real browser, each beside the import of scikit-learn's ensembles."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from statistics import median

from common import print_table, timed
from playwright.sync_api import sync_playwright

REPEATS = 5
MATLENS = [sys.executable, "-m", "matlens"]
# Seconds from a keystroke until the page has the prediction, and until it has the reasons too.
TYPE = """async formula => {
    const until = holds => new Promise(done => {
        const watcher = new MutationObserver(() => holds() && (watcher.disconnect(), done()));
        watcher.observe(document.body, {subtree: true, childList: true, attributes: true});
        if (holds()) done();
    });
    const field = document.querySelector(".formula input"), start = performance.now();
    field.value = formula;
    field.dispatchEvent(new Event("input"));
    await until(() => document.querySelector("code")?.textContent.includes(` ${formula} `));
    const answered = performance.now();
    await until(() => !document.querySelector(".stale"));
    return [(answered - start) / 1000, (performance.now() - start) / 1000];
}"""


def yardstick():
    return timed(lambda: subprocess.run([sys.executable, "-c", "import sklearn.ensemble"]))[1]


@contextmanager
def opened(browser, folder):
    """A new server's first page, with nothing in the browser's cache."""
    page, command = browser.new_page(), [*MATLENS, "app", "--no-browser"]
    page.set_default_timeout(300_000)
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline())
            page.get_by_text("Drop a file here").wait_for()
            yield page
        finally:
            page.close()
            server.terminate()


def first_page(browser, folder):
    session = opened(browser, folder)
    seconds = timed(session.__enter__)[1]
    session.__exit__(None, None, None)
    return seconds


def typing(page, element):
    """For new formulas: the seconds to each prediction, and to its reasons."""
    formulas = [f"{element}0.{amount}CoCrFeNi" for amount in range(11, 31)]
    return zip(*(page.evaluate(TYPE, formula) for formula in formulas), strict=True)


def measure(browser, folder):
    pairs = [(yardstick(), first_page(browser, folder)) for _ in range(REPEATS)]
    times = dict(zip(("Yardstick", "First page"), zip(*pairs, strict=True), strict=True))
    # The ensemble is the slowest model to ask.
    fit = ["fit", "example-hardness", "--model", "ensemble", "--effort", "quick", "--out", "hv"]
    subprocess.run([*MATLENS, *fit], cwd=folder, check=True, capture_output=True)
    with opened(browser, folder) as page:
        origin = page.evaluate("location.origin")

        def open_model():
            page.goto(f"{origin}/study?name=hv&tab=predict")
            page.get_by_text("Nearest measured").wait_for()

        open_model()
        times["A typed formula"], times["With its reasons and neighbours"] = typing(page, "Al")
        page.goto(f"{origin}/table?name=example-hardness")
        page.get_by_role("button", name="Fit models").click()
        page.get_by_text("Working…").wait_for()
        open_model()
        times["A typed formula during a fit"], _ = typing(page, "Ti")
        page.goto(f"{origin}/study?name=example-hardness-study")
        cancel = page.get_by_role("button", name="Cancel")
        cancel.wait_for()
        stop = lambda: (cancel.click(), page.get_by_text("is not finished").wait_for())  # noqa: E731
        times["Cancelling that fit"] = [timed(stop)[1]]
    return times


if __name__ == "__main__":
    with sync_playwright() as driver, tempfile.TemporaryDirectory() as folder:
        times = measure(driver.chromium.launch(executable_path=shutil.which("chromium")), folder)
    unit = median(times["Yardstick"])
    rows = [
        {"What": what, "Median (s)": median(t), "Slowest (s)": max(t), "Ratio": median(t) / unit}
        for what, t in times.items()
    ]
    print_table("The page", rows)
