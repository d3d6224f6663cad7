<!-- A slide with text and a chart, on which parked_view.py rehearses. -->
<pkg:package xmlns:pkg="http://schemas.microsoft.com/office/2006/xmlPackage"
    xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"
    xmlns:c="http://schemas.openxmlformats.org/drawingml/2006/chart"
    xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main"
    xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships">
  <pkg:part pkg:name="/_rels/.rels"
      pkg:contentType="application/vnd.openxmlformats-package.relationships+xml"><pkg:xmlData>
    <Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
      <Relationship Id="rId1" Target="ppt/presentation.xml"
          Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/>
    </Relationships>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/ppt/presentation.xml"
      pkg:contentType="application/vnd.openxmlformats-officedocument.presentationml.presentation.main+xml"><pkg:xmlData>
    <p:presentation>
      <p:sldMasterIdLst><p:sldMasterId id="2147483648" r:id="rId1"/></p:sldMasterIdLst>
      <p:sldIdLst><p:sldId id="256" r:id="rId2"/></p:sldIdLst>
      <p:sldSz cx="9144000" cy="6858000"/>
    </p:presentation>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/ppt/_rels/presentation.xml.rels"
      pkg:contentType="application/vnd.openxmlformats-package.relationships+xml"><pkg:xmlData>
    <Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
      <Relationship Id="rId1" Target="slideMasters/master.xml"
          Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/slideMaster"/>
      <Relationship Id="rId2" Target="slides/slide.xml"
          Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/slide"/>
    </Relationships>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/ppt/slideMasters/master.xml"
      pkg:contentType="application/vnd.openxmlformats-officedocument.presentationml.slideMaster+xml"><pkg:xmlData>
    <p:sldMaster><p:cSld><p:spTree/></p:cSld></p:sldMaster>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/ppt/slideMasters/_rels/master.xml.rels"
      pkg:contentType="application/vnd.openxmlformats-package.relationships+xml"><pkg:xmlData>
    <Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
      <Relationship Id="rId1" Target="../slideLayouts/layout.xml"
          Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/slideLayout"/>
    </Relationships>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/ppt/slideLayouts/layout.xml"
      pkg:contentType="application/vnd.openxmlformats-officedocument.presentationml.slideLayout+xml"><pkg:xmlData>
    <p:sldLayout><p:cSld><p:spTree/></p:cSld></p:sldLayout>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/ppt/slideLayouts/_rels/layout.xml.rels"
      pkg:contentType="application/vnd.openxmlformats-package.relationships+xml"><pkg:xmlData>
    <Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
      <Relationship Id="rId1" Target="../slideMasters/master.xml"
          Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/slideMaster"/>
    </Relationships>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/ppt/slides/slide.xml"
      pkg:contentType="application/vnd.openxmlformats-officedocument.presentationml.slide+xml"><pkg:xmlData>
    <p:sld><p:cSld><p:spTree>
      <p:sp>
        <p:spPr>
          <a:xfrm><a:off x="0" y="0"/><a:ext cx="9000000" cy="1000000"/></a:xfrm>
          <a:prstGeom prst="roundRect"/>
        </p:spPr>
        <p:txBody><a:bodyPr/><a:p>
          <a:pPr><a:buFont typeface="Arial"/><a:buChar char="•"/></a:pPr>
          <a:r><a:rPr lang="en-US"><a:latin typeface="Calibri"/></a:rPr><a:t>Tea and jam</a:t></a:r>
        </a:p></p:txBody>
      </p:sp>
      <p:graphicFrame>
        <p:xfrm><a:off x="0" y="1000000"/><a:ext cx="6000000" cy="4000000"/></p:xfrm>
        <a:graphic><a:graphicData uri="http://schemas.openxmlformats.org/drawingml/2006/chart">
          <c:chart r:id="rId2"/>
        </a:graphicData></a:graphic>
      </p:graphicFrame>
    </p:spTree></p:cSld></p:sld>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/ppt/slides/_rels/slide.xml.rels"
      pkg:contentType="application/vnd.openxmlformats-package.relationships+xml"><pkg:xmlData>
    <Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
      <Relationship Id="rId1" Target="../slideLayouts/layout.xml"
          Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/slideLayout"/>
      <Relationship Id="rId2" Target="../charts/chart.xml"
          Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/chart"/>
    </Relationships>
  </pkg:xmlData></pkg:part>
  <pkg:part pkg:name="/ppt/charts/chart.xml"
      pkg:contentType="application/vnd.openxmlformats-officedocument.drawingml.chart+xml"><pkg:xmlData>
    <c:chartSpace><c:chart><c:plotArea>
      <c:barChart>
        <c:ser><c:idx val="0"/><c:val><c:numLit>
          <c:ptCount val="1"/><c:pt idx="0"><c:v>42</c:v></c:pt>
        </c:numLit></c:val></c:ser>
        <c:axId val="1"/><c:axId val="2"/>
      </c:barChart>
      <c:catAx><c:axId val="1"/><c:delete val="0"/><c:crossAx val="2"/></c:catAx>
      <c:valAx><c:axId val="2"/><c:delete val="0"/><c:crossAx val="1"/></c:valAx>
    </c:plotArea></c:chart></c:chartSpace>
  </pkg:xmlData></pkg:part>
</pkg:package>
