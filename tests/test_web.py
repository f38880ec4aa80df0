"""The page, in headless Chromium."""

import os
import shutil
from datetime import datetime
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import serving

from hf_dialog_copy import ReplyAssistant

WHERE, RETURN = "Where is order QX-48213?", "Where do I send a return?"
COURIER = "Customer: I missed the delivery.\nAgent: No problem.\nCustomer: Who is bringing it?"
MARKUP = "<img src=x onerror=window.ran=1>${window.ran=1} {{value}} **lamp**"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def folder(trained_folder, tmp_path_factory):
    return shutil.copytree(trained_folder, tmp_path_factory.mktemp("desk") / "model")


@pytest.fixture(scope="module")
def url(browser, folder):
    with serving("hf_dialog_copy", "serve", folder) as address:
        yield address


@pytest.fixture
def visit(browser):
    """Open a tab. It must ask for nothing from any other host, and raise no error."""
    faults, context = [], browser.new_context(viewport={"width": 1280, "height": 800})

    def keep_local(route):
        if urlsplit(route.request.url).hostname == "127.0.0.1":
            return route.continue_()
        faults.append(route.request.url)
        return route.abort()

    def open_page(address, learns=False):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(address)
        expect(page.locator("#about")).to_contain_text("CCN")
        page.get_by_label("Learn from what I send").set_checked(learns)
        return page

    context.route("**/*", keep_local)
    yield open_page
    context.close()
    assert faults == []


@pytest.fixture
def page(visit, url):
    return visit(url)


def say(page, text):
    page.fill("#message", text)
    page.press("#message", "Enter")


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_turns(page, *texts):
    expect(page.locator("#turns .turn p")).to_have_text(list(texts))


def first_draft(page):
    return page.locator("#suggestions .draft").first


def unfold(page):
    expect(first_draft(page)).to_be_attached()
    if not first_draft(page).is_visible():
        page.locator("#suggestions summary").click()


def use_first(page):
    unfold(page)
    click(page, "Use suggestion 1")
    return first_draft(page).text_content()


def hold(page, path):
    """Requests for it wait in the list until a test lets them go."""
    held = []
    page.route(f"**/v1/{path}", lambda route: held.append(route))
    return held


def test_a_suggestion_is_used_by_its_key_and_the_sent_reply_is_learnt(visit, url, folder):
    page = visit(url, learns=True)
    say(page, WHERE)
    expect(first_draft(page)).to_contain_text("QX-48213")
    expect(page.locator(".suggestion .actions p").first).to_contain_text("confidence")
    expect(page.locator("#reply")).to_have_value("")
    page.keyboard.press("Alt+1")
    expect(page.locator("#reply")).to_have_value(draft := first_draft(page).text_content())
    with page.expect_response("**/v1/feedback"):
        click(page, "Send")
    expect_turns(page, WHERE, draft)
    assert ReplyAssistant.from_pretrained(folder, lazy=True).stats().accepted == 100


def test_after_each_send_it_asks_for_that_agents_next_message_at_this_hour(page):
    page.clock.set_fixed_time(datetime(2027, 1, 4, 15, 30))
    page.fill("#name", "Kit")
    say(page, WHERE)
    page.fill("#reply", "One moment, please.")
    with page.expect_response(
        lambda it: it.url.endswith("/suggest") and "moment" in it.request.post_data
    ) as answer:
        click(page, "Send")
    asked = answer.value.request.post_data_json
    assert (asked["agent"], asked["now"], asked["follow_up"]) == ("Kit", "2027-01-04T15:30", True)
    assert answer.value.ok
    assert not any("One moment, please." in s["reply"] for s in answer.value.json()["suggestions"])


def test_tab_takes_a_grey_completion(page):
    say(page, WHERE)
    page.locator("#reply").press_sequentially("Order Q")
    expect(page.locator("#ghost")).to_contain_text("X-48213")
    expect(page.locator("#reply")).to_have_value("Order Q")
    offered = page.locator("#ghost").text_content()
    page.keyboard.press("Tab")
    expect(page.locator("#reply")).to_have_value(f"Order Q{offered}")


