import re

import nbformat
import pandas as pd
import pytest

from fsrepro.papers.overview import dataset_facts, summarize_datasets
from fsrepro.papers.overview.artifacts import ARTIFACTS
from fsrepro.papers.study.store import ResultStore, get_project_root

NOTEBOOKS = get_project_root() / "notebooks"
NOTEBOOK_MANIFEST = ResultStore(get_project_root()).manifest["notebooks"]
requires_executed_index = pytest.mark.skipif(
    "00_index.ipynb" not in NOTEBOOK_MANIFEST, reason="The index has not been run."
)


def test_artifacts_list_each_published_item_once():
    counts = {("aco", "fig"): 8, ("aco", "table"): 3, ("ga", "fig"): 1, ("ga", "table"): 6}
    expected = [
        f"{paper}_{kind}{n + 1}" for (paper, kind), count in counts.items() for n in range(count)
    ]
    items = [
        re.sub(r"\W", "", f"{artifact.paper}_{artifact.item}").lower() for artifact in ARTIFACTS
    ]
    assert sorted(items) == sorted(expected)
    assert items == ["_".join(artifact.name.split("_")[:2]) for artifact in ARTIFACTS]


@requires_executed_index
@pytest.mark.parametrize("artifact", ARTIFACTS, ids=lambda artifact: artifact.name)
def test_artifact_file_exists_and_belongs_to_its_notebook(artifact):
    assert (NOTEBOOKS / artifact.notebook).is_file()
    assert (get_project_root() / artifact.file).is_file()
    assert artifact.file in NOTEBOOK_MANIFEST[artifact.notebook]["files"]


@requires_executed_index
def test_index_lists_all_notebooks_and_links_resolve():
    links = {}
    for path in NOTEBOOKS.glob("*.ipynb"):
        text = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
        links[path.name] = set(re.findall(r"\]\((\w+\.ipynb)", text))
    assert links["00_index.ipynb"] | {"00_index.ipynb"} == links.keys()
    assert set().union(*links.values()) <= links.keys()


def read_markdown(name):
    """Return the Markdown cells and Markdown outputs of the notebook `name`."""
    cells = nbformat.read(NOTEBOOKS / name, as_version=4).cells
    outputs = (output.get("data", {}) for cell in cells for output in cell.get("outputs", []))
    sources = [cell.source for cell in cells if cell.cell_type == "markdown"]
    return "\n".join([*sources, *(data.get("text/markdown", "") for data in outputs)])


@requires_executed_index
def test_index_links_to_each_artifact_heading():
    links = re.findall(r"\]\((\w+\.ipynb)#([^)]+)\)", read_markdown("00_index.ipynb"))
    assert {fragment.split("-")[1] for _, fragment in links} >= {
        artifact.name for artifact in ARTIFACTS
    }
    for name, fragment in links:
        headings = re.findall(r"^#+ (.*)", read_markdown(name), re.MULTILINE)
        assert [heading.replace(" ", "-") for heading in headings].count(fragment) == 1, fragment


def test_summarize_datasets_reports_hepatitis_counts():
    facts = pd.DataFrame([{"dataset": "hepatitis"} | dataset_facts("hepatitis", 0)])
    row = summarize_datasets(facts).iloc[0]
    columns = ["Paper", "Rows", "Features", "Subsets", "Missing cells", "Complete rows"]
    assert row[columns].tolist() == ["GA", 155, 19, "524,287", 167, 80]
    assert row["% commonest class"] == pytest.approx(100 * 123 / 155)
