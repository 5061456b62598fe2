"""The page as a user meets it: one real server, and a real browser."""

import http.client
import io
import os
import shlex
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import pandas as pd
import pytest

import matlens
from matlens.tables.reading.limits import LIMITS

pytest.importorskip("nicegui")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport="
HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}
MARKUP = "<img src=x onerror=document.title=1>{{7*7}}`${7*7}`</script>"
LABEL = "<b>{{7*7}}</b><script>alert(1)</script>"
# In milliseconds. A first fit may have to compile.
PATIENCE, FOR_A_FIT = 90_000, 400_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("around") / "lab"
    folder.mkdir()
    (folder.parent / "private.csv").write_text("formula,y\nGaAs,1\n")
    command = [sys.executable, "-m", "matlens", "app"]
    # This "browser" only prints what it is asked to open.
    settings = {"cwd": folder, "env": os.environ | {"BROWSER": "echo"}}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **settings) as process:
        try:
            url = process.stdout.readline().strip()
            parts = urlsplit(url)
            secret = parts.query.removeprefix("secret=")
            yield SimpleNamespace(
                url=url,
                launcher=process.stdout.readline().strip(),
                origin=f"http://{parts.netloc}",
                port=parts.port,
                folder=folder,
                secret=secret,
                cookie={"Cookie": f"matlens-{parts.port}={secret}"},
            )
        finally:
            process.terminate()
    assert process.returncode == 0
    assert {path.name for path in folder.parent.iterdir()} == {"lab", "private.csv"}


def ask(server, path, headers=(), method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    try:
        connection.request(method, path, headers=dict(headers))
        return connection.getresponse()
    finally:
        connection.close()


@pytest.fixture(scope="module")
def browser():
    if BROWSER is None:
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        rule = "--host-resolver-rules=MAP other.test 127.0.0.1"
        yield driver.chromium.launch(executable_path=BROWSER, args=[rule, "--no-proxy-server"])


@pytest.fixture(scope="module")
def page(server, browser):
    """It must never fetch from elsewhere, nor meet a script error."""
    page, fetched, errors = browser.new_page(viewport={"width": 1024, "height": 720}), [], []
    page.set_default_timeout(PATIENCE)
    page.on("request", lambda request: fetched.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(server.launcher, wait_until="commit")
    see(page, "Drop a file here")
    yield page
    assert [
        url
        for url in fetched
        if not url.startswith(("data:", server.launcher, "http://127.0.0.1:"))
    ] == []
    assert errors == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(page, field, choice):
    page.get_by_label(field, exact=True).click()
    page.get_by_role("option", name=choice).click()


def see(page, words, timeout=PATIENCE):
    """Wait for some words, or fail at once on an error."""
    page.get_by_text(words).or_(page.get_by_role("alert")).first.wait_for(timeout=timeout)
    assert page.get_by_role("alert").all_inner_texts() == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 1024


def upload(page, name, content):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a file").press("Enter")
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})


def workbook(page):
    see(page, "Download as a workbook")
    with page.expect_download() as download:
        page.get_by_text("Download as a workbook").click()
    return pd.read_excel(io.BytesIO(download.value.path().read_bytes()), engine="openpyxl")


@pytest.fixture
def repeat(page, server, cli, monkeypatch):
    """Runs the command that the page shows, and gives its output."""
    monkeypatch.chdir(server.folder)

    def run():
        status, output, messages = cli(*shlex.split(page.locator("code").text_content())[1:])
        assert status == 0, messages
        return output

    return run


# The guards


def test_it_listens_on_the_loopback_address_with_a_long_secret(server):
    assert server.url.startswith("http://127.0.0.1:")
    assert len(server.secret) >= 32


def test_the_browser_is_started_without_showing_other_users_the_secret(server):
    assert server.secret not in server.launcher
    assert os.stat(urlsplit(server.launcher).path).st_mode & 0o077 == 0  # noqa: PTH116


def test_the_secret_gives_a_cookie_that_serves_in_its_place(server):
    cookie = ask(server, f"/?secret={server.secret}").getheader("Set-Cookie")
    assert "HttpOnly" in cookie
    assert "SameSite=Strict" in cookie
    own = {"Cookie": cookie.partition(";")[0], "Origin": server.origin}
    assert ask(server, "/", own).status == 200
    assert ask(server, SOCKET + "websocket", own | HANDSHAKE).status == 101


@pytest.mark.parametrize(
    ("path", "extra", "method"),
    [
        ("/", {}, "GET"),
        ("/favicon.ico", {}, "GET"),
        ("/files/a/report.html", {}, "GET"),
        ("/_nicegui/client/a/upload/1", {}, "POST"),
        (SOCKET + "polling", {}, "GET"),
        (SOCKET + "websocket", HANDSHAKE, "GET"),
    ],
)
def test_strangers_are_refused_everywhere(server, path, extra, method):
    query = path + "?&"["?" in path] + "secret="
    for target, headers in [
        (path, {}),
        (query, {}),
        (query + server.secret[:-1] + "%C3%A9", {}),
        (path, {"Cookie": f"matlens-{server.port}=guess"}),
        (query + server.secret, {"Host": f"other.test:{server.port}"}),
        (query + server.secret, {"Origin": "http://other.test"}),
        (path, server.cookie | {"Host": f"localhost:{server.port}"}),
        (path, server.cookie | {"Origin": "null"}),
        (path, server.cookie | {"Origin": f"http://127.0.0.1:{server.port + 1}"}),
    ]:
        assert ask(server, target, headers | extra, method).status == 403, (target, headers)


