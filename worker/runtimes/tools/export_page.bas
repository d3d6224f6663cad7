' Runs inside LibreOffice, and saves one page of a file as a PDF. office_pages.py starts it.
'
' It connects to the pipe VIEW_PIPE. There it sends a byte when it is ready, waits for one, and sends
' another when it has answered. The lines of `request`, in VIEW_FOLDER, are the file, the page and
' whether to recalculate. Beside that it leaves `answer`, which holds the number of pages,
' "unreadable" or an error, and `page.pdf`.
' Lengths are in hundredths of a millimetre.
Option Explicit

' A sheet is shown in parts of about this size, in which ordinary text stays legible.
Const PART_WIDTH = 48000
Const PART_HEIGHT = 42000
Const LEAST_WIDTH = 16000
Const LEAST_HEIGHT = 5000
Const MARGIN = 300
Const CAPTION_HEIGHT = 800
' Room for the row numbers and the column letters.
Const HEADINGS = 1200

Sub Main
    Dim viewer, signal(), document
    viewer = CreateUnoService("com.sun.star.connection.Connector") _
        .connect("pipe,name=" & Environ("VIEW_PIPE"))
    viewer.write(Array(0))
    Do While viewer.read(signal, 1) = 1
        document = AnswerRequest()
        viewer.write(Array(0))
        If Not (IsEmpty(document) Or IsNull(document)) Then document.close(True)
        viewer.write(Array(0))
    Loop
    StarDesktop.terminate()
End Sub

' Returns the document, which is still open, because nobody should wait while it is closed.
Function AnswerRequest()
    Dim file As Integer, path As String, page As String, recalculate As String
    Dim answer As String, document
    file = FreeFile
    Open Environ("VIEW_FOLDER") & "/request" For Input As file
    Line Input #file, path
    Line Input #file, page
    Line Input #file, recalculate
    Close #file
    ChooseRecalculation(recalculate = "True")
    answer = ExportPage(path, CLng(page), document)
    Open Environ("VIEW_FOLDER") & "/answer" For Output As file
    Print #file, answer
    Close #file
    AnswerRequest = document
End Function

Function ExportPage(path As String, page As Long, document) As String
    Dim pages As Long
    ExportPage = "unreadable"
    ' Basic lets the application handle its events now and then. Writer would use that to make
    ' windows for comments, which crashes a LibreOffice that was built without a user interface.
    EnableReschedule(False)
    On Error Resume Next
    document = Load(path)
    On Error GoTo Failed
    If IsEmpty(document) Or IsNull(document) Then Exit Function
    EnableReschedule(Not document.supportsService("com.sun.star.text.TextDocument"))
    If document.supportsService("com.sun.star.sheet.SpreadsheetDocument") Then
        pages = ExportFromWorkbook(document, page)
    ElseIf document.supportsService("com.sun.star.text.TextDocument") Then
        pages = CountTextPages(document)
        If page <= pages Then SavePdf(document, "writer", Setting("PageRange", CStr(page)))
    Else
        pages = document.DrawPages.Count
        If page <= pages Then SavePdf(document, DrawingKind(document), Setting("PageRange", CStr(page)))
    End If
    ExportPage = CStr(pages)
    Exit Function
Failed:
    ExportPage = "line " & Erl & ": " & Error$
End Function

Function Setting(key As String, value)
    Dim pair As New com.sun.star.beans.PropertyValue
    pair.Name = key
    pair.Value = value
    Setting = pair
End Function

' Formulas of an xlsx file that have no stored result are computed either way.
Sub ChooseRecalculation(always As Boolean)
    Dim options
    options = CreateUnoService("com.sun.star.configuration.ConfigurationProvider") _
        .createInstanceWithArguments("com.sun.star.configuration.ConfigurationUpdateAccess", _
        Array(Setting("nodepath", "/org.openoffice.Office.Calc/Formula/Load")))
    options.OOXMLRecalcMode = CLng(IIf(always, 0, 1))
    options.commitChanges()
End Sub

Function Load(path As String)
    Load = StarDesktop.loadComponentFromURL(ConvertToURL(path), "_blank", 0, Array( _
        Setting("Hidden", True), _
        Setting("MacroExecutionMode", com.sun.star.document.MacroExecMode.NEVER_EXECUTE), _
        Setting("UpdateDocMode", com.sun.star.document.UpdateDocMode.NO_UPDATE)))
End Function

Function DrawingKind(document) As String
    DrawingKind = IIf(document.supportsService("com.sun.star.presentation.PresentationDocument"), _
        "impress", "draw")
