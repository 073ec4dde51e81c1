"""The text summary of a prediction."""

import pandas as pd

from fsrepro._utils.diagnostics import OptionFormatter, format_keyword
lazy from fsrepro.workflow import PredictionResult


def format_prediction(
    result: PredictionResult, format_option: OptionFormatter = format_keyword
) -> str:
    """Format the row count, the threshold, the out-of-domain counts and the notes as text.

    Parameters
    ----------
    result : PredictionResult
    format_option : callable, default=format_keyword
        Formats each option that a note recommends.

    Returns
    -------
    str
    """
    n_rows, model = len(result.predictions), result.model
    lines = [f"Predicted {n_rows:,} row{'s' * (n_rows > 1)}."]
    if model.threshold is not None:
        lines.append(
            f"The probability is that of {model.positive!r}, which is predicted where it is above "
            f"{model.threshold:.3g}."
        )
    lines += describe_out_of_domain(result.out_of_domain)
    return "\n".join([*lines, *(note.render(format_option) for note in result.notes)])


def count_out_of_domain(out_of_domain: pd.DataFrame) -> dict[str, dict[str, int]]:
    """Return the non-zero counts of out-of-domain cells, by kind and then by column."""
    counts: dict[str, dict[str, int]] = {"missing": {}, "outside": {}, "unseen": {}}
    for (column, kind), count in out_of_domain.sum().items():
        if count:
            counts[kind][str(column)] = int(count)
    return counts


def describe_out_of_domain(out_of_domain: pd.DataFrame) -> list[str]:
    """Return a sentence for each kind of out-of-domain cell, with its counts and treatment."""
    templates = {
        "outside": "Values outside the training range got the effect of its nearest end: {}.",
        "unseen": "Levels unseen in training got the effect of 'any other' level: {}.",
        "missing": "Missing values got their own effect, or the average if training had none: {}.",
    }
    counts = count_out_of_domain(out_of_domain)
    return [
        template.format(", ".join(f"{n:,} in {name!r}" for name, n in counts[kind].items()))
        for kind, template in templates.items()
        if counts[kind]
    ]
