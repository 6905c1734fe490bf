"""The master, theme and layouts. Everything on a slide takes its place, font and colour from here, in points."""

import re
from typing import Any, NamedTuple

import pptx
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.util import Pt

NAMESPACES = nsdecls("a", "p", "r")
COLOURS = {
    "dk1": "1B1F24",
    "lt1": "FFFFFF",
    "dk2": "59626D",
    "lt2": "C9CED6",
    "hlink": "005A8E",
    "folHlink": "59626D",
    **{f"accent{n}": each for n, each in enumerate(["0072B2", "D55E00", "009E73", "CC79A7", "E69F00", "56B4E9"], 1)},
}
"""The accents are the figures' palette."""


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


class Place(NamedTuple):
    kind: str
    box: Box
    size: float
    anchor: str = "t"


TITLE = Place("title", Box(48, 22, 864, 66), 26, "b")
BODY = Place("body", Box(48, 108, 864, 388), 20)
ASIDE = Place("body", Box(632, 108, 280, 388), 16)
TABLE = Place("tbl", Box(48, 104, 864, 356), 15)
FOOTNOTE = Place("body", Box(48, 464, 864, 38), 12)
VISUAL = Box(48, 104, 564, 392)
COVER = (Place("ctrTitle", Box(72, 40, 816, 170), 36, "b"), Place("subTitle", Box(72, 244, 816, 252), 20))
FOOTER = Place("ftr", Box(48, 510, 780, 18), 10)
NUMBER = Place("sldNum", Box(852, 510, 60, 18), 10)
LAYOUTS = {
    "Cover": COVER,
    "Text": (TITLE, BODY),
    "Table": (TITLE, TABLE, FOOTNOTE),
    "Chart": (TITLE, Place("chart", VISUAL, 12), ASIDE),
    "Picture": (TITLE, Place("pic", VISUAL, 12), ASIDE),
}
"""A placeholder's index is its position here."""
_FURNITURE = {"ftr": 10, "sldNum": 11}


def blank_deck() -> Any:
    """python-pptx's own 4:3 template, refitted."""
    deck: Any = pptx.Presentation()
    deck.slide_width, deck.slide_height = Pt(960), Pt(540)
    deck.element.sldSz.attrib.pop("type", None)
    master = deck.slide_master
    _recolour(master.part.part_related_by(RELATIONSHIP_TYPE.THEME))
    _furnish(master, (TITLE, BODY), "")
    master.element.find(f".//{qn('p:titleStyle')}//{qn('a:defRPr')}").set("b", "1")
    for layout in list(deck.slide_layouts)[len(LAYOUTS) :]:
        deck.slide_layouts.remove(layout)
    for layout, (name, places) in zip(deck.slide_layouts, LAYOUTS.items(), strict=True):
        layout.name = name
        layout.element.set("type", "title" if places is COVER else "cust")
        title = places[0].box
        _furnish(
            layout, places, _rule(Box(title.left, title.top + title.height + (14 if places is COVER else 5), 56, 2.5))
        )
    for part in (deck.part, deck.part.package):
        for key, relationship in list(part._rels.items()):
            if relationship.reltype in (RELATIONSHIP_TYPE.THUMBNAIL, RELATIONSHIP_TYPE.PRINTER_SETTINGS):
                part._rels.pop(key)
    return deck


def furniture(footer: str, number: int) -> list[Any]:
    """A slide shows its layout's footer and number only if it has placeholders of its own for them."""
    shapes = [
        parse_xml(_placeholder(kind, index, "", "<a:bodyPr/>", _content(kind, number)))
        for kind, index in _FURNITURE.items()
    ]
    next(shapes[0].iter(qn("a:t"))).text = footer
    return shapes


def _recolour(theme: Any) -> None:
    scheme = re.sub(r'name="Office( Theme)?"', 'name="ISAES"', theme.blob.decode())
    for name, colour in COLOURS.items():
        scheme = re.sub(f"(?s)<a:{name}>.*?</a:{name}>", f'<a:{name}><a:srgbClr val="{colour}"/></a:{name}>', scheme)
    theme._blob = scheme.replace('<a:latin typeface="Calibri"', '<a:latin typeface="Arial"').encode()


def _furnish(sheet: Any, places: tuple[Place, ...], ornament: str) -> None:
    tree = sheet.shapes._spTree
    for shape in list(sheet.shapes):
        tree.remove(shape.element)
    shapes = []
    for index, place in enumerate((*places, FOOTER, NUMBER)):
        colour = "tx2" if place.kind in _FURNITURE else "tx1"
        style = (
            f'<a:bodyPr lIns="0" tIns="0" rIns="0" bIns="0" anchor="{place.anchor}"><a:normAutofit/></a:bodyPr>'
            f'<a:lstStyle><a:lvl1pPr marL="0" indent="0" algn="{"r" if place is NUMBER else "l"}"><a:buNone/>'
            f'<a:defRPr sz="{place.size * 100:.0f}">{fill(colour)}</a:defRPr></a:lvl1pPr></a:lstStyle>'
        )
        shapes.append(
            _placeholder(
                place.kind, _FURNITURE.get(place.kind, index), _frame(place.box), style, _content(place.kind, "‹#›")
            )
        )
    tree[2:2] = [parse_xml(each) for each in (*shapes, ornament) if each]


def _content(kind: str, number: int | str) -> str:
    if kind == "sldNum":
        field = f'<a:fld id="{{B6F15528-21DE-4FAA-801E-634DDDAF4B2B}}" type="slidenum"><a:t>{number}</a:t></a:fld>'
        return f'<a:pPr algn="r"/>{field}'
    return f'<a:pPr algn="l"/><a:r><a:t>{"ISAES" if kind == "ftr" else "Click to edit"}</a:t></a:r>'


def _placeholder(kind: str, index: int, frame: str, style: str, content: str) -> str:
    return (
        f'<p:sp {NAMESPACES}><p:nvSpPr><p:cNvPr id="{index + 20}" name="{kind} {index}"/>'
        f'<p:cNvSpPr><a:spLocks noGrp="1"/></p:cNvSpPr><p:nvPr><p:ph type="{kind}" idx="{index}"/></p:nvPr></p:nvSpPr>'
        f"<p:spPr>{frame}</p:spPr><p:txBody>{style}<a:p>{content}</a:p></p:txBody></p:sp>"
    )


def _rule(box: Box) -> str:
    return (
        f'<p:sp {NAMESPACES}><p:nvSpPr><p:cNvPr id="40" name="Rule"/><p:cNvSpPr/><p:nvPr userDrawn="1"/></p:nvSpPr>'
        f"<p:spPr>{_frame(box)}{fill('accent1')}<a:ln><a:noFill/></a:ln></p:spPr></p:sp>"
    )


def _frame(box: Box) -> str:
    left, top, width, height = (Pt(each) for each in box)
    return (
        f'<a:xfrm><a:off x="{left:d}" y="{top:d}"/><a:ext cx="{width:d}" cy="{height:d}"/></a:xfrm>'
        '<a:prstGeom prst="rect"><a:avLst/></a:prstGeom>'
    )


def fill(colour: str, opacity: float = 1) -> str:
    """A colour of the theme by name, or any other as `#RRGGBB`."""
    kind = "srgbClr" if colour.startswith("#") else "schemeClr"
    alpha = f'<a:alpha val="{opacity * 100_000:.0f}"/>' if opacity < 1 else ""
    return f'<a:solidFill><a:{kind} val="{colour.lstrip("#")}">{alpha}</a:{kind}></a:solidFill>'
