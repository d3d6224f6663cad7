<!-- A sheet with text and a formula, on which parked_view.py rehearses. -->
<pkg:package xmlns:pkg="http://schemas.microsoft.com/office/2006/xmlPackage"
    xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">
  <pkg:part pkg:name="/_rels/.rels"
      pkg:contentType="application/vnd.openxmlformats-package.relationships+xml"><pkg:xmlData>
    <Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
      <Relationship Id="rId1" Target="xl/workbook.xml"
          Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/>
    </Relationships>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/xl/workbook.xml"
      pkg:contentType="application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"><pkg:xmlData>
    <workbook xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">
      <sheets><sheet name="Sales" sheetId="1" r:id="rId1"/></sheets>
    </workbook>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/xl/_rels/workbook.xml.rels"
      pkg:contentType="application/vnd.openxmlformats-package.relationships+xml"><pkg:xmlData>
    <Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
      <Relationship Id="rId1" Target="worksheets/sheet.xml"
          Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet"/>
    </Relationships>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/xl/worksheets/sheet.xml"
      pkg:contentType="application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"><pkg:xmlData>
    <worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">
      <sheetData><row r="1">
        <c r="A1" t="inlineStr"><is><t>Tea and jam</t></is></c>
        <c r="B1"><f>SUM(12,30)</f></c>
      </row></sheetData>
    </worksheet>
  </pkg:xmlData></pkg:part>
</pkg:package>
