import json
from pathlib import Path

from pptx import Presentation
from pptx.util import Inches

totals = json.loads(Path("sales.json").read_text())
deck = Presentation()
slide = deck.slides.add_slide(deck.slide_layouts[5])
slide.shapes.title.text = "Sales by region"
table = slide.shapes.add_table(len(totals), 2, Inches(1), Inches(2), Inches(8), Inches(3)).table
for row, (region, total) in enumerate(totals.items()):
    table.cell(row, 0).text = region
    table.cell(row, 1).text = f"{total:.2f}"
deck.save("totals.pptx")
print(f"{sum(totals.values()):.2f}")