def test_unreliable_suggestions_are_folded(page):
    say(page, "Will quantum ferrets inherit Jupiter")
    expect(page.locator("#suggestions summary")).to_contain_text("not reliable")
    expect(first_draft(page)).to_be_hidden()


def test_blanks_are_marked_visited_and_asked_about_until_facts_fill_them(page):
    say(page, COURIER)
    expect_turns(page, "I missed the delivery.", "No problem.", "Who is bringing it?")
    # Which of the three is reliable, and so shown first, varies with the machine that trained them.
    courier = page.locator("#suggestions .suggestion", has_text="you can reach them").first
    expect(courier).to_be_attached()
    if not courier.is_visible():
        page.locator("#suggestions summary").click()
    courier.get_by_role("button", name="Use").click()
    expect(page.locator("#backdrop mark")).to_have_text(["[name]", "[phone]"])
    page.keyboard.type("Cy")
    page.keyboard.press("Tab")
    assert page.evaluate("reply.value.slice(reply.selectionStart, reply.selectionEnd)") == "[phone]"
    click(page, "Send")
    click(page, "Fill it in")
    expect(page.locator("#turns .turn")).to_have_count(3)
    page.fill("#facts", "courier: Cy Young\nphone = 020 7946 0018")
    expect(courier.locator(".draft .record")).to_have_text(["Cy Young", "020 7946 0018"])


def test_sources_and_whole_cases_open_by_keyboard(page):
    say(page, "Please cancel order QX-48213.")
    unfold(page)
    page.get_by_role("button", name="Sources of suggestion 1").press("Enter")
    expect(page.locator(".sources").first).to_contain_text("QX-48213 — turn 1")
    expect(page.locator("#turns mark").first).to_be_visible()
    expect(page.locator("#reply")).to_have_value("")
    page.get_by_role("button", name="Open case 1").press("Enter")
    expect(page.locator("#case .turn")).to_have_count(6)


def test_turns_are_edited_deleted_and_restored(page):
    say(page, "Customer: Hello Agent: Hi! Customer: Help")
    click(page, "Edit turn 3")
    page.get_by_label("Turn", exact=True).fill(RETURN)
    click(page, "Save")
    expect(first_draft(page)).to_contain_text("returns desk")
    click(page, "Delete turn 2")
    expect_turns(page, "Hello", RETURN)
    page.fill("#reply", "Mine")
    click(page, "Undo")
    expect_turns(page, "Hello", "Hi!", RETURN)
    click(page, "New conversation")
    click(page, "Undo")
    expect_turns(page, "Hello", "Hi!", RETURN)
    expect(page.locator("#reply")).to_have_value("Mine")


def test_undo_edit_and_delete_take_a_sent_reply_back_even_while_it_waits(visit, url, folder):
    page, watcher = visit(url, learns=True), ReplyAssistant.from_pretrained(folder)

    def send(text):
        page.fill("#reply", text)
        click(page, "Send")

    def learnt():
        page.wait_for_function("() => !JSON.parse(sessionStorage['reply-desk']).outbox.length")
        return [reply for reply in watcher.model.current_bank().replies if "harp" in reply]

    say(page, "Do you tune antique harps?")
    send("We burn harps.")
    assert learnt() == ["We burn harps."]
    click(page, "Undo")
    assert learnt() == []
    send("We sell harps.")
    click(page, "Edit turn 2")
    page.get_by_label("Turn", exact=True).fill("We tune harps.")
    click(page, "Save")
    assert learnt() == ["We tune harps."]
    click(page, "Delete turn 2")
    assert learnt() == []
    click(page, "Undo")
    assert learnt() == ["We tune harps."]

    is_cut = [True]
    page.route("**/v1/feedback*", lambda route: route.abort() if is_cut else route.fallback())
    say(page, "And big ones?")
    send("Big harps go in the bin.")
    click(page, "Delete turn 4")
    page.reload()
    is_cut.clear()
    click(page, "New conversation")
    assert learnt() == ["We tune harps."]
    expect(page.locator("#notice")).to_be_empty()


