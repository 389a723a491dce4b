"""Griffe extensions for the docstrings that its parser misses or misreads."""

import ast
import re

import griffe


class FormattedDocstrings(griffe.Extension):
    """Read a class docstring of the form `__doc__ = f"... {MODULE_CONSTANT} ..."`."""

    def on_class_members(self, *, cls: griffe.Class, agent: griffe.Visitor, **_: object) -> None:
        expression = getattr(cls.members.get("__doc__"), "value", None)
        if not isinstance(expression, griffe.ExprJoinedStr):
            return
        text = "".join(
            part if isinstance(part, str) else ast.literal_eval(cls.module[part.value.name].value)
            for part in expression.values
        )
        cls.docstring = griffe.Docstring(
            text,
            parent=cls,
            parser=agent.docstring_parser,
            parser_options=agent.docstring_options,
        )


class ProseTypes(griffe.Extension):
    """Keep the parser from interpreting the types in scikit-learn's dialect of numpydoc."""

    def on_object(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring is None:
            return
        # After a leading brace, it would report the first choice as the default.
        text = re.sub(r"(?m)^([\w, ]+ : )\{", r"\1one of {", obj.docstring.value)
        # It would parse "array-like" as a subtraction.
        obj.docstring.value = re.sub(r"\b(array|path)-like", "\\1\N{NON-BREAKING HYPHEN}like", text)