End Function

Sub SavePdf(document, kind As String, choice)
    document.storeToURL(ConvertToURL(Environ("VIEW_FOLDER") & "/page.pdf"), Array( _
        Setting("FilterName", kind & "_pdf_Export"), _
        Setting("FilterData", Array(choice, _
            Setting("ExportHiddenSlides", True), Setting("IsSkipEmptyPages", True), _
            Setting("ExportFormFields", False), Setting("ExportBookmarks", False), _
            Setting("UseTaggedPDF", False)))))
End Sub

' Counts as a PDF would, without the blank pages that Writer adds for printing on both sides.
Function CountTextPages(document) As Long
    Dim device
    device = CreateUnoService("com.sun.star.awt.Toolkit").createScreenCompatibleDevice(1, 1)
    CountTextPages = document.getRendererCount(document, Array( _
        Setting("RenderDevice", device), Setting("IsPrinter", False), _
        Setting("View", document.CurrentController), Setting("IsSkipEmptyPages", True)))
End Function

' Page N is the start of sheet N. The further parts of large sheets follow the last sheet.
Function ExportFromWorkbook(document, page As Long) As Long
    Dim index As Long, pages As Long, parts As Long, sheet, size
    pages = document.Sheets.Count
    For index = 0 To document.Sheets.Count - 1
        sheet = document.Sheets.getByIndex(index)
        size = UsedSize(sheet)
        parts = PartsIn(size.Width, PART_WIDTH) * PartsIn(size.Height, PART_HEIGHT)
        If page = index + 1 Then
            ExportPart(document, sheet, size, 0, IIf(parts > 1, pages + 1, 0))
        ElseIf page > pages And page < pages + parts Then
            ExportPart(document, sheet, size, page - pages, IIf(page + 1 < pages + parts, page + 1, 0))
        End If
        pages = pages + parts - 1
    Next
    ExportFromWorkbook = pages
End Function

Function PartsIn(length As Long, most As Long) As Long
    PartsIn = Larger(1, -Int(-length / most))
End Function

Function Larger(a As Long, b As Long) As Long
    Larger = IIf(a > b, a, b)
End Function

' Measures from A1 to the last cell, chart or picture.
Function UsedSize(sheet)
    Dim size As New com.sun.star.awt.Size, cursor, index As Long, shape
    cursor = sheet.createCursor()
    cursor.gotoEndOfUsedArea(False)
    cursor.collapseToMergedArea()
    Include(size, cursor)
    For index = 0 To sheet.DrawPage.Count - 1
        shape = sheet.DrawPage.getByIndex(index)
        If shape.ShapeType <> "com.sun.star.drawing.CaptionShape" Then Include(size, shape)
    Next
    UsedSize = size
End Function

' Measures from A1. On a sheet that runs from right to left, positions are negative.
Function StartOf(thing, across As Boolean) As Long
    StartOf = IIf(across, thing.Position.X, thing.Position.Y)
    If across And StartOf < 0 Then StartOf = -StartOf - thing.Size.Width
End Function

Sub Include(size, thing)
    size.Width = Larger(size.Width, StartOf(thing, True) + thing.Size.Width)
    size.Height = Larger(size.Height, StartOf(thing, False) + thing.Size.Height)
End Sub

' Returns the row or column that lies at a distance from A1.
Function IndexAt(lines, distance As Double, across As Boolean) As Long
    Dim low As Long, high As Long, middle As Long
    high = lines.Count - 1
    Do While low < high
        middle = (low + high + 1) \ 2
        If StartOf(lines.getByIndex(middle), across) <= distance Then low = middle Else high = middle - 1
    Loop
    IndexAt = low
End Function

' Returns the first and last row or column of a part. The parts of a sheet are equally large.
Function Span(lines, length As Long, parts As Long, part As Long, across As Boolean)
    Dim first As Long, last As Long
    first = IndexAt(lines, length / parts * part, across)
    If part + 1 < parts Then
        last = IndexAt(lines, length / parts * (part + 1), across) - 1
    Else
        ' Positions are rounded, so the very end may belong to the next one.
        last = IndexAt(lines, length - 10, across)
    End If
    Span = Array(first, Larger(first, last))
End Function