def test_a_conflict_between_answers_is_shown_and_can_be_overruled(page, folder):
    editor, question = ReplyAssistant.from_pretrained(folder, lazy=True), "Do you hire out tubas?"
    editor.add_answers([{"question": question, "answer": "By the day."}], scope="brand=Lumo")
    click(page, "Approved answers")
    page.fill("#answer-questions", question)
    page.fill("#answer-scope", "Brand: lumo")
    page.fill("#answer-text", "By the week.")
    for choice, text in ("Leave it", "By the day."), ("Save mine in its place", "By the week."):
        click(page, "Save answer")
        expect(page.locator("#question-text")).to_contain_text("By the day.")
        click(page, choice)
        expect(page.locator("#answer-list .draft")).to_have_text([text])
    editor.remove_answer(editor.answers()[0].id)


def test_the_lead_changes_phrases_approves_a_reply_and_reads_the_figures(
    visit, trained_folder, tmp_path
):
    folder, question = shutil.copytree(trained_folder, tmp_path / "model"), "Do you tune harps?"
    environment = os.environ | {"DIALOG_COPY_ADMIN_KEY": "schlüssel"}
    with serving("hf_dialog_copy", "serve", folder, env=environment) as url:
        page = visit(url, learns=True)
        page.get_by_label("Your name").fill("Agent 1")
        say(page, question)
        unfold(page)
        page.fill("#reply", "Yes, we tune <b>harps</b> gladly.")
        with page.expect_response("**/v1/feedback"):
            click(page, "Send")
        say(page, RETURN)
        expect(first_draft(page)).to_contain_text("within 30 days")

        click(page, "Team lead")
        for key in "wrong", "schlüssel":
            page.get_by_label("Name for the log").fill("Kit")
            page.get_by_label("Admin key", exact=True).fill(key)
            with page.expect_response("**/v1/phrases/rules?*"):
                page.keyboard.press("Enter")
        page.get_by_label("Words to find").fill("30 days")
        page.keyboard.press("Enter")
        expect(page.locator("#phrase-list .draft").first).to_contain_text("within 30 days")
        page.get_by_label("New wording").fill("45 days")
        page.keyboard.press("Enter")
        expect(first_draft(page)).to_contain_text("within 45 days")
        expect(page.locator("#phrase-list .draft").first).to_contain_text("within 45 days")
        click(page, "Restore")
        expect(first_draft(page)).to_contain_text("within 30 days")
        page.get_by_label("Words to find").fill("returns desk")
        click(page, "Retire all")
        expect(page.locator("#rule-list")).to_contain_text("Retired")
        expect(first_draft(page)).not_to_contain_text("returns desk")

        click(page, "Statistics")
        expect(page.get_by_role("table", name="By agent")).to_contain_text("Agent 1")
        expect(page.locator("#unanswered-list")).to_contain_text(question)
        click(page, "Sent replies")
        click(page, "Approve…")
        expect(page.locator("#answer-questions")).to_have_value(question)
        click(page, "Save answer")
        expect(page.locator("#answer-list .draft")).to_contain_text("harps")
        page.keyboard.press("Escape")
        expect(page.locator("#unshared-list")).to_have_text("No sent reply is waiting.")
        click(page, "Changes")
        expect(page.locator("#change-list li")).to_contain_text(
            ["Kit saved", "Kit retired", "Kit restored", "Kit replaced “30 days” with “45 days”"]
        )
    [approved] = ReplyAssistant.from_pretrained(folder, lazy=True).answers()
    assert approved.questions == (question,) and "harps" in approved.text


def test_an_approved_answer_is_added_and_edited(page):
    say(page, "Do you sell vouchers?")
    click(page, "Approved answers")
    page.fill("#answer-questions", "Do you sell vouchers?")
    for text in ("Yes.", MARKUP):
        page.fill("#answer-text", text)
        click(page, "Save answer")
        expect(page.locator("#answer-list .draft")).to_have_text([text])
        page.locator("#answer-list").get_by_role("button", name="Edit").click()
    click(page, "Close")
    expect(first_draft(page)).to_have_text(MARKUP)
    say(page, MARKUP)
    expect_turns(page, "Do you sell vouchers?", MARKUP)
    assert page.evaluate("window.ran") is None


