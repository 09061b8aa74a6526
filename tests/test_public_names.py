"""Every public function and method documents each of its parameters."""

import inspect
import re

import pytest

import napari_asm as asm


def callables_of(name):
    value = getattr(asm, name)
    if not inspect.isclass(value):
        return [value]
    members = (member for key, member in inspect.getmembers(value, inspect.isroutine) if not key.startswith("_"))
    return [member for member in members if getattr(member, "__module__", "").startswith("napari_asm")]


@pytest.mark.parametrize("name", asm.__all__)
def test_each_parameter_is_documented(name):
    assert inspect.getdoc(getattr(asm, name))
    undocumented = [
        f"{function.__qualname__}({parameter})"
        for function in callables_of(name)
        for parameter in inspect.signature(function).parameters
        if parameter != "self" and not re.search(rf"\b{parameter}\b", inspect.getdoc(function) or "")
    ]
    assert undocumented == []
