"""The server's memory under several visitors, many slider moves and repeated uploads. Linux only."""

import re
from pathlib import Path

from benchmarks import synthetic
from benchmarks.table import show
from tests.browser.visitor import Visitor
from tests.launch import chromium, dashboard

ROUNDS, VISITORS, MOVES = 6, 3, 600
MOVE = """async (moves) => {
  const { token } = document.querySelector('.ap-panel').panel;
  for (let k = 0; k < moves; k++) {
    const body = JSON.stringify({ iou: (5 + (k % 91)) / 100, label: k % 80 });
    const response = await fetch(`/aplens/frame/${token}`, { method: 'POST', body });
    if (!response.ok) throw new Error(response.status);
    await response.text();
  }
}"""


def soak():
    rows = []
    with chromium() as browser, dashboard() as server:
        visitors = [Visitor(browser, server) for _ in range(VISITORS)]
        for done in range(1, ROUNDS + 1):
            for visitor in visitors:
                visitor.go("Data")
                if done > 1:
                    visitor.press("Clear all")
                visitor.upload(*synthetic.coco_pair("standard", done % 2))
                visitor.sees(f"results-{done % 2}.json")
                visitor.go("Curves")
                visitor.page.evaluate(MOVE, MOVES)
            resident = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
            rows.append(
                [done * VISITORS, f"{done * VISITORS * MOVES:,}", f"{int(resident[1]) / 1024:,.0f} MB"]
            )
    show(
        f"The server with {VISITORS} visitors",
        ["Uploads of the standard input", "Slider moves", "Memory"],
        rows,
    )