def test_work_outlasts_a_network_cut_a_reload_and_a_restart(visit, trained_folder, tmp_path):
    folder = shutil.copytree(trained_folder, tmp_path / "model")
    with serving("hf_dialog_copy", "web", folder) as url:
        page = visit(url, learns=True)
        page.route("**/v1/*", lambda route: route.abort())
        say(page, WHERE)
        expect(page.locator("#busy")).to_contain_text("Trying again")
        page.unroute("**/v1/*")
        expect(first_draft(page)).to_contain_text("QX-48213")
        for box in ("#reply", "#message", "#facts"):
            page.fill(box, f"Half of {box}")
        page.reload()
        for box in ("#reply", "#message", "#facts"):
            expect(page.locator(box)).to_have_value(f"Half of {box}")
    click(page, "Send")
    say(page, RETURN)
    with serving("hf_dialog_copy", "web", folder, port=url.port):
        expect(first_draft(page)).to_be_attached()
        page.wait_for_function("() => !JSON.parse(sessionStorage['reply-desk']).outbox.length")
    expect_turns(page, WHERE, "Half of #reply", RETURN)
    assert ReplyAssistant.from_pretrained(folder, lazy=True).stats().replies == 1


def test_a_message_is_kept_while_it_is_busy_and_a_late_answer_is_ignored(page):
    held = hold(page, "suggest")
    say(page, WHERE)
    expect(page.locator("#busy")).to_have_text("Drafting…")
    with page.expect_request("**/v1/suggest"):
        say(page, RETURN)
    expect_turns(page, WHERE, RETURN)
    held[0].fulfill(json={"suggestions": [], "cases": [], "is_truncated": True})
    expect(page.locator("#busy")).to_have_text("Drafting…")
    held[1].continue_()
    expect(first_draft(page)).to_be_attached()
    expect(page.locator("#busy")).to_have_text("")


def test_neither_use_nor_a_new_message_overwrites_an_edited_reply(page):
    page.fill("#reply", "My own words")
    say(page, WHERE)
    draft = use_first(page)
    page.keyboard.press("Escape")
    expect(page.locator("#reply")).to_have_value("My own words")
    use_first(page)
    click(page, "Add below")
    expect(page.locator("#reply")).to_have_value(f"My own words\n{draft}")


def test_send_sends_what_was_used_while_another_tab_is_busy(page, visit, url):
    other = visit(url)
    hold(other, "suggest")
    say(other, RETURN)
    say(page, broken := "My lamp arrived broken.")
    use_first(page)
    page.locator("#suggestions details").evaluate_all("all => all.forEach(d => d.open = true)")
    second = page.locator("#suggestions .draft").nth(1).text_content()
    page.route("**/v1/*", lambda route: None)
    click(page, "Use suggestion 2")
    click(page, "Send")
    if "[" in second:
        click(page, "Send anyway")
    expect_turns(page, broken, second)
    expect_turns(other, RETURN)


def test_no_example_can_replace_a_live_conversation(page):
    page.locator("#examples button").first.click()
    expect(first_draft(page)).to_be_attached()
    expect(page.locator("#examples button")).to_have_count(0)


def test_a_long_paste_is_kept_whole_or_refused_in_words(page):
    say(page, long := "lamp " * 6000 + "end")
    expect_turns(page, long)
    expect(page.locator("#suggestions")).to_contain_text("read only its start and its end")
    say(page, "a" * 100_001)
    expect(page.locator("#notice")).to_contain_text("the limit is 100,000")
    assert len(page.input_value("#message")) == 100_001


@pytest.mark.parametrize(
    ("width", "height", "parts"),
    [(1280, 800, ["#turns li:last-child", "#send"]), (390, 844, [])],
)
def test_the_work_is_in_view(page, width, height, parts):
    page.set_viewport_size({"width": width, "height": height})
    say(page, "Customer: Hello\nAgent: Hello, how can I help?\n" * 12 + f"Customer: {WHERE}")
    expect(first_draft(page)).to_be_attached()
    for part in ("#suggestions > :last-child", *parts):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
