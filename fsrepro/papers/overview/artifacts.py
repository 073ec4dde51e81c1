"""The notebook and the file that reproduce each published figure and table."""

from typing import NamedTuple

from fsrepro.papers.study.prose import format_link


class Artifact(NamedTuple):
    """A published figure or table, with the notebook and file name of its reproduction."""

    paper: str
    item: str
    subject: str
    notebook: str
    name: str

    @property
    def kind(self) -> str:
        """The artifact type, "Figure" or "Table"."""
        return "Figure" if self.item.startswith("Fig.") else "Table"

    @property
    def file(self) -> str:
        """The path relative to the repository root."""
        return f"figures/{self.name}.png" if self.kind == "Figure" else f"results/{self.name}.csv"


_BY_NOTEBOOK = {
    ("ACO", "02_aco_tutorial.ipynb"): [
        ("Fig. 1", "How the colony and the network meet", "aco_fig1_hybrid"),
        ("Fig. 2", "The flow chart", "aco_fig2_flow_chart"),
    ],
    ("ACO", "03_aco_sweeps.ipynb"): [
        ("Fig. 3", "The number of ants, at the paper's values", "aco_fig3_ants"),
        ("Fig. 4", "The exploitation probability q0, on our grid", "aco_fig4_q0"),
        ("Fig. 5", "The pheromone decay κ, on our grid", "aco_fig5_kappa"),
        ("Fig. 6", "The number of generations, with time, on our grid", "aco_fig6_generations"),
    ],
    ("ACO", "04_aco_results.ipynb"): [
        ("Fig. 7", "Actual and predicted outputs on thyroid_ann", "aco_fig7_hypothyroid"),
        ("Fig. 8", "Actual and predicted outputs on thyroid_sick", "aco_fig8_australia"),
        ("Table 1", "The data sets", "aco_table1"),
        ("Table 2", "The splits and networks", "aco_table2"),
        ("Table 3", "Accuracy before and after selection", "aco_table3"),
    ],
    ("GA", "05_ga_tutorial.ipynb"): [("Fig. 1", "The method", "ga_fig1_method")],
    ("GA", "06_ga_results.ipynb"): [
        ("Table 1", "Settings and exhaustive optima", "ga_table1_settings"),
        ("Table 2", "The six operator pairs", "ga_table2_operators"),
        ("Table 3", "Results on Breast", "ga_table3_breast"),
        ("Table 4", "Results on Heart", "ga_table4_heart"),
        ("Table 5", "Results on Credit", "ga_table5_credit"),
        ("Table 6", "Results on Hepatitis", "ga_table6_hepatitis"),
    ],
}
ARTIFACTS = tuple(
    Artifact(paper, item, subject, notebook, name)
    for (paper, notebook), items in _BY_NOTEBOOK.items()
    for item, subject, name in items
)


def format_artifact_table(paper: str) -> str:
    """Format the artifacts of `paper` as a Markdown table, with links relative to notebooks/."""
    lines = [
        f"| [{artifact.item}]({format_link(artifact.notebook, artifact.kind, artifact.name)}) | "
        f"{artifact.subject} | [{artifact.file}](../{artifact.file}) |"
        for artifact in ARTIFACTS
        if artifact.paper == paper
    ]
    return "\n".join(["| In its notebook | Subject | As a file |", "|:--|:--|:--|", *lines])
