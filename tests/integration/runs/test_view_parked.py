"""`view` by a LibreOffice that was started ahead, beside one that is started for the job."""

import io
import os
import signal

import docx
import openpyxl
import pptx
import pytest
from openpyxl.chart import BarChart, Reference
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from support import host, outcome
from support.client import PATIENCE_S
from support.idle import wait_until_idle
from support.office import zipped
from support.pictures import cause, picture, view
from support.processes import wait_until
from support.skills import saved

MEMORY_MB = 256
SETTINGS = {
    # Under gVisor, nothing is started ahead.
    "isolation": "namespaces",
    "limits.memory_mb": MEMORY_MB,
    "tenant.hasty.limits.timeout_ms": 20,
}
TEXT = "Tea, thé, чай, 茶, شاي"
# Refused before LibreOffice is started, which makes it the cheapest way to ask for a parked one.
ARCHIVE = zipped({"a.txt": "text"})
ODF = "urn:oasis:names:tc:opendocument:xmlns"


@pytest.fixture(scope="module")
def parking(make_module_pool):
    return make_module_pool(SETTINGS)


@pytest.fixture(scope="module")
def cold(make_module_pool):
    return make_module_pool(SETTINGS | {"standby_s": 0})


def running(pool, name):
    return [pid for pid in host.descendants(pool.pid) if name in host.command_line(pid)]


def parked_viewer(pool):
    """Return the process that the next view of an Office file will use up."""

    def rehearsed():
        viewers = running(pool, "parked_view.py")
        return [pid for pid in viewers if os.path.exists(f"/proc/{pid}/root/run/job/rehearsed")]

    wait_until_idle(pool)
    if not running(pool, "parked_view.py"):
        view(pool.conversation(), ARCHIVE)
    # LibreOffice also sleeps on timers while it loads, which looks like rest.
    (viewer,) = wait_until(rehearsed, "the viewer to rehearse", PATIENCE_S)
    wait_until_idle(pool)
    return viewer


def view_both_ways(parking, cold, data, tenant="default", **fields):
    viewer = parked_viewer(parking)
    result = view(parking.conversation(tenant=tenant), data, **fields)
    assert host.has_ended(viewer), "the parked viewer was passed over"
    expected = view(cold.conversation(tenant=tenant), data, **fields)
    assert not running(cold, "parked_view.py")
    for key in "status", "error", "pages", "mime", "data":
        assert result.get(key) == expected.get(key), key
    return result


def deck():
    file = pptx.Presentation()
    file.slides.add_slide(file.slide_layouts[0])
    slide = file.slides.add_slide(file.slide_layouts[5])
    slide.shapes.title.text = TEXT
    sales = CategoryChartData()
    sales.categories = ["tea", "jam"]
    sales.add_series("EUR", [12, 30])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 2_000_000, 6_000_000, 4_000_000, sales)
    return saved(file.save)


def document():
    file = docx.Document()
    file.add_page_break()
    file.add_heading(TEXT)
    file.add_comment(file.add_paragraph("A claim", "List Number").runs, "Is it so?")
    return saved(file.save)


def workbook():
    file = openpyxl.Workbook()
    sheet = file.create_sheet()
    sheet.append([TEXT, 20, "=B1*2"])
    chart = BarChart()
    chart.add_data(Reference(sheet, 2, 1, 3, 1))
    sheet.add_chart(chart, "A3")
    return saved(file.save)


def encrypted(megabytes):
    """It takes about that much memory, and little time, to find that it needs a password."""
    manifest = b"<manifest:encryption-data/>".ljust(megabytes << 19)
    return zipped({"mimetype": "", "META-INF/manifest.xml": manifest})


