ODD = ["<script>alert(1)</script>", "$x^2$"]


def test_the_page_works_offline_sorts_and_shows_labels_as_typed(browser, cli, tickets, write, tmp_path):
    data = write("odd.csv", tickets.read_text().replace("billing", ODD[0]).replace("urgent", ODD[1]))
    cli("fit", data, "--labels", "tags", "--effort", "fast", "--report", tmp_path / "page.html")
    page, trouble, requests = browser.new_page(), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happening: trouble.append(happening))
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(address := (tmp_path / "page.html").as_uri())
    page.click("#labels th:has-text('rows')")
    supports = list(map(int, page.locator("#labels td:nth-child(3)").all_inner_texts()))
    assert supports == sorted(supports)
    page.click("#labels th:has-text('rows')")
    assert list(map(int, page.locator("#labels td:nth-child(3)").all_inner_texts())) == supports[::-1]
    assert set(ODD) <= set(page.locator("#labels td:first-child").all_inner_texts())
    assert ODD[1] in page.locator("svg text").all_text_contents()
    assert page.locator("ol li").count() == 3
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert (trouble, requests) == ([], [address])


def test_evaluate_writes_a_page_for_targets(cli, tickets, tmp_path):
    cli("fit", tickets, "--targets", "amount", "--effort", "fast", "--out", tmp_path / "m.lw")
    cli("evaluate", tmp_path / "m.lw", tickets, "--report", tmp_path / "page.html")
    assert "No bound is given" in (tmp_path / "page.html").read_text()
