import json

from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

with open("sales.json") as file:
    totals = json.load(file)
prs = Presentation()
slide = prs.slides.add_slide(prs.slide_layouts[5])
slide.shapes.title.text = "Sales by region"
data = CategoryChartData()
data.categories = list(totals)
data.add_series("Sales", list(totals.values()))
place = Inches(0.5), Inches(1.5), Inches(9), Inches(4.5)
chart = slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, *place, data).chart
chart.has_legend = False
caption = slide.shapes.add_textbox(Inches(0.5), Inches(6.2), Inches(9), Inches(1)).text_frame
caption.word_wrap = True
caption.text = " ".join(f"{region} {total:.2f}" for region, total in totals.items())
prs.save("totals.pptx")
print(f"{sum(totals.values()):.2f}")