def test_an_upload_over_the_limit_is_refused_before_it_is_sent(server):
    size = {"Content-Length": str(2 * LIMITS["bytes"])}
    assert ask(server, "/_nicegui/client/a/upload/1", server.cookie | size, "POST").status == 413


def test_a_browser_without_the_secret_or_by_another_name_is_refused(server, browser):
    stranger = browser.new_page()
    assert stranger.goto(server.origin).status == 403
    assert "matlens app" in stranger.inner_text("body")
    assert stranger.goto(server.url.replace("127.0.0.1", "other.test")).status == 403
    stranger.close()


def test_another_site_in_the_same_browser_cannot_use_the_cookie(server, page):
    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<p>Another site")

    opens = """url => new Promise(done => Object.assign(new WebSocket(url),
        {onopen: () => done(true), onerror: () => done(false)}))"""
    address = f"ws://127.0.0.1:{server.port}{SOCKET}websocket"
    page.goto(server.origin)
    assert page.evaluate(opens, address)
    with HTTPServer(("127.0.0.1", 0), Site) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}")
        assert not page.evaluate(opens, address)
        with page.expect_response(f"{server.origin}/") as response:
            page.evaluate("url => location = url", server.origin)
        assert response.value.status == 403
        page.wait_for_url(f"{server.origin}/")
        site.shutdown()


def test_nothing_outside_the_folder_is_read(server, page):
    for name in ("../private.csv", server.folder.parent / "private.csv"):
        page.goto(f"{server.origin}/table?name={quote(str(name))}")
        expect(page.get_by_role("alert")).to_contain_text("is outside")
    for path in ("/files/%2E%2E/private.csv", "/files/a/..%2F..%2Fprivate.csv"):
        assert ask(server, path, server.cookie).status == 403