def with_macro_and_link():
    """An empty document, which a macro or a linked file would fill."""
    media_type = "application/vnd.oasis.opendocument.text"
    spaces = " ".join(f'xmlns:{name}="{ODF}:{name}:1.0"' for name in ("office", "text", "script"))
    library = 'xmlns:library="http://openoffice.org/2000/library"'
    files = {
        "content.xml": f"""<office:document-content {spaces}
            xmlns:xlink="http://www.w3.org/1999/xlink"
            xmlns:ooo="http://openoffice.org/2004/office"><office:scripts><office:event-listeners>
            <script:event-listener script:language="ooo:script"
            script:event-name="office:load-finished"
            xlink:href="vnd.sun.star.script:Standard.M.Fill?language=Basic&amp;location=document"/>
            </office:event-listeners></office:scripts><office:body><office:text><text:p/>
            <text:section text:name="Linked"><text:section-source text:filter-name="Text"
            xlink:href="file:///etc/os-release"/><text:p/></text:section>
            </office:text></office:body></office:document-content>""",
        "Basic/script-lc.xml": f"""<library:libraries {library}>
            <library:library library:name="Standard" library:link="false"/></library:libraries>""",
        "Basic/Standard/script-lb.xml": f"""<library:library {library} library:name="Standard">
            <library:element library:name="M"/></library:library>""",
        "Basic/Standard/M.xml": """<script:module xmlns:script="http://openoffice.org/2000/script"
            script:name="M" script:language="StarBasic">Sub Fill
            ThisComponent.Text.Start.String = "A macro ran"
            End Sub</script:module>""",
    }
    entries = "".join(
        f'<manifest:file-entry manifest:full-path="{path}" manifest:media-type="{kind}"/>'
        for path, kind in ({"/": media_type} | dict.fromkeys(files, "text/xml")).items()
    )
    manifest = f'<manifest:manifest xmlns:manifest="{ODF}:manifest:1.0">{entries}'
    manifest += "</manifest:manifest>"
    return zipped({"mimetype": media_type, "META-INF/manifest.xml": manifest} | files)


@pytest.mark.parametrize("make", [deck, document, workbook])
def test_the_picture_is_the_same(parking, cold, make):
    result = view_both_ways(parking, cold, make(), page=2)
    assert result["pages"] == 2 and picture(result).convert("L").getextrema()[0] < 100


def test_no_page_of_the_rehearsal_stands_in_for_one_that_is_missing(parking, cold):
    assert outcome(view_both_ways(parking, cold, deck(), page=3)) == ("rejected", "not_found")


def test_a_damaged_file_is_refused_alike(parking, cold):
    hollow = zipped({"[Content_Types].xml": "<a/>", "word/a.xml": "<a/>"})
    assert "corrupt docx file" in cause(view_both_ways(parking, cold, hollow))


def test_no_macro_runs_and_no_link_is_followed(parking, cold):
    result = view_both_ways(parking, cold, with_macro_and_link())
    assert picture(result).convert("L").getextrema() == (255, 255)


def test_the_time_limit_holds(parking, cold):
    assert "limit of 20 ms" in cause(view_both_ways(parking, cold, deck(), tenant="hasty"))


@pytest.mark.parametrize(
    ("megabytes", "reason"),
    [
        pytest.param(0, "needs a password", id="little"),
        pytest.param(MEMORY_MB - 80, "needs a password", id="more than the rehearsal leaves"),
        pytest.param(MEMORY_MB + 20, "limits.memory_mb", id="too much"),
    ],
)
def test_a_file_has_as_much_memory_as_without_the_rehearsal(parking, cold, megabytes, reason):
    assert reason in cause(view_both_ways(parking, cold, encrypted(megabytes)))


def test_a_picture_or_a_pdf_leaves_it_parked(parking):
    viewer = parked_viewer(parking)
    for kind in "PNG", "PDF":
        Image.new("RGB", (90, 90), "red").save(data := io.BytesIO(), kind)
        assert view(parking.conversation(), data.getvalue(), "misnamed.pptx")["pages"] == 1
    assert running(parking, "parked_view.py") == [viewer]


def test_a_libreoffice_that_dies_while_parked_is_not_blamed_on_the_next_file(make_pool):
    pool = make_pool(SETTINGS)
    viewer = parked_viewer(pool)
    (libreoffice,) = running(pool, "soffice.bin")
    os.kill(libreoffice, signal.SIGKILL)
    wait_until(lambda: host.has_ended(viewer), "the viewer to follow it")
    assert view(pool.conversation(), deck())["pages"] == 2