Sub ExportPart(document, sheet, size, part As Long, nextPage As Long)
    Dim wide As Long, columns, rows, cells, caption As String, repeated As Long
    wide = PartsIn(size.Width, PART_WIDTH)
    columns = Span(sheet.Columns, size.Width, wide, part Mod wide, True)
    rows = Span(sheet.Rows, size.Height, PartsIn(size.Height, PART_HEIGHT), part \ wide, False)
    cells = sheet.getCellRangeByPosition(columns(0), rows(0), columns(1), rows(1))
    If part Mod wide = wide - 1 And columns(1) + 1 < sheet.Columns.Count Then
        cells = WithOverflowingText(sheet, cells)
    End If
    caption = sheet.Name & IIf(sheet.IsVisible, "", " (hidden)")
    If part > 0 Or nextPage > 0 Then
        caption = caption & ": part of A1:" _
            & sheet.Columns.getByIndex(IndexAt(sheet.Columns, size.Width - 10, True)).Name _
            & (IndexAt(sheet.Rows, size.Height - 10, False) + 1) _
            & IIf(nextPage > 0, ", continued on page " & nextPage, "")
    End If
    sheet.IsVisible = True
    sheet.removeAllManualPageBreaks()
    sheet.setPrintTitleColumns(False)
    repeated = RepeatHeader(sheet, rows(0))
    sheet.PageStyle = PaperFor(document, cells.Size.Width, cells.Size.Height + repeated, caption, _
        ShowsGrid(document, sheet))
    SavePdf(document, "calc", Setting("Selection", cells))
End Sub

' Text runs on into the empty cells beside it. Its width is judged by its length.
Function WithOverflowingText(sheet, cells)
    Dim area, texts, index As Long, row As Long, block, cell, reach As Long
    area = cells.RangeAddress
    texts = cells.queryContentCells(com.sun.star.sheet.CellFlags.STRING _
        + com.sun.star.sheet.CellFlags.FORMULA).RangeAddresses
    For index = 0 To UBound(texts)
        block = texts(index)
        For row = block.StartRow To block.EndRow
            cell = sheet.getCellByPosition(block.EndColumn, row)
            If Not cell.IsTextWrapped And Not cell.IsMerged _
                And sheet.getCellByPosition(block.EndColumn + 1, row).Type = 0 Then
                reach = Larger(reach, StartOf(cell, True) + Len(cell.String) * cell.CharHeight * 18)
            End If
        Next
    Next
    If reach > StartOf(cells, True) + PART_WIDTH Then reach = StartOf(cells, True) + PART_WIDTH
    WithOverflowingText = sheet.getCellRangeByPosition(area.StartColumn, area.StartRow, _
        Larger(area.EndColumn, IndexAt(sheet.Columns, reach, True)), area.EndRow)
End Function

' Repeats the sheet's own title rows, or else its first row, above a later part. Returns the height.
Function RepeatHeader(sheet, firstRow As Long) As Long
    Dim header
    header = sheet.TitleRows
    RepeatHeader = sheet.getCellRangeByPosition(0, header.StartRow, 0, header.EndRow).Size.Height
    If firstRow <= header.EndRow Or RepeatHeader > PART_HEIGHT / 8 Then RepeatHeader = 0
    If RepeatHeader Then sheet.setTitleRows(header) Else sheet.setPrintTitleRows(False)
End Function

Function ShowsGrid(document, sheet) As Boolean
    document.CurrentController.setActiveSheet(sheet)
    ShowsGrid = document.CurrentController.ShowGrid
End Function

' Makes a page style that is just large enough, and returns its name.
Function PaperFor(document, width As Long, height As Long, caption As String, grid As Boolean) As String
    Dim paper, header
    PaperFor = "sandpool view"
    paper = document.createInstance("com.sun.star.style.PageStyle")
    document.StyleFamilies.getByName("PageStyles").insertByName(PaperFor, paper)
    paper.FooterIsOn = False
    paper.HeaderIsOn = True
    paper.HeaderBodyDistance = MARGIN / 2
    paper.HeaderHeight = CAPTION_HEIGHT
    header = paper.RightPageHeaderContent
    header.LeftText.String = caption
    header.CenterText.String = ""
    paper.RightPageHeaderContent = header
    paper.Width = Larger(LEAST_WIDTH, width + HEADINGS + 2 * MARGIN)
    paper.Height = Larger(LEAST_HEIGHT, height + HEADINGS + CAPTION_HEIGHT + 2 * MARGIN)
    paper.IsLandscape = paper.Width > paper.Height
    paper.LeftMargin = MARGIN
    paper.RightMargin = MARGIN
    paper.TopMargin = MARGIN
    paper.BottomMargin = MARGIN
    paper.PrintHeaders = True
    paper.PrintGrid = grid
    paper.ScaleToPages = 1
End Function
