"""One run's page."""

import re
from pathlib import Path

from playwright.sync_api import expect

from tests.console.support import FLOWER, data, fact
from tests.support.api import in_background
from tests.support.waiting import eventually, is_gone
from toolq.testing import Failure, Turn

MARKUP = "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"
SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="4" height="4" onload="document.title=1">'
    '<rect width="4" height="4" fill="red"/></svg>'
)


def respond(api, script, **options):
    return api.openai.responses.create(model="scripted", input=script.question, **options)


def file_call(text, name, media_type):
    return "make_file", {"content": text.encode().hex(), "name": name, "media_type": media_type}


def names(page):
    return page.locator(".step summary .name")


def test_the_waterfall_has_each_call_in_order_with_its_content(site, console, model):
    script = model.script(
        Turn("Adding.", calls=[("add", {"a": 2**70}), ("refuse", {})], reasoning="Let me see."),
        Turn(calls=[("add_then_echo", {"text": "hi"})], tokens=None),
        Turn("All done.", tokens=(1200, 30)),
    )
    reply = site.shop.chat(script, user="ann")

    page = console.open(f"runs/{reply.id}")

    order = ["scripted", "add", "refuse", "scripted", "add_then_echo", "add", "echo", "scripted"]
    expect(names(page)).to_have_text(order)
    expect(console.region("Request")).to_contain_text(script.question)
    expect(console.region("Outcome")).to_contain_text("All done.")
    expect(fact(page, "Service")).to_have_text("shop")
    expect(fact(page, "User")).to_have_text("ann")
    query = """
        SELECT input_tokens + output_tokens AS tokens FROM model_calls
        WHERE run_id = $1 AND round = 1
    """
    [estimate] = site.shop.sql(query, reply.id.removeprefix("chatcmpl-"))
    expect(fact(page, "Tokens")).to_have_text(f"~{1340 + estimate['tokens']:,}")
    expect(console.step(0).locator("pre")).to_have_text(["Let me see.", "Adding."])
    expect(console.step(1).locator("pre")).to_have_text([f'{{ "a": {2**70} }}', f"{2**70 + 1}"])
    expect(fact(console.step(2), "Status")).to_have_text("tool error")
    expect(fact(console.step(3), "Estimated tokens")).to_have_text(f"{estimate['tokens']:,}")
    expect(console.step(6).locator("pre")).to_have_text(['{ "text": "hi" }', "hi"])
    expect(console.step(7).locator("pre")).to_have_text(["All done."])
    starts = [bar.bounding_box()["x"] for bar in page.locator(".bar.model").all()]
    assert starts[0] < starts[1] < starts[2]


def test_an_approved_call_comes_before_the_first_round(api, console, model):
    script = model.script(Turn(calls=[("wire", {"amount": 5})]), Turn("It is sent."))
    asked = respond(api, script)
    approval = {"approval_request_id": asked.output[-1].id, "approve": True}
    granted = api.openai.responses.create(
        model="scripted",
        previous_response_id=asked.id,
        input=[{"type": "mcp_approval_response", **approval}],
    )

    page = console.open(f"runs/{granted.id}")

    expect(names(page)).to_have_text(["wire", "scripted"])
    expect(console.step(1).locator("pre")).to_have_text(["It is sent."])
    page.get_by_role("link", name="an earlier run").click()
    expect(console.region("Outcome")).to_contain_text("wire awaits approval")


def test_a_failed_run_says_why(api, console, model):
    script = model.script(Failure(400, "The prompt is too odd."))
    api.http.post(
        "/v1/responses", json={"model": "scripted", "input": script.question, "user": "odd"}
    )
    [run] = data(api, "runs", user="odd")["runs"]

    page = console.open(f"runs/{run['id']}")

    expect(console.region("Outcome")).to_contain_text("The prompt is too odd.")
    expect(fact(page, "Tokens")).to_have_text("unknown")
    expect(fact(page, "Cost")).to_have_text("unknown")


def test_it_is_live_and_keeps_a_row_open(api, console, model, meeting):
    script = model.script(Turn(calls=[("meet_async", {"folder": meeting.folder})]), Turn("Met."))
    response = respond(api, script, background=True)
    meeting.wait_for()
    page = console.open(f"runs/{response.id}")
    expect(names(page)).to_have_text(["scripted", "meet_async"])
    step = console.step(1)
    expect(fact(step, "Status")).to_have_text("running")

    meeting.open()

    expect(console.region("Outcome")).to_contain_text("Met.")
    expect(names(page)).to_have_text(["scripted", "meet_async", "scripted"])
    expect(step.locator("pre").last).to_have_text("met")
    expect(step.locator("summary")).to_be_focused()
    expect(page.get_by_role("button", name="Cancel run")).to_be_hidden()


def test_cancel_stops_the_work_of_any_service(site, console, model, meeting):
    script = model.script(Turn(calls=[("meet", {"folder": meeting.folder})]))
    body = {"model": "scripted", "messages": script.messages}
    reply = in_background(site.shop.http.post, "/v1/chat/completions", json=body)
    [(call_id, pid)] = meeting.wait_for()
    page = console.open(f"runs/{call_id}")
    expect(page.locator(".step[open] summary")).to_contain_text("meet")

    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Cancel run").click()

    expect(page.locator("h1 .badge")).to_have_text("cancelled")
    eventually(lambda: is_gone(pid))
    assert reply.result().json()["error"]["code"] == "cancelled"