def test_a_port_in_use_is_explained(server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [sys.executable, "-m", "matlens", "app", "--port", str(taken.getsockname()[1])]
        ended = subprocess.run(command, cwd=server.folder, capture_output=True, text=True)
    assert ended.returncode == 2
    assert "Leave out --port" in ended.stderr


# The main paths


def test_a_workbook_is_asked_about_and_stays_in_the_folder(server, page):
    steels = pd.DataFrame({"Cr": range(8, 20), "Ni": [4, 9, 6] * 4, "Mo": [1, 2] * 6})
    steels["strength (MPa)"] = [*(300 + 10 * steels["Cr"][:11]), "broke"]
    with pd.ExcelWriter(content := io.BytesIO(), engine="xlsxwriter") as book:
        steels.to_excel(book, sheet_name="new", index=False)
        steels.head().to_excel(book, sheet_name="old", index=False)
    page.goto(server.origin)
    upload(page, "../../steels.xlsx", content.getvalue())
    see(page, "Which sheet holds your table?")
    press(page, "new")
    page.get_by_label("Predict strength (MPa)").press("Space")
    see(page, "Which element makes up the rest?")
    page.locator(".question input").fill("Fe")
    page.get_by_role("option", name="Fe", exact=True).click()
    press(page, "By atoms")
    see(page, "11 of 12 rows can be used")
    page.reload()
    see(page, "Cr 8, Fe 87, Ni 4, Mo 1")
    see(page, "'broke' is not a number")
    assert (server.folder / "uploads/steels.xlsx").read_bytes() == content.getvalue()


@pytest.fixture(scope="module")
def study(server, page, perovskites):
    """Pasted, chosen by clicking, cancelled and resumed. Gives its address."""
    table = perovskites.assign(**{MARKUP: [LABEL, "plain"] * (len(perovskites) // 2)})
    page.goto(server.origin)
    page.get_by_label("Paste cells").fill(table.to_csv(sep="\t", index=False))
    press(page, "Read these cells")
    page.get_by_label("Predict gap (eV)").click()
    see(page, "All 72 rows can be used")
    for column in ("temperature (K)", MARKUP):
        page.get_by_label(f"Input {column}").click()
    choose(page, "Effort", "Quick")
    for title in ("More options", "The models"):
        page.get_by_text(title, exact=True).click()
    choose(page, "Models", "Ensemble")
    page.keyboard.press("Escape")
    expect(page.locator("code")).to_contain_text("--model ensemble")
    expect(page.get_by_role("cell", name=LABEL).first).to_be_visible()
    press(page, "Fit models")
    see(page, "Finished:", FOR_A_FIT)
    page.reload()
    see(page, " left")
    press(page, "Cancel")
    see(page, "is not finished")
    assert list(server.folder.glob("pasted-study/.matlens-work/checkpoints/[!.]*"))
    page.goto(server.origin)
    page.get_by_text("Not finished").click()
    press(page, "Resume")
    see(page, "Downloads", FOR_A_FIT)
    return page.url


def test_the_study_is_an_ordinary_folder_with_a_report_and_downloads(server, page, study):
    results = matlens.load_study(server.folder / "pasted-study").results
    assert set(results["inputs"]) == {"formula", "temperature (K)", MARKUP}
    assert results["command"].startswith("matlens fit uploads/pasted.tsv --target 'gap (eV)'")
    page.goto(server.origin)
    page.get_by_text("pasted-study").click()
    expect(page.frame_locator("iframe").get_by_text("Which model should I use?")).to_be_visible()
    page.get_by_role("link", name="Downloads").click()
    with page.expect_download() as download:
        page.get_by_text("ensemble.matlens").click()
    saved = server.folder / "pasted-study/ensemble.matlens"
    assert download.value.path().read_bytes() == saved.read_bytes()


def test_a_report_from_somebody_else_runs_no_script(server, page, study):
    (server.folder / "pasted-study/theirs.html").write_text("<script>document.title='ran'</script>")
    assert page.goto(f"{server.origin}/files/pasted-study/theirs.html").status == 200
    assert page.title() == ""


def test_a_typed_formula_gets_the_answer_of_the_command_line(server, page, study, repeat):
    page.goto(f"{study}&tab=predict")
    page.get_by_label("Formula").fill("SrXxO3")
    see(page, "is not an element")
    page.get_by_label("Formula").fill("SrZrO3")
    page.get_by_label("temperature (K)").fill("250")
    choose(page, MARKUP, LABEL)
    expect(page.locator("code")).to_contain_text(f"=250' --set '{MARKUP}={LABEL}'")
    row = pd.DataFrame({"formula": ["SrZrO3"], "temperature (K)": 250, MARKUP: LABEL})
    (value,) = matlens.load(server.folder / "pasted-study").predict(row)
    assert value == pytest.approx(4.55, abs=0.3)
    expect(page.locator(".value")).to_have_text(f"{value:.3g} eV")
    expect(page.get_by_role("cell", name="SrZrO3")).to_be_visible()
    see(page, "What moves the prediction")
    assert f"gap = {value:.4g} eV" in repeat()
    assert page.locator("img, b").count() == 0
    page.reload()
    expect(page.locator(".value")).to_have_text(f"{value:.3g} eV")


def test_a_file_is_predicted(page, study, repeat):
    page.goto(f"{study}&tab=file")
    rows = f"formula,temperature (K),{MARKUP},tag\nBaTiO3,300,plain,=1+1\nXx,300,plain,b\n"
    upload(page, "new.csv", rows.encode())
    table = workbook(page)
    see(page, "1 of 2 rows could not be read")
    assert table["tag"].tolist() == ["=1+1", "b"]
    repeated = pd.read_csv(io.StringIO(repeat()))
    assert table["prediction"][0] == pytest.approx(repeated["prediction"][0])


def test_an_upload_whose_answer_comes_late_is_not_given_up(page, study):
    page.goto(f"{study}&tab=file")
    rows = f"formula,temperature (K),{MARKUP}\nBaTiO3,300,plain\n"
    # The server has the file and acts on it, but the browser has yet to hear so.
    page.evaluate("""() => {
        const request = XMLHttpRequest.prototype, listen = request.addEventListener;
        request.addEventListener = function (name, answer) {
            listen.call(this, name, event => setTimeout(answer, 1500, event));
        };
        request.abort = () => { window.aborted = true; };
    }""")
    upload(page, "late.csv", rows.encode())
    see(page, "Download as a workbook")
    assert not page.evaluate("window.aborted")


def test_a_space_is_screened(page, study, repeat):
    page.goto(f"{study}&tab=screen")
    choose(page, "Candidates", "A template")
    press(page, "Screen")
    expect(page.get_by_role("alert")).to_contain_text("“Template")
    page.get_by_label("Template", exact=True).fill("{Ca,Ba}{Mn,Hf}O3")
    choose(page, "gap (eV)", "As low as can be")
    press(page, "Screen")
    expect(page.get_by_role("alert")).to_be_hidden()
    shortlist = workbook(page)["formula"].tolist()
    assert shortlist[0] == "CaMnO3"
    assert shortlist == pd.read_csv(io.StringIO(repeat()))["formula"].tolist()


def test_the_next_batch_outlasts_a_reload_and_comes_as_a_workbook(page, study, repeat):
    page.goto(f"{study}&tab=next")
    page.get_by_label("Samples to make").fill("3")
    press(page, "Suggest")
    see(page, "Download as a workbook")
    page.reload()
    batch = workbook(page)["formula"].tolist()
    assert len(batch) == 3
    assert batch == pd.read_csv(io.StringIO(repeat()))["formula"].tolist()
