import json
from pathlib import Path

from pptx import Presentation

totals = json.loads(Path("payments.json").read_text())
deck = Presentation()
for method, cents in totals.items():
    slide = deck.slides.add_slide(deck.slide_layouts[0])
    slide.shapes.title.text = method
    slide.placeholders[1].text = f"{cents:.2f}"
deck.save("totals.pptx")
print(f"{sum(totals.values()):.2f}")
