"""Someone at the dashboard, with a mouse."""

from playwright.sync_api import expect

from aplens.protocols import preset_title

# On a busy machine, the server may be slow to say that it has begun to run.
NOTE_UNANSWERED = """
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (message) {
  window.askedAt = performance.now();
  this.addEventListener('message', () => (window.askedAt = null), { once: true });
  return send.call(this, message);
};
"""


class Visitor:
    def __init__(self, browser, server, path="", width=1280, height=720, scheme="light"):
        self.url, self.errors, self.foreign_requests = server.url, [], []
        self.page = browser.new_context(
            viewport={"width": width, "height": height}, color_scheme=scheme
        ).new_page()
        self.page.on("pageerror", lambda error: self.errors.append(f"{error} {error.stack}"))
        self.page.on("request", self._note)
        self.page.add_init_script(NOTE_UNANSWERED)
        self.page.goto(f"{server.url}/{path}{'&' if '?' in path else '?'}token={server.token}")
        self.rest()

    def _note(self, request):
        if not request.url.startswith((self.url, "data:", "blob:")):
            self.foreign_requests.append(request.url)

    def rest(self):
        """Wait until the script has run and every panel has drawn and reported."""
        self.page.wait_for_function(
            """() => {
              const panels = [...document.querySelectorAll('[data-testid^=stBidiComponent]')]
                .filter((host) => !host.querySelector('.ap-drop')?.zone)
                .map((host) => host.querySelector('.ap-panel')?.panel);
              const calm = document.querySelector('.ap-title')
                && document.querySelector('[data-test-script-state=notRunning]')
                && !(window.askedAt && performance.now() - window.askedAt < 10000)
                && !document.querySelector('[data-testid*=Skeleton]')
                && panels.every((panel) => panel && !panel.unreported && !panel.asking)
                && !document.querySelector('.ap-drop')?.zone?.pending
                && [...document.querySelectorAll('[data-figure]')].every((node) => node.data);
              window.calmSince = calm ? (window.calmSince ?? performance.now()) : null;
              return calm && performance.now() - window.calmSince > 350 && !(window.calmSince = null);
            }""",
            timeout=120_000,
        )

    def go(self, title):
        self.page.get_by_role("link", name=title, exact=True).first.click()
        self.rest()

    def press(self, text):
        self.page.locator("button:visible").filter(has_text=text).first.click()
        self.rest()

    def choose(self, label, option, exact=False):
        box = self.page.get_by_role("combobox", name=label, exact=exact).first
        box.click()
        box.fill(option)
        self.page.get_by_role("option", name=option, exact=True).click()
        self.rest()

    def choose_preset(self, label, name):
        self.choose(label, preset_title(name), exact=True)  # "To" is also in "More tools"

    def upload(self, *paths):
        """Some files, or one folder."""
        self.page.get_by_label("Choose a folder" if paths[0].is_dir() else "Choose files").set_input_files(
            paths
        )
        self.rest()

    def file_row(self, label):
        return self.page.locator("[class*=st-key-file-]", has=self.page.locator(f"b:text-is('{label}')"))

    def files(self):
        """Each listed file, and what it is taken for."""
        rows = self.page.locator("[class*=st-key-file-]").all()
        return [
            (row.locator("b").first.inner_text(), row.get_by_role("combobox", name="Taken for").input_value())
            for row in rows
        ]

    def take_for(self, label, role):
        self.file_row(label).last.get_by_role("combobox", name="Taken for").click()
        self.page.get_by_role("option", name=role, exact=True).click()
        self.rest()

    def type(self, label, text):
        box = self.page.get_by_role("textbox", name=label).or_(
            self.page.get_by_role("spinbutton", name=label)
        )
        box.fill(text)
        box.press("Enter")
        self.rest()

    def reload(self):
        self.page.reload()
        self.rest()

    def back(self):
        self.page.go_back()
        self.rest()

    def download(self, button):
        with self.page.expect_download() as download:
            self.press(button)
        return download.value.path()

    def map(self):
        """The run's mAP, as Curves prints it."""
        return self.page.locator("[data-stat=mAP]").inner_text()

    def slider(self, name):
        return self.page.get_by_role("slider", name=name, exact=True)

    def hold(self, name, share):
        """Drag a slider to a share of its length, and keep the button down."""
        box = self.slider(name).bounding_box()
        middle = box["y"] + box["height"] / 2
        self.page.mouse.move(box["x"] + box["width"] / 2, middle)
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + box["width"] * share, middle, steps=6)
        self.page.wait_for_function("!document.querySelector('.ap-panel').panel.asking")
        return float(self.slider(name).input_value())

    def figure(self, name):
        return self.page.locator(f"[data-figure={name}]")

    def traces(self, name):
        return {
            trace.get("uid", k): trace
            for k, trace in enumerate(self.figure(name).evaluate("node => node.data"))
        }

    def point(self, name, x, y):
        """Move the mouse to a place in a figure's own coordinates."""
        self.figure(name).scroll_into_view_if_needed()
        left, top = self.figure(name).evaluate(
            """(node, [x, y]) => {
              const { xaxis, yaxis } = node._fullLayout, { left, top } = node.getBoundingClientRect();
              return [left + xaxis._offset + xaxis.d2p(x), top + yaxis._offset + yaxis.d2p(y)];
            }""",
            [x, y],
        )
        self.page.mouse.move(left, top, steps=3)
        self.page.wait_for_timeout(150)

    def click_point(self, name, x, y):
        self.point(name, x, y)
        self.page.mouse.down()
        self.page.mouse.up()
        self.rest()

    def rows(self, table=0):
        return self.page.locator(".ap-rows").nth(table).locator("tbody tr")

    def click_row(self, row, table=0):
        self.rows(table).nth(row).locator("td").nth(1).click()
        self.rest()

    def readings(self):
        return self.page.locator("[data-reading]").all_inner_texts()

    def cards(self):
        cards = self.page.get_by_role("dialog").locator(".ap-card")
        expect(cards.first).to_be_visible()
        return cards

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()
