"""Walks the XML of Office files, whichever library loaded it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lxml import etree

RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"


def name(node: Any) -> str:
    """Return an element's name without its namespace."""
    return node.tag.rpartition("}")[2] if isinstance(node.tag, str) else ""


def attribute(node: Any, key: str, default: str = "") -> str:
    """Return an attribute with the element's own namespace or none. The element may be absent."""
    if node is None:
        return default
    return str(node.get(node.tag.removesuffix(name(node)) + key, node.get(key, default)))


def find(node: Any, path: str) -> Any:
    """Return the first element on a path of plain names, such as "pPr/numPr", or None."""
    return None if node is None else node.find(_in_any_namespace(path))


def find_all(node: Any, path: str) -> list[Any]:
    return [] if node is None else list(node.iterfind(_in_any_namespace(path)))


def value(node: Any, path: str, default: str = "") -> str:
    """Return the `val` of the element on a path."""
    return attribute(find(node, path), "val", default)


def is_true(text: str) -> bool:
    return text in ("1", "true", "on")


def is_on(switch: Any) -> bool:
    """An element such as <w:vanish/> is on when it is present, unless its `val` says otherwise."""
    return switch is not None and is_true(attribute(switch, "val", "1"))


def children(node: Any) -> Iterator[Any]:
    """Yield a node's children. Of content that is saved in several forms, yield only the first."""
    for child in node:
        if name(child) != "AlternateContent":
            yield child
        elif len(child):
            yield from children(child[0])


def is_twin(node: Any) -> bool:
    """Office saves text boxes and equations a second time, for older readers."""
    return next(node.iterancestors("{*}Fallback"), None) is not None


def related(part: Any, *kinds: str) -> list[Any]:
    """Return the parts that a part refers to, by the last word of the relationship's type."""
    return [
        relation.target_part
        for relation in part.rels.values()
        if not relation.is_external and relation.reltype.rpartition("/")[2] in kinds
    ]


def root_of(part: Any) -> Any:
    """The libraries keep the parts that they know as trees, and the others as bytes."""
    if hasattr(part, "_element"):
        return part._element
    return etree.fromstring(part.blob, etree.XMLParser(resolve_entities=False))


@contextmanager
def edited(part: Any) -> Iterator[Any]:
    """Give a part's tree, and keep the changes that are made to it."""
    yield (root := root_of(part))
    if not hasattr(part, "_element"):
        part._blob = etree.tostring(root, encoding="UTF-8", standalone=True)


def _in_any_namespace(path: str) -> str:
    return "{*}" + path.replace("/", "/{*}")
