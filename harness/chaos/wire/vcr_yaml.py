"""YAML as vcrpy writes it: version 1.1, through PyYAML, with a few tags for Python's types."""

from typing import Any

import yaml

from .documents import check_aliases

_PYTHON = "tag:yaml.org,2002:python/"


class _Loader(yaml.composer.Composer, yaml.constructor.SafeConstructor, yaml.resolver.Resolver):
    """libyaml parses, which is fast. Its composer is not used: deep nesting would crash it."""

    def __init__(self, data: bytes) -> None:
        yaml.composer.Composer.__init__(self)
        yaml.constructor.SafeConstructor.__init__(self)
        yaml.resolver.Resolver.__init__(self)
        parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(data)
        self.check_event, self.get_event = parser.check_event, parser.get_event
        self.peek_event = parser.peek_event


def _content(loader: _Loader, tag: str, node: Any) -> Any:
    """A tuple or a string; or what a file, an iterator or a subclass of `str` was made from."""
    if node.id == "scalar":
        return node.value
    if node.id == "sequence":
        parts: Any = loader.construct_sequence(node, deep=True)
    else:
        fields = loader.construct_mapping(node, deep=True)
        parts = fields.get("args") or fields.get("state")
    return parts[0] if tag.startswith("object") and isinstance(parts, list) and parts else parts


_Loader.add_multi_constructor(_PYTHON, _content)


def load_vcr_yaml(data: bytes) -> Any:
    try:
        loader = _Loader(data)
        root = loader.get_single_node()
        check_aliases(root)
        return root and loader.construct_document(root)
    except (yaml.YAMLError, LookupError) as error:
        raise ValueError from error
