<!-- A page with a paragraph and a table, on which parked_view.py rehearses. -->
<pkg:package xmlns:pkg="http://schemas.microsoft.com/office/2006/xmlPackage"
    xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
  <pkg:part pkg:name="/_rels/.rels"
      pkg:contentType="application/vnd.openxmlformats-package.relationships+xml"><pkg:xmlData>
    <Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
      <Relationship Id="rId1" Target="word/document.xml"
          Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/>
    </Relationships>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/word/document.xml"
      pkg:contentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"><pkg:xmlData>
    <w:document><w:body>
      <w:tbl><w:tr><w:tc><w:p><w:r><w:t>42</w:t></w:r></w:p></w:tc></w:tr></w:tbl>
      <w:p><w:r><w:rPr><w:rFonts w:ascii="Cambria"/></w:rPr><w:t>Tea and jam</w:t></w:r></w:p>
    </w:body></w:document>
  </pkg:xmlData></pkg:part>
</pkg:package>
