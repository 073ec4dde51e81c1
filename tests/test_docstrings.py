"""The public names document their parameters."""

import inspect
import re

import pytest

import fsrepro
from fsrepro import reporting, workflow

PUBLIC_OBJECTS = {
    name: getattr(package, name)
    for package in (fsrepro, reporting, workflow)
    for name in package.__all__
    if callable(getattr(package, name))
}


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_docstring_describes_every_parameter(name):
    public_object = PUBLIC_OBJECTS[name]
    entries = re.findall(r"^(\*{0,2}\w[\w, ]*) : ", inspect.getdoc(public_object), re.MULTILINE)
    documented = set(re.findall(r"\w+", " ".join(entries)))
    assert set(inspect.signature(public_object).parameters) <= documented
