"""The page, in headless Chromium."""

import shutil
import socket
import time
from urllib.parse import urlsplit

import pytest
from conftest import bank_of, dialogue, user
from playwright.sync_api import expect, sync_playwright
from servers import serving

from hf_dialog_copy import suggest
from hf_dialog_copy.modeling import load_model
from hf_dialog_copy.web import launch

MARKUP = "<img src=x onerror=window.ran=1><b>${window.ran=1}</b> {{value}} **lamp** &amp;"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def url(browser, trained_folder):
    with serving("hf_dialog_copy", "web", trained_folder) as address:
        yield address


@pytest.fixture
def visit(browser):
    """Open a page as a new visitor. It must ask for nothing from any other host."""
    elsewhere, pages = [], []

    def keep_local(route):
        if urlsplit(route.request.url).hostname == "127.0.0.1":
            return route.continue_()
        elsewhere.append(route.request.url)
        return route.abort()

    def open_page(address):
        pages.append(page := browser.new_page())
        page.route("**/*", keep_local)
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert elsewhere == []


@pytest.fixture
def shown(visit):
    """Open the page of a model in this process."""
    served = []

    def show(model):
        served.append(launch(model))
        return visit(served[-1].local_url)

    yield show
    for page in served:
        page.close()


def say(page, text):
    page.get_by_label("Customer's turn").fill(text)
    page.get_by_role("button", name="Suggest replies").click()
    expect(page.locator("#conversation .turn p").last).to_have_text(text)


def test_a_conversation_from_start_to_end(visit, url, pipe):
    page, text = visit(url), "The lamp from order PL-55123 arrived broken."
    say(page, text)
    found = suggest(pipe.model, [user(text)])
    drafts = found.suggestions
    expect(page.locator(".draft")).to_have_text([draft.reply for draft in drafts])
    expect(
        page.locator(".draft").first.locator(".conversation", has_text="PL-55123").first
    ).to_be_visible()
    expect(page.locator("#conversation mark", has_text="PL-55123")).to_be_visible()
    expect(page.locator("#cases .past")).to_have_count(len(found.cases))

    page.get_by_role("button", name="Use", exact=True).nth(1).click()
    expect(page.get_by_label("Your reply")).to_have_value(drafts[1].reply)
    page.get_by_label("Your reply").fill("An edited reply.")
    page.get_by_role("button", name="Send reply").click()
    expect(page.locator(".draft")).to_have_count(0)
    say(page, "Thanks!")
    expect(page.locator("#conversation .turn p")).to_have_text(
        [text, "An edited reply.", "Thanks!"]
    )

    page.get_by_role("button", name="Start again").click()
    expect(page.locator(".turn")).to_have_count(0)
    page.locator(".example").first.click()
    expect(page.locator(".draft").first).to_be_visible()


def test_two_visitors_see_only_their_own_conversations(visit, url):
    first, second = visit(url), visit(url)
    say(first, "My order is AA-11111.")
    say(second, "My order is BB-22222.")
    say(first, "Hello?")
    assert "BB-22222" not in first.content()
    assert "AA-11111" not in second.content()
    assert "AA-11111" not in first.request.get(f"{url}/config").text()


def test_markup_stays_text_and_copied_words_are_lit(shown, model):
    model.case_bank = bank_of(dialogue("1", MARKUP, f"{MARKUP} [phone]" + " [phone]" * 30))
    model.cross_copy.beta.bias.data.fill_(30)
    page = shown(model)
    say(page, MARKUP)
    expect(page.locator("#cases .turn p").first).to_have_text(MARKUP)
    expect(page.locator(".confidence").first).to_contain_text("Past reply · not reliable")
    expect(page.get_by_label("Your reply")).to_have_value("")  # so it is not preselected
    page.get_by_role("button", name="Use", exact=True).first.click()
    expect(page.locator("#cases mark.case").first).to_be_visible()
    expect(page.locator(".draft .blank").first).to_have_text("[phone]")
    assert page.locator(".sheet img").count() == 0
    assert page.evaluate("window.ran") is None


def test_hrg_has_an_act_selector(shown, hrg_folder):
    model, text = load_model(str(hrg_folder)), "About my lamp, order ZD-7"
    page = shown(model)
    say(page, text)
    for act in ("question", "directive"):
        page.get_by_label(act).check()
        [reply] = model.reply([[user(text)]], dialog_act=act)
        expect(page.locator(".draft").first).to_have_text(reply)
    expect(page.get_by_text("Similar cases")).to_be_hidden()


def test_it_listens_on_loopback_alone_whatever_the_environment_says(model, monkeypatch):
    monkeypatch.setenv("GRADIO_SERVER_NAME", "0.0.0.0")
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "True")
    page = launch(model)
    page.close()
    assert (page.server_name, page.share, page.analytics_enabled) == ("127.0.0.1", False, False)


def test_a_port_in_use_is_named(trained_folder, refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"127.0.0.1:{port}" in refusal("web", trained_folder, "--port", port)


def test_a_reply_sent_while_drafts_are_on_their_way_is_kept(shown, model, monkeypatch):
    monkeypatch.setattr("hf_dialog_copy.web.page.suggest", lambda *a: time.sleep(2) or suggest(*a))
    page = shown(model)
    page.get_by_label("Your reply").fill("It has shipped.")
    page.get_by_label("Customer's turn").fill("Where is my order?")
    page.get_by_role("button", name="Suggest replies").click()
    page.get_by_role("button", name="Send reply").click()
    expect(page.locator("#conversation .turn p")).to_have_text(
        ["Where is my order?", "It has shipped."]
    )
