from playwright.sync_api import expect

SURPRISES = {
    "A perfect detector": ["0.995", "1.000"],
    "One object of ten": ["0.550", "0.109"],
    "Lost to rounding": ["0.273", "0.364"],
    "One more pixel": ["1.000", "0.000"],
    "Already taken": ["0.500", "1.000"],
    "Equal scores": ["1.000", "0.500"],
    "A difficult object": ["1.000", "0.505"],
    "The winner flips": ["A 0.273 · B 0.227", "A 0.200 · B 0.208"],
}


def test_a_walk_through_all_the_steps(visit):
    visitor = visit("learn")
    page = visitor.page
    visitor.sees("false positive (FP)")
    visitor.slider("Across").fill("182")
    visitor.slider("Down").fill("95")
    expect(page.locator("[data-reading]")).to_have_text("IoU 0.497")  # 5,840 / 11,760
    visitor.click_point("picture", 145, 95)
    assert visitor.readings() == ["IoU 1.00"]
    page.get_by_label("Add a duplicate").check()
    visitor.sees("Reaches 0.50, but the object is already found")

    visitor.press("Next")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("tr.lit")).to_have_text("60.79FP3/63/25")
    page.get_by_role("button", name="Pause").click()
    visitor.slider("Rank").press("End")
    expect(page.locator("tr.lit")).to_have_text("200.23FP7/207/25")

    visitor.press("Next")
    visitor.sees("the envelope at 4/25 is 6/13, not 4/9")
    visitor.click_point("picture", 8 / 25, 0.5)
    visitor.sees("never reached")

    visitor.press("Next")
    assert visitor.readings() == ["0.2010", "0.1819", "0.1900"]
    visitor.sees("(2 × 1 + 3/4 + 3 × 6/13 + 7/17) / 25")
    page.get_by_label("Show the tutorial trapezoid").check()
    expect(page.locator("[data-reading=tutorial-trapezoid]")).to_have_text("0.1419")
    assert {"11-point", "101-point", "tutorial-trapezoid"} <= set(visitor.traces("picture"))
    visitor.sees("Common Objects in Context")
    visitor.slider("Number of points").press("End")
    visitor.sees("With 501 points AP is 0.183")

    visitor.press("Next")
    visitor.sees("cannot be compared")

    visitor.press("Next")
    page.get_by_role("button", name="Rank 1", exact=True).click()
    visitor.rest()
    flipped = visitor.readings()
    assert flipped != ["0.2010", "0.1819", "0.1900"]
    assert visit(page.url.removeprefix(visitor.url + "/")).readings() == flipped

    visitor.press("Next")
    for name, numbers in SURPRISES.items():
        page.get_by_role("button", name=name).click()
        expect(page.locator("[data-reading]")).to_have_text(numbers)


def test_a_pasted_list(visit):
    visitor = visit("learn?step=6&objects=2")
    visitor.sees("7 true positives but only 2 objects")
    page = visitor.page
    typed, area = page.locator("textarea"), page.locator("[data-reading=area]")
    typed.fill("score,correct\n0.5,FP\n0.9,TP\n0.1,TP")
    expect(area).to_have_text("0.8333")

    page.get_by_label("Objects").fill("5")
    typed.fill("0.9,TP\n0.8,FP\n0.7,TP")
    expect(area).to_have_text("0.3333")
    typed.fill("1. TP\n2. FP\n3. FP")
    expect(area).to_have_text("0.2000")

    typed.fill("TP, FP, TO")
    visitor.sees("item 3: 'TO' is neither")
    expect(page.get_by_role("button", name="Remove the last")).to_have_count(0)
    visitor.rest()
    page.reload()
    expect(typed).to_have_value("TP, FP, TO")

    typed.fill("TP TP FP TP FP TP FP")
    visitor.sees("7 detections")
    visitor.press("Remove the last")
    expect(typed).to_have_value("TP TP FP TP FP TP")
    expect(page.locator("[data-reading='11-point']")).to_have_text("0.7121")
    visitor.sees("gets 0.7045. In floating point its recall point 0.6 is 0.6000000000000001")


def test_the_buttons_keep_typed_scores(visit):
    visitor = visit("learn?step=6&objects=3&list=0.3,TP%0A0.9,FP")
    visitor.press("Add a TP")
    expect(visitor.page.locator("textarea")).to_have_value("score,correct\n0.9,FP\n0.3,TP\n0.3,TP")


def test_on_a_phone_the_heat_maps_title_clears_its_ticks(visit):
    figure = visit("learn?step=5", width=390).figure("picture")
    title, whole = figure.locator(".xtitle").bounding_box(), figure.bounding_box()
    ticks = min(tick.bounding_box()["y"] for tick in figure.locator(".xtick text").all())
    assert whole["y"] <= title["y"] <= ticks - title["height"] - 4
