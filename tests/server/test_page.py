"""The page, in a real browser at a phone's width, by the keyboard alone."""

import pytest

import labelwise as lw

ODD = "<img src=x onerror=alert(1)>"


@pytest.fixture
def opened(browser):
    page = browser.new_page(viewport={"width": 340, "height": 700})
    trouble, requests, servers = [], [], []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda happening: trouble.append(happening))
    page.on("request", lambda request: requests.append(request.url))

    def open_page(server):
        servers.append(server.url)
        page.goto(server.url)
        return page

    yield open_page
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert trouble == []
    assert all(url.startswith(servers[0]) for url in requests), "it works offline"


def test_labels_with_their_words_marked_and_all_text_as_text(opened, serve, tickets, write, tmp_path):
    rows = write("odd.csv", tickets.read_text().replace("billing", ODD).replace("message", "<b>message"))
    model = lw.fit(rows, labels="tags", effort="fast", out=tmp_path / "odd.lw")
    page = opened(serve(tmp_path / "odd.lw", LABELWISE_TOKEN="sesame"))
    page.wait_for_selector("#token:focus")
    page.keyboard.type("sesame\n")
    page.wait_for_selector("#fields textarea:focus")
    text = f"😀 {ODD} My card was charged twice. We need this fixed today. {'x' * 80}"
    page.keyboard.insert_text(text)
    page.keyboard.press("Control+Enter")
    page.wait_for_selector("mark")
    assert page.inner_text("blockquote") == text
    assert {line.split("\n")[0] for line in page.locator("#answers .line").all_inner_texts()} >= {ODD, "urgent"}
    assert model.certificate_.sentence() in page.inner_text("#certificate")
    assert page.locator("img, b").count() == 0

    page.focus("#answers input:checked")
    marked = {}
    for _ in range(3):
        marked[page.inner_text("#why h2")] = set(page.locator("mark").all_inner_texts())
        page.keyboard.press("ArrowDown")
    assert {"charged", "twice"} <= marked[f"Why {ODD}"]
    assert {"fixed", "today"} <= marked["Why urgent"]


def test_targets_with_intervals_from_a_pasted_row_and_a_bad_cell(opened, serve, models):
    page = opened(serve(models / "targets.lw"))
    page.wait_for_selector("#fields input:focus")
    page.keyboard.type("big\n")
    page.wait_for_selector("[aria-invalid=true]:focus")
    assert 'column "area" holds "big"' in page.inner_text("#error")
    for key in ("Tab", "Tab", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.insert_text("town\tarea\nRye\t100\n")
    page.keyboard.press("Control+Enter")
    page.wait_for_selector("#why h2")
    model = lw.load(models / "targets.lw")
    lower = model.predict_interval([{"area": 100, "town": "Rye"}]).lower[0, 0]
    assert f"({lower:.5g} to " in page.inner_text("#answers")
    assert "area = 100" in page.inner_text("#why")
    assert page.inner_text("#error") == ""


def test_many_labels_show_only_the_likeliest_with_their_names(opened, serve, models):
    page = opened(serve(models / "many.lw"))
    page.wait_for_selector("#fields textarea:focus")
    page.keyboard.type("on w77 and w7x")
    page.keyboard.press("Control+Enter")
    page.wait_for_selector("mark")
    assert "s77: <i>w77</i>" in page.inner_text("#answers")
    assert page.locator("#answers .line, #others .line").count() == 8
    marked = page.locator("mark").all_inner_texts()
    assert "w77" in marked
    assert "and" not in marked
