"""Writes the markup that python-docx and python-pptx cannot: equations, SmartArt and raw parts."""

from lxml import etree

_OPEN = "http://schemas.openxmlformats.org"
RELATIONS = f"{_OPEN}/officeDocument/2006/relationships"
_NAMESPACES = {
    "w": f"{_OPEN}/wordprocessingml/2006/main",
    "p": f"{_OPEN}/presentationml/2006/main",
    "a": f"{_OPEN}/drawingml/2006/main",
    "dgm": f"{_OPEN}/drawingml/2006/diagram",
    "m": f"{_OPEN}/officeDocument/2006/math",
    "mc": f"{_OPEN}/markup-compatibility/2006",
    "r": RELATIONS,
    "a14": "http://schemas.microsoft.com/office/drawing/2010/main",
    "v": "urn:schemas-microsoft-com:vml",
}
DECLARATIONS = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMESPACES.items())


def elements(markup):
    return list(etree.fromstring(f"<all {DECLARATIONS}>{markup}</all>"))


def part_bytes(tag, markup):
    return f"<{tag} {DECLARATIONS}>{markup}</{tag}>".encode()


def twice(choice, fallback):
    return f"""<mc:AlternateContent><mc:Choice Requires="a14">{choice}</mc:Choice>
        <mc:Fallback>{fallback}</mc:Fallback></mc:AlternateContent>"""


def math(tag, **arguments):
    """Such as math("f", num="1", den="2"). An argument is text or more of this markup."""
    inner = "".join(f"<m:{key}>{terms(text)}</m:{key}>" for key, text in arguments.items())
    return f"<m:{tag}>{inner}</m:{tag}>"


def terms(*items):
    return "".join(item if item[:1] == "<" else f"<m:r><m:t>{item}</m:t></m:r>" for item in items)


def equation(*items):
    return f"<m:oMath>{terms(*items)}</m:oMath>"


def smart_art(*texts):
    """The data of a diagram whose items were typed in the opposite order to the one shown."""
    points = [
        f"<dgm:pt modelId='{n}'><dgm:t><a:p><a:r><a:t>{text}</a:t></a:r></a:p></dgm:t></dgm:pt>"
        for n, text in enumerate(texts, 1)
    ]
    links = [f"<dgm:cxn srcId='0' destId='{n + 1}' srcOrd='{n}'/>" for n in range(len(texts))]
    return part_bytes(
        "dgm:dataModel",
        f"""<dgm:ptLst><dgm:pt modelId="0" type="doc"/>{"".join(points[::-1])}</dgm:ptLst>
        <dgm:cxnLst>{"".join(links[::-1])}</dgm:cxnLst>""",
    )
