import json

from pptx import Presentation
from pptx.dml.color import RGBColor
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import PP_ALIGN
from pptx.util import Inches, Pt

with open("payments.json") as file:
    totals = json.load(file)
prs = Presentation()
prs.slide_width, prs.slide_height = Inches(13.333), Inches(7.5)
slide = prs.slides.add_slide(prs.slide_layouts[6])
for i, (method, cents) in enumerate(totals.items()):
    place = Inches(0.5 + 3.1 * i), Inches(2.5), Inches(2.9), Inches(2)
    card = slide.shapes.add_shape(MSO_SHAPE.ROUNDED_RECTANGLE, *place)
    card.fill.solid()
    card.fill.fore_color.rgb = RGBColor(0x1F, 0x4E, 0x78)
    card.text_frame.text = f"{method}\n{cents:.2f}"
    for paragraph in card.text_frame.paragraphs:
        paragraph.alignment = PP_ALIGN.CENTER
        paragraph.font.size = Pt(22)
slide.notes_slide.notes_text_frame.text = "All amounts are in cents."
prs.save("totals.pptx")
print(f"{sum(totals.values()):.2f}")
