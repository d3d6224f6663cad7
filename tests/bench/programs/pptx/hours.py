import json
from pathlib import Path

import pptx

totals = json.loads(Path("hours.json").read_text())
deck = pptx.Presentation()
slide = deck.slides.add_slide(deck.slide_layouts[1])
slide.shapes.title.text = "Hours booked"
slide.placeholders[1].text = "\n".join(f"{name} {hours:.2f}" for name, hours in totals.items())
deck.save("totals.pptx")
print(f"{sum(totals.values()):.2f}")
