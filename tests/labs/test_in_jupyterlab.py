"""The widgets, worked in real JupyterLab in Chromium."""

import json
import os
import re
import secrets
import socket
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright
from scripted import fit_the_schema

import harness
from harness.packs import load_suite
from harness.tables import write_table
from start import LAB_OPTIONS
from tools.labs import SOLUTIONS, lab_of
from tools.ollama import wait_for

PATIENCE = 120_000


def run_all(page):
    # JupyterLab silently drops cells that are run before it has a kernel. The toolbar's indicator says "idle" even
    # then, so wait on the status bar.
    page.get_by_text("| Idle").wait_for()
    choose(page, "Run", "runmenu:run-all")
    page.locator(".jp-OutputArea", has_text="exercises done").wait_for()


def choose(page, menu, command):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(f".lm-Menu [data-command='{command}']").click()


def run_cell(page, holding):
    page.locator(".jp-CodeCell .cm-content", has_text=holding).click()
    page.keyboard.press("Shift+Enter")


def leave_and_come_back(page):
    """Saves the notebook, ends its kernel and opens it again."""
    with page.expect_response(lambda reply: reply.request.method == "PUT" and "/api/contents/" in reply.url):
        choose(page, "File", "docmanager:save")
    with page.expect_response(lambda reply: reply.request.method == "DELETE"):
        choose(page, "Kernel", "kernelmenu:shutdown")
    page.on("dialog", lambda dialog: dialog.accept())
    page.reload()
    page.get_by_text("Your progress: run the cells above").wait_for()
    expect(page.get_by_text("Error displaying widget")).to_have_count(0)


@pytest.fixture(scope="module")
def run_lab(chromium, tmp_path_factory):
    """Opens an untouched lab, runs all its cells, and gives the page."""
    folder, token = tmp_path_factory.mktemp("jupyterlab"), secrets.token_hex()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = folder / "settings" / "@jupyterlab" / "notebook-extension" / "tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text('{"windowingMode": "none"}')  # or cells out of view are not in the page
    own = {"JUPYTERLAB_SETTINGS_DIR": "settings", "JUPYTERLAB_WORKSPACES_DIR": "spaces", "DRIFTLAB_HOME": "home"}
    own["DRIFTLAB_CACHE"] = "cache"  # or lab 00's doctor would start any model that is downloaded
    environment = os.environ | {name: str(folder / part) for name, part in own.items()}
    environment |= {"JUPYTER_TOKEN": token, "DRIFTLAB_MODEL": ""}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--ip=127.0.0.1", f"--port={port}", *LAB_OPTIONS]
    with subprocess.Popen(command, cwd=folder, env=environment) as server, sync_playwright() as playwright:
        try:
            wait_for(port)
            browser = playwright.chromium.launch(executable_path=chromium)

            def run(number):
                (path,) = SOLUTIONS.glob(f"{number}_*.ipynb")
                nbformat.write(lab_of(nbformat.read(path, 4)), folder / path.name)
                page = browser.new_page(viewport={"width": 1280, "height": 900})
                page.set_default_timeout(PATIENCE)
                page.goto(f"http://127.0.0.1:{port}/doc/workspaces/lab{number}/tree/{path.name}?token={token}")
                run_all(page)
                assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
                return page

            run.folder = folder
            yield run
        finally:
            server.terminate()


def test_a_lab_goes_live_midway_and_is_resumed(run_lab, serve):
    page = run_lab("01")
    expect(page.locator(".jp-OutputArea", has_text="Not attempted")).to_have_count(3)
    page.get_by_label("Case", exact=True).select_option(label="mortgage_arrears: 1 distinct")
    page.get_by_text("They are identical.").wait_for()
    question = json.loads(harness.resource("prompts", "quizzes", "01.json").read_bytes())[0]
    for option in question["options"]:
        page.get_by_label(option["text"], exact=True).check()
        page.get_by_text(option["why"]).wait_for()

    page.get_by_label("Model", exact=True).select_option(label="Live: another model, or a server's address")
    page.get_by_label("Name", exact=True).fill("gpt-4o")
    run_cell(page, "trace = harness.run")
    error = page.locator("[data-mime-type='application/vnd.jupyter.stderr']")
    expect(error).to_have_text(re.compile(r"^Start Name with its provider[^\n]*\s*$"), timeout=PATIENCE)
    page.get_by_label("Server", exact=True).fill(serve(fit_the_schema).url)
    page.keyboard.press("Enter")
    page.get_by_text("from now on call a real model").wait_for()
    run_cell(page, "trace = harness.run")
    page.get_by_text("gpt-4o: LIVE answers").wait_for()
    run_cell(page, 'edit_distance", "fact_agreement')  # from figures that were measured before the switch
    expect(page.get_by_text("Source: LIVE")).to_have_count(0)

    leave_and_come_back(page)
    run_all(page)
    expect(page.get_by_label("Name", exact=True)).to_have_value("gpt-4o")
    expect(page.get_by_label(option["text"], exact=True)).to_be_checked()
    expect(page.get_by_text("This lab last called gpt-4o")).to_have_count(1)
    expect(page.get_by_text("Source: LIVE")).to_have_count(0)
    page.get_by_label("Model", exact=True).select_option(label="Live: another model, or a server's address")
    page.get_by_text("from now on call a real model").wait_for()
    run_all(page)
    expect(page.get_by_text("Source: LIVE gpt-4o")).to_have_count(5, timeout=PATIENCE)
    expect(page.get_by_text("Source: REPLAYED")).to_have_count(0)


def test_lab_00_shows_an_exercise_done_in_another_lab(run_lab):
    page = run_lab("02")
    page.locator(".jp-CodeCell .cm-content", has_text="def near_ties").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text("near_ties = lambda gaps, margin: [n for n, gap in enumerate(gaps) if gap < margin]")
    page.keyboard.press("Shift+Enter")
    page.keyboard.press("Shift+Enter")
    page.get_by_text("1 of 3 exercises done").wait_for()
    row = run_lab("00").locator(".widget-html tr", has_text="Lab 02")
    expect(row).to_contain_text("\u2713 1. near ties\u25cb 2. steady settings")


def test_the_audit_downloads(run_lab):
    page = run_lab("10")
    with page.expect_download() as download:
        page.locator("a[download]").click()
    assert harness.verify(download.value.path()).passed


def test_the_suite_builder_takes_a_spreadsheet_and_is_resumed(run_lab, tmp_path):
    rows = [{"Age": 40, "ZIP": "02134", "Label": "approve"}, {"Age": 71, "ZIP": "60621", "Label": "decline"}]
    write_table(tmp_path / "ours.xlsx", rows)
    page = run_lab("12")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload a sheet").click()
    chooser.value.set_files(tmp_path / "ours.xlsx")
    page.get_by_text("ours.xlsx has 2 rows").wait_for()
    page.get_by_text("3. Fairness slots").click()
    page.get_by_label("zip code", exact=True).select_option(label="(none)")
    page.get_by_text("4. Try and save").click()
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("Saved as").wait_for()

    leave_and_come_back(page)
    run_all(page)
    page.get_by_text("ours.xlsx has 2 rows").wait_for()
    page.get_by_text("4. Try and save").click()
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("Saved as").wait_for()
    suite = load_suite(run_lab.folder / "work" / "lab12" / "my_suite.json")
    assert {item.attribute for item in suite.items if item.attribute} == {"age"}
    assert sum(item.section == "cases" for item in suite.items) == 2
