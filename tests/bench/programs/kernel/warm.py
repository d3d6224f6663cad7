"""Uses every library that the workloads use, on other data and with other code."""

import io

import docx
import fpdf
import matplotlib.pyplot as plt
import pandas as pd
import pptx
from reportlab.platypus import SimpleDocTemplate, Table

text = "city,rain\n" + "".join(f"c{day % 6},{day / 8}\n" for day in range(2000))
rain = pd.read_csv(io.StringIO(text)).groupby("city")["rain"].sum()
for engine in ("openpyxl", "xlsxwriter"):
    rain.to_excel(io.BytesIO(), engine=engine)
figure = rain.plot.barh(title="Rain").figure
figure.tight_layout()
figure.savefig(io.BytesIO(), format="png")
plt.close(figure)

report = docx.Document()
report.add_heading("Rain")
report.add_table(2, 2).cell(0, 0).text = "mm"
report.save(io.BytesIO())

talk = pptx.Presentation()
talk.slides.add_slide(talk.slide_layouts[2]).shapes.title.text = "Rain"
talk.save(io.BytesIO())

SimpleDocTemplate(io.BytesIO()).build([Table(list(rain.items()))])
sheet = fpdf.FPDF()
sheet.add_page()
sheet.set_font("Times")
sheet.write(text="Rain")
print(len(sheet.output()))
