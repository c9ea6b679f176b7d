from pathlib import Path

from playwright.sync_api import sync_playwright

from harness.notebook.downloads import download_button


def test_a_click_saves_the_same_bytes(chromium):
    content = '{"fee": "€42 </a>"}'.encode()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_content(download_button(content, "a&b.json").children[0].value)
        with page.expect_download() as download:
            page.click("text=Download a&b.json")
        assert (download.value.suggested_filename, Path(download.value.path()).read_bytes()) == ("a&b.json", content)