def test_a_call_links_to_flower_without_the_password(api, console):
    id = api.call("add", a=1)["id"]

    page = console.open(f"runs/{id}")

    link = page.get_by_role("link", name="Open the task")
    expect(link).to_have_attribute("href", f"{FLOWER}/task/{id}")
    assert "flower-secret" not in api.http.get(f"/console/api/runs/{id}").text


def test_toolq_up_links_to_its_own_flower(stack):
    id = stack.call("add", a=1)["id"]

    flower = data(stack, f"runs/{id}")["flower"]

    assert flower == re.sub("admin:.*@", "", stack.flower_url)
    eventually(lambda: stack.flower(f"/task/{id}").status_code == 200)
    assert stack.daemon.says(f"{stack.url}/console")


def test_markup_stays_text(api, console, model):
    calls = [
        ("echo", {"text": MARKUP + "\0"}),
        (MARKUP, MARKUP),
        file_call("x", MARKUP[:40], "a/b"),
    ]
    script = model.script(Turn(calls=calls), Turn(MARKUP), question=f"Say {MARKUP}")
    response = respond(api, script, user=MARKUP)

    page = console.open(f"runs/{response.id}")

    shown = console.region("Request"), console.region("Outcome"), fact(page, "User")
    for element in (
        *shown,
        console.step(1).locator("pre").last,
        console.step(2).locator("pre").first,
    ):
        expect(element).to_contain_text(MARKUP)
    expect(console.step(3).locator("figure")).to_be_visible()
    expect(page.locator("main :is(img, script)")).to_have_count(0)
    fact(page, "User").get_by_role("link").click()
    expect(page.locator("tbody tr")).to_contain_text([MARKUP])
    assert page.title() == "Runs · toolq"


def test_images_are_shown_and_no_file_can_run(site, console, model):
    calls = [file_call(SVG, "a.svg", "image/svg+xml"), file_call(MARKUP, "b.html", "text/html")]
    response = respond(site.shop, model.script(Turn(calls=calls)))
    page = console.open(f"runs/{response.id}")

    picture = console.step(1).get_by_role("img", name="a.svg")
    pixel = picture.evaluate("canvas => [...canvas.getContext('2d').getImageData(0, 0, 1, 1).data]")
    with page.expect_download() as download:
        console.step(2).get_by_role("button", name="b.html").click()

    assert pixel == [255, 0, 0, 255]
    assert Path(download.value.path()).read_text() == MARKUP
    expect(page.locator("main :is(img, svg, iframe, object, embed)")).to_have_count(0)
    for url in [url for url in console.requested if "/api/files/" in url][-2:]:
        headers = site.api.http.get(url).headers
        assert headers["Content-Type"] == "application/octet-stream"
        assert headers["X-Content-Type-Options"] == "nosniff"


def test_long_content_is_cut_until_it_is_asked_for(api, console, model):
    script = model.script(Turn(calls=[("repeat", {"codepoints": [97, 98, 32], "times": 20_000})]))
    earlier = [{"role": "user", "content": f"Earlier {number}"} for number in range(30)]
    reply = api.chat(script, messages=earlier + script.messages)
    console.open(f"runs/{reply.id}")

    step, request = console.step(1), console.region("Request")

    assert len(api.http.get(f"/console/api/runs/{reply.id}").content) < 4000
    expect(step.locator("pre")).to_have_count(2)
    assert len(step.locator("pre").last.text_content()) == 4000
    step.get_by_role("button", name="Show all 60,000 characters").click()
    expect(step.locator("pre").last).to_have_text("ab " * 20_000)
    expect(request.locator("pre")).to_have_text([script.question])
    for shown in (21, 31):
        request.get_by_role("button", name="Show earlier").click()
        expect(request.locator("pre")).to_have_count(shown)
    expect(request.locator("pre").first).to_have_text("Earlier 0")
    expect(request.get_by_role("button")).to_be_hidden()


def test_a_run_without_content_keeps_its_timings(api, console, model):
    scripts = [model.script(Turn(calls=[("echo", {"text": "private"})])) for _ in range(2)]
    erased, unstored = respond(api, scripts[0]), respond(api, scripts[1], store=False)
    api.openai.responses.delete(erased.id)

    for response, why in ((erased, "has been erased"), (unstored, "was not stored")):
        page = console.open(f"runs/{response.id}")
        expect(page.locator("main .notice")).to_contain_text(why)
        expect(page.locator(".step .took")).to_have_text([re.compile(r"\d m?s")] * 3)
        expect(fact(console.step(1), "Status")).to_have_text("ok")
        expect(page.locator("main")).not_to_contain_text("private")


def test_an_unknown_run_is_named(console):
    expect(console.open("runs/resp_1").locator("main")).to_contain_text("no run or call 'resp_1'")
